//! Calls that look up a transaction, an output or a proof.

use std::collections::BTreeSet;

use bitcoin::consensus::encode::{deserialize_hex, serialize_hex};
use bitcoin::{MerkleBlock, OutPoint, Transaction, Txid};
use chainsim_engine::chain::{Failure, Tip, View};
use serde_json::{Value, json};

use super::args::{self, Args};
use super::block_calls::{check_body, confirmations};
use super::blocks::{self, MATURITY};
use super::ledger::{Coin, Place};
use super::{Bitcoin, render};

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
    pub(super) fn sources(&self, view: &View, height: Option<u64>, transaction: &Transaction) -> Vec<Coin> {
        match (self.ledger.get(transaction.compute_txid()), height) {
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

    /// A decoded transaction and its bytes; at `detail` 1 with its fee, and at 2 with what it spends.
    pub(super) fn in_full(&self, view: &View, height: Option<u64>, transaction: &Transaction, detail: i64) -> Value {
        let network = self.blocks.network;
        let mut shown = render::transaction(transaction, network);
        if detail > 0 && !transaction.is_coinbase() {
            let sources = self.sources(view, height, transaction);
            shown["fee"] = render::coins(fee(transaction, &sources)).into();
            for (index, coin) in sources.iter().enumerate().filter(|_| detail > 1) {
                shown["vin"][index]["prevout"] = json!({
                    "generated": coin.coinbase,
                    "height": coin.height,
                    "value": coin.output.value.to_btc(),
                    "scriptPubKey": render::script_pubkey(&coin.output.script_pubkey, network),
                });
            }
        }
        shown["hex"] = serialize_hex(transaction).into();
        shown
    }

    /// A transaction that the node's mempool or index gives, and the chain that ends in its block.
    fn indexed(&mut self, view: &View, txid: Txid) -> Result<(Transaction, Option<Tip>), Failure> {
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

    pub(super) fn get_raw_transaction(&mut self, view: &View, args: Args) -> Result<Value, Failure> {
        let (txid, verbosity) = (args.hash(0, "txid")?, args.verbosity(1, 0)?);
        let named = args.optional_hash(2, "blockhash")?;
        let (transaction, block) = match named {
            None => self.indexed(view, txid)?,
            Some(hash) => {
                let block = self.known(view, hash).map_err(|_| Failure::new(-5, "Block hash not found"))?;
                check_body(view, block.height).map_err(|_| Failure::new(-1, "Block not available"))?;
                let mut held = self.blocks.block(&view.at(block.clone()), block.height).txdata.into_iter();
                let found = held.find(|transaction| transaction.compute_txid() == txid);
                (found.ok_or_else(|| not_found("No such transaction found in the provided block"))?, Some(block))
            }
        };
        let Some(block) = block.filter(|_| verbosity > 0) else {
            return Ok(if verbosity > 0 {
                self.in_full(view, None, &transaction, 0)
            } else {
                serialize_hex(&transaction).into()
            });
        };
        let (height, confirmations, at) = (block.height, confirmations(view, &block), view.at(block));
        let detail = if verbosity > 1 && view.has_state(height) { 2 } else { 0 };
        let mut shown = self.in_full(&at, Some(height), &transaction, detail);
        if named.is_some() {
            shown["in_active_chain"] = (confirmations > 0).into();
        }
        shown["blockhash"] = self.hash_text(&at, height);
        shown["confirmations"] = confirmations.max(0).into();
        if confirmations > 0 {
            shown["time"] = self.blocks.time(view, height).into();
            shown["blocktime"] = shown["time"].clone();
        }
        Ok(shown)
    }

    pub(super) fn get_tx_out(&mut self, view: &View, args: Args) -> Result<Value, Failure> {
        let outpoint = OutPoint::new(args.hash(0, "txid")?, args.required(1, "n")?);
        let with_mempool = args.optional(2, "include_mempool")?.unwrap_or(true);
        let Some(coin) = self.coin(view, outpoint).filter(|coin| with_mempool || coin.height.is_some()) else {
            return Ok(Value::Null);
        };
        let confirmations = coin.height.map_or(0, |height| view.tip.height - height + 1);
        let payout = coin.coinbase && (1..=self.blocks.payouts(coin.height.unwrap_or(0))).contains(&outpoint.vout);
        let spender = self.ledger.spender(outpoint).and_then(|txid| self.ledger.find(view, txid));
        if (payout && confirmations > MATURITY) || spender.is_some_and(|(_, at)| with_mempool || at != Place::Mempool) {
            return Ok(Value::Null);
        }
        Ok(json!({
            "bestblock": self.hash_text(view, view.tip.height),
            "confirmations": confirmations,
            "value": coin.output.value.to_btc(),
            "scriptPubKey": render::script_pubkey(&coin.output.script_pubkey, self.blocks.network),
            "coinbase": coin.coinbase,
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
        let block = self.blocks.block(&at, at.tip.height);
        if block.txdata.iter().filter(|held| txids.contains(&held.compute_txid())).count() < txids.len() {
            return Err(Failure::new(-5, "Not all transactions found in specified or retrieved block"));
        }
        Ok(serialize_hex(&MerkleBlock::from_block_with_predicate(&block, |txid| txids.contains(txid))).into())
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
        if height > view.tip.height || self.blocks.block(view, height).header != proof.header {
            return Err(Failure::new(-5, "Block not found in chain"));
        }
        Ok(txids.iter().map(Txid::to_string).collect())
    }
}
