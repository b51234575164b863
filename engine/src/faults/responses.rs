//! `responses`: replies and faults for single methods.

use std::sync::Arc;

use indexmap::IndexMap;
use json_patch::PatchOperation;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{DropAt, ErrorCode, HttpStatus, Mode, Probability, fields_of};
use crate::chain::Failure;
use crate::chance::Stream;
use crate::topology::Interface;
use crate::{Call, Intent, Millis, Object, Refusal, parse, unknown_name};

/// Each copy can double a reply, and each operation can deepen it by the length of its path.
const MAX_PATCH_OPERATIONS: usize = 64;
const MAX_PATCH_COPIES: usize = 8;
const MAX_PATCH_DEPTH: usize = 16;

/// What `responses` says of one method.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    /// The entry applies only to calls whose parameters hold these. A null matches anything.
    pub params: Value,
    /// The entry applies only to this share of the calls.
    pub probability: Option<Probability>,

    #[serde(deserialize_with = "crate::even_null")]
    pub result: Option<Value>,
    /// With `error_stub`, the stub's error.
    pub error: Option<Value>,
    pub error_stub: Option<String>,
    /// Replaces the text of an `error_stub`.
    pub message: Option<String>,
    /// A JSON Patch for the whole reply.
    pub patch: Option<json_patch::Patch>,
    /// The whole reply, as JSON.
    #[serde(deserialize_with = "crate::even_null")]
    pub body: Option<Value>,
    /// The whole reply, as text of `content_type`.
    pub raw: Option<String>,
    pub content_type: Option<String>,
    pub status: Option<HttpStatus>,

    pub mode: Option<Mode>,
    pub latency_ms: Option<Millis>,
    pub error_probability: Option<Probability>,
    pub error_code: Option<ErrorCode>,
    pub error_message: Option<String>,
    pub http_status: Option<HttpStatus>,
    pub drop_at: Option<DropAt>,
    /// How much its `error`, `message`, `body` and `patch` add to a reply.
    #[serde(skip)]
    pub(crate) bytes: usize,
    /// Whether it is an entry of `default`.
    #[serde(skip)]
    pub is_default: bool,
}

/// Entries by method; of a method's entries, the first that matches applies. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Responses(Arc<IndexMap<String, Vec<Arc<Entry>>>>);

impl Responses {
    pub(super) fn parse(
        written: &Value,
        interface: Interface,
        stubs: &dyn Fn() -> Object,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Refusal> {
        let mut responses = IndexMap::<_, Vec<_>>::new();
        for (place, method, entries) in by_method(written)? {
            let listed = entries.as_array().map_or(std::slice::from_ref(entries), Vec::as_slice);
            for written in listed {
                let entry = Entry::parse(written, &method, interface, stubs, warnings).map_err(|refusal| {
                    Refusal { message: format!("responses['{method}']: {refusal}"), ..refusal }.under(&place)
                })?;
                responses.entry(method.clone()).or_default().push(entry.into());
            }
        }
        Ok(Self(responses.into()))
    }

    /// The first entry written for a name, for a chain that keys entries by parts of a call.
    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.0.get(name)?.first().map(Arc::as_ref)
    }

    /// The entry that a call meets: its method's, or else `default`, which leaves subscriptions alone.
    pub(crate) fn find(&self, call: &Call, stream: &mut Stream) -> Option<Arc<Entry>> {
        let mut applies = |entry: &&Arc<Entry>| {
            holds(&call.params, &entry.params) && entry.probability.is_none_or(|chance| chance.comes_up(stream))
        };
        let key = call.key();
        let names = [Some(&*key), (call.intent == Intent::Ordinary).then_some("default")];
        names.into_iter().filter_map(|name| self.0.get(name?)).flatten().find(&mut applies).cloned()
    }
}

/// Each method with its place in the block and its entries. A REST route is written `[verb, template]`.
fn by_method(written: &Value) -> Result<Vec<(String, String, &Value)>, Refusal> {
    let refusal = || Refusal::new("responses must be an object, or a list of [[verb, path template], entry] pairs");
    match written {
        Value::Object(methods) => Ok(methods.iter().map(|(name, entry)| (name.clone(), name.clone(), entry)).collect()),
        Value::Array(pairs) => (pairs.iter().enumerate())
            .map(|(place, pair)| {
                let Some([key, entry]) = pair.as_array().map(Vec::as_slice) else { return Err(refusal()) };
                let route = <(String, String)>::deserialize(key).map(|(verb, path)| format!("{verb} {path}"));
                Ok((place.to_string(), route.or_else(|_| String::deserialize(key)).map_err(|_| refusal())?, entry))
            })
            .collect(),
        _ => Err(refusal()),
    }
}

/// Whether `params` has all that `pattern` has. Hex text matches in any case.
fn holds(params: &Value, pattern: &Value) -> bool {
    match (pattern, params) {
        (Value::Null, _) => true,
        (Value::Object(pattern), Value::Object(_)) => pattern.iter().all(|(key, part)| holds(&params[key], part)),
        (Value::Array(pattern), Value::Array(_)) => {
            pattern.iter().enumerate().all(|(at, part)| holds(&params[at], part))
        }
        (Value::String(pattern), Value::String(text)) if pattern.starts_with("0x") => {
            pattern.eq_ignore_ascii_case(text)
        }
        _ => pattern == params,
    }
}

