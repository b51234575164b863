//! Methods that give a whole block.

use alloy_consensus::{Receipt, ReceiptEnvelope};
use alloy_eips::Encodable2718;
use alloy_primitives::{Bloom, Bytes};
use chainsim_engine::chain::{Answer, Failure, Payload};
use serde_json::Value;

use super::place::{Place, Tag};
use super::{Node, json, reply};
use crate::eth::block::{Block, Form};
use crate::eth::tx::{Executed, Tx};
use crate::eth::{GAS_LIMIT, refused};

/// What geth says of a block that a debug method needs.
pub fn not_found(place: Place) -> Failure {
    refused(match place {
        Place::Tag(Tag::Number(number)) => format!("block #{number} not found"),
        Place::Tag(_) => "block not found".into(),
        Place::Hash { hash, .. } => format!("block {hash} not found"),
    })
}

impl Node<'_> {
    pub(super) fn get_block(&mut self, place: Place, form: Form) -> Answer {
        let Some(block) = self.block(place)? else { return Ok(Payload::NULL) };
        let is_pending = place == Place::Tag(Tag::Pending);
        if form == Form::Receipts && (is_pending || !self.view.has_indexed(block.id.height)) {
            Ok(Payload::NULL)
        } else if is_pending {
            reply(unsealed(json::block(&block, form).value()))
        } else {
            Ok(json::block(&block, form))
        }
    }

    /// The block after the node's tip, with what is ready in the pool. None of it has run.
    pub(super) fn pending_block(&self) -> Block {
        let (eth, track, tip) = (&*self.eth, self.view.track, &self.view.tip);
        let mut txs = eth.traffic.along(track, &tip.lineage).transactions(track, eth.chain_id, tip.height + 1);
        let mut gas = eth.traffic.gas(tip.height + 1);
        let unrun = |tx: std::sync::Arc<Tx>| {
            let gas_used = tx.intrinsic_gas();
            gas += gas_used;
            (gas <= GAS_LIMIT).then(|| Executed {
                tx,
                gas_used,
                output: Ok(Bytes::new()),
                log: None,
                bloom: Bloom::ZERO,
            })
        };
        txs.extend(eth.pool.ready(&eth.state(track, tip)).into_iter().map_while(unrun));
        self.view.look_through(eth.pool.len() + txs.len() as u64);
        Block::new(track, &tip.lineage, tip.height + 1, txs)
    }

    pub(super) fn get_raw(&mut self, method: &str, place: Place) -> Answer {
        let block = self.block(place)?.ok_or_else(|| not_found(place))?;
        let raw_receipt = |before: json::Tally| {
            let Executed { tx, gas_used, output, log, bloom } = &block.txs[before.index];
            let (status, logs) = (output.is_ok().into(), log.iter().cloned().collect());
            let receipt = Receipt { status, cumulative_gas_used: before.gas + gas_used, logs };
            let receipt = alloy_consensus::ReceiptWithBloom::new(receipt, *bloom);
            Bytes::from(ReceiptEnvelope::from_typed(tx.signed.tx_type(), receipt).encoded_2718())
        };
        match method {
            "debug_getRawHeader" => reply(Bytes::from(alloy_rlp::encode(&block.header))),
            "debug_getRawBlock" => reply(Bytes::from(alloy_rlp::encode(block.body().into_block(block.header.clone())))),
            _ if !self.view.has_indexed(block.id.height) => reply([(); 0]),
            _ => reply(json::tallies(&block).map(raw_receipt).collect::<Vec<_>>()),
        }
    }
}

/// A pending block has no hash, nonce or miner yet.
fn unsealed(mut block: Value) -> Value {
    for field in ["hash", "nonce", "miner"] {
        block[field] = Value::Null;
    }
    let txs = block.get_mut("transactions").and_then(Value::as_array_mut).into_iter().flatten();
    txs.filter_map(|tx| tx.get_mut("blockHash")).for_each(|hash| *hash = Value::Null);
    block
}
