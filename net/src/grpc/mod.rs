//! gRPC, on tonic's codecs and hyper's HTTP/2.

mod pieces;
mod provider;
mod raw;
mod reflection;

pub(crate) use provider::exchange;
pub use raw::Client;
pub(crate) use raw::{Reply, Response, message, serve_unary};
