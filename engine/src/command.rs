//! Every change to the world. A control route, a timeline step and the test APIs only build one of these.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Millis, Object};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Sets the named fields of each provider.
    Scenario(SetFaults),
    /// Returns the named fields of each provider to their defaults.
    Lift(IndexMap<String, Vec<String>>),
    Advance(Advance),
    Reorg(Reorg),
    Reset(Reset),
    /// Pushes an event to a live subscription.
    Emit {
        subscription_id: String,
        event: Value,
    },
    /// A chain's own command, which only that chain understands.
    Chain {
        verb: String,
        body: Object,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SetFaults {
    /// Fields by `pool:pid`.
    pub providers: Object,
    /// After this long with no other write, all of a provider's faults are lifted. Its quirks stay.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ttl_ms: Option<Millis>,
}

/// Moves a chain's head. With neither `blocks` nor `per_second`, it only reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Advance {
    /// By default the only chain, or the one named `eth`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain: Option<String>,
    /// Which of the chain's heads, where it has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub head: Option<String>,
    /// Names the chain by a pool that serves it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool: Option<String>,
    /// Blocks to add at once.
    pub blocks: u64,
    /// A new steady rate; 0 stops the chain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_second: Option<f64>,
}

/// Replaces a chain's newest blocks with others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reorg {
    /// By default the only chain, or the one named `eth`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chain: Option<String>,
    /// Names the chain by a pool that serves it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pool: Option<String>,
    /// How many blocks are replaced.
    pub depth: u64,
    /// How much longer the new branch is than the old.
    #[serde(default)]
    pub blocks: u64,
}

/// Returns parts of the world to how they began.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reset {
    /// Confines the reset to one pool and its chain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool: Option<String>,
    pub faults: bool,
    pub chains: bool,
    pub history: bool,
}

/// What a command did.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Applied {
    /// The fields of the control route's reply.
    pub reply: Object,
    /// Settings that were accepted and will do nothing.
    pub warnings: Vec<String>,
}

impl From<Value> for Applied {
    fn from(reply: Value) -> Self {
        let reply = match reply {
            Value::Object(reply) => reply,
            other => Object::from_iter([("result".into(), other)]),
        };
        Self { reply, warnings: Vec::new() }
    }
}
