//! Tendermint RPC's methods for transactions and their results.

use serde_json::{Value, json};

use super::{Args, Reply, internal, paged};
use crate::lava::Node;
use crate::lava::encoding::{base64, hex, sha256};
use crate::lava::events::{Event, Query};
use crate::lava::ledger::{Mined, Refused};
use crate::lava::services::message_results;
use crate::lava::tx::{Rejection, Tx};

/// What `CheckTx` or running a transaction said.
fn verdict(failure: Option<&Rejection>) -> Value {
    json!({
        "code": failure.map_or(0, |failure| failure.code),
        "data": null,
        "log": failure.map_or("", |failure| &failure.log),
        "info": "",
        "gas_wanted": "0",
        "gas_used": "0",
        "events": [],
        "codespace": failure.map_or("", |_| "sdk"),
    })
}

pub fn tx_result(Mined { tx, run, .. }: &Mined) -> Value {
    let mut result = verdict(run.failure.as_ref());
    result["data"] = run.failure.is_none().then(|| base64(&message_results(tx))).into();
    result["gas_wanted"] = tx.gas_limit.to_string().into();
    result["gas_used"] = run.gas_used.to_string().into();
    result["events"] = run.events.iter().map(Event::json).collect();
    result
}

fn located(mined: &Mined) -> Value {
    json!({
        "hash": hex(&mined.tx.hash),
        "height": mined.block.height.to_string(),
        "index": mined.index,
        "tx_result": tx_result(mined),
        "tx": base64(&mined.tx.bytes),
    })
}

impl Node<'_> {
    pub(super) fn block_results(&self, height: u64) -> Value {
        let results: Vec<_> = self.ledger.block(self.view, height).iter().map(tx_result).collect();
        json!({
            "height": height.to_string(),
            "txs_results": Some(results).filter(|results| !results.is_empty()),
            "finalize_block_events": [],
            "validator_updates": null,
            "consensus_param_updates": null,
            "app_hash": base64(&self.app_hash(height)),
        })
    }

    pub(super) fn tendermint_txs(&mut self, method: &str, args: &Args) -> Reply {
        match method {
            "tx" => {
                let hash = args.bytes("hash")?;
                let mined = self.ledger.find(self.view, &hash);
                mined.map(located).ok_or_else(|| internal(format!("tx ({}) not found", hex(&hash))))
            }
            "tx_search" => {
                let mut found = self.ledger.search(self.view, &Query::parse(args.text("query")?).map_err(internal)?);
                match args.text("order_by")? {
                    "" | "asc" => {}
                    "desc" => found.reverse(),
                    _ => return Err(internal("expected order_by to be either `asc` or `desc` or empty")),
                }
                let shown = paged(&found, args.integer("page")?, args.integer("per_page")?).map_err(internal)?;
                let txs: Value = shown.iter().copied().map(located).collect();
                Ok(json!({ "txs": txs, "total_count": found.len().to_string() }))
            }
            "unconfirmed_txs" | "num_unconfirmed_txs" => {
                let waiting: Vec<_> = self.ledger.unconfirmed(self.view).collect();
                let shown = paged(&waiting, None, args.integer("limit")?).map_err(internal)?;
                let txs =
                    (method == "unconfirmed_txs").then(|| shown.iter().map(|tx| base64(&tx.bytes)).collect::<Vec<_>>());
                Ok(json!({
                    "n_txs": txs.as_ref().map_or(waiting.len(), Vec::len).to_string(),
                    "total": waiting.len().to_string(),
                    "total_bytes": waiting.iter().map(|tx| tx.bytes.len()).sum::<usize>().to_string(),
                    "txs": txs,
                }))
            }
            "check_tx" => {
                let tx = Tx::read(self.network, args.bytes("tx")?);
                Ok(verdict(tx.and_then(|tx| self.ledger.check(self.network, self.view, &tx)).err().as_ref()))
            }
            "subscribe" => Err(chainsim_engine::chain::Failure::new(-32601, "Method not found")),
            _ => self.broadcast_tx(method, args.bytes("tx")?),
        }
    }

    fn broadcast_tx(&mut self, method: &str, bytes: Vec<u8>) -> Reply {
        let hash = hex(&sha256(&[&bytes]));
        let failure = match self.ledger.broadcast(self.network, self.view, bytes) {
            Err(Refused::Mempool(_, why)) => return Err(internal(why)),
            Err(Refused::Checked(rejection)) if method != "broadcast_tx_async" => Some(rejection),
            _ => None,
        };
        let checked = verdict(failure.as_ref());
        match (method, failure) {
            // A call is answered as it arrives, so it cannot wait for a block. The transaction stays in the mempool.
            ("broadcast_tx_commit", None) => Err(internal("timed out waiting for tx to be included in a block")),
            ("broadcast_tx_commit", _) => {
                Ok(json!({ "check_tx": checked, "tx_result": verdict(None), "hash": hash, "height": "0" }))
            }
            _ => Ok(json!({
                "code": checked["code"],
                "data": "",
                "log": checked["log"],
                "codespace": checked["codespace"],
                "hash": hash,
            })),
        }
    }
}
