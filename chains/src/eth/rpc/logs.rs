//! `eth_getLogs`, with the limits and the lags of providers.

use std::num::NonZeroU64;

use alloy_primitives::{B256, Log};
use chainsim_engine::chain::{Answer, Failure, Lineage, View};
use serde_json::{Value, json};

use super::json::PlacedLog;
use super::log_filter::LogFilter;
use super::place::{Place, Tag, pruned_history};
use super::writer::Writer;
use super::{Node, reply};
use crate::eth::accounts::TRADERS;
use crate::eth::quirks::{BeyondHead, LagMode, LimitHint, LimitReply, Quirks};
use crate::eth::traffic::{self, LANES, Seeded};
use crate::eth::{Eth, block, refused};

/// No provider spans more blocks in one query, or gives more logs.
pub const MAX_RANGE: u64 = 100_000;
pub const MAX_RESULTS: u64 = 50_000;

/// Finds a filter's logs on one lineage, without making the blocks.
pub struct Search<'a> {
    eth: &'a Eth,
    view: &'a View<'a>,
    lineage: &'a Lineage,
    seeded: Seeded<'a>,
    filter: &'a LogFilter,
    /// Whether the filter matches each lane, once that has been asked.
    lanes: [Option<bool>; LANES as usize],
}

impl<'a> Search<'a> {
    pub(in crate::eth) fn new(eth: &'a Eth, view: &'a View, lineage: &'a Lineage, filter: &'a LogFilter) -> Self {
        Self { eth, view, lineage, seeded: eth.traffic.along(view.track, lineage), filter, lanes: [None; _] }
    }

