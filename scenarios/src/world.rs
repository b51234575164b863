//! A running world, as a test holds it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use chainsim_engine::{Advance, Command, Model, Object, Reorg, Reset, SetFaults, millis};
use chainsim_net::transport::{Stream, Threads};
use chainsim_net::{Connector, Server};
use http_body_util::Full;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use serde_json::{Value, json};

use crate::file::Step;
use crate::trace::Kept;
use crate::{Error, Fault, Scenario, clients};

/// Providers are named `pool:pid`, such as `eth:1`. Clones share one world.
#[derive(Clone)]
pub struct World {
    server: Server,
    pub(crate) scenario: Scenario,
    kept: Kept,
    threads: Option<Arc<Threads>>,
}

impl World {
    pub(crate) fn new(server: Server, scenario: Scenario) -> Self {
        Self { server, scenario, kept: Kept::default(), threads: None }
    }

    pub(crate) fn keeping(self, kept: Kept) -> Self {
        Self { kept, ..self }
    }

    pub(crate) fn owning(self, threads: Threads) -> Self {
        Self { threads: Some(Arc::new(threads)), ..self }
    }

    /// Starts the timeline.
    pub(crate) fn begin(&self) -> Result<(), Error> {
        let model = self.model();
        let start = if self.server.network.is_real() { millis(self.now()) } else { 0 };
        if self.server.network.is_real() {
            model.record("begin", &json!({ "timeline_from_ms": start }));
        }
        Step::schedule_all(&self.scenario.spec.timeline, model, start)?;
        model.catch_up();
        Ok(())
    }

    /// The listeners and the model beneath this handle.
    pub fn server(&self) -> &Server {
        &self.server
    }

    pub(crate) fn model(&self) -> &Model {
        &self.server.model
    }

