//! The size of JSON text. Once read, a value takes some hundred bytes however short its text, so both are limited.

use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy, Default)]
pub struct JsonSize {
    bytes: usize,
    values: usize,
}

impl JsonSize {
    pub const MAX_BYTES: usize = 16 << 20;
    const MAX_VALUES: usize = 1_000_000;
    pub const LIMIT: &str = "at most 16 MiB and a million JSON values";

    /// Values are counted by the comma or the bracket before them, so the text need not be valid.
    pub fn of(text: &[u8]) -> Self {
        let (mut values, mut in_string, mut rest) = (0, false, text.iter());
        while let Some(byte) = rest.next() {
            match byte {
                b'\\' => _ = rest.next(),
                b'"' => in_string = !in_string,
                b',' | b'[' | b'{' if !in_string => values += 1,
                _ => {}
            }
        }
        Self { bytes: text.len(), values }
    }

    pub fn fits(self) -> bool {
        self.bytes <= Self::MAX_BYTES && self.values <= Self::MAX_VALUES
    }

    /// Whether a text fits. A short one is not even read.
    pub fn allows(text: &[u8]) -> bool {
        text.len() <= Self::MAX_VALUES || Self::of(text).fits()
    }
}

impl Add for JsonSize {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { bytes: self.bytes + other.bytes, values: self.values + other.values }
    }
}

impl Sub for JsonSize {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { bytes: self.bytes - other.bytes, values: self.values - other.values }
    }
}

impl Mul<usize> for JsonSize {
    type Output = Self;

    fn mul(self, times: usize) -> Self {
        Self { bytes: self.bytes * times, values: self.values * times }
    }
}
