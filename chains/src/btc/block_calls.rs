//! Calls about blocks and the chain.

use bitcoin::consensus::serialize;
use bitcoin::{Block, BlockHash, Txid};
use chainsim_engine::chain::{Answer, Failure, MAX_HEIGHT, Tip, View};
use serde_json::{Value, json};

use super::Bitcoin;
use super::args::Args;
use super::blocks::{self, block_hash};
use super::render;
use super::transaction_calls::Detail;
use crate::writer::Writer;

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
    view.look_through(ended as u64);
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
            let holds = |tip: &Tip| tip.holds(block);
            let tip = Some(view.tip.clone()).filter(holds).or_else(|| stale_tips(view).find(holds))?;
            Some(Tip { height: block.height, ..tip })
        });
        holder.ok_or_else(|| Failure::new(-5, "Block not found"))
    }

    /// The block that `at` ends in, and the ids of its transactions.
    pub(super) fn last_block(&mut self, at: &View) -> (Block, Vec<Txid>) {
        let (block, txids) = self.blocks.block(at, at.tip.height);
        at.look_through(txids.len() as u64);
        (block, txids)
    }

    pub(super) fn hash_text(&self, view: &View, height: u64) -> Value {
        block_hash(view, self.blocks.network, height).to_string().into()
    }

    pub(super) fn get_block_hash(&self, view: &View, args: Args) -> Result<Value, Failure> {
        let height = u64::try_from(args.required::<i64>(0, "height")?).ok().filter(|height| *height <= view.tip.height);
        Ok(self.hash_text(view, height.ok_or_else(|| Failure::new(-8, "Block height out of range"))?))
    }

    /// The fields of the header of the block that `at` ends in.
    fn header(&self, out: &mut Writer, view: &View, at: &View, block: &Block) {
        let (height, header, network) = (at.tip.height, &block.header, self.blocks.network);
        let (confirmations, version) = (confirmations(view, &at.tip), header.version.to_consensus());
        out.key("hash").reversed(block_hash(at, network, height));
        out.key("confirmations").value(confirmations).key("height").value(height);
        out.key("version").value(version).key("versionHex").bare_hex(version.to_be_bytes());
        out.key("merkleroot").reversed(header.merkle_root);
        out.key("time").value(header.time).key("mediantime").value(self.blocks.median_time(at, height));
        out.key("nonce").value(header.nonce).key("bits").bare_hex(header.bits.to_consensus().to_be_bytes());
        out.key("difficulty").value(header.difficulty_float()).key("chainwork").plain(blocks::chain_work(height));
        out.key("nTx").value(block.txdata.len());
        if height > 0 {
            out.key("previousblockhash").reversed(header.prev_blockhash);
        }
        if confirmations > 1 {
            out.key("nextblockhash").reversed(block_hash(view, network, height + 1));
        }
    }

    pub(super) fn get_block_header(&mut self, view: &View, args: Args) -> Answer {
        let verbose = args.optional(1, "verbose")?.unwrap_or(true);
        let at = view.at(self.known(view, args.hash(0, "blockhash")?)?);
        let (block, _) = self.last_block(&at);
        Ok(match verbose {
            true => Writer::of_fields(|out| self.header(out, view, &at, &block)),
            false => Writer::payload(|out| _ = out.bare_hex(serialize(&block.header))),
        })
    }

    pub(super) fn get_block(&mut self, view: &View, args: Args) -> Answer {
        let verbosity = args.verbosity(1, 1)?;
        let at = view.at(self.known(view, args.hash(0, "blockhash")?)?);
        let height = at.tip.height;
        check_body(view, height)?;
        let (block, txids) = self.last_block(&at);
        // Fees and spent outputs come from a block's undo data, which is its state.
        let detail = match verbosity {
            ..=0 => return Ok(Writer::payload(|out| _ = out.bare_hex(serialize(&block)))),
            1 => None,
            _ if !view.has_state(height) => Some(Detail::Bare),
            2 => Some(Detail::Fee),
            _ => Some(Detail::Spent),
        };
        Ok(Writer::of_fields(|out| {
            self.header(out, view, &at, &block);
            let (size, weight) = (block.total_size(), block.weight().to_wu() as usize);
            out.key("strippedsize").value((weight - size) / 3).key("size").value(size).key("weight").value(weight);
            match detail {
                None => out.key("tx").each(txids, Writer::reversed),
                Some(detail) => out.key("tx").objects(block.txdata.iter().zip(txids), |out, (transaction, txid)| {
                    self.in_full(out, &at, Some(height), transaction, txid, detail);
                }),
            }
        }))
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
        let sent = || self.blocks.sent_up_to(view, tip).inspect(|_| view.look_through(1));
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
