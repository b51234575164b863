//! The proxy's control port. No route can write to the store, so whatever is in it, the router put there.

use std::sync::Arc;

use redis::RedisError;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Counters, NAME, Proxy, State};
use crate::control::{Answer, Asked};

const READS: &[&str] = &["keys", "state"];
const COMMANDS: &[&str] = &["counters/reset", "cutoff", "flush", "latency", "restore"];

impl Proxy {
    pub(super) async fn answer(self: Arc<Self>, asked: Asked) -> Answer {
        let action = match (asked.path.trim_end_matches('/'), asked.is_get) {
            ("/health", true) => return Answer::ok(&json!({ "status": "ok", "stores": [NAME] })),
            ("/resp", true) => return Answer::ok(&json!({ "stores": [NAME] })),
            (path, _) if let Some(action) = path.strip_prefix("/resp/") => action,
            _ => return Answer::error(404, "unknown path"),
        };
        if let Some(other) = asked.query.get("store").filter(|store| *store != NAME) {
            return Answer::new(404, &json!({ "error": format!("unknown RESP store '{other}'"), "stores": [NAME] }));
        }
        let pattern = asked.query.get("pattern").map_or("*", String::as_str);
        match (action, asked.is_get) {
            ("state", true) => self.state().await,
            ("keys", true) => self.keys(pattern).await.unwrap_or_else(|error| self.unreachable(&error)),
            ("flush", false) => self.flush(pattern).await.unwrap_or_else(|error| self.unreachable(&error)),
            ("cutoff", false) => self.cut_off(asked.body.get("kind").unwrap_or(&Value::Null)).await,
            ("restore", false) => {
                self.access.update(|access| access.state = State::Forwarding);
                self.done("restored")
            }
            ("latency", false) => match asked.body.get("ms").and_then(Value::as_u64) {
                Some(ms) => {
                    self.access.update(|access| access.latency_ms = ms);
                    self.done("latency set")
                }
                None => Answer::error(400, "latency needs ms: a whole number of milliseconds, never negative"),
            },
            ("counters/reset", false) => {
                *self.counters.lock() = Counters::default();
                self.done("counters reset")
            }
            (_, is_get) => {
                let actions = if is_get { READS } else { COMMANDS };
                Answer::new(404, &json!({ "error": format!("unknown action '{action}'"), "actions": actions }))
            }
        }
    }

    fn done(&self, status: &str) -> Answer {
        Answer::ok(&json!({ "status": status, "proxy": self.describe() }))
    }

    /// Never an empty list, which a test would take for an empty store.
    fn unreachable(&self, error: &RedisError) -> Answer {
        let target = self.store.target();
        let error = format!("cannot reach the RESP store at {target}: {error}");
        Answer::new(503, &json!({ "error": error, "store": NAME, "target": target, "read": "failed" }))
    }

    async fn state(&self) -> Answer {
        let reachable = self.store.ping().await.is_ok();
        let mut state = self.describe();
        state["store_reachable"] = reachable.into();
        Answer::ok(&state)
    }

    async fn keys(&self, pattern: &str) -> Result<Answer, RedisError> {
        let (entries, target) = (self.store.entries(pattern).await?, self.store.target());
        let count = entries.len();
        Ok(Answer::ok(
            &json!({ "store": NAME, "target": target, "pattern": pattern, "count": count, "entries": entries }),
        ))
    }

    async fn flush(&self, pattern: &str) -> Result<Answer, RedisError> {
        let (removed, target) = (self.store.remove(pattern).await?, self.store.target());
        Ok(Answer::ok(
            &json!({ "status": "flushed", "store": NAME, "target": target, "pattern": pattern, "removed": removed }),
        ))
    }

    /// An `error` cut-off answers once every connection has closed.
    async fn cut_off(&self, kind: &Value) -> Answer {
        let Some(state) = State::deserialize(kind).ok().filter(|state| *state != State::Forwarding) else {
            let error = match kind {
                Value::Null => "cut-off needs a kind".into(),
                _ => format!("unknown cut-off kind {kind}; expected one of timeout, error"),
            };
            return Answer::new(400, &json!({ "error": error, "expected": ["timeout", "error"] }));
        };
        self.access.update(|access| {
            access.state = state;
            access.cuts += u64::from(state == State::Error);
        });
        tokio::select! {
            biased;
            _ = self.access.until(|access| access.state != State::Error) => {}
            _ = self.live_connections.until(|live| *live == 0) => {}
        }
        self.done("cut off")
    }
}
