//! `--classic`: any chain, answering as the Python provider simulator does.
//!
//! A data file gives the constant payloads:
//!
//! ```json
//! {
//!   "shapes": { "zero": "0x0" },
//!   "jsonrpc": {
//!     "unknown": { "result": null },
//!     "methods": { "height": "{{tip}}", "balance, nonce": "{{zero}}" }
//!   }
//! }
//! ```
//!
//! - An interface that the file leaves out is the chain's own.
//! - `unknown` holds `result`, or `error` with perhaps an `http_status`. Without it, the chain answers.
//! - `error_stubs` beside it replaces the chain's.
//! - Payloads may hold [placeholders](template), and what data cannot say is a chain's [`Logic`].

mod btc;
mod eth;
mod lava;
mod ln;
mod solana;
mod sui;
pub mod template;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use btc::BtcLogic;
use chainsim_engine::chain::{Answer, Chain, Failure, Note, Payload, Profile, Quirks, Tip, View};
use chainsim_engine::faults::Entry;
use chainsim_engine::topology::Interface;
use chainsim_engine::{Call, Intent, Object, Refusal};
pub(crate) use eth::EthLogic;
pub(crate) use lava::LavaLogic;
pub(crate) use ln::LnLogic;
use serde::Deserialize;
use serde_json::Value;
pub(crate) use solana::SolanaLogic;
pub(crate) use sui::SuiLogic;

use crate::Setup;

/// The part of a chain's classic behaviour that its data file cannot say.
pub trait Logic: Send + 'static {
    /// The answer to a listed method, given the file's payload with its placeholders filled.
    fn answer(&mut self, view: &View, call: &Call, payload: Value) -> Answer;

    /// The answer when `responses` gives the call a `result`.
    fn answer_with(&mut self, chain: &mut dyn Chain, view: &View, call: &Call, result: &Value) -> Answer {
        chain.answer_with(view, call, result)
    }

    /// Forgets all that was sent to it.
    fn reset(&mut self) {}

    /// Where a `result` only amends the usual answer, how. It is then used in place of `answer_with`.
    fn amend(&self) -> Option<Amend> {
        None
    }
}

pub type Amend = fn(&View, &Call, Payload, &Value) -> Answer;

/// The chain as `setup` wants it: itself, or under `--classic` answering from `data`.
pub fn decorate(setup: &Setup, chain: impl Chain, data: &str, logic: impl Logic) -> Box<dyn Chain> {
    if !setup.classic {
        return Box::new(chain);
    }
    let mut data: Data = serde_json::from_str(data).expect("a classic data file is valid");
    for table in data.interfaces.values_mut() {
        let each_name = |(names, payload): (&String, &Value)| {
            names.split(", ").map(|name| (name.into(), payload.clone())).collect::<Vec<_>>()
        };
        table.methods = table.methods.iter().flat_map(each_name).collect();
    }
    Box::new(Classic { chain: Box::new(chain), data, logic: Box::new(logic) })
}

struct Classic {
    chain: Box<dyn Chain>,
    data: Data,
    logic: Box<dyn Logic>,
}

#[derive(Deserialize)]
struct Data {
    #[serde(default)]
    shapes: Object,
    #[serde(flatten)]
    interfaces: BTreeMap<String, Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    #[serde(default)]
    methods: Object,
    unknown: Option<Unknown>,
    error_stubs: Option<Object>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Unknown {
    #[serde(default)]
    result: Value,
    error: Option<Value>,
    http_status: Option<u16>,
}

impl Chain for Classic {
    fn answer(&mut self, view: &View, call: &Call) -> Answer {
        let table = self.data.interfaces.get(view.interface.name());
        let fill = |payload| template::fill(payload, &self.data.shapes, view, call);
        match (table.and_then(|table| table.methods.get(&call.method)), table.and_then(|table| table.unknown.as_ref()))
        {
            (Some(payload), _) => self.logic.answer(view, call, fill(payload)),
            (None, Some(Unknown { error: Some(error), http_status, .. })) => {
                Err(Failure { http_status: *http_status, ..fill(error).into() })
            }
            (None, Some(Unknown { result, .. })) => self.logic.answer(view, call, fill(result)),
            (None, None) => self.chain.answer(view, call),
        }
    }

    fn answer_with(&mut self, view: &View, call: &Call, result: &Value) -> Answer {
        match self.logic.amend() {
            Some(amend) => amend(view, call, self.answer(view, call)?, result),
            None => self.logic.answer_with(self.chain.as_mut(), view, call, result),
        }
    }

    fn heeded(&self, interface: Interface, call: &Call, entry: Arc<Entry>) -> Option<Arc<Entry>> {
        let lacks_route = |table: &Table| !table.methods.contains_key(&*call.key());
        match (&call.intent, interface) {
            (Intent::Subscribe { .. } | Intent::Unsubscribe(_), _) => Some(entry.faults_alone().into()),
            (_, Interface::Rest) if self.data.interfaces.get(interface.name()).is_some_and(lacks_route) => {
                entry.is_default.then_some(entry)
            }
            _ => Some(entry),
        }
    }

    fn error_stubs(&self, interface: Interface) -> Object {
        let own = self.data.interfaces.get(interface.name()).and_then(|table| table.error_stubs.clone());
        own.unwrap_or_else(|| self.chain.error_stubs(interface))
    }

    /// Any subscription is accepted, and hears nothing but what is emitted to it.
    fn subscribe(&mut self, _view: &View, _call: &Call) -> Result<(), Failure> {
        Ok(())
    }

    fn profile(&self) -> Profile {
        self.chain.profile()
    }

    fn finality_option(&self) -> Option<&'static str> {
        self.chain.finality_option()
    }

    fn quirks(&self, set: Object) -> Result<Quirks, Refusal> {
        self.chain.quirks(set)
    }

    fn follow(&mut self, before: &Tip, canonical: &View) -> Vec<Note> {
        self.chain.follow(before, canonical)
    }

    fn awaits_block(&self) -> bool {
        self.chain.awaits_block()
    }

    fn command(&mut self, canonical: &View, verb: &str, body: &Object) -> Result<Value, Refusal> {
        self.chain.command(canonical, verb, body)
    }

    fn reset(&mut self) {
        self.chain.reset();
        self.logic.reset();
    }
}
