//! The types that a blueprint declares, and the values that they hold.

mod codec;
mod json;
mod value;

use std::fmt;
use std::sync::Arc;

pub use codec::decode_args;
pub(crate) use codec::normalize_args;
pub use json::Names;
pub use value::{Bytes, Int, Value};

use crate::Host;

/// The type of a field, a parameter or a result. As a field, a list, set or dict is a container in storage.
#[derive(Clone, Debug)]
pub enum Type {
    None,
    Bool,
    /// From -2^223 to 2^223 - 1.
    Int,
    /// From 0 to 2^224 - 1.
    Amount,
    Timestamp,
    Str,
    Bytes,
    Script,
    Address,
    BlueprintId,
    ContractId,
    VertexId,
    TokenUid,
    Caller,
    Optional(Arc<Type>),
    Tuple(Arc<[Type]>),
    /// `tuple[T, ...]`.
    Repeated(Arc<Type>),
    Record(Arc<Record>),
    Signed(Arc<Type>),
    FrozenSet(Arc<Type>),
    List(Arc<Type>),
    Set(Arc<Type>),
    Dict(Arc<(Type, Type)>),
}

/// A named tuple.
#[derive(Debug)]
pub struct Record {
    pub name: String,
    pub fields: Vec<(String, Type)>,
    /// The host language's class for it.
    pub host: Option<Host>,
}

impl Type {
    pub fn optional(inner: Type) -> Self {
        Self::Optional(inner.into())
    }

    pub fn list(item: Type) -> Self {
        Self::List(item.into())
    }

    pub fn set(member: Type) -> Self {
        Self::Set(member.into())
    }

    pub fn dict(key: Type, value: Type) -> Self {
        Self::Dict((key, value).into())
    }

    pub fn is_container(&self) -> bool {
        matches!(self, Self::List(_) | Self::Set(_) | Self::Dict(_))
    }

    /// Whether storage can hold it: containers nest only in dict values and list items.
    pub fn fits_field(&self) -> bool {
        match self {
            Self::List(item) => item.fits_field(),
            Self::Set(member) => member.is_immutable(),
            Self::Dict(entry) => entry.0.is_immutable() && entry.1.fits_field(),
            other => other.is_immutable(),
        }
    }

    /// Whether it can be a dict key or a set member.
    pub fn is_immutable(&self) -> bool {
        match self {
            Self::None | Self::List(_) | Self::Set(_) | Self::Dict(_) => false,
            Self::Optional(inner) | Self::Repeated(inner) | Self::Signed(inner) | Self::FrozenSet(inner) => {
                inner.is_immutable()
            }
            Self::Tuple(items) => items.iter().all(Self::is_immutable),
            Self::Record(record) => record.fields.iter().all(|(_, ty)| ty.is_immutable()),
            _ => true,
        }
    }
}

/// As the annotation reads in Python. The alternate form also spells out each named tuple.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let deep = f.alternate();
        let text = |ty: &Type| if deep { format!("{ty:#}") } else { ty.to_string() };
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Int => f.write_str("int"),
            Self::Str => f.write_str("str"),
            Self::Bytes => f.write_str("bytes"),
            Self::Script => f.write_str("TxOutputScript"),
            Self::Caller => f.write_str("CallerId"),
            Self::Optional(inner) => write!(f, "{} | None", text(inner)),
            Self::Tuple(items) => write!(f, "tuple[{}]", items.iter().map(text).collect::<Vec<_>>().join(", ")),
            Self::Repeated(item) => write!(f, "tuple[{}, ...]", text(item)),
            Self::Record(record) if deep => {
                let fields: Vec<_> = record.fields.iter().map(|(_, ty)| text(ty)).collect();
                write!(f, "{}({})", record.name, fields.join(", "))
            }
            Self::Record(record) => f.write_str(&record.name),
            Self::Signed(inner) => write!(f, "SignedData[{}]", text(inner)),
            Self::FrozenSet(member) => write!(f, "frozenset[{}]", text(member)),
            Self::List(item) => write!(f, "list[{}]", text(item)),
            Self::Set(member) => write!(f, "set[{}]", text(member)),
            Self::Dict(entry) => write!(f, "dict[{}, {}]", text(&entry.0), text(&entry.1)),
            same_name => write!(f, "{same_name:?}"),
        }
    }
}
