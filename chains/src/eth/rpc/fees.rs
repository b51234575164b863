//! `eth_feeHistory`.

use alloy_consensus::Transaction;
use alloy_eips::eip4844::DATA_GAS_PER_BLOB;
use alloy_eips::eip7691::MAX_BLOBS_PER_BLOCK_ELECTRA;
use alloy_primitives::U64;
use chainsim_engine::chain::Answer;
use serde::Serialize;

use super::place::{Tag, pruned_history};
use super::{Node, reply};
use crate::eth::hex::{Hex, Quantity};
use crate::eth::traffic::TIP;
use crate::eth::tx::BLOB_FEE;
use crate::eth::{BASE_FEE, GAS_LIMIT, refused};
use crate::params::Params;

/// geth's own limits.
const MAX_BLOCKS: u64 = 1024;
const MAX_PERCENTILES: usize = 100;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FeeHistory {
    oldest_block: Quantity,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reward: Vec<Vec<Quantity<u128>>>,
    base_fee_per_gas: Vec<Quantity>,
    gas_used_ratio: Vec<f64>,
    base_fee_per_blob_gas: Vec<Quantity<u128>>,
    blob_gas_used_ratio: Vec<f64>,
}

impl Node<'_> {
    pub(super) fn fee_history(&self, params: Params) -> Answer {
        let (count, Hex::<Tag>(newest)) = (params.required::<U64>(0)?.to::<u64>(), params.required(1)?);
        let percentiles: Vec<f64> = params.optional(2)?.unwrap_or_default();
        let (newest, head) = (self.height(newest), self.view.tip.height);
        if percentiles.len() > MAX_PERCENTILES {
            return Err(refused(format!("invalid reward percentile: over the query limit {MAX_PERCENTILES}")));
        } else if !percentiles.is_sorted() || percentiles.iter().any(|share| !(0.0..=100.0).contains(share)) {
            return Err(refused("invalid reward percentile: each is from 0 to 100, in rising order"));
        } else if newest > head {
            return Err(refused(format!("request beyond head block: requested {newest}, head {head}")));
        } else if newest < self.view.earliest() {
            self.view.blame("earliest_block");
            return Err(pruned_history());
        }
        let oldest = (newest + 1).saturating_sub(count.min(MAX_BLOCKS)).max(self.view.earliest());
        // The fees include those of the block after the newest.
        let fees = (newest + 2 - oldest) as usize;
        let mut history = FeeHistory {
            oldest_block: Quantity(oldest),
            reward: Vec::new(),
            base_fee_per_gas: vec![Quantity(BASE_FEE); fees],
            gas_used_ratio: Vec::new(),
            base_fee_per_blob_gas: vec![Quantity(BLOB_FEE); fees],
            blob_gas_used_ratio: Vec::new(),
        };
        for height in oldest..=newest {
            let sent = self.eth.ledger.sent_in(self.view.id(height));
            self.view.look_through(sent.len() as u64);
            let seeded = Some((u128::from(TIP), self.eth.traffic.gas(height))).filter(|(_, gas)| *gas > 0);
            let tips = sent.iter().map(|executed| (executed.tx.price() - u128::from(BASE_FEE), executed.gas_used));
            let mut tips: Vec<_> = tips.chain(seeded).collect();
            tips.sort_unstable();
            let gas_used = tips.iter().map(|(_, gas)| gas).sum::<u64>() as f64;
            let blob_gas: u64 = sent.iter().filter_map(|executed| executed.tx.signed.blob_gas_used()).sum();
            history.gas_used_ratio.push(gas_used / GAS_LIMIT as f64);
            history
                .blob_gas_used_ratio
                .push(blob_gas as f64 / (MAX_BLOBS_PER_BLOCK_ELECTRA * DATA_GAS_PER_BLOB) as f64);
            if !percentiles.is_empty() {
                history.reward.push(percentiles.iter().map(|share| tip_at(&tips, gas_used * share / 100.0)).collect());
            }
        }
        reply(history)
    }
}

/// The tip at which the gas of the lowest tips adds up to `gas`.
fn tip_at(tips: &[(u128, u64)], gas: f64) -> Quantity<u128> {
    let mut sum = 0;
    let reached = tips.iter().find(|(_, used)| {
        sum += used;
        sum as f64 >= gas
    });
    Quantity(reached.map_or(0, |(tip, _)| *tip))
}
