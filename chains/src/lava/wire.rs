//! Writes a message's fields in order, as protobuf or as either JSON, with nothing built between.
//!
//! Blocks take this way, as the largest replies and the most asked for. The rest are JSON, which descriptors convert.

use chainsim_engine::chain::Payload;
use chainsim_proto::unix_time;
use prost::encoding::{WireType, encode_key, encode_varint, message};

use super::encoding::Dialect;
use crate::writer::Writer;

/// Each field is given with its number and its name.
pub trait Wire {
    fn dialect(&self) -> Dialect;
    fn message(&mut self, number: u32, name: &str, fields: impl FnOnce(&mut Self));
    /// A repeated field. `items` writes each with the field's number and no name.
    fn repeated(&mut self, name: &str, items: impl FnOnce(&mut Self));
    fn bytes(&mut self, number: u32, name: &str, bytes: &[u8]);
    /// Bytes that CometBFT shows in hex.
    fn hash(&mut self, number: u32, name: &str, hash: &[u8]);
    fn text(&mut self, number: u32, name: &str, text: &str);
    fn int32(&mut self, number: u32, name: &str, value: u32);
    fn int64(&mut self, number: u32, name: &str, value: u64);
    fn variant(&mut self, number: u32, name: &str, value: u32, word: &str);
    fn time(&mut self, number: u32, name: &str, unix_ms: u64);
}

pub struct Protobuf(Vec<u8>);

impl Protobuf {
    pub fn payload(fields: impl FnOnce(&mut Self)) -> Payload {
        let mut out = Self(Vec::with_capacity(2048));
        fields(&mut out);
        Payload(out.0.into())
    }
}

impl Wire for Protobuf {
    fn dialect(&self) -> Dialect {
        Dialect::Sdk
    }

    fn message(&mut self, number: u32, _: &str, fields: impl FnOnce(&mut Self)) {
        encode_key(number, WireType::LengthDelimited, &mut self.0);
        let start = self.0.len();
        fields(self);
        // The length comes first, and is known last.
        let end = self.0.len();
        encode_varint((end - start) as u64, &mut self.0);
        let digits = self.0.len() - end;
        self.0[start..].rotate_right(digits);
    }

    fn repeated(&mut self, _: &str, items: impl FnOnce(&mut Self)) {
        items(self);
    }

    fn bytes(&mut self, number: u32, _: &str, bytes: &[u8]) {
        if !bytes.is_empty() {
            encode_key(number, WireType::LengthDelimited, &mut self.0);
            encode_varint(bytes.len() as u64, &mut self.0);
            self.0.extend_from_slice(bytes);
        }
    }

    fn hash(&mut self, number: u32, name: &str, hash: &[u8]) {
        self.bytes(number, name, hash);
    }

    fn text(&mut self, number: u32, name: &str, text: &str) {
        self.bytes(number, name, text.as_bytes());
    }

    fn int32(&mut self, number: u32, name: &str, value: u32) {
        self.int64(number, name, value.into());
    }

    fn int64(&mut self, number: u32, _: &str, value: u64) {
        if value != 0 {
            encode_key(number, WireType::Varint, &mut self.0);
            encode_varint(value, &mut self.0);
        }
    }

    fn variant(&mut self, number: u32, name: &str, value: u32, _: &str) {
        self.int32(number, name, value);
    }

    fn time(&mut self, number: u32, _: &str, unix_ms: u64) {
        message::encode(number, &unix_time(unix_ms), &mut self.0);
    }
}

/// Adds to the object that a writer has open.
pub struct Json<'a>(pub &'a mut Writer, pub Dialect);

impl Json<'_> {
    fn field(&mut self, name: &str) -> &mut Writer {
        if name.is_empty() { self.0 } else { self.0.key(name) }
    }
}

impl Wire for Json<'_> {
    fn dialect(&self) -> Dialect {
        self.1
    }

    fn message(&mut self, _: u32, name: &str, fields: impl FnOnce(&mut Self)) {
        self.field(name).begin(b"{");
        fields(self);
        self.0.append(b"}");
    }

    fn repeated(&mut self, name: &str, items: impl FnOnce(&mut Self)) {
        self.field(name).begin(b"[");
        items(self);
        self.0.append(b"]");
    }

    fn bytes(&mut self, _: u32, name: &str, bytes: &[u8]) {
        self.field(name).base64(bytes);
    }

    fn hash(&mut self, number: u32, name: &str, hash: &[u8]) {
        match self.1 {
            Dialect::Sdk => self.bytes(number, name, hash),
            Dialect::Comet => _ = self.field(name).upper_hex(hash),
        }
    }

    fn text(&mut self, _: u32, name: &str, text: &str) {
        self.field(name).value(text);
    }

    fn int32(&mut self, _: u32, name: &str, value: u32) {
        self.field(name).value(value);
    }

    fn int64(&mut self, _: u32, name: &str, value: u64) {
        self.field(name).shown(value);
    }

    fn variant(&mut self, number: u32, name: &str, value: u32, word: &str) {
        match self.1 {
            Dialect::Sdk => self.text(number, name, word),
            Dialect::Comet => self.int32(number, name, value),
        }
    }

    fn time(&mut self, _: u32, name: &str, unix_ms: u64) {
        self.field(name).shown(unix_time(unix_ms));
    }
}
