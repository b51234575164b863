//! What a run must show.

mod bounds;
mod contracts;
mod tally;
mod verdict;
mod watch;

use chainsim_chains::hathor::{BalanceOf, EventsOf, ViewOf};
use chainsim_engine::faults::percentile;
use chainsim_engine::{Model, Refusal, Span, unknown_name};
pub(crate) use contracts::judge_contracts;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub(crate) use tally::Tally;
pub use verdict::Verdict;
pub(crate) use watch::Watch;

use self::bounds::Bounds;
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
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "chainsim_engine::even_null")]
    pub equals: Option<serde_json::Value>,
    /// When the contract is read; by default at the end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Span>,
    /// The contract's chain, where several have contracts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain: Option<String>,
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
