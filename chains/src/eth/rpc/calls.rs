//! Methods that take an unsigned transaction: to try it, or to sign it with a development account's key.

use alloy_consensus::{SignableTransaction, TxEip1559, TxEip2930, TxLegacy, TypedTransaction};
use alloy_eips::eip2930::AccessList;
use alloy_primitives::{Address, Bytes, U64, U128, U256, eip191_hash_message};
use chainsim_engine::chain::{Answer, Failure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::place::{Place, Tag};
use super::{Node, reply};
use crate::eth::hex::Hex;
use crate::eth::token::Revert;
use crate::eth::traffic::TIP;
use crate::eth::tx::{Effect, Halt, Message, Tx};
use crate::eth::{BASE_FEE, GAS_LIMIT, accounts, refused};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a transaction object")]
pub struct Unsigned {
    from: Option<Hex<Address>>,
    to: Option<Hex<Address>>,
    value: Option<U256>,
    input: Option<Hex<Bytes>>,
    data: Option<Hex<Bytes>>,
    gas: Option<U64>,
    gas_price: Option<U128>,
    max_fee_per_gas: Option<U128>,
    max_priority_fee_per_gas: Option<U128>,
    nonce: Option<U64>,
    chain_id: Option<U64>,
    access_list: Option<AccessList>,
    authorization_list: Option<Vec<IgnoredAny>>,
    blob_versioned_hashes: Option<IgnoredAny>,
}

impl Unsigned {
    pub fn message(&self) -> Message {
        Message {
            from: self.from.as_ref().map_or(Address::ZERO, |from| from.0),
            to: self.to.as_ref().map(|to| to.0),
            value: self.value.unwrap_or_default(),
            input: self.input.as_ref().or(self.data.as_ref()).map(|input| input.0.clone()).unwrap_or_default(),
        }
    }

    pub fn gas_limit(&self) -> u64 {
        self.gas.map_or(GAS_LIMIT, |gas| gas.to())
    }
}

impl From<Halt> for Failure {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::OutOfGas => refused("out of gas"),
            Halt::Reverted(revert @ Revert(reason)) => {
                let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
                Self::new(3, format!("execution reverted{reason}")).with_data(json!(revert.output()))
            }
        }
    }
}

fn unknown_account() -> Failure {
    refused("unknown account")
}

pub fn sign_text(account: Address, text: &[u8]) -> Answer {
    reply(Bytes::from(accounts::sign(account, eip191_hash_message(text)).ok_or_else(unknown_account)?.as_bytes()))
}

impl Node<'_> {
    /// What a transaction would do. Nothing changes.
    pub(super) fn simulate(&self, unsigned: &Unsigned, place: Place) -> Result<Effect, Failure> {
        let (message, gas) = (unsigned.message(), unsigned.gas_limit());
        let authorizations = unsigned.authorization_list.as_ref().map_or(0, Vec::len) as u64;
        let needed = message.intrinsic_gas(unsigned.access_list.as_ref(), authorizations);
        self.with_state(place, |state| {
            let Message { from, value, .. } = message;
            match state.balance(from) {
                have if have < value => Err(refused(format!(
                    "insufficient funds for gas * price + value: address {from} have {have} want {value}"
                ))),
                _ if gas < needed => Err(refused(format!("intrinsic gas too low: have {gas}, want {needed}"))),
                _ => Ok(message.run(state, needed, gas)),
            }
        })?
    }

    /// The output and the gas of a transaction that would succeed.
    pub(super) fn succeed(&self, unsigned: &Unsigned, place: Place) -> Result<(Bytes, u64), Failure> {
        let Effect { output, gas_used, .. } = self.simulate(unsigned, place)?;
        Ok((output?, gas_used))
    }

    /// Fills in what is left out, and signs.
    pub(super) fn sign_transaction(&self, unsigned: Unsigned) -> Result<Tx, Failure> {
        let (Message { from, to, value, input }, pending) = (unsigned.message(), Place::Tag(Tag::Pending));
        if !accounts::DEVELOPERS.contains(&from) {
            return Err(unknown_account());
        } else if unsigned.authorization_list.is_some() || unsigned.blob_versioned_hashes.is_some() {
            return Err(refused("sign a blob or set-code transaction yourself, and use eth_sendRawTransaction"));
        } else if unsigned.gas_price.is_some()
            && unsigned.max_fee_per_gas.or(unsigned.max_priority_fee_per_gas).is_some()
        {
            return Err(refused("both gasPrice and (maxFeePerGas or maxPriorityFeePerGas) specified"));
        }
        let gas_limit =
            unsigned.gas.map_or_else(|| Ok(self.succeed(&unsigned, pending)?.1), |gas| Ok::<_, Failure>(gas.to()))?;
        let nonce = unsigned.nonce.map_or_else(|| self.nonce(from, pending), |nonce| Ok(nonce.to()))?;
        let (chain_id, to) = (unsigned.chain_id.map_or(self.eth.chain_id, |id| id.to()), to.into());
        let tx: TypedTransaction = match (unsigned.gas_price.map(|price| price.to()), unsigned.access_list) {
            (Some(gas_price), None) => {
                TxLegacy { chain_id: Some(chain_id), nonce, gas_price, gas_limit, to, value, input }.into()
            }
            (Some(gas_price), Some(access_list)) => {
                TxEip2930 { chain_id, nonce, gas_price, gas_limit, to, value, access_list, input }.into()
            }
            (None, access_list) => {
                let tip: u128 = unsigned.max_priority_fee_per_gas.map_or(TIP.into(), |tip| tip.to());
                let most = unsigned.max_fee_per_gas.map_or(tip.saturating_add((2 * BASE_FEE).into()), |fee| fee.to());
                let (max_fee_per_gas, max_priority_fee_per_gas) = (most, tip);
                let access_list = access_list.unwrap_or_default();
                TxEip1559 {
                    chain_id,
                    nonce,
                    gas_limit,
                    max_fee_per_gas,
                    max_priority_fee_per_gas,
                    to,
                    value,
                    access_list,
                    input,
                }
                .into()
            }
        };
        let signature = accounts::sign(from, tx.signature_hash()).ok_or_else(unknown_account)?;
        Ok(Tx { signed: tx.into_envelope(signature).into(), from, emits: None })
    }
}
