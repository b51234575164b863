//! On gRPC every fault is a status. History and the wire both take theirs from here.

use serde_json::Value;

use crate::Outcome;
use crate::chain::Failure;
use crate::faults::{Corruption, Faults};

pub const OK: i64 = 0;
pub const CANCELLED: i64 = 1;
pub const UNKNOWN: i64 = 2;
pub const INVALID_ARGUMENT: i64 = 3;
pub const NOT_FOUND: i64 = 5;
pub const RESOURCE_EXHAUSTED: i64 = 8;
pub const UNIMPLEMENTED: i64 = 12;
pub const INTERNAL: i64 = 13;
pub const UNAVAILABLE: i64 = 14;

/// By code: each name, and the HTTP status that a REST gateway gives it.
pub const ALL: [(&str, u16); 17] = [
    ("OK", 200),
    ("CANCELLED", 408),
    ("UNKNOWN", 500),
    ("INVALID_ARGUMENT", 400),
    ("DEADLINE_EXCEEDED", 504),
    ("NOT_FOUND", 404),
    ("ALREADY_EXISTS", 409),
    ("PERMISSION_DENIED", 403),
    ("RESOURCE_EXHAUSTED", 429),
    ("FAILED_PRECONDITION", 400),
    ("ABORTED", 409),
    ("OUT_OF_RANGE", 400),
    ("UNIMPLEMENTED", 501),
    ("INTERNAL", 500),
    ("UNAVAILABLE", 503),
    ("DATA_LOSS", 500),
    ("UNAUTHENTICATED", 401),
];

/// The code of the failure that a name or a number stands for. `OK` is none.
pub fn failure(named: &Value) -> Option<i64> {
    (1..).zip(&ALL[1..]).find(|(code, (name, _))| named == code || named == name).map(|(code, _)| code)
}

pub fn name(code: i64) -> &'static str {
    ALL[code as usize].0
}

pub fn http_status(code: i64) -> u16 {
    ALL[code as usize].1
}

/// The code and the text that end a call.
pub fn status(outcome: &Outcome) -> (i64, &str) {
    match outcome {
        Outcome::Result(_) | Outcome::Canned => (OK, ""),
        Outcome::Closed | Outcome::Down => (UNAVAILABLE, "provider down"),
        Outcome::Hang => (CANCELLED, "hang timeout"),
        Outcome::Drop(_) => (UNAVAILABLE, "connection dropped"),
        Outcome::RateLimit(_) | Outcome::BatchTooLarge => (RESOURCE_EXHAUSTED, "Too many requests"),
        Outcome::Unreadable => (INTERNAL, "grpc: error unmarshalling request"),
        Outcome::Error { code, message } => {
            (failure(&message.as_str().into()).or_else(|| failure(code)).unwrap_or(UNKNOWN), message)
        }
        Outcome::Failure(Failure { error, .. }) => {
            (failure(&error["code"]).unwrap_or(UNKNOWN), error["message"].as_str().unwrap_or_default())
        }
    }
}

/// A typed message cannot be broken as JSON can, so all corruption but `missing_field` turns a success into a status.
pub(crate) fn corrupt(outcome: Outcome, faults: &Faults) -> Outcome {
    let (code, text) = match (&outcome, faults.corruption_mode) {
        (Outcome::Result(_), Some(Corruption::WrongType)) => {
            (INTERNAL, format!("wrong_type corruption on {}", faults.missing_field.as_deref().unwrap_or("response")))
        }
        (Outcome::Result(_), Some(how)) if how != Corruption::MissingField => (UNKNOWN, format!("corruption: {how}")),
        _ => return outcome,
    };
    Outcome::Failure(Failure::new(code, text))
}