    pub fn block(&mut self, height: u64, mut found: impl FnMut(PlacedLog)) {
        let (track, id, mut header) = (self.view.track, self.lineage.id(height), None);
        let mut place = |log: &Log, tx_hash: B256, tx_index, log_index| {
            let (block_hash, timestamp) =
                *header.get_or_insert_with(|| (track.hash("block", id, 0).into(), block::timestamp(track, height)));
            found(PlacedLog { log, height, block_hash, timestamp, tx_hash, tx_index, log_index, removed: false });
        };
        let numbers = self.eth.traffic.tokens.within(height);
        let seeded_logs = (numbers.end - numbers.start) as usize;
        for (index, number) in numbers.enumerate() {
            let matches = self.lanes[(number % LANES) as usize].get_or_insert_with(|| {
                let lane = traffic::lane(&TRADERS, number);
                self.filter.matches(lane.token, &lane.topics())
            });
            if *matches {
                place(
                    &self.seeded.token_transfer(number).log(),
                    track.hash("tx", id, index as u32).into(),
                    index,
                    index,
                );
            }
        }
        let sent = self.eth.ledger.sent_in(id).iter().enumerate();
        // Passing over a seeded transfer costs a hundredth of making one.
        self.view.look_through((sent.len() + seeded_logs / 100) as u64);
        let logged = sent.filter_map(|(at, executed)| Some((at, &executed.tx, executed.log.as_ref()?)));
        for (logs_before, (at, tx, log)) in logged.enumerate() {
            if self.filter.matches(log.address, log.topics()) {
                place(log, tx.hash(), self.eth.traffic.count(height) + at, seeded_logs + logs_before);
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Limit {
    Range,
    Results,
}

/// One limit, as it stands for one provider.
struct Cap {
    limit: Limit,
    most: u64,
    /// The provider's quirk, if that set it.
    cause: Option<&'static str>,
}

impl Cap {
    fn new(limit: Limit, set: Option<NonZeroU64>, cause: &'static str, ceiling: u64) -> Self {
        let set = set.map(u64::from).filter(|&set| set <= ceiling);
        Self { limit, most: set.unwrap_or(ceiling), cause: set.map(|_| cause) }
    }

    /// Refuses a query for `from..=to` of which only the blocks through `fits` are within the limit, or lets a silent
    /// provider cut it short.
    fn exceeded(&self, view: &View, [from, to]: [u64; 2], fits: u64) -> Result<(), Failure> {
        let (quirks, most) = (view.quirks::<Quirks>(), self.most);
        self.cause.inspect(|cause| view.blame(cause));
        let hint = if quirks.logs_limit_hint == LimitHint::Asked { to } else { fits };
        if hint != fits {
            view.blame("logs_limit_hint");
        }
        Err(Failure::invalid_params(match (quirks.logs_limit_reply, self.limit) {
            (LimitReply::Silent, _) if self.cause.is_some() => return Ok(()),
            (LimitReply::Infura | LimitReply::Silent, Limit::Results) => {
                let range = format!("Try with this block range [{from:#X}, {hint:#X}].");
                let data = json!({ "from": format!("{from:#X}"), "limit": most, "to": format!("{hint:#X}") });
                return Err(
                    Failure::new(-32005, format!("query returned more than {most} results. {range}")).with_data(data)
                );
            }
            (LimitReply::Infura | LimitReply::Silent, Limit::Range) => {
                format!("range {} exceeds limit of {most}", to - from + 1)
            }
            (LimitReply::Reth, Limit::Results) => {
                format!("query exceeds max results {most}, retry with the range {from}-{hint}")
            }
            (LimitReply::Reth, Limit::Range) => format!("query exceeds max block range {most}"),
            (LimitReply::Alchemy, limit) => {
                let what = match limit {
                    Limit::Results => {
                        format!("Log response size exceeded. There is a cap of {most} logs in the response")
                    }
                    Limit::Range => format!("You can make eth_getLogs requests with up to a {most} block range"),
                };
                format!("{what}. Based on your parameters, this block range should work: [{from:#x}, {hint:#x}]")
            }
        }))
    }
}

/// The last block of a query up to `to` whose logs get past `logs_indexed_up_to`; `None` if none do.
fn indexed_through(view: &View, to: u64) -> Option<u64> {
    let quirks = view.quirks::<Quirks>();
    let Some(mark) = quirks.logs_indexed_up_to.filter(|&mark| to > mark) else { return Some(to) };
    view.blame("logs_indexed_up_to");
    (quirks.logs_lag_mode == LagMode::Partial).then_some(mark)
}

/// The logs that `responses` gives, as far as `logs_indexed_up_to` lets them through.
pub fn overridden_logs(view: &View, filter: &Value, mut logs: Value) -> Value {
    let height = |value: &Value| serde_json::from_value::<alloy_primitives::U64>(value.clone()).ok().map(|at| at.to());
    let to = height(&filter["toBlock"]).unwrap_or(view.tip.height);
    match (indexed_through(view, to), logs.as_array_mut()) {
        (Some(last), _) if last == to => {}
        (Some(last), Some(logs)) => logs.retain(|log| height(&log["blockNumber"]).is_some_and(|at| at <= last)),
        _ => logs = json!([]),
    }
    logs
}

impl Node<'_> {
    pub(super) fn get_logs(&self, filter: &LogFilter) -> Answer {
        let (view, quirks) = (self.view, self.view.quirks::<Quirks>());
        let (lineage, asked @ [from, to]) = self.span(filter)?;
        let mut last = to.min(view.tip.height);
        let range = Cap::new(Limit::Range, quirks.logs_max_range, "logs_max_range", MAX_RANGE);
        if to - from >= range.most {
            last = last.min(from + range.most - 1);
            range.exceeded(view, asked, from + range.most - 1)?;
        }
        let Some(indexed) = indexed_through(view, to) else { return reply([(); 0]) };

        let results = Cap::new(Limit::Results, quirks.logs_max_results, "logs_max_results", MAX_RESULTS);
        let heights = (from..=last.min(indexed)).inspect(|_| view.look_through(1));
        let heights = heights.filter(|&height| self.serves(height) && view.has_indexed(height));
        let (mut search, mut logs, mut count) = (Search::new(self.eth, view, &lineage, filter), Writer::new(), 0);
        logs.list(|out| {
            for height in heights {
                search.block(height, |log| {
                    count += 1;
                    if count <= results.most {
                        log.write(out);
                    }
                });
                if count > results.most {
                    return results.exceeded(view, asked, height.saturating_sub(1).max(from));
                }
            }
            Ok(())
        })?;
        Ok(logs.finish())
    }

    /// The lineage that a query is about, and its first and last heights.
    fn span(&self, filter: &LogFilter) -> Result<(Lineage, [u64; 2]), Failure> {
        let view = self.view;
        if let Some(hash) = filter.block_hash {
            let tip = self.resolve(Place::hash(hash))?.ok_or_else(|| refused("unknown block"))?;
            return Ok((tip.lineage, [tip.height; 2]));
        }
        let [from, to] = [filter.from, filter.to].map(|tag| self.height(tag.unwrap_or(Tag::Latest)));
        let is_beyond_head = from.max(to) > view.tip.height;
        if [filter.from, filter.to].contains(&Some(Tag::Pending)) {
            Err(refused("pending logs are not supported"))
        } else if from > to && (!is_beyond_head || matches!(filter.to, Some(Tag::Number(_)))) {
            Err(Failure::invalid_params("invalid block range params"))
        } else if is_beyond_head && view.quirks::<Quirks>().logs_beyond_head == BeyondHead::Error {
            Err(Failure::invalid_params("block range extends beyond current head block"))
        } else if from < view.earliest() {
            view.blame("earliest_block");
            Err(pruned_history())
        } else {
            if is_beyond_head {
                view.blame("logs_beyond_head");
            }
            Ok((view.tip.lineage.clone(), [from, to.max(from)]))
        }
    }
}
