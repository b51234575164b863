//! What a run must show. Each expectation watches one client's calls as they end, and gives verdicts at the end.

mod bounds;
mod contracts;
mod tally;

use std::time::Duration;

use chainsim_chains::hathor::{BalanceOf, EventsOf, ViewOf};
use chainsim_engine::faults::percentile;
use chainsim_engine::topology::Topology;
use chainsim_engine::{Millis, Model, Refusal, Span, millis, unknown_name};
pub(crate) use contracts::judge_contracts;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub(crate) use tally::Tally;

use self::bounds::{Bounds, percent};
use crate::clients::Finished;
use crate::file::Spec;
use crate::judge::Case;

/// One or more things that must hold of a client's calls, or one of a contract.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Expectation {
    #[serde(skip_serializing_if = "String::is_empty")]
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
    /// Each result is one that the chain gives, or once gave.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub true_answers: bool,
    /// No head is lower than the chain's was this long before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_head_age: Option<Span>,
    /// No head is more than this many blocks behind the chain's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_head_lag: Option<u64>,
    /// No head is lower than an earlier one, unless a reorg replaced that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub monotonic_head: bool,
    /// No log is missing or repeated, and no subscriber keeps one that a reorg removed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub complete_logs: bool,
    /// Each transaction that was acknowledged is in a block this long after.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mined_within: Option<Span>,
    /// Each call that begins this long after the faults end succeeds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recovers_within: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub view: Option<ViewOf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub balance: Option<BalanceOf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub events: Option<EventsOf>,
    /// What `view`, `balance` or `events` must give.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "contracts::given")]
    pub equals: Option<serde_json::Value>,
    /// When the contract is read; by default at the end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Span>,
    /// The contract's chain, where several have contracts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain: Option<String>,
}

/// Whether one thing that was expected held.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// The position of its entry in `expect`.
    pub expectation: usize,
    /// Empty if it is of a contract.
    pub client: String,
    /// Its key in that entry; or how that failed, where there are several ways, such as `missing_log`.
    pub kind: &'static str,
    pub passed: bool,
    /// The number of the call that broke it, where one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<u64>,
    /// What was measured, and what was wanted.
    pub message: String,
}

/// A verdict, less whose it is.
pub(crate) struct Ruling {
    pub kind: &'static str,
    pub passed: bool,
    pub call: Option<u64>,
    pub text: String,
}

impl Expectation {
    /// Refuses an expectation that could not be judged.
    pub fn check(&self, spec: &Spec, model: &Model) -> Result<(), Refusal> {
        if let Some(reading) = self.reading() {
            return self.check_reading(reading, spec, model);
        }
        if self.client.is_empty() || self.equals.is_some() || self.at.is_some() || self.chain.is_some() {
            return Err(Refusal::new("an expectation has a client, or else a view, balance or events with equals"));
        }
        if !spec.clients.contains_key(&self.client) {
            let known = unknown_name(&self.client, spec.clients.keys());
            return Err(Refusal::of("client", format!("no client '{}': {known}", self.client)));
        }
        let scope = Self { client: self.client.clone(), from: self.from, until: self.until, ..Self::default() };
        if *self == scope {
            return Err(Refusal::new("this expects nothing: give a key such as success_rate, latency or true_answers"));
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
        Case::all(self, spec, model, 0).map(drop)
    }
}

/// An expectation during a run.
pub(crate) struct Watch {
    expectation: Expectation,
    tally: Tally,
    /// For each text of `saw` and then of `never_saw`, the first call that showed it.
    seen: Vec<Option<u64>>,
    cases: Vec<Case>,
    /// When the run began.
    start: Duration,
}

impl Watch {
    pub fn new(expectation: &Expectation, spec: &Spec, model: &Model, start: Duration) -> Result<Self, Refusal> {
        let seen = vec![None; expectation.saw.len() + expectation.never_saw.len()];
        let cases = Case::all(expectation, spec, model, millis(start))?;
        Ok(Self { expectation: expectation.clone(), tally: Tally::default(), seen, cases, start })
    }

    pub fn see(&mut self, call: &Finished) {
        let Expectation { from, until, saw, never_saw, .. } = &self.expectation;
        let began = Span::from(call.began - self.start);
        if from.is_some_and(|from| began < from) || until.is_some_and(|until| began >= until) {
            return;
        }
        self.tally.count(call);
        Case::hear(&mut self.cases, call);
        for attempt in call.attempts.iter().filter(|_| !saw.is_empty() || !never_saw.is_empty()) {
            let wire = attempt.wire.as_ref().map(ToString::to_string).unwrap_or_default();
            let shows =
                |text: &str| wire.contains(text) || attempt.result.as_ref().is_err_and(|why| why.contains(text));
            for (text, seen) in saw.iter().chain(never_saw).zip(&mut self.seen) {
                *seen = seen.or_else(|| shows(text).then_some(call.number));
            }
        }
    }

    /// Whether each thing held. `index` is the entry's position in `expect`, and `end` is when the clients stopped.
    pub fn judge(&mut self, index: usize, topology: &Topology, end: Millis) -> Vec<Verdict> {
        let (wanted, tally) = (&self.expectation, &self.tally);
        let mut rulings = Vec::new();
        let mut rule = |kind, (passed, text)| rulings.push(Ruling { kind, passed, call: None, text });
        let share = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        if let Some(bounds) = wanted.calls {
            rule("calls", bounds.judge("calls", Some(tally.calls), |n| n.to_string()));
        }
        if let Some(bounds) = wanted.success_rate {
            rule("success_rate", bounds.judge("success rate", share(tally.ok, tally.calls), percent));
        }
        for (name, bounds) in &wanted.latency {
            let measured = percentile(name).and_then(|percentile| tally.latency(percentile));
            rule("latency", bounds.judge(&format!("{name} latency"), measured, |span| span.to_string()));
        }
        for (key, bounds) in &wanted.served_by {
            let served = topology.provider(key).ok().and_then(|provider| tally.served.get(&provider));
            let measured = share(served.map_or(0, |n| *n), tally.ok);
            rule("served_by", bounds.judge(&format!("share served by {key}"), measured, percent));
        }
        for (index, (text, seen)) in wanted.saw.iter().chain(&wanted.never_saw).zip(&self.seen).enumerate() {
            let found =
                seen.map_or_else(|| format!("never saw '{text}'"), |call| format!("saw '{text}' in call {call}"));
            let is_wanted = index < wanted.saw.len();
            rule(if is_wanted { "saw" } else { "never_saw" }, (seen.is_some() == is_wanted, found));
        }
        let end = wanted.until.map_or(end, |until| end.min(millis(self.start) + until.0));
        rulings.extend(self.cases.iter_mut().map(|case| case.close(end)));
        let from = wanted.from.map(|from| format!(" from {from}")).unwrap_or_default();
        let until = wanted.until.map(|until| format!(" until {until}")).unwrap_or_default();
        let verdict = |Ruling { kind, passed, call, text }| {
            let (client, message) = (wanted.client.clone(), format!("{}{from}{until}: {text}", wanted.client));
            Verdict { expectation: index, client, kind, passed, call, message }
        };
        rulings.into_iter().map(verdict).collect()
    }
}
