//! The SDK's query services, which gRPC, REST and `abci_query` all reach. Each reply is written once.

mod accounts;
mod staking;
mod txs;

use chainsim_engine::chain::{Answer, Failure, Payload, View};
use chainsim_engine::grpc::{INTERNAL, INVALID_ARGUMENT, UNIMPLEMENTED, UNKNOWN};
use chainsim_engine::topology::Interface;
use chainsim_engine::{Call, Status};
use chainsim_proto::{Api, HEIGHT, Method, SERVICE, encode};
use serde_json::{Value, json};
pub(super) use txs::message_results;

use super::Node;
use super::encoding::{Dialect, base64, from_base64, integer, unsigned};
use super::heights::Absent;
use super::network::Network;
use super::wire::{Json, Protobuf};
use crate::writer::Writer;

type Reply = Result<Value, Failure>;

/// A gRPC status, as the REST gateway writes one.
pub(super) fn status(code: i64, message: impl Into<String>) -> Failure {
    json!({ "code": code, "message": message.into(), "details": [] }).into()
}

fn invalid(message: impl Into<String>) -> Failure {
    status(INVALID_ARGUMENT, message)
}

/// The method that a REST or gRPC call names.
pub fn method_of(view: &View, call: &Call) -> Result<&'static Method, Failure> {
    let method = match view.interface {
        Interface::Rest => Api::whole().by_route(&call.key()),
        _ => Api::whole().by_name(&call.method, call.params[SERVICE].as_str()),
    };
    method.ok_or_else(|| Failure { status: Status::NotFound, ..status(UNIMPLEMENTED, "Not Implemented") })
}

pub fn protobuf(method: &Method, reply: &Value) -> Answer {
    let unfit = |why| status(INTERNAL, format!("the result is not a {}: {why}", method.output.full_name()));
    encode(&method.output, reply).map(|bytes| Payload(bytes.into())).map_err(unfit)
}

