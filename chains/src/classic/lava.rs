//! Classic Lava: heights are echoed as asked, and gRPC's three replies are encoded.

use chainsim_engine::chain::{Answer, Failure, Payload, View};
use chainsim_engine::topology::Interface;
use chainsim_engine::{Call, Status};
use chainsim_proto::timestamp;
use serde_json::{Value, json};

use super::{Amend, Logic};
use crate::lava::{integer, method_of, overrides, protobuf};

pub(crate) struct LavaLogic;

impl LavaLogic {
    pub const DATA: &str = include_str!("lava.json");
}

impl Logic for LavaLogic {
    fn answer(&mut self, view: &View, call: &Call, mut payload: Value) -> Answer {
        let tip = view.tip.height as i64;
        // Text that holds JSON counts as that JSON, and parameters by position are not read.
        let number = |name: &str, unreadable| {
            let sent = call.params.get(name).filter(|sent| !sent.is_null())?;
            let decoded = sent.as_str().and_then(|text| serde_json::from_str(text).ok());
            Some(integer(decoded.as_ref().unwrap_or(sent)).unwrap_or(unreadable))
        };
        match (view.interface, call.method.as_str()) {
            (Interface::Grpc, method) => {
                if method == "GetLatestBlock" {
                    payload["block"]["header"]["time"] = timestamp(view.track.unix_ms(view.now)).into();
                }
                return protobuf(method_of(view, call)?, &payload);
            }
            (Interface::Rest, route) if payload.is_null() => {
                let (verb, path) = route.split_once(' ').unwrap_or_default();
                let error = json!({ "code": "not_found", "method": verb, "path": path });
                return Err(Failure { error, http_status: Some(404), status: Status::NotFound });
            }
            (Interface::Rest, route) if route.ends_with("{height}") => {
                if let Some(height) = integer(&call.params["height"]) {
                    payload["block"]["last_commit"]["height"] = text(height.max(1) - 1);
                }
            }
            (_, "block") => {
                let height = number("height", 0).unwrap_or(tip);
                payload["block"]["header"]["height"] = text(height);
                payload["block"]["last_commit"]["height"] = text(height.max(1) - 1);
            }
            (_, "abci_query") => payload["response"]["height"] = text(number("height", 0).unwrap_or(0)),
            (_, "validators") => {
                let count = |name, usual| number(name, usual).unwrap_or(usual).max(1) as usize;
                let size = count("per_page", 30);
                let shown: Vec<_> = (1..=12).skip((count("page", 1) - 1).saturating_mul(size)).take(size).collect();
                payload["block_height"] = text(number("height", tip).unwrap_or(tip));
                payload["count"] = text(shown.len() as i64);
                payload["validators"] = shown.into_iter().map(validator).collect();
            }
            _ => {}
        }
        Ok(Payload::json(&payload))
    }

    /// Only gRPC reads a `result`.
    fn amend(&self) -> Option<Amend> {
        Some(|view, call, usual, result| match view.interface {
            Interface::Grpc => overrides::apply(method_of(view, call)?, &usual, result),
            _ => Ok(usual),
        })
    }
}

fn text(number: i64) -> Value {
    number.to_string().into()
}

fn validator(number: i64) -> Value {
    json!({
        "address": format!("{number:040X}"),
        "pub_key": { "type": "tendermint/PubKeyEd25519", "value": format!("pubkey_{number}_base64==") },
        "voting_power": text(1_000_000 - number * 1000),
        "proposer_priority": text(-100 * number),
    })
}
