//! The fields that only an Ethereum provider has.

use std::num::NonZeroU64;

use chainsim_engine::Millis;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(default)]
pub struct Quirks {
    /// It has indexed no log above this height.
    pub logs_indexed_up_to: Option<u64>,
    pub logs_lag_mode: LagMode,
    pub logs_beyond_head: BeyondHead,
    /// The most blocks that one query may span.
    pub logs_max_range: Option<NonZeroU64>,
    /// The most logs that one query may give.
    pub logs_max_results: Option<NonZeroU64>,
    pub logs_limit_reply: LimitReply,
    pub logs_limit_hint: LimitHint,
    /// It forgets a filter that has not been polled for this long.
    pub filter_timeout_ms: Millis,
}

impl Quirks {
    pub const FILTER_TIMEOUT_MS: Millis = 300_000;
}

impl Default for Quirks {
    fn default() -> Self {
        Self {
            logs_indexed_up_to: None,
            logs_lag_mode: LagMode::Empty,
            logs_beyond_head: BeyondHead::Error,
            logs_max_range: None,
            logs_max_results: None,
            logs_limit_reply: LimitReply::Infura,
            logs_limit_hint: LimitHint::Fits,
            filter_timeout_ms: Self::FILTER_TIMEOUT_MS,
        }
    }
}

/// The answer to a query that reaches above `logs_indexed_up_to`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LagMode {
    Empty,
    Partial,
}

/// The answer to a query that reaches above the tip.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BeyondHead {
    Error,
    /// The logs up to the tip, with no sign that the rest is missing.
    Clamp,
}

/// Whose reply a query over a limit gets.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LimitReply {
    Infura,
    Alchemy,
    Reth,
    /// The logs up to the limit, with no sign that there are more.
    Silent,
}

/// The range that such a reply tells the client to try.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LimitHint {
    Fits,
    Asked,
}
