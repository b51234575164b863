//! Fields and containers, laid out in one flat map.
//!
//! A value's key is its contract's number, its field's name, and then each dict key or list position on the way
//! to it. A container keeps a header under its own key.

use parking_lot::MutexGuard;

use super::Env;
use super::machine::Machine;
use super::syscalls::Access;
use crate::{Bytes, ErrorKind, Key, Result, Type, Value};

impl Key {
    fn child(&self) -> Self {
        let mut key = self.clone();
        key.0.push(b':');
        key
    }
}

/// Where a value or a container lives, whether or not it is there yet.
#[derive(Clone, Debug)]
pub struct Place {
    pub key: Key,
    pub ty: Type,
}

impl Place {
    /// The types of a dict's keys and values. A set's members are keys to `None`.
    pub fn entry_types(&self) -> Result<(&Type, Type)> {
        match &self.ty {
            Type::Dict(entry) => Ok((&entry.0, entry.1.clone())),
            Type::Set(member) => Ok((member, Type::None)),
            other => ErrorKind::Type.fail(format!("{other} has no keys")),
        }
    }

    /// The place of a dict's value, or of a set's member.
    pub fn entry(&self, key: &Value) -> Result<Place> {
        let (key_type, ty) = self.entry_types()?;
        let mut child = self.key.child();
        key_type
            .encode(key, &mut child.0)
            .map_err(|error| error.prefixed(format_args!("key of `{}`", self.field())))?;
        Ok(Place { key: child, ty })
    }

    fn slot(&self, position: i64) -> Result<Place> {
        let Type::List(item) = &self.ty else { return ErrorKind::Type.fail(format!("{} is not a list", self.ty)) };
        let mut key = self.key.child();
        key.0.extend_from_slice(&position.to_le_bytes());
        Ok(Place { key, ty: Type::clone(item) })
    }

    /// The name of the field that it is in.
    pub fn field(&self) -> String {
        String::from_utf8_lossy(self.key.path().split(|byte| *byte == b':').next().unwrap_or_default()).into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Front,
    Back,
}

/// A list holds the positions `first..first + len`; other containers use only `len`.
#[derive(Default)]
struct Header {
    len: u32,
    first: i32,
    reversed: bool,
}

impl Header {
    fn position(&self, index: i64) -> i64 {
        i64::from(self.first) + if self.reversed { i64::from(self.len) - 1 - index } else { index }
    }

    fn is_low(&self, end: End) -> bool {
        (end == End::Front) != self.reversed
    }
}

impl Machine {
    fn header(&self, container: &Place) -> Result<Header> {
        match self.state.storage.get(&container.key) {
            Some(&[a, b, c, d, e, f, g, h, reversed]) if container.ty.is_container() => Ok(Header {
                len: u32::from_le_bytes([a, b, c, d]),
                first: i32::from_le_bytes([e, f, g, h]),
                reversed: reversed != 0,
            }),
            _ => ErrorKind::Value.fail(format!("`{}` holds no container here", container.field())),
        }
    }

    /// On the chain, a container that was deleted still reads as empty.
    fn header_or_empty(&self, container: &Place) -> Result<Header> {
        if self.state.storage.contains(&container.key) { self.header(container) } else { Ok(Header::default()) }
    }

    fn set_header(&mut self, container: &Place, header: &Header) {
        let mut bytes = Bytes::from_slice(&header.len.to_le_bytes());
        bytes.extend_from_slice(&header.first.to_le_bytes());
        bytes.push(header.reversed.into());
        self.store(&container.key, Some(&bytes));
    }

    fn resize(&mut self, container: &Place, change: i32) -> Result<()> {
        let header = self.header(container)?;
        self.set_header(container, &Header { len: header.len.saturating_add_signed(change), ..header });
        Ok(())
    }

