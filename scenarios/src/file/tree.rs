//! YAML with the place of each part, read within limits.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};
use serde_saphyr::budget::{BudgetBreach, EnforcingPolicy, check_yaml_budget};
use serde_saphyr::{Budget, Location, Spanned};

const MAX_NODES: usize = 4_000_000;
const NODES: &str = "a scenario has at most 4 million nodes";

/// Both count from 1.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub line: u32,
    pub column: u32,
}

impl From<Location> for Place {
    fn from(at: Location) -> Self {
        Self { line: at.line() as u32, column: at.column() as u32 }
    }
}

/// A file may have millions, so it keeps far less than the parser's own spans.
pub(super) struct Node {
    place: Place,
    /// Where its text starts, and how long that is.
    bytes: [u32; 2],
    content: Content,
}

enum Content {
    Null,
    Bool(bool),
    Number(Number),
    Text(Box<str>),
    List(Box<[Node]>),
    Map(Box<[(Key, Node)]>),
}

struct Key(Box<str>, Place);

fn budget() -> Option<Budget> {
    serde_saphyr::budget! {
        // A debug build takes over 40 KiB of stack for each level, and a test's thread has 2 MiB.
        max_depth: 32,
        max_nodes: MAX_NODES,
        max_events: 2 * MAX_NODES,
        max_aliases: 1_000_000,
        max_anchors: 1_000_000,
        max_merge_keys: 1_000_000,
        enforce_alias_anchor_ratio: false,
    }
}

/// Counting is several times as quick as reading, and takes no memory.
fn has_too_many_nodes(text: &str) -> bool {
    let counted = |budget| check_yaml_budget(text, budget, EnforcingPolicy::AllContent).ok()?.breached;
    text.len() > 2 * MAX_NODES && matches!(budget().and_then(counted), Some(BudgetBreach::Nodes { .. }))
}

/// The parser gives only its own name for a limit, and within an alias only as text.
fn in_words(error: &serde_saphyr::Error) -> String {
    const NESTING: &str = "a scenario nests at most 32 levels deep";
    const ALIASES: &str = "aliases repeat at most a million nodes";
    let limits = [
        ("Depth {", NESTING),
        ("recursion limit", NESTING),
        ("Nodes {", NODES),
        ("RecordedAnchorEvents {", ALIASES),
        ("total_replayed_events", ALIASES),
        ("ScalarBytes {", "a scenario's text, with all that aliases repeat, is at most 64 MiB"),
    ];
    let (named, message) = (error.to_string(), error.render_with_formatter(&serde_saphyr::UserMessageFormatter));
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    limits.into_iter().find(|(name, _)| named.contains(name)).map_or(cause, |(_, words)| words).into()
}

impl Node {
    pub fn read(text: &str) -> Result<Self, (Option<Place>, String)> {
        if has_too_many_nodes(text) {
            return Err((None, NODES.into()));
        }
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false, budget: budget() };
        serde_saphyr::from_str_with_options(text, options)
            .map_err(|error| (error.location().map(Place::from), in_words(&error)))
    }

    /// `text` is what it was read from.
    pub fn json(&self, text: &str) -> Value {
        match &self.content {
            Content::Null => Value::Null,
            Content::Bool(value) => (*value).into(),
            Content::Number(number) => {
                self.kept_as_text(number, text).map_or_else(|| number.clone().into(), Value::from)
            }
            Content::Text(value) => (**value).into(),
            Content::List(items) => items.iter().map(|item| item.json(text)).collect(),
            Content::Map(pairs) => pairs.iter().map(|(Key(key, _), value)| (&**key, value.json(text))).collect(),
        }
    }

    /// YAML reads `0x10` as 16, but here it is a quantity, a hash or an address. And an amount too wide for 64 bits
    /// would be rounded. Both stay as they were written.
    fn kept_as_text<'a>(&self, number: &Number, text: &'a str) -> Option<&'a str> {
        let [start, length] = self.bytes.map(|count| count as usize);
        text.get(start..start + length)
            .filter(|text| text.starts_with("0x") || (number.is_f64() && !text.contains(['.', 'e', 'E'])))
    }

    /// The place that a path of keys and positions leads to, or comes nearest to.
    pub fn place_of(&self, path: &[String]) -> Option<Place> {
        let (step, rest) = path.split_first()?;
        let (place, inner) = match &self.content {
            Content::Map(pairs) => pairs.iter().find(|(key, _)| *key.0 == **step).map(|(key, value)| (key.1, value)),
            Content::List(items) => items.get(step.parse::<usize>().ok()?).map(|item| (item.place, item)),
            _ => None,
        }?;
        inner.place_of(rest).or(Some(place))
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value: content, defined, .. } = Spanned::deserialize(deserializer)?;
        let bytes = [defined.span().byte_offset(), defined.span().byte_len()].map(|count| count.unwrap_or(0) as u32);
        Ok(Self { place: defined.into(), bytes, content })
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Spanned::<String>::deserialize(deserializer).map(|key| Self(key.value.into(), key.defined.into()))
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Contents)
    }
}

struct Contents;

impl<'de> Visitor<'de> for Contents {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Content, E> {
        Ok(Content::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Content, E> {
        Ok(Content::Bool(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Content, E> {
        Ok(Content::Number(value.into()))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Content, E> {
        Ok(Content::Number(value.into()))
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Content, E> {
        self.visit_f64(value as f64)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Content, E> {
        Ok(Number::from_f64(value).map_or(Content::Null, Content::Number))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Content, E> {
        Ok(Content::Text(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Content, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Content::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut pairs: A) -> Result<Content, A::Error> {
        std::iter::from_fn(|| pairs.next_entry().transpose()).collect::<Result<_, _>>().map(Content::Map)
    }
}
