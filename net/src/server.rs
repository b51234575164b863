//! A model with its listeners, running on one network.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{fmt, io};

use chainsim_engine::topology::Transport;
use chainsim_engine::{Applied, Command, Millis, Model, Refusal};
use serde_json::json;

use crate::gate::Gate;
use crate::sidecar::{self, Sidecar};
use crate::transport::Network;
use crate::{Connector, Pages, Style, Version, control};

pub const CONTROL_HOST: &str = "control";
pub const CONTROL_PORT: u16 = 19000;

#[derive(Clone)]
pub struct ServerOptions {
    pub style: Style,
    /// How long faults that are set through the control API last. 0 is for ever.
    pub ttl_ms: Millis,
    pub version: Version,
    /// Also runs what stands beside the providers of the built-in topology: the cache-sim and the RESP proxy.
    pub sidecars: bool,
    pub pages: Option<Arc<dyn Pages>>,
}

impl Default for ServerOptions {
    fn default() -> Self {
        Self { style: Style::Node, ttl_ms: 900_000, version: Version::default(), sidecars: false, pages: None }
    }
}

/// Clones share one server.
#[derive(Clone)]
pub struct Server(Arc<Inner>);

pub struct Inner {
    pub model: Model,
    pub network: Arc<dyn Network>,
    pub options: ServerOptions,
    pub control_port: u16,
    pub(crate) gates: Vec<Gate>,
    pub(crate) sidecars: Vec<Arc<dyn Sidecar>>,
    serials: AtomicU64,
    /// Held while the manual clock is moved, so that two advances add up.
    advancing: tokio::sync::Mutex<()>,
}

impl std::ops::Deref for Server {
    type Target = Inner;

    fn deref(&self) -> &Inner {
        &self.0
    }
}

/// Why a command did not take full effect.
#[derive(Debug)]
pub enum CommandError {
    /// Nothing changed.
    Refused(Refusal),
    /// It is stored, but a port did not follow.
    Stuck { why: String, applied: Applied },
}

impl fmt::Display for CommandError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refused(refusal) => refusal.fmt(f),
            Self::Stuck { why, .. } => why.fmt(f),
        }
    }
}

impl std::error::Error for CommandError {}

impl Server {
    /// Takes its own ports, then builds the model, whose ports are already [reserved](Network::reserve), and starts
    /// every listener.
    pub fn start<E: From<io::Error>>(
        network: Arc<dyn Network>,
        options: ServerOptions,
        model: impl FnOnce() -> Result<Model, E>,
    ) -> Result<Self, E> {
        let control_port = network.reserve(CONTROL_PORT)?;
        let sidecars = if options.sidecars { sidecar::reserve_all(network.as_ref())? } else { Vec::new() };
        let model = model()?;
        let gate = if network.is_real() { Gate::listening } else { Gate::default };
        let gates = model.topology().endpoints.iter().map(|_| gate()).collect();
        let server = Self(Arc::new(Inner {
            control_port,
            model,
            network,
            options,
            gates,
            sidecars,
            serials: AtomicU64::new(0),
            advancing: tokio::sync::Mutex::default(),
        }));
        server.launch(CONTROL_HOST, None, |server| server.model.clone().keep_time());
        server.launch(CONTROL_HOST, Some(server.control_port), control::listen);
        server.sidecars.iter().for_each(|sidecar| sidecar.clone().launch(&server));
        let topology = server.model.topology();
        for (index, endpoint) in topology.endpoints.iter().enumerate() {
            server.launch(&topology.provider_at(index).host(), Some(endpoint.port), move |server| {
                Gate::run(server, index)
            });
        }
        Ok(server)
    }

    /// Runs a task of this server's on a host.
    pub(crate) fn launch<F>(&self, host: &str, port: Option<u16>, task: impl Fn(Self) -> F + Send + Sync + 'static)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let server = self.clone();
        self.network.launch(host, port, Arc::new(move || Box::pin(task(server.clone()))));
    }

    /// The next of the numbers, from 1, that name sockets and the requests that bring no id.
    pub(crate) fn next_serial(&self) -> u64 {
        self.serials.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn url(&self, endpoint: usize) -> String {
        let topology = self.model.topology();
        let (address, at) =
            (self.network.address(&topology.provider_at(endpoint).host()), topology.endpoints[endpoint]);
        match at.transport {
            Transport::Ws => format!("ws://{address}:{}/ws", at.port),
            Transport::Http | Transport::Http2 => format!("http://{address}:{}", at.port),
        }
    }

    pub fn control_url(&self) -> String {
        format!("http://{}:{}", self.network.address(CONTROL_HOST), self.control_port)
    }

    /// Where the sidecars listen, by name.
    pub fn sidecar_urls(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.sidecars.iter().flat_map(|sidecar| sidecar.urls(self))
    }

    pub fn connector(&self, caller: &str) -> Connector {
        Connector::new(self.network.clone(), caller)
    }

    /// Applies a command, and returns once every port that it closed or reopened has followed.
    pub async fn apply(&self, command: &Command) -> Result<Applied, CommandError> {
        let mut applied = self.model.apply(command).map_err(CommandError::Refused)?;
        if let Command::Reset(reset) = command {
            applied.reply.extend(["caches", "resp_proxies"].map(|touched| (touched.into(), json!([]))));
            self.sidecars.iter().for_each(|sidecar| sidecar.reset(reset, &mut applied.reply));
        }
        match self.settle().await {
            Ok(()) => Ok(applied),
            Err(why) => Err(CommandError::Stuck { why, applied }),
        }
    }

    /// Waits until every port is as the faults ask.
    pub async fn settle(&self) -> Result<(), String> {
        for (index, gate) in self.gates.iter().enumerate() {
            gate.reach(self.model.port(index).get()).await.map_err(|why| {
                let (provider, port) =
                    (self.model.topology().provider_at(index), self.model.topology().endpoints[index].port);
                format!(
                    "pool '{}', provider '{}': port {port} is not accepting connections: {why}",
                    provider.pool, provider.pid
                )
            })?;
        }
        Ok(())
    }

    /// Moves a manual clock, stopping at each thing that falls due until it has happened.
    pub async fn advance_time(&self, by: Duration) -> Result<(), Refusal> {
        /// A reply whose client is not reading never gets to its wait, and is not waited for.
        const PATIENCE: Duration = Duration::from_millis(50);
        let clock = self.model.clock();
        if !clock.is_manual() {
            return Err(Refusal::new("time can be advanced only on a manual clock: start with --clock manual"));
        }
        let _one_at_a_time = self.advancing.lock().await;
        let target = clock.now().saturating_add(by);
        if target > chainsim_engine::Span::MAX.duration() {
            return Err(Refusal::of("ms", "a world lasts at most 100 years"));
        }
        loop {
            let next = self.model.catch_up().into_iter().chain(clock.next_wake()).fold(target, Duration::min);
            let _ = self.settle().await;
            let _ = tokio::time::timeout(PATIENCE, clock.set(next)).await;
            if next == target {
                self.model.catch_up();
                return self.settle().await.map_err(Refusal::new);
            }
        }
    }
}
