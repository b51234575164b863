//! Hex values on the wire, read as strictly as geth reads them and refused in its words.

use alloy_primitives::{Address, B256, Bytes, FixedBytes};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A number, as `0x` and its digits with no leading zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quantity<T = u64>(pub T);

impl<T: std::fmt::LowerHex> Serialize for Quantity<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:#x}", self.0))
    }
}

/// Something that is read from hex text.
pub trait FromHex: Sized {
    fn from_hex(text: &str) -> Result<Self, String>;
}

pub struct Hex<T>(pub T);

impl<'de, T: FromHex> Deserialize<'de> for Hex<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::from_hex(<&str>::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

fn digits(text: &str) -> Result<&str, String> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        None => Err("hex string without 0x prefix".into()),
        Some(digits) if !const_hex::check_raw(digits) => Err("invalid hex string".into()),
        Some(digits) => Ok(digits),
    }
}

impl FromHex for u64 {
    fn from_hex(text: &str) -> Result<Self, String> {
        match digits(text)? {
            "" => Err("hex string \"0x\"".into()),
            digits if digits.len() > 1 && digits.starts_with('0') => Err("hex number with leading zero digits".into()),
            digits => Self::from_str_radix(digits, 16).map_err(|_| "hex number > 64 bits".into()),
        }
    }
}

impl FromHex for Bytes {
    fn from_hex(text: &str) -> Result<Self, String> {
        const_hex::decode(digits(text)?).map(Self::from).map_err(|_| "hex string of odd length".into())
    }
}

fn fixed<const N: usize>(text: &str, go_type: &str) -> Result<FixedBytes<N>, String> {
    let digits = digits(text)?;
    digits.parse().map_err(|_| format!("hex string has length {}, want {} for {go_type}", digits.len(), N * 2))
}

impl FromHex for B256 {
    fn from_hex(text: &str) -> Result<Self, String> {
        fixed(text, "common.Hash")
    }
}

impl FromHex for Address {
    fn from_hex(text: &str) -> Result<Self, String> {
        fixed(text, "common.Address").map(Self)
    }
}
