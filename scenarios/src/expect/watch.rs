//! An expectation during a run: it watches one client's calls as they end, and gives verdicts at the end.

use std::time::Duration;

use chainsim_engine::faults::percentile;
use chainsim_engine::topology::Topology;
use chainsim_engine::{Millis, Model, Refusal, Span, millis};

use super::bounds::percent;
use super::{Expectation, Tally, Verdict};
use crate::clients::{Attempt, Finished};
use crate::file::Spec;
use crate::judge::Case;

pub(crate) struct Watch {
    expectation: Expectation,
    tally: Tally,
    /// For each text of `saw` and then of `never_saw`, the first call that showed it.
    seen: Vec<Option<u64>>,
    cases: Vec<Case>,
    /// When the run began.
    start: Duration,
    /// A subscriber sees something even in silence.
    subscribes: bool,
    /// Whether any call of the run was known to be some provider's.
    knows_providers: bool,
}

impl Watch {
    pub fn new(expectation: &Expectation, spec: &Spec, model: &Model, start: Duration) -> Result<Self, Refusal> {
        Ok(Self {
            expectation: expectation.clone(),
            tally: Tally::default(),
            seen: vec![None; expectation.saw.len() + expectation.never_saw.len()],
            cases: Case::all(expectation, spec, model, millis(start))?,
            start,
            subscribes: !spec.clients[&expectation.client].subscribe.is_null(),
            knows_providers: false,
        })
    }

    pub fn see(&mut self, call: &Finished) {
        let Expectation { from, until, saw, never_saw, .. } = &self.expectation;
        self.knows_providers |= call.last().provider.is_some();
        let began = Span::from(call.began - self.start);
        if from.is_some_and(|from| began < from) || until.is_some_and(|until| began >= until) {
            return;
        }
        self.tally.count(call);
        Case::hear(&mut self.cases, call);
        for shown in call.attempts.iter().filter(|_| !saw.is_empty() || !never_saw.is_empty()).map(shown) {
            for (text, seen) in saw.iter().chain(never_saw).zip(&mut self.seen) {
                *seen = seen.or_else(|| shown.iter().any(|shown| shown.contains(text)).then_some(call.number));
            }
        }
    }

    /// Whether each thing held. `index` is the entry's position in `expect`, and `end` is when the clients stopped.
    pub fn judge(&mut self, index: usize, topology: &Topology, end: Millis) -> Vec<Verdict> {
        let mut verdicts = self.measures(topology);
        verdicts.extend(self.sightings());
        let Expectation { client, from, until, .. } = &self.expectation;
        let end = until.map_or(end, |until| end.min(millis(self.start) + until.0));
        verdicts.extend(self.cases.iter_mut().map(|case| case.close(end)));
        let from = from.map(|from| format!(" from {from}")).unwrap_or_default();
        let until = until.map(|until| format!(" until {until}")).unwrap_or_default();
        let of_client = |verdict: Verdict| {
            let message = format!("{client}{from}{until}: {}", verdict.message);
            Verdict { expectation: index, client: client.clone(), message, ..verdict }
        };
        verdicts.into_iter().map(of_client).collect()
    }

    fn measures(&self, topology: &Topology) -> Vec<Verdict> {
        let (wanted, tally, mut verdicts) = (&self.expectation, &self.tally, Vec::new());
        let share = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        if let Some(bounds) = wanted.calls {
            verdicts.push(Verdict::of("calls", bounds.judge("calls", Some(tally.calls), |n| n.to_string())));
        }
        if let Some(bounds) = wanted.success_rate {
            let measured = share(tally.ok, tally.calls);
            verdicts.push(Verdict::of("success_rate", bounds.judge("success rate", measured, percent)));
        }
        for (name, bounds) in &wanted.latency {
            let measured = percentile(name).and_then(|percentile| tally.latency(percentile));
            let judged = bounds.judge(&format!("{name} latency"), measured, |span| span.to_string());
            let slower_than_ms = bounds.max.filter(|max| measured > Some(*max)).map(|max| max.0);
            verdicts.push(Verdict { slower_than_ms, ..Verdict::of("latency", judged) });
        }
        for (key, bounds) in &wanted.served_by {
            let served = topology.provider(key).ok().and_then(|provider| tally.served.get(&provider));
            let (what, measured) = (format!("share served by {key}"), share(served.map_or(0, |n| *n), tally.ok));
            let judged = match measured.is_none() || self.knows_providers {
                true => bounds.judge(&what, measured, percent),
                false => (false, format!("{what} is unknown, since no reply named its provider in its Content-Type")),
            };
            verdicts.push(Verdict::of("served_by", judged));
        }
        verdicts
    }

    fn sightings(&self) -> impl Iterator<Item = Verdict> {
        let Expectation { saw, never_saw, .. } = &self.expectation;
        let texts = saw.iter().map(|text| (true, text)).chain(never_saw.iter().map(|text| (false, text)));
        texts.zip(&self.seen).map(|((is_wanted, text), seen)| {
            let judged = match seen {
                Some(call) => (is_wanted, format!("saw '{text}' in call {call}")),
                None if self.tally.calls == 0 && !self.subscribes => (false, format!("had no calls to show '{text}'")),
                None => (!is_wanted, format!("never saw '{text}'")),
            };
            let kind = if is_wanted { "saw" } else { "never_saw" };
            Verdict { call: seen.filter(|_| !is_wanted), ..Verdict::of(kind, judged) }
        })
    }
}

/// The reply, and why it failed. Of your own client's reply, only the result is known.
fn shown(attempt: &Attempt) -> [String; 2] {
    let reply = match (&attempt.wire, &attempt.result) {
        (Some(wire), _) => wire.to_string(),
        (None, result) => result.as_deref().map(String::from_utf8_lossy).unwrap_or_default().into(),
    };
    [reply, attempt.result.as_ref().err().cloned().unwrap_or_default()]
}
