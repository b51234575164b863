//! REST, and Tendermint RPC by URL.

use bytes::Bytes;
use chainsim_engine::{Refusal, parse};
use http::header::CONTENT_TYPE;
use http::uri::PathAndQuery;
use http::{HeaderValue, Method};
use serde::Deserialize;
use serde_json::Value;

use super::jsonrpc::describe_error;
use super::protocol::{Protocol, Wire};

pub(super) struct Rest {
    request: http::Request<Bytes>,
    /// Whether the result comes in a JSON-RPC envelope.
    enveloped: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    get: Option<String>,
    post: Option<String>,
    body: Option<Value>,
}

impl Rest {
    pub fn new(call: &Value, enveloped: bool) -> Result<Self, Refusal> {
        let mut request = http::Request::new(Bytes::new());
        let (field, path) = match parse(call)? {
            Call { get: Some(path), post: None, body: None } => ("get", path),
            Call { get: None, post: Some(path), body } => {
                *request.method_mut() = Method::POST;
                request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
                *request.body_mut() = body.map(|body| body.to_string()).unwrap_or_default().into();
                ("post", path)
            }
            _ => return Err(Refusal::new("a call reads {get: /path}, or {post: /path, body: {}}")),
        };
        let target = path.parse::<PathAndQuery>().ok().filter(|_| path.starts_with('/'));
        let refusal = || Refusal::of(field, format!("'{path}' is not a URL's path, which starts with /"));
        *request.uri_mut() = target.ok_or_else(refusal)?.into();
        Ok(Self { request, enveloped })
    }
}

impl Protocol for Rest {
    fn request(&self, _id: u64) -> http::Request<Bytes> {
        self.request.clone()
    }

    fn read(&self, _id: u64, reply: &Wire) -> Result<Bytes, String> {
        let body = serde_json::from_slice::<Value>(&reply.body);
        let error = body.as_ref().ok().map(|body| body.get("error").unwrap_or(body));
        if let Some(error) = error.filter(|error| error["code"].is_i64() && error["message"].is_string()) {
            return Err(describe_error(error));
        }
        if let Some(why) =
            error.and_then(Value::as_str).filter(|_| body.as_ref().is_ok_and(|body| body["success"] == false))
        {
            return Err(format!("HTTP {}: {why}", reply.status.as_u16()));
        }
        reply.successful()?;
        match body.map_err(|_| "the reply is not JSON")? {
            Value::Object(_) if !self.enveloped => Ok(reply.body.clone()),
            Value::Object(envelope) => Ok(envelope.get("result").ok_or("the reply has no result")?.to_string().into()),
            _ => Err("the reply is not an object".into()),
        }
    }
}
