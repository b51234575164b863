//! One module a protocol. A surface only decodes requests and encodes outcomes; it never waits and never decides.

mod corrupt;
mod graphql;
mod jsonrpc;
mod rate_limit;
mod rest;
mod tendermint;

use std::ops::Deref;

use bytes::Bytes;
use chainsim_engine::chain::PlainRest;
use chainsim_engine::faults::Entry;
use chainsim_engine::{Details, Headers, Outcome, Request, Response};
pub(crate) use graphql::GraphQl;
use http::request::Parts;
pub(crate) use jsonrpc::{JsonRpc, envelope, error_envelope};
pub(crate) use rest::Rest;
pub use rest::query;
use serde_json::Value;
pub(crate) use tendermint::Tendermint;

use crate::http::Message;
use crate::{Server, Style};

pub(crate) trait Surface: 'static {
    /// What encoding needs to remember of the request.
    type Context: Send;

    /// What a connection dropped in mid-body has sent.
    const CUT_BODY: &'static str;
    /// Whether `missing_field` is a dotted path, and `wrong_type` by default takes the first key and not `result`.
    const DOTTED_FIELDS: bool;

    /// The reply to a request that never reaches the provider, and so meets no fault and leaves no row.
    fn bypass(head: &Parts, style: Style) -> Option<Message>;

    fn decode(asked: &Asked) -> Decoded<Self::Context>;

    /// The reply for outcomes that have one of this surface's own: not a cut, a hang, `down` or a `raw` body.
    fn encode(context: Self::Context, response: &Response, style: Style) -> Message;
}

/// A whole HTTP request.
pub(crate) struct Asked<'a> {
    pub head: &'a Parts,
    pub body: &'a Bytes,
    pub headers: &'a Headers,
    pub server: &'a Server,
    pub plain_rest: Option<PlainRest>,
}

pub(crate) struct Decoded<Context> {
    pub request: Request,
    /// More keys for its history row.
    pub details: Option<Details>,
    pub context: Context,
}

/// The bytes that a response sends, if any: encoded, patched, corrupted and spelled.
pub(crate) fn encode<S: Surface>(context: S::Context, response: &Response, style: Style) -> Option<Message> {
    let first = &response.replies[0];
    let message = match (&first.outcome, first.entry.as_deref()) {
        (Outcome::Closed | Outcome::Down | Outcome::Hang | Outcome::Drop(_), _) => return None,
        (Outcome::Canned, Some(Entry { raw: Some(raw), content_type, .. })) => {
            let content_type = content_type.clone().unwrap_or_else(|| "application/json".into());
            Message::raw(first.http_status, content_type, raw.clone())
        }
        _ => S::encode(context, response, style),
    };
    let corrupted = response.replies.iter().any(|reply| reply.outcome != Outcome::Unreadable);
    Some(corrupt::finish(message, corrupted.then_some(&response.settings.faults), S::DOTTED_FIELDS, style))
}

/// Whether JSON holds a number so large that reading it may have changed its digits.
pub(crate) fn is_rounded(value: &Value) -> bool {
    match value {
        Value::Number(number) => {
            number.is_f64() && number.as_f64().is_some_and(|number| number.abs() >= i64::MAX as f64)
        }
        Value::Array(items) => items.iter().any(is_rounded),
        Value::Object(fields) => fields.values().any(is_rounded),
        _ => false,
    }
}

/// Applies an entry's JSON Patch to one whole reply. A patch that does not fit leaves the reply as it was.
pub(crate) fn patched<T: Deref<Target = [u8]> + From<Vec<u8>>>(reply: T, entry: Option<&Entry>) -> T {
    let Some(patch) = entry.and_then(|entry| entry.patch.as_ref()) else { return reply };
    let mut value: Value = serde_json::from_slice(&reply).unwrap_or_default();
    match json_patch::patch(&mut value, patch) {
        Ok(()) => value.to_string().into_bytes().into(),
        Err(error) => {
            tracing::debug!("a patch did not fit its reply: {error}");
            reply
        }
    }
}
