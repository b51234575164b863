//! Every transaction that was sent, each time that it ran, and the state after the blocks that ran one.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use chainsim_engine::chain::{BlockId, Tip, Track, View};
use nanosim::{Address, Block, ContractId, Runner, State};

use super::Hathor;
use super::sent::{Destination, Run, Sent};

/// The newest so many blocks that changed the state keep their snapshots.
const RECENT_BLOCKS: usize = 1024;
/// Of older ones, a snapshot stays for about every so many calls. The states between are found by running those again.
const CALLS_BETWEEN_SNAPSHOTS: usize = 64;

/// A block that changed the state.
struct Change {
    block: Block,
    ran: Range<usize>,
    state: Option<Box<State>>,
}

/// Transactions are named by their position in `sent`, which is also the order in which they run on any branch.
#[derive(Default)]
pub(super) struct Ledger {
    pub sent: Vec<Sent>,
    /// The transactions that the canonical chain has not run: the last of `sent`.
    pub waiting: Range<usize>,
    /// The transaction that creates each contract, whose hash is the contract's id.
    pub creations: BTreeMap<ContractId, usize>,
    /// The transactions that named each contract, or that called it on some branch.
    pub histories: BTreeMap<ContractId, BTreeSet<usize>>,
    destinations: BTreeSet<Arc<Destination>>,
    seqnums: BTreeMap<Address, u64>,
    pub genesis: State,
    /// Of every branch, since a provider may still be on one that lost.
    changes: BTreeMap<BlockId, Change>,
    recent: VecDeque<BlockId>,
    calls_since_snapshot: usize,
}

impl Ledger {
    /// The hash of the next transaction, unless that creates a contract with a name.
    pub fn next_hash(&self, track: &Track) -> [u8; 32] {
        track.hash("tx", BlockId { height: self.sent.len() as u64, branch: 0 }, 0)
    }

    pub fn find(&self, track: &Track, hash: &[u8]) -> Option<usize> {
        let hash: [u8; 32] = hash.try_into().ok()?;
        let numbered = || track.locate("tx", &hash).map(|(place, _)| place.height as usize);
        let number = self.creations.get(&hash.into()).copied().or_else(numbered)?;
        (self.sent.get(number)?.hash == hash.into()).then_some(number)
    }

    /// The one copy of a destination.
    pub fn shared(&mut self, to: Destination) -> Arc<Destination> {
        self.destinations.get(&to).cloned().unwrap_or_else(|| {
            let to = Arc::new(to);
            self.destinations.insert(to.clone());
            to
        })
    }

    pub fn send(&mut self, mut sent: Sent) {
        let (number, seqnum) = (self.sent.len(), self.seqnums.entry(sent.caller).or_default());
        sent.seqnum = std::mem::replace(seqnum, *seqnum + 1);
        self.creations.extend(sent.creates().then_some((sent.to.contract, number)));
        self.histories.entry(sent.to.contract).or_default().insert(number);
        self.sent.push(sent);
        self.waiting.end += 1;
    }

    /// A runner at the state of a chain's last block. `fork` gives one that is at a snapshot.
    pub fn runner_at(&self, tip: &Tip, fork: impl FnOnce(&State) -> Runner) -> Runner {
        let newest_first = self.changes.range(..=BlockId { height: tip.height, branch: u32::MAX }).rev();
        let (mut snapshot, mut since) = (&self.genesis, Vec::new());
        for (id, change) in newest_first.filter(|(id, _)| tip.lineage.contains(**id)) {
            if let Some(state) = &change.state {
                snapshot = state;
                break;
            }
            since.push((id, change));
        }
        let runner = fork(snapshot);
        for (id, change) in since.into_iter().rev() {
            let succeeded = |sent: &&Sent| sent.runs.iter().any(|run| run.block == *id && run.outcome.is_ok());
            self.sent[change.ran.clone()]
                .iter()
                .filter(succeeded)
                .for_each(|sent| drop(sent.run(&runner, change.block)));
        }
        runner
    }

    fn thin_snapshots(&mut self) {
        if self.recent.len() > RECENT_BLOCKS
            && let Some(oldest) = self.recent.pop_front().and_then(|id| self.changes.get_mut(&id))
        {
            self.calls_since_snapshot += oldest.ran.len();
            match self.calls_since_snapshot < CALLS_BETWEEN_SNAPSHOTS {
                true => oldest.state = None,
                false => self.calls_since_snapshot = 0,
            }
        }
    }

    /// Has the transactions of the canonical blocks above a height wait again.
    pub fn undo_above(&mut self, height: u64) {
        let stays = |sent: &Sent| sent.runs.last().is_some_and(|run| run.block.height <= height);
        self.waiting.start = self.sent[..self.waiting.start].partition_point(stays);
    }

    /// Runs all that waits and was sent before this view's newest block, in that block. `runner` is at its parent.
    pub fn mine(&mut self, runner: &Runner, view: &View) -> Range<usize> {
        let (id, block) = (view.tip.id(), Hathor::block(view));
        let first = self.waiting.start;
        self.waiting.start += self.sent[first..].partition_point(|sent| sent.height < block.height);
        let mut changed = false;
        for number in first..self.waiting.start {
            let sent = &mut self.sent[number];
            let run = Run { block: id, outcome: sent.run(runner, block).map(Into::into) };
            changed |= run.outcome.is_ok();
            for contract in run.contracts().filter(|contract| *contract != sent.to.contract) {
                self.histories.entry(contract).or_default().insert(number);
            }
            sent.runs.push(run);
        }
        let ran = first..self.waiting.start;
        if changed {
            self.changes.insert(id, Change { block, ran: ran.clone(), state: Some(runner.read(State::clone).into()) });
            self.recent.push_back(id);
            self.thin_snapshots();
        }
        ran
    }
}

/// A block's time as contracts see it.
pub(super) fn timestamp(track: &Track, height: u64) -> u32 {
    (track.timestamp_ms(height) / 1000).try_into().unwrap_or(u32::MAX)
}
