//! How numbers and bytes are written.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// The two JSON forms of one block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// The SDK's: protobuf JSON, with bytes in base64.
    Sdk,
    /// CometBFT's: hashes and addresses in upper-case hex.
    Comet,
}

impl Dialect {
    pub fn hash(self, bytes: &[u8]) -> String {
        if self == Self::Sdk { base64(bytes) } else { hex(bytes) }
    }
}

pub fn base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

pub fn from_base64(text: &Value) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text.as_str()?).ok()
}

pub fn hex(bytes: &[u8]) -> String {
    const_hex::encode_upper(bytes)
}

pub fn sha256(parts: &[&[u8]]) -> [u8; 32] {
    parts.iter().fold(Sha256::new(), |digest, part| digest.chain_update(part)).finalize().into()
}

/// An integer, which JSON may hold as text.
pub fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

/// A `uint64`, as protobuf's JSON writes one.
pub fn unsigned(value: &Value) -> u64 {
    text(value).parse().unwrap_or(0)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The root of an RFC 6962 tree, as CometBFT hashes a list.
pub fn merkle_root(leaves: &[[u8; 32]]) -> [u8; 32] {
    match leaves {
        [] => sha256(&[]),
        [leaf] => sha256(&[&[0], leaf]),
        _ => {
            let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
            sha256(&[&[1], &merkle_root(left), &merkle_root(right)])
        }
    }
}
