//! Whether a mempool takes a transaction. All is checked but scripts.

use std::collections::{BTreeMap, BTreeSet};

use bitcoin::absolute::LockTime;
use bitcoin::{Amount, OutPoint, Transaction, Txid};
use chainsim_engine::chain::{BlockId, Failure, View};

use super::Bitcoin;
use super::blocks::MATURITY;
use super::ledger::{Coin, Place, Sent};

const MAX_WEIGHT: u64 = 400_000;
const MAX_ANCESTORS: usize = 25;
const MAX_WAITING: usize = 50_000;

/// Transactions that are judged together, so that later ones may spend from earlier ones.
pub(super) type Package = BTreeMap<Txid, Sent>;

fn rejected<T>(reason: impl Into<String>) -> Result<T, Failure> {
    Err(Failure::new(-26, reason))
}

pub(super) fn missing_inputs() -> Failure {
    Failure::new(-25, "bad-txns-inputs-missingorspent")
}

/// What can be judged of a transaction alone. Gives the value of its outputs.
fn check_form(transaction: &Transaction) -> Result<u64, Failure> {
    let Transaction { input, output, .. } = transaction;
    let total = output.iter().try_fold(Amount::ZERO, |total, output| total.checked_add(output.value));
    let distinct: BTreeSet<OutPoint> = input.iter().map(|input| input.previous_output).collect();
    match total.filter(|total| *total <= Amount::MAX_MONEY) {
        _ if input.is_empty() => rejected("bad-txns-vin-empty"),
        _ if output.is_empty() => rejected("bad-txns-vout-empty"),
        None => rejected("bad-txns-txouttotal-toolarge"),
        _ if distinct.len() < input.len() => rejected("bad-txns-inputs-duplicate"),
        _ if transaction.is_coinbase() => rejected("coinbase"),
        _ if transaction.weight().to_wu() > MAX_WEIGHT => rejected("tx-size"),
        _ if output.iter().any(|output| output.value < output.script_pubkey.minimal_non_dust()) => rejected("dust"),
        Some(total) => Ok(total.to_sat()),
    }
}

impl Bitcoin {
    /// Any transaction that a node has, whether or not it could serve it.
    pub(super) fn find(&self, view: &View, txid: Txid) -> Option<(Transaction, Place)> {
        let sent = self.ledger.find(view, txid).map(|(sent, place)| (sent.transaction.clone(), place));
        sent.or_else(|| self.blocks.find(view, txid).map(|(found, height)| (found, Place::Block(height))))
    }

    /// An output, spent or not, unless the node has it spent on a branch that lost.
    pub(super) fn coin(&self, view: &View, outpoint: OutPoint) -> Option<Coin> {
        let coin = |of: &Transaction, height| {
            let output = of.output.get(outpoint.vout as usize).filter(|output| !output.script_pubkey.is_op_return())?;
            Some(Coin { output: output.clone(), height, coinbase: of.is_coinbase() })
        };
        match self.ledger.find(view, outpoint.txid) {
            _ if self.ledger.was_spent(view, outpoint) => None,
            Some((sent, place)) => coin(&sent.transaction, place.height()),
            None => self.blocks.find(view, outpoint.txid).and_then(|(seeded, height)| coin(&seeded, Some(height))),
        }
    }

