//! Methods that find one transaction, mined or waiting.

use std::collections::BTreeMap;
use std::sync::Arc;

use alloy_consensus::Transaction;
use alloy_primitives::{Address, B256};
use chainsim_engine::chain::{Answer, Failure, Payload, Tip};
use serde_json::json;

use super::json::{self, TxJson};
use super::place::{Place, Tag};
use super::writer::Writer;
use super::{Node, reply};
use crate::eth::block::Block;
use crate::eth::hex::Quantity;
use crate::eth::tx::Tx;

impl Node<'_> {
    /// A transaction's block and index, if the node serves that block.
    pub(super) fn mined(&mut self, hash: B256) -> Option<(Arc<Block>, usize)> {
        let (lineage, traffic) = (&self.view.tip.lineage, self.eth.traffic);
        let (block, index) = match self.view.track.locate("tx", &hash) {
            Some((block, index)) => Some((block, index as usize))
                .filter(|&(block, index)| lineage.contains(block) && index < traffic.count(block.height))?,
            None => self.eth.ledger.find(hash, lineage).map(|(block, at)| (block, traffic.count(block.height) + at))?,
        };
        self.serves(block.height).then(|| (self.block_at(block.height), index))
    }

    /// A transaction in the pool, or in a block that the node has yet to hear of.
    fn waiting(&self, hash: B256) -> Option<Arc<Tx>> {
        let (view, ledger) = (self.view, &self.eth.ledger);
        self.eth.pool.get(hash).cloned().or_else(|| {
            let (block, at) = ledger.find(hash, &view.track.tip_at(view.now).lineage)?;
            let heard = block.height <= view.tip.height && view.tip.lineage.contains(block);
            (!heard || !view.has_stored(block.height)).then(|| ledger.sent_in(block)[at].tx.clone())
        })
    }

    pub(super) fn transaction(&mut self, hash: B256) -> Option<Arc<Tx>> {
        self.mined(hash).map(|(block, index)| block.txs[index].tx.clone()).or_else(|| self.waiting(hash))
    }

    pub(super) fn get_transaction(&mut self, hash: B256) -> Answer {
        match self.mined(hash) {
            Some((block, index)) => reply(TxJson::mined(&block, index)),
            None => reply(self.waiting(hash).as_deref().map(TxJson::pending)),
        }
    }

    pub(super) fn get_transaction_at(&mut self, place: Place, index: u64) -> Answer {
        let block = self.block(place)?.filter(|block| index < block.txs.len() as u64);
        reply(block.as_ref().map(|block| match place {
            Place::Tag(Tag::Pending) => TxJson::pending(&block.txs[index as usize].tx),
            _ => TxJson::mined(block, index as usize),
        }))
    }

    pub(super) fn get_receipt(&mut self, hash: B256) -> Answer {
        let found = self.mined(hash).filter(|(block, _)| self.view.has_indexed(block.id.height));
        let placed = found.as_ref().and_then(|(block, index)| Some((block, json::tallies(block).nth(*index)?)));
        Ok(placed.map_or(Payload::NULL, |(block, before)| Writer::payload(|out| json::receipt(out, block, before))))
    }

    pub(super) fn nonce(&self, account: Address, place: Place) -> Result<u64, Failure> {
        if place != Place::Tag(Tag::Pending) {
            return self.with_state(place, |state| state.nonce(account));
        }
        let (eth, track) = (&*self.eth, self.view.track);
        let next_after = |tip: &Tip| eth.pool.next_nonce(account, &eth.state(track, tip));
        // What was sent and is in a block that this node lacks, to this node still waits.
        let ahead = Some(track.tip_at(self.view.now)).filter(|tip| tip.id() != self.view.tip.id());
        let ahead = ahead.filter(|tip| eth.ledger.has_sent(account, tip));
        Ok(next_after(&self.view.tip).max(ahead.as_ref().map_or(0, next_after)))
    }

    /// The pool's two parts, `pending` and `queued`: their sizes, or their transactions by sender and nonce.
    pub(super) fn describe_pool(&self, with_content: bool) -> Answer {
        let pool = &self.eth.pool;
        self.view.look_through(pool.len());
        let pending = pool.ready(&self.eth.state(self.view.track, &self.view.track.tip_at(self.view.now)));
        let mut queued: BTreeMap<_, _> = pool.all().map(|tx| (tx.hash(), tx)).collect();
        pending.iter().for_each(|tx| _ = queued.remove(&tx.hash()));
        let describe = |txs: Vec<&Arc<Tx>>| {
            if !with_content {
                return json!(Quantity(txs.len()));
            }
            let mut senders = BTreeMap::<String, BTreeMap<u64, TxJson>>::new();
            for tx in txs {
                senders.entry(tx.from.to_string()).or_default().insert(tx.signed.nonce(), TxJson::pending(tx));
            }
            json!(senders)
        };
        reply(
            json!({ "pending": describe(pending.iter().collect()), "queued": describe(queued.into_values().collect()) }),
        )
    }
}
