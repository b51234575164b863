//! What history keeps of one call.

use std::sync::Arc;
use std::time::Duration;

use serde::ser::{Error, SerializeMap};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use smallvec::SmallVec;

use crate::Millis;

/// How a request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    InFlight,
    Success,
    Error,
    RateLimit,
    Down,
    Hang,
    DropConnection,
    NotFound,
    ParseError,
}

impl Status {
    pub const NAMES: [&str; 9] =
        ["in_flight", "success", "error", "rate_limit", "down", "hang", "drop_connection", "not_found", "parse_error"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// A request's headers with their names as sent, in one allocation that the rows of a connection can share.
#[derive(Clone, Debug, Default)]
pub struct Headers(Arc<str>);

impl Headers {
    pub fn new<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Self {
        let mut text = String::new();
        for (name, value) in pairs {
            text.extend([name, ":", &String::from_utf8_lossy(value), "\n"]);
        }
        Self(text.into())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.lines().filter_map(|line| line.split_once(':'))
    }

    /// The last value of a header, whatever the case of its name.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().filter(|(sent, _)| sent.eq_ignore_ascii_case(name)).last().map(|(_, value)| value)
    }
}

/// A call as text: its method, and the JSON of its id and parameters. As a tree it could take forty times the room.
#[derive(Clone, Debug)]
pub struct Logged {
    /// Mostly in place: a row is often dropped by another thread than made it, which allocators do slowly.
    text: SmallVec<[u8; 96]>,
    id_at: u16,
    params_at: u16,
}

impl Logged {
    /// A call larger than this is logged without its parameters.
    const MAX_BYTES: usize = 16 << 10;
    /// Of such a call, the most that is kept of its method, and the longest id that is kept.
    const MAX_NAME_BYTES: usize = 256;

    pub(crate) fn new(method: &str, id: &Value, params: &Value) -> Self {
        let mut text = SmallVec::from_slice(method.as_bytes());
        let [id_at, params_at] = [id, params].map(|part| {
            let at = text.len();
            serde_json::to_writer(&mut text, part).expect("a value is JSON");
            at
        });
        if text.len() > Self::MAX_BYTES {
            let id = if params_at - id_at > Self::MAX_NAME_BYTES { &Value::Null } else { id };
            return Self::new(&method[..method.floor_char_boundary(Self::MAX_NAME_BYTES)], id, &Value::Null);
        }
        Self { text, id_at: id_at as u16, params_at: params_at as u16 }
    }

    /// Stands for a call that is still on its way.
    pub(crate) fn unknown() -> Self {
        Self::new("", &Value::Null, &Value::Null)
    }

    fn part(&self, from: usize, to: usize) -> &str {
        str::from_utf8(&self.text[from..to]).expect("each part was written as text")
    }

    pub fn method(&self) -> &str {
        self.part(0, self.id_at.into())
    }

    pub fn id(&self) -> JsonText<'_> {
        JsonText(self.part(self.id_at.into(), self.params_at.into()))
    }

    pub fn params(&self) -> JsonText<'_> {
        JsonText(self.part(self.params_at.into(), self.text.len()))
    }
}

/// As a [`Call`](crate::Call) is written.
impl Serialize for Logged {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("method", self.method())?;
        for (key, json) in [("id", self.id()), ("params", self.params())] {
            if json != JsonText::NULL {
                map.serialize_entry(key, &json)?;
            }
        }
        map.end()
    }
}

/// Compact JSON, which is serialized as the value that it spells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JsonText<'a>(pub &'a str);

impl JsonText<'_> {
    pub const NULL: Self = Self("null");
}

impl Serialize for JsonText<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(self.0).map_err(S::Error::custom)?.serialize(serializer)
    }
}

/// What only some surfaces know of a request.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub deadline_remaining_ms: Option<u64>,
    pub body_len: Option<usize>,
    pub body_sha256: Option<[u8; 32]>,
    pub path: Option<Box<str>>,
}

impl Details {
    pub fn of_body(body: &[u8]) -> Self {
        Self { body_len: Some(body.len()), body_sha256: Some(Sha256::digest(body).into()), ..Self::default() }
    }
}

/// One call that a provider received, or one push that it sent.
#[derive(Clone, Debug)]
pub struct Row {
    /// Orders the rows of all providers.
    pub serial: u64,
    pub at: Duration,
    pub endpoint: usize,
    pub call: Logged,
    /// The provider did not read the call: it is still in flight, or the provider is down.
    pub unread: bool,
    pub status: Status,
    pub grpc_status: Option<&'static str>,
    pub latency_ms: Millis,
    /// The height that the provider answered from.
    pub tip: Option<u64>,
    pub headers: Headers,
    pub details: Option<Arc<Details>>,
    /// The fields that touched the reply.
    pub causes: Vec<&'static str>,
}

impl Row {
    pub(crate) fn new(at: Duration, endpoint: usize, headers: Headers, call: Logged, status: Status) -> Self {
        let (grpc_status, tip, details, causes) = Default::default();
        let unread = status == Status::InFlight;
        Self {
            serial: 0,
            at,
            endpoint,
            call,
            unread,
            status,
            grpc_status,
            latency_ms: 0,
            tip,
            headers,
            details,
            causes,
        }
    }

    /// The bytes whose number its sender chose.
    pub(super) fn weight(&self) -> usize {
        let path = self.details.as_ref().and_then(|details| details.path.as_deref());
        self.call.text.len() + self.headers.0.len() + path.map_or(0, str::len)
    }
}
