//! The chain as one node has it: its slot at each commitment, and the state at a slot.

use std::sync::Arc;

use chainsim_engine::chain::{BlockId, Failure, Payload, View};
use serde::Serialize;
use solana_transaction::{Address, Hash, Signature};

use super::ledger::{Landed, Ledger};
use super::quirks::USUAL_GAP;
use super::request::Config;
use super::runtime::SYSTEM_PROGRAM;
use super::slots::Slots;
use super::{Commitment, Options, Quirks, errors};
use crate::writer::Writer;

pub(super) const VERSION: &str = "2.3.13";
/// A blockhash can be used for this many blocks.
pub(super) const BLOCKHASH_LIFE: i64 = 150;

pub(super) struct Node<'a> {
    pub view: &'a View<'a>,
    pub options: &'a Options,
    pub ledger: &'a Ledger,
    pub quirks: &'a Quirks,
    pub slots: Slots,
}

pub(super) fn in_context(slot: u64, value: impl Serialize) -> Payload {
    written_in_context(slot, |out| _ = out.value(value))
}

pub(super) fn written_in_context(slot: u64, value: impl FnOnce(&mut Writer)) -> Payload {
    Writer::of_fields(|out| {
        out.key("context").object(|out| _ = out.key("apiVersion").plain(VERSION).key("slot").value(slot));
        value(out.key("value"));
    })
}

impl<'a> Node<'a> {
    pub fn new(view: &'a View, options: &'a Options, ledger: &'a Ledger) -> Self {
        Self { view, options, ledger, quirks: view.quirks(), slots: Slots::new(view.track, options.skip_one_in) }
    }

    /// The newest block with a commitment.
    pub fn slot(&self, commitment: Commitment) -> u64 {
        self.slots.at_or_before(self.quirks.slot(self.view, self.view.tip.height, commitment))
    }

    /// The slot at which a call reads.
    pub fn bank(&self, config: &Config) -> Result<u64, Failure> {
        match self.slot(config.commitment.unwrap_or_default()) {
            slot if config.min_context_slot.is_some_and(|least| slot < least) => Err(errors::min_context_slot(slot)),
            slot => Ok(slot),
        }
    }

    pub fn commitment_of(&self, slot: u64) -> Commitment {
        let levels = [Commitment::Finalized, Commitment::Confirmed];
        levels.into_iter().find(|level| slot <= self.slot(*level)).unwrap_or(Commitment::Processed)
    }

    /// Negative for the oldest slots, if `slot_block_gap` is more than the skipped slots explain.
    pub fn block_height(&self, slot: u64) -> i64 {
        let (start, gap) = (self.view.track.start() as i64, self.quirks.slot_block_gap);
        if gap != USUAL_GAP {
            self.view.blame("slot_block_gap");
        }
        match start.saturating_sub(gap).saturating_sub(BLOCKHASH_LIFE) {
            ..0 => self.slots.blocks_up_to(slot) as i64,
            at_start => at_start.saturating_add(self.slots.blocks_since_start(slot as i64)),
        }
    }

    pub fn blockhash(&self, slot: u64) -> Hash {
        Hash::new_from_array(self.view.hash(slot))
    }

    pub fn block_time(&self, slot: u64) -> u64 {
        self.view.track.timestamp_ms(slot) / 1000
    }

    /// Whether the block after the one at `slot` could hold a transaction with this blockhash.
    pub fn is_recent(&self, hash: &Hash, slot: u64) -> bool {
        self.view.track.locate("block", &hash.to_bytes()).is_some_and(|(block, _)| {
            block.height <= slot
                && self.view.tip.lineage.contains(block)
                && self.slots.blocks_up_to(slot) - self.slots.blocks_up_to(block.height) < BLOCKHASH_LIFE as u64
        })
    }

    pub fn first_available(&self) -> u64 {
        self.slots.at_or_after(self.view.earliest().min(chainsim_engine::chain::MAX_HEIGHT))
    }

    /// The view's height that is as far below its tip as a slot is below the node's.
    fn aged(&self, slot: u64) -> u64 {
        slot.saturating_sub_signed(self.quirks.slot_offset)
    }

