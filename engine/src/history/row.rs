//! The call log: each provider's latest requests, and its counts of all of them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Call, Millis, Object};

/// How a request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    InFlight,
    Success,
    Error,
    RateLimit,
    Down,
    Hang,
    DropConnection,
    NotFound,
    ParseError,
}

impl Status {
    pub const NAMES: [&str; 9] =
        ["in_flight", "success", "error", "rate_limit", "down", "hang", "drop_connection", "not_found", "parse_error"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// A request's headers with their names as sent, in one allocation that the rows of a connection can share.
#[derive(Clone, Debug, Default)]
pub struct Headers(Arc<str>);

impl Headers {
    pub fn new<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Self {
        let mut text = String::new();
        for (name, value) in pairs {
            text.extend([name, ":", &String::from_utf8_lossy(value), "\n"]);
        }
        Self(text.into())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.lines().filter_map(|line| line.split_once(':'))
    }

    /// The last value of a header, whatever the case of its name.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().filter(|(sent, _)| sent.eq_ignore_ascii_case(name)).last().map(|(_, value)| value)
    }
}

/// One call that a provider received, or one push that it sent.
#[derive(Clone, Debug)]
pub struct Row {
    /// Orders the rows of all providers.
    pub serial: u64,
    pub at: Duration,
    pub endpoint: usize,
    pub call: Call,
    /// The provider did not read the call: it is still in flight, or the provider is down.
    pub unread: bool,
    pub status: Status,
    pub grpc_status: Option<&'static str>,
    pub latency_ms: Millis,
    /// The height that the provider answered from.
    pub tip: Option<u64>,
    pub headers: Headers,
    pub details: Option<Box<Object>>,
    /// The fields that touched the reply.
    pub causes: Vec<&'static str>,
    /// The call's share of its request's size.
    pub(crate) bytes: usize,
}

impl Row {
    /// A call larger than this is logged without its parameters.
    const MAX_CALL_BYTES: usize = 16 << 10;
    /// Of such a call, the most that is kept of its method, and the longest id that is kept.
    const MAX_NAME_CHARS: usize = 256;

    pub(crate) fn new(at: Duration, endpoint: usize, headers: Headers) -> Self {
        Self {
            serial: 0,
            at,
            endpoint,
            call: Call::default(),
            unread: true,
            status: Status::InFlight,
            grpc_status: None,
            latency_ms: 0,
            tip: None,
            headers,
            details: None,
            causes: Vec::new(),
            bytes: 0,
        }
    }

    fn trim(&mut self) {
        if self.bytes > Self::MAX_CALL_BYTES {
            self.call.params = Value::Null;
            self.call.method = self.call.method.chars().take(Self::MAX_NAME_CHARS).collect();
            if self.call.id.to_string().len() > Self::MAX_NAME_CHARS {
                self.call.id = Value::Null;
            }
            self.bytes = 2 * Self::MAX_NAME_CHARS;
        }
    }

    fn weight(&self) -> usize {
        self.bytes + self.headers.0.len()
    }
}

/// A ring of one provider's rows, bounded in count and in bytes.
pub struct CallLog {
    rows: VecDeque<Row>,
    capacity: usize,
    weight: usize,
    counts: [u64; Status::NAMES.len()],
    /// Rows up to this serial were dropped by a clear, and are no longer counted.
    cleared_at: u64,
}

impl CallLog {
    /// The mean size of a row past which the ring keeps fewer than its capacity.
    const BYTES_PER_ROW: usize = 16 << 10;

    pub(crate) fn new(capacity: usize) -> Self {
        Self { rows: VecDeque::new(), capacity, weight: 0, counts: [0; _], cleared_at: 0 }
    }

    /// Oldest first.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &Row> {
        self.rows.iter()
    }

    /// Every call since the last clear, by status, however many rows the ring has dropped.
    pub fn counts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        Status::NAMES.into_iter().zip(self.counts).filter(|(_, count)| *count > 0)
    }

    pub(crate) fn push(&mut self, mut row: Row) {
        row.trim();
        self.counts[row.status as usize] += 1;
        self.weight += row.weight();
        let max_weight = self.capacity.saturating_mul(Self::BYTES_PER_ROW);
        while self.rows.len() >= self.capacity || self.weight > max_weight {
            let Some(oldest) = self.rows.pop_front() else { break };
            self.weight -= oldest.weight();
        }
        if self.capacity > 0 {
            self.rows.push_back(row);
        }
    }

    /// Completes the row that was opened as `serial`. If it has since left the ring, the call is logged afresh.
    pub(crate) fn complete(&mut self, serial: u64, mut row: Row) {
        if serial > self.cleared_at {
            self.counts[Status::InFlight as usize] -= 1;
        }
        let Ok(position) = self.rows.binary_search_by_key(&serial, |row| row.serial) else { return self.push(row) };
        let open = &mut self.rows[position];
        row.trim();
        self.counts[row.status as usize] += 1;
        self.weight = self.weight - open.weight() + row.weight();
        *open = Row { serial, at: open.at, ..row };
    }

    pub(crate) fn clear(&mut self, latest_serial: u64) {
        *self = Self { cleared_at: latest_serial, ..Self::new(self.capacity) };
    }
}
