//! A chain as one node has it. Lag, forks, pruning and gaps are all views.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::{BlockId, MAX_HEIGHT, News, Tip, Track};
use crate::Millis;
use crate::faults::Settings;
use crate::topology::Interface;

pub struct View<'a> {
    pub now: Millis,
    pub track: &'a Track,
    /// The newest block that the node has, and the branches below it.
    pub tip: Tip,
    pub interface: Interface,
    /// The provider, and which of its backends. What one node remembers, such as a filter, is kept by this.
    pub node: (usize, usize),
    pub settings: &'a Settings,
    causes: RefCell<Vec<&'static str>>,
    looked_through: Rc<Cell<u64>>,
    pub(crate) hold_ms: Cell<Option<Millis>>,
}

impl<'a> View<'a> {
    /// The node of a view that is no provider's.
    pub const NOBODY: (usize, usize) = (usize::MAX, 0);

    pub(crate) fn new(
        track: &'a Track,
        now: Millis,
        interface: Interface,
        node: (usize, usize),
        settings: &'a Settings,
    ) -> Self {
        let sight = &settings.sight;
        let mut causes = Vec::new();
        let mut tip = track.tip_at(now);
        let mut see = |cause, seen: Tip, tip: &mut Tip| {
            if seen.id() != tip.id() {
                causes.push(cause);
            }
            *tip = seen;
        };
        if sight.head_delay_ms > 0 {
            see("head_delay_ms", track.tip_at(now.saturating_sub(sight.head_delay_ms)), &mut tip);
        }
        if let Some(stalled) = &settings.stalled_at {
            see("stalled", stalled.clone(), &mut tip);
        }
        if let Some(frozen) = sight.frozen_head {
            see("frozen_head", Tip { height: frozen.min(MAX_HEIGHT), ..tip.clone() }, &mut tip);
        }
        if sight.blocks_behind != 0 {
            let height = tip.height.saturating_sub_signed(sight.blocks_behind).min(MAX_HEIGHT);
            see("blocks_behind", Tip { height, ..tip.clone() }, &mut tip);
        }
        if let Some(fork) = &settings.fork {
            see("fork_depth", Tip { height: tip.height, lineage: fork.clone() }, &mut tip);
        }
        causes.extend(sight.follow_chain.as_ref().map(|_| "follow_chain"));
        Self {
            now,
            track,
            tip,
            interface,
            node,
            settings,
            causes: causes.into(),
            looked_through: Rc::default(),
            hold_ms: Cell::new(None),
        }
    }

    /// The same node, had it another tip. What it looks through counts for this view too.
    pub fn at(&self, tip: Tip) -> Self {
        let looked_through = self.looked_through.clone();
        Self { tip, causes: RefCell::default(), looked_through, hold_ms: Cell::new(None), ..*self }
    }

    /// The provider's quirks, as the type that the chain parsed them to.
    pub fn quirks<T: 'static>(&self) -> &'a T {
        self.settings.quirks.get()
    }

    /// Tells history and the trace that a field touched this answer.
    pub fn blame(&self, cause: &'static str) {
        let mut causes = self.causes.borrow_mut();
        if !causes.contains(&cause) {
            causes.push(cause);
        }
    }

    /// Counts blocks or transactions that an answer reads, and may not show. A batch has a limit on them, since it
    /// holds up the whole world. The count must not depend on a cache, or a recording would not replay.
    pub fn look_through(&self, items: u64) {
        self.looked_through.update(|count| count.saturating_add(items));
    }

    pub fn looked_through(&self) -> u64 {
        self.looked_through.get()
    }

    /// Keeps this answer from its caller, who gets what the chain [concludes](super::Chain::conclude) within so long.
    pub fn hold(&self, ms: Millis) {
        self.hold_ms.set(Some(ms));
    }

    /// Whether `allowed`; if not, `cause` is blamed.
    fn permits(&self, allowed: bool, cause: &'static str) -> bool {
        if !allowed {
            self.blame(cause);
        }
        allowed
    }

