//! Counts of calls, in memory that does not grow with their number.

use std::collections::BTreeMap;

use chainsim_engine::Span;

use crate::clients::Finished;

#[derive(Default)]
pub(crate) struct Tally {
    pub calls: u64,
    pub ok: u64,
    /// Successful calls, by the provider that answered.
    pub served: BTreeMap<usize, u64>,
    /// Calls, by how long they took.
    latencies: BTreeMap<Span, u64>,
}

impl Tally {
    pub fn count(&mut self, call: &Finished) {
        self.calls += 1;
        *self.latencies.entry((call.ended - call.began).into()).or_default() += 1;
        if call.last().result.is_ok() {
            self.ok += 1;
            call.last().provider.into_iter().for_each(|provider| *self.served.entry(provider).or_default() += 1);
        }
    }

    /// The nearest-rank percentile.
    pub fn latency(&self, percentile: f64) -> Option<Span> {
        // A rank that is whole may come out a hair above, since no float is exactly 99.9.
        let (rank, mut passed) = ((self.calls as f64 * percentile / 100.0 * (1.0 - 1e-14)).ceil() as u64, 0);
        self.latencies.iter().find_map(|(latency, calls)| {
            passed += calls;
            (passed >= rank).then_some(*latency)
        })
    }
}
