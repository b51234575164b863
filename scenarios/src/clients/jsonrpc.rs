//! JSON-RPC 2.0, as a careful client speaks it.

use std::sync::Arc;

use bytes::Bytes;
use chainsim_engine::{Refusal, parse};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::protocol::{Protocol, Question, Wire};

pub(super) struct JsonRpc {
    /// Each call's text, up to its id.
    calls: Vec<String>,
    batch: bool,
    question: Arc<Question>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    method: String,
    #[serde(default)]
    params: Value,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(default)]
    id: Value,
    #[serde(default, borrow, deserialize_with = "chainsim_engine::even_null")]
    result: Option<&'a RawValue>,
    #[serde(default)]
    error: Value,
}

impl Question {
    /// Reads `{method, params}`, or a list of them.
    pub fn read(call: &Value) -> Result<Self, Refusal> {
        let calls: Vec<Call> = match call {
            Value::Array(batch) if batch.is_empty() => return Err(Refusal::new("a batch needs at least one call")),
            Value::Array(_) => parse(call)?,
            Value::Object(_) => vec![parse(call)?],
            _ => return Err(Refusal::new("a call reads {method: eth_blockNumber, params: []}")),
        };
        let heard = |Call { method, params }| {
            chainsim_engine::Call::new(method, if params.is_null() { json!([]) } else { params })
        };
        Ok(Self { calls: calls.into_iter().map(heard).collect(), batch: call.is_array() })
    }
}

impl JsonRpc {
    pub fn new(call: &Value) -> Result<Self, Refusal> {
        let question = Arc::new(Question::read(call)?);
        let opening = |chainsim_engine::Call { method, params, .. }: &_| {
            format!(r#"{{"jsonrpc":"2.0","method":{},"params":{params},"id":"#, json!(method))
        };
        Ok(Self { calls: question.calls.iter().map(opening).collect(), batch: question.batch, question })
    }

    /// The ids of the `number`th request's calls.
    fn ids(&self, number: u64) -> std::ops::RangeFrom<u64> {
        (number - 1) * self.calls.len() as u64 + 1..
    }
}

impl Protocol for JsonRpc {
    fn question(&self) -> Arc<Question> {
        self.question.clone()
    }

    fn request(&self, number: u64) -> http::Request<Bytes> {
        let mut body = String::with_capacity(self.calls[0].len() + 24);
        for (call, id) in self.calls.iter().zip(self.ids(number)) {
            let before = if !self.batch {
                ""
            } else if body.is_empty() {
                "["
            } else {
                ","
            };
            body.extend([before, call, &id.to_string(), "}"]);
        }
        body.extend(self.batch.then_some(']'));
        let mut request = http::Request::new(body.into());
        *request.method_mut() = Method::POST;
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        request
    }

    fn read(&self, number: u64, reply: &Wire) -> Result<Bytes, String> {
        let body = &reply.successful()?.body;
        let unreadable = |error: serde_json::Error| match error.is_data() {
            true => "the reply is not JSON-RPC".to_string(),
            false => "the reply is not JSON".to_string(),
        };
        if !body.trim_ascii_start().starts_with(b"[") {
            let envelope: Envelope = serde_json::from_slice(body).map_err(unreadable)?;
            let result = envelope.result(self.ids(number).start)?;
            return if self.batch { Err("one reply to a batch".into()) } else { Ok(body.slice_ref(result.as_bytes())) };
        }
        let mut envelopes: Vec<Envelope> = serde_json::from_slice(body).map_err(unreadable)?;
        envelopes.sort_by_key(|envelope| envelope.id.as_u64());
        let results = envelopes.iter().zip(self.ids(number)).map(|(envelope, id)| envelope.result(id));
        match results.collect::<Result<Vec<_>, _>>()? {
            results if self.batch && results.len() == self.calls.len() => Ok(format!("[{}]", results.join(",")).into()),
            results => Err(format!("{} replies to {} calls", results.len(), self.calls.len())),
        }
    }
}

impl<'a> Envelope<'a> {
    fn result(&self, id: u64) -> Result<&'a str, String> {
        match self.result {
            _ if !self.error.is_null() => Err(describe_error(&self.error)),
            _ if self.id != id => Err("the reply has another id".into()),
            None => Err("the reply has no result".into()),
            Some(result) => Ok(result.get()),
        }
    }
}

pub(super) fn describe_error(error: &Value) -> String {
    format!("error {}: {}", error["code"], error["message"].as_str().unwrap_or_default())
}
