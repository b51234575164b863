//! What a transaction says while it runs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Action, ContractId, MethodKind, Value, VertexId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// The contract that the transaction called, under which the chain files the event.
    pub contract: ContractId,
    /// The contract whose code emitted it.
    pub emitter: ContractId,
    pub tx: VertexId,
    #[serde(with = "const_hex::serde::no_prefix")]
    pub data: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogEntry {
    CallBegin { contract: ContractId, kind: MethodKind, method: Arc<str>, args: Vec<Value>, actions: Vec<Action> },
    CallEnd,
    Log { level: Level, message: String, pairs: Vec<(String, String)> },
}

/// The log of one transaction or view, whether or not it succeeded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Execution {
    /// Empty for a view.
    pub tx: VertexId,
    pub contract: ContractId,
    pub timestamp: u32,
    pub entries: Vec<LogEntry>,
    pub events: Vec<Event>,
    pub error: Option<String>,
}
