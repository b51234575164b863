//! What users' transactions have done, on every branch. It grows with what they send, never with height.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use alloy_primitives::{Address, B256, U256};
use chainsim_engine::chain::{BlockId, Lineage, Tip};

use super::traffic::Seeded;
use super::tx::Executed;

/// One of the numbers that an account has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holding {
    Nonce,
    Ether,
    Token(Address),
}

#[derive(Default)]
pub struct Ledger {
    blocks: BTreeMap<BlockId, Vec<Executed>>,
    /// Each block that has held a transaction, and its place among that block's sent ones.
    places: BTreeMap<B256, Vec<(BlockId, usize)>>,
    /// How far a holding is from its seeded value after each block that changed it. A loss wraps around.
    drifts: BTreeMap<(Address, Holding, BlockId), U256>,
}

fn every_branch(heights: RangeInclusive<u64>) -> (BlockId, BlockId) {
    (BlockId { height: *heights.start(), branch: 0 }, BlockId { height: *heights.end(), branch: u32::MAX })
}

impl Ledger {
    pub fn sent_in(&self, block: BlockId) -> &[Executed] {
        self.blocks.get(&block).map_or(&[], Vec::as_slice)
    }

    /// The blocks of a chain, from a height up, that hold sent transactions.
    pub fn sent_from<'a>(&'a self, height: u64, tip: &'a Tip) -> impl Iterator<Item = (BlockId, &'a [Executed])> {
        let blocks = self.blocks.range(BlockId { height, branch: 0 }..);
        let blocks = blocks.take_while(|(block, _)| block.height <= tip.height);
        blocks.filter(|(block, _)| tip.lineage.contains(**block)).map(|(block, sent)| (*block, sent.as_slice()))
    }

    pub fn find(&self, hash: B256, lineage: &Lineage) -> Option<(BlockId, usize)> {
        self.places.get(&hash)?.iter().copied().find(|(block, _)| lineage.contains(*block))
    }

    pub fn append(&mut self, block: BlockId, executed: Executed) {
        let sent = self.blocks.entry(block).or_default();
        self.places.entry(executed.tx.hash()).or_default().push((block, sent.len()));
        sent.push(executed);
    }

    /// Whether a chain holds a transaction that was sent from an account.
    pub fn has_sent(&self, account: Address, tip: &Tip) -> bool {
        !self.drift(account, Holding::Nonce, tip).is_zero()
    }

    fn drift(&self, account: Address, holding: Holding, tip: &Tip) -> U256 {
        let (first, last) = every_branch(0..=tip.height);
        let mut changes = self.drifts.range((account, holding, first)..=(account, holding, last));
        changes.rfind(|((.., block), _)| tip.lineage.contains(*block)).map_or(U256::ZERO, |(_, drift)| *drift)
    }

    pub fn credit(&mut self, account: Address, holding: Holding, amount: U256, tip: &Tip) {
        if !amount.is_zero() {
            self.drifts.insert((account, holding, tip.id()), self.drift(account, holding, tip).wrapping_add(amount));
        }
    }

    pub fn debit(&mut self, account: Address, holding: Holding, amount: U256, tip: &Tip) {
        self.credit(account, holding, amount.wrapping_neg(), tip);
    }
}

/// Every account after one block.
pub struct State<'a> {
    pub ledger: &'a Ledger,
    pub seeded: Seeded<'a>,
    pub tip: &'a Tip,
}

impl State<'_> {
    pub fn get(&self, account: Address, holding: Holding) -> U256 {
        let seeded = self.seeded.holding(account, holding, self.tip.height);
        seeded.wrapping_add(self.ledger.drift(account, holding, self.tip))
    }

    pub fn nonce(&self, account: Address) -> u64 {
        self.get(account, Holding::Nonce).saturating_to()
    }

    pub fn balance(&self, account: Address) -> U256 {
        self.get(account, Holding::Ether)
    }
}
