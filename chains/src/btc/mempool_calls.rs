//! Calls that send a transaction, or read the mempool.

use std::collections::{BTreeMap, BTreeSet};

use bitcoin::{Amount, OutPoint, Sequence, Transaction, TxIn, TxOut, Txid};
use chainsim_engine::Object;
use chainsim_engine::chain::{Answer, Failure, View};
use serde_json::{Value, json};

use super::Bitcoin;
use super::args::{self, Args};
use super::blocks::{self, MATURITY};
use super::ledger::{Ledger, Sent};
use super::policy::{Package, missing_inputs};
use super::render::coins;
use crate::fate::Fate;
use crate::writer::Writer;

const MAX_PACKAGE: usize = 25;
const MAX_WALLET_INPUTS: usize = 500;

fn max_fee_rate(args: Args) -> Result<Amount, Failure> {
    args.get(1, "maxfeerate").map_or(Ok(Amount::from_sat(10_000_000)), args::amount)
}

fn package(args: Args, name: &str) -> Result<Vec<Transaction>, Failure> {
    let raw: Vec<&str> = args.required(0, name)?;
    if !(1..=MAX_PACKAGE).contains(&raw.len()) {
        return Err(Failure::new(-8, format!("Array must contain between 1 and {MAX_PACKAGE} transactions.")));
    }
    raw.into_iter().map(args::transaction).collect()
}

/// Why a package is refused whole, before any of its transactions is judged.
fn package_fault(package: &[Transaction]) -> Option<&'static str> {
    let places: BTreeMap<Txid, usize> = package.iter().map(Transaction::compute_txid).zip(0..).collect();
    let spends =
        || (0..).zip(package).flat_map(|(at, of)| of.input.iter().map(move |input| (input.previous_output, at)));
    let mut spenders = BTreeMap::new();
    if places.len() < package.len() {
        Some("package-contains-duplicates")
    } else if spends().any(|(coin, at)| places.get(&coin.txid).is_some_and(|parent| *parent > at)) {
        Some("package-not-sorted")
    } else {
        spends().any(|(coin, at)| *spenders.entry(coin).or_insert(at) != at).then_some("conflict-in-package")
    }
}

impl Bitcoin {
    /// Passes on a transaction that the node has accepted, as its `tx_fate` says.
    fn relay(&mut self, view: &View, sent: Sent) -> Result<Value, Failure> {
        let (txid, fate) = (sent.transaction.compute_txid(), Fate::of(view));
        if let Some(ready) = fate.reaches_chain {
            self.ledger.add(txid, Sent { ready, ..sent });
        }
        match fate.acknowledged {
            true => Ok(txid.to_string().into()),
            false => Err(Failure::new(-27, "Transaction outputs already in utxo set")),
        }
    }

    pub(super) fn send_raw_transaction(&mut self, view: &View, args: Args) -> Result<Value, Failure> {
        let transaction = args::transaction(args.required(0, "hexstring")?)?;
        let sent = self.judge(view, transaction, max_fee_rate(args)?, &Package::new())?;
        self.relay(view, sent)
    }

    /// The node's wallet is a faucet: it spends the rewards of the oldest blocks.
    pub(super) fn send_to_address(&mut self, view: &View, args: Args) -> Result<Value, Failure> {
        let text: &str = args.required(0, "address")?;
        let address = args::address(text, self.blocks.network)
            .ok_or_else(|| Failure::new(-5, format!("Invalid Bitcoin address: {text:.100}")))?;
        let value = args::amount(&args.required(1, "amount")?)?;
        let payment = TxOut { value, script_pubkey: address.script_pubkey() };
        if value < payment.script_pubkey.minimal_non_dust() {
            return Err(Failure::new(-6, "Transaction amount too small"));
        }
        let fee = |inputs: &[TxIn]| Amount::from_sat(1000 + 500 * inputs.len() as u64);
        let (mut inputs, mut held, mut height) = (Vec::new(), Amount::ZERO, self.wallet_spent);
        while held < value + fee(&inputs) + Amount::from_sat(1000) {
            height += 1;
            if height + MATURITY > view.tip.height + 1 || inputs.len() == MAX_WALLET_INPUTS {
                return Err(Failure::new(-6, "Insufficient funds"));
            }
            let previous_output = OutPoint::new(self.blocks.coinbase_id(view, height), 0);
            if self.ledger.spender(previous_output).is_none() {
                held += self.blocks.coinbase(view, height).output[0].value;
                inputs.push(TxIn { previous_output, sequence: Sequence::ENABLE_RBF_NO_LOCKTIME, ..TxIn::default() });
            }
        }
        let script_pubkey = blocks::some_script(view.track.hash("change", view.id(height), 0));
        let change = TxOut { value: held - value - fee(&inputs), script_pubkey };
        let sent =
            self.judge(view, blocks::transaction(inputs, vec![payment, change]), Amount::ZERO, &Package::new())?;
        self.wallet_spent = height;
        self.relay(view, sent)
    }

