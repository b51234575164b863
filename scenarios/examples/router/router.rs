//! A small router for three Ethereum providers, of which one is sound and at most one lies. When it cannot tell what
//! is true, it gives an error. Each [`Bug`] takes one of its defences away.

use std::cell::Cell;
use std::time::Duration;

use bytes::Bytes;
use chainsim::{Connector, Value, json};
use futures_util::future::join_all;
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::Client;
use tokio::time::{Instant, timeout_at};

const TIMEOUT: Duration = Duration::from_secs(2);
/// How long a provider is left alone after a 429.
const REST: Duration = Duration::from_secs(3);
/// How far the highest head may be from the one that is given out.
const MAX_SPREAD: u64 = 2;

/// Each is of a kind that real clients have had.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bug {
    /// It forgets the head that it gave last, and so follows its providers backwards.
    ForgetsHead,
    /// It takes the highest head for the freshest, whichever chain that is on.
    TrustsHighestHead,
    /// It believes the first provider that has an answer about logs.
    TrustsFirstLogs,
    /// It pairs a batch's replies with its calls by position, and not by id.
    PairsByPosition,
    /// It takes every 429 for a spent quota, and never returns to that provider.
    BansForGood,
    /// Its timeout covers a reply's headers, and not its body.
    TimesOnlyHeaders,
}

impl Bug {
    pub const ALL: [Self; 6] = [
        Self::ForgetsHead,
        Self::TrustsHighestHead,
        Self::TrustsFirstLogs,
        Self::PairsByPosition,
        Self::BansForGood,
        Self::TimesOnlyHeaders,
    ];
}

struct Provider {
    url: String,
    rests_until: Cell<Instant>,
}

pub struct Router {
    http: Client<Connector, Full<Bytes>>,
    providers: Vec<Provider>,
    head: Cell<u64>,
    bug: Option<Bug>,
}

impl Router {
    pub fn new(http: Client<Connector, Full<Bytes>>, urls: Vec<String>, bug: Option<Bug>) -> Self {
        let providers = urls.into_iter().map(|url| Provider { url, rests_until: Instant::now().into() }).collect();
        Self { http, providers, head: Cell::new(0), bug }
    }

    fn has(&self, bug: Bug) -> bool {
        self.bug == Some(bug)
    }

    /// Answers `{method, params}`, or a list of them.
    pub async fn call(&self, call: &Value) -> Result<Value, &'static str> {
        let awake = self.providers.iter().filter(|provider| provider.rests_until.get() <= Instant::now());
        let replies = join_all(awake.map(|provider| self.ask(provider, call))).await;
        let replies: Vec<Vec<Value>> = replies.into_iter().flatten().collect();
        let results: Vec<Value> = replies.iter().filter_map(|envelopes| results(call, envelopes)).collect();
        match call["method"].as_str() {
            Some("eth_blockNumber") => self.head(&results),
            Some("eth_sendRawTransaction") => acknowledged(&replies, &results),
            Some("eth_getLogs") if self.has(Bug::TrustsFirstLogs) => results.first().cloned().ok_or("no answer"),
            _ => agreed(&results),
        }
    }

    /// A provider's envelope for each call, if it sends JSON in time.
    async fn ask(&self, provider: &Provider, call: &Value) -> Option<Vec<Value>> {
        let envelope = |(id, call): (usize, &Value)| json!({ "jsonrpc": "2.0", "id": id, "method": call["method"], "params": call["params"] });
        let body = match call.as_array() {
            Some(batch) => batch.iter().enumerate().map(envelope).collect(),
            None => envelope((0, call)),
        };
        let request = http::Request::post(&provider.url).header("content-type", "application/json");
        let deadline = Instant::now() + TIMEOUT;
        let reply =
            timeout_at(deadline, self.http.request(request.body(body.to_string().into()).ok()?)).await.ok()?.ok()?;
        if reply.status() == 429 {
            let rest = if self.has(Bug::BansForGood) { Duration::from_secs(30 * 86_400) } else { REST };
            provider.rests_until.set(Instant::now() + rest);
        }
        let body = match reply.into_body().collect() {
            body if self.has(Bug::TimesOnlyHeaders) => body.await,
            body => timeout_at(deadline, body).await.ok()?,
        };
        let mut envelopes = match serde_json::from_slice(&body.ok()?.to_bytes()).ok()? {
            Value::Array(envelopes) => envelopes,
            envelope => vec![envelope],
        };
        if !self.has(Bug::PairsByPosition) {
            envelopes.sort_by_key(|envelope| envelope["id"].as_u64());
        }
        Some(envelopes)
    }

    /// The highest head that two providers have. A claim far above it is a lie, or else shows that both lag.
    fn head(&self, results: &[Value]) -> Result<Value, &'static str> {
        let mut claims: Vec<u64> = results.iter().filter_map(quantity).collect();
        claims.sort_unstable();
        let head = match claims[..] {
            [.., highest] if self.has(Bug::TrustsHighestHead) => highest,
            [.., second, highest] if highest - second <= MAX_SPREAD => second,
            _ => return Err("the providers do not agree on the head"),
        };
        self.head.set(if self.has(Bug::ForgetsHead) { head } else { head.max(self.head.get()) });
        Ok(format!("{:#x}", self.head.get()).into())
    }
}

pub fn quantity(value: &Value) -> Option<u64> {
    u64::from_str_radix(value.as_str()?.strip_prefix("0x")?, 16).ok()
}

/// The result, or for a batch the list of them. A null is none: that provider lacks what was asked for.
fn results(call: &Value, envelopes: &[Value]) -> Option<Value> {
    let results = envelopes.iter().map(|envelope| envelope.get("result").filter(|result| !result.is_null()).cloned());
    let mut results = results.collect::<Option<Vec<_>>>()?;
    match call.as_array() {
        Some(batch) => (results.len() == batch.len()).then(|| results.into()),
        None => results.pop(),
    }
}

fn agreed(results: &[Value]) -> Result<Value, &'static str> {
    let seconded = |result: &&Value| results.iter().filter(|other| other == result).count() >= 2;
    results.iter().find(seconded).cloned().ok_or("no two providers agree")
}

/// A transaction is safe with two providers. One that has it from another says so with an error.
fn acknowledged(replies: &[Vec<Value>], results: &[Value]) -> Result<Value, &'static str> {
    let has_it = |envelope: &&Value| {
        let error = envelope["error"]["message"].as_str().unwrap_or_default();
        envelope["result"].is_string() || error.starts_with("already known") || error.starts_with("nonce too low")
    };
    let hash = results.iter().find(|result| result.is_string()).cloned();
    hash.filter(|_| replies.iter().flatten().filter(has_it).count() >= 2).ok_or("no two providers took it")
}