fn is_too_large(patch: &[PatchOperation]) -> bool {
    patch.len() > MAX_PATCH_OPERATIONS
        || patch.iter().filter(|operation| matches!(operation, PatchOperation::Copy(_))).count() > MAX_PATCH_COPIES
        || patch.iter().any(|operation| operation.path().count() > MAX_PATCH_DEPTH)
}

impl Entry {
    fn parse(
        written: &Value,
        method: &str,
        interface: Interface,
        stubs: &dyn Fn() -> Object,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Refusal> {
        let keys = written.as_object().ok_or_else(|| Refusal::new("an entry must be an object"))?.keys();
        let mut entry: Self = parse(written)?;
        entry.check(interface)?;
        let known = fields_of(&Self::default());
        for key in keys.filter(|key| !known.contains_key(*key)) {
            warnings.push(format!(
                "responses['{method}']: unknown field '{key}' does nothing: {}",
                unknown_name(key, known.keys())
            ));
        }
        if let Some(name) = &entry.error_stub {
            let stubs = stubs();
            let stub = stubs.iter().find(|(stub, _)| stub.eq_ignore_ascii_case(name)).ok_or_else(|| {
                Refusal::of("error_stub", format!("unknown error_stub '{name}': {}", unknown_name(name, stubs.keys())))
            })?;
            entry.error = Some(stub.1.clone());
        }
        if entry.error.is_some() && matches!(interface, Interface::Rest | Interface::TendermintRpc) {
            entry.body = None;
        }
        if method == "default" {
            // On Tendermint RPC a `body` is only the result, so it suits any method.
            let body = entry.body.take().filter(|_| interface == Interface::TendermintRpc);
            let Self {
                params, probability, result, error, error_stub, message, patch, raw, content_type, status, ..
            } = entry;
            let http_status = entry.http_status.filter(|_| error.is_some() || raw.is_some() || body.is_some());
            let shapes = Self { result, error, error_stub, message, patch, raw, content_type, ..Self::default() };
            entry = Self { params, probability, body, status, http_status, is_default: true, ..shapes };
        }
        entry.bytes = json!([entry.error, entry.message, entry.body, entry.patch]).to_string().len();
        Ok(entry)
    }

    fn check(&self, interface: Interface) -> Result<(), Refusal> {
        let refuse = |field, message: &str| Err(Refusal::of(field, message));
        let whole = if self.body.is_some() { Some("body") } else { self.raw.as_ref().map(|_| "raw") };
        let redirects = [self.status, self.http_status].into_iter().flatten().any(|status| status.0 / 100 == 3);
        match (self.mode, whole) {
            (Some(Mode::Error), _) => refuse("mode", "per-method mode='error' not allowed: use error or error_stub"),
            (Some(Mode::PortClosed), _) => {
                refuse("mode", "per-method mode='port_closed' not allowed: its request has already arrived")
            }
            _ if self.body.is_some() && self.raw.is_some() => refuse("raw", "body and raw are mutually exclusive"),
            _ if self.content_type.as_ref().is_some_and(|text| http::HeaderValue::try_from(text).is_err()) => {
                refuse("content_type", "content_type cannot be a header's value")
            }
            (_, Some(field)) if interface == Interface::Grpc => {
                refuse(field, &format!("{field} cannot apply to a gRPC provider; use result or error"))
            }
            _ if self.patch.is_some() && interface == Interface::Grpc => {
                refuse("patch", "patch cannot apply to a gRPC provider; use result")
            }
            _ if self.patch.as_ref().is_some_and(|patch| is_too_large(patch)) => refuse(
                "patch",
                &format!(
                    "a patch has at most {MAX_PATCH_OPERATIONS} operations, {MAX_PATCH_COPIES} copies among them, \
                     and {MAX_PATCH_DEPTH} steps in a path"
                ),
            ),
            _ if self.body.is_none() || interface == Interface::Rest => Ok(()),
            (Some(_), _) => refuse("body", "body and mode are mutually exclusive"),
            _ if !self.body.as_ref().is_some_and(Value::is_object) => refuse("body", "body must be an object (a dict)"),
            _ if redirects => refuse("status", "the status (http_status) of a body is in 200-299 or 400-599"),
            _ => Ok(()),
        }
    }

    /// The same, less all that stands in for the chain's answer.
    pub fn faults_alone(&self) -> Self {
        Self { result: None, error: None, body: None, ..self.clone() }
    }

    /// The error that `error_stub` or `error` gives. Tendermint RPC reads `status` first, and the others `http_status`.
    pub fn failure(&self, interface: Interface) -> Option<Failure> {
        let mut error = self.error.clone()?;
        if let (Some(message), Some(fields), Some(_)) = (&self.message, error.as_object_mut(), &self.error_stub) {
            fields.insert("message".into(), message.as_str().into());
        }
        let first = self.status.filter(|_| interface == Interface::TendermintRpc);
        Some(Failure { http_status: first.or(self.http_status).or(self.status).map(|status| status.0), ..error.into() })
    }

    /// The status of `body` or `raw`. REST reads `http_status` first, and the other interfaces `status`.
    pub(crate) fn canned_status(&self, interface: Interface) -> u16 {
        let status = match interface {
            Interface::Rest => self.http_status.or(self.status),
            _ => self.status.or(self.http_status),
        };
        status.unwrap_or(HttpStatus::OK).0
    }
}
