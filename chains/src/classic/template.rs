//! Placeholders in a classic payload: `{{name}}` or `{{name:format}}`.
//!
//! | Name | Value |
//! |---|---|
//! | `tip` | The provider's height; `tip-1` is one less, never below 0 |
//! | `method` | The call's method |
//! | `params/0`, `params/address` | That parameter, by JSON pointer, or null |
//! | any other | That entry of the file's `shapes` |
//!
//! `a|b` is `b` where `a` is null. The formats are `text`, and for numbers `HEX`, `hex64` and `HEX64`, with no
//! prefix. A placeholder that is a whole string becomes its value, of whatever type; within a string it is text.

use chainsim_engine::chain::View;
use chainsim_engine::{Call, Object};
use serde_json::Value;

pub(super) fn fill(payload: &Value, shapes: &Object, view: &View, call: &Call) -> Value {
    Filler { shapes, view, call }.fill(payload)
}

struct Filler<'a> {
    shapes: &'a Object,
    view: &'a View<'a>,
    call: &'a Call,
}

impl Filler<'_> {
    fn fill(&self, payload: &Value) -> Value {
        match payload {
            Value::String(text) => self.fill_text(text),
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), self.fill(field))).collect(),
            constant => constant.clone(),
        }
    }

    fn fill_text(&self, text: &str) -> Value {
        let parts = text.split_once("{{").and_then(|(before, rest)| Some((before, rest.split_once("}}")?)));
        match parts {
            None => text.into(),
            Some(("", (placeholder, ""))) => self.formatted(placeholder),
            Some((before, (placeholder, after))) => {
                format!("{before}{}{}", as_text(self.formatted(placeholder)), as_text(self.fill_text(after))).into()
            }
        }
    }

    fn formatted(&self, placeholder: &str) -> Value {
        let (names, format) = placeholder.split_once(':').unwrap_or((placeholder, ""));
        let value = names.split('|').map(|name| self.named(name)).find(|value| !value.is_null()).unwrap_or_default();
        match (format, value.as_u64()) {
            ("text", _) => as_text(value).into(),
            ("HEX", Some(number)) => format!("{number:X}").into(),
            ("hex64", Some(number)) => format!("{number:064x}").into(),
            ("HEX64", Some(number)) => format!("{number:064X}").into(),
            _ => value,
        }
    }

    fn named(&self, name: &str) -> Value {
        match (name, name.strip_prefix("params")) {
            ("tip", _) => self.view.tip.height.into(),
            ("tip-1", _) => self.view.tip.height.saturating_sub(1).into(),
            ("method", _) => self.call.method.as_str().into(),
            (_, Some(pointer)) => self.call.params.pointer(pointer).cloned().unwrap_or_default(),
            _ => self.fill(self.shapes.get(name).expect("a classic data file defines the shapes that it names")),
        }
    }
}

fn as_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}
