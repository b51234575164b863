//! The transaction service: simulate, broadcast, and find.

use chainsim_engine::chain::Failure;
use chainsim_engine::grpc::{INTERNAL, NOT_FOUND, UNKNOWN};
use chainsim_proto::timestamp;
use serde_json::{Value, json};

use super::{Reply, invalid, status};
use crate::lava::Node;
use crate::lava::encoding::{base64, from_base64, hex, integer, list, sha256, text};
use crate::lava::events::Query;
use crate::lava::ledger::{Mined, Refused};
use crate::lava::tx::{MSG_SEND, Rejection, Tx};
use crate::lava::wire::{Protobuf, Wire};

fn responses(tx: &Tx) -> Value {
    tx.sends.iter().map(|_| json!({ "@type": format!("{MSG_SEND}Response") })).collect()
}

/// The `data` of a transaction that ran: a `TxMsgData`.
pub fn message_results(tx: &Tx) -> Vec<u8> {
    let kind = format!("{MSG_SEND}Response");
    let response = |out: &mut Protobuf| out.message(2, "msg_responses", |out| out.text(1, "type_url", &kind));
    Protobuf::payload(|out| tx.sends.iter().for_each(|_| response(out))).0.into()
}

/// A `TxResponse`, as far as a broadcast fills it.
fn receipt(hash: &[u8], failure: Option<&Rejection>) -> Value {
    json!({
        "height": "0",
        "txhash": hex(hash),
        "codespace": failure.map_or("", |_| "sdk"),
        "code": failure.map_or(0, |failure| failure.code),
        "data": "",
        "raw_log": failure.map_or("", |failure| &failure.log),
        "logs": [],
        "info": "",
        "gas_wanted": "0",
        "gas_used": "0",
        "tx": null,
        "timestamp": "",
        "events": [],
    })
}

impl Node<'_> {
    pub(super) fn txs(&mut self, name: &str, request: &Value) -> Result<Option<Value>, Failure> {
        let bytes = || from_base64(&request["tx_bytes"]).filter(|bytes| !bytes.is_empty());
        Ok(Some(match name {
            "Simulate" => {
                let whole = Some(&request["tx"]).filter(|tx| !tx.is_null()).map(Tx::bytes_of);
                let bytes = bytes().map(Ok).or(whole).ok_or_else(|| invalid("empty txBytes is not allowed"))?;
                self.simulate(bytes.map_err(invalid)?)?
            }
            "BroadcastTx" => {
                self.broadcast(bytes().ok_or_else(|| invalid("invalid empty tx"))?, text(&request["mode"]))?
            }
            "GetTx" => {
                let hash = Some(text(&request["hash"])).filter(|hash| !hash.is_empty());
                let hash = hash.ok_or_else(|| invalid("tx hash cannot be empty"))?;
                let bytes = const_hex::decode(hash).map_err(|why| status(UNKNOWN, format!("encoding/hex: {why}")))?;
                let mined = self.ledger.find(self.view, &bytes);
                let mined = mined.ok_or_else(|| status(NOT_FOUND, format!("tx not found: {hash}")))?;
                json!({ "tx": mined.tx.json(), "tx_response": self.tx_response(mined) })
            }
            "GetTxsEvent" => self.search(request)?,
            _ => return Ok(None),
        }))
    }

    fn simulate(&self, bytes: Vec<u8>) -> Reply {
        let failed =
            |rejection: Rejection| status(UNKNOWN, format!("{} with gas used: '{}'", rejection.log, Tx::ANTE_GAS));
        let tx = Tx::read(self.network, bytes).map_err(failed)?;
        let run = self.ledger.simulate(self.network, self.view, &tx).map_err(failed)?;
        Ok(json!({
            "gas_info": { "gas_wanted": u64::MAX.to_string(), "gas_used": run.gas_used.to_string() },
            "result": {
                "data": base64(&message_results(&tx)),
                "log": "",
                "events": run.events,
                "msg_responses": responses(&tx),
            },
        }))
    }

    fn broadcast(&mut self, bytes: Vec<u8>, mode: &str) -> Reply {
        let waits = match mode {
            "BROADCAST_MODE_SYNC" => true,
            "BROADCAST_MODE_ASYNC" => false,
            _ => return Err(status(UNKNOWN, "unsupported return type; supported types: sync, async")),
        };
        let hash = sha256(&[&bytes]);
        let failure = match self.ledger.broadcast(self.network, self.view, bytes) {
            Err(Refused::Mempool(code, _)) => Some(Rejection { code, log: String::new() }),
            Err(Refused::Checked(rejection)) if waits => Some(rejection),
            _ => None,
        };
        Ok(json!({ "tx_response": receipt(&hash, failure.as_ref()) }))
    }

    fn search(&self, request: &Value) -> Reply {
        let events = list(&request["events"]).iter().map(text).collect::<Vec<_>>().join(" AND ");
        let query = [text(&request["query"]), &events].into_iter().find(|query| !query.is_empty());
        let query = Query::parse(query.ok_or_else(|| invalid("query cannot be empty"))?).map_err(invalid)?;
        let mut found = self.ledger.search(self.view, &query);
        if request["order_by"] == "ORDER_BY_DESC" {
            found.reverse();
        }
        let given = |name: &str| integer(&request[name]).filter(|&number| number > 0);
        let shown = crate::lava::tendermint::paged(&found, given("page"), given("limit").or(Some(100)))
            .map_err(|why| status(INTERNAL, why))?;
        Ok(json!({
            "txs": shown.iter().map(|mined| mined.tx.json()).collect::<Value>(),
            "tx_responses": shown.iter().map(|mined| self.tx_response(mined)).collect::<Value>(),
            "pagination": null,
            "total": found.len().to_string(),
        }))
    }

    fn tx_response(&self, Mined { tx, block, run, .. }: &Mined) -> Value {
        let mut response = receipt(&tx.hash, run.failure.as_ref());
        response["height"] = block.height.to_string().into();
        if run.failure.is_none() {
            response["data"] = hex(&message_results(tx)).into();
        }
        response["gas_wanted"] = tx.gas_limit.to_string().into();
        response["gas_used"] = run.gas_used.to_string().into();
        response["tx"] = tx.json();
        response["tx"]["@type"] = "/cosmos.tx.v1beta1.Tx".into();
        response["timestamp"] = timestamp(self.view.track.timestamp_ms(block.height) / 1000 * 1000).into();
        response["events"] = json!(run.events);
        response
    }
}
