//! Ids and addresses, and how each is derived.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest, Sha256};

use crate::{ErrorKind, Result};

pub(crate) fn sha256(parts: &[&[u8]]) -> [u8; 32] {
    parts.iter().fold(Sha256::new(), |hasher, part| hasher.chain_update(part)).finalize().into()
}

// An id may be shorter than its kind demands: the node's runner takes any bytes, and only types and
// transaction checks look at the length.
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name {
            bytes: [u8; 32],
            len: u8,
        }

        impl $name {
            /// Fails on more than 32 bytes.
            pub fn new(source: &[u8]) -> Result<Self> {
                let mut bytes = [0; 32];
                let Some(prefix) = bytes.get_mut(..source.len()) else {
                    return ErrorKind::Value.fail(format!("{} bytes are too many for {}", source.len(), stringify!($name)));
                };
                prefix.copy_from_slice(source);
                Ok(Self { bytes, len: source.len() as u8 })
            }

            pub fn as_bytes(&self) -> &[u8] {
                &self.bytes[..usize::from(self.len)]
            }

            pub fn to_hex(&self) -> String {
                const_hex::encode(self.as_bytes())
            }
        }

        impl From<[u8; 32]> for $name {
            fn from(bytes: [u8; 32]) -> Self {
                Self { bytes, len: 32 }
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                write!(f, "{}({})", stringify!($name), self.to_hex())
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                const_hex::serde::no_prefix::serialize(self.as_bytes(), serializer)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let bytes: Vec<u8> = const_hex::serde::no_prefix::deserialize(deserializer)?;
                Self::new(&bytes).map_err(|error| de::Error::custom(error.message()))
            }
        }
    )*};
}

ids! {
    /// A wallet address: a version byte, a 20-byte hash and a checksum.
    Address,
    /// Names a blueprint.
    BlueprintId,
    /// Names a contract.
    ContractId,
    /// Names a token: one zero byte for [`HTR`], otherwise 32 bytes.
    TokenUid,
    /// The hash of a transaction or a block.
    VertexId
}

/// The native token.
pub const HTR: TokenUid = TokenUid { bytes: [0; 32], len: 1 };

impl Address {
    pub const LEN: usize = 25;
    const P2PKH: u8 = 0x28;

    /// The pay-to-public-key-hash address of `hash`.
    pub fn from_key_hash(hash: [u8; 20]) -> Self {
        let mut bytes = [0; 32];
        bytes[0] = Self::P2PKH;
        bytes[1..21].copy_from_slice(&hash);
        let checksum = sha256(&[&sha256(&[&bytes[..21]])]);
        bytes[21..Self::LEN].copy_from_slice(&checksum[..4]);
        Self { bytes, len: Self::LEN as u8 }
    }

    /// The test identity called `name`, or the address itself when `name` is one in base58.
    ///
    /// Text that only looks like an address is refused, since a typing mistake would otherwise name another wallet.
    pub fn named(name: &str) -> Result<Self> {
        let word = name.trim();
        let looks_like_base58 = (30..=38).contains(&word.len())
            && word.bytes().all(|letter| letter.is_ascii_alphanumeric())
            && word.bytes().any(|letter| letter.is_ascii_lowercase())
            && word.bytes().any(|letter| letter.is_ascii_uppercase());
        if looks_like_base58 {
            return Self::from_base58(name);
        }
        let hash = sha256(&[b"test_address:", name.as_bytes()]);
        Ok(Self::from_key_hash(std::array::from_fn(|i| hash[i])))
    }

    pub fn from_base58(text: &str) -> Result<Self> {
        let mut bytes = [0; 32];
        match bs58::decode(text).with_check(None).onto(&mut bytes) {
            Ok(21) => Ok(Self { bytes, len: Self::LEN as u8 }),
            _ => ErrorKind::Value.fail(format!("{text:?} is not a base58 address with a valid checksum")),
        }
    }

    pub fn to_base58(&self) -> String {
        bs58::encode(self.as_bytes()).into_string()
    }
}

impl BlueprintId {
    /// The id that a blueprint gets when it is given none.
    pub fn named(name: &str) -> Self {
        sha256(&[name.as_bytes()]).into()
    }
}

impl ContractId {
    /// The id of the contract that this one creates from `blueprint` with `salt`.
    pub fn child(&self, salt: &[u8], blueprint: BlueprintId) -> Self {
        sha256(&[b"child-contract", self.as_bytes(), salt, blueprint.as_bytes()]).into()
    }
}

/// Who made a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caller {
    Address(Address),
    Contract(ContractId),
}

impl Caller {
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Address(address) => address.as_bytes(),
            Self::Contract(contract) => contract.as_bytes(),
        }
    }
}
