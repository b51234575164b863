//! What a WebSocket subscriber hears of a block.

use chainsim_engine::Call;
use chainsim_engine::chain::{Failure, Payload};

use super::txs::tx_result;
use super::{Args, internal};
use crate::lava::Node;
use crate::lava::blocks::Proposer;
use crate::lava::encoding::Dialect::Comet;
use crate::lava::events::{Event, Query, flatten};
use crate::lava::wire::Json;
use crate::writer::Writer;

/// The query of a `subscribe` call.
pub fn subscription(call: &Call) -> Result<Query<'_>, Failure> {
    if call.method != "subscribe" {
        return Err(crate::method_not_found());
    }
    Query::parse(Args::of(call)?.text("query")?).map_err(internal)
}

/// The push of an event of some kind, if the query wants it. `value` writes its fields.
fn push<'a>(
    query: &Query,
    (kind, tag): &'a (&str, Event),
    own: impl Iterator<Item = &'a Event> + Clone,
    value: impl FnOnce(&mut Writer),
) -> Option<Payload> {
    let events = own.chain([tag]);
    query.matches(events.clone()).then(|| {
        Writer::of_fields(|out| {
            out.key("query").value(query.text).key("data").object(|out| {
                out.key("type").shown(format_args!("tendermint/event/{kind}")).key("value").object(value);
            });
            out.key("events").value(flatten(events));
        })
    })
}

impl Node<'_> {
    pub(in crate::lava) fn announce(&self, query: &Query, height: u64) -> Vec<Payload> {
        let [new_block, new_header, new_tx] =
            ["NewBlock", "NewBlockHeader", "Tx"].map(|kind| (kind, Event::new("tm", &[("event", kind)])));
        let mined = self.ledger.block(self.view, height);
        let block = push(query, &new_block, [].iter(), |out| {
            self.block(height).write(&mut Json(out, Comet));
            out.key("result_finalize_block").object(|out| {
                out.key("events").begin(b"[]").key("tx_results").objects(mined, tx_result);
                out.key("validator_updates").begin(b"[]").key("app_hash").base64(&self.app_hash(height));
            });
        });
        let header = push(query, &new_header, [].iter(), |out| {
            self.header(height).write(&mut Json(out, Comet), Proposer::Bytes);
        });
        let txs = mined.iter().filter_map(|mined| {
            push(query, &new_tx, mined.events(), |out| {
                out.key("TxResult").object(|out| {
                    out.key("height").shown(height).key("index").value(mined.index).key("tx").base64(&mined.tx.bytes);
                    out.key("result").object(|out| tx_result(out, mined));
                });
            })
        });
        block.into_iter().chain(header).chain(txs).collect()
    }
}
