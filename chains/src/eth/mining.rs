//! A transaction's life: it is checked, pooled, mined, and perhaps returned to the pool by a reorg.

use std::sync::Arc;

use alloy_consensus::Transaction;
use alloy_eips::Encodable2718;
use alloy_primitives::{Address, B256, Bytes, Log, U256, logs_bloom};
use chainsim_engine::Refusal;
use chainsim_engine::chain::{BlockId, Failure, Note, Tip, View};
use chainsim_engine::faults::TxFate;
use serde::Deserialize;
use serde_json::{Value, json};

use super::accounts::{EMITTER, MINER};
use super::hex::Hex;
use super::ledger::{Holding, State};
use super::traffic::Traffic;
use super::tx::{BASE_GAS, BLOB_FEE, Effect, Executed, Message, Tx};
use super::{BASE_FEE, Eth, GAS_LIMIT, refused};

const MAX_TX_BYTES: usize = 128 << 10;

/// The body of the `log` command.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChosenLog {
    address: Hex<Address>,
    #[serde(default)]
    topics: Vec<Hex<B256>>,
    data: Option<Hex<Bytes>>,
}

impl Eth {
    /// Takes a transaction that was sent to a node.
    pub(super) fn send(&mut self, view: &View, tx: Tx) -> Result<B256, Failure> {
        self.check_form(&tx).map_err(refused)?;
        self.check_against(&self.state(view.track, &view.tip), &tx).map_err(refused)?;
        let (hash, faults) = (tx.hash(), &view.settings.faults);
        if self.ledger.find(hash, &view.track.tip_at(view.now).lineage).is_some() {
            // It is in a block that this node lacks, so to this node it still waits.
            return Err(refused("already known"));
        }
        if faults.tx_fate != TxFate::Mine {
            view.blame("tx_fate");
        }
        match faults.tx_fate {
            TxFate::Mine | TxFate::MineButError => self.gossip(view, tx.into()),
            TxFate::Delay => self.pool.delay(tx.into(), view.now.saturating_add(faults.tx_delay_ms)),
            TxFate::Drop => {}
        }
        if faults.tx_fate == TxFate::MineButError { Err(refused("already known")) } else { Ok(hash) }
    }

    /// Passes a transaction to the network, which knows the true state and drops in silence what does not fit it.
    fn gossip(&mut self, view: &View, tx: Arc<Tx>) {
        if self.check_against(&self.state(view.track, &view.track.tip_at(view.now)), &tx).is_ok() {
            self.pool.insert(tx);
        }
    }

    pub(super) fn release_delayed(&mut self, view: &View) {
        while let Some(tx) = self.pool.take_due(view.now) {
            self.gossip(view, tx);
        }
    }

    fn check_form(&self, tx: &Tx) -> Result<(), String> {
        let (signed, needed) = (&tx.signed, tx.intrinsic_gas());
        let (gas, size) = (signed.gas_limit(), signed.encode_2718_len());
        Err(match signed.chain_id() {
            None => "only replay-protected (EIP-155) transactions allowed over RPC".into(),
            Some(id) if id != self.chain_id => {
                format!("invalid sender: invalid chain id for signer: have {id} want {}", self.chain_id)
            }
            _ if size > MAX_TX_BYTES => format!("oversized data: transaction size {size}, limit {MAX_TX_BYTES}"),
            _ if gas > GAS_LIMIT || needed > GAS_LIMIT - Traffic::MAX_GAS => "exceeds block gas limit".into(),
            _ if signed.priority_fee_or_price() > signed.max_fee_per_gas() => {
                "max priority fee per gas higher than max fee per gas".into()
            }
            _ if gas < needed => format!("intrinsic gas too low: gas {gas}, minimum needed {needed}"),
            _ if signed.blob_count() == Some(0) => "blobless blob transaction".into(),
            _ if signed.max_fee_per_blob_gas().is_some_and(|fee| fee < BLOB_FEE) => {
                format!("transaction underpriced: blob fee cap 0, minimum needed {BLOB_FEE}")
            }
            _ if signed.authorization_count() == Some(0) => {
                "set code tx must have at least one authorization tuple".into()
            }
            _ => return Ok(()),
        })
    }

    fn check_against(&self, state: &State, tx: &Tx) -> Result<(), String> {
        let (next, nonce) = (state.nonce(tx.from), tx.signed.nonce());
        let (balance, cost, rival) = (state.balance(tx.from), tx.max_cost(), self.pool.rival(tx));
        let queued = self.pool.queued_cost(tx.from) - rival.map_or(U256::ZERO, |rival| rival.max_cost());
        let short = |queued: &str, needed: U256| {
            let sums = format!("balance {balance}, {queued}tx cost {cost}, overshot {}", needed - balance);
            format!("insufficient funds for gas * price + value: {sums}")
        };
        Err(match rival {
            Some(rival) if rival.hash() == tx.hash() => "already known".into(),
            _ if nonce < next => format!("nonce too low: next nonce {next}, tx nonce {nonce}"),
            _ if cost > balance => short("", cost),
            _ if cost + queued > balance => short(&format!("queued cost {queued}, "), cost + queued),
            Some(rival) if !outbids(tx, rival) => "replacement transaction underpriced".into(),
            None if self.pool.is_full() => "txpool is full".into(),
            _ => return Ok(()),
        })
    }

