//! The lines of a trace after its header.

use chainsim_engine::Object;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::Error;

/// The fields that every event has, and a recording's `check`.
const STAMPS: [&str; 4] = ["seq", "at_ms", "event", "check"];

/// Blank lines hold no event, and nor does a last one that a kill cut short.
pub(super) fn holds_event(line: &&str) -> bool {
    !line.trim().is_empty() && (line.ends_with('\n') || serde_json::from_str::<IgnoredAny>(line).is_ok())
}

/// Hands on each event's line. An error is given that line's number.
pub(crate) fn each_line<'a>(trace: &'a str, mut take: impl FnMut(&'a str) -> Result<(), Error>) -> Result<(), Error> {
    let mut lines = (1..).zip(trace.split_inclusive('\n')).skip(1).filter(|(_, line)| holds_event(line));
    lines.try_for_each(|(number, line)| take(line.trim()).map_err(|why| Error::new(format!("line {number}: {why}"))))
}

pub(crate) fn read_event<'a, T: serde::Deserialize<'a>>(line: &'a str) -> Result<T, Error> {
    serde_json::from_str(line).map_err(|error| {
        Error::new(format!("this is no event: {}", error.to_string().replace("at line 1 column", "at column")))
    })
}

pub(super) fn is_stamp(field: &str) -> bool {
    STAMPS.contains(&field)
}

/// An event's own fields. Those of a `step` or a `command` are a [`Command`](chainsim_engine::Command).
pub(super) fn unstamped(mut event: Object) -> Value {
    event.retain(|field, _| !is_stamp(field));
    event.into()
}
