//! What a client must know of a protocol: how to put its call, and whether a reply answers it.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use chainsim_engine::topology::{Interface, Topology};
use chainsim_engine::{Call, Refusal};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use serde_json::Value;

use super::graphql::GraphQl;
use super::grpc::Grpc;
use super::jsonrpc::JsonRpc;
use super::rest::Rest;

pub(super) trait Protocol: Send + Sync {
    /// The request for a client's `id`th call. With the default URI, `/`, it goes to the target's own path.
    fn request(&self, id: u64) -> http::Request<Bytes>;

    /// The result as JSON text, or in a few words why this reply is none.
    fn read(&self, id: u64, reply: &Wire) -> Result<Bytes, String>;

    fn needs_http2(&self) -> bool {
        false
    }

    /// The call as its chain hears it, so that a result can be held against the chain's own.
    fn question(&self) -> Arc<Question>;
}

/// What a client asked of a chain.
pub(crate) struct Question {
    pub calls: Vec<Call>,
    /// The result is a list, with one entry for each call.
    pub batch: bool,
}

impl Question {
    pub fn one(method: impl Into<String>, params: impl Into<Value>) -> Arc<Self> {
        Arc::new(Self { calls: vec![Call::new(method, params.into())], batch: false })
    }
}

/// Reads a client's `call`.
pub(super) fn build(interface: Interface, call: &Value) -> Result<Box<dyn Protocol>, Refusal> {
    match interface {
        Interface::Rest => Ok(Box::new(Rest::new(call, false)?)),
        Interface::TendermintRpc if call.get("get").is_some() => Ok(Box::new(Rest::new(call, true)?)),
        Interface::Grpc => Ok(Box::new(Grpc::new(call)?)),
        Interface::JsonRpc | Interface::TendermintRpc => Ok(Box::new(JsonRpc::new(call)?)),
        Interface::GraphQl => Ok(Box::new(GraphQl::new(call)?)),
    }
}

/// A whole reply. A WebSocket frame is a 200 with no headers.
#[derive(Default)]
pub(crate) struct Wire {
    pub status: StatusCode,
    /// Trailers included.
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Wire {
    /// The provider that a reply's `Content-Type` names.
    pub fn signer(&self, topology: &Topology) -> Option<usize> {
        let parameters = self.headers.get(CONTENT_TYPE)?.to_str().ok()?.split(';');
        let name = parameters.filter_map(|parameter| parameter.trim().strip_prefix("sim-provider=")).next()?;
        topology.providers.iter().position(|provider| provider.name == name)
    }

    /// Refuses any status but a 2xx.
    pub fn successful(&self) -> Result<&Self, String> {
        self.status.is_success().then_some(self).ok_or_else(|| format!("HTTP {}", self.status.as_u16()))
    }
}

impl fmt::Display for Wire {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "HTTP {}", self.status.as_u16())?;
        for (name, value) in &self.headers {
            writeln!(f, "{name}: {}", String::from_utf8_lossy(value.as_bytes()))?;
        }
        write!(f, "\n{}", String::from_utf8_lossy(&self.body))
    }
}

/// A number as chains write one: bare, as decimal text, or in hex after `0x`.
pub(crate) fn number(value: &Value) -> Option<u64> {
    let Some(text) = value.as_str() else { return value.as_u64() };
    text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16)).ok()
}
