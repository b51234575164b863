//! Blocks: derived when asked for, and kept for a while with their JSON.

use std::sync::{Arc, OnceLock};

use alloy_consensus::constants::EMPTY_ROOT_HASH;
use alloy_consensus::{BlockBody, Header, Transaction};
use alloy_eips::eip7685::EMPTY_REQUESTS_HASH;
use alloy_primitives::{B256, Bloom};
use chainsim_engine::chain::{BlockId, Lineage, Payload, Track, View};

use super::accounts::MINER;
use super::tx::{Envelope, Executed};
use super::{BASE_FEE, Eth, GAS_LIMIT};

pub struct Block {
    pub id: BlockId,
    /// It names the block's place, and is not the hash of the header.
    pub hash: B256,
    pub header: Header,
    pub txs: Vec<Executed>,
    /// By [`Form`].
    rendered: [OnceLock<Payload>; 4],
}

/// The ways in which a whole block is sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Header,
    Hashes,
    Full,
    Receipts,
}

impl Block {
    pub fn new(track: &Track, lineage: &Lineage, height: u64, txs: Vec<Executed>) -> Self {
        let id = lineage.id(height);
        let made_up = |kind| B256::from(track.hash(kind, id, 0));
        let root = |kind| if txs.is_empty() { EMPTY_ROOT_HASH } else { made_up(kind) };
        let parent = height.checked_sub(1).map(|parent| track.hash("block", lineage.id(parent), 0));
        let header = Header {
            parent_hash: parent.unwrap_or_default().into(),
            beneficiary: MINER,
            state_root: made_up("state"),
            transactions_root: root("transactions"),
            receipts_root: root("receipts"),
            logs_bloom: txs.iter().fold(Bloom::ZERO, |bloom, executed| bloom | executed.bloom),
            number: height,
            gas_limit: GAS_LIMIT,
            gas_used: txs.iter().map(|executed| executed.gas_used).sum(),
            timestamp: timestamp(track, height),
            mix_hash: made_up("randao"),
            base_fee_per_gas: Some(BASE_FEE),
            withdrawals_root: Some(EMPTY_ROOT_HASH),
            blob_gas_used: Some(txs.iter().filter_map(|executed| executed.tx.signed.blob_gas_used()).sum()),
            excess_blob_gas: Some(0),
            parent_beacon_block_root: Some(made_up("beacon")),
            requests_hash: Some(EMPTY_REQUESTS_HASH),
            ..Header::default()
        };
        Self { id, hash: made_up("block"), header, txs, rendered: Default::default() }
    }

    pub fn rendered(&self, form: Form, render: impl FnOnce() -> Payload) -> Payload {
        self.rendered[form as usize].get_or_init(render).clone()
    }

    pub fn body(&self) -> BlockBody<&Envelope> {
        let transactions = self.txs.iter().map(|executed| &executed.tx.signed).collect();
        BlockBody { transactions, ommers: Vec::new(), withdrawals: Some(Default::default()) }
    }
}

pub fn timestamp(track: &Track, height: u64) -> u64 {
    track.timestamp_ms(height) / 1000
}

/// The latest block asked for at each remainder of height.
pub struct Blocks([Option<Arc<Block>>; Self::KEPT]);

impl Blocks {
    const KEPT: usize = 64;

    fn slot(&mut self, height: u64) -> &mut Option<Arc<Block>> {
        &mut self.0[(height % Self::KEPT as u64) as usize]
    }

    pub fn forget(&mut self, height: u64) {
        *self.slot(height) = None;
    }
}

impl Default for Blocks {
    fn default() -> Self {
        Self([const { None }; Self::KEPT])
    }
}

impl Eth {
    pub(super) fn block(&mut self, view: &View, lineage: &Lineage, height: u64) -> Arc<Block> {
        let (track, id) = (view.track, lineage.id(height));
        view.look_through((self.traffic.count(height) + self.ledger.sent_in(id).len()) as u64);
        // The time of a block that the chain has yet to reach can still change.
        let is_current = |block: &&Arc<Block>| block.id == id && block.header.timestamp == timestamp(track, height);
        if let Some(block) = self.blocks.slot(height).as_ref().filter(is_current) {
            return block.clone();
        }
        let mut txs = self.traffic.along(track, lineage).transactions(track, self.chain_id, height);
        txs.extend_from_slice(self.ledger.sent_in(id));
        self.blocks.slot(height).insert(Block::new(track, lineage, height, txs).into()).clone()
    }
}
