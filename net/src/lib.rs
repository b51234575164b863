//! Bytes: a listener for each protocol, the control API, and the networks that they run on.
//!
//! A request goes down once and comes back once:
//!
//! ```text
//! transport -> gate -> http -> surface: decode -> Model::serve -> surface: encode -> http: deliver
//! ```

mod cache;
mod connector;
mod control;
mod gate;
pub mod grpc;
mod http;
mod link;
mod resp;
mod server;
mod sidecar;
mod style;
mod surfaces;
pub mod transport;
mod websocket;

pub use connector::{Connection, Connector};
pub use control::{History, Page, Pages, Version, read_history};
pub use server::{CONTROL_HOST, CONTROL_PORT, CommandError, Server, ServerOptions};
pub use style::Style;
pub use surfaces::query;
