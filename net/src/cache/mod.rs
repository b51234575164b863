//! The cache-sim: a router's read-only secondary cache, which gives every lookup the answer that a test staged.
//!
//! It speaks gRPC, but each message is JSON.

mod routes;
mod staging;

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use chainsim_engine::{Millis, Object, Reset};
use hyper::body::Incoming;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use staging::{Mode, Staged};
use tonic::Status;

use crate::Server;
use crate::control::{Answer, Asked};
use crate::gate::listen_forever;
use crate::grpc::{self, Reply, serve_unary};
use crate::http::speak_unfaulted;
use crate::sidecar::Sidecar;
use crate::transport::{BoxFuture, Network};

const NAME: &str = "secondary";
const HOST: &str = "cache-secondary";
const PORT: u16 = 19100;
const SERVICE: &str = "/smartrouter.pairing.RelayerCache/";
const LOOKUP: &str = "/smartrouter.pairing.RelayerCache/GetRelay";
/// Far longer than a router waits for a cache.
const HANG_MS: Millis = 2000;
/// A longer lookup is answered, but logged as if it were empty.
const MAX_LOGGED_BYTES: usize = 64 << 10;

pub(crate) struct Cache {
    port: u16,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    staged: Staged,
    calls: VecDeque<Logged>,
    /// Every call since the last reset, those that have left the log too.
    records_total: u64,
}

/// A row of the log, as text: as a tree it could take a hundred times the room.
#[derive(Serialize)]
#[serde(transparent)]
struct Logged {
    #[serde(skip)]
    method: String,
    row: Box<RawValue>,
}

impl Cache {
    pub fn reserve(network: &dyn Network) -> io::Result<Self> {
        Ok(Self { port: network.reserve(PORT)?, state: Mutex::default() })
    }

    fn url(&self, server: &Server) -> String {
        format!("http://{}:{}", server.network.address(HOST), self.port)
    }

    async fn exchange(self: Arc<Self>, server: Server, request: http::Request<Incoming>) -> grpc::Response {
        let path = request.uri().path();
        if path == LOOKUP {
            return serve_unary(request, |message| self.look_up(&server, message)).await;
        }
        if !path.starts_with(SERVICE) {
            return Status::unimplemented("Method not found!").into_http();
        }
        Self::record(&mut self.state.lock(), &server, path, &Value::Null);
        Status::unimplemented(format!("the cache-sim is read-only, and does not serve {path}")).into_http()
    }

    async fn look_up(&self, server: &Server, message: Bytes) -> Reply {
        let logged = Some(&message).filter(|message| message.len() <= MAX_LOGGED_BYTES);
        let lookup = logged.and_then(|message| serde_json::from_slice(message).ok()).unwrap_or_default();
        let (wait_ms, reply) = {
            let mut state = self.state.lock();
            Self::record(&mut state, server, LOOKUP, &lookup);
            let (staged, style) = (&state.staged, server.options.style);
            let reply = match (staged.mode, &staged.entry) {
                (Mode::Error, _) => Err(Status::new((staged.error_status as i32).into(), &staged.error_message)),
                (Mode::Malformed, _) => Ok(staged.malformed_body.clone().into()),
                (Mode::Hit, Some(entry)) => Ok(style.json(entry)),
                _ => Ok(style.json(&staged.miss())),
            };
            (staged.latency_ms.max(if staged.mode == Mode::Hang { HANG_MS } else { 0 }), reply)
        };
        if wait_ms > 0 {
            server.model.clock().sleep(Duration::from_millis(wait_ms)).await;
        }
        reply.and_then(grpc::message)
    }

    fn record(state: &mut State, server: &Server, method: &str, lookup: &Value) {
        let text = |name: &str| lookup[name].as_str().unwrap_or_default();
        let number = |name: &str| lookup[name].as_i64().unwrap_or(0);
        let hash = const_hex::encode(BASE64_STANDARD.decode(text("request_hash")).unwrap_or_default());
        let (finalized, clock) = (lookup["finalized"] == true, server.model.clock());
        let key = || {
            format!(
                "rel:{}:{}:{hash}:{}",
                if finalized { 'f' } else { 't' },
                text("chain_id"),
                number("requested_block")
            )
        };
        state.records_total += 1;
        let row = json!({
            "method": method,
            "chain_id": text("chain_id"),
            "request_hash": hash,
            "requested_block": number("requested_block"),
            "finalized": finalized,
            "seen_block": number("seen_block"),
            "shared_state_id": text("shared_state_id"),
            "blocks_hashes_to_heights": lookup["blocks_hashes_to_heights"].as_array().unwrap_or(&Vec::new()),
            "key": if method == LOOKUP { key() } else { String::new() },
            "mode": state.staged.mode,
            "ts": (clock.epoch() + clock.now()).as_micros() as f64 / 1e6,
        });
        state.calls.push_back(Logged { method: method.into(), row: to_raw_value(&row).expect("a row is JSON") });
        if state.calls.len() > server.model.history_max() {
            state.calls.pop_front();
        }
    }
}

impl Sidecar for Cache {
    fn launch(self: Arc<Self>, server: &Server) {
        server.launch(HOST, Some(self.port), move |server| {
            let cache = self.clone();
            async move {
                let serve = |stream, _| {
                    let (cache, server) = (cache.clone(), server.clone());
                    speak_unfaulted(stream, move |request| cache.clone().exchange(server.clone(), request))
                };
                listen_forever(&server, cache.port, serve).await;
            }
        });
    }

    fn route<'a>(&'a self, server: &'a Server, asked: &'a Asked) -> BoxFuture<'a, Option<Answer>> {
        Box::pin(self.control(server, asked))
    }

    fn urls(&self, server: &Server) -> Vec<(&'static str, String)> {
        vec![("cache_url", self.url(server))]
    }

    /// A cache belongs to no pool, so a reset of one pool leaves it alone.
    fn reset(&self, reset: &Reset, reply: &mut Object) {
        if reset.pool.is_some() {
            return;
        }
        let mut state = self.state.lock();
        if reset.faults {
            state.staged = Staged::default();
        }
        if reset.history {
            state.calls.clear();
        }
        reply.insert("caches".into(), json!([NAME]));
    }
}
