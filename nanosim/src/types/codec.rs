//! The chain's byte encoding. To encode a value is also to check it against its type.

use smallvec::{Array, SmallVec};

use super::{Bytes, Int, Type, Value};
use crate::{Address, ContractId, ErrorKind, HTR, Result};

/// A length prefix and the content may take 65,536 bytes together.
const MAX_CONTENT: usize = 65_533;
const MAX_INT_BYTES: usize = 32;
const INT_BITS: u32 = 7 * MAX_INT_BYTES as u32;
const MAX_ARGS_BYTES: usize = 1000;
const HASH_LEN: usize = 32;

impl Type {
    /// Appends `value` to `out`, or says why it is not of this type.
    pub fn encode<A: Array<Item = u8>>(&self, value: &Value, out: &mut SmallVec<A>) -> Result<()> {
        let sized = |len: usize| match value.bytes() {
            Ok(bytes) if bytes.len() == len => Ok(bytes),
            Ok(bytes) if matches!(self, Self::Address) => {
                let error = ErrorKind::Value.error(format!("an Address has {len} bytes, got {}", bytes.len()));
                Err(error.worded("an address must always have 25 bytes"))
            }
            _ => value.mismatch(format_args!("{self} ({len} bytes)")).map_err(|error| error.worded(self.expectation())),
        };
        let within = |fits: fn(Int) -> bool| match value.int() {
            Ok(int) if fits(int) => Ok(int),
            Ok(int) => {
                let error = ErrorKind::Value.error(format!("{int} is out of range for {self}"));
                Err(error.worded(if int < 0 { "below lower bound" } else { "above upper bound" }))
            }
            Err(_) => self.refuse(value),
        };
        match (self, value) {
            (Self::None, Value::None) => {}
            (Self::Bool, Value::Bool(flag)) => out.push(u8::from(*flag)),
            (Self::Int, _) => put_int(within(|int| matches!((int >> (INT_BITS - 1)).as_i64(), 0 | -1))?, true, out),
            (Self::Amount, _) => put_int(within(|int| int >> INT_BITS == 0)?, false, out),
            (Self::Timestamp, _) => out.extend_from_slice(&within(|int| int >> 32u32 == 0)?.as_u32().to_be_bytes()),
            (Self::Str, Value::Str(text)) => put_content(text.as_bytes(), out)?,
            (Self::Bytes | Self::Script, _) => put_content(value.bytes().or_else(|_| self.refuse(value))?, out)?,
            (Self::Address, _) => out.extend_from_slice(sized(Address::LEN)?),
            (Self::BlueprintId | Self::ContractId | Self::VertexId, _) => out.extend_from_slice(sized(HASH_LEN)?),
            (Self::TokenUid, Value::Bytes(bytes)) if bytes.as_slice() == HTR.as_bytes() => out.push(0),
            (Self::TokenUid, _) | (Self::Caller, Value::Contract(_)) => {
                out.push(1);
                out.extend_from_slice(sized(HASH_LEN)?);
            }
            (Self::Caller, Value::Address(_)) => {
                out.push(0);
                out.extend_from_slice(sized(Address::LEN)?);
            }
            (Self::Optional(_), Value::None) => out.push(0),
            (Self::Optional(inner), _) => {
                out.push(1);
                inner.encode(value, out)?;
            }
            (Self::Tuple(types), Value::Tuple(items) | Value::List(items)) if types.len() == items.len() => {
                types.iter().zip(items).try_for_each(|(ty, item)| ty.encode(item, out))?;
            }
            (Self::Record(record), Value::Tuple(items)) if record.fields.len() == items.len() => {
                for ((name, ty), item) in record.fields.iter().zip(items) {
                    ty.encode(item, out).map_err(|error| error.prefixed(format_args!("{}.{name}", record.name)))?;
                }
            }
            (Self::Repeated(ty), Value::Tuple(items) | Value::List(items)) => ty.encode_all(items.iter(), out)?,
            (Self::List(ty), _) => ty.encode_all(self.members(value)?.iter(), out)?,
            (Self::Set(ty) | Self::FrozenSet(ty), _) => {
                // Sorted, so that equal sets have equal bytes.
                let members = self.members(value)?;
                let mut members: Vec<_> = members.iter().collect();
                members.sort();
                members.dedup();
                ty.encode_all(members.into_iter(), out)?;
            }
            (Self::Dict(entry), Value::Dict(entries)) => {
                put_len(entries.len(), out);
                for (key, value) in entries {
                    entry.0.encode(key, out)?;
                    entry.1.encode(value, out)?;
                }
            }
            (Self::Signed(inner), Value::Signed(data, script_input)) => {
                inner.encode(data, out)?;
                put_content(script_input, out)?;
            }
            _ => return self.refuse(value),
        }
        Ok(())
    }

