//! Calls about blocks and the chain.

use bitcoin::consensus::encode::serialize_hex;
use bitcoin::{Block, BlockHash, Transaction, TxOut};
use chainsim_engine::chain::{Failure, MAX_HEIGHT, Tip, View};
use serde_json::{Value, json};

use super::Bitcoin;
use super::args::{self, Args};
use super::blocks::{self, block_hash};
use super::render;

/// Refuses a block whose header the node has, and whose body it has not.
pub(super) fn check_body(view: &View, height: u64) -> Result<(), Failure> {
    let why = match view.has_block(height) {
        false if height < view.earliest() => "Block not available (pruned data)",
        false => "Block not found on disk",
        true if !view.has_stored(height) => "Block not available (not fully downloaded)",
        true => return Ok(()),
    };
    Err(Failure::new(-1, why))
}

/// The chains that the node followed and left, as high as it had them.
fn stale_tips(view: &View) -> impl Iterator<Item = Tip> {
    let newest_branch = view.id(MAX_HEIGHT).branch as usize;
    let ended = view.track.reigns(view.now).count() - 1;
    let had = view.track.reigns(view.now).take(newest_branch.min(ended));
    had.map(|tip| Tip { height: tip.height.min(view.tip.height), ..tip })
        .filter(|tip| !view.tip.lineage.contains(tip.id()))
}

pub(super) fn confirmations(view: &View, block: &Tip) -> i64 {
    if view.tip.lineage.contains(block.id()) { (view.tip.height - block.height) as i64 + 1 } else { -1 }
}

pub(super) fn get_index_info(view: &View) -> Value {
    let indexed = view.tip.height.saturating_sub(view.settings.sight.index_lag_blocks);
    json!({ "txindex": { "synced": view.has_indexed(view.tip.height), "best_block_height": indexed } })
}

impl Bitcoin {
    /// The chain that ends in a block which the node knows: its own, or one that a reorg replaced.
    pub(super) fn known(&self, view: &View, hash: BlockHash) -> Result<Tip, Failure> {
        let block = blocks::locate(view, self.blocks.network, hash);
        let holder = block.and_then(|block| {
            let holds = |tip: &Tip| block.height <= tip.height && tip.lineage.contains(block);
            let tip = Some(view.tip.clone()).filter(holds).or_else(|| stale_tips(view).find(holds))?;
            Some(Tip { height: block.height, ..tip })
        });
        holder.ok_or_else(|| Failure::new(-5, "Block not found"))
    }

    pub(super) fn hash_text(&self, view: &View, height: u64) -> Value {
        block_hash(view, self.blocks.network, height).to_string().into()
    }

    pub(super) fn get_block_hash(&self, view: &View, args: Args) -> Result<Value, Failure> {
        let height = u64::try_from(args.required::<i64>(0, "height")?).ok().filter(|height| *height <= view.tip.height);
        Ok(self.hash_text(view, height.ok_or_else(|| Failure::new(-8, "Block height out of range"))?))
    }

    fn header(&self, view: &View, at: &View, block: &Block) -> Value {
        let (height, header) = (at.tip.height, &block.header);
        let confirmations = confirmations(view, &at.tip);
        let mut shown = json!({
            "hash": self.hash_text(at, height),
            "confirmations": confirmations,
            "height": height,
            "version": header.version.to_consensus(),
            "versionHex": format!("{:08x}", header.version.to_consensus()),
            "merkleroot": header.merkle_root.to_string(),
            "time": header.time,
            "mediantime": self.blocks.median_time(at, height),
            "nonce": header.nonce,
            "bits": format!("{:08x}", header.bits.to_consensus()),
            "difficulty": header.difficulty_float(),
            "chainwork": blocks::chain_work(height),
            "nTx": block.txdata.len(),
        });
        if height > 0 {
            shown["previousblockhash"] = header.prev_blockhash.to_string().into();
        }
        if confirmations > 1 {
            shown["nextblockhash"] = self.hash_text(view, height + 1);
        }
        shown
    }

    pub(super) fn get_block_header(&mut self, view: &View, args: Args) -> Result<Value, Failure> {
        let verbose = args.optional(1, "verbose")?.unwrap_or(true);
        let at = view.at(self.known(view, args.hash(0, "blockhash")?)?);
        let block = self.blocks.block(&at, at.tip.height);
        Ok(if verbose { self.header(view, &at, &block) } else { serialize_hex(&block.header).into() })
    }

