//! The one trait through which all contract code runs, and its implementation for Rust.

use std::any::Any;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Action, Caller, Env, ErrorKind, Interface, Method, Result, TokenUid, Type, Value, VertexId};

/// Something of a host language's that the runtime carries and never looks into.
pub type Host = Arc<dyn Any + Send + Sync>;

pub trait Blueprint: Any + Send + Sync {
    fn interface(&self) -> &Interface;

    /// Runs a method's body. The runner has checked the arguments, and will check the result.
    fn invoke(&self, call: &Call) -> Result<Value>;
}

/// Turns a file into a blueprint, so that its user need not know the language.
pub trait Loader: Send + Sync {
    fn load(&self, path: &Path) -> Result<Arc<dyn Blueprint>>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    pub height: u64,
    pub hash: VertexId,
    pub timestamp: u32,
}

/// What a public method knows of its call.
#[derive(Clone, Debug)]
pub struct Context {
    pub caller: Caller,
    pub actions: Vec<Action>,
    pub block: Block,
    pub tx: VertexId,
    /// Shared with nested calls, as the block and the transaction are.
    pub host: Option<Host>,
}

impl Context {
    pub fn new(caller: Caller, block: Block, tx: VertexId) -> Self {
        Self { caller, actions: Vec::new(), block, tx, host: None }
    }

    pub fn single_action(&self, token: TokenUid) -> Result<Action> {
        let mut actions = self.actions.iter().filter(|action| action.token() == token);
        match (actions.next(), actions.next()) {
            (Some(action), None) => Ok(*action),
            _ => ErrorKind::Fail.fail(format!("expected exactly 1 action for token {}", token.to_hex())),
        }
    }
}

/// Arguments as a caller gave them, not yet checked.
#[derive(Default)]
pub struct Args<'a> {
    pub positional: Vec<Value>,
    pub named: Vec<(String, Value)>,
    /// The arguments as a transaction encodes them, in place of the two above.
    pub raw: Option<Vec<u8>>,
    /// The host language's own objects, for a fallback in the same language.
    pub host: Option<&'a dyn Any>,
}

impl From<Vec<Value>> for Args<'_> {
    fn from(positional: Vec<Value>) -> Self {
        Self { positional, ..Self::default() }
    }
}

impl<const N: usize> From<[Value; N]> for Args<'_> {
    fn from(positional: [Value; N]) -> Self {
        Vec::from(positional).into()
    }
}

impl From<()> for Args<'_> {
    fn from((): ()) -> Self {
        Self::default()
    }
}

/// One running method.
pub struct Call<'a> {
    pub env: Env,
    /// The index of the method in the interface.
    pub method: usize,
    /// Checked, and in the order of the parameters. A fallback has none.
    pub args: &'a [Value],
    /// The name and arguments that the caller gave, which a fallback needs.
    pub requested: (&'a str, &'a Args<'a>),
    /// `None` in a view.
    pub context: Option<&'a Context>,
    /// How much work the transaction may do, in units of the blueprint's host.
    pub fuel: Option<u64>,
}

impl Call<'_> {
    pub fn ctx(&self) -> Result<&Context> {
        self.context.ok_or_else(|| ErrorKind::ViewMethod.error("a view has no context"))
    }
}

type Body = Box<dyn Fn(&Call) -> Result<Value> + Send + Sync>;

/// Builds a blueprint from closures.
pub struct RustBlueprint {
    name: String,
    fields: Vec<(String, Type)>,
    methods: Vec<Method>,
    bodies: Vec<Body>,
}

impl RustBlueprint {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), fields: Vec::new(), methods: Vec::new(), bodies: Vec::new() }
    }

    pub fn field(mut self, name: &str, ty: Type) -> Self {
        self.fields.push((name.into(), ty));
        self
    }

    pub fn method<R: Into<Value>>(
        mut self,
        method: Method,
        body: impl Fn(&Call) -> Result<R> + Send + Sync + 'static,
    ) -> Self {
        self.methods.push(method);
        self.bodies.push(Box::new(move |call| body(call).map(Into::into)));
        self
    }

    pub fn build(self) -> Result<Arc<dyn Blueprint>> {
        let interface = Interface::new(&self.name, self.fields, self.methods, Vec::new())?;
        Ok(Arc::new(Closures { interface, bodies: self.bodies }))
    }
}

struct Closures {
    interface: Interface,
    bodies: Vec<Body>,
}

impl Blueprint for Closures {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn invoke(&self, call: &Call) -> Result<Value> {
        self.bodies[call.method](call)
    }
}
