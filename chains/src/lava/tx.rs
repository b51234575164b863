//! A signed transaction, and the checks that need no state.

use chainsim_proto::{decode, encode, message};
use k256::ecdsa::signature::hazmat::PrehashVerifier;
use k256::ecdsa::{Signature, VerifyingKey};
use ripemd::{Digest, Ripemd160};
use serde_json::{Value, json};

use super::encoding::{from_base64, list, sha256, text, unsigned};
use super::network::{GAS_PER_COIN, MAX_MEMO_BYTES, Network, account_number};

pub const MSG_SEND: &str = "/cosmos.bank.v1beta1.MsgSend";
pub const MAX_TX_BYTES: usize = 1 << 20;
const MAX_SIGNERS: usize = 7;

/// An error of the SDK's root codespace.
#[derive(Clone, Debug)]
pub struct Rejection {
    pub code: u32,
    pub log: String,
}

pub fn reject<T>(code: u32, log: impl Into<String>) -> Result<T, Rejection> {
    Err(Rejection { code, log: log.into() })
}

pub struct Tx {
    pub bytes: Vec<u8>,
    pub hash: [u8; 32],
    pub sends: Vec<Send>,
    /// The first pays the fee.
    pub signers: Vec<Signer>,
    pub fee: Vec<Coin>,
    pub gas_limit: u64,
    pub timeout_height: u64,
}

pub struct Send {
    pub from: String,
    pub to: String,
    pub coins: Vec<Coin>,
}

pub struct Signer {
    pub address: String,
    pub sequence: u64,
    pub key: Value,
    /// Whether it signs in `SIGN_MODE_DIRECT`, the one mode that is verified.
    direct: bool,
}

pub struct Coin {
    pub amount: u128,
    pub denom: String,
}

/// As events write them, such as `5ulava`.
pub fn written(coins: &[Coin]) -> String {
    coins.iter().map(|coin| format!("{}{}", coin.amount, coin.denom)).collect::<Vec<_>>().join(",")
}

fn coins(coins: &Value) -> Result<Vec<Coin>, Rejection> {
    let coin = |coin: &Value| match text(&coin["amount"]).parse() {
        Ok(amount) => Ok(Coin { amount, denom: text(&coin["denom"]).into() }),
        Err(_) => reject(10, format!("{}{}: invalid coins", text(&coin["amount"]), text(&coin["denom"]))),
    };
    list(coins).iter().map(coin).collect()
}

fn kind(name: &str) -> chainsim_proto::MessageDescriptor {
    message(&format!("cosmos.tx.v1beta1.{name}")).expect("the descriptors have the types of a transaction")
}

impl Tx {
    pub fn bytes_of(json: &Value) -> Result<Vec<u8>, String> {
        encode(&kind("Tx"), json)
    }

    /// Decoded anew each time, since as a tree it can take a hundred times the room.
    pub fn json(&self) -> Value {
        decode(&kind("Tx"), &self.bytes).expect("it was decoded when it was read")
    }

    pub fn read(network: &Network, bytes: Vec<u8>) -> Result<Self, Rejection> {
        if bytes.len() > MAX_TX_BYTES {
            return reject(21, "tx too large");
        }
        let json = decode(&kind("Tx"), &bytes).or_else(|why| reject(2, format!("{why}: tx parse error")))?;
        let (body, auth) = (&json["body"], &json["auth_info"]);
        let sends = list(&body["messages"]).iter().map(|send| Send::read(network, send));
        let sends = sends.collect::<Result<Vec<_>, _>>()?;
        let senders: indexmap::IndexSet<_> = sends.iter().map(|send| &send.from).collect();
        let (infos, signatures, memo) = (list(&auth["signer_infos"]), list(&json["signatures"]), text(&body["memo"]));
        if sends.is_empty() {
            return reject(18, "must contain at least one message: invalid request");
        } else if signatures.is_empty() {
            return reject(15, "no signatures supplied");
        } else if signatures.len() != senders.len() || infos.len() != senders.len() {
            let (expected, got) = (senders.len(), signatures.len());
            return reject(4, format!("wrong number of signers; expected {expected}, got {got}: unauthorized"));
        } else if infos.len() > MAX_SIGNERS {
            let count = infos.len();
            return reject(
                14,
                format!("signatures: {count}, limit: {MAX_SIGNERS}: maximum number of signatures exceeded"),
            );
        } else if memo.len() > MAX_MEMO_BYTES {
            let received = format!("but received {} characters: memo too large", memo.len());
            return reject(12, format!("maximum number of characters is {MAX_MEMO_BYTES} {received}"));
        }
        let signers = senders.into_iter().zip(infos).map(|(address, info)| Signer {
            address: address.clone(),
            sequence: unsigned(&info["sequence"]),
            key: info["public_key"].clone(),
            direct: info["mode_info"]["single"]["mode"] == "SIGN_MODE_DIRECT",
        });
        Ok(Self {
            hash: sha256(&[&bytes]),
            bytes,
            signers: signers.collect(),
            sends,
            fee: coins(&auth["fee"]["amount"])?,
            gas_limit: unsigned(&auth["fee"]["gas_limit"]),
            timeout_height: unsigned(&body["timeout_height"]),
        })
    }

