//! Sui's scalars, as arguments give them.

use base64::prelude::{BASE64_STANDARD, Engine};
use chainsim_engine::chain::MAX_HEIGHT;
use serde_json::Value;

use super::ledger::Digest;
use crate::graphql::{BAD_USER_INPUT, Input, error};

/// The largest transaction that Sui takes.
const MAX_TRANSACTION_BYTES: usize = 128 << 10;

pub(super) fn bad_input(why: impl Into<String>) -> Value {
    error(why, BAD_USER_INPUT)
}

fn unparsable(scalar: &str, expected: &str) -> Value {
    bad_input(format!("Failed to parse \"{scalar}\": expected {expected}"))
}

/// An argument that may be left out.
pub(super) fn optional<'a, T>(
    input: Input<'a>,
    read: impl FnOnce(Input<'a>) -> Result<T, Value>,
) -> Result<Option<T>, Value> {
    input.given().map(read).transpose()
}

pub(super) fn uint53(input: Input) -> Result<u64, Value> {
    let number = input.integer().and_then(|number| number.as_u64()).filter(|number| *number <= MAX_HEIGHT);
    number.ok_or_else(|| unparsable("UInt53", "a whole number from 0 to 2^53 - 1"))
}

pub(super) fn digest(input: Input) -> Result<Digest, Value> {
    input.text().and_then(from_base58).ok_or_else(|| unparsable("Digest", "32 bytes in Base58"))
}

pub(super) fn from_base58(text: &str) -> Option<Digest> {
    let mut digest = [0; 32];
    (text.len() <= 44 && bs58::decode(text).onto(&mut digest) == Ok(32)).then_some(digest)
}

pub(super) fn transaction_bytes(input: Input) -> Result<Vec<u8>, Value> {
    let text = input.text().filter(|text| text.len() <= MAX_TRANSACTION_BYTES.div_ceil(3) * 4);
    let bytes = text.and_then(|text| BASE64_STANDARD.decode(text).ok()).filter(|bytes| !bytes.is_empty());
    bytes.ok_or_else(|| unparsable("Base64", "a transaction of at most 128 KiB in Base64"))
}

/// An address in its long form.
pub(super) fn address(text: Option<&str>) -> Result<String, Value> {
    let valid = |digits: &&str| (1..=64).contains(&digits.len()) && digits.bytes().all(|c| c.is_ascii_hexdigit());
    let digits = text.and_then(|text| text.strip_prefix("0x")).filter(valid);
    let digits = digits.ok_or_else(|| unparsable("SuiAddress", "0x and at most 64 hex digits"))?;
    Ok(format!("0x{:0>64}", digits.to_lowercase()))
}

/// A Move type, with its package's address in the long form.
pub(super) fn move_type(input: Input) -> Result<String, Value> {
    let parts = input.text().filter(|text| text.len() <= 4096).and_then(|text| text.split_once("::"));
    let (package, name) = parts.ok_or_else(|| unparsable("MoveType", "a type such as 0x2::sui::SUI"))?;
    Ok(format!("{}::{name}", address(Some(package))?))
}
