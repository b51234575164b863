//! Ethereum, with no EVM. `docs/ethereum.md` is its manual.
//!
//! A block is the [`traffic`] that its place implies, then what users sent, which the [`ledger`] keeps. The modules
//! in [`rpc`] answer from those blocks, as far as a node's view lets them.

mod accounts;
mod block;
mod hex;
mod ledger;
mod mining;
mod pool;
mod quirks;
mod rpc;
mod token;
mod traffic;
mod tx;

use chainsim_engine::chain::{self, Answer, Chain, Failure, News, Note, Payload, Profile, Tip, Track, View};
use chainsim_engine::topology::Interface;
use chainsim_engine::{Call, Millis, Object, Refusal, parse};
pub(crate) use rpc::overridden_logs;
use serde::Deserialize;
use serde_json::Value;

use self::block::Blocks;
use self::ledger::{Ledger, State};
use self::pool::Pool;
use self::quirks::Quirks;
use self::rpc::{Filters, Node};
use self::traffic::{Rate, Traffic};
use crate::Setup;
use crate::classic::{self, EthLogic};

const GWEI: u64 = 1_000_000_000;
const BASE_FEE: u64 = GWEI;
const GAS_LIMIT: u64 = 60_000_000;
/// How far `safe` and `finalized` lie below the tip: one epoch, and two.
const SAFE_DEPTH: u64 = 32;
const FINALIZED_DEPTH: u64 = 64;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Options {
    chain_id: u64,
    ether_transfers_per_block: Rate,
    token_transfers_per_block: Rate,
}

impl Default for Options {
    fn default() -> Self {
        Self { chain_id: 1, ether_transfers_per_block: Rate::whole(1), token_transfers_per_block: Rate::whole(2) }
    }
}

pub(crate) fn build(options: &Object, setup: &Setup) -> Result<Box<dyn Chain>, Refusal> {
    let options: Options = parse(&options.clone().into())?;
    let traffic = Traffic { ether: options.ether_transfers_per_block, tokens: options.token_transfers_per_block };
    Ok(classic::decorate(setup, Eth::new(options.chain_id, traffic), EthLogic::DATA, EthLogic))
}

struct Eth {
    chain_id: u64,
    traffic: Traffic,
    ledger: Ledger,
    pool: Pool,
    blocks: Blocks,
    filters: Filters,
}

impl Eth {
    fn new(chain_id: u64, traffic: Traffic) -> Self {
        let (ledger, pool, blocks, filters) = Default::default();
        Self { chain_id, traffic, ledger, pool, blocks, filters }
    }

    /// Balances and nonces as of a block.
    fn state<'a>(&'a self, track: &Track, tip: &'a Tip) -> State<'a> {
        State { ledger: &self.ledger, seeded: self.traffic.along(track, &tip.lineage), tip }
    }
}

impl Chain for Eth {
    fn profile(&self) -> Profile {
        Profile {
            interfaces: &[Interface::JsonRpc],
            websocket: Some(Interface::JsonRpc),
            start: 20_000_000,
            block_time_ms: 12_000,
            max_reorg_depth: SAFE_DEPTH,
            commands: &["log"],
        }
    }

    fn answer(&mut self, view: &View, call: &Call) -> Answer {
        Node { eth: self, view }.answer(call)
    }

    fn answer_with(&mut self, view: &View, call: &Call, result: &Value) -> Answer {
        Ok(match call.method.as_str() {
            "eth_getLogs" => Payload::json(&overridden_logs(view, &call.params[0], result.clone())),
            _ => Payload::json(result),
        })
    }

    fn error_stubs(&self, _interface: Interface) -> Object {
        serde_json::from_str(include_str!("error_stubs.json")).expect("the stubs are an object")
    }

    fn quirks(&self, set: Object) -> Result<chain::Quirks, Refusal> {
        chain::Quirks::parse::<Quirks>(set)
    }

    fn follow(&mut self, before: &Tip, canonical: &View) -> Vec<Note> {
        let mut notes = self.unmine(before, &canonical.tip);
        self.release_delayed(canonical);
        notes.extend(self.mine(before.height + 1, canonical));
        notes
    }

    fn awaits_block(&self) -> bool {
        self.pool.awaits_block()
    }

    fn due_at(&self) -> Option<Millis> {
        self.pool.next_due()
    }

    fn revision(&self) -> u64 {
        self.pool.revision()
    }

    fn command(&mut self, canonical: &View, _verb: &str, body: &Object) -> Result<Value, Refusal> {
        self.emit_log(canonical, parse(&body.clone().into())?)
    }

    fn subscribe(&mut self, view: &View, call: &Call) -> Result<(), Failure> {
        Node { eth: self, view }.subscribe(call)
    }

    fn pushes(&mut self, view: &View, call: &Call, news: News) -> Vec<Payload> {
        Node { eth: self, view }.pushes(call, news)
    }

    fn reset(&mut self) {
        *self = Self { filters: self.filters.emptied(), ..Self::new(self.chain_id, self.traffic) };
    }
}

/// The error that geth gives for all that has no code of its own.
fn refused(message: impl Into<String>) -> Failure {
    Failure::new(-32000, message)
}
