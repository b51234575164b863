//! JSON-RPC 2.0, over HTTP and in WebSocket frames.

use std::borrow::Cow;

use chainsim_engine::faults::{BatchLimitReply, Faults, LimitReply};
use chainsim_engine::{Call, Outcome, Reply, Request, Response, Status};
use http::Method;
use http::request::Parts;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::rate_limit::{Refused, refuse};
use super::{Asked, Decoded, Surface, is_rounded, patched};
use crate::Style;
use crate::http::Message;

const MAX_BATCH: usize = 10_000;

pub(crate) struct JsonRpc;

/// How each call of a request is to be answered.
pub(crate) enum Shape {
    One(Form),
    Batch(Vec<Form>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Call,
    /// It has no id, and gets no reply.
    Notification,
    Refused(i64, &'static str),
}

impl Shape {
    /// Whether any of its calls gets a reply.
    pub fn is_answered(&self) -> bool {
        match self {
            Self::One(form) => *form != Form::Notification,
            Self::Batch(forms) => forms.iter().any(|form| *form != Form::Notification),
        }
    }
}

const PARSE_ERROR: Form = Form::Refused(-32700, "parse error");
const INVALID: Form = Form::Refused(-32600, "invalid request");

#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    method: Option<Value>,
    #[serde(deserialize_with = "chainsim_engine::even_null")]
    id: Option<Value>,
    params: Value,
}

impl JsonRpc {
    pub fn read(text: &[u8], style: Style) -> (Request, Shape) {
        let refused = |method, form| (Call::unreadable(method, Status::Error), form);
        let (call, form) = match (text.trim_ascii_start().first(), style) {
            (Some(b'['), _) => match (serde_json::from_slice::<Vec<&RawValue>>(text), style) {
                (Err(_), _) => read_call(b"", style),
                (_, Style::Classic) => refused("batch", Form::Refused(-32600, "batch requests are not supported")),
                (Ok(batch), _) if batch.is_empty() => refused("batch", Form::Refused(-32600, "empty batch")),
                (Ok(batch), _) if batch.len() > MAX_BATCH => {
                    refused("batch", Form::Refused(-32600, "batch too large: it holds at most 10000 calls"))
                }
                (Ok(batch), _) => {
                    let (calls, forms) = batch.iter().map(|call| read_call(call.get().as_bytes(), style)).unzip();
                    return (Request::Batch(calls), Shape::Batch(forms));
                }
            },
            _ => read_call(text, style),
        };
        (Request::One(call), Shape::One(form))
    }
}

fn read_call(text: &[u8], style: Style) -> (Call, Form) {
    let is_object = text.trim_ascii_start().starts_with(b"{");
    let envelope = is_object.then(|| serde_json::from_slice::<Envelope>(text).ok()).flatten();
    let Envelope { jsonrpc, method, id, params } = match (envelope, style) {
        (Some(envelope), _) => envelope,
        (None, Style::Classic) => Envelope::default(),
        (None, Style::Node) if serde_json::from_slice::<Value>(text).is_ok() => Envelope::default(),
        (None, Style::Node) => return (Call::unreadable("unknown", Status::ParseError), PARSE_ERROR),
    };
    let (id, form) = match (id, style) {
        (Some(id), _) if is_rounded(&id) => {
            return (
                Call::unreadable("unknown", Status::Error),
                Form::Refused(-32600, "invalid request: an id has at most 64 bits"),
            );
        }
        (Some(id), _) => (id, Form::Call),
        (None, Style::Classic) => (json!(1), Form::Call),
        (None, Style::Node) if jsonrpc.is_some_and(|version| version.get() == "\"2.0\"") => {
            (Value::Null, Form::Notification)
        }
        (None, Style::Node) => (Value::Null, Form::Call),
    };
    match (method, style) {
        (Some(Value::String(method)), _) => (Call { id, ..Call::new(method, params) }, form),
        (None, Style::Classic) => (Call { id, ..Call::new("unknown", params) }, form),
        _ => (Call { id, ..Call::unreadable("unknown", Status::Error) }, INVALID),
    }
}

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
            let id = if reply.id.is_null() && style == Style::Classic {
                Cow::Owned(json!(1))
            } else {
                Cow::Borrowed(&reply.id)
            };
            (reply.http_status, error(&id, code, message))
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
        let (mut statuses, mut body) = (Vec::new(), Vec::new());
        for reply in &response.replies {
            let (status, text) = match write_reply(reply, forms[reply.index], faults, style) {
                Ok((429, text)) if faults.limit_reply == LimitReply::Alchemy => (200, text),
                Ok((429, text)) if matches!(reply.outcome, Outcome::RateLimit(_)) => {
                    return Message::json_text(429, text);
                }
                Ok(written) => written,
                Err(whole) => return whole,
            };
            statuses.push(status);
            if forms[reply.index] != Form::Notification {
                body.push(if body.is_empty() { b'[' } else { b',' });
                body.extend(text);
            }
        }
        let status = statuses.into_iter().max().unwrap_or(200);
        if body.is_empty() {
            return Message::raw(status, "application/json", "");
        }
        body.push(b']');
        Message::json_text(status, body)
    }
}