    /// Waits for a future from code that is not async.
    ///
    /// # Panics
    /// Unless the world is on real ports, and the caller is outside any runtime.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.threads.as_ref().expect("only a world on real ports has threads").handle().block_on(future)
    }

    pub fn seed(&self) -> u64 {
        self.model().seed()
    }

    fn endpoint(&self, provider: &str, websocket: bool) -> Result<usize, Error> {
        let topology = self.model().topology();
        Ok(topology.endpoint(topology.provider(provider)?, websocket)?)
    }

    pub fn url(&self, provider: &str) -> Result<String, Error> {
        Ok(self.server.url(self.endpoint(provider, false)?))
    }

    pub fn ws_url(&self, provider: &str) -> Result<String, Error> {
        Ok(self.server.url(self.endpoint(provider, true)?))
    }

    /// The URL of each provider of a pool.
    pub fn urls(&self, pool: &str) -> Result<Vec<String>, Error> {
        let topology = self.model().topology();
        topology.providers[topology.pool(pool)?.providers.clone()].iter().map(|info| self.url(&info.key)).collect()
    }

    pub fn control_url(&self) -> String {
        self.server.control_url()
    }

    /// A connector for a hyper or tonic client.
    pub fn connector(&self) -> Connector {
        self.server.connector("test")
    }

    /// A pooling hyper client that reaches this world's URLs.
    pub fn http_client(&self) -> Client<Connector, Full<Bytes>> {
        // The pool would time idleness in real time.
        Client::builder(TokioExecutor::new()).pool_idle_timeout(None).build(self.connector())
    }

    /// A plain stream to one of this world's URLs.
    pub async fn connect(&self, url: &str) -> std::io::Result<Stream> {
        self.connector().connect(&url.parse().map_err(std::io::Error::other)?).await
    }

    /// Makes one call on a new connection, in the provider's protocol, and gives its result.
    ///
    /// On REST `method` is `GET /path`, or `POST /path` with `params` as its body.
    pub async fn call(&self, provider: &str, method: &str, params: Value) -> Result<Value, Error> {
        let call = match method.split_once(' ') {
            Some(("GET", path)) => json!({ "get": path }),
            Some(("POST", path)) => json!({ "post": path, "body": params }),
            _ => json!({ "method": method, "params": params }),
        };
        clients::call_once(&self.server, self.endpoint(provider, false)?, &call).await
    }

    /// Changes the world, and gives the fields of the control route's reply. Ports have followed when it returns.
    pub async fn apply(&self, command: Command) -> Result<Value, Error> {
        let applied = self.server.apply(&command).await?;
        applied.warnings.iter().for_each(|warning| eprintln!("chainsim: warning: {warning}"));
        Ok(applied.reply.into())
    }

    /// Sets fields of a provider, until they are lifted.
    pub async fn set(&self, provider: &str, fault: Fault) -> Result<(), Error> {
        let providers = Object::from_iter([(provider.into(), fault.0.into())]);
        self.apply(Command::Scenario(SetFaults { providers, ttl_ms: None })).await.map(drop)
    }

    /// Returns every field of a provider to its default.
    pub async fn lift(&self, provider: &str) -> Result<(), Error> {
        let set = self.model().settings()[self.model().topology().provider(provider)?].set_fields();
        self.apply(Command::Lift([(provider.into(), set.keys().cloned().collect())].into())).await.map(drop)
    }

    /// Lifts every fault. Chains and history stay.
    pub async fn lift_all(&self) -> Result<(), Error> {
        self.apply(Command::Reset(Reset { faults: true, ..Reset::default() })).await.map(drop)
    }

    /// Adds blocks to a chain at once, and gives its new height.
    pub async fn advance_blocks(&self, chain: &str, blocks: u64) -> Result<u64, Error> {
        self.apply(Command::Advance(Advance { chain: Some(chain.into()), blocks, ..Advance::default() })).await?;
        self.head(chain)
    }

    /// Replaces a chain's newest blocks with others.
    pub async fn reorg(&self, chain: &str, depth: u64) -> Result<(), Error> {
        self.apply(Command::Reorg(Reorg { chain: Some(chain.into()), depth, ..Reorg::default() })).await.map(drop)
    }

    /// A chain's true height.
    pub fn head(&self, chain: &str) -> Result<u64, Error> {
        Ok(self.model().with_chain(self.model().topology().chain(chain)?, |_, view| view.tip.height))
    }

    /// The time since the world began.
    pub fn now(&self) -> Duration {
        self.model().clock().now()
    }

    /// Lets time pass: at once in virtual time or on a manual clock, and really on the wall clock.
    pub async fn advance_time(&self, by: Duration) -> Result<(), Error> {
        if self.model().clock().is_manual() {
            return Ok(self.server.advance_time(by).await?);
        }
        self.model().clock().sleep(by).await;
        self.model().catch_up();
        self.server.settle().await.map_err(Error::new)
    }

    /// The rows of `GET /history`, with the same filters.
    pub fn history(&self, filters: &[(&str, &str)]) -> Result<Vec<Value>, Error> {
        let query = filters.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let mut found = serde_json::to_value(chainsim_net::read_history(self.model(), &query)?).map_err(Error::new)?;
        match found["warnings"][0].as_str() {
            Some(ignored) => Err(Error::new(ignored)),
            None => serde_json::from_value(found["history"].take()).map_err(Error::new),
        }
    }

    /// What has happened so far, one readable line an event: the text to snapshot. Real ports keep none, and say so.
    pub fn trace(&self) -> String {
        if self.server.network.is_real() {
            return "real ports keep no trace: read `history`, or record to a file with `serve_with`\n".into();
        }
        crate::story(&self.trace_jsonl())
    }

    /// The trace as JSON Lines. Empty on real ports, which [record](crate::ServeOptions::record) to a file.
    pub fn trace_jsonl(&self) -> String {
        self.model().catch_up();
        self.kept.text()
    }

    /// The SHA-256 of the trace so far.
    pub fn digest(&self) -> Result<String, Error> {
        self.model().digest().map_err(|error| Error::new(format!("the trace cannot be written: {error}")))
    }
}
