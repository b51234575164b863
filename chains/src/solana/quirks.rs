//! The fields that only a Solana provider has, and the commitment levels that they act on.

use chainsim_engine::chain::{MAX_HEIGHT, View};
use serde::{Deserialize, Serialize};

pub(super) const USUAL_GAP: i64 = 21_900_000;

#[derive(Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Quirks {
    /// How far `lastValidBlockHeight` is below the slot, at the chain's start.
    pub slot_block_gap: i64,
    /// Its slot is this far above its tip.
    pub slot_offset: i64,
    /// Only `--classic` reads it.
    pub unknown_method_mode: UnknownMethodMode,
    pub processed_lag_slots: u64,
    pub confirmed_lag_slots: u64,
    pub finalized_lag_slots: u64,
}

impl Default for Quirks {
    fn default() -> Self {
        Self {
            slot_block_gap: USUAL_GAP,
            slot_offset: 0,
            unknown_method_mode: UnknownMethodMode::Null,
            processed_lag_slots: 0,
            confirmed_lag_slots: 0,
            finalized_lag_slots: 0,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum UnknownMethodMode {
    Null,
    Error,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Commitment {
    Processed,
    Confirmed,
    /// A node takes a name that it does not know for this one.
    #[default]
    #[serde(other)]
    Finalized,
}

impl Quirks {
    /// The newest slot, skipped or not, that has a commitment when the provider's tip is at `tip`.
    pub fn slot(&self, view: &View, tip: u64, commitment: Commitment) -> u64 {
        let (cause, lag) = match commitment {
            Commitment::Processed => ("processed_lag_slots", self.processed_lag_slots),
            Commitment::Confirmed => ("confirmed_lag_slots", self.confirmed_lag_slots),
            Commitment::Finalized => ("finalized_lag_slots", self.finalized_lag_slots),
        };
        let acting = [("slot_offset", self.slot_offset != 0), (cause, lag > 0)];
        acting.into_iter().filter(|(_, acts)| *acts).for_each(|(cause, _)| view.blame(cause));
        let late = if commitment == Commitment::Processed { 0 } else { view.tip.height - view.settled(0) };
        tip.saturating_add_signed(self.slot_offset).min(MAX_HEIGHT).saturating_sub(lag).saturating_sub(late)
    }
}
