//! What the engine asks of a chain, and what it gives one to answer from.
//!
//! The engine keeps a chain's skeleton, its [`Track`]: how high it is at any time, and which branch each block is
//! on. A [`Chain`] derives all the rest, for the [`View`] that one provider has of that skeleton.

mod head;
mod lineage;
mod track;
mod view;

use std::any::Any;
use std::sync::Arc;

use bytes::Bytes;
pub use head::MAX_HEIGHT;
pub use lineage::{BlockId, Lineage, Tip};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
pub use track::Track;
pub use view::{Change, View};

use crate::faults::Entry;
use crate::topology::Interface;
use crate::{Call, Millis, Object, Refusal, Status};

/// One kind of blockchain. The model calls it under its lock, in the order of the trace.
pub trait Chain: Any + Send {
    fn profile(&self) -> Profile;

    /// The answer of a node that has this view.
    fn answer(&mut self, view: &View, call: &Call) -> Answer;

    /// The answer when `responses` gives the call a `result`.
    fn answer_with(&mut self, _view: &View, _call: &Call, result: &Value) -> Answer {
        Ok(Payload::json(result))
    }

    /// The last word on a call whose answer was [held](View::hold). A failure is sent only once the time is up.
    fn conclude(&mut self, _view: &View, call: &Call) -> Answer {
        Err(Failure::method_not_found(&call.method))
    }

    /// As much of a `responses` entry as applies to a call that has met it.
    fn heeded(&self, _interface: Interface, _call: &Call, entry: Arc<Entry>) -> Option<Arc<Entry>> {
        Some(entry)
    }

    /// How its REST routes behave, unless as those of a Cosmos gateway.
    fn plain_rest(&self) -> Option<PlainRest> {
        None
    }

    /// The option of its own that sets [`Profile::max_reorg_depth`], if one does.
    fn finality_option(&self) -> Option<&'static str> {
        None
    }

    /// The errors that `error_stub` can name, each as it is sent.
    fn error_stubs(&self, _interface: Interface) -> Object {
        Object::new()
    }

    /// Reads the fields that only this chain's providers have. `set` holds only names from the defaults.
    fn quirks(&self, _set: Object) -> Result<Quirks, Refusal> {
        Quirks::parse::<Object>(Object::new())
    }

    /// The canonical chain has grown or changed branch since `before`: mine what was waiting. Gives trace events.
    ///
    /// It may have grown by any number of blocks, so the cost must not depend on how many.
    fn follow(&mut self, _before: &Tip, _canonical: &View) -> Vec<Note> {
        Vec::new()
    }

    /// Whether something waits for the next block, so that [`follow`](Self::follow) must be called as it is made.
    fn awaits_block(&self) -> bool {
        false
    }

    /// When something falls due that waits for no block. [`follow`](Self::follow) is called then too, and must do it.
    fn due_at(&self) -> Option<Millis> {
        None
    }

    /// Counts the calls that changed what subscribers should hear, such as by adding a pending transaction.
    fn revision(&self) -> u64 {
        0
    }

    /// Carries out one of the [`Profile::commands`], or refuses it and changes nothing. Gives the reply's fields.
    fn command(&mut self, _canonical: &View, verb: &str, _body: &Object) -> Result<Value, Refusal> {
        Err(Refusal::new(format!("this chain has no command '{verb}'")))
    }

    /// Checks a call that opens a subscription.
    fn subscribe(&mut self, _view: &View, call: &Call) -> Result<(), Failure> {
        Err(Failure::method_not_found(&call.method))
    }

    /// What the subscription that `call` opened hears of some news: the `result` of each push.
    fn pushes(&mut self, _view: &View, _call: &Call, _news: News) -> Vec<Payload> {
        Vec::new()
    }

    /// Whether the subscription that `call` opened ends with its first push.
    fn pushes_once(&self, _call: &Call) -> bool {
        false
    }

    /// Forgets all that was sent to it.
    fn reset(&mut self) {}
}

/// The fixed facts of a kind of chain.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    /// The first is a pool's default.
    pub interfaces: &'static [Interface],
    /// The interface that also has a WebSocket, if any.
    pub websocket: Option<Interface>,
    /// The height at which it begins, unless the scenario says.
    pub start: u64,
    /// The real chain's block time, which dates the blocks below the start.
    pub block_time_ms: Millis,
    /// The deepest reorg that finality allows; 0 if there are none.
    pub max_reorg_depth: u64,
    /// The verbs of its own commands, each a timeline step and a control route.
    pub commands: &'static [&'static str],
}

/// REST routes that the chain itself tells apart by their paths, and that a dApp may read from a browser.
#[derive(Clone, Copy, Debug)]
pub struct PlainRest {
    /// The body that carries an error's message.
    pub error: fn(&str) -> Value,
}

/// Something that a subscriber may hear of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    /// The block at this height joined the view.
    Block(u64),
    /// The block at this height left. The view is the one that had it.
    Orphaned(u64),
    /// The chain's [`revision`](Chain::revision) has moved on from this one.
    Since(u64),
}

/// An event that a chain adds to the trace: its name, and an object with at least one key.
pub type Note = (&'static str, Value);

pub type Answer = Result<Payload, Failure>;

/// An encoded result: JSON text, or on gRPC a protobuf message. Cloning is cheap, so a chain can cache it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Payload(pub Bytes);

impl Payload {
    pub const NULL: Self = Self(Bytes::from_static(b"null"));

    pub fn json(value: &impl Serialize) -> Self {
        Self(serde_json::to_vec(value).expect("a result is JSON").into())
    }

    /// The JSON that it holds; null if it holds none.
    pub fn value(&self) -> Value {
        serde_json::from_slice(&self.0).unwrap_or_default()
    }
}

/// An error that a working node gives.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// As the interface sends it; in JSON-RPC, the envelope's `error`.
    pub error: Value,
    /// Where the interface's usual status for an error is not the right one.
    pub http_status: Option<u16>,
    /// What history shows.
    pub status: Status,
}

impl Failure {
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self::from(json!({ "code": code, "message": message.into() }))
    }

    pub fn method_not_found(method: &str) -> Self {
        Self::new(-32601, format!("the method {method} does not exist/is not available"))
    }

    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(-32602, message)
    }

    pub fn with_data(mut self, data: Value) -> Self {
        self.error["data"] = data;
        self
    }
}

impl From<Value> for Failure {
    fn from(error: Value) -> Self {
        Self { error, http_status: None, status: Status::Error }
    }
}

/// A provider's chain-specific fields, both as the chain's own type and as JSON.
#[derive(Clone)]
pub struct Quirks {
    typed: Arc<dyn Any + Send + Sync>,
    /// Every quirk, defaults included.
    pub fields: Object,
}

impl Quirks {
    /// `T` is a struct with `#[serde(default)]`.
    pub fn parse<T: Serialize + DeserializeOwned + Send + Sync + 'static>(set: Object) -> Result<Self, Refusal> {
        let typed: T = crate::parse(&set.into())?;
        Ok(Self { fields: crate::faults::fields_of(&typed), typed: Arc::new(typed) })
    }

    /// The type that they were parsed as.
    pub fn get<T: 'static>(&self) -> &T {
        self.typed.downcast_ref().expect("a chain reads the quirks that it parsed")
    }
}
