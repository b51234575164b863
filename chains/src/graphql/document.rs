//! A parsed query text, with its limits. Each text is parsed, measured and validated once.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use apollo_compiler::ast::{self, Definition, FragmentDefinition, OperationDefinition, Selection};
use apollo_compiler::diagnostic::ToCliReport;
use apollo_compiler::parser::Parser;
use apollo_compiler::response::GraphQLError;
use apollo_compiler::validation::{DiagnosticList, Valid};
use apollo_compiler::{ExecutableDocument, Node, Schema};
use parking_lot::RwLock;
use serde_json::{Value, json};

use super::{PARSE_FAILED, VALIDATION_FAILED, error};

/// Sui's own limits on the operation that is run. A fragment counts each time that it is spread.
const MAX_DEPTH: usize = 32;
const MAX_NODES: usize = 300;
/// Limits on the whole text, which bound the parser's time and stack.
const MAX_BYTES: usize = 1 << 20;
const MAX_TOKENS: usize = 50_000;
/// Of all its operations and fragments, since validation goes through a fragment for each that spreads it.
const MAX_ALL_NODES: usize = 50_000;
const MAX_NESTING: usize = 2 * MAX_DEPTH;
/// How much query text is remembered.
const CACHE_BYTES: usize = MAX_BYTES;
/// And how many texts, since even the shortest takes kilobytes once it is parsed.
const CACHE_DOCUMENTS: usize = 1024;

static CACHE: RwLock<Cache> = RwLock::new(Cache { documents: BTreeMap::new(), bytes: 0 });

struct Cache {
    documents: BTreeMap<String, Arc<Document>>,
    bytes: usize,
}

/// The outcome of a check, kept once it has been made.
type Verdict<T> = OnceLock<Result<T, Value>>;

pub(super) struct Document {
    ast: ast::Document,
    /// Each with whether it is within the limits.
    operations: Vec<(Node<OperationDefinition>, Verdict<()>)>,
    fragments: BTreeMap<String, Node<FragmentDefinition>>,
    validated: Verdict<Valid<ExecutableDocument>>,
}

/// A selection set with its fragments spread.
#[derive(Clone, Copy, Default)]
struct Size {
    depth: usize,
    nodes: usize,
}

fn too_deep() -> Value {
    error(format!("The recursion depth of the query cannot be greater than `{MAX_DEPTH}`"), PARSE_FAILED)
}

/// A library's error, with its place in the text.
pub(super) fn located(found: &GraphQLError, code: &str) -> Value {
    json!({ "message": found.message, "locations": found.locations, "extensions": { "code": code } })
}

/// The earliest of some errors. Their list is in hash order where two share a place.
fn first_of(errors: &DiagnosticList) -> GraphQLError {
    let first =
        errors.iter().min_by_key(|found| (found.error.location().map(|at| at.offset()), found.error.to_string()));
    first.expect("a failure has an error").to_json()
}

impl Document {
    pub fn parse(text: &str) -> Result<Arc<Self>, Value> {
        if let Some(known) = CACHE.read().documents.get(text) {
            return Ok(known.clone());
        }
        let document = Arc::new(Self::parse_anew(text)?);
        let mut cache = CACHE.write();
        if cache.bytes + text.len() > CACHE_BYTES || cache.documents.len() == CACHE_DOCUMENTS {
            *cache = Cache { documents: BTreeMap::new(), bytes: 0 };
        }
        cache.bytes += text.len();
        cache.documents.insert(text.into(), document.clone());
        Ok(document)
    }

    fn parse_anew(text: &str) -> Result<Self, Value> {
        if text.is_empty() {
            return Err(error(" --> 1:1\n  |\n1 | \n  | ^---\n  |\n  = expected executable_definition", PARSE_FAILED));
        } else if text.len() > MAX_BYTES {
            return Err(error(format!("Query is over {MAX_BYTES} bytes"), VALIDATION_FAILED));
        }
        let mut parser = Parser::new().recursion_limit(MAX_NESTING).token_limit(MAX_TOKENS);
        let ast = match parser.parse_ast(text, "query") {
            Ok(ast) => ast,
            Err(_) if parser.recursion_reached() > MAX_NESTING => return Err(too_deep()),
            Err(_) if parser.tokens_reached() > MAX_TOKENS => {
                return Err(error(format!("Query has over {MAX_TOKENS} tokens"), VALIDATION_FAILED));
            }
            Err(failure) => return Err(error(first_of(&failure.errors).message, PARSE_FAILED)),
        };
        let (mut operations, mut fragments) = (Vec::new(), BTreeMap::new());
        for definition in &ast.definitions {
            match definition {
                Definition::OperationDefinition(operation) => operations.push((operation.clone(), OnceLock::new())),
                Definition::FragmentDefinition(part) => drop(fragments.insert(part.name.to_string(), part.clone())),
                _ => {}
            }
        }
        Ok(Self { ast, operations, fragments, validated: OnceLock::new() })
    }

