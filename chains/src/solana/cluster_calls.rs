//! Calls about the node and its cluster, which has one validator.

use std::collections::BTreeMap;

use chainsim_engine::chain::{Answer, Failure, Payload};
use serde_json::{Value, json};
use solana_transaction::Address;

use super::node::{Node, VERSION, in_context};
use super::request::Args;
use super::seeded::FAUCET_LAMPORTS;
use super::{Commitment, errors};
use crate::writer::Writer;

pub(super) const STAKE: u64 = 100_000_000_000_000_000;
const EPOCH_SLOTS: u64 = 432_000;
const FEATURE_SET: u32 = 2_142_755_730;
/// A node that is further behind the cluster than this calls itself unhealthy.
const HEALTHY_DISTANCE: u64 = 128;

impl Node<'_> {
    pub fn check_health(&self) -> Result<(), Failure> {
        let own = self.quirks.slot(self.view, self.view.tip.height, Commitment::Processed);
        match self.view.track.tip_at(self.view.now).height.saturating_sub(own) {
            ..=HEALTHY_DISTANCE => Ok(()),
            distance => Err(errors::behind(distance)),
        }
    }

    pub fn about_cluster(&self, method: &str, args: Args) -> Answer {
        let identity = || self.address_of("identity").to_string();
        let (bank, newest) = (|| self.bank(&args.config(0)?), || self.slot(Commitment::Processed));
        let result = match method {
            "getHealth" => self.check_health().map(|()| "ok".into())?,
            "getVersion" => json!({ "solana-core": VERSION, "feature-set": FEATURE_SET }),
            "getGenesisHash" => json!(self.options.genesis_hash),
            "getIdentity" => json!({ "identity": identity() }),
            "getClusterNodes" => json!([{
                "pubkey": identity(),
                "gossip": null,
                "tpu": null,
                "rpc": null,
                "version": VERSION,
                "featureSet": FEATURE_SET,
                "shredVersion": 1,
            }]),
            "getEpochInfo" => self.epoch_info(bank()?),
            "getEpochSchedule" => json!({
                "slotsPerEpoch": EPOCH_SLOTS,
                "leaderScheduleSlotOffset": EPOCH_SLOTS,
                "warmup": false,
                "firstNormalEpoch": 0,
                "firstNormalSlot": 0,
            }),
            "getSlotLeader" => bank().map(|_| identity().into())?,
            "getSlotLeaders" => match (args.required::<u64>(0)?, args.required(1)?) {
                (_, limit @ ..=5000) => vec![identity(); limit].into(),
                _ => return Err(Failure::invalid_params("Invalid limit; max 5000")),
            },
            "getLeaderSchedule" => {
                let known = args
                    .optional::<u64>(0)
                    .ok()
                    .flatten()
                    .is_none_or(|slot| slot / EPOCH_SLOTS <= newest() / EPOCH_SLOTS + 1);
                return Ok(Payload::json(
                    &known.then(|| BTreeMap::from([(identity(), Vec::from_iter(0..EPOCH_SLOTS))])),
                ));
            }
            "getBlockProduction" => return self.block_production(args),
            "getVoteAccounts" => self.vote_accounts(bank()?),
            "getMaxRetransmitSlot" | "getMaxShredInsertSlot" => newest().into(),
            "getHighestSnapshotSlot" => {
                let rounded = |step| self.slots.at_or_before(self.slot(Commitment::Finalized) / step * step);
                json!({ "full": rounded(25_000), "incremental": rounded(100) })
            }
            "getRecentPerformanceSamples" => return self.performance_samples(args.optional(0)?.unwrap_or(720)),
            "getRecentPrioritizationFees" => {
                let recent = (newest().saturating_sub(149)..=newest()).filter(|slot| self.slots.has_block(*slot));
                let fee = |out: &mut Writer, slot| _ = out.key("slot").value(slot).key("prioritizationFee").value(0);
                return Ok(Writer::payload(|out| out.objects(recent, fee)));
            }
            "getSupply" => {
                let total = FAUCET_LAMPORTS + STAKE;
                let supply =
                    json!({ "total": total, "circulating": total, "nonCirculating": 0, "nonCirculatingAccounts": [] });
                return Ok(in_context(bank()?, supply));
            }
            "getStakeMinimumDelegation" => return Ok(in_context(bank()?, 1)),
            "getInflationGovernor" => {
                json!({ "initial": 0.08, "terminal": 0.015, "taper": 0.15, "foundation": 0.0, "foundationTerm": 0.0 })
            }
            "getInflationRate" => {
                json!({ "total": 0.04, "validator": 0.04, "foundation": 0.0, "epoch": newest() / EPOCH_SLOTS })
            }
            "getInflationReward" => vec![Value::Null; args.keys::<Address>(0, 1000)?.len()].into(),
            _ => return Err(crate::method_not_found()),
        };
        Ok(Payload::json(&result))
    }

    fn epoch_info(&self, slot: u64) -> Value {
        json!({
            "absoluteSlot": slot,
            "blockHeight": self.block_height(slot).max(0),
            "epoch": slot / EPOCH_SLOTS,
            "slotIndex": slot % EPOCH_SLOTS,
            "slotsInEpoch": EPOCH_SLOTS,
            "transactionCount": self.transaction_count(slot),
        })
    }

    fn block_production(&self, args: Args) -> Answer {
        let config = args.config(0)?;
        let slot = self.bank(&config)?;
        let (first, last) = match config.range {
            Some(range) => (range.first_slot, range.last_slot.unwrap_or(slot)),
            None => (slot - slot % EPOCH_SLOTS, slot),
        };
        if last < first {
            return Err(Failure::invalid_params(format!("lastSlot, {last}, cannot be less than firstSlot, {first}")));
        } else if last > slot {
            return Err(Failure::invalid_params(format!("lastSlot, {last}, is too large; max {slot}")));
        }
        let made =
            self.slots.blocks_up_to(last) - self.slots.blocks_up_to(first) + u64::from(self.slots.has_block(first));
        let production = json!({
            "byIdentity": { self.address_of("identity").to_string(): [last - first + 1, made] },
            "range": { "firstSlot": first, "lastSlot": last },
        });
        Ok(in_context(slot, production))
    }

    fn vote_accounts(&self, slot: u64) -> Value {
        let validator = json!({
            "votePubkey": self.address_of("vote").to_string(),
            "nodePubkey": self.address_of("identity").to_string(),
            "activatedStake": STAKE,
            "commission": 0,
            "epochVoteAccount": true,
            "epochCredits": [[slot / EPOCH_SLOTS, slot, slot - slot % EPOCH_SLOTS]],
            "lastVote": slot,
            "rootSlot": self.slot(Commitment::Finalized),
        });
        json!({ "current": [validator], "delinquent": [] })
    }

    /// Each covers 150 slots, which is a minute at the real pace.
    fn performance_samples(&self, limit: usize) -> Answer {
        const SLOTS: u64 = 150;
        if limit > 720 {
            return Err(Failure::invalid_params("Invalid limit; max 720"));
        }
        let sample = |out: &mut Writer, end: u64| {
            let (first, last) = ((end - 1) * SLOTS, end * SLOTS);
            let blocks = self.slots.blocks_up_to(last) - self.slots.blocks_up_to(first);
            let count = blocks * u64::from(self.options.transactions_per_block);
            let seconds = self.block_time(last).abs_diff(self.block_time(first)).clamp(1, u16::MAX.into());
            out.key("slot").value(last).key("numSlots").value(SLOTS).key("numTransactions").value(count);
            out.key("numNonVoteTransactions").value(count).key("samplePeriodSecs").value(seconds);
        };
        let ends = (1..=self.slot(Commitment::Processed) / SLOTS).rev().take(limit);
        Ok(Writer::payload(|out| out.objects(ends, sample)))
    }
}
