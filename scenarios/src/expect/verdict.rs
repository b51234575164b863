//! What came of an expectation.

use chainsim_chains::hathor::SentCall;
use chainsim_engine::Millis;
use serde::Serialize;

/// Whether one thing that was expected held.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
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
    /// The calls that took longer than this broke it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slower_than_ms: Option<Millis>,
    /// The contract call that did not end as its step said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent: Option<SentCall>,
    /// What was measured, and what was wanted.
    pub message: String,
}

impl Verdict {
    /// One that is not yet anyone's.
    pub(crate) fn of(kind: &'static str, (passed, message): (bool, String)) -> Self {
        Self { kind, passed, message, ..Self::default() }
    }
}
