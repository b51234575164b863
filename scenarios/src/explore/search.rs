//! Which seeds are explored, and on how many threads.

use std::fmt;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::str::FromStr;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use parking_lot::Mutex;
use serde::Serialize;

/// A range of seeds converts into one.
#[derive(Clone, Debug)]
pub struct Search {
    pub seeds: Range<u64>,
    pub shard: Shard,
    /// No seed begins after this much real time.
    pub time: Option<Duration>,
    /// By default, one for each core.
    pub threads: Option<NonZeroUsize>,
    /// Shows a progress bar, if standard error is a terminal.
    pub progress: bool,
}

impl From<Range<u64>> for Search {
    fn from(seeds: Range<u64>) -> Self {
        Self { seeds, shard: Shard::default(), time: None, threads: None, progress: false }
    }
}

/// `I/N`: the seeds that leave the same remainder as I when divided by N. So shards may count from 0 or from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Shard {
    pub(crate) index: u64,
    pub(crate) count: u64,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 1, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('/').map(|(index, count)| (index.trim().parse(), count.trim().parse())) {
            Some((Ok(index), Ok(count))) if count > 0 && index <= count => Ok(Self { index, count }),
            _ => Err("a shard reads I/N, such as 2/4, where I counts from 1 to N or from 0 to N-1"),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl Search {
    pub(super) fn threads(&self) -> usize {
        self.threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }

    fn bar(&self, length: u64, template: &str) -> ProgressBar {
        let bar = if self.progress { ProgressBar::new(length) } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template(template).expect("it is a template");
        bar.with_style(style).with_finish(ProgressFinish::AndClear)
    }

    /// Works through this shard's seeds in rising order, and says how many there were.
    #[expect(clippy::disallowed_methods, reason = "real time bounds the search, and reaches no run")]
    pub(super) fn each_seed(&self, threads: usize, work: impl Fn(u64, &ProgressBar) + Sync) -> u64 {
        let (Shard { index, count }, began) = (self.shard, Instant::now());
        let skipped = (u128::from(index) + u128::from(count - self.seeds.start % count)) % u128::from(count);
        let seeds = (self.seeds.start.saturating_add(skipped as u64)..self.seeds.end).step_by(count as usize);
        let bar = match self.time {
            Some(_) => self.bar(0, "{spinner} {elapsed}, {human_pos} seeds  {msg}"),
            None => self.bar(seeds.size_hint().0 as u64, "{bar:30} {human_pos}/{human_len} seeds, {eta} left  {msg}"),
        };
        let seeds = seeds.take_while(|_| self.time.is_none_or(|time| began.elapsed() < time));
        in_parallel(threads, seeds, |seed| {
            work(seed, &bar);
            bar.inc(1);
        });
        bar.position()
    }

    /// The results come in no particular order.
    pub(super) fn each_failure<T: Send, U: Send>(&self, failures: Vec<T>, work: impl Fn(T) -> U + Sync) -> Vec<U> {
        let (bar, done) =
            (self.bar(failures.len() as u64, "{bar:30} {pos}/{len} failures shrunk"), Mutex::new(Vec::new()));
        in_parallel(self.threads().min(failures.len()), failures.into_iter(), |failure| {
            let result = work(failure);
            done.lock().push(result);
            bar.inc(1);
        });
        done.into_inner()
    }
}

/// Each thread takes the next item when it is free. None is the caller's, which may be inside a runtime of its own.
fn in_parallel<T>(threads: usize, items: impl Iterator<Item = T> + Send, work: impl Fn(T) + Sync) {
    let items = Mutex::new(items);
    let next = || items.lock().next();
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| std::iter::from_fn(&next).for_each(&work));
        }
    });
}
