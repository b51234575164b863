//! The cache-sim's routes on the control port.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};
use tonic::Code;

use super::{Cache, LOOKUP, Logged, NAME, State};
use crate::control::{Answer, Asked};
use crate::{Server, grpc};

const WRITE: &str = "/smartrouter.pairing.RelayerCache/SetRelay";
const PROBE_WITHIN: Duration = Duration::from_secs(5);

#[derive(serde::Serialize)]
struct Log<'a> {
    cache: &'a str,
    count: usize,
    calls: &'a VecDeque<Logged>,
}

impl Cache {
    pub(super) async fn control(&self, server: &Server, asked: &Asked) -> Option<Answer> {
        if asked.is_get && asked.path == "/caches" {
            return Some(Answer::ok(&json!({ "caches": [self.summary()], "count": 1 })));
        }
        let path = asked.path.strip_prefix("/cache/")?;
        let (name, action) = path.split_once('/').unwrap_or((path, ""));
        if name != NAME {
            let error = format!("no cache-sim is named '{name}'; there is '{NAME}'");
            return Some(Answer::new(404, &json!({ "error": error, "caches": [NAME] })));
        }
        let status = match (asked.is_get, action) {
            (true, "") => return Some(Answer::ok(&self.summary())),
            (true, "calls") => {
                let calls = &self.state.lock().calls;
                return Some(Answer::ok(&Log { cache: NAME, count: calls.len(), calls }));
            }
            (false, "selftest-write") => return Some(self.selftest_write(server).await),
            (false, "entry") => match self.state.lock().staged.stage(&asked.body, server.options.style) {
                Ok(()) => "staged",
                Err(refusal) => return Some(refusal.into()),
            },
            (false, "reset") => {
                *self.state.lock() = State::default();
                "reset"
            }
            (false, "calls/clear") => {
                self.state.lock().calls.clear();
                "calls cleared"
            }
            _ => return None,
        };
        Some(Answer::ok(&json!({ "status": status, "cache": self.summary() })))
    }

    fn summary(&self) -> Value {
        let State { staged, calls, .. } = &*self.state.lock();
        let lookups = calls.iter().filter(|call| call.method == LOOKUP).count();
        json!({
            "name": NAME,
            "mode": staged.mode,
            "latency_ms": staged.latency_ms,
            "has_entry": staged.entry.is_some(),
            "seen_block": staged.seen_block,
            "calls": lookups,
            "other_method_calls": calls.len() - lookups,
        })
    }

    /// Sends the cache-sim a write through its own port, to show that its log would hold a router's.
    async fn selftest_write(&self, server: &Server) -> Answer {
        let failed =
            |status, why: String| Answer::new(status, &json!({ "error": why, "cache": NAME, "method": WRITE }));
        let Ok(url) = self.url(server).parse() else {
            return failed(502, "the cache-sim has no address to call".into());
        };
        let before = self.state.lock().records_total;
        let client = grpc::Client::new(server.connector("selftest-write"));
        let probe = client.call(url, WRITE, tonic::Request::new(Bytes::from_static(b"{}")));
        match tokio::time::timeout(PROBE_WITHIN, probe).await {
            Ok(Err(status)) if status.code() == Code::Unimplemented => {}
            Ok(Ok(_)) => return failed(500, "the cache-sim served a write".into()),
            Ok(Err(status)) => return failed(502, format!("the write never reached the cache-sim: {status}")),
            Err(_) => return failed(502, "the write never reached the cache-sim: it timed out".into()),
        }
        let state = self.state.lock();
        let recorded: Vec<_> = state.calls.iter().filter(|call| call.method == WRITE).collect();
        if state.records_total <= before || recorded.is_empty() {
            return failed(500, "the cache-sim refused the write, but its log did not keep it".into());
        }
        Answer::ok(&json!({
            "status": "the call record can see a call that is not a read",
            "cache": NAME,
            "method": WRITE,
            "refused_with": "UNIMPLEMENTED",
            "records_total_before": before,
            "records_total_after": state.records_total,
            "recorded": recorded,
        }))
    }
}
