//! The call log: each provider's latest requests, and its counts of all of them.

mod row;

use std::collections::VecDeque;

pub use row::{Details, Headers, JsonText, Logged, Row, Status};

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

    pub(crate) fn push(&mut self, row: Row) {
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
    pub(crate) fn complete(&mut self, serial: u64, row: Row) {
        if serial > self.cleared_at {
            self.counts[Status::InFlight as usize] -= 1;
        }
        let Ok(position) = self.rows.binary_search_by_key(&serial, |row| row.serial) else { return self.push(row) };
        let open = &mut self.rows[position];
        self.counts[row.status as usize] += 1;
        self.weight = self.weight - open.weight() + row.weight();
        *open = Row { serial, at: open.at, ..row };
    }

    pub(crate) fn clear(&mut self, latest_serial: u64) {
        *self = Self { cleared_at: latest_serial, ..Self::new(self.capacity) };
    }
}
