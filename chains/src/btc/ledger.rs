//! The transactions that users sent: which wait, which are mined, and what each spends.

use std::collections::{BTreeMap, BTreeSet};

use bitcoin::{OutPoint, Transaction, TxOut, Txid};
use chainsim_engine::Millis;
use chainsim_engine::chain::{BlockId, Note, Tip, View};
use indexmap::IndexMap;
use serde_json::json;

use super::blocks::Blocks;
use crate::fate::first_block_since;

/// The weight that a block has for sent transactions.
const BLOCK_ROOM: u64 = 1_900_000;

#[derive(Clone)]
pub(super) struct Sent {
    pub transaction: Transaction,
    /// The output that each input spends, and its height if it was mined when this was sent.
    pub sources: Vec<Coin>,
    pub fee: u64,
    /// When it reaches the mempool.
    pub ready: Millis,
    /// The sender's tip.
    pub seen_at: u64,
    /// The newest block whose seeded outputs it or an ancestor spends. It is valid only on chains that have this.
    pub anchor: BlockId,
}

#[derive(Clone)]
pub(super) struct Coin {
    pub output: TxOut,
    /// None in the mempool.
    pub height: Option<u64>,
    pub coinbase: bool,
}

/// Where a node has a transaction.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Mempool,
    Block(u64),
}

impl Place {
    pub fn height(self) -> Option<u64> {
        if let Self::Block(height) = self { Some(height) } else { None }
    }
}

struct Record {
    sent: Sent,
    /// Its turn: parents come before their children.
    turn: u64,
    /// Every block that has held it, on any branch.
    blocks: Vec<BlockId>,
    evicted: bool,
    /// The once mined transactions whose coins it or an ancestor spends. It is not valid on a chain that has one.
    rivals: BTreeSet<Txid>,
}

impl Record {
    fn height(&self, view: &View) -> Option<u64> {
        self.blocks.iter().find(|block| view.tip.holds(**block)).map(|block| block.height)
    }
}

#[derive(Default)]
pub(super) struct Ledger {
    records: IndexMap<Txid, Record>,
    /// What the canonical chain has yet to mine, by turn.
    waiting: BTreeMap<u64, Txid>,
    spenders: BTreeMap<OutPoint, Txid>,
    /// Spenders that were evicted after a reorg. A node may still be on the branch that mined them.
    former_spenders: BTreeMap<OutPoint, BTreeSet<Txid>>,
    turns: u64,
}

impl Ledger {
    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn get(&self, txid: Txid) -> Option<&Sent> {
        self.records.get(&txid).map(|record| &record.sent)
    }

    pub fn is_waiting(&self, txid: Txid) -> bool {
        self.records.get(&txid).is_some_and(|record| self.waiting.contains_key(&record.turn))
    }

    pub fn spender(&self, outpoint: OutPoint) -> Option<Txid> {
        self.spenders.get(&outpoint).copied()
    }

    /// Whether the node's chain spends an output in a transaction that has since been evicted.
    pub fn was_spent(&self, view: &View, outpoint: OutPoint) -> bool {
        self.former_spenders.get(&outpoint).is_some_and(|spenders| self.has_mined_any(view, spenders))
    }

    fn has_mined_any(&self, view: &View, txids: &BTreeSet<Txid>) -> bool {
        view.look_through(txids.len() as u64);
        txids.iter().any(|txid| self.records[txid].height(view).is_some())
    }

    /// A node that lacks a transaction's block has it in its mempool.
    pub fn find(&self, view: &View, txid: Txid) -> Option<(&Sent, Place)> {
        view.look_through(1);
        let record @ Record { sent, evicted, rivals, .. } = self.records.get(&txid)?;
        let valid = view.tip.holds(sent.anchor) && !self.has_mined_any(view, rivals);
        let pooled = valid && !evicted && sent.ready <= view.now;
        Some((sent, record.height(view).map(Place::Block).or(pooled.then_some(Place::Mempool))?))
    }

    pub fn pooled(&self, view: &View, txid: Txid) -> Option<&Sent> {
        self.find(view, txid).filter(|(_, place)| *place == Place::Mempool).map(|(sent, _)| sent)
    }

    /// A node's mempool, in the order of sending.
    pub fn mempool(&self, blocks: &Blocks, view: &View) -> Vec<(Txid, &Sent)> {
        let common = view.tip.common_height(&view.track.tip_at(view.now));
        let mined = blocks.sent_above(common).map(Transaction::compute_txid);
        let mut candidates: Vec<_> = self.waiting.iter().map(|(turn, txid)| (*turn, *txid)).collect();
        candidates.extend(mined.filter_map(|txid| Some((self.records.get(&txid)?.turn, txid))));
        candidates.sort();
        candidates.dedup();
        candidates.into_iter().filter_map(|(_, txid)| Some((txid, self.pooled(view, txid)?))).collect()
    }

    pub fn parents(&self, view: &View, transaction: &Transaction) -> BTreeSet<Txid> {
        let spent = transaction.input.iter().map(|input| input.previous_output.txid);
        spent.filter(|txid| self.pooled(view, *txid).is_some()).collect()
    }

    pub fn children(&self, txid: Txid) -> impl Iterator<Item = Txid> {
        self.spenders.range(OutPoint::new(txid, 0)..=OutPoint::new(txid, u32::MAX)).map(|(_, child)| *child)
    }

    /// Those in the node's mempool.
    pub fn ancestors(&self, view: &View, transaction: &Transaction) -> BTreeSet<Txid> {
        reach(self.parents(view, transaction), |txid| self.parents(view, &self.records[&txid].sent.transaction))
    }

