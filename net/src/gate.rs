//! A provider's port: it accepts connections, and closes and reopens as the faults ask.

use std::net::IpAddr;
use std::time::Duration;

use chainsim_engine::{PortState, Watched};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::Server;
use crate::transport::{Accepted, Listener, Stream};

/// How long a port may take to reopen.
const REOPEN_WITHIN: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_millis(50);

/// How far a port has followed its [`PortState`].
#[derive(Default)]
pub(crate) struct Gate(Watched<Progress>);

#[derive(Clone, Default, PartialEq)]
struct Progress {
    /// A simulated port is not started until it is called, and then starts in the right state.
    running: bool,
    changes: u64,
    /// Why it has not reopened in time.
    stuck: Option<String>,
}

impl Gate {
    /// Waits for the port to be as `wanted`, or as some later state.
    pub async fn reach(&self, wanted: PortState) -> Result<(), String> {
        let progress = self.0.until(|progress| !progress.running || progress.changes >= wanted.changes).await;
        progress.stuck.map_or(Ok(()), Err)
    }

    /// Whether the port is as `wanted` now.
    pub fn has_reached(&self, wanted: PortState) -> bool {
        let progress = self.0.get();
        !progress.running || (progress.changes == wanted.changes && progress.stuck.is_none())
    }

    /// Says that the port is already listening, so that a command must wait for it even before its task has run.
    pub fn listening() -> Self {
        let gate = Self::default();
        gate.0.update(|progress| progress.running = true);
        gate
    }

    pub async fn run(server: Server, endpoint: usize) {
        let (gate, wanted) = (&server.gates[endpoint], server.model.port(endpoint));
        let port = server.model.topology().endpoints[endpoint].port;
        let _running = Running::mark(gate);
        let partitions = async {
            let mut partitioned = false;
            loop {
                partitioned = wanted.until(|state| state.partitioned != partitioned).await.partitioned;
                server.network.partition(port, partitioned);
            }
        };
        let lives = async {
            // A real port has listened since it was reserved, so it is taken even if it is to be closed at once.
            let mut listener = server.network.listen(port).await.ok();
            loop {
                let state = wanted.get();
                let mut connections = JoinSet::new();
                let stay = async {
                    if state.closed {
                        drop(listener.take());
                        server.network.keep(port);
                        gate.arrive(state, None);
                        return std::future::pending().await;
                    }
                    let listener = match &mut listener {
                        Some(listener) => listener,
                        none => none.insert(gate.reopen(&server, port, state).await),
                    };
                    gate.arrive(state, None);
                    let serve = |stream, peer| crate::http::serve(server.clone(), endpoint, stream, peer);
                    accept_all(listener.as_mut(), &mut connections, serve).await;
                };
                tokio::select! {
                    biased;
                    _ = wanted.until(|next| next.changes != state.changes) => {}
                    () = stay => {}
                }
                // The listener goes first, so that a client whose connection is cut cannot get a new one.
                drop(listener.take());
                connections.shutdown().await;
            }
        };
        tokio::select! {
            biased;
            () = partitions => {}
            () = lives => {}
        }
    }

    fn arrive(&self, state: PortState, stuck: Option<String>) {
        self.0.update(|progress| *progress = Progress { running: true, changes: state.changes, stuck });
    }

    async fn reopen(&self, server: &Server, port: u16, state: PortState) -> Box<dyn Listener> {
        let since = Instant::now();
        loop {
            match server.network.listen(port).await {
                Ok(listener) => return listener,
                Err(error) if since.elapsed() >= REOPEN_WITHIN => self.arrive(state, Some(error.to_string())),
                Err(_) => {}
            }
            sleep(RETRY_AFTER).await;
        }
    }
}

/// Marks a gate as running until its task ends, as it does when a simulator crashes its host.
struct Running<'a>(&'a Gate);

impl<'a> Running<'a> {
    fn mark(gate: &'a Gate) -> Self {
        gate.0.update(|progress| progress.running = true);
        Self(gate)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.0.update(|progress| progress.running = false);
    }
}

/// Serves every connection to a listener, each as a task of `connections`. It never ends.
pub(crate) async fn accept_all<F: Future<Output = ()> + Send + 'static>(
    listener: &mut dyn Listener,
    connections: &mut JoinSet<()>,
    serve: impl Fn(Stream, IpAddr) -> F,
) {
    let mut failing = false;
    loop {
        let accepted = tokio::select! {
            biased;
            Some(_) = connections.join_next() => continue,
            accepted = listener.accept() => accepted,
        };
        match accepted {
            Ok(Accepted { stream, peer, runtime }) => {
                failing = false;
                connections.spawn_on(serve(stream, peer), &runtime);
            }
            Err(error) => {
                if !std::mem::replace(&mut failing, true) {
                    tracing::warn!(
                        "cannot accept a connection: {error}. Each takes a file descriptor, so new ones wait until \
                         others close; `ulimit -n` sets how many there are"
                    );
                }
                sleep(RETRY_AFTER).await;
            }
        }
    }
}

/// Serves a reserved port that no fault can close.
pub(crate) async fn listen_forever<F: Future<Output = ()> + Send + 'static>(
    server: &Server,
    port: u16,
    serve: impl Fn(Stream, IpAddr) -> F,
) {
    match server.network.listen(port).await {
        Ok(mut listener) => accept_all(listener.as_mut(), &mut JoinSet::new(), serve).await,
        Err(error) => tracing::error!("cannot listen on port {port}: {error}"),
    }
}
