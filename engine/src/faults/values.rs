//! Field values that are checked as they are read, so that none can fail a request later.

use indexmap::IndexMap;
use rand::RngExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Millis;
use crate::chance::Stream;

/// A number from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Probability(pub f64);

impl Probability {
    pub const NEVER: Self = Self(0.0);

    pub(crate) fn comes_up(self, stream: &mut Stream) -> bool {
        crate::chance::happens(stream, self.0)
    }
}

impl TryFrom<f64> for Probability {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        (0.0..=1.0).contains(&value).then_some(Self(value)).ok_or("a probability is a number from 0 to 1")
    }
}

/// A status that can end an HTTP exchange.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "i64")]
pub struct HttpStatus(pub u16);

impl HttpStatus {
    pub const OK: Self = Self(200);
}

impl TryFrom<i64> for HttpStatus {
    type Error = &'static str;

    fn try_from(value: i64) -> Result<Self, Self::Error> {
        (200..=599).contains(&value).then_some(Self(value as u16)).ok_or("an HTTP status is from 200 to 599")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an error code is a whole number, or text")]
pub enum ErrorCode {
    Number(i64),
    Text(String),
}

impl ErrorCode {
    pub(crate) fn value(&self) -> Value {
        match self {
            Self::Number(number) => (*number).into(),
            Self::Text(text) => text.as_str().into(),
        }
    }
}

/// The percentile that `min`, `max` or a name such as `p99.9` stands for.
pub fn percentile(name: &str) -> Option<f64> {
    match name {
        "min" => Some(0.0),
        "max" => Some(100.0),
        _ => name.strip_prefix('p')?.parse().ok().filter(|at| (0.0..=100.0).contains(at)),
    }
}

/// A distribution given by its percentiles, and even between them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "IndexMap<String, Millis>", into = "IndexMap<String, Millis>")]
pub struct Latencies {
    written: IndexMap<String, Millis>,
    /// Percentile and milliseconds, both rising.
    points: Vec<(f64, Millis)>,
}

impl Latencies {
    pub(crate) fn draw(&self, stream: &mut Stream) -> Millis {
        let percentile = stream.random::<f64>() * 100.0;
        let above = self.points.partition_point(|(at, _)| *at <= percentile);
        let (from, low) = self.points[above.saturating_sub(1)];
        match self.points.get(above) {
            Some(&(to, high)) if above > 0 => {
                low.saturating_add(((high - low) as f64 * (percentile - from) / (to - from)).round() as Millis)
            }
            _ => low,
        }
    }
}

impl TryFrom<IndexMap<String, Millis>> for Latencies {
    type Error = String;

    fn try_from(written: IndexMap<String, Millis>) -> Result<Self, String> {
        let point = |(name, ms): (&String, &Millis)| {
            Ok((percentile(name).ok_or(format!("'{name}' is not min, max or a percentile such as p99"))?, *ms))
        };
        let mut points = written.iter().map(point).collect::<Result<Vec<(f64, _)>, String>>()?;
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        if points.is_empty() || !points.is_sorted_by_key(|(_, ms)| *ms) {
            return Err("give milliseconds that rise with their percentile, such as {min: 5, p99: 400}".into());
        }
        Ok(Self { written, points })
    }
}

impl From<Latencies> for IndexMap<String, Millis> {
    fn from(latencies: Latencies) -> Self {
        latencies.written
    }
}

/// Header names and values that are safe to send, and that leave the reply's framing alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "IndexMap<String, String>")]
pub struct ReplyHeaders(pub IndexMap<String, String>);

impl TryFrom<IndexMap<String, String>> for ReplyHeaders {
    type Error = String;

    fn try_from(headers: IndexMap<String, String>) -> Result<Self, String> {
        const FRAMING: [&str; 9] = [
            "content-type",
            "content-length",
            "transfer-encoding",
            "connection",
            "upgrade",
            "trailer",
            "te",
            "grpc-status",
            "grpc-message",
        ];
        if headers.len() > 100 {
            return Err("a reply has at most 100 added headers".into());
        }
        for (name, value) in &headers {
            let parsed = http::HeaderName::try_from(name).map_err(|_| format!("'{name}' is not a header name"))?;
            http::HeaderValue::try_from(value).map_err(|_| format!("the value of '{name}' cannot be a header's"))?;
            if FRAMING.contains(&parsed.as_str()) {
                return Err(format!("'{name}' frames the reply, and cannot be set"));
            }
        }
        Ok(Self(headers))
    }
}
