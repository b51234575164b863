//! Events, and CometBFT's query language over them.

use indexmap::IndexMap;
use serde::Serialize;

#[derive(Clone, Serialize)]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: &'static str,
    attributes: Vec<Attribute>,
}

#[derive(Clone, Serialize)]
struct Attribute {
    key: &'static str,
    value: String,
    index: bool,
}

impl Event {
    pub fn new(kind: &'static str, attributes: &[(&'static str, &str)]) -> Self {
        let mut event = Self { kind, attributes: Vec::with_capacity(attributes.len()) };
        attributes.iter().for_each(|(key, value)| event.add(key, value));
        event
    }

    pub fn add(&mut self, key: &'static str, value: &str) {
        self.attributes.push(Attribute { key, value: value.into(), index: true });
    }
}

/// The values of each `type.key`, as a push lists them.
pub fn flatten<'a>(events: impl IntoIterator<Item = &'a Event>) -> IndexMap<String, Vec<&'a str>> {
    let mut flat = IndexMap::<_, Vec<_>>::new();
    for event in events {
        for Attribute { key, value, .. } in &event.attributes {
            flat.entry(format!("{}.{key}", event.kind)).or_default().push(value.as_str());
        }
    }
    flat
}

/// Conditions joined by `AND`, such as `tm.event='Tx' AND tx.height>=5`.
pub struct Query<'a> {
    pub text: &'a str,
    conditions: Vec<Condition<'a>>,
}

struct Condition<'a> {
    kind: &'a str,
    key: &'a str,
    operator: &'static str,
    operand: &'a str,
}

impl<'a> Query<'a> {
    const MAX_BYTES: usize = 512;

    pub fn parse(text: &'a str) -> Result<Self, String> {
        if text.len() > Self::MAX_BYTES {
            return Err("maximum query length exceeded".into());
        }
        let (mut conditions, mut rest) = (Vec::new(), text);
        loop {
            let unexpected =
                |at: &str| format!("failed to parse query: offset {}: invalid input", text.len() - at.len());
            let (condition, after) = Condition::parse(rest.trim_start()).ok_or_else(|| unexpected(rest))?;
            conditions.push(condition);
            if after.trim().is_empty() {
                return Ok(Self { text, conditions });
            }
            rest = after.trim_start().strip_prefix("AND ").ok_or_else(|| unexpected(after))?;
        }
    }

    /// The value that a tag must have, if the query says.
    pub fn equality(&self, kind: &str, key: &str) -> Option<&'a str> {
        let found = self.conditions.iter().find(|own| (own.kind, own.key, own.operator) == (kind, key, "="));
        found.map(|condition| condition.operand)
    }

    pub fn matches<'e>(&self, events: impl Iterator<Item = &'e Event> + Clone) -> bool {
        self.conditions.iter().all(|condition| {
            let mut attributes =
                events.clone().filter(|event| event.kind == condition.kind).flat_map(|event| &event.attributes);
            attributes.any(|own| own.key == condition.key && condition.holds(&own.value))
        })
    }
}

impl<'a> Condition<'a> {
    fn parse(text: &'a str) -> Option<(Self, &'a str)> {
        let (tag, rest) = text.split_at(text.find([' ', '=', '<', '>']).filter(|&end| end > 0)?);
        let (kind, key) = tag.split_once('.').unwrap_or((tag, ""));
        let rest = rest.trim_start();
        let operator = ["<=", ">=", "=", "<", ">", "CONTAINS", "EXISTS"].into_iter().find(|op| rest.starts_with(op))?;
        let rest = rest[operator.len()..].trim_start();
        let (operand, rest) = match rest.strip_prefix('\'') {
            _ if operator == "EXISTS" => ("", rest),
            Some(quoted) => quoted.split_once('\'')?,
            None => Some(rest.split_at(rest.find(' ').unwrap_or(rest.len())))
                .filter(|(number, _)| number.parse::<u128>().is_ok())?,
        };
        Some((Self { kind, key, operator, operand }, rest))
    }

    fn holds(&self, value: &str) -> bool {
        // An amount such as `5ulava` compares as its number.
        let number = |text: &str| text.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u128>().ok();
        let order = || number(value).zip(number(self.operand)).map(|(value, operand)| value.cmp(&operand));
        match self.operator {
            "=" if (self.kind, self.key) == ("tx", "hash") => value.eq_ignore_ascii_case(self.operand),
            "=" => value == self.operand,
            "<" => order().is_some_and(|order| order.is_lt()),
            "<=" => order().is_some_and(|order| order.is_le()),
            ">" => order().is_some_and(|order| order.is_gt()),
            ">=" => order().is_some_and(|order| order.is_ge()),
            _ => value.contains(self.operand),
        }
    }
}
