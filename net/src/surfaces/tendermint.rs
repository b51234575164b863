//! CometBFT's RPC: JSON-RPC by POST, and the same methods by `GET /<method>?name=value`.

use chainsim_engine::chain::{Failure, Payload};
use chainsim_engine::faults::LimitReply;
use chainsim_engine::{Call, Intent, Outcome, Reply, Request, Response, Status};
use http::Method;
use http::request::Parts;
use serde_json::{Value, json};

use super::jsonrpc::{Form, Shape};
use super::rest::{path_to_log, query, too_many_requests};
use super::{Asked, Decoded, JsonRpc, Surface, error_envelope};
use crate::Style;
use crate::http::Message;

pub(crate) struct Tendermint;

pub(crate) enum Sent {
    InUrl,
    InBody(Shape),
    Unreadable(&'static str),
}

fn from_url(Asked { head, server, .. }: &Asked) -> Result<(Request, Sent), &'static str> {
    let path = path_to_log(head, server.options.style);
    let method = Some(path.trim_matches('/')).filter(|method| !method.is_empty());
    let mut params = query(head);
    for value in params.values_mut() {
        let text = value.get(0).unwrap_or(value).as_str().unwrap_or_default();
        *value = text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text).into();
    }
    let id = if server.options.style == Style::Classic { server.next_serial().into() } else { json!(-1) };
    let call = Call { id, ..Call::new(method.ok_or("the URL names no method")?, params.into()) };
    Ok((Request::One(call), Sent::InUrl))
}

fn from_body(body: &[u8], style: Style) -> Result<(Request, Sent), &'static str> {
    match (JsonRpc::read(body, Style::Node), style) {
        ((Request::One(call), _), _) if call.intent != Intent::Ordinary || call.method.is_empty() => {
            Err("the body is not a JSON object with a method")
        }
        ((Request::Batch(_), _), Style::Classic) => Err("the body is not a JSON object"),
        ((request, _), Style::Classic) => Ok((request, Sent::InBody(Shape::One(Form::Call)))),
        ((request, shape), Style::Node) => Ok((request, Sent::InBody(shape))),
    }
}

impl Surface for Tendermint {
    type Context = Sent;

    const CUT_BODY: &'static str = JsonRpc::CUT_BODY;
    const DOTTED_FIELDS: bool = true;

    fn bypass(head: &Parts, _: Style) -> Option<Message> {
        let known = head.method == Method::GET || head.method == Method::POST;
        (!known).then(|| Message::text(501, "Tendermint RPC is sent with GET or POST"))
    }

    fn decode(asked: &Asked) -> Decoded<Sent> {
        let read = match asked.head.method {
            Method::GET => from_url(asked),
            _ => from_body(asked.body, asked.server.options.style),
        };
        let unreadable = |why| (Request::One(Call::unreadable("*", Status::ParseError)), Sent::Unreadable(why));
        let (request, context) = read.unwrap_or_else(unreadable);
        Decoded { request, details: None, context }
    }

    /// As JSON-RPC does, once the outcomes that differ here are restated.
    fn encode(sent: Sent, response: &Response, style: Style) -> Message {
        let own_limit = response.settings.faults.limit_reply == LimitReply::Plain;
        let limited = own_limit && matches!(response.replies[0].outcome, Outcome::RateLimit(_));
        // CometBFT answers a URL's error with 500, and a body's with 200.
        let error_status = (matches!(sent, Sent::InUrl) && style == Style::Node).then_some(500);
        let shape = match sent {
            Sent::Unreadable(why) => {
                let error = json!({ "code": -32700, "message": format!("Parse error: {why}") });
                return Message::json_text(400, error_envelope(&Value::Null, &error));
            }
            Sent::InBody(shape) if !limited => shape,
            _ => Shape::One(Form::Call),
        };
        let failure = |error: Value, http_status| Outcome::Failure(Failure { http_status, ..error.into() });
        let restate = |reply: &Reply| {
            let outcome = match &reply.outcome {
                Outcome::RateLimit(_) if own_limit => failure(too_many_requests(), Some(429)),
                Outcome::Error { code, message } => {
                    failure(json!({ "code": code, "message": message }), Some(reply.http_status))
                }
                Outcome::Failure(own) => failure(own.error.clone(), own.http_status.or(error_status)),
                Outcome::Canned => Outcome::Result(Payload::json(&reply.entry.as_ref().map(|entry| &entry.body))),
                other => other.clone(),
            };
            Reply { outcome, id: reply.id.clone(), entry: reply.entry.clone(), ..*reply }
        };
        let replies = response.replies.iter().map(restate).collect();
        JsonRpc::encode(
            shape,
            &Response { replies, settings: response.settings.clone(), held: Vec::new(), ..*response },
            style,
        )
    }
}
