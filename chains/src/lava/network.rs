//! What never changes on one chain: its id, its coin, its addresses and its validators.

use bech32::primitives::decode::CheckedHrpstring;
use bech32::{Bech32, Hrp};
use chainsim_engine::Refusal;
use serde::Deserialize;
use serde_json::{Value, json};

use super::encoding::{Dialect, base64, sha256};

/// What every address holds until it sends or receives.
pub const OPENING_BALANCE: u128 = 1_000_000_000_000;
/// Of the coin, for one unit of a validator's voting power.
pub const STAKE_PER_VOTE: u64 = 1_000_000;
/// The least fee buys this much gas for each unit of the coin.
pub const GAS_PER_COIN: u64 = 1_000_000_000;
pub const MAX_MEMO_BYTES: usize = 256;
pub const VALIDATORS: usize = 4;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    chain_id: String,
    denom: String,
    address_prefix: String,
}

impl Default for Options {
    fn default() -> Self {
        Self { chain_id: "lava-sim".into(), denom: "ulava".into(), address_prefix: "lava@".into() }
    }
}

pub struct Network {
    pub chain_id: String,
    pub denom: String,
    pub prefix: String,
    /// By falling power.
    pub validators: Vec<Validator>,
    pub fee_collector: String,
    /// These stand for hashes of things that no block changes.
    pub validators_hash: [u8; 32],
    pub consensus_hash: [u8; 32],
    node_id: [u8; 32],
}

pub struct Validator {
    pub moniker: String,
    pub power: u64,
    pub key: [u8; 32],
    pub address: Vec<u8>,
    pub consensus_address: String,
    pub operator: String,
}

impl Network {
    pub fn new(Options { chain_id, denom, address_prefix: prefix }: Options) -> Result<Self, Refusal> {
        if !(1..=50).contains(&chain_id.len()) {
            return Err(Refusal::of("chain_id", "chain_id is from 1 to 50 bytes long"));
        }
        if !(3..=128).contains(&denom.len()) || !denom.starts_with(|first: char| first.is_ascii_alphabetic()) {
            return Err(Refusal::of("denom", "denom starts with a letter, and is from 3 to 128 bytes long"));
        }
        if prefix.len() > 40 || prefix != prefix.to_lowercase() || Hrp::parse(&prefix).is_err() {
            return Err(Refusal::of("address_prefix", "address_prefix is from 1 to 40 lower-case ASCII characters"));
        }
        let validator = |number: u8| {
            let key = sha256(&[chain_id.as_bytes(), &[number]]);
            let address = sha256(&[&key])[..20].to_vec();
            Validator {
                moniker: format!("validator-{number}"),
                power: 5_000_000 - 1_000_000 * u64::from(number),
                key,
                consensus_address: bech32(&format!("{prefix}valcons"), &address),
                operator: bech32(&format!("{prefix}valoper"), &sha256(&[&address])[..20]),
                address,
            }
        };
        let validators = (1..=VALIDATORS as u8).map(validator).collect();
        let fee_collector = bech32(&prefix, &sha256(&[b"fee_collector"])[..20]);
        let [validators_hash, consensus_hash, node_id] =
            ["validators", "consensus", "node"].map(|name| sha256(&[chain_id.as_bytes(), name.as_bytes()]));
        Ok(Self { chain_id, denom, prefix, validators, fee_collector, validators_hash, consensus_hash, node_id })
    }

    pub fn address(&self, bytes: &[u8]) -> String {
        bech32(&self.prefix, bytes)
    }

    /// An account's address in lower case, or the SDK's reason for refusing it.
    pub fn check_address(&self, text: &str) -> Result<String, String> {
        if text.is_empty() {
            return Err("empty address string is not allowed".into());
        }
        let address = CheckedHrpstring::new::<Bech32>(text).map_err(|why| format!("decoding bech32 failed: {why}"))?;
        match address.hrp().to_lowercase() {
            prefix if prefix != self.prefix => {
                Err(format!("invalid Bech32 prefix; expected {}, got {prefix}", self.prefix))
            }
            _ if address.byte_iter().len() == 0 => Err("addresses cannot be empty".into()),
            _ => Ok(text.to_lowercase()),
        }
    }

    pub fn coin(&self, amount: u128) -> Value {
        json!({ "denom": self.denom, "amount": amount.to_string() })
    }

    pub fn proposer(&self, height: u64) -> &Validator {
        &self.validators[(height % self.validators.len() as u64) as usize]
    }

    /// The same on every provider, so that a router which compares their answers finds them equal.
    pub fn node_info(&self, dialect: Dialect) -> Value {
        let id = if dialect == Dialect::Sdk { "default_node_id" } else { "id" };
        json!({
            "protocol_version": { "p2p": "8", "block": "11", "app": "0" },
            id: const_hex::encode(&self.node_id[..20]),
            "listen_addr": "tcp://0.0.0.0:26656",
            "network": self.chain_id,
            "version": "0.38.17",
            "channels": dialect.hash(&[0x40, 0x20, 0x21, 0x22, 0x23, 0x30, 0x38, 0x60, 0x61, 0x00]),
            "moniker": "chainsim",
            "other": { "tx_index": "on", "rpc_address": "tcp://0.0.0.0:26657" },
        })
    }

    pub fn consensus_params(dialect: Dialect) -> Value {
        let two_days = if dialect == Dialect::Sdk { "172800s" } else { "172800000000000" };
        json!({
            "block": { "max_bytes": "22020096", "max_gas": "-1" },
            "evidence": { "max_age_num_blocks": "100000", "max_age_duration": two_days, "max_bytes": "1048576" },
            "validator": { "pub_key_types": ["ed25519"] },
            "version": { "app": "0" },
            "abci": { "vote_extensions_enable_height": "0" },
        })
    }
}

impl Validator {
    pub fn public_key(&self, dialect: Dialect) -> Value {
        match dialect {
            Dialect::Sdk => json!({ "@type": "/cosmos.crypto.ed25519.PubKey", "key": base64(&self.key) }),
            Dialect::Comet => json!({ "type": "tendermint/PubKeyEd25519", "value": base64(&self.key) }),
        }
    }

    /// As a validator set lists it.
    pub fn member(&self, dialect: Dialect) -> Value {
        let address =
            if dialect == Dialect::Sdk { self.consensus_address.clone() } else { dialect.hash(&self.address) };
        let (pub_key, power) = (self.public_key(dialect), self.power.to_string());
        json!({ "address": address, "pub_key": pub_key, "voting_power": power, "proposer_priority": "0" })
    }
}

/// An account's number follows from its address, since every address has an account.
pub fn account_number(address: &str) -> u64 {
    let [a, b, c, d, ..] = sha256(&[address.as_bytes()]);
    u32::from_be_bytes([a, b, c, d]).into()
}

fn bech32(prefix: &str, bytes: &[u8]) -> String {
    bech32::encode::<Bech32>(Hrp::parse_unchecked(prefix), bytes).expect("an address is short")
}