    pub(super) fn emit_log(&mut self, canonical: &View, chosen: ChosenLog) -> Result<Value, Refusal> {
        let topics = chosen.topics.into_iter().map(|topic| topic.0).collect();
        let log = Log::new(chosen.address.0, topics, chosen.data.map(|data| data.0).unwrap_or_default());
        let log = log.ok_or_else(|| Refusal::of("topics", "a log has at most 4 topics"))?;
        if log.data.data.len() > MAX_TX_BYTES {
            return Err(Refusal::of("data", format!("a log holds at most {MAX_TX_BYTES} bytes of data")));
        } else if self.pool.is_full() {
            return Err(Refusal::new("the transaction pool is full: make a block first"));
        }
        let nonce = self.pool.next_nonce(EMITTER, &self.state(canonical.track, &canonical.tip));
        let hash = canonical.track.hash("chosen log", BlockId { height: nonce, branch: 0 }, 0).into();
        let message = Message { from: EMITTER, to: Some(log.address), value: U256::ZERO, input: Bytes::new() };
        self.pool.insert(Tx { emits: Some(log), ..Tx::made_up(hash, self.chain_id, nonce, BASE_GAS, message) }.into());
        Ok(json!({ "transaction_hash": hash }))
    }

    /// Returns to the pool what was sent in the blocks that `before` has and `tip` lacks.
    pub(super) fn unmine(&mut self, before: &Tip, tip: &Tip) -> Vec<Note> {
        let mut notes = Vec::new();
        for (block, sent) in self.ledger.sent_from(before.common_height(tip) + 1, before) {
            for Executed { tx, .. } in sent {
                notes.push(("unmined", json!({ "tx": tx.hash(), "height": block.height })));
                self.pool.insert(tx.clone());
            }
        }
        notes
    }

    /// Fills the new blocks, from `first` up, until nothing more can be mined.
    pub(super) fn mine(&mut self, first: u64, canonical: &View) -> Vec<Note> {
        let mut notes = Vec::new();
        for height in first..=canonical.tip.height {
            if !std::mem::take(&mut self.pool.stirred) {
                break;
            }
            let tip = Tip { height, lineage: canonical.tip.lineage.clone() };
            let mut gas_left = GAS_LIMIT - self.traffic.gas(height);
            for tx in self.pool.ready(&self.state(canonical.track, &tip)) {
                let state = self.state(canonical.track, &tip);
                if state.nonce(tx.from) != tx.signed.nonce() {
                    continue;
                } else if state.balance(tx.from) < tx.max_cost() {
                    // Only a reorg can take away what a pooled transaction was counting on.
                    notes.push(("tx_dropped", json!({ "tx": tx.hash(), "why": "insufficient funds" })));
                    self.pool.remove(&tx);
                    continue;
                }
                let effect = match tx.emits {
                    Some(_) => Effect { gas_used: BASE_GAS, output: Ok(Bytes::new()), transfer: None },
                    None => tx.message().run(&state, tx.intrinsic_gas(), tx.signed.gas_limit()),
                };
                if effect.gas_used > gas_left {
                    self.pool.stirred = true;
                    break;
                }
                gas_left -= effect.gas_used;
                notes.push(("mined", json!({ "tx": tx.hash(), "height": height })));
                self.include(tx, effect, &tip);
            }
            // A provider that runs ahead of the chain may have served this block without them.
            self.blocks.forget(height);
        }
        notes
    }

    fn include(&mut self, tx: Arc<Tx>, Effect { gas_used, output, transfer }: Effect, tip: &Tip) {
        let ledger = &mut self.ledger;
        let (gas, price) = (U256::from(gas_used), U256::from(tx.price()));
        let blob_fee = U256::from(tx.signed.blob_gas_used().unwrap_or(0)) * U256::from(BLOB_FEE);
        let value = if output.is_ok() { tx.signed.value() } else { U256::ZERO };
        ledger.credit(tx.from, Holding::Nonce, U256::ONE, tip);
        ledger.debit(tx.from, Holding::Ether, gas * price + blob_fee + value, tip);
        ledger.credit(MINER, Holding::Ether, gas * (price - U256::from(BASE_FEE)), tip);
        ledger.credit(tx.signed.to().or(tx.created_contract()).unwrap_or_default(), Holding::Ether, value, tip);
        if let Some(transfer) = transfer {
            ledger.debit(transfer.from, Holding::Token(transfer.token), transfer.amount, tip);
            ledger.credit(transfer.to, Holding::Token(transfer.token), transfer.amount, tip);
        }
        let log = transfer.map(|transfer| transfer.log()).or_else(|| tx.emits.clone());
        self.pool.remove(&tx);
        ledger.append(tip.id(), Executed { tx, gas_used, output, bloom: logs_bloom(&log), log });
    }
}

/// Whether both fees are higher, by a tenth at least.
fn outbids(Tx { signed: new, .. }: &Tx, Tx { signed: old, .. }: &Tx) -> bool {
    let raised = |new: u128, old: u128| new > old && new - old >= old / 10;
    raised(new.max_fee_per_gas(), old.max_fee_per_gas())
        && raised(new.priority_fee_or_price(), old.priority_fee_or_price())
}
