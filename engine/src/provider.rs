//! One provider's state: how it is set, what it has counted, and what it has received.

use std::sync::Arc;

use rand::RngExt;

use crate::chance::{self, Stream};
use crate::faults::{Balance, Meter, Mode, Settings};
use crate::schedule::Slot;
use crate::{CallLog, Millis};

pub(crate) struct Provider {
    pub settings: Arc<Settings>,
    pub stream: Stream,
    pub meter: Meter,
    pub log: CallLog,
    pub expiry: Option<Slot>,
    /// When its fields were last set or lifted.
    pub changed_at: Millis,
    /// Requests counted toward `fail_first_n`.
    counted: u64,
    /// Requests handed to backends.
    balanced: usize,
}

impl Provider {
    pub fn new(seed: u64, key: &str, settings: Arc<Settings>, history_max: usize) -> Self {
        let (stream, log) = (chance::stream(seed, &format!("provider/{key}")), CallLog::new(history_max));
        Self { settings, stream, meter: Meter::default(), log, expiry: None, changed_at: 0, counted: 0, balanced: 0 }
    }

    /// Stores new settings. Whatever counts from the writing of a field in `touched` starts afresh.
    pub fn set<'a>(&mut self, settings: Arc<Settings>, touched: impl IntoIterator<Item = &'a String>) {
        self.settings = settings;
        for field in touched {
            match field.as_str() {
                "fail_first_n" => self.counted = 0,
                "backends" => self.balanced = 0,
                other => self.meter.restart(other),
            }
        }
    }

    /// The mode that the next request meets.
    pub fn next_mode(&self, settings: &Settings) -> Mode {
        let faults = &settings.faults;
        if faults.fail_first_n > 0 && self.counted >= faults.fail_first_n { faults.then_mode } else { faults.mode }
    }

    /// Counts a request, and gives the backend that serves it: its number, its settings and its mode.
    pub fn take_request(&mut self, settings: Arc<Settings>) -> (usize, Arc<Settings>, Mode) {
        let backend = match (settings.backends.len(), settings.faults.balance) {
            (0, _) => 0,
            (count, Balance::RoundRobin) => {
                self.balanced += 1;
                (self.balanced - 1) % count
            }
            (count, Balance::Random) => self.stream.random_range(0..count as u32) as usize,
        };
        let node = settings.backends.get(backend).cloned().unwrap_or(settings);
        let mode = self.next_mode(&node);
        self.counted += u64::from(node.faults.fail_first_n > 0);
        (backend, node, mode)
    }
}
