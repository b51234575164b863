//! What a run must show. Each expectation watches one client's calls as they end, and gives verdicts at the end.

mod bounds;
mod tally;

use std::time::Duration;

use chainsim_engine::faults::percentile;
use chainsim_engine::topology::Topology;
use chainsim_engine::{Model, Refusal, Span, unknown_name};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub(crate) use tally::Tally;

use self::bounds::{Bounds, percent};
use crate::clients::Finished;
use crate::file::Spec;

/// One or more things that must hold of a client's calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Expectation {
    pub client: String,
    /// Counts only the calls that began at this time or later,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Span>,
    /// and before this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Span>,
    /// How many calls there were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<Bounds<u64>>,
    /// The share of calls that succeeded, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub success_rate: Option<Bounds<f64>>,
    /// How long calls took, all attempts and failed calls included, by `min`, `max` or a percentile such as `p99`.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub latency: IndexMap<String, Bounds<Span>>,
    /// The share of the successful calls that each provider answered.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub served_by: IndexMap<String, Bounds<f64>>,
    /// Texts that must each be in some reply (its status line, headers and body) or in some failure's reason.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub saw: Vec<String>,
    /// Texts that must be in none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub never_saw: Vec<String>,
}

/// Whether one thing that was expected held.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// The position of its entry in `expect`.
    pub expectation: usize,
    pub passed: bool,
    /// What was measured, and what was wanted.
    pub message: String,
}

impl Expectation {
    /// Refuses an expectation that could not be judged.
    pub fn check(&self, spec: &Spec, model: &Model) -> Result<(), Refusal> {
        if !spec.clients.contains_key(&self.client) {
            let known = unknown_name(&self.client, spec.clients.keys());
            return Err(Refusal::of("client", format!("no client '{}': {known}", self.client)));
        }
        let scope = Self { client: self.client.clone(), from: self.from, until: self.until, ..Self::default() };
        if *self == scope {
            return Err(Refusal::new("this expects nothing: give success_rate, latency, served_by, calls or saw"));
        }
        self.calls.iter().try_for_each(|bounds| bounds.check("calls"))?;
        self.success_rate.iter().try_for_each(|bounds| bounds.check_share("success_rate"))?;
        for (name, bounds) in &self.latency {
            let unknown = || Refusal::of(name, format!("'{name}' is not min, max or a percentile such as p99"));
            percentile(name).ok_or_else(unknown).and(bounds.check(name)).map_err(|refusal| refusal.under("latency"))?;
        }
        for (key, bounds) in &self.served_by {
            let provider = model.topology().provider(key).map_err(|refusal| refusal.under(key));
            provider.and(bounds.check_share(key)).map_err(|refusal| refusal.under("served_by"))?;
        }
        Ok(())
    }
}

/// An expectation during a run.
pub(crate) struct Watch {
    expectation: Expectation,
    tally: Tally,
    /// For each text of `saw` and then of `never_saw`, the first call that showed it.
    seen: Vec<Option<u64>>,
}

impl Watch {
    pub fn new(expectation: &Expectation) -> Self {
        let seen = vec![None; expectation.saw.len() + expectation.never_saw.len()];
        Self { expectation: expectation.clone(), tally: Tally::default(), seen }
    }

    /// `start` is when the run began.
    pub fn see(&mut self, call: &Finished, start: Duration) {
        let Expectation { from, until, saw, never_saw, .. } = &self.expectation;
        let began = Span::from(call.began - start);
        if from.is_some_and(|from| began < from) || until.is_some_and(|until| began >= until) {
            return;
        }
        self.tally.count(call);
        for attempt in call.attempts.iter().filter(|_| !saw.is_empty() || !never_saw.is_empty()) {
            let wire = attempt.wire.as_ref().map(ToString::to_string).unwrap_or_default();
            let shows =
                |text: &str| wire.contains(text) || attempt.result.as_ref().is_err_and(|why| why.contains(text));
            for (text, seen) in saw.iter().chain(never_saw).zip(&mut self.seen) {
                *seen = seen.or_else(|| shows(text).then_some(call.number));
            }
        }
    }

    /// Whether each thing held, and a sentence on it.
    pub fn judge(&self, topology: &Topology) -> Vec<(bool, String)> {
        let (wanted, tally) = (&self.expectation, &self.tally);
        let mut verdicts =
            Vec::from_iter(wanted.calls.map(|bounds| bounds.judge("calls", Some(tally.calls), |n| n.to_string())));
        let share = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        verdicts.extend(
            wanted.success_rate.map(|bounds| bounds.judge("success rate", share(tally.ok, tally.calls), percent)),
        );
        for (name, bounds) in &wanted.latency {
            let measured = percentile(name).and_then(|percentile| tally.latency(percentile));
            verdicts.push(bounds.judge(&format!("{name} latency"), measured, |span| span.to_string()));
        }
        for (key, bounds) in &wanted.served_by {
            let served = topology.provider(key).ok().and_then(|provider| tally.served.get(&provider));
            verdicts.push(bounds.judge(
                &format!("share served by {key}"),
                share(served.map_or(0, |n| *n), tally.ok),
                percent,
            ));
        }
        for (index, (text, seen)) in wanted.saw.iter().chain(&wanted.never_saw).zip(&self.seen).enumerate() {
            let found =
                seen.map_or_else(|| format!("never saw '{text}'"), |call| format!("saw '{text}' in call {call}"));
            verdicts.push((seen.is_some() == (index < wanted.saw.len()), found));
        }
        let from = wanted.from.map(|from| format!(" from {from}")).unwrap_or_default();
        let until = wanted.until.map(|until| format!(" until {until}")).unwrap_or_default();
        verdicts.into_iter().map(|(held, text)| (held, format!("{}{from}{until}: {text}", wanted.client))).collect()
    }
}
