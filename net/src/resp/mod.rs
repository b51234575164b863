//! The RESP proxy: a relay between a router and its Redis or Valkey, which a test can cut off or slow down.

mod relay;
mod routes;
mod store;

use std::io;
use std::sync::Arc;

use chainsim_engine::{Millis, Object, Reset, Watched};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use store::Store;

use crate::gate::listen_forever;
use crate::sidecar::Sidecar;
use crate::transport::Network;
use crate::{CONTROL_HOST, Server, control};

const NAME: &str = "primary";
const CONTROL_PORT: u16 = 19101;
const PROXY_PORT: u16 = 19102;

pub(crate) struct Proxy {
    control_port: u16,
    port: u16,
    store: Store,
    access: Watched<Access>,
    live_connections: Watched<u64>,
    counters: Mutex<Counters>,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Access {
    state: State,
    latency_ms: Millis,
    /// Counts the `error` cut-offs, so that one which is undone at once still closes every connection.
    cuts: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    #[default]
    Forwarding,
    /// Connections are held, and no byte moves.
    Timeout,
    /// Connections are closed.
    Error,
}

#[derive(Default, Serialize)]
struct Counters {
    accepted: u64,
    /// Those that went on to reach the store.
    forwarded: u64,
    /// Those that were not closed as they were accepted.
    carried: u64,
    closed_by_cut_off: u64,
    closed_when_idle: u64,
}

impl Proxy {
    /// Takes its ports. The store is neither called nor looked up until a connection or a route needs it.
    pub fn reserve(network: &dyn Network) -> io::Result<Self> {
        Ok(Self {
            store: Store::from_environment()?,
            control_port: network.reserve(CONTROL_PORT)?,
            port: network.reserve(PROXY_PORT)?,
            access: Watched::default(),
            live_connections: Watched::default(),
            counters: Mutex::default(),
        })
    }

    fn describe(&self) -> Value {
        let Access { state, latency_ms, .. } = self.access.get();
        json!({
            "name": NAME,
            "state": state,
            "target": self.store.target(),
            "live_connections": self.live_connections.get(),
            "latency_ms": latency_ms,
            "counters": *self.counters.lock(),
        })
    }
}

impl Sidecar for Proxy {
    fn launch(self: Arc<Self>, server: &Server) {
        let proxy = self.clone();
        server.launch(CONTROL_HOST, Some(self.control_port), move |server| {
            let (proxy, port) = (proxy.clone(), proxy.control_port);
            async move { control::listen_with(&server, port, move |_, asked| proxy.clone().answer(asked)).await }
        });
        server.launch(CONTROL_HOST, Some(self.port), move |server| {
            let proxy = self.clone();
            async move { listen_forever(&server, proxy.port, |client, _| proxy.clone().serve(server.clone(), client)).await }
        });
    }

    fn reset(&self, reset: &Reset, reply: &mut Object) {
        let restores = reset.faults && reset.pool.is_none();
        self.access.update(|access| {
            access.latency_ms = 0;
            if restores {
                access.state = State::Forwarding;
            }
        });
        reply.insert("resp_proxies".into(), json!([NAME]));
    }

    fn ready_ports(&self) -> Vec<u16> {
        vec![self.control_port, self.port]
    }

    fn urls(&self, server: &Server) -> Vec<(&'static str, String)> {
        let address = server.network.address(CONTROL_HOST);
        vec![
            ("resp_control_url", format!("http://{address}:{}", self.control_port)),
            ("resp_url", format!("redis://{address}:{}", self.port)),
        ]
    }
}