impl Node<'_> {
    pub(super) fn serve(&mut self, call: &Call) -> Answer {
        let method = method_of(self.view, call)?;
        let asked = &call.params[HEIGHT];
        let height = if asked.is_null() { Some(0) } else { integer(asked) };
        let height = height.ok_or_else(|| invalid(format!("invalid height header \"{HEIGHT}\": invalid request")))?;
        let height = self.state_height(height)?;
        match self.view.interface {
            Interface::Rest => self.query(method, &method.request_from_rest(&call.params).map_err(invalid)?, height),
            _ => self.query(method, &call.params, height),
        }
    }

    /// The height at which a query reads the state. 0 asks for the newest.
    pub(super) fn state_height(&self, asked: i64) -> Result<u64, Failure> {
        let tip = self.view.tip.height;
        match u64::try_from(asked) {
            Ok(0) => Ok(tip),
            Err(_) => Err(invalid("cannot query with height < 0; please provide a valid height: invalid request")),
            Ok(height) if height > tip => Err(status(
                UNKNOWN,
                "cannot query with height in the future; please provide a valid height: invalid height",
            )),
            Ok(height) if self.view.has_state(height) => Ok(height),
            Ok(height) => Err(invalid(format!(
                "failed to load state at height {height}; version does not exist (latest height: {tip}): invalid request"
            ))),
        }
    }

    /// The reply to a request: as JSON on REST, and elsewhere as protobuf.
    pub(super) fn query(&mut self, method: &Method, request: &Value, height: u64) -> Answer {
        let as_json = self.view.interface == Interface::Rest;
        if let name @ ("GetLatestBlock" | "GetBlockByHeight") = method.name() {
            let block = self.block(self.height_asked(name, request)?);
            return Ok(match as_json {
                true => Writer::of_fields(|out| block.write(&mut Json(out, Dialect::Sdk))),
                false => Protobuf::payload(|out| block.write(out)),
            });
        }
        let reply = self.reply(method, request, height)?;
        if as_json { Ok(Payload::json(&reply)) } else { protobuf(method, &reply) }
    }

    fn reply(&mut self, method: &Method, request: &Value, height: u64) -> Reply {
        let name = method.name();
        let reply = match method.service() {
            "cosmos.base.tendermint.v1beta1.Service" => self.comet(name, request)?,
            "cosmos.base.node.v1beta1.Service" => self.node_service(name, height),
            "cosmos.consensus.v1.Query" => Some(json!({ "params": Network::consensus_params(Dialect::Sdk) })),
            "cosmos.auth.v1beta1.Query" => self.auth(name, request, height)?,
            "cosmos.bank.v1beta1.Query" => self.bank(name, request, height)?,
            "cosmos.staking.v1beta1.Query" => self.staking(name, request)?,
            "cosmos.tx.v1beta1.Service" => self.txs(name, request)?,
            _ => None,
        };
        reply.ok_or_else(|| status(UNIMPLEMENTED, format!("method {name} not implemented")))
    }

    fn height_asked(&self, name: &str, request: &Value) -> Result<u64, Failure> {
        let asked = name.ends_with("ByHeight").then(|| integer(&request["height"]).unwrap_or(0));
        self.stored(asked).map_err(|absent| match absent {
            Absent::Above { .. } => invalid("requested block height is bigger then the chain length"),
            _ => status(UNKNOWN, absent.to_string()),
        })
    }

    fn comet(&self, name: &str, request: &Value) -> Result<Option<Value>, Failure> {
        Ok(Some(match name {
            "GetNodeInfo" => json!({
                "default_node_info": self.network.node_info(Dialect::Sdk),
                "application_version": {
                    "name": "lava",
                    "app_name": "lavad",
                    "version": "5.0.0",
                    "git_commit": "",
                    "build_tags": "",
                    "go_version": "",
                    "build_deps": [],
                    "cosmos_sdk_version": "v0.50.13",
                },
            }),
            "GetSyncing" => json!({ "syncing": false }),
            "GetLatestValidatorSet" | "GetValidatorSetByHeight" => {
                let members = self.network.validators.iter().map(|validator| validator.member(Dialect::Sdk));
                let mut reply = page("validators", members.collect(), request)?;
                reply["block_height"] = self.height_asked(name, request)?.to_string().into();
                reply
            }
            _ => return Ok(None),
        }))
    }

    fn node_service(&self, name: &str, height: u64) -> Option<Value> {
        let depth = self.view.settings.sight.state_depth;
        match name {
            "Config" => Some(json!({
                "minimum_gas_price": format!("0.000000001000000000{}", self.network.denom),
                "pruning_keep_recent": depth.unwrap_or(0).to_string(),
                "pruning_interval": u8::from(depth.is_some()).to_string(),
                "halt_height": "0",
            })),
            "Status" => Some(json!({
                "earliest_store_height":
                    depth.map_or(0, |depth| self.view.tip.height.saturating_sub(depth)).max(self.lowest()).to_string(),
                "height": height.to_string(),
                "timestamp": self.time(height),
                "app_hash": base64(&self.app_hash(height.saturating_sub(1))),
                "validator_hash": base64(&self.network.validators_hash),
            })),
            _ => None,
        }
    }
}

/// The page of `items` that a request asks for, under `name`, beside its `pagination`. A key is an item's position.
fn page(name: &str, mut items: Vec<Value>, request: &Value) -> Reply {
    let asked = &request["pagination"];
    let count = |field: &str| unsigned(&asked[field]).try_into().unwrap_or(usize::MAX);
    let key = from_base64(&asked["key"]).and_then(|key| key.first().map(|&at| usize::from(at)));
    if key.is_some() && count("offset") > 0 {
        return Err(invalid("invalid request, either offset or key is expected, got both"));
    }
    if asked["reverse"] == true {
        items.reverse();
    }
    let counted = key.is_none() && (count("limit") == 0 || asked["count_total"] == true);
    let total = if counted { items.len() } else { 0 };
    let first = key.unwrap_or(count("offset")).min(items.len());
    let end = first.saturating_add(if count("limit") == 0 { 100 } else { count("limit") }).min(items.len());
    let next_key = (end < items.len()).then(|| base64(&[end as u8]));
    Ok(json!({ name: items[first..end], "pagination": { "next_key": next_key, "total": total.to_string() } }))
}
