//! Hathor: a chain whose state is its nano contracts, which `nanosim` runs.
//!
//! A `create` or `call` command sends a transaction, and the next block runs it.

mod builtin;
mod ledger;
mod library;
mod names;
mod reading;
mod routes;
mod sending;
mod sent;
mod setting_up;
mod telling;

use chainsim_engine::chain::{Answer, Chain, Note, PlainRest, Profile, Tip, View};
use chainsim_engine::topology::Interface;
use chainsim_engine::{Call, Object, Refusal, parse, unknown_name};
use indexmap::IndexMap;
pub use library::{Library, Loaded, Registered};
pub use nanosim::Loader;
use nanosim::{Block, BlueprintId, ContractId, Receipt, Runner, Settings, State, Token, TokenUid, TokenVersion};
pub use reading::{BalanceOf, EventsOf, Reading, SentCall, Surprise, ViewOf};
pub use routes::actions_json;
use serde::Deserialize;
use serde_json::Value;

use self::ledger::Ledger;
use self::names::Names;
use crate::Setup;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Options {
    /// The symbols of tokens that exist from the start, as if wallets had created them.
    tokens: Vec<String>,
    /// How much work one transaction or view of a Python blueprint may do.
    fuel: Option<u64>,
}

pub struct Hathor {
    /// Holds the blueprints and the names. Calls run on forks of it, so its own state is never read.
    runner: Runner,
    /// The names that `create` knows.
    blueprints: IndexMap<String, BlueprintId>,
    /// The tokens that no contract created.
    tokens: IndexMap<TokenUid, Token>,
    /// How many of those the chain began with.
    first_tokens: usize,
    /// Each contract that was sent with a name.
    contracts: IndexMap<String, ContractId>,
    ledger: Ledger,
}

pub(crate) fn build(options: &Object, setup: &Setup) -> Result<Box<dyn Chain>, Refusal> {
    let Options { tokens, fuel } = parse(&options.clone().into())?;
    let runner = Runner::new(Settings { fuel: fuel.or(Settings::default().fuel), ..Settings::default() });
    let blueprints = setup.library.register(&runner);
    let mut chain = Hathor {
        runner,
        blueprints,
        tokens: IndexMap::new(),
        first_tokens: tokens.len(),
        contracts: IndexMap::new(),
        ledger: Ledger::default(),
    };
    for (index, symbol) in tokens.iter().enumerate() {
        let added = chain.add_token(Token::new(symbol, symbol, TokenVersion::Deposit));
        added.map_err(|refusal| refusal.under(index).under("tokens"))?;
    }
    Ok(Box::new(chain))
}

impl Hathor {
    /// The chain as this kind, if it is.
    pub fn of(chain: &mut dyn Chain) -> Option<&mut Self> {
        (chain as &mut dyn std::any::Any).downcast_mut()
    }

    /// What is registered with this runner, `create` can name by its id.
    pub fn runner(&self) -> &Runner {
        &self.runner
    }

    /// The id of a built-in blueprint, or of one that the scenario loaded.
    pub fn blueprint(&self, name: &str) -> Option<BlueprintId> {
        self.blueprints.get(name).copied()
    }

    /// The id of the contract that was sent with this name.
    pub fn contract(&self, view: &View, name: &str) -> Result<ContractId, Refusal> {
        Names { chain: self, view }.contract(name)
    }

    /// A view's newest block, as contracts see it.
    pub fn block(view: &View) -> Block {
        let height = view.tip.height;
        Block { height, hash: view.hash(height).into(), timestamp: ledger::timestamp(view.track, height) }
    }

    /// The contracts as of the last block of a chain.
    pub fn state(&self, tip: &Tip) -> State {
        self.at(tip).read(State::clone)
    }

    /// What came of a transaction on a chain, if it has run there.
    pub fn outcome(&self, view: &View, tx: &[u8]) -> Option<nanosim::Result<Receipt>> {
        let sent = &self.ledger.sent[self.ledger.find(view.track, tx)?];
        let run = sent.run_on(&view.tip)?;
        Some(sent.receipt(run, ledger::timestamp(view.track, run.block.height)))
    }

    /// A runner of its own over the contracts as of the last block of a chain.
    pub fn at(&self, tip: &Tip) -> Runner {
        self.ledger.runner_at(tip, |state| {
            let runner = self.runner.fork(state.clone());
            for (uid, token) in &self.tokens {
                if runner.read(|state| state.token(*uid).is_none()) {
                    runner.add_token(*uid, token.clone()).expect("it is not there yet");
                }
            }
            runner
        })
    }
}

impl Chain for Hathor {
    fn profile(&self) -> Profile {
        Profile {
            interfaces: &[Interface::Rest],
            websocket: None,
            start: 1000,
            block_time_ms: 30_000,
            max_reorg_depth: 1000,
            commands: &["create", "call", "token", "label", "restore"],
        }
    }

    fn answer(&mut self, view: &View, call: &Call) -> Answer {
        routes::answer(self, view, call)
    }

    fn plain_rest(&self) -> Option<PlainRest> {
        Some(PlainRest { error: routes::error })
    }

    fn error_stubs(&self, _interface: Interface) -> Object {
        routes::error_stubs()
    }

    fn follow(&mut self, before: &Tip, canonical: &View) -> Vec<Note> {
        let common = before.common_height(&canonical.tip);
        self.ledger.undo_above(common);
        if !self.awaits_block() {
            return Vec::new();
        }
        // A branch that won was mined without the calls that it undid, so its newest block takes them.
        let reorged = common < before.height;
        let block = Tip { height: if reorged { canonical.tip.height } else { common + 1 }, ..canonical.tip.clone() };
        let runner = self.at(&block);
        let ran = self.ledger.mine(&runner, &canonical.at(block));
        ran.into_iter().map(|number| ("contract", telling::event(&runner, &self.ledger.sent[number]))).collect()
    }

    fn awaits_block(&self) -> bool {
        !self.ledger.waiting.is_empty()
    }

    fn command(&mut self, canonical: &View, verb: &str, body: &Object) -> Result<Value, Refusal> {
        let body = Value::Object(body.clone());
        match verb {
            "create" => self.create(canonical, parse(&body)?),
            "call" => self.call(canonical, parse(&body)?),
            "token" => self.token(parse(&body)?),
            "label" => self.label(parse(&body)?),
            "restore" => self.restore(parse(&body)?),
            _ => Err(Refusal::new(format!("no command '{verb}': {}", unknown_name(verb, self.profile().commands)))),
        }
    }

    fn reset(&mut self) {
        self.ledger = Ledger::default();
        self.contracts.clear();
        self.tokens.truncate(self.first_tokens);
    }
}
