//! How a run went, for a person and as JSON.

use std::fmt;

use chainsim_engine::{Millis, Span};
use indexmap::IndexMap;
use serde::Serialize;

use crate::Verdict;

/// How a run went. It prints as a summary, and serializes as `chainsim run --json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    pub seed: u64,
    pub passed: bool,
    /// The SHA-256 of the trace.
    pub digest: String,
    /// How long the run took on the world's clock.
    pub virtual_ms: Millis,
    pub clients: IndexMap<String, ClientReport>,
    pub expectations: Vec<Verdict>,
    /// Why each timeline step that could not be applied was refused. Any of these fails the run.
    pub refused_steps: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClientReport {
    pub calls: u64,
    pub ok: u64,
    pub failed: u64,
    /// `p50`, `p99` and `max`, unless there were no calls.
    pub latency_ms: IndexMap<&'static str, Millis>,
    /// Successful calls, by the provider that answered.
    pub served_by: IndexMap<String, u64>,
    pub failures: Vec<Failures>,
}

/// The calls that failed for one reason.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Failures {
    /// What each attempt met.
    pub why: String,
    pub count: u64,
    /// The numbers of the first and the last of them, and when they began.
    pub calls: [u64; 2],
    pub at_ms: [Millis; 2],
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (name, ClientReport { calls, ok, failed, latency_ms, served_by, failures }) in &self.clients {
            writeln!(f, "{name}: {calls} calls, {ok} ok, {failed} failed")?;
            let latencies: Vec<_> = latency_ms.iter().map(|(name, ms)| format!("{name} {}", Span(*ms))).collect();
            let served: Vec<_> = served_by.iter().map(|(provider, calls)| format!("{provider} ({calls})")).collect();
            for (label, items) in [("latency", latencies), ("served by", served)] {
                items.first().map_or(Ok(()), |_| writeln!(f, "  {label:<10} {}", items.join(", ")))?;
            }
            for Failures { why, count, calls, at_ms } in failures {
                let (first, last) = (Span(at_ms[0]), Span(at_ms[1]));
                match count {
                    1 => writeln!(f, "  failed     call {} at {first}: {why}", calls[0])?,
                    _ => writeln!(
                        f,
                        "  failed     {count} of calls {} to {}, from {first} to {last}: {why}",
                        calls[0], calls[1]
                    )?,
                }
            }
        }
        for Verdict { passed, message, .. } in &self.expectations {
            writeln!(f, "{} {message}", if *passed { "ok  " } else { "FAIL" })?;
        }
        self.refused_steps.iter().try_for_each(|why| writeln!(f, "FAIL a step was refused {why}"))?;
        let outcome = if self.passed { "passed" } else { "FAILED" };
        write!(f, "{outcome}: {} with seed {}, digest {}", Span(self.virtual_ms), self.seed, self.digest)
    }
}
