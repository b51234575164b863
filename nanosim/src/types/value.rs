//! A value, before or after a type has checked it.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Address, BlueprintId, Caller, ContractId, ErrorKind, Result, TokenUid};

/// Wide enough for every integer that the chain stores.
pub type Int = ethnum::I256;

/// Bytes that need no allocation up to the size of an id.
pub type Bytes = SmallVec<[u8; 32]>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    None,
    Bool(bool),
    Int(Int),
    Str(String),
    /// Bytes, scripts, token uids, and blueprint and vertex ids.
    Bytes(Bytes),
    Address(Address),
    Contract(ContractId),
    /// Tuples of every kind, named ones too.
    Tuple(Vec<Value>),
    List(Vec<Value>),
    Set(Vec<Value>),
    Dict(Vec<(Value, Value)>),
    /// Data, and the script input that signs it.
    Signed(Box<Value>, Vec<u8>),
    /// Describes a host value that no type accepts, such as a float.
    Unsupported(String),
}

impl Value {
    pub fn int(&self) -> Result<Int> {
        match self {
            Self::Int(int) => Ok(*int),
            Self::Bool(flag) => Ok(Int::from(*flag)),
            other => other.mismatch("int"),
        }
    }

    pub fn bool(&self) -> Result<bool> {
        if let Self::Bool(flag) = self { Ok(*flag) } else { self.mismatch("bool") }
    }

    pub fn str(&self) -> Result<&str> {
        if let Self::Str(text) = self { Ok(text) } else { self.mismatch("str") }
    }

    pub fn bytes(&self) -> Result<&[u8]> {
        match self {
            Self::Bytes(bytes) => Ok(bytes),
            Self::Address(address) => Ok(address.as_bytes()),
            Self::Contract(contract) => Ok(contract.as_bytes()),
            other => other.mismatch("bytes"),
        }
    }

    pub fn items(&self) -> Result<&[Value]> {
        match self {
            Self::Tuple(items) | Self::List(items) | Self::Set(items) => Ok(items),
            other => other.mismatch("a collection"),
        }
    }

    pub(crate) fn mismatch<T>(&self, expected: impl std::fmt::Display) -> Result<T> {
        ErrorKind::Type.fail(format!("expected {expected}, got {}", self.describe(&|_| None)))
    }

    /// A short text in Python's notation, with a name for any bytes that `label` knows.
    pub fn describe(&self, label: &dyn Fn(&[u8]) -> Option<String>) -> String {
        const MAX_ITEMS: usize = 8;
        const MAX_CHARS: usize = 64;
        let join = |items: &mut dyn ExactSizeIterator<Item = String>| {
            let more = (items.len() > MAX_ITEMS).then(|| "...".to_string());
            items.take(MAX_ITEMS).chain(more).collect::<Vec<_>>().join(", ")
        };
        let list = |items: &[Value]| join(&mut items.iter().map(|item| item.describe(label)));
        let clip = |text: &str| match text.char_indices().nth(MAX_CHARS) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text.to_string(),
        };
        let hex = |bytes: &[u8]| label(bytes).unwrap_or_else(|| format!("0x{}", clip(&const_hex::encode(bytes))));
        match self {
            Self::None => "None".into(),
            Self::Bool(flag) => if *flag { "True" } else { "False" }.into(),
            Self::Int(int) => int.to_string(),
            Self::Str(text) => format!("{:?}", clip(text)),
            Self::Bytes(bytes) => hex(bytes),
            Self::Address(address) => label(address.as_bytes()).unwrap_or_else(|| address.to_base58()),
            Self::Contract(contract) => hex(contract.as_bytes()),
            Self::Tuple(items) => format!("({})", list(items)),
            Self::List(items) => format!("[{}]", list(items)),
            Self::Set(items) => format!("{{{}}}", list(items)),
            Self::Dict(entries) => {
                let entry =
                    |(key, value): &(Value, Value)| format!("{}: {}", key.describe(label), value.describe(label));
                format!("{{{}}}", join(&mut entries.iter().map(entry)))
            }
            Self::Signed(data, _) => format!("SignedData({})", data.describe(label)),
            Self::Unsupported(description) => description.clone(),
        }
    }
}

macro_rules! conversions {
    ($($source:ty => |$name:pat_param| $value:expr,)*) => {$(
        impl From<$source> for Value {
            fn from($name: $source) -> Self {
                $value
            }
        }
    )*};
}

conversions! {
    () => |()| Self::None,
    bool => |flag| Self::Bool(flag),
    i32 => |int| Self::Int(int.into()),
    u32 => |int| Self::Int(int.into()),
    i64 => |int| Self::Int(int.into()),
    u64 => |int| Self::Int(int.into()),
    Int => |int| Self::Int(int),
    &str => |text| Self::Str(text.into()),
    String => |text| Self::Str(text),
    &[u8] => |bytes| Self::Bytes(Bytes::from_slice(bytes)),
    Address => |address| Self::Address(address),
    ContractId => |contract| Self::Contract(contract),
    BlueprintId => |blueprint| blueprint.as_bytes().into(),
    TokenUid => |token| token.as_bytes().into(),
    Caller => |caller| match caller {
        Caller::Address(address) => address.into(),
        Caller::Contract(contract) => contract.into(),
    },
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::None, Into::into)
    }
}