    /// Whether a slot up to the node's own is neither pruned nor in a gap.
    pub fn keeps(&self, slot: u64) -> bool {
        slot > self.view.tip.height || self.view.has_block(slot)
    }

    /// Refuses a block that the node cannot serve at a commitment.
    pub fn check_block(&self, slot: u64, commitment: Commitment) -> Result<(), Failure> {
        match slot <= self.slot(commitment) && self.keeps(slot) {
            false if slot > self.slot(commitment) => Err(errors::not_available(slot)),
            false if slot < self.view.earliest() => Err(errors::cleaned_up(slot, self.first_available())),
            false => Err(errors::not_in_storage(slot)),
            true if !self.slots.has_block(slot) => Err(errors::skipped(slot)),
            true if !self.view.has_stored(self.aged(slot)) => Err(errors::not_available(slot)),
            true => Ok(()),
        }
    }

    /// Whether the node's history can give the transactions of a slot.
    pub fn has_indexed(&self, slot: u64) -> bool {
        self.keeps(slot) && self.view.has_stored(self.aged(slot)) && self.view.has_indexed(self.aged(slot))
    }

    /// Those that the node's chain holds up to a slot, newest first.
    fn held(&self, landed: Option<&'a Vec<Arc<Landed>>>, slot: u64) -> impl Iterator<Item = &'a Arc<Landed>> {
        let landed = landed.map_or(&[][..], Vec::as_slice);
        let up_to_slot = &landed[..landed.partition_point(|landed| landed.block.height <= slot)];
        let newest_first = up_to_slot.iter().rev().inspect(|_| self.view.look_through(1));
        newest_first.filter(|landed| self.view.tip.lineage.contains(landed.block))
    }

    pub fn find(&self, signature: &Signature, slot: u64) -> Option<Arc<Landed>> {
        let sent = self.held(self.ledger.by_signature.get(signature), slot).next().cloned();
        sent.or_else(|| self.seeded_by_signature(signature).filter(|landed| landed.block.height <= slot))
    }

    /// An account's transactions up to a slot, newest first.
    pub fn history(&self, address: &Address, slot: u64) -> impl Iterator<Item = Arc<Landed>> {
        let seeded = self.seeded_by_address(address).filter(|landed| landed.block.height <= slot);
        self.held(self.ledger.by_address.get(address), slot).cloned().chain(seeded)
    }

    pub fn balance(&self, address: &Address, slot: u64) -> u64 {
        let last = self.held(self.ledger.by_address.get(address), slot).next();
        last.map_or_else(|| self.seeded_balance(address, slot), |landed| landed.balances(address).1)
    }

    pub fn transactions(&self, slot: u64) -> Vec<Arc<Landed>> {
        let sent = self.ledger.by_block.get(&self.view.id(slot)).into_iter().flatten().cloned();
        let seeded = (0..self.seeded_count(slot)).map(|index| self.seeded(slot, index));
        seeded.chain(sent).inspect(|_| self.view.look_through(1)).collect()
    }

    /// Those of a block that name an account.
    pub fn mentioning(&self, address: &Address, slot: u64) -> Vec<Arc<Landed>> {
        let mut landed = match *address {
            // Every seeded transfer names it, and no history lists those.
            SYSTEM_PROGRAM => self.transactions(slot),
            _ => self.history(address, slot).take_while(|landed| landed.block.height == slot).collect(),
        };
        landed.retain(|landed| landed.keys().contains(address));
        landed.sort_by_key(|landed| landed.index);
        landed
    }

    /// How many sent transactions the node's chain holds up to a slot.
    pub fn sent_count(&self, slot: u64) -> u64 {
        let blocks = self.ledger.by_block.range(..=BlockId { height: slot, branch: u32::MAX });
        let newest =
            blocks.inspect(|_| self.view.look_through(1)).rfind(|(block, _)| self.view.tip.lineage.contains(**block));
        newest.and_then(|(_, landed)| landed.last()).map_or(0, |last| last.sent_count)
    }

    pub fn transaction_count(&self, slot: u64) -> u64 {
        self.slots.blocks_up_to(slot) * u64::from(self.options.transactions_per_block) + self.sent_count(slot)
    }
}