    pub(super) fn test_mempool_accept(&self, view: &View, args: Args) -> Result<Value, Failure> {
        let (max_fee_rate, mut accepted, mut results) = (max_fee_rate(args)?, Package::new(), Vec::new());
        let package = package(args, "rawtxs")?;
        let fault = package_fault(&package);
        for transaction in package {
            let txid = transaction.compute_txid();
            let mut result = json!({ "txid": txid.to_string(), "wtxid": transaction.compute_wtxid().to_string() });
            if let Some(fault) = fault {
                result["package-error"] = fault.into();
                results.push(result);
                continue;
            }
            let verdict = match self.judge(view, transaction, max_fee_rate, &accepted) {
                _ if self.ledger.pooled(view, txid).is_some() => Err("txn-already-in-mempool".into()),
                Ok(sent) => Ok(sent),
                Err(failure) if failure == missing_inputs() => Err("missing-inputs".into()),
                Err(failure) => Err(match (failure.error["code"].as_i64(), failure.error["message"].as_str()) {
                    (Some(-26), Some(message)) => message.split(',').next().unwrap_or(message).to_owned(),
                    (Some(-27), _) => "txn-already-known".into(),
                    _ => "max-fee-exceeded".into(),
                }),
            };
            result["allowed"] = verdict.is_ok().into();
            match verdict {
                Ok(sent) => {
                    result["vsize"] = sent.transaction.vsize().into();
                    result["fees"] = json!({ "base": coins(sent.fee) });
                    accepted.insert(txid, sent);
                }
                Err(reason) => result["reject-reason"] = reason.into(),
            }
            results.push(result);
        }
        Ok(results.into())
    }

    pub(super) fn submit_package(&mut self, view: &View, args: Args) -> Result<Value, Failure> {
        let (max_fee_rate, mut accepted, mut results) = (max_fee_rate(args)?, Package::new(), Object::new());
        let package = package(args, "package")?;
        if let Some(fault) = package_fault(&package) {
            return Ok(json!({ "package_msg": fault, "tx-results": {} }));
        }
        let mut message = "success";
        for transaction in package {
            let (txid, wtxid) = (transaction.compute_txid(), transaction.compute_wtxid());
            let result = match self.judge(view, transaction, max_fee_rate, &accepted) {
                Ok(sent) => {
                    let (vsize, fee) = (sent.transaction.vsize(), coins(sent.fee));
                    accepted.insert(txid, sent.clone());
                    self.relay(view, sent).map(|txid| json!({ "txid": txid, "vsize": vsize, "fees": { "base": fee } }))
                }
                Err(failure) => Err(failure),
            };
            let result = result.unwrap_or_else(|failure| {
                message = "transaction failed";
                json!({ "txid": txid.to_string(), "error": failure.error["message"] })
            });
            results.insert(wtxid.to_string(), result);
        }
        Ok(json!({ "package_msg": message, "tx-results": results }))
    }

