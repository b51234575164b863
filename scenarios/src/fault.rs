//! A provider's fields, built in Rust.

use std::time::Duration;

use chainsim_engine::faults::{Corruption, DropAt, Mode, PauseAt};
use chainsim_engine::{Object, millis};
use serde::Serialize;
use serde_json::{Value, json};

/// A block of fields for [`World::set`](crate::World::set). Fields that it does not name keep their values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fault(pub(crate) Object);

impl Fault {
    /// Names no field yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets any field or quirk, by the name that `docs/faults.md` gives it.
    pub fn with(mut self, field: &str, value: impl Serialize) -> Self {
        self.0.insert(field.into(), json!(value));
        self
    }

    pub fn mode(mode: Mode) -> Self {
        Self::new().with("mode", mode)
    }

    pub fn down() -> Self {
        Self::mode(Mode::Down)
    }

    pub fn hang() -> Self {
        Self::mode(Mode::Hang)
    }

    pub fn rate_limit() -> Self {
        Self::mode(Mode::RateLimit)
    }

    pub fn port_closed() -> Self {
        Self::mode(Mode::PortClosed)
    }

    pub fn error(code: i64, message: &str) -> Self {
        Self::mode(Mode::Error).with("error_code", code).with("error_message", message)
    }

    pub fn drop_connection(at: DropAt) -> Self {
        Self::mode(Mode::DropConnection).with("drop_at", at)
    }

    pub fn partitioned() -> Self {
        Self::new().with("partitioned", true)
    }

    pub fn latency(self, latency: Duration) -> Self {
        self.with("latency_ms", millis(latency))
    }

    pub fn error_probability(self, probability: f64) -> Self {
        self.with("error_probability", probability)
    }

    pub fn corrupt(self, how: Corruption) -> Self {
        self.with("corruption_mode", how)
    }

    pub fn pause(self, at: PauseAt, hold: Duration) -> Self {
        self.with("pause_at", at).with("pause_ms", millis(hold))
    }

    pub fn blocks_behind(self, blocks: i64) -> Self {
        self.with("blocks_behind", blocks)
    }

    /// The mode holds for so many requests, and then gives way to `then_mode`.
    pub fn first(self, requests: u64) -> Self {
        self.with("fail_first_n", requests)
    }

    /// Adds a `responses` entry, such as `json!({"error_stub": "revert"})`.
    pub fn respond(mut self, method: &str, entry: Value) -> Self {
        let mut entries =
            self.0.get_mut("responses").and_then(Value::as_object_mut).map(std::mem::take).unwrap_or_default();
        entries.insert(method.into(), entry);
        self.with("responses", entries)
    }
}

impl From<Object> for Fault {
    fn from(fields: Object) -> Self {
        Self(fields)
    }
}
