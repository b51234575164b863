//! REST, and Tendermint RPC by URL.

use std::sync::Arc;

use bytes::Bytes;
use chainsim_engine::{Refusal, parse};
use chainsim_proto::Api;
use http::header::CONTENT_TYPE;
use http::uri::PathAndQuery;
use http::{HeaderValue, Method};
use serde::Deserialize;
use serde_json::Value;

use super::jsonrpc::describe_error;
use super::protocol::{Protocol, Question, Wire};

pub(super) struct Rest {
    request: http::Request<Bytes>,
    /// Whether the result comes in a JSON-RPC envelope.
    enveloped: bool,
    question: Arc<Question>,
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
        Ok(Self { question: question(&request, enveloped), request, enveloped })
    }
}

/// Tendermint's method is the path, and its texts may be quoted. A gateway's is the route that the path fits.
fn question(request: &http::Request<Bytes>, is_tendermint: bool) -> Arc<Question> {
    let (head, _) = request.clone().into_parts();
    let (verb, path, mut params) = (head.method.as_str(), head.uri.path(), chainsim_net::query(&head));
    if is_tendermint {
        params.values_mut().for_each(|value| *value = value.as_str().unwrap_or_default().trim_matches('"').into());
        return Question::one(path.trim_matches('/'), params);
    }
    let Some((method, variables)) = Api::whole().resolve(verb, path) else {
        return Question::one(format!("{verb} {path}"), params);
    };
    let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into();
    params.extend(variables.into_iter().map(|(name, text)| (name.into(), decoded(text))));
    Question::one(&method.route, params)
}

impl Protocol for Rest {
    fn request(&self, _id: u64) -> http::Request<Bytes> {
        self.request.clone()
    }

    fn question(&self) -> Arc<Question> {
        self.question.clone()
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
