//! What JSON-RPC vendors say to a caller who is over a limit.

use chainsim_engine::faults::{Faults, Limit, LimitReply};
use serde_json::{Value, json};

use crate::http::Message;

pub(super) enum Refused {
    /// The `error` of an envelope.
    Error(Value),
    /// A whole reply, with no envelope.
    Whole(Message),
}

pub(super) fn refuse(limit: Limit, faults: &Faults) -> Refused {
    let spent = limit == Limit::Quota;
    let rate = faults.token_bucket.map_or(100.0, |bucket| bucket.per_second);
    match faults.limit_reply {
        LimitReply::Plain if spent && faults.rate_limit_body == Faults::default().rate_limit_body => {
            Refused::Whole(Message::text(429, "Monthly capacity limit exceeded."))
        }
        LimitReply::Plain => Refused::Whole(Message::text(429, faults.rate_limit_body.clone())),
        LimitReply::Infura => {
            // Whole seconds, rounded down: as at the real one, a short wait is given as 0.
            let backoff = if let Limit::Bucket { wait_ms } = limit { wait_ms / 1000 } else { 30 };
            let message = if spent {
                "daily request count exceeded, request rate limited"
            } else {
                "project ID request rate exceeded"
            };
            let rate = json!({ "allowed_rps": rate, "backoff_seconds": faults.retry_after_s.unwrap_or(backoff) });
            Refused::Error(json!({ "code": -32005, "message": message, "data": { "rate": rate } }))
        }
        LimitReply::Alchemy => {
            let message = match spent {
                true => "Monthly capacity limit exceeded.",
                false => "Your app has exceeded its compute units per second capacity.",
            };
            Refused::Error(json!({ "code": 429, "message": message }))
        }
        LimitReply::Quicknode => {
            let (code, period) = if spent { (-32003, "daily".into()) } else { (-32007, format!("{rate}/second")) };
            Refused::Whole(Message::json(
                429,
                &json!({ "code": code, "message": format!("{period} request limit reached") }),
            ))
        }
        LimitReply::Html => {
            let page =
                "<html><head><title>429 Too Many Requests</title></head><body><h1>Too Many Requests</h1></body></html>";
            Refused::Whole(Message::raw(429, "text/html", page))
        }
    }
}
