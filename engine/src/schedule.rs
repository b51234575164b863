//! What is to happen, in order of time and then of entry.

use std::collections::BTreeMap;

use crate::{Command, Millis};

pub(crate) enum Event {
    /// A timeline step, to be applied `times` times.
    Step { command: Command, every: Millis, times: u64 },
    /// A provider's faults have outlived their time-to-live.
    Expiry { provider: usize },
    /// A chain's next block, which a subscriber or a pending transaction waits for.
    Block { chain: usize },
    /// A subscription has overflowed. It ends after all else of that millisecond, where a replay can end it too.
    Eviction { subscription: u64 },
}

/// Where an event stands in the schedule.
pub(crate) type Slot = (Millis, u64);

#[derive(Default)]
pub(crate) struct Schedule {
    events: BTreeMap<Slot, Event>,
    entered: u64,
}

impl Schedule {
    pub fn add(&mut self, at: Millis, event: Event) -> Slot {
        self.entered += 1;
        self.events.insert((at, self.entered), event);
        (at, self.entered)
    }

    /// Cancels the event in `slot`, and puts the next one, if any, in its stead.
    pub fn replace(&mut self, slot: &mut Option<Slot>, at: Option<Millis>, event: Event) {
        if let Some(old) = slot {
            self.events.remove(old);
        }
        *slot = at.map(|at| self.add(at, event));
    }

    pub fn next_due(&self) -> Option<Millis> {
        self.events.first_key_value().map(|((at, _), _)| *at)
    }

    pub fn pop_due(&mut self, now: Millis) -> Option<(Millis, Event)> {
        let first = self.events.first_entry().filter(|first| first.key().0 <= now)?;
        Some((first.key().0, first.remove()))
    }
}