    /// The gas spent before any message runs.
    pub const ANTE_GAS: u64 = 45_000;

    pub fn gas(&self) -> u64 {
        Self::ANTE_GAS + 30_000 * self.sends.len() as u64
    }

    pub fn out_of_gas<T>(&self, location: &str, used: u64) -> Result<T, Rejection> {
        let wanted = self.gas_limit;
        reject(11, format!("out of gas in location: {location}; gasWanted: {wanted}, gasUsed: {used}: out of gas"))
    }

    pub fn check_fee(&self, network: &Network) -> Result<(), Rejection> {
        let (required, denom) = (self.gas_limit.div_ceil(GAS_PER_COIN), &network.denom);
        if self.gas_limit < Self::ANTE_GAS {
            self.out_of_gas("ReadFlat", Self::ANTE_GAS)
        } else if self.fee.iter().any(|coin| coin.denom == *denom && coin.amount >= u128::from(required)) {
            Ok(())
        } else {
            let got = written(&self.fee);
            reject(13, format!("insufficient fees; got: {got} required: {required}{denom}: insufficient fee"))
        }
    }

    /// Checks one signature, by the key that the transaction gives or else the one on record.
    pub fn verify(&self, network: &Network, index: usize, recorded: &Value) -> Result<(), Rejection> {
        let Signer { address, key, direct, .. } = &self.signers[index];
        let key = if key.is_null() { recorded } else { key };
        let Some(key) = from_base64(&key["key"]) else {
            return reject(8, "pubkey on account is not set: invalid pubkey");
        };
        if network.address(&Ripemd160::digest(sha256(&[&key]))) != *address {
            let signer = format!("{address} with signer index: {index}");
            return reject(8, format!("pubKey does not match signer address {signer}: invalid pubkey"));
        }
        let (number, chain_id) = (account_number(address), &network.chain_id);
        let signs = || {
            let raw = decode(&kind("TxRaw"), &self.bytes).ok()?;
            let document = json!({
                "body_bytes": raw["body_bytes"],
                "auth_info_bytes": raw["auth_info_bytes"],
                "chain_id": chain_id,
                "account_number": number,
            });
            let digest = sha256(&[&encode(&kind("SignDoc"), &document).ok()?]);
            let signature = Signature::from_slice(&from_base64(&raw["signatures"][index])?).ok()?;
            VerifyingKey::from_sec1_bytes(&key).ok()?.verify_prehash(&digest, &signature).ok()
        };
        if *direct && signs().is_none() {
            let hint = format!("please verify account number ({number}) and chain-id ({chain_id})");
            return reject(4, format!("signature verification failed; {hint}: unauthorized"));
        }
        Ok(())
    }
}

impl Send {
    fn read(network: &Network, message: &Value) -> Result<Self, Rejection> {
        if message["@type"] != MSG_SEND {
            return reject(6, format!("no message handler found for {}: unknown request", text(&message["@type"])));
        }
        let address = |side: &str| {
            let checked = network.check_address(text(&message[format!("{side}_address")]));
            checked.or_else(|why| reject(7, format!("invalid {side} address: {why}: invalid address")))
        };
        let send = Self { from: address("from")?, to: address("to")?, coins: coins(&message["amount"])? };
        if send.coins.is_empty() || send.coins.iter().any(|coin| coin.amount == 0) {
            return reject(10, format!("{}: invalid coins", written(&send.coins)));
        }
        Ok(send)
    }
}
