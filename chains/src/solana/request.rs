//! Reads a call's parameters, and refuses them in Agave's words.

use std::fmt::Debug;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use chainsim_engine::Call;
use chainsim_engine::chain::Failure;
use serde::Deserialize;
use serde_json::Value;

use super::Commitment;
use crate::params::{BadParams, Params};

/// Every method's settings in one: a node ignores those that a method does not have.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Config {
    pub commitment: Option<Commitment>,
    pub min_context_slot: Option<u64>,
    pub encoding: Option<Encoding>,
    pub transaction_details: Option<Details>,
    pub rewards: Option<bool>,
    pub show_rewards: Option<bool>,
    pub max_supported_transaction_version: Option<u8>,
    pub skip_preflight: Option<bool>,
    pub preflight_commitment: Option<Commitment>,
    pub sig_verify: Option<bool>,
    pub replace_recent_blockhash: Option<bool>,
    pub accounts: Option<Watched>,
    pub search_transaction_history: Option<bool>,
    pub limit: Option<usize>,
    pub before: Option<String>,
    pub until: Option<String>,
    pub with_context: Option<bool>,
    pub filters: Option<Vec<Value>>,
    pub range: Option<Range>,
}

/// The accounts whose state a simulation gives.
#[derive(Deserialize)]
pub(super) struct Watched {
    pub addresses: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Range {
    pub first_slot: u64,
    pub last_slot: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Encoding {
    /// Base58, without its label.
    Binary,
    Base58,
    Base64,
    #[serde(rename = "base64+zstd")]
    Base64Zstd,
    Json,
    JsonParsed,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Details {
    Full,
    Accounts,
    Signatures,
    None,
}

impl Config {
    /// The commitment of a call that reads the ledger, which holds no block that is merely processed.
    pub fn at_least_confirmed(&self) -> Result<Commitment, Failure> {
        match self.commitment.unwrap_or_default() {
            Commitment::Processed => {
                Err(Failure::invalid_params("Method does not support commitment below `confirmed`"))
            }
            commitment => Ok(commitment),
        }
    }

    pub fn check_filters(&self) -> Result<(), Failure> {
        match self.filters.as_ref().map_or(0, Vec::len) {
            ..=4 => Ok(()),
            _ => Err(Failure::invalid_params("Too many filters provided; max 4")),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Args<'a>(Params<'a>);

fn refusal(bad: BadParams) -> Failure {
    Failure::invalid_params(match bad {
        BadParams::Missing { index } => format!("`params` should have at least {} argument(s)", index + 1),
        BadParams::Invalid { why, .. } => format!("Invalid params: {why}."),
        BadParams::NotAList | BadParams::TooMany { .. } => "`params` should be an array".into(),
    })
}

impl<'a> Args<'a> {
    pub fn of(call: &'a Call) -> Result<Self, Failure> {
        Params::of(call).map(Self).map_err(refusal)
    }

    pub fn optional<T: Deserialize<'a>>(self, index: usize) -> Result<Option<T>, Failure> {
        self.0.optional(index).map_err(refusal)
    }

    pub fn required<T: Deserialize<'a>>(self, index: usize) -> Result<T, Failure> {
        self.0.required(index).map_err(refusal)
    }

    /// An address, hash or signature.
    pub fn key<T: FromStr<Err: Debug>>(self, index: usize) -> Result<T, Failure> {
        key(self.required(index)?)
    }

    pub fn keys<T: FromStr<Err: Debug>>(self, index: usize, most: usize) -> Result<Vec<T>, Failure> {
        match self.required::<Vec<&str>>(index)? {
            keys if keys.len() > most => Err(Failure::invalid_params(format!("Too many inputs provided; max {most}"))),
            keys => keys.into_iter().map(key).collect(),
        }
    }

    /// Older clients give just the name of an encoding.
    pub fn config(self, index: usize) -> Result<Config, Failure> {
        match self.0.optional::<&str>(index) {
            Ok(Some(_)) => Ok(Config { encoding: self.optional(index)?, ..Config::default() }),
            _ => Ok(self.optional(index)?.unwrap_or_default()),
        }
    }
}

pub(super) fn key<T: FromStr<Err: Debug>>(text: &str) -> Result<T, Failure> {
    text.parse().map_err(|why| Failure::invalid_params(format!("Invalid param: {why:?}")))
}

/// The bytes of a transaction or a message.
pub(super) fn packet(text: &str, encoding: Option<Encoding>) -> Result<Vec<u8>, Failure> {
    // The longest text of a 1232-byte packet in base58, and of the 4096 bytes of a version 1 transaction in base64.
    let too_large = |most| Err(format!("encoded transaction too large: {} bytes (max: {most})", text.len()));
    let bytes = match encoding.unwrap_or(Encoding::Base58) {
        Encoding::Base58 | Encoding::Binary if text.len() > 1683 => too_large(1683),
        Encoding::Base64 if text.len() > 5464 => too_large(5464),
        Encoding::Base58 | Encoding::Binary => {
            bs58::decode(text).into_vec().map_err(|why| format!("invalid base58 encoding: {why:?}"))
        }
        Encoding::Base64 => BASE64_STANDARD.decode(text).map_err(|why| format!("invalid base64 encoding: {why:?}")),
        _ => Err("unsupported encoding. Supported encodings: base58, base64".into()),
    };
    bytes.map_err(Failure::invalid_params)
}
