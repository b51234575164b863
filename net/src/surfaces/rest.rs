//! REST: a Cosmos node's gateway, or the plain routes of a chain that has its own.

use std::borrow::Cow;

use chainsim_engine::chain::{Failure, PlainRest};
use chainsim_engine::{Call, Details, Object, Outcome, Request, Response, Status, grpc};
use chainsim_proto::{Api, HEIGHT};
use http::header::ALLOW;
use http::request::Parts;
use http::{HeaderName, HeaderValue, Method};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{Asked, Decoded, Surface, patched};
use crate::Style;
use crate::http::Message;

pub(crate) struct Rest;

pub(crate) enum Dialect {
    /// With the height whose state was asked for.
    Gateway(Option<u64>),
    Plain(PlainRest),
}

fn routes(style: Style) -> &'static Api {
    if style == Style::Classic { Api::classic_rest() } else { Api::whole() }
}

/// Vendors take an API key in the query, under a name like these. No route reads one, and no trace may hold one.
fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    !name.starts_with("pagination.")
        && ["key", "token", "secret", "auth", "pass", "jwt", "sig"].iter().any(|word| name.contains(word))
}

/// The path, less the parts that look like an API key. The Python simulator's rows and errors have it whole.
pub(super) fn path_to_log(head: &Parts, style: Style) -> String {
    let is_key = |part: &str| style == Style::Node && part.len() >= 16 && part.contains(|c: char| c.is_ascii_digit());
    head.uri.path().split('/').map(|part| if is_key(part) { "hidden" } else { part }).collect::<Vec<_>>().join("/")
}

/// A query string's parameters, less credentials. A name that is repeated holds a list.
pub fn query(head: &Parts) -> Object {
    let mut params = Object::new();
    let pairs = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    for (name, value) in pairs.filter(|(name, value)| !value.is_empty() && !is_credential(name)) {
        match params.entry(name).or_insert(Value::Null) {
            Value::Array(earlier) => earlier.push(value.into()),
            only @ Value::Null => *only = value.into(),
            first => *first = json!([first.take(), value]),
        }
    }
    params
}

/// The HTTP status that the gateway gives an error's code.
fn status_of(code: &Value) -> u16 {
    grpc::http_status(grpc::failure(code).unwrap_or(grpc::UNKNOWN))
}

impl Surface for Rest {
    type Context = Dialect;

    const CUT_BODY: &'static str = r#"{"block":"#;
    const DOTTED_FIELDS: bool = true;

    fn bypass(head: &Parts, style: Style) -> Option<Message> {
        if head.method != Method::OPTIONS {
            return None;
        }
        let path = head.uri.path();
        let allow = match ["GET", "POST"].map(|verb| routes(style).resolve(verb, path).is_some()) {
            [true, true] => "GET, HEAD, POST, OPTIONS",
            [true, false] => "GET, HEAD, OPTIONS",
            [false, true] => "POST, OPTIONS",
            _ if style == Style::Classic => {
                let error = json!({ "code": "not_found", "method": "OPTIONS", "path": path });
                return Some(Message::json_text(404, style.json(&error)));
            }
            _ => return Some(Message::json(501, &json!({ "code": 12, "message": "Not Implemented", "details": [] }))),
        };
        Some(Message { headers: vec![(ALLOW, HeaderValue::from_static(allow))], ..Message::text(204, "") })
    }

    fn decode(&Asked { head, body, headers, server, plain_rest }: &Asked) -> Decoded<Dialect> {
        let reads = head.method == Method::GET || head.method == Method::HEAD;
        let (verb, style) = (if reads { "GET" } else { head.method.as_str() }, server.options.style);
        let mut params = query(head);
        let route = match plain_rest.is_none().then(|| routes(style).resolve(verb, head.uri.path())).flatten() {
            Some((method, variables)) => {
                let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into();
                params.extend(variables.into_iter().map(|(name, text)| (name.into(), decoded(text))));
                Cow::from(method.template())
            }
            None => path_to_log(head, style).into(),
        };
        let id = match params.shift_remove("request_id") {
            Some(Value::Array(mut ids)) => ids.swap_remove(0),
            Some(id) => id,
            None => headers.get("x-request-id").map_or_else(|| server.next_serial().into(), Value::from),
        };
        let height = head.headers.get(HEIGHT).or_else(|| head.headers.get("grpc-metadata-x-cosmos-block-height"));
        let height = height.map(|height| String::from_utf8_lossy(height.as_bytes()));
        let asked_height = height.as_ref().and_then(|height| height.parse().ok()).filter(|&height| height > 0);
        let context = plain_rest.map_or(Dialect::Gateway(asked_height), Dialect::Plain);
        params.extend(height.map(|height| (HEIGHT.into(), height.into())));
        if !reads && !body.trim_ascii().is_empty() {
            let json = serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into());
            params.insert("body".into(), json);
        }
        let details = (!reads).then(|| Details::of_body(body));
        let params = if params.is_empty() { Value::Null } else { params.into() };
        let call = Call { id, ..Call::new([head.method.as_str(), " ", &route].concat(), params) };
        Decoded { request: Request::One(call), details, context }
    }

    fn encode(dialect: Dialect, response: &Response, style: Style) -> Message {
        let reply = &response.replies[0];
        let mut message = match (&reply.outcome, &dialect) {
            (Outcome::Result(result), _) => Message::json_text(reply.http_status, result.0.clone()),
            (Outcome::Failure(Failure { error, http_status, .. }), Dialect::Plain(_)) => {
                Message::json(http_status.unwrap_or(500), error)
            }
            (Outcome::Error { message, .. }, Dialect::Plain(plain)) => {
                Message::json(if reply.http_status == 200 { 500 } else { reply.http_status }, &(plain.error)(message))
            }
            (Outcome::RateLimit(_), Dialect::Plain(plain)) => Message::json(429, &(plain.error)("Too many requests")),
            (Outcome::Failure(Failure { error, http_status, status }), _) => match style {
                Style::Classic if *status != Status::NotFound => {
                    Message::json(http_status.unwrap_or(500), &json!({ "error": error }))
                }
                _ => Message::json(http_status.unwrap_or_else(|| status_of(&error["code"])), error),
            },
            (Outcome::Error { code, message }, _) => {
                // A gateway never sends an error with 200, which is what `http_status` is unless set.
                let unset = reply.http_status == 200 && style == Style::Node;
                let status = if unset { status_of(code) } else { reply.http_status };
                Message::json(status, &json!({ "code": code, "message": message }))
            }
            (Outcome::RateLimit(_), _) => Message::json(429, &too_many_requests()),
            _ => Message::json(reply.http_status, &reply.entry.as_ref().map(|entry| &entry.body)),
        };
        if let (Outcome::Result(_), Dialect::Gateway(asked), Style::Node) = (&reply.outcome, dialect, style)
            && let Some(height) = asked.or(reply.tip)
        {
            message.headers.push((HeaderName::from_static("grpc-metadata-x-cosmos-block-height"), height.into()));
        }
        Message { body: patched(message.body, reply.entry.as_deref()), ..message }
    }
}

pub(super) fn too_many_requests() -> Value {
    json!({ "code": 429, "message": "Too many requests" })
}
