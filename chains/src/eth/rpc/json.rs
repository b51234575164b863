//! Blocks, transactions, receipts and logs as the wire has them.

use alloy_consensus::{Header, Transaction};
use alloy_eips::Typed2718;
use alloy_primitives::{Address, B256, Bloom, Log};
use chainsim_engine::chain::Payload;
use serde::Serialize;

use crate::eth::block::{Block, Form};
use crate::eth::hex::Quantity;
use crate::eth::tx::{BLOB_FEE, Envelope, Executed, Tx};

pub fn block(block: &Block, form: Form) -> Payload {
    #[derive(Serialize)]
    struct Sealed<'a, Body> {
        hash: B256,
        #[serde(flatten)]
        header: &'a Header,
        #[serde(flatten)]
        body: Option<Body>,
    }
    #[derive(Serialize)]
    struct Body<T> {
        size: Quantity<usize>,
        uncles: [B256; 0],
        transactions: Vec<T>,
        withdrawals: [(); 0],
    }
    fn sealed<T: Serialize>(block: &Block, transactions: Option<Vec<T>>) -> Payload {
        let size = || Quantity(alloy_consensus::Block::rlp_length_for(&block.header, &block.body()));
        let body = transactions.map(|transactions| Body { size: size(), uncles: [], transactions, withdrawals: [] });
        Payload::json(&Sealed { hash: block.hash, header: &block.header, body })
    }
    block.rendered(form, || match form {
        Form::Header => sealed::<()>(block, None),
        Form::Hashes => sealed(block, Some(block.txs.iter().map(|executed| executed.tx.hash()).collect())),
        Form::Full => sealed(block, Some((0..block.txs.len()).map(|index| TxJson::mined(block, index)).collect())),
        Form::Receipts => Payload::json(&receipts(block).collect::<Vec<_>>()),
    })
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TxJson<'a> {
    #[serde(flatten)]
    signed: &'a Envelope,
    block_hash: Option<B256>,
    block_number: Option<Quantity>,
    transaction_index: Option<Quantity<usize>>,
    from: Address,
    /// The older types have one of their own.
    #[serde(skip_serializing_if = "Option::is_none")]
    gas_price: Option<Quantity<u128>>,
}

impl<'a> TxJson<'a> {
    pub fn pending(Tx { signed, from, .. }: &'a Tx) -> Self {
        let gas_price = signed.is_dynamic_fee().then(|| Quantity(signed.max_fee_per_gas()));
        Self { signed, block_hash: None, block_number: None, transaction_index: None, from: *from, gas_price }
    }

    pub fn mined(block: &'a Block, index: usize) -> Self {
        let tx = &block.txs[index].tx;
        Self {
            block_hash: Some(block.hash),
            block_number: Some(Quantity(block.id.height)),
            transaction_index: Some(Quantity(index)),
            gas_price: tx.signed.is_dynamic_fee().then(|| Quantity(tx.price())),
            ..Self::pending(tx)
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LogJson {
    #[serde(flatten)]
    pub log: Log,
    pub block_number: Quantity,
    pub block_hash: B256,
    pub block_timestamp: Quantity,
    pub transaction_hash: B256,
    pub transaction_index: Quantity<usize>,
    pub log_index: Quantity<usize>,
    pub removed: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReceiptJson<'a> {
    r#type: Quantity<u8>,
    status: Quantity<u8>,
    transaction_hash: B256,
    transaction_index: Quantity<usize>,
    block_hash: B256,
    block_number: Quantity,
    from: Address,
    to: Option<Address>,
    contract_address: Option<Address>,
    gas_used: Quantity,
    cumulative_gas_used: Quantity,
    effective_gas_price: Quantity<u128>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blob_gas_used: Option<Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blob_gas_price: Option<Quantity<u128>>,
    logs: Vec<LogJson>,
    logs_bloom: &'a Bloom,
}

/// A transaction's place in its block, with the sums of those before it.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub index: usize,
    pub gas: u64,
    pub logs: usize,
}

pub fn tallies(block: &Block) -> impl Iterator<Item = Tally> {
    block.txs.iter().scan(Tally::default(), |tally, executed| {
        let logs = tally.logs + usize::from(executed.log.is_some());
        Some(std::mem::replace(tally, Tally { index: tally.index + 1, gas: tally.gas + executed.gas_used, logs }))
    })
}

fn receipts(block: &Block) -> impl Iterator<Item = ReceiptJson<'_>> {
    tallies(block).map(|before| receipt(block, before))
}

pub fn receipt(block: &Block, before: Tally) -> ReceiptJson<'_> {
    let Executed { tx, gas_used, output, log, bloom } = &block.txs[before.index];
    let (block_hash, block_number) = (block.hash, Quantity(block.id.height));
    let (transaction_hash, transaction_index) = (tx.hash(), Quantity(before.index));
    let placed = |log: &Log| LogJson {
        log: log.clone(),
        block_number,
        block_hash,
        block_timestamp: Quantity(block.header.timestamp),
        transaction_hash,
        transaction_index,
        log_index: Quantity(before.logs),
        removed: false,
    };
    ReceiptJson {
        r#type: Quantity(tx.signed.ty()),
        status: Quantity(output.is_ok().into()),
        transaction_hash,
        transaction_index,
        block_hash,
        block_number,
        from: tx.from,
        to: tx.signed.to(),
        contract_address: tx.created_contract(),
        gas_used: Quantity(*gas_used),
        cumulative_gas_used: Quantity(before.gas + gas_used),
        effective_gas_price: Quantity(tx.price()),
        blob_gas_used: tx.signed.blob_gas_used().map(Quantity),
        blob_gas_price: tx.signed.is_eip4844().then_some(Quantity(BLOB_FEE)),
        logs: log.iter().map(placed).collect(),
        logs_bloom: bloom,
    }
}

/// A JSON array, written as its items come.
#[derive(Default)]
pub struct List {
    text: Vec<u8>,
    pub count: u64,
}

impl List {
    pub fn push(&mut self, item: &impl Serialize) {
        self.open_item();
        serde_json::to_writer(&mut self.text, item).expect("an item is JSON");
    }

    pub fn push_encoded(&mut self, item: &Payload) {
        self.open_item();
        self.text.extend_from_slice(&item.0);
    }

    fn open_item(&mut self) {
        self.text.push(if self.count == 0 { b'[' } else { b',' });
        self.count += 1;
    }

    pub fn finish(mut self) -> Payload {
        self.text.extend_from_slice(if self.count == 0 { b"[]" } else { b"]" });
        Payload(self.text.into())
    }
}
