//! Classic Ethereum: a block takes its number from the request, and logs can lag.

use chainsim_engine::Call;
use chainsim_engine::chain::{Answer, Chain, Payload, View};
use serde_json::Value;

use super::Logic;
use crate::eth::overridden_logs;

pub(crate) struct EthLogic;

impl EthLogic {
    pub const DATA: &str = include_str!("eth.json");
}

impl Logic for EthLogic {
    fn answer(&mut self, view: &View, call: &Call, payload: Value) -> Answer {
        Ok(Payload::json(&match call.method.as_str() {
            "eth_getBlockByNumber" => numbered(view, &call.params[0], payload),
            "eth_getLogs" => overridden_logs(view, &call.params[0], payload),
            _ => payload,
        }))
    }

    fn answer_with(&mut self, _chain: &mut dyn Chain, view: &View, call: &Call, result: &Value) -> Answer {
        self.answer(view, call, result.clone())
    }
}

fn height(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| u64::from_str_radix(value.as_str()?.to_lowercase().strip_prefix("0x")?, 16).ok())
}

fn numbered(view: &View, asked: &Value, mut block: Value) -> Value {
    let tip = view.tip.height;
    // Only a provider that is off the head knows that there are blocks which it lacks.
    let lacks = |asked| if asked > tip { tip != view.track.tip_at(view.now).height } else { !view.has_block(asked) };
    if height(asked).is_some_and(lacks) {
        return Value::Null;
    }
    let tagged = match asked.as_str() {
        Some("latest" | "safe") => Some(tip),
        Some("pending") => Some(tip + 1),
        Some("finalized") => Some(tip.saturating_sub(1)),
        Some("earliest") => Some(view.earliest()),
        _ => None,
    };
    if let Some(fields) = block.as_object_mut().filter(|_| !asked.is_null()) {
        fields.insert("number".into(), tagged.map_or_else(|| asked.clone(), |number| format!("0x{number:X}").into()));
    }
    block
}
