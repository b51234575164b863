//! Lava, a Cosmos SDK 0.50 chain on CometBFT 0.38. One ledger answers REST, gRPC and Tendermint RPC.

mod blocks;
mod encoding;
mod events;
mod heights;
mod ledger;
mod network;
pub(crate) mod overrides;
mod services;
mod tendermint;
mod tx;
mod wire;

use chainsim_engine::chain::{Answer, BlockId, Chain, Failure, News, Note, Payload, Profile, Tip, View};
use chainsim_engine::faults::Sight;
use chainsim_engine::grpc;
use chainsim_engine::topology::Interface;
use chainsim_engine::{Call, Object, Refusal, parse};
pub(crate) use encoding::integer;
use indexmap::IndexMap;
use ledger::Ledger;
use network::Network;
use serde_json::{Value, json};
pub(crate) use services::{method_of, protobuf};

use crate::Setup;
use crate::classic::{self, LavaLogic};

pub(crate) fn build(options: &Object, setup: &Setup) -> Result<Box<dyn Chain>, Refusal> {
    let network = Network::new(parse(&options.clone().into())?)?;
    let lava = Lava { network, ledger: Ledger::default(), replies: IndexMap::new() };
    Ok(classic::decorate(setup, lava, LavaLogic::DATA, LavaLogic))
}

struct Lava {
    network: Network,
    ledger: Ledger,
    /// Answers since the last block, by the tip and the call that they follow from.
    replies: IndexMap<(BlockId, u8, Vec<u8>), Payload>,
}

/// The chain as one provider has it, for the length of one call.
struct Node<'a> {
    network: &'a Network,
    ledger: &'a mut Ledger,
    view: &'a View<'a>,
}

impl Lava {
    const MAX_REPLIES: usize = 128;
    const MAX_REPLY_BYTES: usize = 32 << 10;

    fn node<'a>(&'a mut self, view: &'a View) -> Node<'a> {
        Node { network: &self.network, ledger: &mut self.ledger, view }
    }

    fn answer_afresh(&mut self, view: &View, call: &Call) -> Answer {
        let mut node = self.node(view);
        match view.interface {
            Interface::Grpc | Interface::Rest => node.serve(call),
            _ => node.tendermint(call),
        }
    }
}

/// Whether a node has all of the chain up to its tip.
fn is_whole(sight: &Sight) -> bool {
    let Sight { earliest_block, state_depth, missing_blocks, store_lag_blocks, index_lag_blocks, .. } = sight;
    earliest_block.or(*state_depth).is_none() && missing_blocks.is_empty() && store_lag_blocks | index_lag_blocks == 0
}

impl Chain for Lava {
    fn profile(&self) -> Profile {
        Profile {
            interfaces: &[Interface::Rest, Interface::Grpc, Interface::TendermintRpc],
            websocket: Some(Interface::TendermintRpc),
            start: 5_000_000,
            block_time_ms: 15_000,
            max_reorg_depth: 0,
            commands: &[],
        }
    }

    fn answer(&mut self, view: &View, call: &Call) -> Answer {
        if !is_whole(&view.settings.sight) {
            return self.answer_afresh(view, call);
        }
        let asked = serde_json::to_vec(&(&call.method, &call.params)).expect("a call is JSON");
        let key = (view.tip.id(), view.interface as u8, asked);
        if let Some(reply) = self.replies.get(&key) {
            return Ok(reply.clone());
        }
        let reply = self.answer_afresh(view, call)?;
        // Reading the mempool counts as looking through it, so what is kept follows from the tip alone.
        if view.looked_through() == 0 && key.2.len() + reply.0.len() <= Self::MAX_REPLY_BYTES {
            if self.replies.len() == Self::MAX_REPLIES {
                self.replies.clear();
            }
            self.replies.insert(key, reply.clone());
        }
        Ok(reply)
    }

    fn answer_with(&mut self, view: &View, call: &Call, result: &Value) -> Answer {
        if view.interface != Interface::Grpc {
            return Ok(Payload::json(result));
        }
        let usual = self.answer(view, call).unwrap_or(Payload(Default::default()));
        overrides::apply(method_of(view, call)?, &usual, result)
    }

    fn conclude(&mut self, view: &View, call: &Call) -> Answer {
        self.node(view).await_commit(call)
    }

    fn error_stubs(&self, interface: Interface) -> Object {
        let gateway = |code, text: &str| services::status(code, text).error;
        let stubs = match interface {
            Interface::Grpc => {
                let stub = |code| (grpc::name(code), json!({ "code": code, "message": grpc::name(code) }));
                (1..grpc::ALL.len() as i64).map(stub).collect()
            }
            Interface::Rest => vec![
                ("not_found", gateway(grpc::NOT_FOUND, "rpc error: code = NotFound desc = not found")),
                ("internal", gateway(grpc::INTERNAL, "rpc error: code = Internal desc = internal error")),
            ],
            _ => vec![
                ("method_not_found", crate::method_not_found().error),
                ("internal", json!({ "code": -32603, "message": "Internal error" })),
            ],
        };
        stubs.into_iter().map(|(name, error)| (name.into(), error)).collect()
    }

    fn follow(&mut self, before: &Tip, canonical: &View) -> Vec<Note> {
        self.replies.clear();
        self.ledger.mine(&self.network, before.height, canonical)
    }

    fn awaits_block(&self) -> bool {
        self.ledger.has_pending()
    }

    fn subscribe(&mut self, _view: &View, call: &Call) -> Result<(), Failure> {
        tendermint::subscription(call).map(drop)
    }

    fn pushes(&mut self, view: &View, call: &Call, news: News) -> Vec<Payload> {
        match (news, tendermint::subscription(call)) {
            (News::Block(height), Ok(query)) => self.node(view).announce(&query, height),
            _ => Vec::new(),
        }
    }

    fn reset(&mut self) {
        self.ledger = Ledger::default();
        self.replies.clear();
    }
}
