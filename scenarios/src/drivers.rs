//! The three ways to start a world. They differ only in their network and their clock.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use chainsim_engine::{Clock, Model, Options, Span};
use chainsim_net::transport::{self, Hosts, Network, Numbering, Real, Threads};
use chainsim_net::{Server, ServerOptions, Style, Version};
use serde_json::Value;

use crate::file::{Latency, Spec};
use crate::report::Live;
use crate::trace::{Header, Kept, Sink, sink};
use crate::{Error, OwnClients, OwnResult, Report, Scenario, World};

/// How a world runs on real ports.
#[derive(Clone, Debug)]
pub struct ServeOptions {
    pub bind: IpAddr,
    pub ports: Numbering,
    /// Time stands still until it is advanced.
    pub manual_clock: bool,
    /// Writes every request and command here, as a trace that can be replayed.
    pub record: Option<PathBuf>,
    /// Rows of history kept for each provider.
    pub history_max: usize,
    /// How long faults that are set through the control API last. Zero is for ever.
    pub ttl: Duration,
    /// How many threads serve connections. `None` is one for each core.
    pub threads: Option<usize>,
}

impl Default for ServeOptions {
    /// Free ports on loopback, and the wall clock.
    fn default() -> Self {
        Self {
            bind: Ipv4Addr::LOCALHOST.into(),
            ports: Numbering::Free,
            manual_clock: false,
            record: None,
            history_max: Options::HISTORY_MAX,
            ttl: Duration::from_millis(ServerOptions::default().ttl_ms),
            threads: Some(2),
        }
    }
}

impl Scenario {
    /// Runs a test in virtual time, while the timeline plays. Waits on tokio's timers take no real time.
    ///
    /// `CHAINSIM_SEED` overrides the seed, which is printed where a failing test shows it.
    ///
    /// # Panics
    /// If the test waits for something that never happens, or the caller is async.
    pub fn simulate<T>(&self, test: impl AsyncFnOnce(World) -> T) -> T {
        // Not an error, since a thread of `spawn_blocking` looks the same, and may start a runtime.
        if tokio::runtime::Handle::try_current().is_ok() {
            eprintln!("chainsim: simulate starts a runtime of its own: call it from a #[test], not a #[tokio::test]");
        }
        let kept = Kept::default();
        let tested = self.for_test().in_virtual_time(sink(kept.clone()), async |world| {
            let ended = tokio::time::timeout(Span::MAX.duration(), test(world.keeping(kept))).await;
            Ok(ended.expect("the test waits for something that never happens: 100 virtual years have passed"))
        });
        tested.expect("a checked scenario starts")
    }

    /// Plays the clients and the timeline in virtual time, and judges the expectations.
    pub fn run(&self) -> Result<Report, Error> {
        self.run_traced(std::io::sink())
    }

    /// As [`run`](Self::run), while your own code plays the clients that are marked `own: true`.
    pub fn run_with(&self, code: impl AsyncFnOnce(World, OwnClients) -> OwnResult) -> Result<Report, Error> {
        self.in_virtual_time(sink(std::io::sink()), async |world| world.play_with(code).await)
    }

    /// As [`run`](Self::run), and writes the trace.
    pub fn run_traced(&self, trace: impl Write + Send + 'static) -> Result<Report, Error> {
        self.in_virtual_time(sink(trace), async |world| world.play().await)
    }

    pub(crate) fn in_virtual_time<T>(
        &self,
        trace: Sink,
        run: impl AsyncFnOnce(World) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Latency(least, most) = self.spec.network.latency;
        transport::simulate(self.chosen_seed(), least.0..=most.0, async |network| {
            let world = self.start(Arc::new(network), Clock::virtual_time(), trace, &ServeOptions::default())?;
            world.begin()?;
            run(world).await
        })
    }

    /// Starts the providers on free loopback ports, on threads of their own. They stop when the last clone is dropped.
    pub fn serve(&self) -> Result<World, Error> {
        self.for_test().serve_with(&ServeOptions::default())
    }

    pub fn serve_with(&self, options: &ServeOptions) -> Result<World, Error> {
        let world = self.on_real_ports(options, None)?;
        world.begin()?;
        Ok(world)
    }

    /// Plays the clients and the timeline on real ports, once the router that they wait for is ready.
    pub(crate) fn play_on_real_ports(&self, options: &ServeOptions) -> Result<Report, Error> {
        let world = self.on_real_ports(options, sink(std::io::sink()))?;
        world.block_on(async {
            world.wait_for_router().await?;
            world.begin()?;
            world.server().settle().await.map_err(Error::new)?;
            world.play().await
        })
    }

