//! A `responses` result on gRPC, where a reply must stay a message of its type.

use chainsim_engine::chain::{Answer, Payload};
use chainsim_proto::{Method, decode};
use serde_json::{Value, json};

use super::encoding::list;
use super::protobuf;

/// Short names for nested fields.
const PLACES: [(&str, &str); 9] = [
    ("height", "/block/header/height"),
    ("height", "/sdk_block/header/height"),
    ("chain_id", "/block/header/chain_id"),
    ("chain_id", "/sdk_block/header/chain_id"),
    ("network", "/default_node_info/network"),
    ("moniker", "/default_node_info/moniker"),
    ("version", "/default_node_info/version"),
    ("app_name", "/application_version/app_name"),
    ("app_version", "/application_version/version"),
];

/// The usual reply, with each field that `result` names replaced. A name that the message lacks does nothing.
pub fn apply(method: &Method, usual: &Payload, result: &Value) -> Answer {
    let mut reply = decode(&method.output, &usual.0).unwrap_or_else(|_| json!({}));
    for (name, value) in result.as_object().into_iter().flatten() {
        for (_, pointer) in PLACES.iter().filter(|(short, _)| short == name) {
            reply.pointer_mut(pointer).into_iter().for_each(|field| *field = value.clone());
        }
        if method.output.get_field_by_name(name).is_some() {
            reply[name] = if name == "balances" { coins(value) } else { value.clone() };
        }
    }
    protobuf(method, &reply)
}

/// An amount is text on the wire, but is often written as a number.
fn coins(written: &Value) -> Value {
    let text =
        |value: &Value| if value.is_string() || value.is_null() { value.clone() } else { value.to_string().into() };
    let objects = list(written).iter().filter(|coin| coin.is_object());
    objects.map(|coin| json!({ "denom": text(&coin["denom"]), "amount": text(&coin["amount"]) })).collect()
}
