//! JSON-RPC 2.0, over HTTP and in WebSocket frames.

mod read;

use chainsim_engine::faults::{BatchLimitReply, Faults, LimitReply};
use chainsim_engine::{Outcome, Reply, Response};
use http::Method;
use http::request::Parts;
pub(crate) use read::{Form, Shape};
use serde::Serialize;
use serde_json::{Value, json};

use super::rate_limit::{Refused, refuse};
use super::{Asked, Decoded, Surface, patched};
use crate::Style;
use crate::http::Message;

pub(crate) struct JsonRpc;

/// An envelope around JSON text.
pub(crate) fn envelope(id: &Value, key: &str, json: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(json.len() + 64);
    text.extend_from_slice(br#"{"jsonrpc":"2.0","id":"#);
    serde_json::to_writer(&mut text, id).expect("an id is JSON");
    [b",\"", key.as_bytes(), b"\":", json, b"}"].iter().for_each(|part| text.extend_from_slice(part));
    text
}

pub(crate) fn error_envelope(id: &Value, error: &impl Serialize) -> Vec<u8> {
    envelope(id, "error", &serde_json::to_vec(error).expect("an error is JSON"))
}

/// One call's HTTP status and reply, or else the message that stands for the whole request.
fn write_reply(reply: &Reply, form: Form, faults: &Faults, style: Style) -> Result<(u16, Vec<u8>), Message> {
    let error =
        |id: &Value, code: &Value, message: &str| error_envelope(id, &json!({ "code": code, "message": message }));
    let (status, text) = match (&reply.outcome, form) {
        (Outcome::Result(result), _) => (reply.http_status, envelope(&reply.id, "result", &result.0)),
        (Outcome::Failure(failure), _) => {
            (failure.http_status.unwrap_or(200), error_envelope(&reply.id, &failure.error))
        }
        (Outcome::Error { code, message }, _) => {
            let id = if reply.id.is_null() && style == Style::Classic { &json!(1) } else { &reply.id };
            (reply.http_status, error(id, code, message))
        }
        (Outcome::RateLimit(limit), _) => match refuse(*limit, faults) {
            Refused::Error(error) => (429, error_envelope(&reply.id, &error)),
            Refused::Whole(message) => return Err(message),
        },
        (Outcome::BatchTooLarge, _) if faults.batch_limit_reply == BatchLimitReply::Erigon => {
            let message = format!("batch limit {} exceeded", faults.batch_limit.unwrap_or_default());
            return Err(Message::json_text(200, error(&Value::Null, &json!(-32000), &message)));
        }
        (Outcome::BatchTooLarge, _) => (200, error(&reply.id, &json!(-32600), "batch too large")),
        (_, Form::Refused(code, message)) => (200, error(&reply.id, &code.into(), message)),
        _ => (reply.http_status, json!(reply.entry.as_ref().map(|entry| &entry.body)).to_string().into_bytes()),
    };
    Ok((status, patched(text, reply.entry.as_deref())))
}

impl Surface for JsonRpc {
    type Context = Shape;

    const CUT_BODY: &'static str = r#"{"jsonrpc":"2.0","#;
    const DOTTED_FIELDS: bool = false;

    fn bypass(head: &Parts, _: Style) -> Option<Message> {
        (head.method != Method::POST).then(|| Message::text(501, "JSON-RPC is sent with POST"))
    }

    fn decode(asked: &Asked) -> Decoded<Shape> {
        let (request, context) = Self::read(asked.body, asked.server.options.style);
        Decoded { request, details: None, context }
    }

    fn encode(shape: Shape, response: &Response, style: Style) -> Message {
        let faults = &response.settings.faults;
        let forms = match shape {
            Shape::Batch(forms) => forms,
            Shape::One(form) => {
                return match write_reply(&response.replies[0], form, faults, style) {
                    Ok((status, _)) if form == Form::Notification => Message::raw(status, "application/json", ""),
                    Ok((status, text)) => Message::json_text(status, text),
                    Err(whole) => whole,
                };
            }
        };
        let result_bytes =
            |reply: &Reply| if let Outcome::Result(result) = &reply.outcome { result.0.len() } else { 0 };
        let mut body = Vec::with_capacity(response.replies.iter().map(|reply| result_bytes(reply) + 64).sum());
        let mut highest = None;
        for reply in &response.replies {
            let (status, text) = match write_reply(reply, forms[reply.index], faults, style) {
                Ok((429, text)) if faults.limit_reply == LimitReply::Alchemy => (200, text),
                Ok((429, text)) if matches!(reply.outcome, Outcome::RateLimit(_)) => {
                    return Message::json_text(429, text);
                }
                Ok(written) => written,
                Err(whole) => return whole,
            };
            highest = highest.max(Some(status));
            if forms[reply.index] != Form::Notification {
                body.push(if body.is_empty() { b'[' } else { b',' });
                body.extend(text);
            }
        }
        let status = highest.unwrap_or(200);
        if body.is_empty() {
            return Message::raw(status, "application/json", "");
        }
        body.push(b']');
        Message::json_text(status, body)
    }
}