    /// What a mempool would keep of a transaction, or why it refuses it. `max_fee_rate` is for 1000 virtual bytes.
    pub(super) fn judge(
        &self,
        view: &View,
        transaction: Transaction,
        max_fee_rate: Amount,
        package: &Package,
    ) -> Result<Sent, Failure> {
        let (txid, vsize, paid) = (transaction.compute_txid(), transaction.vsize() as u64, check_form(&transaction)?);
        if let Some((_, Place::Block(_))) = self.find(view, txid) {
            return Err(Failure::new(-27, "Transaction outputs already in utxo set"));
        }
        let unlocked = match transaction.lock_time {
            LockTime::Blocks(height) => u64::from(height.to_consensus_u32()) <= view.tip.height,
            LockTime::Seconds(time) => time.to_consensus_u32() < self.blocks.median_time(view, view.tip.height),
        };
        if transaction.is_lock_time_enabled() && !unlocked {
            return rejected("non-final");
        }
        let (mut sources, mut anchor) = (Vec::new(), view.id(0));
        for input in &transaction.input {
            let (coin, needs) = self.source(view, input.previous_output, package)?;
            sources.push(coin);
            anchor = anchor.max(needs);
        }
        let held = sources.iter().fold(0u64, |held, coin| held.saturating_add(coin.output.value.to_sat()));
        let Some(fee) = held.checked_sub(paid) else {
            let [held, paid] = [held, paid].map(|sats| Amount::from_sat(sats).to_btc());
            return rejected(format!("bad-txns-in-belowout, value in ({held}) < value out ({paid})"));
        };
        if fee < vsize {
            return rejected(format!("min relay fee not met, {fee} < {vsize}"));
        } else if max_fee_rate > Amount::ZERO && fee > max_fee_rate.to_sat().saturating_mul(vsize) / 1000 {
            return Err(Failure::new(-25, "Fee exceeds maximum configured by user (e.g. -maxtxfee, maxfeerate)"));
        } else if self.ledger.ancestors(view, &transaction).len() >= MAX_ANCESTORS {
            let why = format!("too-long-mempool-chain, too many unconfirmed ancestors [limit: {MAX_ANCESTORS}]");
            return rejected(why);
        } else if self.ledger.waiting() >= MAX_WAITING {
            return rejected("mempool full");
        }
        self.check_conflicts(view, &transaction, txid, fee)?;
        Ok(Sent { transaction, sources, fee, ready: view.now, seen_at: view.tip.height, anchor })
    }

    /// The coin that an input spends, and the block without which it would not exist.
    fn source(&self, view: &View, outpoint: OutPoint, package: &Package) -> Result<(Coin, BlockId), Failure> {
        if let Some(parent) = package.get(&outpoint.txid) {
            let output = parent.transaction.output.get(outpoint.vout as usize).ok_or_else(missing_inputs)?.clone();
            return Ok((Coin { output, height: None, coinbase: false }, parent.anchor));
        }
        let coin = self.coin(view, outpoint).ok_or_else(missing_inputs)?;
        let height = coin.height.unwrap_or(0);
        let depth = view.tip.height + 1 - height;
        if coin.coinbase && depth < MATURITY {
            return rejected(format!("bad-txns-premature-spend-of-coinbase, tried to spend coinbase at depth {depth}"));
        } else if coin.coinbase && (1..=self.blocks.payouts(height)).contains(&outpoint.vout) {
            return Err(missing_inputs());
        }
        Ok((coin, self.ledger.get(outpoint.txid).map_or(view.id(height), |parent| parent.anchor)))
    }

    /// A transaction replaces those that spend the same coins, if they still wait and it pays for them and for itself.
    fn check_conflicts(&self, view: &View, transaction: &Transaction, txid: Txid, fee: u64) -> Result<(), Failure> {
        let spent = || transaction.input.iter().map(|input| input.previous_output);
        let rivals = spent().filter_map(|outpoint| self.ledger.spender(outpoint)).filter(|rival| *rival != txid);
        let rivals: BTreeSet<Txid> = rivals.collect();
        if rivals.iter().any(|rival| !self.ledger.is_waiting(*rival)) {
            return Err(missing_inputs());
        }
        let replaced = self.ledger.with_offspring(rivals);
        view.look_through(replaced.len() as u64);
        let old_fees: u64 = replaced.iter().filter_map(|txid| self.ledger.get(*txid)).map(|sent| sent.fee).sum();
        if spent().any(|outpoint| replaced.contains(&outpoint.txid)) {
            rejected("bad-txns-spends-conflicting-tx")
        } else if fee < old_fees + transaction.vsize() as u64 {
            rejected(format!("insufficient fee, rejecting replacement {txid}"))
        } else {
            Ok(())
        }
    }
}
