//! The world's state behind one lock, and the passing of time over it.

mod chains;
mod commands;
mod held;
mod journal;
mod pushes;
mod requests;
mod subscriptions;

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

pub use held::Held;
pub use journal::Journal;
use parking_lot::{Mutex, MutexGuard};
use serde::Serialize;
use serde_json::json;
pub use subscriptions::{Outbox, Push, Subscription, SubscriptionState};
use tokio::sync::Notify;

use self::chains::Running;
use crate::chain::{BlockId, Chain, Track, View};
use crate::faults::{Mode, Settings};
use crate::provider::Provider;
use crate::schedule::{Event, Schedule};
use crate::topology::Topology;
use crate::{CallLog, Clock, Command, Millis, Refusal, Trace, Watched, chance, millis};

pub struct Options {
    pub seed: u64,
    pub clock: Clock,
    /// Rows of history kept for each provider.
    pub history_max: usize,
    pub trace: Option<Trace>,
}

impl Options {
    pub const HISTORY_MAX: usize = 2000;

    pub fn new(seed: u64, clock: Clock) -> Self {
        Self { seed, clock, history_max: Self::HISTORY_MAX, trace: None }
    }
}

/// What the faults ask of an endpoint's socket.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PortState {
    pub closed: bool,
    pub partitioned: bool,
    pub idle_close_ms: Option<Millis>,
    /// Counts the times that the port was closed or reopened.
    pub changes: u64,
}

/// One world. Clones share it.
#[derive(Clone)]
pub struct Model(Arc<Shared>);

struct Shared {
    topology: Arc<Topology>,
    seed: u64,
    history_max: usize,
    clock: Clock,
    ports: Arc<[Watched<PortState>]>,
    rescheduled: Arc<Notify>,
    /// Told whenever a chain may have moved.
    refreshed: Arc<Notify>,
    state: Mutex<State>,
}

struct State {
    topology: Arc<Topology>,
    now: Millis,
    /// `now`, as exactly as the clock gave it.
    exactly: Duration,
    tracks: Vec<Track>,
    chains: Vec<Running>,
    providers: Vec<Provider>,
    subscriptions: subscriptions::Subscriptions,
    schedule: Schedule,
    trace: Option<Trace>,
    journal: Option<Journal>,
    /// Why each timeline step that could not be applied was refused.
    refused_steps: Vec<String>,
    rows: u64,
    ports: Arc<[Watched<PortState>]>,
    rescheduled: Arc<Notify>,
    refreshed: Arc<Notify>,
}

impl Model {
    /// `chains` are the ones that the topology was built from.
    pub fn new(topology: Topology, chains: Vec<Box<dyn Chain>>, options: Options) -> Result<Self, Refusal> {
        let Options { seed, clock, history_max, trace } = options;
        let topology = Arc::new(topology);
        let tracks: Vec<Track> = (topology.chains.iter())
            .map(|(name, info)| {
                let (key, start) = (chance::key(seed, &format!("chain/{name}")), info.spec.start);
                let (every, usual) = (info.spec.block_time.map(|every| every.0), info.profile.block_time_ms);
                Track::new(key, millis(clock.epoch()), start.unwrap_or(info.profile.start), every, usual)
            })
            .collect();
        let chains = (chains.into_iter().enumerate())
            .map(|(index, chain)| Running::new(index, chain, &tracks[topology.chains[index].track]))
            .collect::<Result<Vec<_>, _>>()?;
        let providers = (topology.providers.iter())
            .map(|info| Provider::new(seed, &info.key, chains[info.chain].healthy.clone(), history_max))
            .collect();
        let ports: Arc<[_]> = topology.endpoints.iter().map(|_| Watched::default()).collect();
        let (rescheduled, refreshed) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
        let state = Mutex::new(State {
            topology: topology.clone(),
            now: 0,
            exactly: Duration::ZERO,
            tracks,
            chains,
            providers,
            subscriptions: Default::default(),
            schedule: Schedule::default(),
            trace,
            journal: None,
            refused_steps: Vec::new(),
            rows: 0,
            ports: ports.clone(),
            rescheduled: rescheduled.clone(),
            refreshed: refreshed.clone(),
        });
        Ok(Self(Arc::new(Shared { topology, seed, history_max, clock, ports, rescheduled, refreshed, state })))
    }

    pub fn topology(&self) -> &Topology {
        &self.0.topology
    }

    pub fn seed(&self) -> u64 {
        self.0.seed
    }

    /// How many calls a log keeps.
    pub fn history_max(&self) -> usize {
        self.0.history_max
    }

    pub fn clock(&self) -> &Clock {
        &self.0.clock
    }

