//! Runs an operation, and writes only the fields that it selects.

use std::time::{Duration, UNIX_EPOCH};

use apollo_compiler::ast::{self, OperationType};
use apollo_compiler::request::{RequestError, coerce_variable_values};
use apollo_compiler::response::{JsonMap, JsonValue};
use apollo_compiler::validation::Valid;
use apollo_compiler::{Schema, introspection};
use chainsim_engine::Call;
use chainsim_engine::chain::{Answer, Failure, View};
use chainsim_engine::faults::Entry;
use serde::Serialize;
use serde_json::Value;

use super::document::located;
use super::selection::Selected;
use super::{Field, Operation, RESOURCE_EXHAUSTED, VALIDATION_FAILED, error, error_at, failed};
use crate::writer::Writer;

/// Lists within lists multiply, so a small query can ask for any amount.
const MAX_REPLY_BYTES: usize = 16 << 20;
const MAX_OBJECTS: usize = 100_000;
/// The last millisecond of the year 9999.
const LAST_DATE_MS: u64 = 253_402_300_799_999;

pub(crate) enum Resolved<Object> {
    /// A leaf, or finished data of which the selected fields are kept.
    Json(Value),
    /// A leaf in Base58.
    Base58([u8; 32]),
    /// A leaf in RFC 3339, from a Unix time in milliseconds.
    Time(u64),
    /// Its fields are resolved as they are asked for.
    Object(Object),
    List(Vec<Self>),
}

impl<Object> Resolved<Object> {
    pub fn json(value: impl Into<Value>) -> Self {
        Self::Json(value.into())
    }

    pub fn or_null(object: Option<Object>) -> Self {
        object.map_or(Self::Json(Value::Null), Self::Object)
    }
}

/// A chain's fields. One that fails gives its [`error`].
pub(crate) trait Resolver {
    type Object;

    /// What requests are checked against, and what introspection shows.
    fn schema(&self) -> Option<&'static Valid<Schema>>;

    fn root(&mut self, field: Field) -> Result<Resolved<Self::Object>, Value>;

    /// `__typename` is one of the fields.
    fn field(&mut self, object: &Self::Object, field: Field) -> Result<Resolved<Self::Object>, Value>;
}

/// The whole reply to a call: a failure if it holds any error. `result` is what `responses` gives the call.
pub(crate) fn execute<R: Resolver>(resolver: R, view: &View, call: &Call, result: Option<&Value>) -> Answer {
    let refuse = |error| Failure::from(failed(error));
    let operation = &Operation::read(&call.params).map_err(refuse)?;
    let mut roots = Vec::new();
    operation.collect(&operation.definition().selection_set, &mut roots);
    // The engine has already looked for the entry of a lone root.
    let entry_of = |root: &ast::Field| {
        let plain = |entry: &&Entry| entry.params.is_null() && entry.probability.is_none();
        let entry = view.settings.responses.get(&root.name).filter(|_| roots.len() > 1).filter(plain);
        entry.filter(|entry| entry.error.is_some() || entry.result.is_some())
    };
    // `responses` can stand in for a part of the real schema that the chain does not have.
    let staged = result.is_some() || roots.iter().any(|root| entry_of(root).is_some());
    let introspected = match resolver.schema().filter(|_| !staged) {
        Some(schema) => operation.check(schema, &roots).map_err(refuse)?,
        None => JsonMap::new(),
    };

    let mut run = Run { resolver, operation, out: Writer::new(), errors: Vec::new(), path: Vec::new(), objects: 0 };
    run.out.begin(br#"{"data":"#);
    let selected = operation.select(&roots);
    run.write_fields(&selected, |run, selected| {
        let (root, entry) = (selected.field, entry_of(selected.field));
        entry.inspect(|_| view.blame("responses"));
        if let Some(failure) = entry.and_then(|entry| entry.failure(view.interface)) {
            run.write_resolved(Err(failure.error), selected);
        } else if let Some(result) = entry.and_then(|entry| entry.result.as_ref()).or(result) {
            run.write_json(result, selected);
        } else if let Some(described) = introspected.get(root.response_name().as_str()) {
            run.out.value(described);
        } else if root.name == "__typename" {
            let mutation = operation.definition().operation_type == OperationType::Mutation;
            run.out.plain(if mutation { "Mutation" } else { "Query" });
        } else {
            let resolved = run.resolver.root(Field { operation, written: root });
            run.write_resolved(resolved, selected);
        }
    });
    run.finish()
}

impl Operation<'_> {
    /// Checks the document and the variables against a schema, and answers the roots that ask about it.
    fn check(&self, schema: &Valid<Schema>, roots: &[&ast::Field]) -> Result<JsonMap, Value> {
        let document = self.document.validated(schema)?;
        let refuse = |why: RequestError| located(&why.to_graphql_error(&document.sources), VALIDATION_FAILED);
        let operation = document.operations.get(self.definition().name.as_deref()).map_err(refuse)?;
        let sent = operation.variables.iter().filter_map(|declared| {
            Some((declared.name.as_str().into(), JsonValue::from(self.variables.get(declared.name.as_str())?.clone())))
        });
        let variables = coerce_variable_values(schema, operation, &sent.collect()).map_err(refuse)?;
        if !roots.iter().any(|root| root.name == "__schema" || root.name == "__type") {
            return Ok(JsonMap::new());
        }
        introspection::check_max_depth(document, operation).map_err(refuse)?;
        let reply = introspection::partial_execute(schema, &schema.implementers_map(), document, operation, &variables);
        Ok(reply.map_err(refuse)?.data.unwrap_or_default())
    }
}