    /// Those in the node's mempool.
    pub fn descendants(&self, view: &View, transaction: &Transaction) -> BTreeSet<Txid> {
        let children = |txid| self.children(txid).filter(|child| self.pooled(view, *child).is_some()).collect();
        reach(children(transaction.compute_txid()), children)
    }

    /// These, and all that spend from them.
    pub fn with_offspring(&self, txids: BTreeSet<Txid>) -> BTreeSet<Txid> {
        reach(txids, |txid| self.children(txid).collect())
    }

    /// Adds a transaction in place of those that it conflicts with. If it is here already, it may be ready sooner.
    pub fn add(&mut self, txid: Txid, sent: Sent) {
        if let Some(known) = self.records.get_mut(&txid).filter(|known| !known.evicted) {
            known.sent.ready = known.sent.ready.min(sent.ready);
            return;
        }
        let spent: Vec<OutPoint> = sent.transaction.input.iter().map(|input| input.previous_output).collect();
        self.evict(spent.iter().filter_map(|outpoint| self.spender(*outpoint)).collect());
        let replaced = spent.iter().filter_map(|outpoint| self.former_spenders.get(outpoint));
        let inherited = spent.iter().filter_map(|outpoint| Some(&self.records.get(&outpoint.txid)?.rivals));
        let rivals = replaced.chain(inherited).flatten().copied().filter(|rival| *rival != txid).collect();
        self.spenders.extend(spent.into_iter().map(|outpoint| (outpoint, txid)));
        self.turns += 1;
        self.waiting.insert(self.turns, txid);
        let blocks = self.records.swap_remove(&txid).map(|old| old.blocks).unwrap_or_default();
        self.records.insert(txid, Record { sent, turn: self.turns, blocks, evicted: false, rivals });
    }

    fn evict(&mut self, txids: BTreeSet<Txid>) {
        for txid in self.with_offspring(txids) {
            let Some(mut record) = self.records.swap_remove(&txid) else { continue };
            self.waiting.remove(&record.turn);
            for input in &record.sent.transaction.input {
                self.spenders.remove(&input.previous_output);
            }
            // An orphaned block still shows it.
            if !record.blocks.is_empty() {
                for input in &record.sent.transaction.input {
                    self.former_spenders.entry(input.previous_output).or_default().insert(txid);
                }
                record.evicted = true;
                self.records.insert(txid, record);
            }
        }
    }

    pub fn follow(&mut self, blocks: &mut Blocks, before: &Tip, canonical: &View) -> Vec<Note> {
        let tip = &canonical.tip;
        let common = before.common_height(tip);
        if common < before.height {
            let orphaned = blocks.sent_above(common).map(Transaction::compute_txid);
            let live =
                orphaned.filter_map(|txid| Some((self.records.get(&txid).filter(|old| !old.evicted)?.turn, txid)));
            self.waiting.extend(live);
            let lost = |anchor| before.holds(anchor) && !tip.holds(anchor);
            self.evict(self.waiting.values().copied().filter(|txid| lost(self.records[txid].sent.anchor)).collect());
        }
        let (mut notes, mut height) = (Vec::new(), before.height + 1);
        while height <= tip.height && !self.waiting.is_empty() {
            let mined = self.mine(blocks, canonical, height);
            let note = |txid: &Txid| ("mined", json!({ "tx": txid.to_string(), "height": height }));
            notes.extend(mined.iter().map(note));
            let chances = self
                .waiting
                .values()
                .map(|txid| &self.records[txid].sent)
                .map(|sent| first_block_since(canonical, height.max(sent.anchor.height + 1), sent.ready));
            // After a block that took nothing, skip to the next for which something more is ready.
            let later = chances.filter(|chance| *chance > height);
            height = if mined.is_empty() { later.min().unwrap_or(u64::MAX) } else { height + 1 };
        }
        notes
    }

    fn mine(&mut self, blocks: &mut Blocks, canonical: &View, height: u64) -> Vec<Txid> {
        let below = Tip { height: height - 1, ..canonical.tip.clone() };
        let (mut txids, mut transactions, mut weight, mut fees) = (Vec::new(), Vec::new(), 0, 0);
        for txid in self.waiting.values().copied().collect::<Vec<_>>() {
            let sent = &self.records[&txid].sent;
            let orphan = sent.transaction.input.iter().any(|input| self.is_waiting(input.previous_output.txid));
            if orphan || sent.ready > canonical.track.birth(height) || !below.holds(sent.anchor) {
                continue;
            }
            weight += sent.transaction.weight().to_wu();
            if weight > BLOCK_ROOM {
                break;
            }
            fees += sent.fee;
            transactions.push(sent.transaction.clone());
            txids.push(txid);
            if let Some(record) = self.records.get_mut(&txid) {
                record.blocks.push(canonical.id(height));
                self.waiting.remove(&record.turn);
            }
        }
        if !txids.is_empty() {
            blocks.fill(canonical, height, transactions, fees);
        }
        txids
    }
}

/// `from`, and all that `next` leads to from there.
fn reach(from: BTreeSet<Txid>, next: impl Fn(Txid) -> BTreeSet<Txid>) -> BTreeSet<Txid> {
    let (mut open, mut reached) = (Vec::from_iter(from), BTreeSet::new());
    while let Some(txid) = open.pop() {
        if reached.insert(txid) {
            open.extend(next(txid));
        }
    }
    reached
}
