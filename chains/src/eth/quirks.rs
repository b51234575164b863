//! The fields that only an Ethereum provider has.

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Quirks {
    /// It has indexed no log above this height.
    pub logs_indexed_up_to: Option<u64>,
    pub logs_lag_mode: LagMode,
}

/// The answer to a query that reaches above `logs_indexed_up_to`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LagMode {
    #[default]
    Empty,
    Partial,
}
