//! GraphQL over HTTP. The result is the reply's `data`, and a reply that holds any error has none.

use std::sync::Arc;

use bytes::Bytes;
use chainsim_chains::graphql::Operation;
use chainsim_engine::{Object, Refusal, parse};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::protocol::{Protocol, Question, Wire};

pub(super) struct GraphQl {
    body: Bytes,
    question: Arc<Question>,
}

/// The aliases let [`World::call`](crate::World::call) give a query and its variables.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Call {
    #[serde(alias = "method")]
    query: String,
    #[serde(alias = "params", skip_serializing_if = "Option::is_none")]
    variables: Option<Object>,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation_name: Option<String>,
}

#[derive(Deserialize)]
struct Reply<'a> {
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    #[serde(default)]
    errors: Value,
}

impl GraphQl {
    pub fn new(call: &Value) -> Result<Self, Refusal> {
        if !call.is_object() {
            return Err(Refusal::new(r#"a call reads {query: "{ chainIdentifier }", variables: {}}"#));
        }
        let params = json!(parse::<Call>(call)?);
        let roots =
            |operation: Operation| operation.roots().iter().map(|(name, _)| *name).collect::<Vec<_>>().join("&");
        let method = Operation::read(&params).map(roots).unwrap_or_default();
        Ok(Self { body: params.to_string().into(), question: Question::one(method, params) })
    }
}

impl Protocol for GraphQl {
    fn request(&self, _id: u64) -> http::Request<Bytes> {
        let mut request = http::Request::new(self.body.clone());
        *request.method_mut() = Method::POST;
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        request
    }

    fn question(&self) -> Arc<Question> {
        self.question.clone()
    }

    fn read(&self, _id: u64, reply: &Wire) -> Result<Bytes, String> {
        let body = &reply.successful()?.body;
        let Reply { data, errors } = serde_json::from_slice(body)
            .map_err(|error| if error.is_data() { "the reply is not GraphQL" } else { "the reply is not JSON" })?;
        match (errors.get(0), data.map(RawValue::get)) {
            (Some(error), _) => {
                let code = error["extensions"]["code"].as_str().unwrap_or("with no code");
                Err(format!("error {code}: {}", error["message"].as_str().unwrap_or_default()))
            }
            (None, Some(data)) if data.starts_with('{') => Ok(body.slice_ref(data.as_bytes())),
            (None, _) => Err("the reply has no data".into()),
        }
    }
}
