//! Which slots have a block, and how many do. Neither costs more at a greater height.
//!
//! Slots are cut into windows, counted from the chain's start, and one in each is skipped. So that a test can count on
//! small and round steps from the start, the two windows beside it are whole, and so is every fifth slot.

use chainsim_engine::chain::{BlockId, Track};

#[derive(Clone, Copy)]
pub(super) struct Slots {
    start: i64,
    /// 0 if none is skipped.
    window: i64,
    key: u64,
}

impl Slots {
    pub fn new(track: &Track, window: u32) -> Self {
        let key = track.hash("skips", BlockId { height: 0, branch: 0 }, 0);
        let key = u64::from_le_bytes(std::array::from_fn(|at| key[at]));
        Self { start: track.start() as i64, window: window.into(), key }
    }

    /// The position of a window's skipped slot.
    fn gap(self, window: i64) -> i64 {
        // SplitMix64's finaliser: `getBlocks` may draw for half a million slots, which is too many to hash.
        let mixed = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb)]
            .into_iter()
            .fold(self.key.wrapping_add_signed(window), |x, (shift, odd)| (x ^ x >> shift).wrapping_mul(odd));
        let position = 1 + (mixed >> 33) as i64 % (self.window - 1);
        position - i64::from(position % 5 == 0)
    }

    /// How many more blocks there are up to this slot than up to the start.
    pub fn blocks_since_start(self, slot: i64) -> i64 {
        let distance = slot - self.start;
        let Some(window) = distance.checked_div_euclid(self.window) else { return distance };
        let passed = || i64::from(distance.rem_euclid(self.window) >= self.gap(window));
        match window {
            -1 | 0 => distance,
            1.. => distance - (window - 1 + passed()),
            _ => distance - (window + 1 + passed()),
        }
    }

    /// How many blocks there are after slot 0, up to this slot.
    pub fn blocks_up_to(self, slot: u64) -> u64 {
        (self.blocks_since_start(slot as i64) - self.blocks_since_start(0)) as u64
    }

    pub fn has_block(self, slot: u64) -> bool {
        slot == 0 || self.blocks_since_start(slot as i64) > self.blocks_since_start(slot as i64 - 1)
    }

    /// The newest slot up to this one that has a block. No two skipped slots are neighbours.
    pub fn at_or_before(self, slot: u64) -> u64 {
        slot - u64::from(!self.has_block(slot))
    }

    pub fn at_or_after(self, slot: u64) -> u64 {
        slot + u64::from(!self.has_block(slot))
    }

    pub fn parent(self, slot: u64) -> u64 {
        self.at_or_before(slot.saturating_sub(1))
    }
}
