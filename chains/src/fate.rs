//! What a provider's `tx_fate` makes of a transaction that its node has accepted.

use chainsim_engine::Millis;
use chainsim_engine::chain::View;
use chainsim_engine::faults::TxFate;

pub(crate) struct Fate {
    /// When the chain may mine it, if ever.
    pub reaches_chain: Option<Millis>,
    /// Whether the sender is told of success.
    pub acknowledged: bool,
}

impl Fate {
    pub fn of(view: &View) -> Self {
        let faults = &view.settings.faults;
        if faults.tx_fate != TxFate::Mine {
            view.blame("tx_fate");
        }
        let reaches_chain = match faults.tx_fate {
            TxFate::Mine | TxFate::MineButError => Some(view.now),
            TxFate::Delay => Some(view.now.saturating_add(faults.tx_delay_ms)),
            TxFate::Drop => None,
        };
        Self { reaches_chain, acknowledged: faults.tx_fate != TxFate::MineButError }
    }
}

/// The first height from `from` up whose block was made at `ready` or later. It is above the tip if there is none yet.
pub(crate) fn first_block_since(canonical: &View, from: u64, ready: Millis) -> u64 {
    let (mut low, mut high) = (from, canonical.tip.height + 1);
    while low < high {
        let middle = low.midpoint(high);
        if canonical.track.birth(middle) < ready { low = middle + 1 } else { high = middle }
    }
    low
}
