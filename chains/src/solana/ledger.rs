//! The transactions that users sent: which wait for a slot, and which have landed, on any branch.

use std::collections::BTreeMap;
use std::sync::Arc;

use chainsim_engine::Millis;
use chainsim_engine::chain::{BlockId, Failure, MAX_HEIGHT, Note, Tip, View};
use serde_json::{Value, json};
use solana_transaction::versioned::VersionedTransaction;
use solana_transaction::{Address, Signature};

use super::node::Node;
use super::runtime::{self, Outcome, TransactionError};
use super::slots::Slots;
use super::{Options, errors};
use crate::fate::{Fate, first_block_since};

/// Past this many, a node drops what it is sent.
const MAX_WAITING: usize = 100_000;

pub(super) struct Landed {
    pub transaction: VersionedTransaction,
    pub block: BlockId,
    pub index: u32,
    pub outcome: Outcome,
    /// How many sent transactions its chain holds, up to and with this one. 0 for a seeded one.
    pub sent_count: u64,
}

impl Landed {
    pub fn signature(&self) -> Signature {
        self.transaction.signatures[0]
    }

    pub fn keys(&self) -> &[Address] {
        self.transaction.message.static_account_keys()
    }

    /// The accounts whose balance it changed.
    pub fn changed(&self) -> impl Iterator<Item = &Address> {
        let balances = self.outcome.before.iter().zip(&self.outcome.after);
        self.keys().iter().zip(balances).filter(|(_, (before, after))| before != after).map(|(key, _)| key)
    }

    /// An account's balance before and after.
    pub fn balances(&self, address: &Address) -> (u64, u64) {
        let index = self.keys().iter().position(|key| key == address);
        index.map_or((0, 0), |index| (self.outcome.before[index], self.outcome.after[index]))
    }
}

/// A transaction that a node has acknowledged.
pub(super) struct Accepted {
    pub transaction: VersionedTransaction,
    /// Without a preflight, a node also acknowledges one whose signatures are wrong. No leader takes it.
    pub genuine: bool,
}

#[derive(Default)]
pub(super) struct Ledger {
    /// Each with the time at which it reaches a leader.
    waiting: Vec<(VersionedTransaction, Millis)>,
    pub submitted: u32,
    pub by_block: BTreeMap<BlockId, Vec<Arc<Landed>>>,
    pub by_signature: BTreeMap<Signature, Vec<Arc<Landed>>>,
    /// In the order of landing, which is that of their slots, so the last that a node has gives the balance.
    pub by_address: BTreeMap<Address, Vec<Arc<Landed>>>,
}

impl Ledger {
    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Passes a transaction on as the provider's `tx_fate` says, and gives its signature.
    pub fn submit(&mut self, view: &View, Accepted { transaction, genuine }: Accepted) -> Result<Value, Failure> {
        let (signature, fate) = (transaction.signatures[0], Fate::of(view));
        self.submitted = self.submitted.wrapping_add(1);
        if let Some(ready) = fate.reaches_chain.filter(|_| genuine && self.waiting.len() < MAX_WAITING) {
            self.waiting.push((transaction, ready));
        }
        match fate.acknowledged {
            true => Ok(signature.to_string().into()),
            false => Err(errors::preflight(&TransactionError::AlreadyProcessed, &[], 0)),
        }
    }

    pub fn follow(&mut self, options: &Options, before: &Tip, canonical: &View) -> Vec<Note> {
        let first_replaced = BlockId { height: before.common_height(&canonical.tip) + 1, branch: 0 };
        let orphaned = self.by_block.range(first_replaced..).filter(|(block, _)| before.lineage.contains(**block));
        let retried = orphaned.flat_map(|(_, landed)| landed).map(|landed| (landed.transaction.clone(), 0));
        self.waiting.splice(..0, retried);
        let slots = Slots::new(canonical.track, options.skip_one_in);
        let mut due = Vec::new();
        for (transaction, ready) in std::mem::take(&mut self.waiting) {
            // A provider that runs ahead hands out blockhashes that the chain has yet to reach.
            let named = canonical.track.locate("block", &transaction.message.recent_blockhash().to_bytes());
            let after = named.map_or(0, |(block, _)| block.height.min(MAX_HEIGHT)).max(before.height);
            match slots.at_or_after(first_block_since(canonical, after + 1, ready)) {
                slot if slot <= canonical.tip.height => due.push((slot, transaction)),
                _ => self.waiting.push((transaction, ready)),
            }
        }
        due.sort_by_key(|(slot, _)| *slot);
        due.into_iter().filter_map(|(slot, transaction)| self.land(options, canonical, slot, transaction)).collect()
    }

    /// Puts a transaction in a block, unless it has expired, has landed already or cannot pay.
    fn land(
        &mut self,
        options: &Options,
        canonical: &View,
        slot: u64,
        transaction: VersionedTransaction,
    ) -> Option<Note> {
        let (node, block) = (Node::new(canonical, options, self), canonical.id(slot));
        let recent = node.is_recent(transaction.message.recent_blockhash(), node.slots.parent(slot));
        if !recent || node.find(&transaction.signatures[0], slot).is_some() {
            return None;
        }
        let outcome = runtime::execute(&transaction.message, |address| node.balance(address, slot)).ok()?;
        let index = node.seeded_count(slot) + self.by_block.get(&block).map_or(0, Vec::len) as u32;
        let landed = Arc::new(Landed { transaction, block, index, outcome, sent_count: node.sent_count(slot) + 1 });
        self.by_block.entry(block).or_default().push(landed.clone());
        self.by_signature.entry(landed.signature()).or_default().push(landed.clone());
        landed.keys().iter().for_each(|address| self.by_address.entry(*address).or_default().push(landed.clone()));
        Some(("mined", json!({ "tx": landed.signature().to_string(), "height": slot })))
    }
}
