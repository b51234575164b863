//! No head that is too stale, or that goes backwards without a reorg.

use std::collections::VecDeque;

use chainsim_engine::chain::Tip;
use chainsim_engine::{Call, Millis, Span};
use serde_json::Value;

use super::{Judge, Seen, Truth, Wrong, number};

/// How many earlier heads are kept for calls that overlap.
const MAX_PEAKS: usize = 1024;
const MAX_SKIPPED: usize = 32;

impl Truth {
    fn head_in(&self, call: &Call, result: &Value) -> Option<u64> {
        number(result.pointer(self.kind.head_in(call)?)?)
    }

    /// The head that a sound node with this tip gives to a call. It need not be the tip: `finalized` is not.
    fn head_at(&self, tip: Tip, call: &Call) -> Option<u64> {
        if self.subscription.is_none() {
            return self.head_in(call, &self.answer(&tip, call)?);
        }
        // Not every height has a block to push.
        let mut tips = (0..=tip.height).rev().take(MAX_SKIPPED).map(|height| Tip { height, ..tip.clone() });
        tips.find_map(|tip| self.head_in(call, self.pushes(&tip, call).first()?))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Bound {
    Age(Span),
    Lag(u64),
}

struct Fresh {
    truth: Truth,
    bound: Bound,
    /// The highest head that a subscriber heard. It grows stale while nothing more comes.
    held: u64,
}

pub(super) fn fresh(truth: Truth, bound: Bound) -> Result<Box<dyn Judge>, String> {
    match (&truth.subscription, bound) {
        (Some(_), Bound::Lag(_)) => Err("blocks that are made together are pushed one by one: use max_head_age".into()),
        (subscription, _) => {
            let held =
                subscription.as_ref().and_then(|call| truth.head_at(truth.tip_at(truth.since), call)).unwrap_or(0);
            Ok(Box::new(Fresh { truth, bound, held }))
        }
    }
}

impl Fresh {
    /// What is wrong with having this head at a time, if anything is.
    fn staleness(&self, head: u64, at: Millis, call: &Call) -> Option<String> {
        let (then, allowed) = match self.bound {
            Bound::Age(age) => (self.truth.tip_before(at, age.0), 0),
            Bound::Lag(lag) => (self.truth.tip_at(at), lag),
        };
        let true_head = self.truth.head_at(then, call).filter(|true_head| true_head.saturating_sub(head) > allowed)?;
        Some(match self.bound {
            Bound::Age(age) => format!("head {head}, and the chain had {true_head} {age} before"),
            Bound::Lag(_) => format!("head {head}, which is {} behind", true_head - head),
        })
    }
}

impl Judge for Fresh {
    fn promise(&self) -> String {
        match self.bound {
            Bound::Age(age) => format!("no head staler than {age}"),
            Bound::Lag(lag) => format!("no head more than {lag} behind"),
        }
    }

    fn concerns(&self, call: &Call) -> bool {
        self.truth.kind.head_in(call).is_some()
    }

    fn see(&mut self, seen: &Seen) -> Result<(), Wrong> {
        let Some(head) = seen.result.and_then(|result| self.truth.head_in(seen.call, result)) else { return Ok(()) };
        let held = self.held;
        self.held = held.max(head);
        let stale = match self.truth.subscription {
            None => self.staleness(head, seen.began, seen.call).map(|why| format!("got {why}")),
            Some(_) => self.staleness(held, seen.began, seen.call).map(|why| format!("found it at {why}")),
        };
        stale.map_or(Ok(()), |text| seen.wrong("stale_head", text))
    }

    fn finish(&mut self, end: Millis) -> Result<(), Wrong> {
        let stale = self.truth.subscription.as_ref().and_then(|call| self.staleness(self.held, end, call));
        stale.map_or(Ok(()), |why| Err(Wrong { kind: "stale_head", call: None, text: format!("it ended at {why}") }))
    }
}

/// A head that was higher than all before it.
struct Peak {
    head: u64,
    number: u64,
    ended: Millis,
}

struct Monotonic {
    truth: Truth,
    /// By the call that gave them: `latest` is not held against `finalized`.
    peaks: Vec<(Call, VecDeque<Peak>)>,
}

pub(super) fn monotonic(truth: Truth) -> Box<dyn Judge> {
    Box::new(Monotonic { truth, peaks: Vec::new() })
}

impl Judge for Monotonic {
    fn promise(&self) -> String {
        "no head that goes backwards without a reorg".into()
    }

    fn concerns(&self, call: &Call) -> bool {
        self.truth.kind.head_in(call).is_some()
    }

    fn see(&mut self, seen: &Seen) -> Result<(), Wrong> {
        let Some(head) = seen.result.and_then(|result| self.truth.head_in(seen.call, result)) else { return Ok(()) };
        let series = self.peaks.iter().position(|(call, _)| call == seen.call).unwrap_or_else(|| {
            self.peaks.push((seen.call.clone(), VecDeque::new()));
            self.peaks.len() - 1
        });
        let peaks = &mut self.peaks[series].1;
        // Calls that overlap may be answered in either order.
        if let Some(peak) = peaks.iter().rfind(|peak| peak.ended <= seen.began).filter(|peak| head < peak.head) {
            let tip = self.truth.tip();
            let replaced = |old: Tip| peak.head <= old.height && old.common_height(&tip) <= head;
            if !self.truth.branches().skip(1).any(replaced) {
                let text = format!("got head {head}, after {} in call {}", peak.head, peak.number);
                return seen.wrong("head_went_backwards", text);
            }
            peaks.clear();
        }
        if peaks.back().is_none_or(|peak| head > peak.head) {
            peaks.push_back(Peak { head, number: seen.number, ended: seen.ended });
            peaks.drain(..peaks.len().saturating_sub(MAX_PEAKS));
        }
        Ok(())
    }
}
