//! The transactions that wait for a block. All of a chain's nodes share one pool.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use alloy_consensus::Transaction;
use alloy_primitives::{Address, B256, U256};
use chainsim_engine::Millis;

use super::ledger::State;
use super::tx::Tx;

/// The most transactions that wait, and the most arrivals that are remembered for filters.
const CAPACITY: usize = 10_000;

#[derive(Default)]
pub struct Pool {
    senders: BTreeMap<Address, Queue>,
    by_hash: BTreeMap<B256, Arc<Tx>>,
    /// Acknowledged but not yet passed on, by when they will be.
    delayed: BTreeMap<(Millis, u64), Arc<Tx>>,
    /// Each with the revision that it made.
    arrivals: VecDeque<(u64, Arc<Tx>)>,
    /// The revision of the newest arrival that has left them.
    forgotten: u64,
    revision: u64,
    /// Whether the next block may find something to mine.
    pub stirred: bool,
}

#[derive(Default)]
struct Queue {
    /// By nonce, each with the revision that it made.
    txs: BTreeMap<u64, (u64, Arc<Tx>)>,
    cost: U256,
}

impl Queue {
    /// Those that can be mined one after another.
    fn run_from(&self, nonce: u64) -> impl Iterator<Item = &(u64, Arc<Tx>)> {
        let numbered = self.txs.range(nonce..).zip(nonce..);
        numbered.map_while(|((&nonce, entry), next)| (nonce == next && entry.1.meets_base_fee()).then_some(entry))
    }
}

impl Pool {
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn awaits_block(&self) -> bool {
        self.stirred || !self.delayed.is_empty()
    }

    pub fn len(&self) -> u64 {
        self.by_hash.len() as u64
    }

    pub fn is_full(&self) -> bool {
        self.by_hash.len() + self.delayed.len() >= CAPACITY
    }

    pub fn get(&self, hash: B256) -> Option<&Arc<Tx>> {
        self.by_hash.get(&hash)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Tx>> {
        self.senders.values().flat_map(|queue| queue.txs.values()).map(|(_, tx)| tx)
    }

    /// The waiting transaction that `tx` would replace.
    pub fn rival(&self, tx: &Tx) -> Option<&Arc<Tx>> {
        self.senders.get(&tx.from)?.txs.get(&tx.signed.nonce()).map(|(_, rival)| rival)
    }

    /// The most that an account's waiting transactions can take from it.
    pub fn queued_cost(&self, account: Address) -> U256 {
        self.senders.get(&account).map_or(U256::ZERO, |queue| queue.cost)
    }

    /// An account's nonce once all that can be mined has been.
    pub fn next_nonce(&self, account: Address, state: &State) -> u64 {
        let nonce = state.nonce(account);
        nonce + self.senders.get(&account).map_or(0, |queue| queue.run_from(nonce).count() as u64)
    }

    /// All that can be mined: in the order of arrival, but each sender's by nonce.
    pub fn ready(&self, state: &State) -> Vec<Arc<Tx>> {
        let mut ready = Vec::new();
        for (&sender, queue) in &self.senders {
            let mut turn = 0;
            for (arrival, tx) in queue.run_from(state.nonce(sender)) {
                turn = turn.max(*arrival);
                ready.push((turn, tx.clone()));
            }
        }
        ready.sort_by_key(|(turn, _)| *turn);
        ready.into_iter().map(|(_, tx)| tx).collect()
    }

    /// The transactions that have come since a revision.
    pub fn since(&self, revision: u64) -> impl Iterator<Item = &Arc<Tx>> {
        self.arrivals.range(self.arrivals.partition_point(|(made, _)| *made <= revision)..).map(|(_, tx)| tx)
    }

    /// Whether [`since`](Self::since) still has all that has come since a revision.
    pub fn remembers(&self, revision: u64) -> bool {
        self.forgotten <= revision
    }

    pub fn insert(&mut self, tx: Arc<Tx>) {
        self.remove(&tx);
        self.revision += 1;
        self.stirred = true;
        let queue = self.senders.entry(tx.from).or_default();
        queue.cost += tx.max_cost();
        queue.txs.insert(tx.signed.nonce(), (self.revision, tx.clone()));
        self.by_hash.insert(tx.hash(), tx.clone());
        if self.arrivals.len() == CAPACITY {
            self.forgotten = self.arrivals.pop_front().map_or(0, |(made, _)| made);
        }
        self.arrivals.push_back((self.revision, tx));
    }

    /// Removes whatever has the sender and nonce of `tx`.
    pub fn remove(&mut self, tx: &Tx) {
        let Some(queue) = self.senders.get_mut(&tx.from) else { return };
        if let Some((_, removed)) = queue.txs.remove(&tx.signed.nonce()) {
            queue.cost -= removed.max_cost();
            self.by_hash.remove(&removed.hash());
        }
        if queue.txs.is_empty() {
            self.senders.remove(&tx.from);
        }
    }

    pub fn delay(&mut self, tx: Arc<Tx>, until: Millis) {
        self.revision += 1;
        self.delayed.insert((until, self.revision), tx);
    }

    pub fn next_due(&self) -> Option<Millis> {
        self.delayed.first_key_value().map(|((until, _), _)| *until)
    }

    /// A delayed transaction whose time has come.
    pub fn take_due(&mut self, now: Millis) -> Option<Arc<Tx>> {
        self.delayed.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove())
    }
}
