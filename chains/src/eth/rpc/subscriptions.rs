//! What a subscription hears of the chain's news. A filter hears the same, when it is polled.

use chainsim_engine::Call;
use chainsim_engine::chain::{Failure, News, Payload, Tip};

use super::Node;
use super::json::{self, PlacedLog, TxJson};
use super::log_filter::LogFilter;
use super::logs::Search;
use super::writer::Writer;
use crate::eth::block::Form;
use crate::params::Params;

pub enum Interest {
    Heads,
    Logs(LogFilter),
    Pending {
        full: bool,
    },
    /// A node here is never syncing, so there is nothing to hear.
    Syncing,
}

impl Interest {
    fn of(call: &Call) -> Result<Self, Failure> {
        if call.method != "eth_subscribe" {
            return Err(Failure::method_not_found(&call.method));
        }
        let params = Params::of(call)?;
        Ok(match params.required(0)? {
            "newHeads" => Self::Heads,
            "logs" => Self::Logs(params.optional(1)?.unwrap_or_default()),
            "newPendingTransactions" => Self::Pending { full: params.optional(1)?.unwrap_or(false) },
            "syncing" => Self::Syncing,
            other => return Err(Failure::new(-32601, format!("no {other:?} subscription in eth namespace"))),
        })
    }
}

impl Node<'_> {
    pub(in crate::eth) fn subscribe(&self, call: &Call) -> Result<(), Failure> {
        Interest::of(call).map(drop)
    }

    pub(in crate::eth) fn pushes(&mut self, call: &Call, news: News) -> Vec<Payload> {
        match (Interest::of(call), news) {
            (Ok(Interest::Heads), News::Block(height)) if self.view.has_block(height) => {
                vec![json::block(&self.block_at(height), Form::Header)]
            }
            (Ok(interest), _) => self.events(&interest, &self.view.tip, news),
            (Err(_), _) => Vec::new(),
        }
    }

    /// The logs or the transactions that some news of `chain` holds.
    pub(super) fn events(&self, interest: &Interest, chain: &Tip, news: News) -> Vec<Payload> {
        let mut events = Vec::new();
        match (interest, news) {
            (Interest::Logs(filter), News::Block(height) | News::Orphaned(height))
                if filter.spans(height) && self.view.has_block(height.min(self.view.tip.height)) =>
            {
                let removed = news == News::Orphaned(height);
                let mut search = Search::new(self.eth, self.view, &chain.lineage, filter);
                search.block(height, |log| events.push(Writer::payload(|out| PlacedLog { removed, ..log }.write(out))));
            }
            (Interest::Pending { full }, News::Since(revision)) => {
                events.extend(self.eth.pool.since(revision).map(|tx| match full {
                    true => Payload::json(&TxJson::pending(tx)),
                    false => Payload::json(&tx.hash()),
                }));
            }
            _ => {}
        }
        events
    }
}
