//! Ethereum, with no EVM.

mod quirks;

use chainsim_engine::chain::{self, Answer, Chain, Failure, News, Payload, Profile, View};
use chainsim_engine::topology::Interface;
use chainsim_engine::{Call, Object, Refusal, parse};
pub(crate) use quirks::{LagMode, Quirks};
use serde::Deserialize;
use serde_json::json;

use crate::Setup;
use crate::classic::{self, EthLogic};
use crate::params::Params;

pub(crate) fn build(options: &Object, setup: &Setup) -> Result<Box<dyn Chain>, Refusal> {
    let eth: Eth = parse(&options.clone().into())?;
    Ok(classic::decorate(setup, eth, EthLogic::DATA, EthLogic))
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Eth {
    chain_id: u64,
}

impl Default for Eth {
    fn default() -> Self {
        Self { chain_id: 1 }
    }
}

fn block(view: &View, height: u64) -> Payload {
    Payload::json(&json!({
        "number": format!("{height:#x}"),
        "hash": const_hex::encode_prefixed(view.hash(height)),
        "parentHash": const_hex::encode_prefixed(height.checked_sub(1).map_or([0; 32], |parent| view.hash(parent))),
        "timestamp": format!("{:#x}", view.track.timestamp_ms(height) / 1000),
        "transactions": [],
    }))
}

impl Chain for Eth {
    fn profile(&self) -> Profile {
        Profile {
            interfaces: &[Interface::JsonRpc],
            websocket: Some(Interface::JsonRpc),
            start: 20_000_000,
            block_time_ms: 12_000,
            max_reorg_depth: 32,
            commands: &[],
        }
    }

    fn answer(&mut self, view: &View, call: &Call) -> Answer {
        let params = Params::of(call)?;
        let height = match call.method.as_str() {
            "eth_blockNumber" => return Ok(Payload::json(&format!("{:#x}", view.tip.height))),
            "eth_chainId" => return Ok(Payload::json(&format!("{:#x}", self.chain_id))),
            "net_version" => return Ok(Payload::json(&self.chain_id.to_string())),
            "eth_getBlockByNumber" => match params.required::<&str>(0)? {
                "latest" => Some(view.tip.height),
                "earliest" => Some(view.earliest()),
                number => u64::from_str_radix(number.trim_start_matches("0x"), 16).ok(),
            },
            "eth_getBlockByHash" => {
                const_hex::decode_to_array(params.required::<&str>(0)?).ok().and_then(|hash| view.find(&hash))
            }
            other => return Err(Failure::method_not_found(other)),
        };
        Ok(height.filter(|&height| view.has_block(height)).map_or(Payload::NULL, |height| block(view, height)))
    }

    fn error_stubs(&self, _interface: Interface) -> Object {
        serde_json::from_str(include_str!("error_stubs.json")).expect("the stubs are an object")
    }

    fn quirks(&self, set: Object) -> Result<chain::Quirks, Refusal> {
        chain::Quirks::parse::<Quirks>(set)
    }

    fn subscribe(&mut self, _view: &View, call: &Call) -> Result<(), Failure> {
        match (call.method.as_str(), Params::of(call)?.required::<&str>(0)) {
            ("eth_subscribe", Ok("newHeads")) => Ok(()),
            _ => Err(Failure::method_not_found(&call.method)),
        }
    }

    fn pushes(&mut self, view: &View, _call: &Call, news: News) -> Vec<Payload> {
        if let News::Block(height) = news { vec![block(view, height)] } else { Vec::new() }
    }
}
