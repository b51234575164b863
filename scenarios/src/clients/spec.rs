//! A client, as a scenario file gives it.

use std::num::{NonZeroU32, NonZeroUsize};

use chainsim_engine::topology::Interface;
use chainsim_engine::{Object, Span};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A client that makes one call over and over, or holds one subscription.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ClientSpec {
    /// The pool whose providers it calls. With `url`, the pool that stands behind that router.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool: Option<String>,
    /// A router outside, `http://` or `ws://`, which needs real ports.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// What a `url` speaks; by default its pool's interface, or JSON-RPC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interface: Option<Interface>,
    /// Calls over the providers' WebSocket ports.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub websocket: bool,
    /// In JSON-RPC `{method, params}`, or a list of them for a batch. In gRPC `{method, params}` too. In REST, and
    /// Tendermint by URL, `{get: path}` or `{post: path, body}`.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub call: Value,
    /// In place of `call`: the `{method, params}` that opens a subscription. Each push counts as a call.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub subscribe: Value,
    /// In place of `call`, on Ethereum: reads the logs that match this filter, range by range, as the head rises.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follow_logs: Option<Object>,
    /// In place of `call`, on Ethereum: sends transfers from this development account, 0 to 9.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub send_from: Option<usize>,
    /// Your own Rust code plays this client, and reports what it receives.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub own: bool,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub headers: IndexMap<String, String>,
    /// When it makes its first call.
    pub start: Span,
    /// The time from the start of one call to the start of the next; `0s` is back to back.
    pub every: Span,
    /// Stops after this many calls, or pushes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    /// For each attempt.
    pub timeout: Span,
    /// Each is on the next provider.
    pub attempts: NonZeroU32,
    /// Begins the next attempt when the last has been silent this long, and takes the first result to come.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hedge_after: Option<Span>,
    /// Asks every provider at once, and takes the first result that this many of them give.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quorum: Option<NonZeroUsize>,
    /// Begins each call one provider further on, and not always with the first.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rotate: bool,
    /// Speaks HTTP/2 with prior knowledge.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub http2: bool,
}

impl ClientSpec {
    pub(super) fn needs_websocket(&self) -> bool {
        self.websocket || !self.subscribe.is_null()
    }
}

impl Default for ClientSpec {
    fn default() -> Self {
        Self {
            pool: None,
            url: None,
            interface: None,
            websocket: false,
            call: Value::Null,
            subscribe: Value::Null,
            follow_logs: None,
            send_from: None,
            own: false,
            headers: IndexMap::new(),
            start: Span(0),
            every: Span(1000),
            count: None,
            timeout: Span(10_000),
            attempts: NonZeroU32::MIN,
            hedge_after: None,
            quorum: None,
            rotate: false,
            http2: false,
        }
    }
}
