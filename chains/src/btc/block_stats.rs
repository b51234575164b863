//! `getblockstats`.

use bitcoin::{Transaction, TxOut};
use chainsim_engine::chain::{Failure, Tip, View};
use serde_json::{Value, json};

use super::args::{self, Args};
use super::block_calls::check_body;
use super::transaction_calls::{fee, paid};
use super::{Bitcoin, blocks};

/// The least, the median and the most. Of an even number, the median lies between the two in the middle.
fn spread(values: impl Iterator<Item = u64>) -> [u64; 3] {
    let mut values = Vec::from_iter(values);
    values.sort_unstable();
    let Some(last) = values.len().checked_sub(1) else { return [0; 3] };
    [values[0], values[last / 2].midpoint(values[last.div_ceil(2)]), values[last]]
}

/// The fee rates that a tenth, a quarter, a half, three quarters and nine tenths of the weight pay at most.
fn percentiles(mut rates_and_weights: Vec<(u64, u64)>) -> [u64; 5] {
    rates_and_weights.sort_unstable();
    let total: u64 = rates_and_weights.iter().map(|(_, weight)| weight).sum();
    [10, 25, 50, 75, 90].map(|percent| {
        let mut passed = 0;
        let reached = rates_and_weights.iter().find(|(_, weight)| {
            passed += weight;
            passed * 100 >= total * percent
        });
        reached.map_or(0, |(rate, _)| *rate)
    })
}

/// What an output takes in the set of unspent ones.
fn stored(output: &TxOut) -> i64 {
    output.size() as i64 + 41
}

impl Bitcoin {
    pub(super) fn get_block_stats(&mut self, view: &View, args: Args) -> Result<Value, Failure> {
        let at = view.at(match args.get(0, "hash_or_height").and_then(Value::as_i64) {
            None => self.known(view, args::hash(args.required(0, "hash_or_height")?, "hash_or_height")?)?,
            Some(height @ ..0) => return Err(Failure::new(-8, format!("Target block height {height} is negative"))),
            Some(height) if height as u64 > view.tip.height => {
                let tip = view.tip.height;
                return Err(Failure::new(-8, format!("Target block height {height} after current tip {tip}")));
            }
            Some(height) => Tip { height: height as u64, ..view.tip.clone() },
        });
        let height = at.tip.height;
        check_body(view, height)?;
        if !view.has_state(height) {
            return Err(Failure::new(-1, "Undo data not available (pruned data)"));
        }
        let all = self.stats(&at);
        let wanted: Vec<&str> = args.optional(1, "stats")?.unwrap_or_default();
        let pick = |name: &&str| match all.get(name) {
            Some(value) => Ok((name.to_string(), value.clone())),
            None => Err(Failure::new(-8, format!("Invalid selected statistic '{name}'"))),
        };
        if wanted.is_empty() { Ok(all) } else { wanted.iter().map(pick).collect() }
    }

    fn stats(&mut self, at: &View) -> Value {
        let (height, (block, txids)) = (at.tip.height, self.last_block(at));
        let paying = &block.txdata[1..];
        let (mut fees, mut spent) = (Vec::new(), Vec::new());
        for (transaction, txid) in paying.iter().zip(&txids[1..]) {
            let sources = self.sources(at, Some(height), transaction, *txid);
            fees.push(fee(transaction, &sources));
            spent.extend(sources.into_iter().map(|coin| coin.output));
        }
        let weight = |transaction: &Transaction| transaction.weight().to_wu();
        let rates: Vec<_> = fees.iter().zip(paying.iter().map(weight)).map(|(fee, wu)| (fee * 4 / wu, wu)).collect();
        let sizes = || paying.iter().map(|transaction| transaction.total_size() as u64);
        let [min_fee, median_fee, max_fee] = spread(fees.iter().copied());
        let [min_rate, _, max_rate] = spread(rates.iter().map(|(rate, _)| *rate));
        let [min_size, median_size, max_size] = spread(sizes());
        let (total_fee, total_size): (u64, u64) = (fees.iter().sum(), sizes().sum());
        let (total_weight, count): (u64, _) = (paying.iter().map(weight).sum(), paying.len().max(1) as u64);
        let segwit = || paying.iter().filter(|transaction| transaction.total_size() != transaction.base_size());
        let outputs = || block.txdata.iter().flat_map(|transaction| &transaction.output);
        let spendable = || outputs().filter(|output| height > 0 && !output.script_pubkey.is_op_return());
        let freed: i64 = spent.iter().map(stored).sum();
        json!({
            "avgfee": total_fee / count,
            "avgfeerate": total_fee * 4 / total_weight.max(1),
            "avgtxsize": total_size / count,
            "blockhash": self.hash_text(at, height),
            "feerate_percentiles": percentiles(rates),
            "height": height,
            "ins": spent.len(),
            "maxfee": max_fee,
            "maxfeerate": max_rate,
            "maxtxsize": max_size,
            "medianfee": median_fee,
            "mediantime": self.blocks.median_time(at, height),
            "mediantxsize": median_size,
            "minfee": min_fee,
            "minfeerate": min_rate,
            "mintxsize": min_size,
            "outs": outputs().count(),
            "subsidy": blocks::subsidy(height),
            "swtotal_size": segwit().map(Transaction::total_size).sum::<usize>(),
            "swtotal_weight": segwit().map(weight).sum::<u64>(),
            "swtxs": segwit().count(),
            "time": block.header.time,
            "total_out": paying.iter().map(paid).sum::<u64>(),
            "total_size": total_size,
            "total_weight": total_weight,
            "totalfee": total_fee,
            "txs": block.txdata.len(),
            "utxo_increase": outputs().count() as i64 - spent.len() as i64,
            "utxo_size_inc": outputs().map(stored).sum::<i64>() - freed,
            "utxo_increase_actual": spendable().count() as i64 - spent.len() as i64,
            "utxo_size_inc_actual": spendable().map(stored).sum::<i64>() - freed,
        })
    }
}
