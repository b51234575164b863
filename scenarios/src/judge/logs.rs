//! No missing or repeated log, on Ethereum: in each answer to `eth_getLogs`, and over the life of a subscription.

use std::collections::BTreeSet;
use std::fmt;

use chainsim_engine::chain::Tip;
use chainsim_engine::{Call, Millis, Span};
use serde_json::{Value, json};

use super::{Judge, NOTHING_TO_JUDGE, Seen, Truth, Wrong, number};

/// The blocks in one question to the chain: few enough that it never refuses.
const CHUNK: u64 = 50;
/// A subscriber is held to the logs of this many blocks at most.
const MAX_BLOCKS: u64 = 1_000_000;

/// Names a log for good, across reorgs.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LogId {
    height: u64,
    index: u64,
    block_hash: String,
}

impl LogId {
    fn of(log: &Value) -> Self {
        let [height, index] = ["blockNumber", "logIndex"].map(|field| number(&log[field]).unwrap_or_default());
        Self { height, index, block_hash: log["blockHash"].as_str().unwrap_or_default().to_lowercase() }
    }

    fn all(logs: &Value) -> impl Iterator<Item = Self> {
        logs.as_array().into_iter().flatten().map(Self::of)
    }
}

impl fmt::Display for LogId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "log {} of block {}", self.index, self.height)
    }
}

/// `grace` is how long a subscriber has to hear of a block.
pub(super) fn judge(truth: Truth, grace: Span) -> Result<Box<dyn Judge>, String> {
    match &truth.subscription {
        _ if truth.kind.name != "eth" || truth.classic => {
            Err("it needs a chain of kind eth that is not classic".into())
        }
        None => Ok(Box::new(Ranges(truth))),
        Some(call) => Ok(Box::new(Stream { filter: call.params[1].clone(), truth, grace, held: BTreeSet::new() })),
    }
}

/// Each answer holds, once, every log of its range on some chain that was canonical.
struct Ranges(Truth);

impl Judge for Ranges {
    fn promise(&self) -> String {
        "no missing or repeated log".into()
    }

    fn concerns(&self, call: &Call) -> bool {
        call.method == "eth_getLogs"
    }

    fn see(&mut self, seen: &Seen) -> Result<(), Wrong> {
        let (truth, mut got) = (&self.0, BTreeSet::new());
        let Some(result) = seen.result else { return Ok(()) };
        if let Some(repeated) = LogId::all(result).find_map(|log| got.replace(log)) {
            return seen.wrong("repeated_log", format!("got {repeated} twice"));
        }
        let missing = |tip: &Tip| Some(LogId::all(&truth.answer(tip, seen.call)?).find(|log| !got.contains(log)));
        let last = number(&seen.call.params[0]["toBlock"]);
        if truth.ever(seen, || last, |tip| missing(tip) == Some(None)) {
            return Ok(());
        }
        let tip = truth.tip_at(seen.ended);
        match (missing(&tip).flatten(), last.filter(|last| *last > tip.height)) {
            (Some(log), _) => seen.wrong("missing_log", format!("lacks {log}")),
            (_, Some(last)) => {
                seen.wrong("missing_log", format!("got the logs up to block {last}, which was not yet made"))
            }
            // The chain itself refuses this call, so there is nothing to compare with.
            (None, None) => Ok(()),
        }
    }
}

/// What was pushed, less what was taken back, is the canonical chain's logs.
struct Stream {
    truth: Truth,
    filter: Value,
    grace: Span,
    held: BTreeSet<LogId>,
}

impl Stream {
    fn true_logs(&self, tip: &Tip, from: u64, to: u64) -> BTreeSet<LogId> {
        let (address, topics) = (&self.filter["address"], &self.filter["topics"]);
        let (from, to) = (format!("{from:#x}"), format!("{to:#x}"));
        let filter = json!([{ "address": address, "topics": topics, "fromBlock": from, "toBlock": to }]);
        LogId::all(&self.truth.answer(tip, &Call::new("eth_getLogs", filter)).unwrap_or_default()).collect()
    }
}

impl Judge for Stream {
    fn promise(&self) -> String {
        "no missing, repeated or orphaned log".into()
    }

    fn concerns(&self, call: &Call) -> bool {
        call.params[0] == "logs"
    }

    fn see(&mut self, seen: &Seen) -> Result<(), Wrong> {
        let repeated = match seen.result {
            Some(log) if log["removed"] == true => self.held.take(&LogId::of(log)).and(None),
            Some(log) => self.held.replace(LogId::of(log)),
            None => None,
        };
        repeated.map_or(Ok(()), |log| seen.wrong("repeated_log", format!("repeats {log}")))
    }

    fn finish(&mut self, end: Millis) -> Result<(), Wrong> {
        let wrong = |kind, text| Err(Wrong { kind, call: None, text });
        let (grace, tip) = (self.grace, self.truth.tip_at(end));
        let opened = self.truth.tip_at(end.min(self.truth.since + grace.0)).height;
        let settled = self.truth.tip_at(end.saturating_sub(grace.0)).common_height(&tip);
        let first = number(&self.filter["fromBlock"]).unwrap_or(0).max(opened + 1);
        let last = number(&self.filter["toBlock"]).unwrap_or(settled).min(settled).min(opened + MAX_BLOCKS);
        if settled <= opened {
            return wrong(
                NOTHING_TO_JUDGE,
                format!("no block was made but in the first and the last {grace}, its timeout"),
            );
        }
        let start_of = |height| LogId { height, index: 0, block_hash: String::new() };
        for from in (first..=last).step_by(CHUNK as usize) {
            let to = last.min(from + CHUNK - 1);
            let logs = self.true_logs(&tip, from, to);
            if let Some(log) = self.held.range(start_of(from)..start_of(to + 1)).find(|log| !logs.contains(log)) {
                return wrong("orphaned_log", format!("it still holds a {log} that the chain does not have"));
            } else if let Some(log) = logs.difference(&self.held).next() {
                return wrong("missing_log", format!("it never heard {log}"));
            }
        }
        Ok(())
    }
}
