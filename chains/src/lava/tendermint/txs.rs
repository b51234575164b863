//! Tendermint RPC's methods for transactions and their results.

use chainsim_engine::chain::{Answer, Payload};
use chainsim_engine::{Call, Millis};
use serde_json::json;

use super::{Args, internal, paged};
use crate::lava::Node;
use crate::lava::encoding::{base64, hex, sha256};
use crate::lava::events::Query;
use crate::lava::ledger::{Mined, Refused};
use crate::lava::services::message_results;
use crate::lava::tx::{Rejection, Tx};
use crate::writer::Writer;

/// CometBFT's `timeout_broadcast_tx_commit`.
const COMMIT_TIMEOUT_MS: Millis = 10_000;

/// The fields of what `CheckTx` said, or with `mined` of what running a transaction gave.
fn verdict(out: &mut Writer, failure: Option<&Rejection>, mined: Option<&Mined>) {
    out.key("code").value(failure.map_or(0, |failure| failure.code));
    out.key("data").value(mined.filter(|_| failure.is_none()).map(|mined| base64(&message_results(&mined.tx))));
    out.key("log").value(failure.map_or("", |failure| &failure.log)).key("info").plain("");
    out.key("gas_wanted").shown(mined.map_or(0, |mined| mined.tx.gas_limit));
    out.key("gas_used").shown(mined.map_or(0, |mined| mined.run.gas_used));
    out.key("events").value(mined.map_or(&[][..], |mined| &mined.run.events));
    out.key("codespace").plain(failure.map_or("", |_| "sdk"));
}

pub fn tx_result(out: &mut Writer, mined: &Mined) {
    verdict(out, mined.run.failure.as_ref(), Some(mined));
}

fn located(out: &mut Writer, mined: &Mined) {
    out.key("hash").upper_hex(&mined.tx.hash).key("height").shown(mined.block.height).key("index").value(mined.index);
    out.key("tx_result").object(|out| tx_result(out, mined));
    out.key("tx").base64(&mined.tx.bytes);
}

/// The reply to `broadcast_tx_commit`, as far as the transaction has come.
fn committed(hash: &[u8], refused: Option<&Rejection>, mined: Option<&Mined>) -> Payload {
    Writer::of_fields(|out| {
        out.key("check_tx").object(|out| verdict(out, refused, None));
        out.key("tx_result").object(|out| verdict(out, mined.and_then(|mined| mined.run.failure.as_ref()), mined));
        out.key("hash").upper_hex(hash).key("height").shown(mined.map_or(0, |mined| mined.block.height));
    })
}

impl Node<'_> {
    pub(super) fn block_results(&self, height: u64) -> Payload {
        Writer::of_fields(|out| {
            out.key("height").shown(height).key("txs_results");
            match self.ledger.block(self.view, height) {
                [] => _ = out.value(()),
                mined => out.objects(mined, tx_result),
            }
            out.key("finalize_block_events").begin(b"[]").key("validator_updates").value(());
            out.key("consensus_param_updates").value(()).key("app_hash").base64(&self.app_hash(height));
        })
    }

    pub(super) fn tendermint_txs(&mut self, method: &str, args: &Args) -> Answer {
        match method {
            "tx" => {
                let hash = args.bytes("hash")?;
                let mined = self.ledger.find(self.view, &hash);
                let mined = mined.ok_or_else(|| internal(format!("tx ({}) not found", hex(&hash))))?;
                Ok(Writer::of_fields(|out| located(out, mined)))
            }
            "tx_search" => {
                let mut found = self.ledger.search(self.view, &Query::parse(args.text("query")?).map_err(internal)?);
                match args.text("order_by")? {
                    "" | "asc" => {}
                    "desc" => found.reverse(),
                    _ => return Err(internal("expected order_by to be either `asc` or `desc` or empty")),
                }
                let shown = paged(&found, args.integer("page")?, args.integer("per_page")?).map_err(internal)?;
                Ok(Writer::of_fields(|out| {
                    out.key("txs").objects(shown.iter().copied(), located);
                    out.key("total_count").shown(found.len());
                }))
            }
            "unconfirmed_txs" | "num_unconfirmed_txs" => {
                let waiting: Vec<_> = self.ledger.unconfirmed(self.view).collect();
                let shown = paged(&waiting, None, args.integer("limit")?).map_err(internal)?;
                let txs =
                    (method == "unconfirmed_txs").then(|| shown.iter().map(|tx| base64(&tx.bytes)).collect::<Vec<_>>());
                Ok(Payload::json(&json!({
                    "n_txs": txs.as_ref().map_or(waiting.len(), Vec::len).to_string(),
                    "total": waiting.len().to_string(),
                    "total_bytes": waiting.iter().map(|tx| tx.bytes.len()).sum::<usize>().to_string(),
                    "txs": txs,
                })))
            }
            "check_tx" => {
                let tx = Tx::read(self.network, args.bytes("tx")?);
                let failure = tx.and_then(|tx| self.ledger.check(self.network, self.view, &tx)).err();
                Ok(Writer::of_fields(|out| verdict(out, failure.as_ref(), None)))
            }
            "subscribe" => Err(crate::method_not_found()),
            _ => self.broadcast_tx(method, args.bytes("tx")?),
        }
    }

    /// The end of a `broadcast_tx_commit`. A node hears of the run from its own block, and needs no index.
    pub(in crate::lava) fn await_commit(&self, call: &Call) -> Answer {
        let hash = sha256(&[&Args::of(call)?.bytes("tx")?]);
        let mined = self.ledger.mined(self.view, &hash);
        let mined = mined.ok_or_else(|| internal("timed out waiting for tx to be included in a block"))?;
        Ok(committed(&hash, None, Some(mined)))
    }

    fn broadcast_tx(&mut self, method: &str, bytes: Vec<u8>) -> Answer {
        let hash = sha256(&[&bytes]);
        let failure = match self.ledger.broadcast(self.network, self.view, bytes) {
            Err(Refused::Mempool(_, why)) => return Err(internal(why)),
            Err(Refused::Checked(rejection)) if method != "broadcast_tx_async" => Some(rejection),
            _ => None,
        };
        match (method, failure.as_ref()) {
            ("broadcast_tx_commit", failure) => {
                if failure.is_none() {
                    self.view.hold(COMMIT_TIMEOUT_MS);
                }
                Ok(committed(&hash, failure, None))
            }
            (_, failure) => Ok(Writer::of_fields(|out| {
                out.key("code").value(failure.map_or(0, |failure| failure.code)).key("data").plain("");
                out.key("log").value(failure.map_or("", |failure| &failure.log));
                out.key("codespace").plain(failure.map_or("", |_| "sdk")).key("hash").upper_hex(&hash);
            })),
        }
    }
}
