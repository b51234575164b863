//! The `debug` and `trace` add-ons. Nothing here calls anything else, so each trace is one frame.

use std::sync::Arc;

use alloy_consensus::Transaction;
use alloy_primitives::{Address, B256, Bytes};
use chainsim_engine::chain::{Answer, Failure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::blocks::not_found;
use super::calls::Unsigned;
use super::json::List;
use super::place::{Place, Tag};
use super::{Node, reply};
use crate::eth::block::Block;
use crate::eth::hex::{Hex, Quantity};
use crate::eth::refused;
use crate::eth::tx::{Effect, Executed, Halt, Message};

/// `trace_filter` spans at most so many blocks, as in reth.
const MAX_FILTER_RANGE: u64 = 100;

#[derive(Deserialize)]
#[serde(expecting = "a trace config object")]
pub struct Config {
    tracer: Option<String>,
}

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

struct Frame {
    message: Message,
    created: Option<Address>,
    gas: u64,
    gas_used: u64,
    output: Result<Bytes, Halt>,
}

impl From<&Executed> for Frame {
    fn from(Executed { tx, gas_used, output, .. }: &Executed) -> Self {
        let (message, created) = (tx.message(), tx.created_contract());
        Self { message, created, gas: tx.signed.gas_limit(), gas_used: *gas_used, output: output.clone() }
    }
}

impl Frame {
    fn returned(&self) -> Bytes {
        match &self.output {
            Ok(output) => output.clone(),
            Err(Halt::Reverted(revert)) => revert.output(),
            Err(Halt::OutOfGas) => Bytes::new(),
        }
    }

    /// As geth's tracers give it.
    fn debug(&self, config: Option<&Config>) -> Result<Value, Failure> {
        let Self { message: Message { from, to, value, input }, created, gas, gas_used, output } = self;
        match config.and_then(|config| config.tracer.as_deref()) {
            None | Some("") => Ok(
                json!({ "gas": gas_used, "failed": output.is_err(), "returnValue": self.returned(), "structLogs": [] }),
            ),
            Some("callTracer") => {
                let mut frame = json!({
                    "type": if to.is_some() { "CALL" } else { "CREATE" }, "from": from, "to": to.or(*created),
                    "value": value, "gas": Quantity(gas), "gasUsed": Quantity(gas_used), "input": input,
                    "output": self.returned(),
                });
                if let Err(halt) = output {
                    frame["error"] =
                        if matches!(halt, Halt::OutOfGas) { "out of gas" } else { "execution reverted" }.into();
                }
                Ok(frame)
            }
            Some(_) => Err(refused("tracer not found: there is only callTracer, and the default")),
        }
    }

    /// As the `trace` methods give it.
    fn flat(&self) -> Value {
        let Self { message: Message { from, to, value, input }, created, gas, gas_used, output } = self;
        let (gas, gas_used) = (Quantity(gas), Quantity(gas_used));
        let mut trace = match to {
            Some(to) => json!({
                "type": "call",
                "action": { "callType": "call", "from": from, "to": to, "value": value, "gas": gas, "input": input },
                "result": { "gasUsed": gas_used, "output": self.returned() },
            }),
            None => json!({
                "type": "create",
                "action": { "creationMethod": "create", "from": from, "value": value, "gas": gas, "init": input },
                "result": { "gasUsed": gas_used, "address": created, "code": "0x" },
            }),
        };
        if let Err(halt) = output {
            trace["error"] = if matches!(halt, Halt::OutOfGas) { "Out of gas" } else { "Reverted" }.into();
        }
        (trace["subtraces"], trace["traceAddress"]) = (json!(0), json!([]));
        trace
    }

    fn replay(&self) -> Value {
        json!({ "output": self.returned(), "stateDiff": null, "trace": [self.flat()], "vmTrace": null })
    }
}

fn placed(block: &Block, index: usize) -> Value {
    let mut trace = Frame::from(&block.txs[index]).flat();
    (trace["blockHash"], trace["blockNumber"]) = (json!(block.hash), json!(block.id.height));
    (trace["transactionHash"], trace["transactionPosition"]) = (json!(block.txs[index].tx.hash()), json!(index));
    trace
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

    pub(super) fn debug_block(&mut self, place: Place, config: Option<Config>) -> Answer {
        let (block, mut traces) = (self.traceable(place)?.ok_or_else(|| not_found(place))?, List::default());
        for executed in &block.txs {
            traces.push(
                &json!({ "txHash": executed.tx.hash(), "result": Frame::from(executed).debug(config.as_ref())? }),
            );
        }
        Ok(traces.finish())
    }

    pub(super) fn debug_transaction(&mut self, hash: B256, config: Option<Config>) -> Answer {
        reply(self.frame_of_tx(hash)?.debug(config.as_ref())?)
    }

    pub(super) fn debug_call(&self, unsigned: &Unsigned, place: Place, config: Option<Config>) -> Answer {
        reply(self.frame_of_call(unsigned, place)?.debug(config.as_ref())?)
    }

    pub(super) fn trace_block(&mut self, place: Place) -> Answer {
        let traces = |block: Arc<Block>| (0..block.txs.len()).map(|index| placed(&block, index)).collect::<Vec<_>>();
        reply(self.traceable(place)?.map(traces))
    }

    pub(super) fn trace_transaction(&mut self, hash: B256) -> Result<Option<Value>, Failure> {
        Ok(self.traceable_tx(hash)?.map(|(block, index)| placed(&block, index)))
    }

    pub(super) fn trace_filter(&mut self, filter: TraceFilter) -> Answer {
        let [from, to] =
            [filter.from_block, filter.to_block].map(|tag| self.height(tag.map_or(Tag::Latest, |tag| tag.0)));
        if to.checked_sub(from).is_none_or(|span| span >= MAX_FILTER_RANGE) {
            return Err(Failure::invalid_params(format!("the block range holds from 1 to {MAX_FILTER_RANGE} blocks")));
        }
        let allows = |choices: &Option<Vec<Hex<Address>>>, account: Option<Address>| {
            let choices = choices.as_deref().unwrap_or_default();
            choices.is_empty() || choices.iter().any(|choice| Some(choice.0) == account)
        };
        let mut found = Vec::new();
        for place in (from..=to).map(|height| Place::Tag(Tag::Number(height))) {
            let block = self.traceable(place)?.ok_or_else(|| not_found(place))?;
            for (index, Executed { tx, .. }) in block.txs.iter().enumerate() {
                if allows(&filter.from_address, Some(tx.from)) && allows(&filter.to_address, tx.signed.to()) {
                    found.push((block.clone(), index));
                }
            }
        }
        let mut traces = List::default();
        let page = found.iter().skip(filter.after.unwrap_or(0)).take(filter.count.unwrap_or(usize::MAX));
        page.for_each(|(block, index)| traces.push(&placed(block, *index)));
        Ok(traces.finish())
    }

    pub(super) fn trace_call(&self, unsigned: &Unsigned, place: Place) -> Answer {
        reply(self.frame_of_call(unsigned, place)?.replay())
    }

    pub(super) fn replay_transaction(&mut self, hash: B256) -> Answer {
        reply(self.frame_of_tx(hash)?.replay())
    }

    pub(super) fn replay_block(&mut self, place: Place) -> Answer {
        let replay = |executed: &Executed| {
            let mut replay = Frame::from(executed).replay();
            replay["transactionHash"] = json!(executed.tx.hash());
            replay
        };
        reply(self.traceable(place)?.map(|block| block.txs.iter().map(replay).collect::<Vec<_>>()))
    }
}
