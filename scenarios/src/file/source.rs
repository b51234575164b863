//! A scenario's text: read as YAML or JSON, and quoted at the line of an error.

use std::fmt;
use std::io::Read;
use std::path::Path;

use chainsim_engine::Refusal;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Location, Spanned};

use crate::Error;

const MAX_FILE_BYTES: u64 = 32 << 20;

/// A file's text, less a byte order mark.
pub(crate) fn read_text(path: &Path, max_bytes: Option<u64>) -> Result<String, Error> {
    let max_bytes = max_bytes.unwrap_or(MAX_FILE_BYTES);
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).map_err(Error::file(path))?;
    // A pipe tells no length, and has to be read.
    let length = file.metadata().map_err(Error::file(path))?.len();
    if length > max_bytes
        || file.take(max_bytes + 1).read_to_end(&mut bytes).map_err(Error::file(path))? as u64 > max_bytes
    {
        return Err(Error::new(format!(
            "{}: the file is larger than the limit of {} MiB",
            path.display(),
            max_bytes >> 20
        )));
    }
    let mut text = String::from_utf8(bytes).map_err(|error| {
        Error::new(format!("{}: the file is not UTF-8 ({error}); save it as UTF-8", path.display()))
    })?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

/// The limit behind an error, in words. The parser gives only its own name for it, and within an alias only as text.
fn limit_passed(error: &serde_saphyr::Error) -> Option<&'static str> {
    const NESTING: &str = "a scenario nests at most 32 levels deep";
    const ALIASES: &str = "aliases repeat at most a million nodes";
    let limits = [
        ("Depth {", NESTING),
        ("recursion limit", NESTING),
        ("RecordedAnchorEvents {", ALIASES),
        ("total_replayed_events", ALIASES),
        ("ScalarBytes {", "a scenario's text, with all that aliases repeat, is at most 64 MiB"),
    ];
    let text = error.to_string();
    limits.into_iter().find(|(name, _)| text.contains(name)).map(|(_, words)| words)
}

#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub name: String,
    text: String,
}

impl Source {
    pub fn new(name: impl fmt::Display, text: &str) -> Self {
        Self { name: name.to_string(), text: text.trim_start_matches('\u{feff}').into() }
    }

    fn tree(&self) -> Result<Spanned<Node>, Error> {
        let options = serde_saphyr::options! {
            strict_booleans: true,
            with_snippet: false,
            budget: serde_saphyr::budget! {
                // A debug build takes over 40 KiB of stack for each level, and a test's thread has 2 MiB.
                max_depth: 32,
                max_nodes: 4_000_000,
                max_events: 8_000_000,
                max_aliases: 1_000_000,
                max_anchors: 1_000_000,
                max_merge_keys: 1_000_000,
                enforce_alias_anchor_ratio: false,
            },
        };
        serde_saphyr::from_str_with_options(&self.text, options).map_err(|error| {
            if let Some(limit) = limit_passed(&error) {
                return self.quote(error.location(), limit);
            }
            let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            self.quote(error.location(), message.rsplit_once(" at line ").map_or(&message, |(cause, _)| cause))
        })
    }

    pub fn value(&self) -> Result<Value, Error> {
        Ok(self.json(self.tree()?))
    }

    fn json(&self, node: Spanned<Node>) -> Value {
        match node.value {
            Node::Scalar(Value::Number(number)) if let Some(text) = self.kept_as_text(&number, node.defined) => {
                text.into()
            }
            Node::Scalar(value) => value,
            Node::List(items) => items.into_iter().map(|item| self.json(item)).collect(),
            Node::Map(pairs) => pairs.into_iter().map(|(key, value)| (key.value, self.json(value))).collect(),
        }
    }

    /// YAML reads `0x10` as 16, but here it is a quantity, a hash or an address. And an amount too wide for 64 bits
    /// would be rounded. Both stay as they were written.
    fn kept_as_text(&self, number: &serde_json::Number, at: Location) -> Option<&str> {
        let (start, length) = (at.span().byte_offset()? as usize, at.span().byte_len()? as usize);
        self.text
            .get(start..start + length)
            .filter(|text| text.starts_with("0x") || (number.is_f64() && !text.contains(['.', 'e', 'E'])))
    }

    /// A refusal, with the line that its path leads to or comes nearest to.
    pub fn explain(&self, refusal: Refusal) -> Error {
        let (tree, mut place) = (self.tree().ok(), None);
        let mut node = tree.as_ref();
        for step in &refusal.path {
            let found = match node.map(|node| &node.value) {
                Some(Node::Map(pairs)) => {
                    pairs.iter().find(|(key, _)| key.value == *step).map(|(key, value)| (key.defined, value))
                }
                Some(Node::List(items)) => {
                    step.parse().ok().and_then(|at: usize| items.get(at)).map(|item| (item.defined, item))
                }
                _ => None,
            };
            let Some((at, inner)) = found else { break };
            (place, node) = (Some(at), Some(inner));
        }
        self.quote(place, &refusal.message)
    }

    fn quote(&self, at: Option<Location>, message: &str) -> Error {
        let Some((line, column)) = at.map(|at| (at.line() as usize, at.column() as usize)).filter(|at| at.0 > 0) else {
            return Error::new(format!("{}: {message}", self.name));
        };
        let skipped = column.saturating_sub(80);
        let text: String =
            self.text.lines().nth(line - 1).unwrap_or_default().chars().skip(skipped).take(160).collect();
        let (margin, caret) = (line.to_string().len(), column - skipped);
        Error::new(format!(
            "{}:{line}:{column}: {message}\n {line} | {text}\n {:margin$} | {:>caret$}",
            self.name, "", "^"
        ))
    }
}

/// YAML with the place of each part.
enum Node {
    Scalar(Value),
    List(Vec<Spanned<Node>>),
    Map(Vec<(Spanned<String>, Spanned<Node>)>),
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Nodes)
    }
}

struct Nodes;

macro_rules! scalars {
    ($($visit:ident($type:ty)),+) => {$(
        fn $visit<E: de::Error>(self, value: $type) -> Result<Node, E> {
            Ok(Node::Scalar(value.into()))
        }
    )+};
}

impl<'de> Visitor<'de> for Nodes {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Node, E> {
        self.visit_f64(value as f64)
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        Ok(Node::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut pairs: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| pairs.next_entry().transpose()).collect::<Result<_, _>>().map(Node::Map)
    }
}
