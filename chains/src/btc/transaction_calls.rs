//! Calls that look up a transaction, an output or a proof.

use std::collections::BTreeSet;

use bitcoin::consensus::encode::{deserialize_hex, serialize_hex};
use bitcoin::consensus::serialize;
use bitcoin::{MerkleBlock, OutPoint, Transaction, Txid};
use chainsim_engine::chain::{Answer, Failure, Payload, Tip, View};
use serde_json::{Value, json};

use super::args::{self, Args};
use super::block_calls::{check_body, confirmations};
use super::blocks::{self, MATURITY, block_hash};
use super::ledger::{Coin, Place};
use super::{Bitcoin, render};
use crate::writer::Writer;

/// What is shown of a transaction beside itself.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    Bare,
    Fee,
    /// The fee, and what each input spends.
    Spent,
}

pub(super) fn paid(transaction: &Transaction) -> u64 {
    transaction.output.iter().map(|output| output.value.to_sat()).sum()
}

pub(super) fn fee(transaction: &Transaction, sources: &[Coin]) -> u64 {
    sources.iter().map(|coin| coin.output.value.to_sat()).sum::<u64>().saturating_sub(paid(transaction))
}

fn not_found(why: &str) -> Failure {
    Failure::new(-5, format!("{why}. Use gettransaction for wallet transactions."))
}

impl Bitcoin {
    /// What each input of a sent or seeded transaction spends.
    pub(super) fn sources(&self, view: &View, height: Option<u64>, transaction: &Transaction, txid: Txid) -> Vec<Coin> {
        match (self.ledger.get(txid), height) {
            (Some(sent), _) => {
                let mined = |txid| self.ledger.find(view, txid).and_then(|(_, place)| place.height());
                let spent = sent.sources.iter().zip(&transaction.input);
                spent
                    .map(|(coin, input)| Coin {
                        height: mined(input.previous_output.txid).or(coin.height),
                        ..coin.clone()
                    })
                    .collect()
            }
            (None, Some(height)) if !transaction.is_coinbase() => {
                let output = self.blocks.payment_source(view, height, transaction.input[0].previous_output.vout);
                vec![Coin { output, height: Some(height - MATURITY), coinbase: true }]
            }
            _ => Vec::new(),
        }
    }

    /// The fields of a decoded transaction, and its bytes.
    pub(super) fn in_full(
        &self,
        out: &mut Writer,
        view: &View,
        height: Option<u64>,
        transaction: &Transaction,
        txid: Txid,
        detail: Detail,
    ) {
        let sources = if detail == Detail::Bare { Vec::new() } else { self.sources(view, height, transaction, txid) };
        let spent = if detail == Detail::Spent { &sources[..] } else { &[] };
        render::transaction(out, transaction, txid, spent, self.blocks.network);
        if !sources.is_empty() {
            out.key("fee").value(render::coins(fee(transaction, &sources)));
        }
        out.key("hex").bare_hex(serialize(transaction));
    }

    /// A transaction that the node's mempool or index gives, and the chain that ends in its block.
    fn indexed(&self, view: &View, txid: Txid) -> Result<(Transaction, Option<Tip>), Failure> {
        match self.find(view, txid) {
            Some((found, Place::Mempool)) => Ok((found, None)),
            Some((_, Place::Block(height))) if !view.has_indexed(height) => Err(not_found(
                "No such mempool transaction. Blockchain transactions are still in the process of being indexed",
            )),
            Some((found, Place::Block(height))) if check_body(view, height).is_ok() => {
                Ok((found, Some(Tip { height, ..view.tip.clone() })))
            }
            _ => Err(not_found("No such mempool or blockchain transaction")),
        }
    }

    /// A transaction of the block that `at` ends in. The block is derived only if the transaction is not yet known.
    fn in_block(&mut self, at: &View, txid: Txid) -> Option<Transaction> {
        if let Some((found, place)) = self.find(at, txid) {
            return (place == Place::Block(at.tip.height)).then_some(found);
        }
        let (mut block, txids) = self.last_block(at);
        Some(block.txdata.swap_remove(txids.iter().position(|held| *held == txid)?))
    }

