//! What a surface hands the model, and what it gets back to encode and deliver.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::chain::{Failure, Payload};
use crate::faults::{DropAt, Entry, Limit, Settings};
use crate::{Details, Headers, Held, Millis, Outbox, Status};

/// One question to a provider, decoded from whatever protocol carried it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    /// What history shows and `responses` is keyed by; on REST, `<VERB> <path template>`.
    pub method: String,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub id: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub params: Value,
    #[serde(skip_serializing_if = "Intent::is_ordinary")]
    pub intent: Intent,
}

impl Call {
    pub fn new(method: impl Into<String>, params: Value) -> Self {
        Self { method: method.into(), params, ..Self::default() }
    }

    /// The method whose answer it gets: its own, but that a REST `HEAD` is its `GET`.
    pub fn key(&self) -> Cow<'_, str> {
        self.method.strip_prefix("HEAD /").map_or(Cow::from(&self.method), |route| format!("GET /{route}").into())
    }

    /// Stands for bytes that the surface could not read, and will itself refuse. History shows these two values.
    pub fn unreadable(method: &str, status: Status) -> Self {
        Self { method: method.into(), intent: Intent::Unreadable(status), ..Self::default() }
    }
}

/// What a call is for, where it is not simply a question to the chain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Intent {
    #[default]
    Ordinary,
    /// Meets no fault but `down`.
    Unreadable(Status),
    /// A WebSocket upgrade: it meets the modes, and is logged only when one of them refuses it.
    Handshake,
    /// `push` is the method that history gives this subscription's pushes.
    Subscribe {
        ids: IdStyle,
        push: Cow<'static, str>,
    },
    Unsubscribe(IdStyle),
}

impl Intent {
    fn is_ordinary(&self) -> bool {
        *self == Self::Ordinary
    }
}

/// How a protocol names its subscriptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IdStyle {
    /// `0x` and 32 hex digits.
    Hex,
    Number,
    /// By the parameters that opened them; the client never sees an id.
    Query,
}

/// The calls that arrived together.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    One(Call),
    Batch(Vec<Call>),
}

/// How a request reached a provider.
#[derive(Default)]
pub struct Arrival {
    pub endpoint: usize,
    pub headers: Headers,
    /// More keys for its history rows.
    pub details: Option<Arc<Details>>,
    /// Set when the headers came ahead of the body.
    pub admission: Option<Admission>,
    /// Where its subscriptions' pushes go.
    pub outbox: Option<Outbox>,
}

/// A request whose body is still to come: its open history row, and the settings that it started with.
pub struct Admission {
    pub(crate) row: u64,
    pub(crate) settings: Arc<Settings>,
    /// The provider is down, and will not wait for the body.
    pub down: bool,
}

/// What a provider does about a request.
pub struct Response {
    /// When the request was decided, on the model's clock. Waits count from here.
    pub at: Duration,
    /// The wait before the first byte.
    pub latency_ms: Millis,
    /// The shapes of faults, and how the reply is to be corrupted and paced.
    pub settings: Arc<Settings>,
    /// One for each call, in the order to send them; or one alone, when an outcome ends the whole request.
    pub replies: Vec<Reply>,
    /// The calls whose replies [`Model::conclude`](crate::Model::conclude) has yet to replace.
    pub held: Vec<Held>,
}

pub struct Reply {
    /// The call's position in the request.
    pub index: usize,
    /// The call's id.
    pub id: Value,
    pub outcome: Outcome,
    /// The status of an error or of a canned body; for a success, the provider's `http_status`.
    pub http_status: u16,
    /// The `responses` entry that matched.
    pub entry: Option<Arc<Entry>>,
    /// The height of the node that answered, if one did.
    pub tip: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// The port closed before the request was read.
    Closed,
    Down,
    Hang,
    Drop(DropAt),
    RateLimit(Limit),
    BatchTooLarge,
    /// The `error` mode, or a lost roll.
    Error {
        code: Value,
        message: String,
    },
    /// The entry's `body` or `raw` is the reply.
    Canned,
    /// The surface refuses what it could not read.
    Unreadable,
    Result(Payload),
    /// The chain's own error, or the one that an entry gives.
    Failure(Failure),
}
