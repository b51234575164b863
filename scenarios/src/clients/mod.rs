//! The scenario's own clients. They speak real protocols over the world's network, as any other client would.

mod ethereum;
mod graphql;
mod grpc;
mod http;
mod jsonrpc;
mod own;
mod pace;
mod protocol;
mod recorded;
mod rest;
mod spec;
mod strategy;
mod websocket;

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use ::http::{HeaderMap, Uri};
use bytes::Bytes;
use chainsim_engine::topology::{Interface, Topology};
use chainsim_engine::{Refusal, Span};
use chainsim_net::{Connector, Server};
use serde_json::Value;
pub(crate) use spec::ClientSpec;
use tokio::task::JoinSet;

pub(crate) use self::http::is_ready;
pub use self::own::{OwnClient, OwnClients};
use self::protocol::Protocol;
pub(crate) use self::protocol::{Question, Wire, number};
use crate::Error;
use crate::file::Latency;

const MAX_ATTEMPTS: u32 = 1000;

/// One try of a call.
pub(crate) struct Attempt {
    /// The provider that was asked, or behind a router the one that answered, if the reply says.
    pub provider: Option<usize>,
    /// The result as JSON text, or why there is none.
    pub result: Result<Bytes, String>,
    /// What came back, if a whole reply did.
    pub wire: Option<Wire>,
}

/// A call that has ended, or a push that has come.
pub(crate) struct Finished {
    /// Counts a client's calls from 1.
    pub number: u64,
    pub began: Duration,
    pub ended: Duration,
    pub question: Arc<Question>,
    /// Never empty. The last one decides.
    pub attempts: Vec<Attempt>,
}

impl Finished {
    pub fn last(&self) -> &Attempt {
        &self.attempts[self.attempts.len() - 1]
    }
}

/// Hears of each call as it ends.
pub(crate) type Observer = Arc<dyn Fn(Finished) + Send + Sync>;

/// A provider or a router, with the connections that are open to it.
struct Target {
    provider: Option<usize>,
    url: Uri,
    http: http::Pool,
    websockets: websocket::Pool,
}

pub(crate) struct Client {
    server: Server,
    connector: Connector,
    spec: ClientSpec,
    protocol: Box<dyn Protocol>,
    headers: HeaderMap,
    targets: Vec<Target>,
}

impl Client {
    /// Refuses a client that could not run.
    pub fn check(spec: &ClientSpec, topology: &Topology, latency: Latency) -> Result<(), Refusal> {
        let refuse = |field, message| Err(Refusal::of(field, message));
        match (&spec.url, &spec.pool) {
            (None, None) => return Err(Refusal::new("a client needs a pool, or a url")),
            _ if spec.own => {}
            (Some(url), _) => drop(outside(url, spec)?),
            (None, Some(_)) => drop(endpoints(spec, topology)?),
        }
        headers(spec)?;
        strategy::check(spec, topology)?;
        ethereum::check(spec, topology)?;
        match spec.own {
            true => own::check(spec, topology)?,
            false => drop(protocol(spec, topology)?),
        }
        match spec {
            ClientSpec { timeout: Span(0), .. } => refuse("timeout", "timeout must be above 0"),
            ClientSpec { every: Span(0), url: None, count: None, .. } if latency.1 == Span(0) => {
                refuse("every", "calls that run back to back take no time on a network with no latency: give it some")
            }
            _ if spec.attempts.get() > MAX_ATTEMPTS => refuse("attempts", "a call has at most 1000 attempts"),
            _ => Ok(()),
        }
    }

    /// The kinds of call that it will make, if they are known beforehand.
    pub fn questions(spec: &ClientSpec, topology: &Topology) -> Result<Option<Arc<Question>>, Refusal> {
        Ok(match spec {
            ClientSpec { own: true, subscribe: Value::Null, .. } => None,
            ClientSpec { own: true, subscribe, .. } => Some(Question::read(subscribe)?.into()),
            _ => Some(protocol(spec, topology)?.question()),
        })
    }

    pub fn new(name: &str, spec: &ClientSpec, server: &Server) -> Result<Self, Refusal> {
        let topology = server.model.topology();
        let targets = match &spec.url {
            Some(url) => vec![Target::new(None, outside(url, spec)?)],
            None => endpoints(spec, topology)?.into_iter().map(|endpoint| Target::at(server, endpoint)).collect(),
        };
        let (protocol, headers) = (protocol(spec, topology)?, headers(spec)?);
        let connector = server.connector(&format!("client/{name}"));
        Ok(Self { server: server.clone(), connector, spec: spec.clone(), protocol, headers, targets })
    }

    /// Makes its calls from `start` until `end`, and waits for the last of them.
    pub async fn run(self: Arc<Self>, start: Duration, end: Duration, observer: Observer) {
        let clock = self.server.model.clock();
        let (mut due, every) = (start + self.spec.start.duration(), self.spec.every.duration());
        if !self.spec.subscribe.is_null() {
            clock.sleep_until(due.min(end)).await;
            let _ = tokio::time::timeout(end.saturating_sub(clock.now()), self.follow(&observer)).await;
            return;
        }
        if self.spec.follow_logs.is_some() || self.spec.send_from.is_some() {
            return self.work(pace::Pace::new(&self.spec, clock, start, end), &observer).await;
        }
        let mut open = JoinSet::new();
        for number in 1..=self.spec.count.unwrap_or(u64::MAX) {
            if due >= end {
                break;
            }
            clock.sleep_until(due).await;
            if every.is_zero() {
                let call = self.call(&*self.protocol, number).await;
                // A call that fails on the spot must not keep virtual time from moving.
                let stuck = call.ended == call.began && call.last().result.is_err();
                due = call.ended + Duration::from_millis(stuck.into());
                observer(call);
            } else {
                let (client, observer) = (self.clone(), observer.clone());
                open.spawn(async move { observer(client.call(&*client.protocol, number).await) });
                while open.try_join_next().is_some() {}
                due += every;
            }
        }
        open.join_all().await;
    }

