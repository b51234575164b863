//! Ethereum's hex, for the [`Writer`].

use alloy_primitives::U256;

pub use crate::writer::Writer;

impl Writer {
    pub fn hex(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let room = self.begin(b"\"0x").room(2 * bytes.as_ref().len());
        const_hex::encode_to_slice(bytes, room).expect("there are two digits for each byte");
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
}
