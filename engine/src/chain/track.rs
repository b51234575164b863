//! A chain's skeleton through time: its height, its reorgs, and the hashes that follow from them.

use rand::SeedableRng;
use sha2::{Digest, Sha256};

use super::head::{Head, Pace};
use super::{BlockId, Lineage, Tip};
use crate::Millis;
use crate::chance::Stream;

/// A time during which one branch was canonical. Its position is its branch number.
#[derive(Clone, Debug, Default)]
struct Reign {
    from: Millis,
    lineage: Lineage,
    /// The height that it had reached when a reorg ended it.
    last_height: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Track {
    key: [u8; 32],
    head: Head,
    reigns: Vec<Reign>,
}

impl Track {
    /// Marks the branches that only a forked provider follows.
    const FORK: u32 = 1 << 31;

    /// A chain that makes a block `every` so often, or stands still with its old blocks spaced as `usual`.
    pub(crate) fn new(key: [u8; 32], epoch_ms: u64, start: u64, every: Option<Millis>, usual: Millis) -> Self {
        let head = Head::new(epoch_ms, start, every.map(Pace::every), every.unwrap_or(usual));
        Self { key, head, reigns: vec![Reign::default()] }
    }

    /// The height at which the world began.
    pub fn start(&self) -> u64 {
        self.head.start()
    }

    /// The canonical chain at a time up to now.
    pub fn tip_at(&self, at: Millis) -> Tip {
        Tip { height: self.head.height_at(at), lineage: self.reigns[self.reign_at(at)].lineage.clone() }
    }

    fn reign_at(&self, at: Millis) -> usize {
        self.reigns.partition_point(|reign| reign.from <= at) - 1
    }

    /// Every chain that has been canonical, as high as it got, oldest first. The last is the one at `now`.
    pub fn reigns(&self, now: Millis) -> impl DoubleEndedIterator<Item = Tip> {
        self.reigns.iter().map(move |reign| self.end_of(reign, now))
    }

    fn end_of(&self, reign: &Reign, now: Millis) -> Tip {
        Tip { height: reign.last_height.unwrap_or_else(|| self.head.height_at(now)), lineage: reign.lineage.clone() }
    }

    /// The chain that ends in a block, if that block is or ever was canonical.
    pub fn once_canonical(&self, block: BlockId, now: Millis) -> Option<Tip> {
        let end = self.end_of(self.reigns.get(block.branch as usize)?, now);
        (block.height <= end.height && end.lineage.contains(block)).then_some(Tip { height: block.height, ..end })
    }

    /// When a command last advanced or reorged it.
    pub fn moved_at(&self) -> Millis {
        self.head.moved_at()
    }

    /// When the chain first reached a height, on the model's clock.
    pub fn birth(&self, height: u64) -> Millis {
        self.head.birth(height)
    }

    /// A block's own time, in Unix milliseconds. It is settled once the canonical chain has reached that height.
    pub fn timestamp_ms(&self, height: u64) -> u64 {
        self.head.unix_ms(height)
    }

    /// A time on the model's clock, in Unix milliseconds.
    pub fn unix_ms(&self, at: Millis) -> u64 {
        self.head.epoch_ms().saturating_add(at)
    }

    /// 32 bytes that belong to the `index`th thing of some `kind` in a block. They look random, and hold the block
    /// and the index, so that [`locate`](Self::locate) needs no table.
    pub fn hash(&self, kind: &str, block: BlockId, index: u32) -> [u8; 32] {
        let place = u128::from(block.height) << 64 | u128::from(block.branch) << 32 | u128::from(index);
        let digest = Sha256::new().chain_update(&self.key[..16]).chain_update(place.to_be_bytes()).chain_update(kind);
        let mut hash: [u8; 32] = digest.finalize().into();
        let masked = place ^ mask(&hash);
        hash[16..].copy_from_slice(&masked.to_be_bytes());
        hash
    }

    /// The block and index that [`hash`](Self::hash) made these bytes from, if it did.
    pub fn locate(&self, kind: &str, hash: &[u8; 32]) -> Option<(BlockId, u32)> {
        let place = halves(hash).1 ^ mask(hash);
        let (block, index) = (BlockId { height: (place >> 64) as u64, branch: (place >> 32) as u32 }, place as u32);
        (self.hash(kind, block, index) == *hash).then_some((block, index))
    }

    /// The chance from which a block's contents of some `kind` are drawn.
    pub fn stream(&self, kind: &str, block: BlockId) -> Stream {
        Stream::from_seed(self.hash(kind, block, 0))
    }

    /// The first time after `at` when the canonical chain may differ, as far as is known now.
    pub(crate) fn next_move(&self, at: Millis) -> Option<Millis> {
        let reorg = self.reigns.get(self.reign_at(at) + 1).map(|next| next.from);
        self.head.next_move(at).into_iter().chain(reorg).min()
    }

    pub(crate) fn advance(&mut self, now: Millis, blocks: u64, per_second: Option<f64>) {
        self.head.advance(now, blocks, per_second.map(Pace::per_second));
    }

    /// Replaces the newest `depth` blocks, which do not include block 0.
    pub(crate) fn reorg(&mut self, now: Millis, depth: u64) {
        let old = self.tip_at(now);
        let branch = self.reigns.len();
        self.reigns[branch - 1].last_height = Some(old.height);
        let lineage = old.lineage.turning_at(BlockId { height: old.height + 1 - depth, branch: branch as u32 });
        self.reigns.push(Reign { from: now, lineage, last_height: None });
    }

    /// A lineage that is never canonical, and differs from `tip` in its newest `depth` blocks and all later ones.
    pub(crate) fn fork(&self, tip: &Tip, depth: u64) -> Lineage {
        let parent = tip.lineage.id(tip.height.saturating_sub(depth));
        // The parent names the branch, so providers that fork at one block agree with each other.
        let branch = Self::FORK | halves(&self.hash("fork", parent, 0)).0 as u32;
        tip.lineage.turning_at(BlockId { height: parent.height + 1, branch })
    }

    pub(crate) fn reset(&mut self, now: Millis) {
        self.head.reset(now);
        self.reigns = vec![Reign::default()];
    }
}

/// What hides the place in a hash's second half. It follows from the first, and is stirred so as not to look like it.
fn mask(hash: &[u8; 32]) -> u128 {
    halves(hash).0.wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835)
}

fn halves(hash: &[u8; 32]) -> (u128, u128) {
    let (halves, _) = hash.as_chunks();
    (u128::from_be_bytes(halves[0]), u128::from_be_bytes(halves[1]))
}