struct Run<'a, R> {
    resolver: R,
    operation: &'a Operation<'a>,
    out: Writer,
    /// The reply's errors so far as JSON text, each after a comma.
    errors: Vec<u8>,
    path: Vec<Step<'a>>,
    /// How many the resolver has given.
    objects: usize,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a, R: Resolver> Run<'a, R> {
    fn is_full(&self) -> bool {
        self.out.len() + self.errors.len() > MAX_REPLY_BYTES || self.objects > MAX_OBJECTS
    }

    fn write_fields(&mut self, fields: &[Selected<'a>], mut write: impl FnMut(&mut Self, &Selected<'a>)) {
        self.out.begin(b"{");
        for selected in fields {
            if self.is_full() {
                break;
            }
            let key = selected.field.response_name().as_str();
            self.out.key(key);
            self.path.push(Step::Key(key));
            write(self, selected);
            self.path.pop();
        }
        self.out.append(b"}");
    }

    fn write_list<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        self.out.begin(b"[");
        for (at, item) in items.into_iter().enumerate() {
            if self.is_full() {
                break;
            }
            self.path.push(Step::Index(at));
            write(self, item);
            self.path.pop();
        }
        self.out.append(b"]");
    }

    fn write_json(&mut self, value: &Value, selected: &Selected<'a>) {
        match value {
            _ if selected.field.selection_set.is_empty() => _ = self.out.value(value),
            Value::Array(items) => self.write_list(items, |run, item| run.write_json(item, selected)),
            Value::Object(_) => {
                self.write_fields(&selected.within, |run, inner| run.write_json(&value[&*inner.field.name], inner));
            }
            _ => _ = self.out.value(value),
        }
    }

    fn write_resolved(&mut self, resolved: Result<Resolved<R::Object>, Value>, selected: &Selected<'a>) {
        self.objects += usize::from(matches!(resolved, Ok(Resolved::Object(_))));
        match resolved {
            Ok(Resolved::Json(value)) => self.write_json(&value, selected),
            Ok(Resolved::Base58(bytes)) => _ = self.out.base58(&bytes),
            Ok(Resolved::Time(unix_ms)) => {
                let time = UNIX_EPOCH + Duration::from_millis(unix_ms.min(LAST_DATE_MS));
                self.out.shown(humantime::format_rfc3339_millis(time));
            }
            Ok(Resolved::List(items)) => self.write_list(items, |run, item| run.write_resolved(Ok(item), selected)),
            Ok(Resolved::Object(object)) => self.write_fields(&selected.within, |run, inner| {
                let resolved = run.resolver.field(&object, Field { operation: run.operation, written: inner.field });
                run.write_resolved(resolved, inner);
            }),
            Err(error) => {
                self.out.value(());
                self.errors.extend(format!(",{}", error_at(error, serde_json::json!(self.path))).into_bytes());
            }
        }
    }

    fn finish(mut self) -> Answer {
        if self.is_full() {
            let why = format!("The reply is over {MAX_REPLY_BYTES} bytes or {MAX_OBJECTS} objects");
            return Err(failed(error(why, RESOURCE_EXHAUSTED)).into());
        } else if self.errors.is_empty() {
            self.out.append(b"}");
            return Ok(self.out.finish());
        }
        self.out.key("errors").append(b"[").append(&self.errors[1..]).append(b"]}");
        Err(self.out.finish().value().into())
    }
}
