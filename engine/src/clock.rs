//! The one source of time: virtual, wall or manual.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

/// Milliseconds since the world began.
pub type Millis = u64;

/// When a world begins unless it is on the wall clock: 2024-01-01 00:00:00 UTC.
pub const EPOCH_MS: u64 = 1_704_067_200_000;

/// Whole milliseconds.
pub fn millis(duration: Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}

/// Tells the time since the world began, and waits for a later one.
#[derive(Clone)]
pub struct Clock {
    epoch: Duration,
    source: Arc<Source>,
}

enum Source {
    /// Moves by itself, in step with tokio's timers.
    Flowing {
        read: Box<dyn Fn() -> Option<Duration> + Send + Sync>,
        latest_us: AtomicU64,
    },
    Manual(Mutex<Manual>),
}

#[derive(Default)]
struct Manual {
    now: Duration,
    serial: u64,
    /// A sleeper is woken with a token, which it drops to say that it has run.
    sleepers: BTreeMap<(Duration, u64), oneshot::Sender<mpsc::Sender<()>>>,
}

impl Clock {
    /// Follows the current tokio runtime, which jumps to its next timer when it is paused.
    pub fn virtual_time() -> Self {
        let start = tokio::time::Instant::now();
        Self::following(move || tokio::runtime::Handle::try_current().ok().map(|_| start.elapsed()))
    }

    /// Follows another simulator's time, and stands still wherever that cannot be read.
    pub fn following(read: impl Fn() -> Option<Duration> + Send + Sync + 'static) -> Self {
        let source = Source::Flowing { read: Box::new(read), latest_us: AtomicU64::new(0) };
        Self { epoch: Duration::from_millis(EPOCH_MS), source: Arc::new(source) }
    }

    /// Real time.
    #[expect(clippy::disallowed_methods, reason = "the one place where real time enters the model")]
    pub fn wall() -> Self {
        let epoch = std::time::SystemTime::now().duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        let start = std::time::Instant::now();
        Self { epoch, ..Self::following(move || Some(start.elapsed())) }
    }

    /// Stands still until [`set`](Self::set).
    pub fn manual() -> Self {
        Self::manual_from(EPOCH_MS)
    }

    /// A manual clock whose world began at a given Unix time.
    pub fn manual_from(epoch_ms: u64) -> Self {
        Self { epoch: Duration::from_millis(epoch_ms), source: Arc::new(Source::Manual(Mutex::default())) }
    }

    pub fn is_manual(&self) -> bool {
        matches!(*self.source, Source::Manual(_))
    }

    /// The Unix time at which the world began.
    pub fn epoch(&self) -> Duration {
        self.epoch
    }

    /// The time since the world began.
    pub fn now(&self) -> Duration {
        match &*self.source {
            Source::Flowing { read, latest_us } => {
                let read_us = read().map_or(0, |now| now.as_micros() as u64);
                Duration::from_micros(latest_us.fetch_max(read_us, Ordering::Relaxed).max(read_us))
            }
            Source::Manual(manual) => manual.lock().now,
        }
    }

    pub async fn sleep(&self, duration: Duration) {
        self.sleep_until(self.now().saturating_add(duration)).await;
    }

    pub async fn sleep_until(&self, deadline: Duration) {
        match &*self.source {
            Source::Flowing { .. } => {
                let left = deadline.saturating_sub(self.now());
                if !left.is_zero() {
                    tokio::time::sleep(left).await;
                }
            }
            Source::Manual(manual) => {
                if let Some((_place, woken)) = Place::take(manual, deadline) {
                    drop(woken.await);
                }
            }
        }
    }

    /// The earliest time that anything waits for on a manual clock.
    pub fn next_wake(&self) -> Option<Duration> {
        let Source::Manual(manual) = &*self.source else { return None };
        manual.lock().sleepers.first_key_value().map(|((deadline, _), _)| *deadline)
    }

    /// Moves a manual clock forward and wakes what fell due, in order. The future ends once all of that has run.
    pub fn set(&self, now: Duration) -> impl Future<Output = ()> + use<> {
        let (token, mut all_ran) = mpsc::channel(1);
        if let Source::Manual(manual) = &*self.source {
            let mut manual = manual.lock();
            manual.now = manual.now.max(now);
            while let Some(due) = manual.sleepers.first_entry().filter(|sleeper| sleeper.key().0 <= now) {
                let _ = due.remove().send(token.clone());
            }
        }
        async move { all_ran.recv().await.unwrap_or(()) }
    }
}

/// A sleeper's place in a manual clock's queue, given up when the sleep is dropped.
struct Place<'a> {
    manual: &'a Mutex<Manual>,
    key: (Duration, u64),
}

impl<'a> Place<'a> {
    fn take(manual: &'a Mutex<Manual>, deadline: Duration) -> Option<(Self, oneshot::Receiver<mpsc::Sender<()>>)> {
        let mut state = manual.lock();
        if deadline <= state.now {
            return None;
        }
        state.serial += 1;
        let key = (deadline, state.serial);
        let (wake, woken) = oneshot::channel();
        state.sleepers.insert(key, wake);
        Some((Self { manual, key }, woken))
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.manual.lock().sleepers.remove(&self.key);
    }
}
