//! Values in JSON, as the node's routes write them: bytes and ids in hex, addresses in base58, tuples as arrays.

use serde_json::Value as Json;

use super::{Int, Type, Value};
use crate::{Address, ContractId, ErrorKind, Result};

/// Gives the address or id that a name such as `alice` stands for, where a value of the given type is expected.
pub type Names<'a> = &'a dyn Fn(&Type, &str) -> Option<Value>;

impl Value {
    /// An integer beyond 64 bits becomes a string of digits, which [`Type::from_json`] reads back.
    pub fn to_json(&self) -> Json {
        match self {
            Self::None => Json::Null,
            Self::Bool(flag) => (*flag).into(),
            Self::Int(int) => match (i64::try_from(*int), u64::try_from(*int)) {
                (Ok(int), _) => int.into(),
                (_, Ok(int)) => int.into(),
                _ => int.to_string().into(),
            },
            Self::Str(text) | Self::Unsupported(text) => text.as_str().into(),
            Self::Bytes(bytes) => const_hex::encode(bytes).into(),
            Self::Address(address) => address.to_base58().into(),
            Self::Contract(contract) => contract.to_hex().into(),
            Self::Tuple(items) | Self::List(items) | Self::Set(items) => items.iter().map(Self::to_json).collect(),
            Self::Dict(entries) => {
                let key = |key: &Value| match key.to_json() {
                    Json::String(text) => text,
                    other => other.to_string(),
                };
                Json::Object(entries.iter().map(|(k, value)| (key(k), value.to_json())).collect())
            }
            Self::Signed(data, script_input) => vec![data.to_json(), const_hex::encode(script_input).into()].into(),
        }
    }
}

impl Type {
    /// Reads and checks a value of this type. Text that is not a valid address, id or number is looked up in `names`.
    pub fn from_json(&self, json: &Json, names: Names) -> Result<Value> {
        self.normalize(&self.read_json(json, names)?)
    }

    fn read_json(&self, json: &Json, names: Names) -> Result<Value> {
        let all = |ty: &Type, items: &[Json]| items.iter().map(|item| ty.read_json(item, names)).collect::<Result<_>>();
        let value = match (self, json) {
            (Self::None | Self::Optional(_), Json::Null) => Some(Value::None),
            (Self::Optional(inner), _) => Some(inner.read_json(json, names)?),
            (Self::Bool, Json::Bool(flag)) => Some(Value::Bool(*flag)),
            (Self::Int | Self::Amount | Self::Timestamp, Json::Number(number)) => {
                number.to_string().parse::<Int>().ok().map(Value::Int)
            }
            (Self::Int | Self::Amount | Self::Timestamp, Json::String(text)) => {
                text.parse::<Int>().ok().map(Value::Int).or_else(|| names(self, text))
            }
            (Self::Str, Json::String(text)) => Some(text.as_str().into()),
            (Self::Bytes | Self::Script, Json::String(text)) => {
                const_hex::decode(text).ok().map(|bytes| bytes[..].into())
            }
            (
                Self::Address | Self::Caller | Self::ContractId | Self::BlueprintId | Self::VertexId | Self::TokenUid,
                Json::String(text),
            ) => match self.id_from_text(text).or_else(|| names(self, text)) {
                // A mistyped address has an error of its own.
                None if matches!(self, Self::Address | Self::Caller) => Address::named(text).map(|_| None)?,
                found => found,
            },
            (Self::Tuple(types), Json::Array(items)) if types.len() == items.len() => {
                let items = types.iter().zip(items).map(|(ty, item)| ty.read_json(item, names));
                Some(Value::Tuple(items.collect::<Result<_>>()?))
            }
            (Self::Record(record), Json::Array(items)) if record.fields.len() == items.len() => {
                let items = record.fields.iter().zip(items).map(|((_, ty), item)| ty.read_json(item, names));
                Some(Value::Tuple(items.collect::<Result<_>>()?))
            }
            (Self::Repeated(ty) | Self::List(ty) | Self::Set(ty) | Self::FrozenSet(ty), Json::Array(items)) => {
                Some(Value::List(all(ty, items)?))
            }
            (Self::Dict(entry), Json::Object(entries)) => {
                // JSON keys are text, so a key of another type is itself written in JSON.
                let key = |key: &str| {
                    entry.0.read_json(&key.into(), names).or_else(|error| match serde_json::from_str(key) {
                        Ok(json) => entry.0.read_json(&json, names),
                        Err(_) => Err(error),
                    })
                };
                let entries = entries.iter().map(|(k, value)| Ok((key(k)?, entry.1.read_json(value, names)?)));
                Some(Value::Dict(entries.collect::<Result<_>>()?))
            }
            (Self::Signed(inner), Json::Array(items)) if items.len() == 2 => {
                let script_input = Self::Bytes.read_json(&items[1], names)?.bytes()?.to_vec();
                Some(Value::Signed(inner.read_json(&items[0], names)?.into(), script_input))
            }
            _ => None,
        };
        value.ok_or_else(|| ErrorKind::Type.error(format!("expected {self}, got {json}")))
    }

    fn id_from_text(&self, text: &str) -> Option<Value> {
        let value = match Address::from_base58(text) {
            Ok(address) => address.into(),
            Err(_) => match const_hex::decode(text).ok()? {
                bytes if matches!(self, Self::Caller) => ContractId::new(&bytes).ok()?.into(),
                bytes => bytes[..].into(),
            },
        };
        self.normalize(&value).ok()
    }
}
