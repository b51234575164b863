//! Runs an operation, and writes only the fields that it selects.

use apollo_compiler::ast::{self, OperationType};
use apollo_compiler::request::{RequestError, coerce_variable_values};
use apollo_compiler::response::{JsonMap, JsonValue};
use apollo_compiler::validation::Valid;
use apollo_compiler::{Schema, introspection};
use chainsim_engine::Call;
use chainsim_engine::chain::{Answer, Failure, Payload, View};
use chainsim_engine::faults::Entry;
use serde::Serialize;
use serde_json::Value;

use super::document::located;
use super::{Field, Operation, RESOURCE_EXHAUSTED, VALIDATION_FAILED, error, error_at, failed};

/// Lists within lists multiply, so a small query can ask for any amount.
const MAX_REPLY_BYTES: usize = 16 << 20;
const MAX_OBJECTS: usize = 100_000;

pub(crate) enum Resolved<Object> {
    /// A leaf, or finished data of which the selected fields are kept.
    Json(Value),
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

    let mut run =
        Run { resolver, operation, text: br#"{"data":"#.into(), errors: Vec::new(), path: Vec::new(), objects: 0 };
    run.write_fields(&roots, |run, same| {
        let (root, entry) = (same[0], entry_of(same[0]));
        entry.inspect(|_| view.blame("responses"));
        if let Some(failure) = entry.and_then(Entry::failure) {
            run.write_resolved(Err(failure.error), same);
        } else if let Some(result) = entry.and_then(|entry| entry.result.as_ref()).or(result) {
            run.write_json(result, same);
        } else if let Some(described) = introspected.get(root.response_name().as_str()) {
            run.write(described);
        } else if root.name == "__typename" {
            let mutation = operation.definition().operation_type == OperationType::Mutation;
            run.write(&if mutation { "Mutation" } else { "Query" });
        } else {
            let resolved = run.resolver.root(Field { operation, written: root });
            run.write_resolved(resolved, same);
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
    text: Vec<u8>,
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

/// Fields that share a key in the reply. They are resolved once, and their selections are merged.
type Same<'s, 'a> = &'s [&'a ast::Field];

impl<'a, R: Resolver> Run<'a, R> {
    fn write(&mut self, value: &impl Serialize) {
        serde_json::to_writer(&mut self.text, value).expect("a result is JSON");
    }

    fn is_full(&self) -> bool {
        self.text.len() + self.errors.len() > MAX_REPLY_BYTES || self.objects > MAX_OBJECTS
    }

    fn write_fields(&mut self, fields: &[&'a ast::Field], mut write: impl FnMut(&mut Self, Same<'_, 'a>)) {
        self.text.push(b'{');
        for (at, field) in fields.iter().enumerate() {
            let key = field.response_name();
            if self.is_full() || fields[..at].iter().any(|earlier| earlier.response_name() == key) {
                continue;
            }
            self.text.extend((at > 0).then_some(b','));
            self.write(&key.as_str());
            self.text.push(b':');
            self.path.push(Step::Key(key));
            write(self, &Vec::from_iter(fields[at..].iter().copied().filter(|later| later.response_name() == key)));
            self.path.pop();
        }
        self.text.push(b'}');
    }

    fn write_list<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        self.text.push(b'[');
        for (at, item) in items.into_iter().enumerate() {
            if self.is_full() {
                break;
            }
            self.text.extend((at > 0).then_some(b','));
            self.path.push(Step::Index(at));
            write(self, item);
            self.path.pop();
        }
        self.text.push(b']');
    }

    fn write_object(&mut self, same: Same<'_, 'a>, write: impl FnMut(&mut Self, Same<'_, 'a>)) {
        let mut selected = Vec::new();
        same.iter().for_each(|field| self.operation.collect(&field.selection_set, &mut selected));
        self.write_fields(&selected, write);
    }

    fn write_json(&mut self, value: &Value, same: Same<'_, 'a>) {
        match value {
            _ if same[0].selection_set.is_empty() => self.write(value),
            Value::Array(items) => self.write_list(items, |run, item| run.write_json(item, same)),
            Value::Object(_) => self.write_object(same, |run, same| run.write_json(&value[&*same[0].name], same)),
            _ => self.write(value),
        }
    }

    fn write_resolved(&mut self, resolved: Result<Resolved<R::Object>, Value>, same: Same<'_, 'a>) {
        self.objects += usize::from(matches!(resolved, Ok(Resolved::Object(_))));
        match resolved {
            Ok(Resolved::Json(value)) => self.write_json(&value, same),
            Ok(Resolved::List(items)) => self.write_list(items, |run, item| run.write_resolved(Ok(item), same)),
            Ok(Resolved::Object(object)) => self.write_object(same, |run, same| {
                let resolved = run.resolver.field(&object, Field { operation: run.operation, written: same[0] });
                run.write_resolved(resolved, same);
            }),
            Err(error) => {
                self.write(&());
                self.errors.extend(format!(",{}", error_at(error, serde_json::json!(self.path))).into_bytes());
            }
        }
    }

    fn finish(self) -> Answer {
        if self.is_full() {
            let why = format!("The reply is over {MAX_REPLY_BYTES} bytes or {MAX_OBJECTS} objects");
            return Err(failed(error(why, RESOURCE_EXHAUSTED)).into());
        }
        let Self { mut text, errors, .. } = self;
        if errors.is_empty() {
            text.push(b'}');
            return Ok(Payload(text.into()));
        }
        text.extend([br#","errors":["#, &errors[1..], b"]}"].concat());
        Err(Payload(text.into()).value().into())
    }
}
