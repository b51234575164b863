//! Writes JSON straight to bytes, for replies that are large or much asked for. A `Value` allocates for every key, and
//! serde scans even hex for characters to escape.

use std::fmt::Display;
use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use chainsim_engine::chain::Payload;
use serde::Serialize;

pub struct Writer(Vec<u8>);

impl Writer {
    pub fn new() -> Self {
        Self(Vec::with_capacity(2048))
    }

    pub fn finish(self) -> Payload {
        Payload(self.0.into())
    }

    pub fn payload(write: impl FnOnce(&mut Self)) -> Payload {
        let mut out = Self::new();
        write(&mut out);
        out.finish()
    }

    /// A payload that is one object.
    pub fn of_fields(fields: impl FnOnce(&mut Self)) -> Payload {
        Self::payload(|out| out.object(fields))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Begins a key or a value, after a comma if one is due.
    pub fn begin(&mut self, text: &[u8]) -> &mut Self {
        if !matches!(self.0.last(), None | Some(b'{' | b'[' | b':')) {
            self.0.push(b',');
        }
        self.append(text)
    }

    pub fn append(&mut self, text: &[u8]) -> &mut Self {
        self.0.extend_from_slice(text);
        self
    }

    /// Appends so many bytes, for the caller to fill.
    pub fn room(&mut self, length: usize) -> &mut [u8] {
        let start = self.0.len();
        self.0.resize(start + length, 0);
        &mut self.0[start..]
    }

    /// `name` needs no escapes.
    pub fn key(&mut self, name: &str) -> &mut Self {
        self.begin(b"\"").append(name.as_bytes()).append(b"\":")
    }

    pub fn object<T>(&mut self, fields: impl FnOnce(&mut Self) -> T) -> T {
        let done = fields(self.begin(b"{"));
        self.append(b"}");
        done
    }

    pub fn list<T>(&mut self, items: impl FnOnce(&mut Self) -> T) -> T {
        let done = items(self.begin(b"["));
        self.append(b"]");
        done
    }

    /// A list with a value for each item.
    pub fn each<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T) -> &mut Self) {
        self.list(|out| items.into_iter().for_each(|item| _ = write(out, item)));
    }

    /// A list with an object for each item.
    pub fn objects<T>(&mut self, items: impl IntoIterator<Item = T>, mut fields: impl FnMut(&mut Self, T)) {
        self.list(|out| items.into_iter().for_each(|item| out.object(|out| fields(out, item))));
    }

    pub fn value(&mut self, value: impl Serialize) -> &mut Self {
        serde_json::to_writer(&mut self.begin(b"").0, &value).expect("a value is JSON");
        self
    }

    pub fn encoded(&mut self, value: &Payload) -> &mut Self {
        self.begin(&value.0)
    }

    /// Text of our own, which needs no escapes.
    pub fn plain(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.begin(b"\"").append(text.as_ref()).append(b"\"")
    }

    /// The same, for what has yet to be formatted.
    pub fn shown(&mut self, shown: impl Display) -> &mut Self {
        write!(self.begin(b"\"").0, "{shown}").expect("a vector has room");
        self.append(b"\"")
    }

    /// Lower case, with no prefix.
    pub fn bare_hex(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let room = self.begin(b"\"").room(2 * bytes.as_ref().len());
        const_hex::encode_to_slice(bytes, room).expect("there are two digits for each byte");
        self.append(b"\"")
    }

    pub fn upper_hex(&mut self, bytes: &[u8]) -> &mut Self {
        let room = self.begin(b"\"").room(2 * bytes.len());
        const_hex::encode_to_slice_upper(bytes, room).expect("there are two digits for each byte");
        self.append(b"\"")
    }

    pub fn base64(&mut self, bytes: &[u8]) -> &mut Self {
        let room = self.begin(b"\"").room(bytes.len().div_ceil(3) * 4);
        BASE64_STANDARD.encode_slice(bytes, room).expect("there are four letters for each three bytes");
        self.append(b"\"")
    }

    pub fn base58(&mut self, bytes: &[u8; 32]) -> &mut Self {
        let mut text = [0; five8::BASE58_ENCODED_32_MAX_LEN];
        let length = five8::encode_32(bytes, &mut text);
        self.plain(&text[..length.into()])
    }
}
