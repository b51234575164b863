//! A world on a manual clock, whose providers are called with no socket between.
#![allow(dead_code, reason = "each chain's tests use a part of it")]

use std::time::Duration;

use chainsim_chains::Setup;
use chainsim_engine::chain::Answer;
use chainsim_engine::topology::{ChainSpec, Topology};
use chainsim_engine::{
    Applied, Arrival, Call, Clock, Command, IdStyle, Intent, Model, Options, Outbox, Outcome, Push, Refusal, Request,
    parse,
};
use indexmap::IndexMap;
use serde_json::{Value, json};
use tokio::sync::mpsc;

pub struct World {
    pub model: Model,
}

impl World {
    /// One chain, named `main`, served by the providers `p:1`, `p:2` and `p:3`.
    pub fn new(chain: Value) -> Self {
        Self::serving(chain, &Setup::default())
    }

    /// The same under `--classic`.
    pub fn classic(chain: Value) -> Self {
        Self::serving(chain, &Self::classic_setup())
    }

    pub fn classic_setup() -> Setup {
        #[allow(clippy::needless_update, reason = "the rest of a setup is the default")]
        Setup { classic: true, ..Setup::default() }
    }

    fn serving(chain: Value, setup: &Setup) -> Self {
        Self::of(json!({ "main": chain }), json!({ "p": { "chain": "main", "providers": 3 } }), setup).unwrap()
    }

    /// `chains` and `pools` as a scenario file gives them.
    pub fn of(chains: Value, pools: Value, setup: &Setup) -> Result<Self, Refusal> {
        let specs: IndexMap<String, ChainSpec> = parse(&chains)?;
        let chains = specs.values().map(|spec| chainsim_chains::build(spec, setup)).collect::<Result<Vec<_>, _>>()?;
        let topology = Topology::new(&specs, &chains, &parse(&pools)?)?;
        Ok(Self { model: Model::new(topology, chains, Options::new(7, Clock::manual()))? })
    }

    fn endpoint(&self, provider: &str, websocket: bool) -> usize {
        let topology = self.model.topology();
        topology.endpoint(topology.provider(provider).unwrap(), websocket).unwrap()
    }

    fn serve(&self, arrival: Arrival, call: Call) -> Answer {
        match self.model.serve(arrival, Request::One(call)).replies.remove(0).outcome {
            Outcome::Result(payload) => Ok(payload),
            Outcome::Failure(failure) => Err(failure),
            other => panic!("the chain did not answer: {other:?}"),
        }
    }

    /// A provider's answer, as the chain encoded it.
    pub fn answer(&self, provider: &str, method: &str, params: Value) -> Answer {
        self.serve(
            Arrival { endpoint: self.endpoint(provider, false), ..Arrival::default() },
            Call::new(method, params),
        )
    }

    /// What a call ends with, if the chain holds it while `meanwhile` runs.
    pub fn conclude(&self, provider: &str, method: &str, params: Value, meanwhile: impl AsyncFnOnce()) -> Value {
        let arrival = Arrival { endpoint: self.endpoint(provider, false), ..Arrival::default() };
        let mut response = self.model.serve(arrival, Request::One(Call::new(method, params)));
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(async { tokio::join!(biased; self.model.conclude(&mut response), meanwhile()) });
        match response.replies.remove(0).outcome {
            Outcome::Result(payload) => payload.value(),
            Outcome::Failure(failure) => failure.error,
            other => panic!("the chain did not answer: {other:?}"),
        }
    }

    /// A provider's result or error.
    pub fn ask(&self, provider: &str, method: &str, params: Value) -> Result<Value, Value> {
        self.answer(provider, method, params).map(|payload| payload.value()).map_err(|failure| failure.error)
    }

    /// The result that `p:1` gives.
    #[track_caller]
    pub fn call(&self, method: &str, params: Value) -> Value {
        self.ask("p:1", method, params).expect(method)
    }

    /// The error that `p:1` gives.
    #[track_caller]
    pub fn error(&self, method: &str, params: Value) -> Value {
        self.ask("p:1", method, params).expect_err(method)
    }

    /// How much of a batch's limit on blocks and transactions a call uses.
    pub fn looked_through(&self, method: &str, params: Value) -> u64 {
        self.model.with_chain(0, |chain, view| {
            _ = chain.answer(view, &Call::new(method, params));
            view.looked_through()
        })
    }

    /// The causes that history names for a provider's latest call.
    pub fn causes(&self, provider: &str) -> Vec<&'static str> {
        let provider = self.model.topology().provider(provider).unwrap();
        self.model.with_logs(|logs| logs[provider].rows().last().unwrap().causes.clone())
    }

    /// Applies a [`Command`], written as in a trace.
    pub fn apply(&self, command: Value) -> Result<Applied, Refusal> {
        self.model.apply(&parse::<Command>(&command).unwrap())
    }

    /// Sets fields of a provider.
    #[track_caller]
    pub fn set(&self, provider: &str, fields: Value) {
        self.apply(json!({ "scenario": { "providers": { provider: fields } } })).unwrap();
    }

    /// Adds blocks to the only chain.
    pub fn advance(&self, blocks: u64) {
        self.apply(json!({ "advance": { "blocks": blocks } })).unwrap();
    }

    /// Replaces the only chain's newest blocks.
    pub fn reorg(&self, depth: u64) {
        self.apply(json!({ "reorg": { "depth": depth } })).unwrap();
    }

    /// Returns providers and chains to how they began.
    pub fn reset(&self) {
        self.apply(json!({ "reset": { "faults": true, "chains": true } })).unwrap();
    }

    /// A chain's own command.
    pub fn command(&self, verb: &str, body: Value) -> Result<Value, Refusal> {
        self.apply(json!({ "chain": { "verb": verb, "body": body } })).map(|applied| applied.reply.into())
    }

    /// Lets time pass.
    pub fn wait(&self, ms: u64) {
        let clock = self.model.clock();
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(clock.set(clock.now() + Duration::from_millis(ms)));
        self.model.catch_up();
    }

    /// Opens a subscription on a connection of its own, or gives the error.
    pub fn subscribe(&self, provider: &str, method: &str, params: Value) -> Result<Subscriber, Value> {
        let (sender, pushes) = mpsc::unbounded_channel();
        let socket = self.model.subscriptions().len() as u64;
        let outbox = Some(Outbox { socket, headers: Default::default(), pushes: sender });
        let intent = Intent::Subscribe { ids: IdStyle::Hex, push: "push".into() };
        let arrival = Arrival { endpoint: self.endpoint(provider, true), outbox, ..Arrival::default() };
        self.serve(arrival, Call { intent, ..Call::new(method, params) }).map_err(|failure| failure.error)?;
        Ok(Subscriber(pushes))
    }
}

#[derive(Debug)]
pub struct Subscriber(mpsc::UnboundedReceiver<Push>);

impl Subscriber {
    /// The events pushed since this was last asked.
    pub fn heard(&mut self) -> Vec<Value> {
        let event = |push| if let Push::Event(_, payload) = push { Some(payload.value()) } else { None };
        std::iter::from_fn(|| self.0.try_recv().ok()).filter_map(event).collect()
    }
}
