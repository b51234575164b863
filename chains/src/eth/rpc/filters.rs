//! Filters. Each lives on the one node that made it, until that node forgets it.

use std::collections::BTreeMap;

use alloy_primitives::B256;
use chainsim_engine::Millis;
use chainsim_engine::chain::{Answer, BlockId, Change, Failure, News, Payload, Tip};

use super::logs::{MAX_RANGE, MAX_RESULTS};
use super::subscriptions::Interest;
use super::writer::Writer;
use super::{Node, reply};
use crate::eth::quirks::Quirks;
use crate::eth::refused;

const MAX_FILTERS: usize = 10_000;

#[derive(Default)]
pub struct Filters {
    by_id: BTreeMap<String, Filter>,
    made: u64,
}

impl Filters {
    /// Ids go on from where they were, or a client that still polls an old filter would take a new one's changes.
    pub fn emptied(&self) -> Self {
        Self { by_id: BTreeMap::new(), made: self.made }
    }
}

pub struct Filter {
    node: (usize, usize),
    interest: Interest,
    /// The chain and the pool's revision as it last heard of them.
    heard: Tip,
    revision: u64,
    polled_at: Millis,
}

fn not_found() -> Failure {
    refused("filter not found")
}

impl Node<'_> {
    pub(super) fn new_filter(&mut self, interest: Interest) -> Answer {
        let (view, filters) = (self.view, &mut self.eth.filters);
        if filters.by_id.len() >= MAX_FILTERS {
            view.look_through(MAX_FILTERS as u64);
            let longest = view.quirks::<Quirks>().filter_timeout_ms.max(Quirks::FILTER_TIMEOUT_MS);
            filters.by_id.retain(|_, filter| view.now - filter.polled_at < longest);
        }
        if filters.by_id.len() >= MAX_FILTERS {
            return Err(refused(format!("a chain holds at most {MAX_FILTERS} filters")));
        }
        filters.made += 1;
        let bits = view.track.hash("filter", BlockId { height: filters.made, branch: 0 }, 0);
        let id = format!("{:#x}", u128::from_be_bytes(bits.as_chunks().0[0]));
        let (heard, revision) = (view.tip.clone(), self.eth.pool.revision());
        filters.by_id.insert(id.clone(), Filter { node: view.node, interest, heard, revision, polled_at: view.now });
        reply(id)
    }

    /// Removes a filter of this node's, and gives it unless it was already forgotten.
    pub(super) fn take_filter(&mut self, id: &str) -> Result<Filter, Failure> {
        let (view, filters) = (self.view, &mut self.eth.filters.by_id);
        let is_own = filters.get(id).is_some_and(|filter| filter.node == view.node);
        let filter = is_own.then(|| filters.remove(id)).flatten().ok_or_else(not_found)?;
        if view.now - filter.polled_at >= view.quirks::<Quirks>().filter_timeout_ms {
            view.blame("filter_timeout_ms");
            return Err(not_found());
        }
        Ok(filter)
    }

    pub(super) fn get_filter_logs(&mut self, id: &str) -> Answer {
        let filter = self.take_filter(id)?;
        let logs = if let Interest::Logs(logs) = &filter.interest { self.get_logs(logs) } else { Err(not_found()) };
        self.eth.filters.by_id.insert(id.into(), filter);
        logs
    }

    /// A filter that has fallen further behind than one query may reach is forgotten.
    pub(super) fn get_filter_changes(&mut self, id: &str) -> Answer {
        let (view, mut filter) = (self.view, self.take_filter(id)?);
        let follows_blocks = !matches!(filter.interest, Interest::Pending { .. });
        let change = follows_blocks.then(|| view.change_since(&filter.heard)).flatten();
        let blocks = change.map_or(0, Change::blocks);
        if blocks > MAX_RANGE || !(follows_blocks || self.eth.pool.remembers(filter.revision)) {
            return Err(not_found());
        }
        view.look_through(blocks);
        let mut changes = Vec::new();
        for news in change.into_iter().flat_map(Change::news).chain([News::Since(filter.revision)]) {
            let chain = if let News::Orphaned(_) = news { &filter.heard } else { &view.tip };
            match (&filter.interest, news) {
                (Interest::Heads, News::Block(at)) if view.has_block(at) => {
                    changes.push(Payload::json(&B256::from(view.hash(at))))
                }
                (interest, _) => changes.extend(self.events(interest, chain, news)),
            }
            if changes.len() as u64 > MAX_RESULTS {
                return Err(not_found());
            }
        }
        if let Some(change) = change {
            filter.heard = change.leads_to(&view.tip);
        }
        (filter.revision, filter.polled_at) = (self.eth.pool.revision(), view.now);
        self.eth.filters.by_id.insert(id.into(), filter);
        Ok(Writer::payload(|out| out.list(|out| changes.iter().for_each(|change| _ = out.encoded(change)))))
    }
}
