//! Calls about slots and blocks.

use std::sync::Arc;

use chainsim_engine::chain::{Answer, Failure, Payload};
use serde_json::{Value, json};

use super::cluster_calls::STAKE;
use super::ledger::Landed;
use super::node::{BLOCKHASH_LIFE, Node, in_context};
use super::request::{Args, Config, Details};
use super::{Commitment, render};
use crate::writer::Writer;

const MAX_RANGE: u64 = 500_000;

impl Node<'_> {
    pub fn latest_blockhash(&self, slot: u64) -> Value {
        let last_valid = self.block_height(slot).max(0).saturating_add(BLOCKHASH_LIFE);
        json!({ "blockhash": self.blockhash(slot).to_string(), "lastValidBlockHeight": last_valid })
    }

    pub fn get_latest_blockhash(&self, args: Args) -> Answer {
        let slot = self.bank(&args.config(0)?)?;
        Ok(in_context(slot, self.latest_blockhash(slot)))
    }

    pub fn is_blockhash_valid(&self, args: Args) -> Answer {
        let slot = self.bank(&args.config(1)?)?;
        Ok(in_context(slot, self.is_recent(&args.key(0)?, slot)))
    }

    pub fn get_block(&self, args: Args) -> Answer {
        let (slot, config) = (args.required(0)?, args.config(1)?);
        self.check_block(slot, config.at_least_confirmed()?)?;
        self.block(slot, &config, || self.transactions(slot))
    }

    pub fn block(&self, slot: u64, config: &Config, transactions: impl FnOnce() -> Vec<Arc<Landed>>) -> Answer {
        let (parent, mut out) = (self.slots.parent(slot), Writer::new());
        out.object(|out| {
            out.key("previousBlockhash").base58(&self.view.hash(parent)).key("blockhash").base58(&self.view.hash(slot));
            out.key("parentSlot").value(parent).key("blockTime").value(self.block_time(slot));
            out.key("blockHeight").value(u64::try_from(self.block_height(slot)).ok());
            match config.transaction_details.unwrap_or(Details::Full) {
                Details::None => {}
                Details::Signatures => {
                    out.key("signatures").each(transactions(), |out, landed| out.signature(&landed.signature()));
                }
                Details::Full | Details::Accounts => out.key("transactions").list(|out| {
                    transactions()
                        .iter()
                        .try_for_each(|landed| out.object(|out| render::transaction(out, landed, config)))
                })?,
            }
            if config.rewards.or(config.show_rewards).unwrap_or(true) {
                out.key("rewards").begin(b"[]");
            }
            Ok::<_, Failure>(())
        })?;
        Ok(out.finish())
    }

    pub fn get_block_time(&self, args: Args) -> Result<Value, Failure> {
        let slot = args.required(0)?;
        self.check_block(slot, Commitment::Processed).map(|()| self.block_time(slot).into())
    }

    /// The slots with a block that the node keeps, from `first` up to the newest at the call's commitment.
    fn blocks(&self, first: u64, last: u64, config: &Config) -> Result<impl Iterator<Item = u64>, Failure> {
        config.at_least_confirmed()?;
        let (first, last) = (first.max(self.view.earliest()), last.min(self.bank(config)?));
        Ok((first..=last)
            .inspect(|_| self.view.look_through(1))
            .filter(|slot| self.slots.has_block(*slot) && self.keeps(*slot)))
    }

    pub fn get_blocks(&self, args: Args) -> Answer {
        let first: u64 = args.required(0)?;
        let (last, config) = match args.optional::<u64>(1) {
            Ok(last) => (last, args.config(2)?),
            Err(_) => (None, args.config(1)?),
        };
        let last = last.unwrap_or(first.saturating_add(MAX_RANGE)).min(self.bank(&config)?);
        if last.saturating_sub(first) > MAX_RANGE {
            return Err(Failure::invalid_params(format!("Slot range too large; max {MAX_RANGE}")));
        }
        Ok(Payload::json(&self.blocks(first, last, &config)?.collect::<Vec<_>>()))
    }

    pub fn get_blocks_with_limit(&self, args: Args) -> Answer {
        let (first, limit, config): (u64, u64, _) = (args.required(0)?, args.required(1)?, args.config(2)?);
        if limit > MAX_RANGE {
            return Err(Failure::invalid_params(format!("Limit too large; max {MAX_RANGE}")));
        }
        // Far enough for any share of skipped slots, and an end to the search through a long gap.
        let last = first.max(self.view.earliest()).saturating_add(4 * MAX_RANGE);
        Ok(Payload::json(&self.blocks(first, last, &config)?.take(limit as usize).collect::<Vec<_>>()))
    }

    /// The stake at each depth of lockout, for a block that is not yet rooted.
    pub fn get_block_commitment(&self, args: Args) -> Result<Value, Failure> {
        let (slot, newest): (u64, _) = (args.required(0)?, self.slot(Commitment::Processed));
        let voting = (self.slot(Commitment::Finalized)..=newest).contains(&slot) && self.slots.has_block(slot);
        let stakes = voting.then(|| {
            let depth = if self.commitment_of(slot) == Commitment::Finalized { 31 } else { (newest - slot).min(30) };
            (0..32).map(|at| if at == depth { STAKE } else { 0 }).collect::<Vec<_>>()
        });
        Ok(json!({ "commitment": stakes, "totalStake": STAKE }))
    }
}
