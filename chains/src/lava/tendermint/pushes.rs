//! What a WebSocket subscriber hears of a block.

use chainsim_engine::Call;
use chainsim_engine::chain::{Failure, Payload};
use serde_json::{Value, json};

use super::txs::tx_result;
use super::{Args, internal};
use crate::lava::Node;
use crate::lava::encoding::Dialect::Comet;
use crate::lava::encoding::base64;
use crate::lava::events::{Event, Query, flatten};

/// The query of a `subscribe` call.
pub fn subscription(call: &Call) -> Result<Query<'_>, Failure> {
    if call.method != "subscribe" {
        return Err(Failure::new(-32601, "Method not found"));
    }
    Query::parse(Args::of(call)?.text("query")?).map_err(internal)
}

impl Node<'_> {
    pub(in crate::lava) fn announce(&self, query: &Query, height: u64) -> Vec<Payload> {
        let push = |kind: &str, own: &[&Event], value: &dyn Fn() -> Value| {
            let event = Event::new("tm", &[("event", kind)]);
            let events = own.iter().copied().chain([&event]);
            query.matches(events.clone()).then(|| {
                let data = json!({ "type": format!("tendermint/event/{kind}"), "value": value() });
                Payload::json(&json!({ "query": query.text, "data": data, "events": flatten(events) }))
            })
        };
        let mined = self.ledger.block(self.view, height);
        let block = push("NewBlock", &[], &|| {
            let mut value = self.block(height, Comet);
            value["result_finalize_block"] = json!({
                "events": [],
                "tx_results": mined.iter().map(tx_result).collect::<Value>(),
                "validator_updates": [],
                "app_hash": base64(&self.app_hash(height)),
            });
            value
        });
        let header = push("NewBlockHeader", &[], &|| json!({ "header": self.header(height, Comet) }));
        let txs = mined.iter().filter_map(|mined| {
            push("Tx", &mined.run.events.iter().chain([&mined.place]).collect::<Vec<_>>(), &|| {
                let (height, tx) = (height.to_string(), base64(&mined.tx.bytes));
                json!({ "TxResult": { "height": height, "index": mined.index, "tx": tx, "result": tx_result(mined) } })
            })
        });
        block.into_iter().chain(header).chain(txs).collect()
    }
}
