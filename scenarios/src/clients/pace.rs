//! The beat of a client that does one thing at a time.

use std::time::Duration;

use chainsim_engine::Clock;

use super::ClientSpec;

#[derive(Clone)]
pub(super) struct Pace {
    pub clock: Clock,
    due: Duration,
    every: Duration,
    end: Duration,
    turns_left: u64,
}

impl Pace {
    pub fn new(spec: &ClientSpec, clock: &Clock, start: Duration, end: Duration) -> Self {
        // A turn that takes no time must not keep virtual time from moving.
        let (due, every) = (start + spec.start.duration(), spec.every.duration().max(Duration::from_millis(1)));
        Self { clock: clock.clone(), due, every, end, turns_left: spec.count.unwrap_or(u64::MAX) }
    }

    /// Waits for the next turn, if there is one. A turn that runs over delays those after it.
    pub async fn tick(&mut self) -> bool {
        let due = self.due.max(self.clock.now());
        if due >= self.end || self.turns_left == 0 {
            return false;
        }
        self.clock.sleep_until(due).await;
        (self.due, self.turns_left) = (due + self.every, self.turns_left - 1);
        true
    }
}
