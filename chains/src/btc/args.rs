//! Reads arguments by position or by name, and refuses them in Bitcoin Core's words.

use std::str::FromStr;

use bitcoin::consensus::encode::deserialize_hex;
use bitcoin::{Address, Amount, Denomination, Network, Transaction};
use chainsim_engine::chain::Failure;
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Copy)]
pub(crate) struct Args<'a>(pub &'a Value);

impl<'a> Args<'a> {
    /// A null counts as left out.
    pub fn get(self, index: usize, name: &str) -> Option<&'a Value> {
        self.0.get(index).or_else(|| self.0.get(name)).filter(|given| !given.is_null())
    }

    pub(super) fn optional<T: Deserialize<'a>>(self, index: usize, name: &str) -> Result<Option<T>, Failure> {
        let wrong = |why| Failure::new(-3, format!("Wrong type passed: Position {} ({name}): {why}", index + 1));
        self.get(index, name).map(T::deserialize).transpose().map_err(wrong)
    }

    pub(super) fn required<T: Deserialize<'a>>(self, index: usize, name: &str) -> Result<T, Failure> {
        let missing = || Failure::new(-1, format!("Missing required argument {} ({name})", index + 1));
        self.optional(index, name)?.ok_or_else(missing)
    }

    pub(super) fn hash<T: FromStr>(self, index: usize, name: &str) -> Result<T, Failure> {
        hash(self.required(index, name)?, name)
    }

    pub(super) fn optional_hash<T: FromStr>(self, index: usize, name: &str) -> Result<Option<T>, Failure> {
        self.optional(index, name)?.map(|text| hash(text, name)).transpose()
    }

    /// A number, or a boolean for 0 and 1.
    pub(super) fn verbosity(self, index: usize, default: i64) -> Result<i64, Failure> {
        let name = if self.0.get("verbose").is_some() { "verbose" } else { "verbosity" };
        match self.get(index, name) {
            Some(Value::Bool(verbose)) => Ok((*verbose).into()),
            _ => Ok(self.optional(index, name)?.unwrap_or(default)),
        }
    }
}

pub(super) fn hash<T: FromStr>(text: &str, name: &str) -> Result<T, Failure> {
    text.parse().map_err(|_| match text.len() {
        64 => Failure::new(-8, format!("{name} must be hexadecimal string (not '{text}')")),
        length => Failure::new(-8, format!("{name} must be of length 64 (not {length}, for '{text:.80}')")),
    })
}

pub(super) fn transaction(hex: &str) -> Result<Transaction, Failure> {
    deserialize_hex(hex).map_err(|_| Failure::new(-22, "TX decode failed. Make sure the tx has at least one input."))
}

pub(super) fn address(text: &str, network: Network) -> Option<Address> {
    Address::from_str(text).ok()?.require_network(network).ok()
}

/// Bitcoins, as a number or as text.
pub(super) fn amount(value: &Value) -> Result<Amount, Failure> {
    let amount = match value {
        Value::String(text) => Amount::from_str_in(text, Denomination::Bitcoin).ok(),
        _ => value.as_f64().and_then(|coins| Amount::from_btc(coins).ok()),
    };
    amount.filter(|amount| *amount <= Amount::MAX_MONEY).ok_or_else(|| Failure::new(-3, "Invalid amount"))
}