    /// Says whether the place was already filled.
    fn write(&mut self, place: &Place, value: &Value) -> Result<bool> {
        let named = |error: crate::Error| error.prefixed(format_args!("field `{}`", place.field()));
        if !place.ty.is_container() {
            let mut bytes = Bytes::new();
            place.ty.encode(value, &mut bytes).map_err(named)?;
            return Ok(self.store(&place.key, Some(&bytes)));
        }
        if self.state.storage.contains(&place.key) {
            return Err(named(ErrorKind::Value.error("a container can be assigned only once")));
        }
        self.set_header(place, &Header::default());
        match (&place.ty, value) {
            (_, Value::None) => Ok(()),
            (Type::Dict(_), Value::Dict(entries)) => {
                entries.iter().try_for_each(|(key, value)| self.insert(place, &place.entry(key)?, value))
            }
            (Type::Set(_), Value::Set(members)) => {
                members.iter().try_for_each(|member| self.insert(place, &place.entry(member)?, &Value::None))
            }
            (Type::List(_), Value::List(_) | Value::Tuple(_) | Value::Str(_) | Value::Bytes(_)) => {
                place.ty.members(value)?.iter().try_for_each(|item| self.push(place, End::Back, item).map(drop))
            }
            (ty, _) => value.mismatch(ty).map_err(named),
        }?;
        Ok(false)
    }

    fn delete(&mut self, place: &Place) -> Result<bool> {
        if place.ty.is_container() && self.header_or_empty(place)?.len != 0 {
            return ErrorKind::Value.fail(format!("a container in `{}` is not empty", place.field()));
        }
        Ok(self.store(&place.key, None))
    }

    fn insert(&mut self, container: &Place, entry: &Place, value: &Value) -> Result<()> {
        if self.write(entry, value)? { Ok(()) } else { self.resize(container, 1) }
    }

    fn push(&mut self, list: &Place, end: End, item: &Value) -> Result<Place> {
        let mut header = self.header(list)?;
        header.first = header.first.wrapping_sub(header.is_low(end).into());
        header.len = header.len.saturating_add(1);
        let slot = list.slot(header.position(if end == End::Front { 0 } else { i64::from(header.len) - 1 }))?;
        self.write(&slot, item)?;
        self.set_header(list, &header);
        Ok(slot)
    }
}

impl Env {
    fn storage(&self, writing: bool) -> Result<MutexGuard<'_, Machine>> {
        let machine = self.runner.0.lock();
        match self.access {
            Access::Call { .. } => drop(self.frame(&machine)?),
            Access::Outside { writable: false } if writing => {
                return ErrorKind::Misuse.fail("this view of the contract is read-only");
            }
            // After a restore, its number may belong to another contract.
            Access::Outside { .. } if machine.state.contract(self.contract())?.number != self.number => {
                return ErrorKind::Misuse.fail("this view of the contract is from before a restore");
            }
            Access::Outside { .. } => {}
        }
        Ok(machine)
    }

    /// The place of a field that the running blueprint declares.
    pub fn field(&self, name: &str) -> Result<Place> {
        let blueprint = self.runner.blueprint(self.code()?)?;
        match blueprint.interface().fields().iter().find(|(field, _)| field == name) {
            Some((_, ty)) => Ok(self.place(name, ty.clone())),
            None => ErrorKind::Attribute.fail(format!("{} has no field `{name}`", blueprint.interface().name)),
        }
    }

    /// The place of a field whose type the caller already knows.
    pub fn place(&self, name: &str, ty: Type) -> Place {
        Place { key: Key::new(self.number, name.as_bytes()), ty }
    }

    pub fn get(&self, field: &str) -> Result<Value> {
        self.read(&self.field(field)?)?
            .ok_or_else(|| ErrorKind::Attribute.error(format!("`{field}` is not initialized")))
    }

    pub fn set(&self, field: &str, value: impl Into<Value>) -> Result<()> {
        self.write(&self.field(field)?, &value.into())
    }

    /// The value under `key` in a dict field.
    pub fn get_in(&self, field: &str, key: impl Into<Value>) -> Result<Option<Value>> {
        self.read(&self.field(field)?.entry(&key.into())?)
    }

    pub fn set_in(&self, field: &str, key: impl Into<Value>, value: impl Into<Value>) -> Result<()> {
        let dict = self.field(field)?;
        self.insert(&dict, &dict.entry(&key.into())?, &value.into())
    }