    fn refuse<T>(&self, value: &Value) -> Result<T> {
        value.mismatch(self).map_err(|error| error.worded(self.expectation()))
    }

    /// See [`Error::cause`](crate::Error::cause).
    fn expectation(&self) -> String {
        let wanted = match self {
            Self::Int | Self::Amount | Self::Timestamp => "integer",
            Self::Bool => "boolean",
            Self::Str => "str type",
            Self::Address => "bytes type",
            Self::TokenUid => "bytes instance",
            Self::Tuple(_) | Self::Repeated(_) => "tuple-like",
            Self::Record(_) => "tuple or namedtuple",
            Self::List(_) | Self::Set(_) | Self::FrozenSet(_) => "Collection type",
            Self::Dict(_) => "Mapping type",
            Self::Signed(_) => "SignedData",
            other => return format!("expected {other}"),
        };
        format!("expected {wanted}")
    }

    /// The chain takes any Python collection for a list or a set.
    pub(crate) fn members<'a>(&self, value: &'a Value) -> Result<std::borrow::Cow<'a, [Value]>> {
        Ok(match value {
            Value::Tuple(items) | Value::List(items) | Value::Set(items) => items.into(),
            Value::Dict(entries) => entries.iter().map(|(key, _)| key.clone()).collect(),
            Value::Str(text) => text.chars().map(|c| Value::Str(c.into())).collect(),
            Value::Bytes(bytes) => bytes.iter().map(|byte| u32::from(*byte).into()).collect(),
            _ => return self.refuse(value),
        })
    }

    fn encode_all<'a, A: Array<Item = u8>>(
        &self,
        mut items: impl ExactSizeIterator<Item = &'a Value>,
        out: &mut SmallVec<A>,
    ) -> Result<()> {
        put_len(items.len(), out);
        items.try_for_each(|item| self.encode(item, out))
    }

    /// Reads one value that fills `bytes`.
    pub fn decode(&self, bytes: &[u8]) -> Result<Value> {
        let mut reader = Reader(bytes);
        let value = reader.value(self)?;
        reader.finish(value)
    }

    /// Checks `value`, and gives it as the other side of a call sees it: `True` for an int is `1`.
    pub fn normalize(&self, value: &Value) -> Result<Value> {
        let mut bytes = SmallVec::<[u8; 128]>::new();
        self.encode(value, &mut bytes)?;
        self.decode(&bytes)
    }
}

/// Checks arguments by sending them through their encoding, as the chain does.
pub(crate) fn normalize_args<'a>(
    params: &[(String, Type)],
    args: impl Iterator<Item = Result<&'a Value>>,
) -> Result<Vec<Value>> {
    let mut bytes = SmallVec::<[u8; 256]>::new();
    put_len(params.len(), &mut bytes);
    for ((name, ty), arg) in params.iter().zip(args) {
        ty.encode(arg?, &mut bytes).map_err(|error| error.prefixed(format_args!("argument `{name}`")))?;
        check_args_size(&bytes)?;
    }
    decode_args(params.iter().map(|(_, ty)| ty), &bytes)
}

/// Reads the arguments of a transaction: a count, then the values.
pub fn decode_args<'a>(types: impl ExactSizeIterator<Item = &'a Type>, bytes: &[u8]) -> Result<Vec<Value>> {
    check_args_size(bytes)?;
    let mut reader = Reader(bytes);
    let count = reader.len()?;
    if count != types.len() {
        let error = ErrorKind::Type.error(format!("expected {} arguments, got {count}", types.len()));
        return Err(error.worded(if count > types.len() { "too many arguments" } else { "too few arguments" }));
    }
    let values = reader.values(types)?;
    reader.finish(values)
}

fn check_args_size(bytes: &[u8]) -> Result<()> {
    if bytes.len() > MAX_ARGS_BYTES {
        return ErrorKind::ArgTooLong.fail(format!("the arguments take more than {MAX_ARGS_BYTES} bytes"));
    }
    Ok(())
}

/// LEB128.
fn put_int<A: Array<Item = u8>>(mut int: Int, signed: bool, out: &mut SmallVec<A>) {
    loop {
        let byte = int.as_u8() & 0x7f;
        int >>= 7;
        let rest_when_done = if signed && byte & 0x40 != 0 { -1 } else { 0 };
        if int == rest_when_done {
            return out.push(byte);
        }
        out.push(byte | 0x80);
    }
}

fn put_len<A: Array<Item = u8>>(len: usize, out: &mut SmallVec<A>) {
    put_int(Int::from(len as u64), false, out);
}