    /// The position of the operation to run, if it is within the limits.
    pub fn choose(&self, name: Option<&str>) -> Result<usize, Value> {
        let index = match (name, self.operations.len()) {
            (_, 0) => return Err(error("document does not contain an operation", PARSE_FAILED)),
            (Some(name), _) => (self.operations.iter())
                .position(|(operation, _)| operation.name.as_deref() == Some(name))
                .ok_or_else(|| error(format!("Unknown operation named \"{name}\""), ""))?,
            (None, 1) => 0,
            (None, _) => return Err(error("Operation name required in request.", "")),
        };
        let (operation, fits) = &self.operations[index];
        let measure = || match self.measure(&operation.selection_set, 0, &mut BTreeMap::new())?.nodes {
            ..=MAX_NODES => Ok(()),
            _ => Err(error(format!("Query has over {MAX_NODES} nodes"), VALIDATION_FAILED)),
        };
        fits.get_or_init(measure).clone().map(|()| index)
    }

    /// Each fragment is measured once, so the work follows the text and not what it expands to. A cycle is too deep.
    fn measure<'a>(
        &'a self,
        selections: &'a [Selection],
        above: usize,
        known: &mut BTreeMap<&'a str, Size>,
    ) -> Result<Size, Value> {
        if above == MAX_DEPTH && !selections.is_empty() {
            return Err(too_deep());
        }
        let mut size = Size::default();
        for selection in selections {
            let inner = match selection {
                Selection::Field(field) => self.measure(&field.selection_set, above + 1, known)?,
                Selection::InlineFragment(inline) => self.measure(&inline.selection_set, above + 1, known)?,
                Selection::FragmentSpread(spread) => {
                    let name = spread.fragment_name.as_str();
                    let unknown = || error(format!("Unknown fragment: \"{name}\""), VALIDATION_FAILED);
                    let inner = match known.get(name) {
                        Some(inner) => *inner,
                        None => self.measure(self.fragment(name).ok_or_else(unknown)?, above + 1, known)?,
                    };
                    known.insert(name, inner);
                    inner
                }
            };
            size.depth = size.depth.max(inner.depth + 1);
            size.nodes = size.nodes.saturating_add(inner.nodes).saturating_add(1);
        }
        if above + size.depth > MAX_DEPTH { Err(too_deep()) } else { Ok(size) }
    }

    pub fn operation(&self, index: usize) -> &OperationDefinition {
        &self.operations[index].0
    }

    pub fn fragment(&self, name: &str) -> Option<&[Selection]> {
        self.fragments.get(name).map(|fragment| fragment.selection_set.as_slice())
    }

    fn check_whole(&self) -> Result<(), Value> {
        let operations = self.operations.iter().map(|(operation, _)| &operation.selection_set);
        let (mut known, mut nodes) = (BTreeMap::new(), 0usize);
        for selections in operations.chain(self.fragments.values().map(|fragment| &fragment.selection_set)) {
            nodes = nodes.saturating_add(self.measure(selections, 0, &mut known)?.nodes);
            if nodes > MAX_ALL_NODES {
                return Err(error(format!("Query has over {MAX_ALL_NODES} nodes in all"), VALIDATION_FAILED));
            }
        }
        Ok(())
    }

    /// The document as checked against a schema. Only one chain has a schema, so one verdict is kept.
    pub fn validated(&self, schema: &Valid<Schema>) -> Result<&Valid<ExecutableDocument>, Value> {
        let validate = || {
            self.check_whole()?;
            let validated = self.ast.to_executable_validate(schema);
            validated.map_err(|failure| located(&first_of(&failure.errors), VALIDATION_FAILED))
        };
        self.validated.get_or_init(validate).as_ref().map_err(Value::clone)
    }
}