    pub(super) fn get_block(&mut self, view: &View, args: Args) -> Result<Value, Failure> {
        let verbosity = args.verbosity(1, 1)?;
        let at = view.at(self.known(view, args.hash(0, "blockhash")?)?);
        let height = at.tip.height;
        check_body(view, height)?;
        let block = self.blocks.block(&at, height);
        if verbosity <= 0 {
            return Ok(serialize_hex(&block).into());
        }
        let mut shown = self.header(view, &at, &block);
        let (size, weight) = (block.total_size(), block.weight().to_wu() as usize);
        shown["strippedsize"] = ((weight - size) / 3).into();
        shown["size"] = size.into();
        shown["weight"] = weight.into();
        // Fees and spent outputs come from a block's undo data, which is its state.
        let detail = if verbosity > 1 && view.has_state(height) { verbosity - 1 } else { 0 };
        let show = |transaction: &Transaction| match verbosity {
            1 => transaction.compute_txid().to_string().into(),
            _ => self.in_full(&at, Some(height), transaction, detail),
        };
        shown["tx"] = block.txdata.iter().map(show).collect();
        Ok(shown)
    }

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
        let all = self.stats(&at, height);
        let wanted: Vec<&str> = args.optional(1, "stats")?.unwrap_or_default();
        let pick = |name: &&str| match all.get(name) {
            Some(value) => Ok((name.to_string(), value.clone())),
            None => Err(Failure::new(-8, format!("Invalid selected statistic '{name}'"))),
        };
        if wanted.is_empty() { Ok(all) } else { wanted.iter().map(pick).collect() }
    }

    fn stats(&mut self, at: &View, height: u64) -> Value {
        let block = self.blocks.block(at, height);
        let paying = &block.txdata[1..];
        let sorted = |of: &dyn Fn(&Transaction) -> u64| {
            let mut values: Vec<u64> = paying.iter().map(of).collect();
            values.sort_unstable();
            values
        };
        let sources = |transaction: &Transaction| self.sources(at, Some(height), transaction);
        let fee = |transaction: &Transaction| super::transaction_calls::fee(transaction, &sources(transaction));
        let (fees, sizes) = (sorted(&fee), sorted(&|transaction| transaction.total_size() as u64));
        let rates = sorted(&|transaction| fee(transaction) / transaction.vsize() as u64);
        let share = |values: &[u64], percent: usize| {
            values.get(values.len().saturating_sub(1) * percent / 100).copied().unwrap_or(0)
        };
        let [total_fee, total_size] = [&fees, &sizes].map(|values| values.iter().sum::<u64>());
        let weight = |transaction: &Transaction| transaction.weight().to_wu();
        let total_weight: u64 = paying.iter().map(weight).sum();
        let segwit = || paying.iter().filter(|transaction| transaction.total_size() != transaction.base_size());
        let outputs = || block.txdata.iter().flat_map(|transaction| &transaction.output);
        let spent: Vec<TxOut> = paying.iter().flat_map(sources).map(|coin| coin.output).collect();
        let stored = |output: &TxOut| output.size() as i64 + 41;
        let count = paying.len().max(1) as u64;
        json!({
            "avgfee": total_fee / count,
            "avgfeerate": total_fee * 4 / total_weight.max(1),
            "avgtxsize": total_size / count,
            "blockhash": self.hash_text(at, height),
            "feerate_percentiles": ([10, 25, 50, 75, 90].map(|percent| share(&rates, percent))),
            "height": height,
            "ins": spent.len(),
            "maxfee": share(&fees, 100),
            "maxfeerate": share(&rates, 100),
            "maxtxsize": share(&sizes, 100),
            "medianfee": share(&fees, 50),
            "mediantime": self.blocks.median_time(at, height),
            "mediantxsize": share(&sizes, 50),
            "minfee": share(&fees, 0),
            "minfeerate": share(&rates, 0),
            "mintxsize": share(&sizes, 0),
            "outs": outputs().count(),
            "subsidy": blocks::subsidy(height),
            "swtotal_size": segwit().map(Transaction::total_size).sum::<usize>(),
            "swtotal_weight": segwit().map(weight).sum::<u64>(),
            "swtxs": segwit().count(),
            "time": block.header.time,
            "total_out": paying.iter().map(super::transaction_calls::paid).sum::<u64>(),
            "total_size": total_size,
            "total_weight": total_weight,
            "totalfee": total_fee,
            "txs": block.txdata.len(),
            "utxo_increase": outputs().count() as i64 - spent.len() as i64,
            "utxo_size_inc": outputs().map(stored).sum::<i64>() - spent.iter().map(stored).sum::<i64>(),
        })
    }

    pub(super) fn get_blockchain_info(&self, view: &View) -> Value {
        let (tip, earliest) = (view.tip.height, view.earliest());
        let mut info = json!({
            "chain": self.blocks.network.to_core_arg(),
            "blocks": tip,
            "headers": tip,
            "bestblockhash": self.hash_text(view, tip),
            "difficulty": blocks::difficulty(),
            "time": self.blocks.time(view, tip),
            "mediantime": self.blocks.median_time(view, tip),
            "verificationprogress": 1.0,
            "initialblockdownload": false,
            "chainwork": blocks::chain_work(tip),
            "size_on_disk": tip.saturating_sub(earliest).saturating_mul(285 + 260 * u64::from(self.blocks.per_block)),
            "pruned": earliest > 0,
        });
        if earliest > 0 {
            view.blame("earliest_block");
            info["pruneheight"] = earliest.into();
            info["automatic_pruning"] = false.into();
        }
        info["warnings"] = json!([]);
        info
    }

    pub(super) fn get_mining_info(&self, view: &View) -> Value {
        json!({
            "blocks": view.tip.height,
            "difficulty": blocks::difficulty(),
            "networkhashps": blocks::hashes_per_second(),
            "pooledtx": self.ledger.mempool(&self.blocks, view).len(),
            "chain": self.blocks.network.to_core_arg(),
            "warnings": [],
        })
    }

    pub(super) fn get_chain_tips(&self, view: &View) -> Value {
        let mut tips: Vec<Tip> = stale_tips(view).chain([view.tip.clone()]).collect();
        tips.sort_by_key(|tip| std::cmp::Reverse(tip.id()));
        tips.dedup_by_key(|tip| tip.id());
        let show = |tip: Tip| {
            let (height, length) = (tip.height, tip.height - tip.common_height(&view.tip));
            let (hash, status) =
                (self.hash_text(&view.at(tip), height), if length == 0 { "active" } else { "valid-fork" });
            json!({ "height": height, "hash": hash, "branchlen": length, "status": status })
        };
        tips.into_iter().map(show).collect()
    }

    pub(super) fn get_chain_tx_stats(&self, view: &View, args: Args) -> Result<Value, Failure> {
        const MONTH: u64 = 4320;
        let last = args.optional_hash(1, "blockhash")?.map_or(Ok(view.tip.clone()), |hash| self.known(view, hash))?;
        if confirmations(view, &last) < 0 {
            return Err(Failure::new(-8, "Block is not in main chain"));
        }
        let (height, longest) = (last.height, last.height.saturating_sub(1));
        let window = args.optional::<i64>(0, "nblocks")?.map_or(MONTH.min(longest), |count| count as u64);
        if window > longest {
            return Err(Failure::new(-8, "Invalid block count: should be between 0 and the block's height - 1"));
        }
        let count = self.blocks.transactions_up_to(view, height);
        let mut stats = json!({
            "time": self.blocks.time(view, height),
            "txcount": count,
            "window_final_block_hash": self.hash_text(view, height),
            "window_final_block_height": height,
            "window_block_count": window,
        });
        if window > 0 {
            let within = count - self.blocks.transactions_up_to(view, height - window);
            let seconds =
                self.blocks.median_time(view, height).abs_diff(self.blocks.median_time(view, height - window));
            stats["window_interval"] = seconds.into();
            stats["window_tx_count"] = within.into();
            stats["txrate"] = (within as f64 / f64::from(seconds.max(1))).into();
        }
        Ok(stats)
    }

    pub(super) fn get_tx_out_set_info(&self, view: &View) -> Value {
        let tip = view.tip.height;
        let payments = self.blocks.payouts_up_to(tip.saturating_sub(blocks::MATURITY));
        let sent = || self.blocks.sent_up_to(view, tip);
        let made = sent().flat_map(|sent| &sent.output).filter(|output| !output.script_pubkey.is_op_return()).count();
        let spent: usize = sent().map(|sent| sent.input.len()).sum();
        let outputs = tip + self.blocks.payouts_up_to(tip) + payments + made as u64 - spent as u64;
        json!({
            "height": tip,
            "bestblock": self.hash_text(view, tip),
            "txouts": outputs,
            "bogosize": outputs.saturating_mul(75),
            "hash_serialized_3": const_hex::encode(view.track.hash("coins", view.tip.id(), 0)),
            "total_amount": render::coins(blocks::supply(tip)),
            "transactions": self.blocks.transactions_up_to(view, tip) - 1,
            "disk_size": outputs.saturating_mul(60),
        })
    }
}
