//! Writes a scenario for a person to read and edit.

use chainsim_engine::Object;
use serde_json::{Value, json};

use super::Spec;
use crate::clients::ClientSpec;

/// A scenario as people write one: each chain, pool, client, step and expectation on a line of its own.
pub(crate) fn yaml(spec: &Spec) -> String {
    let section = |(key, value): (&String, &Value)| match value {
        Value::Array(items) => {
            format!("{key}:\n{}", items.iter().map(|item| format!("  - {}\n", flow(item))).collect::<String>())
        }
        Value::Object(entries) if entries.values().all(Value::is_object) => {
            let entry =
                |(name, entry): (&String, &Value)| format!("  {}: {}\n", flow(&name.as_str().into()), flow(entry));
            format!("{key}:\n{}", entries.iter().map(entry).collect::<String>())
        }
        other => format!("{key}: {}\n", flow(other)),
    };
    let (mut written, usual) = (json!(spec), json!(ClientSpec::default()));
    let clients = written.get_mut("clients").and_then(Value::as_object_mut).into_iter().flat_map(Object::values_mut);
    clients
        .filter_map(Value::as_object_mut)
        .for_each(|client| client.retain(|key, value| usual.get(key) != Some(value)));
    written.as_object().into_iter().flatten().map(section).collect()
}

/// JSON, which is YAML, less the quotes around the words and durations that can be nothing else.
pub(crate) fn flow(value: &Value) -> String {
    let is_word = |text: &str| {
        let is_reserved = ["true", "false", "null", "yes", "no", "on", "off", "y", "n", "inf", "infinity", "nan"]
            .contains(&&*text.to_lowercase());
        text.starts_with(|first: char| first.is_ascii_alphabetic()) && !is_reserved
            || text.ends_with(['s', 'm', 'h']) && text.starts_with(|first: char| first.is_ascii_digit())
    };
    match value {
        Value::String(text)
            if is_word(text) && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.".contains(letter)) =>
        {
            text.clone()
        }
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) if !fields.is_empty() => {
            let field = |(name, value): (&String, &Value)| format!("{}: {}", flow(&name.as_str().into()), flow(value));
            format!("{{ {} }}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}
