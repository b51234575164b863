//! Blocks, transactions, receipts and logs as the wire has them.

use alloy_consensus::{Header, Transaction};
use alloy_eips::Typed2718;
use alloy_primitives::{Address, B256, Log, U256};
use chainsim_engine::chain::Payload;
use serde::Serialize;

use super::writer::Writer;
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
        Form::Receipts => {
            Writer::payload(|out| out.list(|out| tallies(block).for_each(|before| receipt(out, block, before))))
        }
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

/// A log, with where it is.
#[derive(Clone, Copy)]
pub struct PlacedLog<'a> {
    pub log: &'a Log,
    pub height: u64,
    pub block_hash: B256,
    pub timestamp: u64,
    pub tx_hash: B256,
    pub tx_index: usize,
    pub log_index: usize,
    pub removed: bool,
}

impl PlacedLog<'_> {
    pub fn write(&self, out: &mut Writer) {
        out.object(|out| {
            out.key("address").hex(self.log.address);
            out.key("topics").list(|out| self.log.topics().iter().for_each(|topic| _ = out.hex(topic)));
            out.key("data").hex(&self.log.data.data);
            out.key("blockNumber").quantity(self.height);
            out.key("blockHash").hex(self.block_hash);
            out.key("blockTimestamp").quantity(self.timestamp);
            out.key("transactionHash").hex(self.tx_hash);
            out.key("transactionIndex").quantity(self.tx_index as u64);
            out.key("logIndex").quantity(self.log_index as u64);
            out.key("removed").value(self.removed);
        });
    }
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

pub fn receipt(out: &mut Writer, block: &Block, before: Tally) {
    let Executed { tx, gas_used, output, log, bloom } = &block.txs[before.index];
    let placed = log.as_ref().map(|log| PlacedLog {
        log,
        height: block.id.height,
        block_hash: block.hash,
        timestamp: block.header.timestamp,
        tx_hash: tx.hash(),
        tx_index: before.index,
        log_index: before.logs,
        removed: false,
    });
    out.object(|out| {
        out.key("type").quantity(tx.signed.ty().into());
        out.key("status").quantity(output.is_ok().into());
        out.key("transactionHash").hex(tx.hash());
        out.key("transactionIndex").quantity(before.index as u64);
        out.key("blockHash").hex(block.hash);
        out.key("blockNumber").quantity(block.id.height);
        out.key("from").hex(tx.from);
        out.key("to").value(tx.signed.to());
        out.key("contractAddress").value(tx.created_contract());
        out.key("gasUsed").quantity(*gas_used);
        out.key("cumulativeGasUsed").quantity(before.gas + gas_used);
        out.key("effectiveGasPrice").amount(U256::from(tx.price()));
        if let Some(blob_gas) = tx.signed.blob_gas_used() {
            out.key("blobGasUsed").quantity(blob_gas);
            out.key("blobGasPrice").amount(U256::from(BLOB_FEE));
        }
        out.key("logs").list(|out| placed.inspect(|log| log.write(out)));
        out.key("logsBloom").hex(bloom);
    });
}
