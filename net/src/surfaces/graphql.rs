//! GraphQL over HTTP, with the refusals of Sui's server.

use chainsim_chains::graphql::{INTERNAL_SERVER_ERROR, Operation, RESOURCE_EXHAUSTED, error, error_at, failed};
use chainsim_engine::faults::{Faults, RateLimitStyle};
use chainsim_engine::{Call, Details, Object, Outcome, Reply, Request, Response, Status};
use http::Method;
use http::request::Parts;
use serde_json::{Value, json};

use super::rate_limit::{Refused, refuse};
use super::{Asked, Decoded, Surface, patched};
use crate::Style;
use crate::http::Message;

const BAD_SHAPE: &str =
    r#"InvalidRequest(Error("data did not match any variant of untagged enum BatchRequest", line: 0, column: 0))"#;

pub(crate) struct GraphQl;

/// The call that a body makes and the keys of its root fields, or else the reply that refuses it.
fn read(body: &[u8]) -> Result<(Call, Vec<String>), Message> {
    let params = match serde_json::from_slice(body) {
        Ok(Value::Array(_)) => return Err(Message::text(400, "UnsupportedBatch")),
        Ok(params) => params,
        Err(why) => return Err(Message::text(400, format!("InvalidRequest({why:?})"))),
    };
    let well_typed = params.is_object()
        && params.get("query").is_none_or(Value::is_string)
        && matches!(params["variables"], Value::Null | Value::Object(_))
        && matches!(params["operationName"], Value::Null | Value::String(_));
    if !well_typed {
        return Err(Message::text(400, BAD_SHAPE));
    }
    let operation = Operation::read(&params).map_err(|error| Message::json(200, &failed(error)))?;
    let (names, keys): (Vec<&str>, _) =
        operation.roots().into_iter().map(|(name, key)| (name, key.to_string())).unzip();
    let method = if names.is_empty() { "unknown".into() } else { names.join("&") };
    Ok((Call { id: operation.request_id(), ..Call::new(method, params) }, keys))
}

/// A reply that a test spelled out: text as it is, and any other value as JSON.
fn verbatim(status: u16, body: &Value) -> Message {
    match body {
        Value::Null => Message::text(status, ""),
        Value::String(text) => Message::text(status, text.clone()),
        _ => Message::json(status, body),
    }
}

fn write_reply(reply: &Reply, keys: Vec<String>, faults: &Faults) -> Message {
    let entry = reply.entry.as_deref();
    match &reply.outcome {
        Outcome::Result(result) => Message::json_text(200, result.0.clone()),
        // An entry's error fails each root. The chain's own failure is a whole reply.
        Outcome::Failure(failure) if entry.is_some_and(|entry| entry.error.is_some()) => {
            let data: Object = keys.into_iter().map(|key| (key, Value::Null)).collect();
            let errors: Value = data.keys().map(|key| error_at(failure.error.clone(), json!([key]))).collect();
            Message::json(failure.http_status.unwrap_or(200), &json!({ "data": data, "errors": errors }))
        }
        Outcome::Failure(failure) => Message::json(200, &failure.error),
        Outcome::Error { .. } if !faults.error_body.is_null() => verbatim(reply.http_status, &faults.error_body),
        Outcome::Error { code, message } => {
            Message::json(reply.http_status, &failed(error(message, code.as_str().unwrap_or(INTERNAL_SERVER_ERROR))))
        }
        Outcome::RateLimit(_) if faults.rate_limit_style == RateLimitStyle::Body => {
            Message::json(200, &failed(error(&faults.rate_limit_body, RESOURCE_EXHAUSTED)))
        }
        Outcome::RateLimit(limit) => match refuse(*limit, faults) {
            Refused::Whole(message) => message,
            Refused::Error(error) => Message::json(429, &failed(error)),
        },
        _ => Message::json(reply.http_status, &entry.map(|entry| &entry.body)),
    }
}

impl Surface for GraphQl {
    type Context = Result<Vec<String>, Message>;

    const CUT_BODY: &'static str = r#"{"data":"#;
    const DOTTED_FIELDS: bool = true;

    fn bypass(head: &Parts, _: Style) -> Option<Message> {
        (head.method != Method::POST).then(|| Message::text(501, "GraphQL is sent with POST"))
    }

    fn decode(asked: &Asked) -> Decoded<Self::Context> {
        let (call, context) = match read(asked.body) {
            Ok((call, keys)) => (call, Ok(keys)),
            Err(refusal) => (Call::unreadable("unknown", Status::Error), Err(refusal)),
        };
        let details = Details { path: Some(asked.head.uri.path().into()), ..Details::of_body(asked.body) };
        Decoded { request: Request::One(call), details: Some(details), context }
    }

    fn encode(read: Self::Context, response: &Response, _: Style) -> Message {
        let (reply, faults) = (&response.replies[0], &response.settings.faults);
        let message = match (read, &faults.unreadable_reply) {
            (Ok(keys), _) => write_reply(reply, keys, faults),
            (Err(_), Some(chosen)) => verbatim(chosen.status, &chosen.body),
            (Err(refusal), None) => refusal,
        };
        Message { body: patched(message.body, reply.entry.as_deref().filter(|_| message.is_json)), ..message }
    }
}
