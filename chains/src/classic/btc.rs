//! Classic Bitcoin: a hash is its height, and a block echoes the hash that was asked for.

use chainsim_engine::Call;
use chainsim_engine::chain::{Answer, Failure, Payload, View};
use serde_json::Value;

use super::Logic;

pub(crate) struct BtcLogic;

impl BtcLogic {
    pub const DATA: &str = include_str!("btc.json");
}

impl Logic for BtcLogic {
    fn answer(&mut self, _view: &View, call: &Call, mut payload: Value) -> Answer {
        match (call.method.as_str(), call.params.get(0)) {
            ("getblockhash", Some(asked)) => {
                let height = asked.as_i64().or_else(|| asked.as_str()?.trim().parse().ok());
                payload = match height.ok_or_else(|| Failure::new(-8, "Invalid parameter"))? {
                    height @ ..0 => format!("-{:063x}", height.unsigned_abs()).into(),
                    height => format!("{height:064x}").into(),
                };
            }
            ("getblock" | "getblockheader", Some(hash @ Value::String(_))) => payload["hash"] = hash.clone(),
            _ => {}
        }
        Ok(Payload::json(&payload))
    }
}
