//! Breaks a reply's body, and leaves its status alone.

use bytes::Bytes;
use chainsim_engine::faults::{Corruption, Faults};
use serde_json::{Value, json};

use crate::Style;
use crate::http::Message;

/// Spells a message in the wire style, with whatever corruption `faults` asks for.
pub(super) fn finish(mut message: Message, faults: Option<&Faults>, dotted: bool, style: Style) -> Message {
    let corruption = faults.and_then(|faults| faults.corruption_mode);
    if message.is_json {
        if let Some(how @ (Corruption::MissingField | Corruption::WrongType)) = corruption
            && let Ok(mut body) = serde_json::from_slice::<Value>(&message.body)
        {
            edit(&mut body, how, faults.and_then(|faults| faults.missing_field.as_deref()), dotted);
            message.body = body.to_string().into();
        }
        message.body = style.respell(message.body);
    }
    match corruption {
        Some(Corruption::Truncated) if message.body.len() > 10 => message.body.truncate(message.body.len() - 10),
        Some(Corruption::InvalidJson) => message.body = Bytes::from_static(b"}{ {{ not valid json"),
        Some(Corruption::EmptyResponse) => message.body.clear(),
        Some(Corruption::NullBody) => {
            message = Message { headers: message.headers, ..Message::json(message.status, &()) }
        }
        _ => {}
    }
    message
}

fn edit(body: &mut Value, how: Corruption, field: Option<&str>, dotted: bool) {
    match (body, how, field) {
        (Value::Array(batch), ..) if !dotted => batch.iter_mut().for_each(|reply| edit(reply, how, field, dotted)),
        (Value::Object(keys), Corruption::WrongType, _) => {
            let found = match field {
                None if dotted => keys.values_mut().next(),
                _ => keys.get_mut(field.unwrap_or("result")),
            };
            found.into_iter().for_each(|value| *value = retyped(value));
        }
        (Value::Object(keys), _, Some(field)) => match field.split_once('.').filter(|_| dotted) {
            Some((key, rest)) => keys.get_mut(key).into_iter().for_each(|inner| edit(inner, how, Some(rest), dotted)),
            None => drop(keys.shift_remove(field)),
        },
        _ => {}
    }
}

fn retyped(value: &Value) -> Value {
    match value {
        Value::String(_) => json!(12345),
        Value::Bool(truth) => json!(u8::from(*truth)),
        _ => json!("wrong_type_value"),
    }
}
