//! Classic Lightning: some calls echo their first parameter.

use chainsim_engine::Call;
use chainsim_engine::chain::{Answer, Payload, View};
use serde_json::Value;

use super::Logic;
use crate::ln::is_synced;

pub(crate) struct LnLogic;

impl LnLogic {
    pub const DATA: &str = include_str!("ln.json");
}

impl Logic for LnLogic {
    fn answer(&mut self, view: &View, call: &Call, mut payload: Value) -> Answer {
        match (call.method.as_str(), call.params[0].as_str().filter(|text| !text.is_empty())) {
            ("getinfo", _) => payload["synced_to_chain"] = is_synced(view).into(),
            ("openchannel", Some(key)) => payload["node_pubkey"] = key.into(),
            ("decodepayreq" | "payinvoice", Some(invoice)) => payload["payment_request"] = invoice.into(),
            _ => {}
        }
        Ok(Payload::json(&payload))
    }
}
