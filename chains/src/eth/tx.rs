//! Transactions: how they are read, what they cost, and what they do.

use std::sync::Arc;

use alloy_consensus::transaction::SignerRecoverable;
use alloy_consensus::{EthereumTxEnvelope, Signed, Transaction, TxEip1559, TxEip4844, TxEnvelope};
use alloy_eips::Decodable2718;
use alloy_eips::eip2930::AccessList;
use alloy_primitives::{Address, B256, Bloom, Bytes, Log, Signature, U256};
use chainsim_engine::chain::Failure;

use super::ledger::State;
use super::token::{self, Revert, TOKENS, TRANSFER_GAS, Transfer};
use super::traffic::TIP;
use super::{BASE_FEE, refused};

pub const BASE_GAS: u64 = 21_000;
pub const BLOB_FEE: u128 = 1;

/// A signed transaction of any type, less the blobs that came with it.
pub type Envelope = EthereumTxEnvelope<TxEip4844>;

pub struct Tx {
    pub signed: Envelope,
    pub from: Address,
    /// A scenario's chosen log, which is all that this transaction does.
    pub emits: Option<Log>,
}

impl Tx {
    pub fn decode(raw: &[u8]) -> Result<Self, Failure> {
        let signed: Envelope = match (raw.first(), TxEnvelope::decode_2718_exact(raw)) {
            (None, _) => return Err(refused("typed transaction too short")),
            (Some(0 | 5..=0x7f), _) => return Err(refused("transaction type not supported")),
            (_, decoded) => decoded.map_err(|error| refused(format!("rlp: {error}")))?.into(),
        };
        let from =
            signed.recover_signer().map_err(|_| refused("invalid sender: invalid transaction v, r, s values"))?;
        Ok(Self { signed, from, emits: None })
    }

    /// A transaction that nobody signed: its hash is given, and its signature only looks right.
    pub fn made_up(hash: B256, chain_id: u64, nonce: u64, gas_limit: u64, message: Message) -> Self {
        let tx = TxEip1559 {
            chain_id,
            nonce,
            gas_limit,
            max_fee_per_gas: (2 * BASE_FEE + TIP).into(),
            max_priority_fee_per_gas: TIP.into(),
            to: message.to.into(),
            value: message.value,
            access_list: AccessList::default(),
            input: message.input,
        };
        let signature =
            Signature::new(U256::from_be_bytes(hash.0) >> 1, U256::from_le_bytes(hash.0) >> 2, hash[0] > 127);
        Self { signed: Envelope::Eip1559(Signed::new_unchecked(tx, signature, hash)), from: message.from, emits: None }
    }

    pub fn hash(&self) -> B256 {
        *self.signed.tx_hash()
    }

    pub fn message(&self) -> Message {
        Message {
            from: self.from,
            to: self.signed.to(),
            value: self.signed.value(),
            input: self.signed.input().clone(),
        }
    }

    /// What it pays for each unit of gas.
    pub fn price(&self) -> u128 {
        self.signed.effective_gas_price(Some(BASE_FEE))
    }

    /// Whether it offers enough to be mined.
    pub fn meets_base_fee(&self) -> bool {
        self.signed.max_fee_per_gas() >= u128::from(BASE_FEE)
    }

    /// The most that it can take from its sender.
    pub fn max_cost(&self) -> U256 {
        let tx = &self.signed;
        let blobs = U256::from(tx.blob_gas_used().unwrap_or(0)) * U256::from(tx.max_fee_per_blob_gas().unwrap_or(0));
        (U256::from(tx.gas_limit()) * U256::from(tx.max_fee_per_gas()) + blobs).saturating_add(tx.value())
    }

    pub fn intrinsic_gas(&self) -> u64 {
        self.message().intrinsic_gas(self.signed.access_list(), self.signed.authorization_count().unwrap_or(0))
    }

    pub fn created_contract(&self) -> Option<Address> {
        self.signed.is_create().then(|| self.from.create(self.signed.nonce()))
    }
}

/// What a transaction or a call asks for.
#[derive(Clone)]
pub struct Message {
    pub from: Address,
    /// `None` creates a contract.
    pub to: Option<Address>,
    pub value: U256,
    pub input: Bytes,
}

/// What a message would do, its fee and its value aside.
pub struct Effect {
    pub gas_used: u64,
    pub output: Result<Bytes, Halt>,
    pub transfer: Option<Transfer>,
}

#[derive(Clone, Copy)]
pub enum Halt {
    Reverted(Revert),
    OutOfGas,
}

impl Message {
    /// The gas that it costs before any code runs, with the calldata floor of EIP-7623.
    pub fn intrinsic_gas(&self, access_list: Option<&AccessList>, authorizations: u64) -> u64 {
        let tokens: u64 = self.input.iter().map(|&byte| if byte == 0 { 1 } else { 4 }).sum();
        let creation = if self.to.is_none() { 32_000 + 2 * self.input.len().div_ceil(32) as u64 } else { 0 };
        let entries = access_list.into_iter().flat_map(|list| list.iter());
        let access: u64 = entries.map(|entry| 2400 + 1900 * entry.storage_keys.len() as u64).sum();
        BASE_GAS + (4 * tokens + creation + access + 25_000 * authorizations).max(10 * tokens)
    }

    pub fn run(&self, state: &State, intrinsic_gas: u64, gas_limit: u64) -> Effect {
        let called = match TOKENS.iter().position(|&token| Some(token) == self.to) {
            None => Ok((Bytes::new(), None)),
            Some(_) if !self.value.is_zero() => Err(Revert(None)),
            Some(token) => token::call(state, token, self.from, &self.input),
        };
        let moves_tokens = matches!(called, Ok((_, Some(_))));
        let gas_used = if moves_tokens { intrinsic_gas.max(TRANSFER_GAS) } else { intrinsic_gas };
        match called {
            _ if gas_used > gas_limit => Effect { gas_used: gas_limit, output: Err(Halt::OutOfGas), transfer: None },
            Ok((output, transfer)) => Effect { gas_used, output: Ok(output), transfer },
            Err(revert) => Effect { gas_used, output: Err(Halt::Reverted(revert)), transfer: None },
        }
    }
}

/// A transaction as a block holds it.
#[derive(Clone)]
pub struct Executed {
    pub tx: Arc<Tx>,
    pub gas_used: u64,
    pub output: Result<Bytes, Halt>,
    /// Nothing here makes more than one.
    pub log: Option<Log>,
    pub bloom: Bloom,
}
