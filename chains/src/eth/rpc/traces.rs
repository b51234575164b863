//! The `debug` and `trace` add-ons.

use std::collections::BTreeSet;
use std::sync::Arc;

use alloy_consensus::Transaction;
use alloy_primitives::{Address, B256};
use chainsim_engine::chain::{Answer, Failure, Payload};
use serde::Deserialize;

use super::Node;
use super::blocks::not_found;
use super::calls::Unsigned;
use super::frame::{Frame, Tracer, placed};
use super::place::{Place, Tag};
use super::writer::Writer;
use crate::eth::block::Block;
use crate::eth::hex::Hex;
use crate::eth::refused;
use crate::eth::tx::{Effect, Executed};

/// `trace_filter` spans at most so many blocks, as in reth.
const MAX_FILTER_RANGE: u64 = 100;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a filter object")]
pub struct TraceFilter {
    from_block: Option<Hex<Tag>>,
    to_block: Option<Hex<Tag>>,
    from_address: Option<Vec<Hex<Address>>>,
    to_address: Option<Vec<Hex<Address>>>,
    after: Option<usize>,
    count: Option<usize>,
}

fn list<T>(items: impl IntoIterator<Item = T>, write: impl Fn(&mut Writer, T)) -> Payload {
    Writer::payload(|out| out.list(|out| items.into_iter().for_each(|item| write(out, item))))
}

impl Node<'_> {
    /// A block, if the node has the state to run it again.
    fn traceable(&mut self, place: Place) -> Result<Option<Arc<Block>>, Failure> {
        self.block(place)?.map(|block| self.check_state(block.id.height).map(|()| block)).transpose()
    }

    fn traceable_tx(&mut self, hash: B256) -> Result<Option<(Arc<Block>, usize)>, Failure> {
        self.mined(hash).map(|found| self.check_state(found.0.id.height).map(|()| found)).transpose()
    }

    fn frame_of_tx(&mut self, hash: B256) -> Result<Frame, Failure> {
        let (block, index) = self.traceable_tx(hash)?.ok_or_else(|| refused("transaction not found"))?;
        Ok(Frame::from(&block.txs[index]))
    }

    fn frame_of_call(&self, unsigned: &Unsigned, place: Place) -> Result<Frame, Failure> {
        let (Effect { gas_used, output, .. }, message) = (self.simulate(unsigned, place)?, unsigned.message());
        let created = Some(message.from.create(self.nonce(message.from, place)?)).filter(|_| message.to.is_none());
        Ok(Frame { message, created, gas: unsigned.gas_limit(), gas_used, output })
    }

    pub(super) fn debug_block(&mut self, place: Place, tracer: Tracer) -> Answer {
        let block = self.traceable(place)?.ok_or_else(|| not_found(place))?;
        Ok(list(&block.txs, |out, executed| {
            out.object(|out| {
                Frame::from(executed).debug(out.key("txHash").hex(executed.tx.hash()).key("result"), tracer)
            });
        }))
    }

    pub(super) fn debug_transaction(&mut self, hash: B256, tracer: Tracer) -> Answer {
        self.frame_of_tx(hash).map(|frame| Writer::payload(|out| frame.debug(out, tracer)))
    }

    pub(super) fn debug_call(&self, unsigned: &Unsigned, place: Place, tracer: Tracer) -> Answer {
        self.frame_of_call(unsigned, place).map(|frame| Writer::payload(|out| frame.debug(out, tracer)))
    }

    pub(super) fn trace_block(&mut self, place: Place) -> Answer {
        let traces = |block: Arc<Block>| list(0..block.txs.len(), |out, index| placed(out, &block, index));
        Ok(self.traceable(place)?.map_or(Payload::NULL, traces))
    }

    pub(super) fn trace_transaction(&mut self, hash: B256) -> Answer {
        let traces = |found: (Arc<Block>, usize)| list([found], |out, (block, index)| placed(out, &block, index));
        Ok(self.traceable_tx(hash)?.map_or(Payload::NULL, traces))
    }

    /// `path` leads down from a transaction's own frame, which has none below it.
    pub(super) fn trace_get(&mut self, hash: B256, path: &[Hex<u64>]) -> Answer {
        let found = self.traceable_tx(hash)?.filter(|_| path.is_empty());
        Ok(found.map_or(Payload::NULL, |(block, index)| Writer::payload(|out| placed(out, &block, index))))
    }

    pub(super) fn trace_filter(&mut self, filter: TraceFilter) -> Answer {
        let [from, to] =
            [filter.from_block, filter.to_block].map(|tag| self.height(tag.map_or(Tag::Latest, |tag| tag.0)));
        if to.checked_sub(from).is_none_or(|span| span >= MAX_FILTER_RANGE) {
            return Err(Failure::invalid_params(format!("the block range holds from 1 to {MAX_FILTER_RANGE} blocks")));
        }
        let [senders, receivers] = [filter.from_address, filter.to_address]
            .map(|choices| choices.into_iter().flatten().map(|choice| Some(choice.0)).collect());
        let allows = |choices: &BTreeSet<_>, account: Option<Address>| choices.is_empty() || choices.contains(&account);
        let mut found = Vec::new();
        for place in (from..=to).map(|height| Place::Tag(Tag::Number(height))) {
            let block = self.traceable(place)?.ok_or_else(|| not_found(place))?;
            for (index, Executed { tx, .. }) in block.txs.iter().enumerate() {
                if allows(&senders, Some(tx.from)) && allows(&receivers, tx.signed.to()) {
                    found.push((block.clone(), index));
                }
            }
        }
        let page = found.iter().skip(filter.after.unwrap_or(0)).take(filter.count.unwrap_or(usize::MAX));
        Ok(list(page, |out, (block, index)| placed(out, block, *index)))
    }

    pub(super) fn trace_call(&self, unsigned: &Unsigned, place: Place) -> Answer {
        self.frame_of_call(unsigned, place).map(|frame| Writer::payload(|out| out.object(|out| frame.replay(out))))
    }

    pub(super) fn replay_transaction(&mut self, hash: B256) -> Answer {
        self.frame_of_tx(hash).map(|frame| Writer::payload(|out| out.object(|out| frame.replay(out))))
    }

    pub(super) fn replay_block(&mut self, place: Place) -> Answer {
        let replay = |out: &mut Writer, executed: &Executed| {
            out.object(|out| Frame::from(executed).replay(out.key("transactionHash").hex(executed.tx.hash())));
        };
        Ok(self.traceable(place)?.map_or(Payload::NULL, |block| list(&block.txs, replay)))
    }
}
