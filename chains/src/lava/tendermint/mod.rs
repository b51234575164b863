//! CometBFT's own RPC.

mod args;
mod blocks;
mod pushes;
mod txs;

pub(super) use args::paged;
use args::{Args, internal};
use chainsim_engine::Call;
use chainsim_engine::chain::{Answer, Failure, Payload};
use chainsim_engine::grpc::{INVALID_ARGUMENT, NOT_FOUND};
use chainsim_proto::{Api, decode};
pub(super) use pushes::subscription;
use serde_json::{Value, json};

use super::Node;
use super::encoding::Dialect::Comet;
use super::encoding::{base64, hex, text};
use super::network::Network;

impl Node<'_> {
    pub(super) fn tendermint(&mut self, call: &Call) -> Answer {
        let (args, network, tip) = (Args::of(call)?, self.network, self.view.tip.height);
        let height = || self.stored(args.integer("height")?).map_err(internal);
        let reply = match call.method.as_str() {
            "health" => json!({}),
            "status" => self.status(),
            "net_info" => json!({ "listening": true, "listeners": ["Listener(@)"], "n_peers": "0", "peers": [] }),
            "abci_info" => json!({ "response": {
                "data": "lava",
                "version": "5.0.0",
                "last_block_height": tip.to_string(),
                "last_block_app_hash": base64(&self.app_hash(tip)),
            } }),
            "genesis" => json!({ "genesis": {
                "genesis_time": self.time(1),
                "chain_id": network.chain_id,
                "initial_height": "1",
                "consensus_params": Network::consensus_params(Comet),
                "validators": network.validators.iter().map(|validator| json!({
                    "address": hex(&validator.address),
                    "pub_key": validator.public_key(Comet),
                    "power": validator.power.to_string(),
                    "name": validator.moniker,
                })).collect::<Value>(),
                "app_hash": hex(&self.app_hash(0)),
                "app_state": {},
            } }),
            "consensus_params" => {
                json!({ "block_height": height()?.to_string(), "consensus_params": Network::consensus_params(Comet) })
            }
            "validators" => {
                let shown = paged(&network.validators, args.integer("page")?, args.integer("per_page")?);
                let shown = shown.map_err(internal)?;
                json!({
                    "block_height": height()?.to_string(),
                    "validators": shown.iter().map(|validator| validator.member(Comet)).collect::<Value>(),
                    "count": shown.len().to_string(),
                    "total": network.validators.len().to_string(),
                })
            }
            "abci_query" => self.abci_query(args.text("path")?, &args.hex("data")?, args.integer("height")?),
            method => match self.tendermint_blocks(method, &args)? {
                Some(reply) => return Ok(reply),
                None => return self.tendermint_txs(method, &args),
            },
        };
        Ok(Payload::json(&reply))
    }

    fn status(&self) -> Value {
        let mut sync = json!({});
        for (which, height) in [("latest", self.view.tip.height), ("earliest", self.lowest())] {
            sync[format!("{which}_block_hash")] = hex(&self.view.hash(height)).into();
            sync[format!("{which}_app_hash")] = hex(&self.app_hash(height.saturating_sub(1))).into();
            sync[format!("{which}_block_height")] = height.to_string().into();
            sync[format!("{which}_block_time")] = self.time(height).into();
        }
        sync["catching_up"] = false.into();
        if self.lowest() > 1 {
            self.view.blame("earliest_block");
        }
        let own = &self.network.validators[0];
        json!({
            "node_info": self.network.node_info(Comet),
            "sync_info": sync,
            "validator_info":
                { "address": hex(&own.address), "pub_key": own.public_key(Comet), "voting_power": own.power.to_string() },
        })
    }

    /// A gRPC query, with its request and reply in protobuf. A failure is an ABCI code inside a success.
    fn abci_query(&mut self, path: &str, data: &[u8], asked: Option<i64>) -> Value {
        let height = self.state_height(asked.unwrap_or(0));
        let shown = height.as_ref().map_or(asked.unwrap_or(0), |&height| height as i64);
        let abci = |Failure { error, .. }| {
            let message = text(&error["message"]);
            match error["code"].as_i64() {
                _ if message.ends_with("invalid height") => (26, message.into()),
                Some(INVALID_ARGUMENT) => {
                    (18, format!("{}: invalid request", message.trim_end_matches(": invalid request")))
                }
                Some(NOT_FOUND) => (22, format!("rpc error: code = NotFound desc = {message}: key not found")),
                _ => (6, format!("{message}: unknown request")),
            }
        };
        let value = match Api::whole().by_path(path) {
            None => Err((6, "unknown query path: unknown request".to_string())),
            Some(method) if method.name() == "BroadcastTx" => {
                Err((18, "can't route a broadcast tx message: invalid request".into()))
            }
            Some(method) => match decode(&method.input, data) {
                Err(why) => Err((18, format!("{why}: invalid request"))),
                Ok(request) => height.and_then(|height| self.query(method, &request, height)).map_err(abci),
            },
        };
        let (code, log) = value.as_ref().err().cloned().unwrap_or_default();
        json!({ "response": {
            "code": code,
            "log": log,
            "info": "",
            "index": "0",
            "key": null,
            "value": value.ok().map(|payload| base64(&payload.0)),
            "proofOps": null,
            "height": shown.to_string(),
            "codespace": if code == 0 { "" } else { "sdk" },
        } })
    }
}
