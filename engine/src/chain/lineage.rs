//! Which branch each block of a chain is on.

use std::fmt;
use std::sync::Arc;

/// Names one block for good, across reorgs and forks. The chain as it began is branch 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId {
    pub height: u64,
    pub branch: u32,
}

/// One path through a chain's branches, open at the top. Cloning is cheap, and paths share all that they have in common.
#[derive(Clone, Default)]
pub struct Lineage(Option<Arc<Turn>>);

/// Where a lineage last changes branch.
struct Turn {
    first: BlockId,
    /// How many turns there are up to this one.
    count: usize,
    below: Lineage,
    /// A lineage further down, chosen so that a search takes a logarithmic number of steps (Myers's jump pointers).
    far_below: Lineage,
}

impl Lineage {
    /// The same, less its turns above a height.
    fn up_to(&self, height: u64) -> &Self {
        let turns_above = |lineage: &Self| lineage.0.as_ref().is_some_and(|turn| turn.first.height > height);
        let mut lineage = self;
        while let Some(turn) = lineage.0.as_ref().filter(|_| turns_above(lineage)) {
            lineage = if turns_above(&turn.far_below) { &turn.far_below } else { &turn.below };
        }
        lineage
    }

    fn turns(&self) -> usize {
        self.0.as_ref().map_or(0, |turn| turn.count)
    }

    fn far_below(&self) -> &Self {
        self.0.as_ref().map_or(self, |turn| &turn.far_below)
    }

    /// The first block of the branch that a height is on.
    fn turn_below(&self, height: u64) -> BlockId {
        self.up_to(height).0.as_ref().map_or(BlockId { height: 0, branch: 0 }, |turn| turn.first)
    }

    /// The block at a height.
    pub fn id(&self, height: u64) -> BlockId {
        BlockId { height, branch: self.turn_below(height).branch }
    }

    pub fn contains(&self, block: BlockId) -> bool {
        self.id(block.height) == block
    }

    /// The same below `first`, which is above height 0, and on its branch from there up.
    pub(crate) fn turning_at(&self, first: BlockId) -> Self {
        let below = self.up_to(first.height - 1);
        let (far, farther) = (below.far_below(), below.far_below().far_below());
        let is_even = below.turns() - far.turns() == far.turns() - farther.turns();
        let far_below = if is_even { farther } else { below }.clone();
        Self(Some(Turn { first, count: below.turns() + 1, below: below.clone(), far_below }.into()))
    }
}

impl fmt::Debug for Lineage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Lineage").field(&self.turn_below(u64::MAX)).finish()
    }
}

/// In a loop, since recursion through a million reorgs would overflow the stack.
impl Drop for Lineage {
    fn drop(&mut self) {
        while let Some(Turn { mut below, far_below, .. }) = self.0.take().and_then(Arc::into_inner) {
            drop(far_below);
            self.0 = below.0.take();
        }
    }
}

/// A chain as someone has it: a lineage, up to a height.
#[derive(Clone, Debug, Default)]
pub struct Tip {
    pub height: u64,
    pub lineage: Lineage,
}

impl Tip {
    pub fn id(&self) -> BlockId {
        self.lineage.id(self.height)
    }

    pub fn holds(&self, block: BlockId) -> bool {
        block.height <= self.height && self.lineage.contains(block)
    }

    /// The height of the newest block that both have.
    pub fn common_height(&self, other: &Self) -> u64 {
        let mut height = self.height.min(other.height);
        loop {
            let (ours, theirs) = (self.lineage.turn_below(height), other.lineage.turn_below(height));
            if ours.branch == theirs.branch || height == 0 {
                return height;
            }
            height = ours.height.max(theirs.height) - 1;
        }
    }
}
