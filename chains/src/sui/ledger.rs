//! The transactions that users sent, and the checkpoints that hold them.

use std::collections::BTreeMap;
use std::ops::Range;

use blake2::{Blake2b256, Digest as _};
use chainsim_engine::Millis;
use chainsim_engine::chain::View;
use indexmap::IndexMap;

pub(super) type Digest = [u8; 32];

pub(crate) fn blake2b(parts: &[&[u8]]) -> Digest {
    parts.iter().fold(Blake2b256::new(), |hash, part| hash.chain_update(part)).finalize().into()
}

pub(crate) fn transaction_digest(bcs: &[u8]) -> Digest {
    blake2b(&[b"TransactionData::", bcs])
}

pub(super) struct Executed {
    pub bcs: Vec<u8>,
    /// The node that it was first sent to.
    pub node: (usize, usize),
    pub at: Millis,
    /// The first that was made after it was executed.
    pub checkpoint: u64,
}

#[derive(Default)]
pub(super) struct Ledger {
    /// In the order of their checkpoints.
    pub executed: IndexMap<Digest, Executed>,
    /// What `tx_fate: delay` holds back, by when it is due.
    waiting: BTreeMap<(Millis, Digest), Executed>,
}

impl Ledger {
    /// Takes a transaction that reaches the chain at a time.
    pub fn submit(&mut self, view: &View, digest: Digest, bcs: Vec<u8>, at: Millis) {
        self.waiting.insert((at, digest), Executed { bcs, node: view.node, at, checkpoint: 0 });
        self.release(view);
    }

    /// Executes the transactions that have fallen due, each as of its own time, and none twice.
    pub fn release(&mut self, view: &View) {
        while let Some(due) = self.waiting.first_entry().filter(|first| first.key().0 <= view.now) {
            let ((at, digest), sent) = due.remove_entry();
            self.executed.entry(digest).or_insert(Executed { checkpoint: view.track.tip_at(at).height + 1, ..sent });
        }
    }

    /// How many transactions lie below a checkpoint on a node's chain. A fork has none of its own.
    pub fn count_below(&self, view: &View, checkpoint: u64) -> usize {
        self.executed.partition_point(|_, sent| sent.checkpoint < checkpoint && view.id(sent.checkpoint).branch == 0)
    }

    /// The positions of a checkpoint's transactions.
    pub fn within(&self, view: &View, checkpoint: u64) -> Range<usize> {
        self.count_below(view, checkpoint)..self.count_below(view, checkpoint + 1)
    }
}
