//! What can be wrong with a provider, and the one decision of what a request meets.

mod decision;
mod fields;
mod limits;
mod responses;
mod rules;
mod settings;
mod values;

pub(crate) use decision::{Dice, Plan, decide};
pub use fields::*;
pub(crate) use limits::Meter;
pub use limits::{Limit, TokenBucket};
pub use responses::{Entry, Responses};
pub use settings::Settings;
pub(crate) use settings::{Setting, Written, fields_of};
pub use values::{ErrorCode, HttpStatus, Latencies, Probability, ReplyHeaders, percentile};
