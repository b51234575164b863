//! Which branch each block of a chain is on.

/// Names one block for good, across reorgs and forks. The chain as it began is branch 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId {
    pub height: u64,
    pub branch: u32,
}

/// One path through a chain's branches, open at the top. Cloning is cheap.
#[derive(Clone, Debug, Default)]
pub struct Lineage {
    /// The first block of each branch after branch 0, by rising height.
    turns: Option<std::sync::Arc<imbl::Vector<BlockId>>>,
}

impl Lineage {
    /// How many turns lie at or below a height.
    fn turns_up_to(&self, height: u64) -> usize {
        let found = self.turns.as_ref().map(|turns| turns.binary_search_by_key(&height, |turn| turn.height));
        found.map_or(0, |found| found.map_or_else(|above| above, |at| at + 1))
    }

    /// The first block of the branch that a height is on.
    fn turn_below(&self, height: u64) -> BlockId {
        let turn = self.turns_up_to(height).checked_sub(1).and_then(|last| self.turns.as_ref()?.get(last));
        turn.copied().unwrap_or(BlockId { height: 0, branch: 0 })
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
        let mut turns = self.turns.as_deref().cloned().unwrap_or_default();
        turns.truncate(self.turns_up_to(first.height - 1));
        turns.push_back(first);
        Self { turns: Some(turns.into()) }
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
