//! A scenario's `explore` block.

use std::num::NonZeroUsize;

use chainsim_engine::Span;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Narrows the fault schedules that exploring draws.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ExploreSpec {
    /// The pools that meet faults; by default those that the clients use.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pools: Vec<String>,
    /// The kinds or families of fault to draw; by default all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<String>,
    /// The kinds or families to leave out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub without: Vec<String>,
    /// How many providers of each pool are spared; by default 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub healthy: Option<usize>,
    /// How many providers of each pool may lie; by default the largest minority.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub liars: Option<usize>,
    /// The most faults in one schedule; by default 8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_faults: Option<NonZeroUsize>,
    /// No fault begins before this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Span>,
    /// Every fault has ended by this; by default early enough for `recovers_within` to be judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Span>,
    /// With `--real`: how long the router is left in peace between two runs; by default 5s.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rest: Option<Span>,
}
