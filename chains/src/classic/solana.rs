//! Classic Solana: no slot is skipped, and the quirks are plain sums.

use chainsim_engine::Call;
use chainsim_engine::chain::{Answer, Payload, View};
use serde::Deserialize;
use serde_json::Value;

use super::Logic;
use crate::solana::{Commitment, Quirks, UnknownMethodMode};

pub(crate) struct SolanaLogic;

impl SolanaLogic {
    pub const DATA: &str = include_str!("solana.json");
}

impl Logic for SolanaLogic {
    fn answer(&mut self, view: &View, call: &Call, mut payload: Value) -> Answer {
        let quirks = view.quirks::<Quirks>();
        let commitment = Commitment::deserialize(&call.params[0]["commitment"]).unwrap_or_default();
        let slot = || quirks.slot(view, view.tip.height, commitment);
        match call.method.as_str() {
            "getSlot" => payload = slot().into(),
            "getLatestBlockhash" => {
                payload["context"]["slot"] = slot().into();
                payload["value"]["lastValidBlockHeight"] = (slot() as i64).saturating_sub(quirks.slot_block_gap).into();
            }
            _ if payload.is_null() && quirks.unknown_method_mode == UnknownMethodMode::Error => {
                return Err(crate::method_not_found());
            }
            _ => {}
        }
        Ok(Payload::json(&payload))
    }
}
