//! Why an input was refused, and where in it the cause lies.

use std::fmt;

use serde::de::{Deserialize, DeserializeOwned, Deserializer};
use serde_json::Value;
use serde_path_to_error::Segment;

/// A refused input. Nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub message: String,
    /// The keys and list positions that lead to the cause, so that a file's error can point at its line.
    pub path: Vec<String>,
}

impl Refusal {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), path: Vec::new() }
    }

    /// A refusal of one field.
    pub fn of(field: impl ToString, message: impl Into<String>) -> Self {
        Self::new(message).under(field)
    }

    /// Places the cause one level deeper, below `key`.
    pub fn under(mut self, key: impl ToString) -> Self {
        self.path.insert(0, key.to_string());
        self
    }

    /// Like [`under`](Self::under), and also names `key` at the start of the message.
    pub fn about(mut self, key: &str) -> Self {
        self.message = format!("{key}: {}", self.message);
        self.under(key)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

/// What people call a thing, where its name here looks nothing like that.
const OTHER_NAMES: [(&str, &str); 3] = [("cosmos", "lava"), ("evm", "eth"), ("lightning", "ln")];

/// The end of a message about a name that does not exist: the nearest one that does, then all of them.
pub fn unknown_name<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<S> = known.into_iter().collect();
    let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    let mut name: String = name.chars().take(64).collect();
    for (common, ours) in OTHER_NAMES.iter().filter(|(_, ours)| known.iter().any(|known| known.starts_with(ours))) {
        name = name.to_lowercase().strip_prefix(common).map_or(name, |rest| format!("{ours}{rest}"));
    }
    let likeness = |candidate: &str| strsim::jaro_winkler(&name, candidate);
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        None => "there are none".into(),
        Some(nearest) if likeness(nearest) > 0.7 => format!("did you mean '{nearest}'? Known: {}", known.join(", ")),
        Some(_) => format!("known: {}", known.join(", ")),
    }
}

/// Reads JSON as a type. A refusal names the field, its value and what would be accepted.
pub fn parse<T: DeserializeOwned>(value: &Value) -> Result<T, Refusal> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let steps = error.path().iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(index.to_string()),
            Segment::Map { key } | Segment::Enum { variant: key } => Some(key.clone()),
            Segment::Unknown => None,
        });
        let path: Vec<String> = steps.collect();
        Refusal { message: explain(&error.inner().to_string(), &path, value), path }
    })
}

/// For `deserialize_with`: a field that is there is `Some`, even if it is null.
pub fn even_null<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

fn explain(reason: &str, path: &[String], root: &Value) -> String {
    // serde puts names in backticks: first the one it met, then those it knows.
    let mut names = reason.split('`').skip(1).step_by(2);
    if reason.starts_with("unknown field") {
        let name = names.next().unwrap_or_default();
        return format!("unknown field '{name}': {}", unknown_name(name, names));
    }
    let field = path.iter().rfind(|step| step.parse::<usize>().is_err());
    let found = path.iter().try_fold(root, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        _ => value.get(step),
    });
    let (Some(field), Some(found), false) = (field, found, reason.starts_with("missing field")) else {
        return reason.replace('`', "'");
    };
    let shown: String = found.as_str().map_or_else(|| found.to_string(), String::from).chars().take(80).collect();
    let reason = match reason.split_once(", expected ") {
        _ if reason.starts_with("unknown variant") => unknown_name(&shown, names.skip(1)),
        Some((_, expected)) => format!("{field} must be {}", in_words(expected)),
        None => reason.into(),
    };
    format!("invalid {field} '{shown}': {reason}")
}

/// serde's name for a type, as a user would say it.
fn in_words(expected: &str) -> &str {
    match expected {
        "u64" | "u32" | "usize" => "a whole number, 0 or more",
        "u16" => "a whole number from 0 to 65535",
        "a nonzero u64" | "a nonzero u32" | "a nonzero usize" => "a whole number, 1 or more",
        "i64" => "a whole number",
        "f64" => "a number",
        "a sequence" => "a list",
        "a map" => "an object",
        "string or map" => "a string",
        other if other.starts_with("struct ") => "an object",
        other => other,
    }
}