    /// The fields of a transaction in the node's mempool.
    fn entry(&self, out: &mut Writer, view: &View, txid: Txid, sent: &Sent) {
        let transaction = &sent.transaction;
        let totals = |kin: BTreeSet<Txid>| {
            let family = || kin.iter().filter_map(|txid| self.ledger.get(*txid)).chain([sent]);
            let size: usize = family().map(|sent| sent.transaction.vsize()).sum();
            (kin.len() + 1, size, coins(family().map(|sent| sent.fee).sum()))
        };
        let above = totals(self.ledger.ancestors(view, transaction));
        let below = totals(self.ledger.descendants(view, transaction));
        let children = self.ledger.children(txid).filter(|child| self.ledger.pooled(view, *child).is_some());
        out.key("vsize").value(transaction.vsize()).key("weight").value(transaction.weight().to_wu());
        out.key("time").value(view.track.unix_ms(sent.ready) / 1000).key("height").value(sent.seen_at);
        out.key("descendantcount").value(below.0).key("descendantsize").value(below.1);
        out.key("ancestorcount").value(above.0).key("ancestorsize").value(above.1);
        out.key("wtxid").reversed(transaction.compute_wtxid());
        out.key("fees").object(|out| {
            out.key("base").value(coins(sent.fee)).key("modified").value(coins(sent.fee));
            out.key("ancestor").value(above.2).key("descendant").value(below.2);
        });
        out.key("depends").each(self.ledger.parents(view, transaction), Writer::reversed);
        out.key("spentby").each(children.collect::<BTreeSet<_>>(), Writer::reversed);
        out.key("bip125-replaceable").value(transaction.is_explicitly_rbf()).key("unbroadcast").value(false);
    }

    fn list(&self, view: &View, txids: impl IntoIterator<Item = Txid>, verbose: Option<bool>) -> Answer {
        if verbose != Some(true) {
            return Ok(Writer::payload(|out| out.each(txids, Writer::reversed)));
        }
        let pooled = txids.into_iter().filter_map(|txid| Some((txid, self.ledger.get(txid)?)));
        Ok(Writer::of_fields(|out| {
            pooled.for_each(|(txid, sent)| out.key(&txid.to_string()).object(|out| self.entry(out, view, txid, sent)));
        }))
    }

    pub(super) fn get_raw_mempool(&self, view: &View, args: Args) -> Answer {
        let txids = self.ledger.mempool(&self.blocks, view).into_iter().map(|(txid, _)| txid);
        self.list(view, txids, args.optional(0, "verbose")?)
    }

    pub(super) fn get_mempool_entry(&self, view: &View, args: Args) -> Answer {
        let txid = args.hash(0, "txid")?;
        let sent = self.ledger.pooled(view, txid).ok_or_else(not_in_mempool)?;
        Ok(Writer::of_fields(|out| self.entry(out, view, txid, sent)))
    }

    pub(super) fn get_mempool_kin(
        &self,
        view: &View,
        args: Args,
        kin: fn(&Ledger, &View, &Transaction) -> BTreeSet<Txid>,
    ) -> Answer {
        let sent = self.ledger.pooled(view, args.hash(0, "txid")?).ok_or_else(not_in_mempool)?;
        self.list(view, kin(&self.ledger, view, &sent.transaction), args.optional(1, "verbose")?)
    }

    pub(super) fn get_mempool_info(&self, view: &View) -> Value {
        let (mut size, mut bytes, mut usage, mut fees) = (0, 0, 0, 0);
        for (_, Sent { transaction, fee, .. }) in self.ledger.mempool(&self.blocks, view) {
            size += 1;
            bytes += transaction.vsize();
            usage += transaction.total_size() + 800;
            fees += fee;
        }
        json!({
            "loaded": true,
            "size": size,
            "bytes": bytes,
            "usage": usage,
            "total_fee": coins(fees),
            "maxmempool": 300_000_000,
            "mempoolminfee": 0.00001,
            "minrelaytxfee": 0.00001,
            "incrementalrelayfee": 0.00001,
            "unbroadcastcount": 0,
            "fullrbf": true,
        })
    }
}

fn not_in_mempool() -> Failure {
    Failure::new(-5, "Transaction not in mempool")
}