    /// The state as of now: whatever fell due has happened, each thing at its own time.
    fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.state.lock();
        let exactly = self.0.clock.now();
        let now = millis(exactly);
        while let Some((at, event)) = state.schedule.pop_due(now) {
            state.now = state.now.max(at);
            state.exactly = state.exactly.max(Duration::from_millis(at));
            state.fire(event);
        }
        (state.now, state.exactly) = (now, exactly);
        state
    }

    /// Fires what has fallen due, and says when the next event is.
    pub fn catch_up(&self) -> Option<Duration> {
        self.lock().schedule.next_due().map(Duration::from_millis)
    }

    /// Fires events as they fall due, for as long as it is polled.
    pub async fn keep_time(self) {
        loop {
            let rescheduled = self.0.rescheduled.notified();
            match self.catch_up() {
                None => rescheduled.await,
                Some(due) => tokio::select! {
                    biased;
                    () = rescheduled => {}
                    () = self.0.clock.sleep_until(due) => {}
                },
            }
        }
    }

    /// Schedules a command for `at`, and again after each `every`, `times` times in all.
    pub fn schedule(&self, at: Millis, command: Command, every: Millis, times: u64) {
        self.0.state.lock().schedule.add(at, Event::Step { command, every, times });
        self.0.rescheduled.notify_one();
    }

    /// Why each scheduled command that could not be applied was refused.
    pub fn refused_steps(&self) -> Vec<String> {
        self.lock().refused_steps.clone()
    }

    /// What the faults ask of an endpoint's socket, now and as it changes.
    pub fn port(&self, endpoint: usize) -> &Watched<PortState> {
        &self.0.ports[endpoint]
    }

    /// Every provider's settings.
    pub fn settings(&self) -> Vec<Arc<Settings>> {
        self.lock().providers.iter().map(|provider| provider.settings.clone()).collect()
    }

    /// The settings of a chain's providers while nothing is set.
    pub fn healthy(&self, chain: usize) -> Arc<Settings> {
        self.lock().chains[chain].healthy.clone()
    }

    /// The settings that apply at an endpoint.
    pub fn settings_at(&self, endpoint: usize) -> Arc<Settings> {
        let state = self.lock();
        state.applying(endpoint, &state.providers[self.topology().endpoints[endpoint].provider].settings)
    }

    /// Reads every provider's call log at one moment.
    pub fn with_logs<T>(&self, read: impl FnOnce(&[&CallLog]) -> T) -> T {
        read(&self.lock().providers.iter().map(|provider| &provider.log).collect::<Vec<_>>())
    }

    /// Reads the truth about a chain, with no fault, history row or trace event.
    pub fn with_chain<T>(&self, chain: usize, read: impl FnOnce(&mut dyn Chain, &View) -> T) -> T {
        let mut state = self.lock();
        state.sync(chain);
        state.canonically(chain, read)
    }

    /// The tips that a chain's providers have lately answered from, oldest first.
    pub fn served_tips(&self, chain: usize) -> Vec<BlockId> {
        self.lock().chains[chain].served.iter().copied().collect()
    }

    /// When the fields of any of these providers last changed, and whether any is now set.
    pub fn last_change(&self, providers: Range<usize>) -> (Millis, bool) {
        let providers = &self.lock().providers[providers];
        let at = providers.iter().map(|provider| provider.changed_at).max().unwrap_or(0);
        (at, providers.iter().any(|provider| !provider.settings.written.is_empty()))
    }

    /// Adds an event of the caller's to the trace. `fields` is an object with at least one key.
    pub fn record(&self, event: &str, fields: &impl Serialize) {
        self.lock().record(event, fields);
    }

    /// Flushes the trace, and gives its SHA-256 so far. A world with no trace has an empty digest.
    pub fn digest(&self) -> io::Result<String> {
        self.lock().trace.as_mut().map_or(Ok(String::new()), Trace::digest)
    }
}

impl State {
    fn record(&mut self, event: &str, fields: &impl Serialize) {
        if let Some(trace) = &mut self.trace {
            trace.record(self.now, event, fields);
        }
        self.note_event(event, fields);
    }

    fn fire(&mut self, event: Event) {
        match event {
            Event::Step { command, every, times } => {
                if let Err(refusal) = self.apply(&command, "step") {
                    tracing::error!(at_ms = self.now, "a timeline step was refused: {refusal}");
                    self.record("refused", &json!({ "command": command, "why": refusal.message }));
                    self.refused_steps.push(format!("at {}: {refusal}", crate::Span(self.now)));
                } else if times > 1 {
                    self.schedule.add(self.now.saturating_add(every), Event::Step { command, every, times: times - 1 });
                }
            }
            Event::Expiry { provider } => self.expire(provider),
            Event::Block { chain } => self.announce_block(chain),
            Event::Eviction { subscription } => self.evict(subscription),
        }
    }

    /// A provider's settings if their filters let them reach an endpoint, or else the healthy ones.
    fn applying(&self, endpoint: usize, settings: &Arc<Settings>) -> Arc<Settings> {
        let targeted = settings.targets(&self.topology.endpoints[endpoint]);
        if targeted { settings } else { &self.chains[self.topology.provider_at(endpoint).chain].healthy }.clone()
    }

    /// Tells a provider's sockets what its settings now ask of them.
    fn signal_ports(&self, provider: usize) {
        for endpoint in self.topology.providers[provider].endpoints.clone() {
            let faults = &self.applying(endpoint, &self.providers[provider].settings).faults;
            self.ports[endpoint].update(|port| {
                let closed = faults.mode == Mode::PortClosed;
                let changes = port.changes + u64::from(closed != port.closed);
                let idle_close_ms = faults.idle_close_ms.map(u64::from);
                *port = PortState { closed, partitioned: faults.partitioned, idle_close_ms, changes };
            });
        }
    }
}
