//! Reads a request's calls, in one pass over its text.

use std::fmt;

use chainsim_engine::{Call, Request, Status};
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::JsonRpc;
use crate::Style;
use crate::surfaces::is_rounded;

const MAX_BATCH: usize = 10_000;

/// How each call of a request is to be answered.
pub(crate) enum Shape {
    One(Form),
    Batch(Vec<Form>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Call,
    /// It has no id, and gets no reply.
    Notification,
    Refused(i64, &'static str),
}

impl Shape {
    /// Whether any of its calls gets a reply.
    pub fn is_answered(&self) -> bool {
        match self {
            Self::One(form) => *form != Form::Notification,
            Self::Batch(forms) => forms.iter().any(|form| *form != Form::Notification),
        }
    }
}

const PARSE_ERROR: Form = Form::Refused(-32700, "parse error");
const INVALID: Form = Form::Refused(-32600, "invalid request");

impl JsonRpc {
    pub fn read(text: &[u8], style: Style) -> (Request, Shape) {
        let refused = |why| (Call::unreadable("batch", Status::Error), Form::Refused(-32600, why));
        let text = str::from_utf8(text).unwrap_or_default();
        let sent = match text.trim_ascii_start().starts_with('[') {
            false => serde_json::from_str(text).map(|one: Envelope| one.call(style)),
            true => match (serde_json::from_str(text), style) {
                (Err(error), _) => Err(error),
                (Ok(_), Style::Classic) => Ok(refused("batch requests are not supported")),
                (Ok(Batch(batch)), _) if batch.is_empty() => Ok(refused("empty batch")),
                (Ok(Batch(batch)), _) if batch.len() > MAX_BATCH => {
                    Ok(refused("batch too large: it holds at most 10000 calls"))
                }
                (Ok(Batch(batch)), _) => {
                    let (calls, forms) = batch.into_iter().map(|envelope| envelope.call(style)).unzip();
                    return (Request::Batch(calls), Shape::Batch(forms));
                }
            },
        };
        let (call, form) = sent.unwrap_or_else(|_| match style {
            Style::Classic => Envelope::default().call(style),
            Style::Node => (Call::unreadable("unknown", Status::ParseError), PARSE_ERROR),
        });
        (Request::One(call), Shape::One(form))
    }
}

/// Any JSON value. One that is no object has none of the fields, and of a repeated key the last counts.
#[derive(Default)]
struct Envelope {
    is_version_2: bool,
    method: Value,
    id: Option<Value>,
    params: Value,
}

impl Envelope {
    fn call(self, style: Style) -> (Call, Form) {
        let (id, form) = match (self.id, style) {
            (Some(id), _) if is_rounded(&id) => {
                let why = "invalid request: an id has at most 64 bits";
                return (Call::unreadable("unknown", Status::Error), Form::Refused(-32600, why));
            }
            (Some(id), _) => (id, Form::Call),
            (None, Style::Classic) => (json!(1), Form::Call),
            (None, Style::Node) => (Value::Null, if self.is_version_2 { Form::Notification } else { Form::Call }),
        };
        match (self.method, style) {
            (Value::String(method), _) => (Call { id, ..Call::new(method, self.params) }, form),
            (Value::Null, Style::Classic) => (Call { id, ..Call::new("unknown", self.params) }, form),
            _ => (Call { id, ..Call::unreadable("unknown", Status::Error) }, INVALID),
        }
    }
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum Key {
    Jsonrpc,
    Method,
    Id,
    Params,
    #[serde(other)]
    Other,
}

macro_rules! no_fields {
    ($($visit:ident($($scalar:ty)?)),+) => {$(
        fn $visit<E>(self $(, _: $scalar)?) -> Result<Self, E> {
            Ok(self)
        }
    )+};
}

impl<'de> Visitor<'de> for Envelope {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some(key) = fields.next_key()? {
            match key {
                Key::Jsonrpc => self.is_version_2 = fields.next_value::<&RawValue>()?.get() == r#""2.0""#,
                Key::Method => self.method = fields.next_value()?,
                Key::Id => self.id = Some(fields.next_value()?),
                Key::Params => self.params = fields.next_value()?,
                Key::Other => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| self)
    }

    no_fields!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));
}

impl<'de> Deserialize<'de> for Envelope {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

/// It keeps one call more than a batch may hold, and no others.
struct Batch(Vec<Envelope>);

impl<'de> Visitor<'de> for Batch {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(envelope) = items.next_element()? {
            self.0.push(envelope);
            if self.0.len() > MAX_BATCH {
                return IgnoredAny.visit_seq(items).map(|_| self);
            }
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Batch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}
