//! The transfers that fill blocks. Each has two accounts of its own, and its signature and addresses hold its place.

use std::sync::Arc;

use chainsim_engine::chain::MAX_HEIGHT;
use solana_transaction::{Address, Signature};

use super::ledger::Landed;
use super::node::Node;
use super::runtime::{self, COMPUTE_BUDGET, SYSTEM_PROGRAM};

const PAYER_LAMPORTS: u64 = 10_000_000_000;
pub(super) const FAUCET_LAMPORTS: u64 = 500_000_000_000_000_000;

impl Node<'_> {
    fn derived(&self, kind: &str, slot: u64, index: u32) -> [u8; 32] {
        self.view.track.hash(kind, self.view.id(slot), index)
    }

    /// One of the cluster's own addresses.
    pub fn address_of(&self, role: &str) -> Address {
        self.derived(role, 0, 0).into()
    }

    pub fn signature(&self, kind: &str, slot: u64, index: u32) -> Signature {
        let halves = [self.derived(kind, slot, index), self.derived("scalar", slot, index)];
        Signature::from(std::array::from_fn::<u8, 64, _>(|at| halves[at / 32][at % 32]))
    }

    pub fn seeded_count(&self, slot: u64) -> u32 {
        if slot > 0 && self.slots.has_block(slot) { self.options.transactions_per_block } else { 0 }
    }

    pub fn seeded(&self, slot: u64, index: u32) -> Arc<Landed> {
        let [payer, payee] = ["payer", "payee"].map(|role| Address::from(self.derived(role, slot, index)));
        let lamports = 1_000_000 * (1 + u64::from(payee.as_array()[0]));
        let (recent, signature) = (self.blockhash(self.slots.parent(slot)), self.signature("signature", slot, index));
        let transaction = runtime::transfer(payer, payee, lamports, recent, signature);
        let balance =
            |address: &Address| if *address == payer { PAYER_LAMPORTS } else { u64::from(*address == SYSTEM_PROGRAM) };
        let outcome = runtime::execute(&transaction.message, balance).expect("a seeded payer can pay");
        Arc::new(Landed { transaction, block: self.view.id(slot), index, outcome, sent_count: 0 })
    }

    /// The slot and index of the transfer that 32 bytes of some kind belong to.
    fn place(&self, kind: &str, bytes: &[u8; 32]) -> Option<(u64, u32)> {
        let (block, index) = self.view.track.locate(kind, bytes).filter(|(block, _)| block.height <= MAX_HEIGHT)?;
        (self.view.tip.lineage.contains(block) && index < self.seeded_count(block.height))
            .then_some((block.height, index))
    }

    pub fn seeded_by_signature(&self, signature: &Signature) -> Option<Arc<Landed>> {
        let (slot, index) = self.place("signature", signature.as_array().first_chunk()?)?;
        Some(self.seeded(slot, index)).filter(|landed| landed.signature() == *signature)
    }

    pub fn seeded_by_address(&self, address: &Address) -> Option<Arc<Landed>> {
        let (slot, index) = ["payer", "payee"].into_iter().find_map(|role| self.place(role, address.as_array()))?;
        Some(self.seeded(slot, index))
    }

    /// An account's balance at a slot, if no sent transaction has touched it.
    pub fn seeded_balance(&self, address: &Address, slot: u64) -> u64 {
        match self.seeded_by_address(address) {
            Some(landed) if landed.block.height <= slot => landed.balances(address).1,
            Some(landed) => landed.balances(address).0,
            None if *address == self.address_of("faucet") => FAUCET_LAMPORTS,
            None => [SYSTEM_PROGRAM, COMPUTE_BUDGET].contains(address).into(),
        }
    }
}