    pub(super) fn get_raw_transaction(&mut self, view: &View, args: Args) -> Answer {
        let (txid, verbosity) = (args.hash(0, "txid")?, args.verbosity(1, 0)?);
        let named = args.optional_hash(2, "blockhash")?;
        let (transaction, block) = match named {
            None => self.indexed(view, txid)?,
            Some(hash) => {
                let block = self.known(view, hash).map_err(|_| Failure::new(-5, "Block hash not found"))?;
                check_body(view, block.height).map_err(|_| Failure::new(-1, "Block not available"))?;
                let at = view.at(block.clone());
                let found = self.in_block(&at, txid);
                (found.ok_or_else(|| not_found("No such transaction found in the provided block"))?, Some(block))
            }
        };
        if verbosity <= 0 {
            return Ok(Writer::payload(|out| _ = out.bare_hex(serialize(&transaction))));
        }
        Ok(Writer::of_fields(|out| {
            let Some(block) = block else { return self.in_full(out, view, None, &transaction, txid, Detail::Bare) };
            let (height, confirmations, at) = (block.height, confirmations(view, &block), view.at(block));
            let detail = if verbosity > 1 && view.has_state(height) { Detail::Spent } else { Detail::Bare };
            self.in_full(out, &at, Some(height), &transaction, txid, detail);
            if named.is_some() {
                out.key("in_active_chain").value(confirmations > 0);
            }
            out.key("blockhash").reversed(block_hash(&at, self.blocks.network, height));
            out.key("confirmations").value(confirmations.max(0));
            if confirmations > 0 {
                let time = self.blocks.time(view, height);
                out.key("time").value(time).key("blocktime").value(time);
            }
        }))
    }

    pub(super) fn get_tx_out(&self, view: &View, args: Args) -> Answer {
        let outpoint = OutPoint::new(args.hash(0, "txid")?, args.required(1, "n")?);
        let with_mempool = args.optional(2, "include_mempool")?.unwrap_or(true);
        let Some(coin) = self.coin(view, outpoint).filter(|coin| with_mempool || coin.height.is_some()) else {
            return Ok(Payload::NULL);
        };
        let confirmations = coin.height.map_or(0, |height| view.tip.height - height + 1);
        let payout = coin.coinbase && (1..=self.blocks.payouts(coin.height.unwrap_or(0))).contains(&outpoint.vout);
        let spender = self.ledger.spender(outpoint).and_then(|txid| self.ledger.find(view, txid));
        if (payout && confirmations > MATURITY) || spender.is_some_and(|(_, at)| with_mempool || at != Place::Mempool) {
            return Ok(Payload::NULL);
        }
        Ok(Writer::of_fields(|out| {
            out.key("bestblock").reversed(block_hash(view, self.blocks.network, view.tip.height));
            out.key("confirmations").value(confirmations).key("value").value(coin.output.value.to_btc());
            render::script_pubkey(out, &coin.output.script_pubkey, self.blocks.network);
            out.key("coinbase").value(coin.coinbase);
        }))
    }

    pub(super) fn get_tx_out_proof(&mut self, view: &View, args: Args) -> Result<Value, Failure> {
        let txids = args.required::<Vec<&str>>(0, "txids")?.into_iter().map(|txid| args::hash(txid, "txid"));
        let txids = txids.collect::<Result<BTreeSet<Txid>, _>>()?;
        let first = *txids.first().ok_or_else(|| Failure::new(-8, "Parameter 'txids' cannot be empty"))?;
        let at = view.at(match args.optional_hash(1, "blockhash")? {
            Some(hash) => self.known(view, hash)?,
            None => (self.indexed(view, first).ok().and_then(|(_, block)| block))
                .ok_or_else(|| Failure::new(-5, "Transaction not yet in block"))?,
        });
        check_body(view, at.tip.height)?;
        let (block, held) = self.last_block(&at);
        if held.iter().filter(|held| txids.contains(*held)).count() < txids.len() {
            return Err(Failure::new(-5, "Not all transactions found in specified or retrieved block"));
        }
        let proof = MerkleBlock::from_header_txids_with_predicate(&block.header, &held, |txid| txids.contains(txid));
        Ok(serialize_hex(&proof).into())
    }

    pub(super) fn verify_tx_out_proof(&mut self, view: &View, args: Args) -> Result<Value, Failure> {
        let proof: MerkleBlock =
            deserialize_hex(args.required(0, "proof")?).map_err(|_| Failure::new(-22, "Proof decode failed"))?;
        let mut txids = Vec::new();
        if proof.extract_matches(&mut txids, &mut Vec::new()).is_err() {
            return Ok(json!([]));
        }
        // A header does not hash to its block's hash, so the block is found by its parent.
        let parent = blocks::locate(view, self.blocks.network, proof.header.prev_blockhash);
        let height = parent.map_or(0, |parent| parent.height + 1);
        let at = view.at(Tip { height, ..view.tip.clone() });
        if height > view.tip.height || self.last_block(&at).0.header != proof.header {
            return Err(Failure::new(-5, "Block not found in chain"));
        }
        Ok(txids.iter().map(Txid::to_string).collect())
    }
}