fn put_content<A: Array<Item = u8>>(content: &[u8], out: &mut SmallVec<A>) -> Result<()> {
    if content.len() > MAX_CONTENT {
        return ErrorKind::ArgTooLong.fail(format!("{} bytes are over the limit of {MAX_CONTENT}", content.len()));
    }
    put_len(content.len(), out);
    out.extend_from_slice(content);
    Ok(())
}

fn malformed<T>(cause: &str) -> Result<T> {
    ErrorKind::Serialization.fail(format!("malformed encoding: {cause}"))
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn finish<T>(self, read: T) -> Result<T> {
        if self.0.is_empty() {
            Ok(read)
        } else {
            Err(ErrorKind::Value.error("bytes are left over after the last value").worded("trailing data"))
        }
    }

    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).map_or_else(|| malformed("it ends too soon"), Ok)
    }

    fn flag(&mut self) -> Result<bool> {
        match self.take(1)? {
            [0] => Ok(false),
            [1] => Ok(true),
            _ => malformed("a tag is neither 0 nor 1"),
        }
    }

    fn int(&mut self, signed: bool) -> Result<Int> {
        let Some(last) = self.0.iter().take(MAX_INT_BYTES).position(|byte| byte & 0x80 == 0) else {
            return malformed("an integer does not end");
        };
        let bytes = self.take(last + 1)?;
        let sign = if signed && bytes[last] & 0x40 != 0 { Int::MINUS_ONE } else { Int::ZERO };
        Ok(bytes.iter().rfold(sign, |int, byte| (int << 7) | Int::from(byte & 0x7f)))
    }

    fn len(&mut self) -> Result<usize> {
        // Empty tuples take no bytes, so a count may exceed what is left, though not by much.
        let most = self.0.len() + MAX_CONTENT;
        usize::try_from(self.int(false)?)
            .ok()
            .filter(|len| *len <= most)
            .map_or_else(|| malformed("a count is too large"), Ok)
    }

    fn content(&mut self) -> Result<&'a [u8]> {
        let len = self.len()?;
        self.take(len)
    }

    fn values<'t>(&mut self, types: impl ExactSizeIterator<Item = &'t Type>) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(types.len().min(self.0.len()));
        for ty in types {
            values.push(self.value(ty)?);
        }
        Ok(values)
    }

    fn repeated(&mut self, ty: &Type) -> Result<Vec<Value>> {
        let len = self.len()?;
        self.values(std::iter::repeat_n(ty, len))
    }

    fn value(&mut self, ty: &Type) -> Result<Value> {
        Ok(match ty {
            Type::None => Value::None,
            Type::Bool => Value::Bool(self.flag()?),
            Type::Int => Value::Int(self.int(true)?),
            Type::Amount => Value::Int(self.int(false)?),
            Type::Timestamp => self.take(4)?.iter().fold(0, |int, byte| int << 8 | u32::from(*byte)).into(),
            Type::Str => str::from_utf8(self.content()?).or_else(|_| malformed("text is not UTF-8"))?.into(),
            Type::Bytes | Type::Script => self.content()?.into(),
            Type::Address => Address::new(self.take(Address::LEN)?)?.into(),
            Type::ContractId => ContractId::new(self.take(HASH_LEN)?)?.into(),
            Type::BlueprintId | Type::VertexId => Value::Bytes(Bytes::from_slice(self.take(HASH_LEN)?)),
            Type::TokenUid => match self.flag()? {
                true => self.value(&Type::VertexId)?,
                false => HTR.into(),
            },
            Type::Caller => match self.flag()? {
                true => self.value(&Type::ContractId)?,
                false => self.value(&Type::Address)?,
            },
            Type::Optional(inner) => match self.flag()? {
                true => self.value(inner)?,
                false => Value::None,
            },
            Type::Tuple(types) => Value::Tuple(self.values(types.iter())?),
            Type::Record(record) => Value::Tuple(self.values(record.fields.iter().map(|(_, ty)| ty))?),
            Type::Repeated(item) => Value::Tuple(self.repeated(item)?),
            Type::List(item) => Value::List(self.repeated(item)?),
            Type::Set(member) | Type::FrozenSet(member) => Value::Set(self.repeated(member)?),
            Type::Dict(entry) => {
                let len = self.len()?;
                Value::Dict(
                    (0..len).map(|_| Ok((self.value(&entry.0)?, self.value(&entry.1)?))).collect::<Result<_>>()?,
                )
            }
            Type::Signed(inner) => Value::Signed(self.value(inner)?.into(), self.content()?.to_vec()),
        })
    }
}
