//! Agave's errors. Typed clients need the `data` of each.

use chainsim_engine::Object;
use chainsim_engine::chain::Failure;
use serde_json::{Value, json};

use super::render;
use super::runtime::TransactionError;
use crate::method_not_found;

pub(super) fn behind(slots: u64) -> Failure {
    Failure::new(-32005, format!("Node is behind by {slots} slots")).with_data(json!({ "numSlotsBehind": slots }))
}

pub(super) fn cleaned_up(slot: u64, first: u64) -> Failure {
    Failure::new(-32001, format!("Block {slot} cleaned up, does not exist on node. First available block: {first}"))
}

pub(super) fn not_available(slot: u64) -> Failure {
    Failure::new(-32004, format!("Block not available for slot {slot}"))
}

pub(super) fn skipped(slot: u64) -> Failure {
    Failure::new(-32007, format!("Slot {slot} was skipped, or missing due to ledger jump to recent snapshot"))
}

pub(super) fn not_in_storage(slot: u64) -> Failure {
    Failure::new(-32009, format!("Slot {slot} was skipped, or missing in long-term storage"))
}

pub(super) fn min_context_slot(reached: u64) -> Failure {
    Failure::new(-32016, "Minimum context slot has not been reached").with_data(json!({ "contextSlot": reached }))
}

pub(super) fn bad_signature() -> Failure {
    Failure::new(-32003, "Transaction signature verification failure")
}

pub(super) fn unsupported_version(version: u8) -> Failure {
    let hint = format!("the following configuration parameter: \"maxSupportedTransactionVersion\": {version}");
    let refusal = format!("Transaction version ({version}) is not supported by the requesting client");
    Failure::new(-32015, format!("{refusal}. Please try the request again with {hint}"))
}

pub(super) fn preflight(error: &TransactionError, logs: &[String], units: u64) -> Failure {
    let simulated = render::simulation(Some(error), logs, units);
    Failure::new(-32002, format!("Transaction simulation failed: {error}")).with_data(simulated)
}

pub(super) fn stubs() -> Object {
    const SLOT: u64 = 123_456_789;
    let unexplained = Failure::new(-32002, "Transaction simulation failed");
    let stubs: [(&str, Failure); 8] = [
        ("node_behind", behind(100)),
        ("slot_skipped", skipped(SLOT)),
        ("long_term_storage_slot_skipped", not_in_storage(SLOT)),
        ("min_context_slot_not_reached", min_context_slot(SLOT)),
        (
            "transaction_simulation_failed",
            unexplained.with_data(render::simulation(Some(&TransactionError::AccountNotFound), &[], 0)),
        ),
        ("blockhash_not_found", preflight(&TransactionError::BlockhashNotFound, &[], 0)),
        ("invalid_params", Failure::invalid_params("Invalid params")),
        ("method_not_found", method_not_found()),
    ];
    stubs.into_iter().map(|(name, failure)| -> (String, Value) { (name.into(), failure.error) }).collect()
}