    /// Each call is a task, which is copied as it is spawned. So the large futures that few calls need are boxed.
    async fn attempt(&self, protocol: &dyn Protocol, target: &Target, id: u64) -> Attempt {
        let exchange = async {
            match target.is_websocket() {
                true => Box::pin(self.ask_websocket(protocol, target, id)).await,
                false => self.ask_http(protocol, target, id).await,
            }
        };
        match self.in_time(pin!(exchange)).await {
            Ok(wire) => Attempt {
                provider: target.provider.or_else(|| wire.signer(self.server.model.topology())),
                result: protocol.read(id, &wire),
                wire: Some(wire),
            },
            Err(why) => Attempt { provider: target.provider, result: Err(why), wire: None },
        }
    }

    async fn in_time<T>(&self, exchange: Pin<&mut impl Future<Output = Result<T, String>>>) -> Result<T, String> {
        let timeout = self.spec.timeout;
        tokio::time::timeout(timeout.duration(), exchange)
            .await
            .unwrap_or_else(|_| Err(format!("timed out after {timeout}")))
    }
}

/// Makes one call to an endpoint, and waits as long as it takes.
pub(crate) async fn call_once(server: &Server, endpoint: usize, call: &Value) -> Result<Value, Error> {
    let pool = Some(server.model.topology().provider_at(endpoint).pool.clone());
    let client = Client::new("call", &ClientSpec { pool, call: call.clone(), ..ClientSpec::default() }, server)?;
    let wire = client.ask_http(&*client.protocol, &Target::at(server, endpoint), 1).await.map_err(Error::new)?;
    serde_json::from_slice(&client.protocol.read(1, &wire).map_err(Error::new)?).map_err(Error::new)
}

impl Target {
    fn new(provider: Option<usize>, url: Uri) -> Self {
        Self { provider, url, http: http::Pool::default(), websockets: websocket::Pool::default() }
    }

    fn at(server: &Server, endpoint: usize) -> Self {
        let url = server.url(endpoint).parse().expect("the engine checks the names that hosts are made of");
        Self::new(Some(server.model.topology().endpoints[endpoint].provider), url)
    }

    fn is_websocket(&self) -> bool {
        self.url.scheme_str() == Some("ws")
    }
}

fn outside(url: &str, spec: &ClientSpec) -> Result<Uri, Refusal> {
    let refuse = |message| Err(Refusal::of("url", message));
    let url = url.parse::<Uri>().ok().filter(|url| url.host().is_some()).unwrap_or_default();
    match url.scheme_str() {
        Some("http") if spec.needs_websocket() => refuse("with subscribe or websocket, url must be ws://host:port"),
        Some("http" | "ws") => Ok(url),
        _ => refuse("url must be http://host:port or ws://host:port"),
    }
}

fn endpoints(spec: &ClientSpec, topology: &Topology) -> Result<Vec<usize>, Refusal> {
    let websocket = spec.needs_websocket();
    let pool = topology.pool(spec.pool.as_deref().unwrap_or_default());
    let endpoints = pool.and_then(|pool| pool.providers.clone().map(|at| topology.endpoint(at, websocket)).collect());
    endpoints.map_err(|refusal| refusal.under("pool"))
}

fn headers(spec: &ClientSpec) -> Result<HeaderMap, Refusal> {
    let header = |(name, value): (&String, &String)| {
        let parsed = ::http::HeaderName::try_from(name).ok().zip(::http::HeaderValue::try_from(value).ok());
        parsed.ok_or_else(|| Refusal::of(name, format!("'{name}' and its value cannot be a header")).under("headers"))
    };
    if spec.headers.len() > 90 {
        return Err(Refusal::of("headers", "a client sends at most 90 headers"));
    }
    spec.headers.iter().map(header).collect()
}

fn protocol(spec: &ClientSpec, topology: &Topology) -> Result<Box<dyn Protocol>, Refusal> {
    let pool =
        spec.pool.as_ref().map(|pool| topology.pool(pool).map_err(|refusal| refusal.under("pool"))).transpose()?;
    let interface = spec.interface.or(pool.map(|pool| pool.interface)).unwrap_or(Interface::JsonRpc);
    let outline = ethereum::outline(spec);
    let (field, call) = match (outline.as_ref().unwrap_or(&spec.call), &spec.subscribe) {
        (Value::Null, Value::Null) => {
            return Err(Refusal::new("a client needs a call, subscribe, follow_logs or send_from"));
        }
        (call, Value::Null) => ("call", call),
        (Value::Null, subscribe) => ("subscribe", subscribe),
        _ => return Err(Refusal::of("subscribe", "a client has a call or a subscribe, and not both")),
    };
    protocol::build(interface, call).map_err(|refusal| refusal.under(field))
}
