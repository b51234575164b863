//! A chain's height as a function of time, so that neither height nor idle time costs anything.

use crate::Millis;

/// Heights stay exact as JavaScript numbers.
pub const MAX_HEIGHT: u64 = (1 << 53) - 1;

/// A steady rate: so many blocks in so many milliseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    blocks: u128,
    ms: u128,
}

impl Pace {
    pub fn every(block_time_ms: Millis) -> Self {
        Self { blocks: 1, ms: block_time_ms.into() }
    }

    /// `None` stands still.
    pub fn per_second(rate: f64) -> Option<Self> {
        // Rounding up keeps a rate such as one in three seconds from falling just short at each whole block.
        (rate > 0.0).then(|| Self { blocks: (rate * 1e12).ceil() as u128, ms: 10u128.pow(15) })
    }

    fn blocks_in(self, ms: Millis) -> u64 {
        (u128::from(ms) * self.blocks / self.ms).min(MAX_HEIGHT.into()) as u64
    }

    fn time_for(self, blocks: u64) -> Millis {
        (u128::from(blocks) * self.ms).div_ceil(self.blocks).try_into().unwrap_or(Millis::MAX)
    }
}

/// A time during which no command moved the head.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    from: Millis,
    /// The height is `base` plus what `pace` has made since `beat`.
    base: u64,
    beat: Millis,
    pace: Option<Pace>,
    /// The last block made before this stretch, and its Unix time.
    previous: u64,
    previous_unix_ms: u64,
}

impl Stretch {
    fn height_at(&self, at: Millis) -> u64 {
        (self.base + self.pace.map_or(0, |pace| pace.blocks_in(at.saturating_sub(self.beat)))).min(MAX_HEIGHT)
    }

    fn birth(&self, height: u64) -> Millis {
        let paced = self.pace.map_or(0, |pace| pace.time_for(height.saturating_sub(self.base)));
        self.beat.saturating_add(paced).max(self.from)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Head {
    epoch_ms: u64,
    /// The spacing of the blocks below the start.
    spacing_ms: Millis,
    stretches: Vec<Stretch>,
}

impl Head {
    pub fn new(epoch_ms: u64, start: u64, pace: Option<Pace>, spacing_ms: Millis) -> Self {
        let first = Stretch { from: 0, base: start, beat: 0, pace, previous: start, previous_unix_ms: epoch_ms };
        Self { epoch_ms, spacing_ms: spacing_ms.min(epoch_ms / start.max(1)), stretches: vec![first] }
    }

    pub fn start(&self) -> u64 {
        self.stretches[0].base
    }

    pub fn epoch_ms(&self) -> u64 {
        self.epoch_ms
    }

    pub fn moved_at(&self) -> Millis {
        self.stretches[self.stretches.len() - 1].from
    }

    /// Back to the start and the first pace, as of `now`.
    pub fn reset(&mut self, now: Millis) {
        self.stretches.truncate(1);
        self.stretches[0] = Stretch { from: now, beat: now, ..self.stretches[0] };
    }

    fn stretch_at(&self, at: Millis) -> usize {
        self.stretches.partition_point(|stretch| stretch.from <= at).saturating_sub(1)
    }

    pub fn height_at(&self, at: Millis) -> u64 {
        self.stretches[self.stretch_at(at)].height_at(at)
    }

    /// The first time after `at` when the height may differ, as far as is known now.
    pub fn next_move(&self, at: Millis) -> Option<Millis> {
        let index = self.stretch_at(at);
        let stretch = &self.stretches[index];
        let height = stretch.height_at(at);
        let paced = (stretch.pace.is_some() && height < MAX_HEIGHT).then(|| stretch.birth(height + 1));
        paced.into_iter().chain(self.stretches.get(index + 1).map(|next| next.from)).min()
    }

    /// The stretch in which a block above the start was made.
    fn stretch_of(&self, height: u64) -> &Stretch {
        &self.stretches[self.stretches.partition_point(|stretch| stretch.previous < height).saturating_sub(1)]
    }

    /// When a block was made; 0 for those that were there from the start.
    pub fn birth(&self, height: u64) -> Millis {
        if height <= self.start() { 0 } else { self.stretch_of(height).birth(height) }
    }

    /// A block's Unix time: when it was made, but a second after its parent at least, on a chain no faster than that.
    pub fn unix_ms(&self, height: u64) -> u64 {
        if height <= self.start() {
            return self.epoch_ms - (self.start() - height) * self.spacing_ms;
        }
        let stretch = self.stretch_of(height);
        let (first, gap_ms) = (stretch.previous + 1, self.spacing_ms.min(1000));
        let made = |height| self.epoch_ms.saturating_add(stretch.birth(height));
        let first_unix_ms = stretch.previous_unix_ms.saturating_add(gap_ms).max(made(first));
        first_unix_ms.saturating_add((height - first).saturating_mul(gap_ms)).max(made(height))
    }

    /// Adds blocks at once. The steady blocks keep their beat, unless there is a new pace.
    pub fn advance(&mut self, now: Millis, blocks: u64, new_pace: Option<Option<Pace>>) {
        let previous = self.height_at(now);
        let last = self.stretches[self.stretches.len() - 1];
        let (base, beat, pace) = new_pace.map_or((last.base, last.beat, last.pace), |pace| (previous, now, pace));
        let previous_unix_ms = self.unix_ms(previous);
        self.stretches.push(Stretch { from: now, base: base + blocks, beat, pace, previous, previous_unix_ms });
    }
}
