//! Writes JSON straight to bytes. Logs, receipts and traces come by the thousand and are nearly all hex, which serde
//! would scan for characters to escape.

use alloy_primitives::U256;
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

    /// Begins a key or a value, after a comma if one is due.
    fn begin(&mut self, text: &[u8]) -> &mut Self {
        if !matches!(self.0.last(), None | Some(b'{' | b'[' | b':')) {
            self.0.push(b',');
        }
        self.append(text)
    }

    fn append(&mut self, text: &[u8]) -> &mut Self {
        self.0.extend_from_slice(text);
        self
    }

    pub fn key(&mut self, name: &'static str) -> &mut Self {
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

    pub fn hex(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let start = self.begin(b"\"0x").0.len();
        self.0.resize(start + 2 * bytes.as_ref().len(), 0);
        const_hex::encode_to_slice(bytes, &mut self.0[start..]).expect("there are two digits for each byte");
        self.append(b"\"")
    }

    pub fn quantity(&mut self, number: u64) -> &mut Self {
        self.digits(&number.to_be_bytes(), number.leading_zeros() as usize)
    }

    pub fn amount(&mut self, number: U256) -> &mut Self {
        self.digits(&number.to_be_bytes::<32>(), number.leading_zeros())
    }

    fn digits<const N: usize>(&mut self, bytes: &[u8; N], zero_bits: usize) -> &mut Self {
        let mut buffer = const_hex::Buffer::<N>::new();
        let digits = &buffer.format(bytes).as_bytes()[(zero_bits / 4).min(2 * N - 1)..];
        self.begin(b"\"0x").append(digits).append(b"\"")
    }

    pub fn value(&mut self, value: impl Serialize) -> &mut Self {
        serde_json::to_writer(&mut self.begin(b"").0, &value).expect("a value is JSON");
        self
    }

    pub fn encoded(&mut self, value: &Payload) -> &mut Self {
        self.begin(&value.0)
    }
}
