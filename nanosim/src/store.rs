//! The flat map from keys to encoded values, in which every contract's fields lie.
//!
//! A write after a snapshot copies each node on the way to its key. So an entry is one pointer, to keep nodes small.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::state::Map;

/// A contract's number, and then a path within its storage.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Key(pub(crate) SmallVec<[u8; 56]>);

impl Clone for Key {
    fn clone(&self) -> Self {
        // The derived clone copies byte by byte.
        Self(SmallVec::from_slice(&self.0))
    }
}

impl Key {
    pub(crate) fn new(contract: u32, path: &[u8]) -> Self {
        let mut key = SmallVec::from_slice(&contract.to_le_bytes());
        key.extend_from_slice(path);
        Self(key)
    }

    pub fn path(&self) -> &[u8] {
        split_number(&self.0).1
    }
}

fn split_number(bytes: &[u8]) -> (u32, &[u8]) {
    let (number, rest) = bytes.split_first_chunk().expect("it begins with a number");
    (u32::from_le_bytes(*number), rest)
}

/// A key's length, the key and its value. It compares by the key alone.
#[derive(Clone)]
pub(crate) struct Entry(Arc<[u8]>);

impl Entry {
    pub fn new(key: &Key, value: &[u8]) -> Self {
        let mut bytes = SmallVec::<[u8; 128]>::from_slice(&(key.0.len() as u32).to_le_bytes());
        bytes.extend_from_slice(&key.0);
        bytes.extend_from_slice(value);
        Self(bytes[..].into())
    }

    fn key_and_value(&self) -> (&[u8], &[u8]) {
        let (len, rest) = split_number(&self.0);
        rest.split_at(len as usize)
    }

    fn key(&self) -> &[u8] {
        self.key_and_value().0
    }
}

impl Borrow<[u8]> for Entry {
    fn borrow(&self) -> &[u8] {
        self.key()
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Entry {}

impl Hash for Entry {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.key().hash(hasher);
    }
}

/// A map, since imbl's set cannot give a member back.
#[derive(Clone, Default)]
pub(crate) struct Store(Map<Entry, ()>);

impl Store {
    pub fn entry(&self, key: &Key) -> Option<&Entry> {
        self.0.get_key_value(&key.0[..]).map(|(entry, ())| entry)
    }

    pub fn get(&self, key: &Key) -> Option<&[u8]> {
        self.entry(key).map(|entry| entry.key_and_value().1)
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.entry(key).is_some()
    }

    /// Writes an entry under its key, or with none deletes the key.
    pub fn set(&mut self, key: &Key, entry: Option<Entry>) {
        match entry {
            // Unlike the standard map, imbl's replaces an equal key too.
            Some(entry) => self.0.insert(entry, ()),
            None => self.0.remove(&key.0[..]),
        };
    }

    /// Each contract's number, path and value, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &[u8], &[u8])> {
        self.0.keys().map(Entry::key_and_value).map(|(key, value)| {
            let (contract, path) = split_number(key);
            (contract, path, value)
        })
    }
}
