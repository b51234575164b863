//! The model: a clock, chains, the providers that serve them, and their faults. It knows no socket and no chain.
//!
//! Two things enter a [`Model`]: a [`Command`], which changes the world, and a [`Request`], which a provider meets
//! with a [`Response`]. Each is handled whole under one lock and takes its place in the [`Trace`], so the same inputs
//! in the same order give the same run.

pub mod chain;
pub mod chance;
mod clock;
mod command;
pub mod faults;
pub mod grpc;
mod history;
mod model;
mod provider;
mod refusal;
mod request;
mod schedule;
mod size;
mod span;
pub mod topology;
mod trace;
mod watched;

pub use clock::{Clock, EPOCH_MS, Millis, millis};
pub use command::{Advance, Applied, Command, Reorg, Reset, SetFaults};
pub use history::{CallLog, Details, Headers, JsonText, Logged, Row, Status};
pub use model::{Held, Journal, Model, Options, Outbox, PortState, Push, Subscription, SubscriptionState};
pub use refusal::{Refusal, even_null, parse, unknown_name};
pub use request::{Admission, Arrival, Call, IdStyle, Intent, Outcome, Reply, Request, Response};
pub use size::JsonSize;
pub use span::Span;
pub use trace::Trace;
pub use watched::Watched;

/// A JSON object.
pub type Object = serde_json::Map<String, serde_json::Value>;
