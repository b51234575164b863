//! Durations as people write them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Millis, millis};

/// A whole number of milliseconds, written `250ms`, `12s`, `1h 30m` or `365d`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Millis);

impl Span {
    /// A hundred years.
    pub const MAX: Self = Self(36_525 * 86_400_000);

    pub fn duration(self) -> Duration {
        Duration::from_millis(self.0)
    }
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self(millis(duration))
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let duration =
            humantime::parse_duration(text).map_err(|error| format!("{error}; a duration reads 250ms, 12s or 1h"))?;
        match Self::from(duration) {
            span if span > Self::MAX => Err("a duration is at most 100 years".into()),
            span if span.duration() != duration => Err("a duration is a whole number of milliseconds".into()),
            span => Ok(span),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Months and years are left out: their lengths are not whole days.
        const DAY: Millis = 86_400_000;
        let rest = humantime::format_duration(Duration::from_millis(self.0 % DAY));
        match (self.0 / DAY, self.0 % DAY) {
            (0, _) => write!(f, "{rest}"),
            (days, 0) => write!(f, "{days}d"),
            (days, _) => write!(f, "{days}d {rest}"),
        }
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text.parse(),
            other => other.to_string().parse(),
        }
        .map_err(de::Error::custom)
    }
}

impl JsonSchema for Span {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "type": "string" }, { "const": 0 }], "examples": ["250ms", "12s", "1h"] })
    }
}