    pub fn exists(&self, place: &Place) -> Result<bool> {
        Ok(self.storage(false)?.state.storage.contains(&place.key))
    }

    /// A container has no value of its own: reach into it with [`Place::entry`] or [`Env::item`].
    pub fn read(&self, place: &Place) -> Result<Option<Value>> {
        if place.ty.is_container() {
            return ErrorKind::Type.fail(format!("the container in `{}` cannot be read whole", place.field()));
        }
        self.storage(false)?.state.storage.get(&place.key).map(|bytes| place.ty.decode(bytes)).transpose()
    }

    /// Sets a field or a list item. A container can be set once, to its first contents, or to `None` for none.
    pub fn write(&self, place: &Place, value: &Value) -> Result<()> {
        self.storage(true)?.write(place, value).map(drop)
    }

    /// Deletes a field. A container must be empty.
    pub fn delete(&self, field: &Place) -> Result<()> {
        self.storage(true)?.delete(field).map(drop)
    }

    pub fn len(&self, container: &Place) -> Result<usize> {
        Ok(self.storage(false)?.header_or_empty(container)?.len as usize)
    }

    /// Sets an entry of a dict, or, with `Value::None`, adds one to a set.
    pub fn insert(&self, container: &Place, entry: &Place, value: &Value) -> Result<()> {
        self.storage(true)?.insert(container, entry, value)
    }

    /// Removes an entry of a dict or a set, and says whether it was there.
    pub fn remove(&self, container: &Place, entry: &Place) -> Result<bool> {
        if !self.exists(entry)? {
            return Ok(false);
        }
        let mut machine = self.storage(true)?;
        machine.delete(entry)?;
        machine.resize(container, -1).map(|()| true)
    }

    /// A dict's keys or a set's members, sorted. It searches all storage, and the chain has nothing like it.
    pub fn keys(&self, container: &Place) -> Result<Vec<Value>> {
        if self.is_in_call() {
            return ErrorKind::Misuse.fail(format!("a call cannot list what `{}` holds", container.field()));
        }
        let (ty, prefix, machine) = (container.entry_types()?.0, container.key.child(), self.storage(false)?);
        let stored = machine.state.storage.iter().filter(|(number, ..)| *number == self.number);
        // What lies inside an entry has more bytes after the key, and so does not decode.
        let mut keys: Vec<_> =
            stored.filter_map(|(_, path, _)| ty.decode(path.strip_prefix(prefix.path())?).ok()).collect();
        keys.sort();
        Ok(keys)
    }

    /// The place of a list's item. A negative index counts from the back.
    pub fn item(&self, list: &Place, index: i64) -> Result<Place> {
        let header = self.storage(false)?.header(list)?;
        let len = i64::from(header.len);
        if !(-len..len).contains(&index) {
            return ErrorKind::Index
                .fail(format!("index {index} is out of range for `{}` of length {len}", list.field()));
        }
        list.slot(header.position(index.rem_euclid(len)))
    }

    /// The places of a list's items as it is now, first to last.
    pub fn items(&self, list: &Place) -> Result<impl Iterator<Item = Result<Place>> + Send + use<>> {
        let (header, list) = (self.storage(false)?.header_or_empty(list)?, list.clone());
        Ok((0..i64::from(header.len)).map(move |index| list.slot(header.position(index))))
    }

    pub fn push(&self, list: &Place, end: End, item: &Value) -> Result<Place> {
        self.storage(true)?.push(list, end, item)
    }

    /// Removes the item at one end; read it first.
    pub fn pop(&self, list: &Place, end: End) -> Result<()> {
        let slot = self.item(list, if end == End::Front { 0 } else { -1 })?;
        let mut machine = self.storage(true)?;
        let header = machine.header(list)?;
        machine.delete(&slot)?;
        let first = header.first.wrapping_add(header.is_low(end).into());
        machine.set_header(list, &Header { first, len: header.len - 1, ..header });
        Ok(())
    }

    pub fn reverse(&self, list: &Place) -> Result<()> {
        let mut machine = self.storage(true)?;
        let header = machine.header(list)?;
        machine.set_header(list, &Header { reversed: !header.reversed, ..header });
        Ok(())
    }
}
