//! GraphQL for any chain: reading a request, and running it over the chain's [`Resolver`].
//!
//! A call's `params` are the request's own `query`, `variables` and `operationName`.

mod document;
mod execute;
mod selection;

use std::sync::Arc;

use apollo_compiler::ast::OperationDefinition;
use document::Document;
pub(crate) use execute::{Resolved, Resolver, execute};
pub(crate) use selection::{Field, Input};
use serde_json::{Value, json};

pub const BAD_USER_INPUT: &str = "BAD_USER_INPUT";
pub const INTERNAL_SERVER_ERROR: &str = "INTERNAL_SERVER_ERROR";
pub const RESOURCE_EXHAUSTED: &str = "RESOURCE_EXHAUSTED";
const PARSE_FAILED: &str = "GRAPHQL_PARSE_FAILED";
const VALIDATION_FAILED: &str = "GRAPHQL_VALIDATION_FAILED";

/// One entry of a reply's `errors`. An empty code is left out.
pub fn error(message: impl Into<String>, code: &str) -> Value {
    match code {
        "" => json!({ "message": message.into() }),
        _ => json!({ "message": message.into(), "extensions": { "code": code } }),
    }
}

/// The reply to a request that failed as a whole.
pub fn failed(error: Value) -> Value {
    json!({ "data": null, "errors": [error] })
}

/// An error as it stands beside the field that it made null.
pub fn error_at(mut error: Value, path: Value) -> Value {
    if let Some(fields) = error.as_object_mut() {
        fields.insert("path".into(), path);
    }
    error
}

/// The operation that a request chose, within every limit, with its variables.
pub struct Operation<'a> {
    document: Arc<Document>,
    index: usize,
    variables: &'a Value,
}

impl<'a> Operation<'a> {
    /// Fails with the [`error`] that says why the request cannot be read.
    pub fn read(params: &'a Value) -> Result<Self, Value> {
        let document = Document::parse(params["query"].as_str().unwrap_or_default())?;
        let index = document.choose(params["operationName"].as_str())?;
        Ok(Self { document, index, variables: &params["variables"] })
    }

    fn definition(&self) -> &OperationDefinition {
        self.document.operation(self.index)
    }

    /// The name and the key in the reply of each root field, in the order written.
    pub fn roots(&self) -> Vec<(&str, &str)> {
        let mut fields = Vec::new();
        self.collect(&self.definition().selection_set, &mut fields);
        fields.into_iter().map(|field| (field.name.as_str(), field.response_name().as_str())).collect()
    }

    /// The variable `request_id`, if it is text or a whole number.
    pub fn request_id(&self) -> Value {
        let id = self.variable("request_id");
        id.text().map(Value::from).or_else(|| id.integer().map(Value::Number)).unwrap_or_default()
    }
}
