//! Chains and pools, as a scenario file gives them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Object, Span};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChainSpec {
    /// Which blockchain it imitates.
    pub kind: String,
    /// Without one, the head stands still until it is advanced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block_time: Option<Span>,
    /// The height at which it begins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<u64>,
    /// Another chain whose head it shares.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follows: Option<String>,
    /// The kind's own options.
    #[serde(flatten)]
    pub options: Object,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PoolSpec {
    pub chain: String,
    /// How many providers, backups included. Their pids count from 1.
    pub providers: usize,
    /// By default the chain's first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interface: Option<Interface>,
    /// For each provider its port, or a list of them. By default they count up from 18545.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<Ports>,
    /// For each provider its WebSocket port. A pool that gives no ports at all gets them where its chain has one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ws_ports: Vec<u16>,
    /// How many of the last providers are labelled as backups.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub backups: usize,
    /// A provider's name is this, its role, `Provider` and its pid. By default the pool's name in CamelCase.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stem: Option<String>,
    /// The role of each provider that is no backup; the last one repeats. By default `Primary`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<String>,
    /// The voting group of each of the first providers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<u32>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a port is a number up to 65535, or a list of them")]
pub enum Ports {
    One(u16),
    Several(Vec<u16>),
}

impl Ports {
    pub(super) fn as_slice(&self) -> &[u16] {
        match self {
            Self::One(port) => std::slice::from_ref(port),
            Self::Several(ports) => ports,
        }
    }
}

/// The protocol that a pool speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Interface {
    JsonRpc,
    Rest,
    TendermintRpc,
    Grpc,
    GraphQl,
}

/// What carries an endpoint's requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Http,
    Http2,
    Ws,
}

impl Interface {
    pub fn name(self) -> &'static str {
        ["jsonrpc", "rest", "tendermintrpc", "grpc", "graphql"][self as usize]
    }

    /// What carries it, a WebSocket aside.
    pub fn transport(self) -> Transport {
        if self == Self::Grpc { Transport::Http2 } else { Transport::Http }
    }
}

impl Transport {
    pub fn name(self) -> &'static str {
        ["http", "http2", "ws"][self as usize]
    }
}