    /// The block at a height of this node's lineage, whether or not the node has it.
    pub fn id(&self, height: u64) -> BlockId {
        self.tip.lineage.id(height)
    }

    /// The hash of that block.
    pub fn hash(&self, height: u64) -> [u8; 32] {
        self.track.hash("block", self.id(height), 0)
    }

    /// The height of the block with this [`hash`](Self::hash), if it is on the node's chain and the node has it.
    pub fn find(&self, hash: &[u8; 32]) -> Option<u64> {
        let (block, _) = self.track.locate("block", hash)?;
        (self.tip.lineage.contains(block) && self.has_block(block.height)).then_some(block.height)
    }

    /// The oldest block that the node keeps.
    pub fn earliest(&self) -> u64 {
        self.settings.sight.earliest_block.unwrap_or(0)
    }

    /// Whether the node can serve a block: it is not above the tip, pruned, or in a gap.
    pub fn has_block(&self, height: u64) -> bool {
        height <= self.tip.height
            && self.permits(height >= self.earliest(), "earliest_block")
            && self.permits(!self.settings.lacks(height), "missing_blocks")
    }

    /// Whether the node still has the state as of a block at or below its tip.
    pub fn has_state(&self, height: u64) -> bool {
        let age = self.tip.height.saturating_sub(height);
        self.permits(height >= self.earliest(), "earliest_block")
            && self.permits(self.settings.sight.state_depth.is_none_or(|depth| age <= depth), "state_depth")
    }

    /// Whether the node has indexed the logs, receipts or results of a block at or below its tip.
    pub fn has_indexed(&self, height: u64) -> bool {
        self.permits(self.tip.height.saturating_sub(height) >= self.settings.sight.index_lag_blocks, "index_lag_blocks")
    }

    /// Whether the node can yet serve the body of a block at or below its tip, which it has already announced.
    pub fn has_stored(&self, height: u64) -> bool {
        self.permits(self.tip.height.saturating_sub(height) >= self.settings.sight.store_lag_blocks, "store_lag_blocks")
    }

    /// The newest block that the node holds to be buried under `depth` others.
    pub fn settled(&self, depth: u64) -> u64 {
        let lag = self.settings.sight.finality_lag_blocks;
        self.permits(lag == 0, "finality_lag_blocks");
        self.tip.height.saturating_sub(depth).saturating_sub(lag)
    }

    /// What a follower who last heard of `old` is told. `None` if the node has only fallen back on the same chain:
    /// what it announced stays true, and is not announced again.
    pub fn change_since(&self, old: &Tip) -> Option<Change> {
        let mut common = old.common_height(&Tip { height: old.height, lineage: self.tip.lineage.clone() });
        if common == old.height && self.tip.height <= old.height {
            return None;
        }
        if common < old.height && !self.settings.faults.announce_reorgs {
            self.blame("announce_reorgs");
            common = old.height;
        }
        Some(Change { common, old: old.height, new: self.tip.height })
    }

    pub(crate) fn into_causes(self) -> Vec<&'static str> {
        self.causes.into_inner()
    }
}

/// The blocks that have left a node's chain and joined it, by their heights.
#[derive(Clone, Copy)]
pub struct Change {
    common: u64,
    old: u64,
    new: u64,
}

impl Change {
    /// How many heights it spans.
    pub fn blocks(self) -> u64 {
        self.old.max(self.new) - self.common
    }

    /// Where it leaves a follower of `tip`, which is above that tip if the node has fallen back.
    pub fn leads_to(self, tip: &Tip) -> Tip {
        Tip { height: self.common.max(self.new), lineage: tip.lineage.clone() }
    }

    pub fn news(self) -> impl Iterator<Item = News> {
        let above = |top| self.common + 1..=top;
        above(self.old).map(News::Orphaned).chain(above(self.new).map(News::Block))
    }
}
