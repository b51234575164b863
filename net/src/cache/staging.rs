//! What a test stages for the cache-sim's next lookups.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chainsim_engine::{Millis, Object, Refusal, grpc, parse};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Style;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mode {
    Hit,
    Miss,
    Error,
    Hang,
    Malformed,
}

pub(super) struct Staged {
    pub mode: Mode,
    pub latency_ms: Millis,
    /// The reply of a hit.
    pub entry: Option<Value>,
    pub seen_block: i64,
    pub error_status: i64,
    pub error_message: String,
    pub malformed_body: String,
}

impl Default for Staged {
    fn default() -> Self {
        Self {
            mode: Mode::Miss,
            latency_ms: 0,
            entry: None,
            seen_block: 0,
            error_status: grpc::UNAVAILABLE,
            error_message: "cache-sim: injected error".into(),
            malformed_body: "{not json".into(),
        }
    }
}

/// The body of `POST /cache/<name>/entry`. What it leaves out stays as it was, but for the mode and the latency.
#[derive(Deserialize)]
struct Staging {
    mode: Option<Mode>,
    entry: Option<Object>,
    latency_ms: Option<Millis>,
    seen_block: Option<i64>,
    error_status: Option<String>,
    error_message: Option<String>,
    malformed_body: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    #[serde(default = "empty")]
    data: Option<String>,
    result: Value,
    error: Value,
    #[serde(default = "empty")]
    sig: Option<String>,
    sig_blocks: Option<String>,
    finalized_blocks_hashes: Option<String>,
    latest_block: i64,
    metadata: Vec<Value>,
    optional_metadata: Vec<Value>,
    seen_block: i64,
    blocks_hashes_to_heights: Vec<Value>,
    is_node_error: Option<bool>,
    status_code: i64,
}

fn empty() -> Option<String> {
    Some(String::new())
}

impl Staged {
    pub fn stage(&mut self, body: &Object, style: Style) -> Result<(), Refusal> {
        let staging: Staging = parse(&body.clone().into())?;
        let mode = staging.mode.unwrap_or(Mode::Hit);
        if mode == Mode::Hit && staging.entry.is_none() {
            return Err(Refusal::of("entry", "mode 'hit' needs an entry; for no answer, use mode 'miss'"));
        }
        let status = |name: String| {
            let names = grpc::ALL[1..].iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
            let why = format!("unknown error_status '{name}': it is a gRPC status other than OK, one of {names}");
            grpc::failure(&name.into()).ok_or_else(|| Refusal::of("error_status", why))
        };
        let error_status = staging.error_status.map(status).transpose()?;
        let entry = staging.entry.map(|entry| hit(entry, style)).transpose()?;
        let earlier = std::mem::take(self);
        *self = Self {
            mode,
            latency_ms: staging.latency_ms.unwrap_or(0),
            entry: entry.or(earlier.entry),
            seen_block: staging.seen_block.unwrap_or(earlier.seen_block),
            error_status: error_status.unwrap_or(earlier.error_status),
            error_message: staging.error_message.unwrap_or(earlier.error_message),
            malformed_body: staging.malformed_body.unwrap_or(earlier.malformed_body),
        };
        Ok(())
    }

    /// A real cache says "not found" with a reply that holds none.
    pub fn miss(&self) -> Value {
        envelope(Value::Null, &Entry { seen_block: self.seen_block, ..Entry::default() })
    }
}

fn hit(written: Object, style: Style) -> Result<Value, Refusal> {
    let payloads: Vec<_> = ["data", "result", "error"].into_iter().filter(|key| written.contains_key(*key)).collect();
    let mut entry: Entry = parse(&written.into()).map_err(|refusal| refusal.under("entry"))?;
    let wrapped = |key: &str, value: &Value| Some(style.json(&json!({ "jsonrpc": "2.0", "id": 0, key: value })));
    let data = match payloads[..] {
        ["result"] => wrapped("result", &entry.result),
        ["error"] => {
            entry.is_node_error.get_or_insert(true);
            wrapped("error", &entry.error)
        }
        [one, other, ..] => {
            return Err(Refusal::of(
                "entry",
                format!("an entry has one payload, but this has both '{one}' and '{other}'"),
            ));
        }
        _ => entry.data.take().map(Into::into),
    };
    let bytes = |text: &Option<String>| text.as_ref().map(|text| BASE64_STANDARD.encode(text));
    let reply = json!({
        "data": data.map(|data| BASE64_STANDARD.encode(data)),
        "sig": bytes(&entry.sig),
        "latest_block": entry.latest_block,
        "finalized_blocks_hashes": bytes(&entry.finalized_blocks_hashes),
        "sig_blocks": bytes(&entry.sig_blocks),
        "metadata": entry.metadata,
    });
    Ok(envelope(reply, &entry))
}

fn envelope(reply: Value, entry: &Entry) -> Value {
    // Go writes a list that was never filled as null.
    let list = |items: &[Value]| if items.is_empty() { Value::Null } else { items.into() };
    json!({
        "reply": reply,
        "optional_metadata": list(&entry.optional_metadata),
        "seen_block": entry.seen_block,
        "blocks_hashes_to_heights": list(&entry.blocks_hashes_to_heights),
        "is_node_error": entry.is_node_error.unwrap_or(false),
        "status_code": entry.status_code,
    })
}
