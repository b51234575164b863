//! Between protobuf and the JSON that a node's REST gateway reads and writes.

use prost_reflect::prost::Message;
use prost_reflect::prost_types::{Any, Timestamp};
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, ReflectMessage, SerializeOptions};
use serde_json::{Value, json};

/// How deep messages may nest, counting those packed in an `Any`, which the decoder's own limit does not see.
pub(crate) const MAX_DEPTH: usize = 32;
/// How many JSON values a message may become. Two bytes can make a message, and JSON writes all its fields.
const MAX_VALUES: usize = 1_000_000;

pub fn encode(kind: &MessageDescriptor, json: &Value) -> Result<Vec<u8>, String> {
    let message = DynamicMessage::deserialize(kind.clone(), json).map_err(|error| error.to_string())?;
    Ok(message.encode_to_vec())
}

/// Fields have their `.proto` names, and those at their default are written too.
pub fn decode(kind: &MessageDescriptor, bytes: &[u8]) -> Result<Value, String> {
    let message = DynamicMessage::decode(kind.clone(), bytes).map_err(|error| error.to_string())?;
    check_size(&message, 1, &mut 0)?;
    let options = SerializeOptions::new().use_proto_field_name(true).skip_default_fields(false);
    message.serialize_with_options(serde_json::value::Serializer, &options).map_err(|error| error.to_string())
}

/// `count` is how many values have been met so far.
fn check_size(message: &DynamicMessage, depth: usize, count: &mut usize) -> Result<(), String> {
    let items: usize = message.fields().filter_map(|(_, value)| Some(value.as_list()?.len())).sum();
    *count += message.descriptor().fields().len() + items;
    if depth > MAX_DEPTH {
        return Err(format!("messages nest more than {MAX_DEPTH} deep"));
    } else if *count > MAX_VALUES {
        return Err(format!("a message holds more than {MAX_VALUES} values"));
    }
    let unpack = || {
        let any: Any = message.transcode_to().ok()?;
        DynamicMessage::decode(crate::message(any.type_url.rsplit('/').next()?)?, &*any.value).ok()
    };
    let packed = (message.descriptor().full_name() == "google.protobuf.Any").then(unpack).flatten();
    let values = message.fields().flat_map(|(_, value)| value.as_list().unwrap_or(std::slice::from_ref(value)));
    let mut within = values.filter_map(|value| value.as_message()).chain(&packed);
    within.try_for_each(|inner| check_size(inner, depth + 1, count))
}

/// A Unix time as a message. Those end with the year 9999.
pub fn unix_time(unix_ms: u64) -> Timestamp {
    let unix_ms = unix_ms.min(253_402_300_799_999);
    Timestamp { seconds: (unix_ms / 1000) as i64, nanos: (unix_ms % 1000) as i32 * 1_000_000 }
}

/// The same in RFC 3339.
pub fn timestamp(unix_ms: u64) -> String {
    unix_time(unix_ms).to_string()
}

/// Sets the field at a dotted path to a URL's text, or list of texts. A path that names no field is ignored.
pub(crate) fn set_from_url(kind: &MessageDescriptor, message: &mut Value, path: &str, sent: &Value) {
    let (name, rest) = path.split_once('.').map_or((path, None), |(name, rest)| (name, Some(rest)));
    let Some(field) = kind.get_field_by_name(name).or_else(|| kind.get_field_by_json_name(name)) else { return };
    let Some(fields) = message.as_object_mut() else { return };
    match (rest, field.kind()) {
        (Some(rest), Kind::Message(inner)) => {
            set_from_url(&inner, fields.entry(field.name()).or_insert_with(|| json!({})), rest, sent);
        }
        (Some(_), _) => {}
        (None, _) => {
            let texts = sent.as_array().map_or(std::slice::from_ref(sent), Vec::as_slice);
            let mut values = texts.iter().map(|text| typed(&field, text));
            let value = if field.is_list() { values.collect() } else { values.next().unwrap_or_default() };
            fields.insert(field.name().into(), value);
        }
    }
}

/// JSON takes a number as text, but neither a boolean nor an enum's number.
fn typed(field: &FieldDescriptor, sent: &Value) -> Value {
    let literal = sent.as_str().filter(|_| matches!(field.kind(), Kind::Bool | Kind::Enum(_)));
    literal.and_then(|text| text.to_lowercase().parse().ok()).unwrap_or_else(|| sent.clone())
}