    /// Starts a world whose timeline has not yet begun. `trace` is used unless the options record to a file.
    pub(crate) fn on_real_ports(&self, options: &ServeOptions, trace: Sink) -> Result<World, Error> {
        let threads = Threads::start(options.threads)?;
        let network = Real::new(&threads, options.bind, options.ports);
        let clock = if options.manual_clock { Clock::manual() } else { Clock::wall() };
        // Unbuffered, so that a recording that is killed ends with a whole line.
        let recording: Sink = options.record.as_ref().map(|path| {
            Box::new(|| Ok(Box::new(File::create(&*path).map_err(Error::file(path))?) as Box<dyn Write + Send>)) as _
        });
        Ok(self.start(Arc::new(network), clock, recording.or(trace), options)?.owning(threads))
    }

    /// Adds each provider to a `turmoil::Sim` as a host, `eth-1` for `eth:1`, with the control API on `control`.
    /// The `Sim` keeps its own seed, latencies and partitions.
    pub fn mount(&self, sim: &mut turmoil::Sim) -> Result<World, Error> {
        let (hosts, kept) = (Arc::new(Hosts::default()), Kept::default());
        let clock = Clock::following(turmoil::sim_elapsed);
        let world = self.for_test().start(hosts.clone(), clock, sink(kept.clone()), &ServeOptions::default())?;
        world.begin()?;
        hosts.mount(sim);
        Ok(world.keeping(kept))
    }

    /// Takes the seed from the environment if it is there, and says how to run again with the one in use.
    fn for_test(&self) -> Self {
        let given = std::env::var("CHAINSIM_SEED").ok().filter(|seed| !seed.trim().is_empty());
        let seed =
            given.map_or(self.chosen_seed(), |seed| seed.trim().parse().expect("CHAINSIM_SEED is a whole number"));
        let thread = std::thread::current();
        let test = thread.name().filter(|name| *name != "main").unwrap_or_default();
        eprintln!("chainsim: seed {seed}; to run it again: CHAINSIM_SEED={seed} cargo test {test}");
        self.clone().seed(seed)
    }

    fn start(
        &self,
        network: Arc<dyn Network>,
        clock: Clock,
        trace: Sink,
        options: &ServeOptions,
    ) -> Result<World, Error> {
        let (mut topology, chains) = self.topology()?;
        let mut moved = BTreeMap::new();
        for endpoint in &mut topology.endpoints {
            let port = network.reserve(endpoint.port)?;
            moved.extend((port != endpoint.port).then_some((u64::from(endpoint.port), port)));
            endpoint.port = port;
        }
        let server_options = ServerOptions {
            style: if self.spec.classic { Style::Classic } else { Style::Node },
            ttl_ms: chainsim_engine::millis(options.ttl),
            version: Version::from_environment(),
            sidecars: self.spec.is_builtin(),
            pages: network.is_real().then(|| Arc::new(Live(self.clone())) as _),
        };
        let server = Server::start(network.clone(), server_options, || {
            let header = || Header::new(self, &clock, network.is_real().then_some(&topology));
            let trace = trace.map(|open| open().map(|out| header().begin(out))).transpose()?;
            let (seed, history_max) = (self.chosen_seed(), options.history_max);
            Ok::<_, Error>(Model::new(topology, chains, Options { seed, clock, history_max, trace })?)
        })?;
        if network.is_real() {
            server.model.keep_journal(Live::JOURNAL_MAX);
        }
        Ok(World::new(server, self.with_ports(&moved)))
    }

    /// The same, with the `ports` filters of its timeline following ports that have moved.
    pub(crate) fn with_ports(&self, moved: &BTreeMap<u64, u16>) -> Self {
        let mut scenario = self.clone();
        if !moved.is_empty() {
            let Spec { timeline, .. } = Arc::make_mut(&mut scenario.spec);
            let blocks = timeline.iter_mut().flat_map(|step| step.scenario.iter_mut().flatten());
            for port in blocks.filter_map(|(_, block)| block.get_mut("ports")?.as_array_mut()).flatten() {
                *port = port.as_u64().and_then(|port| moved.get(&port)).map_or(port.clone(), |to| Value::from(*to));
            }
        }
        scenario
    }
}
