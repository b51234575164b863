//! One call, as each family of tracers gives it. Nothing here calls anything else, so a trace is a single frame.

use alloy_consensus::Transaction;
use alloy_primitives::{Address, Bytes};
use chainsim_engine::chain::Failure;
use serde::Deserialize;

use super::writer::Writer;
use crate::eth::block::Block;
use crate::eth::refused;
use crate::eth::tx::{Executed, Halt, Message};

#[derive(Deserialize)]
#[serde(expecting = "a trace config object")]
pub struct Config {
    tracer: Option<String>,
}

/// geth's tracers.
#[derive(Clone, Copy)]
pub enum Tracer {
    Opcodes,
    Calls,
}

impl Tracer {
    pub fn chosen(config: Option<Config>) -> Result<Self, Failure> {
        match config.and_then(|config| config.tracer).as_deref() {
            None | Some("") => Ok(Self::Opcodes),
            Some("callTracer") => Ok(Self::Calls),
            Some(_) => Err(refused("tracer not found: there is only callTracer, and the default")),
        }
    }
}

pub struct Frame {
    pub message: Message,
    pub created: Option<Address>,
    pub gas: u64,
    pub gas_used: u64,
    pub output: Result<Bytes, Halt>,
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

    /// `input` is the name of the field that holds the input.
    fn action(&self, out: &mut Writer, input: &'static str) {
        out.key("from").hex(self.message.from);
        out.key("value").amount(self.message.value);
        out.key("gas").quantity(self.gas);
        out.key(input).hex(&self.message.input);
    }

    fn error(&self, out: &mut Writer, out_of_gas: &str, reverted: &str) {
        if let Err(halt) = self.output {
            out.key("error").value(if matches!(halt, Halt::OutOfGas) { out_of_gas } else { reverted });
        }
    }

    /// As the `debug` methods give it.
    pub fn debug(&self, out: &mut Writer, tracer: Tracer) {
        out.object(|out| match tracer {
            Tracer::Opcodes => {
                out.key("gas").value(self.gas_used);
                out.key("failed").value(self.output.is_err());
                out.key("returnValue").hex(self.returned());
                out.key("structLogs").list(|_| ());
            }
            Tracer::Calls => {
                out.key("type").value(if self.created.is_some() { "CREATE" } else { "CALL" });
                out.key("to").value(self.message.to.or(self.created));
                self.action(out, "input");
                out.key("gasUsed").quantity(self.gas_used);
                out.key("output").hex(self.returned());
                self.error(out, "out of gas", "execution reverted");
            }
        });
    }

    /// Its fields as the `trace` methods give them.
    fn flat(&self, out: &mut Writer) {
        out.key("type").value(if self.created.is_some() { "create" } else { "call" });
        out.key("action").object(|out| match self.message.to {
            Some(to) => self.action(out.key("callType").value("call").key("to").hex(to), "input"),
            None => self.action(out.key("creationMethod").value("create"), "init"),
        });
        out.key("result").object(|out| {
            out.key("gasUsed").quantity(self.gas_used);
            match self.created {
                Some(created) => out.key("address").hex(created).key("code").hex([]),
                None => out.key("output").hex(self.returned()),
            };
        });
        self.error(out, "Out of gas", "Reverted");
        out.key("subtraces").value(0);
        out.key("traceAddress").list(|_| ());
    }

    /// The fields of a replay.
    pub fn replay(&self, out: &mut Writer) {
        out.key("output").hex(self.returned());
        out.key("trace").list(|out| out.object(|out| self.flat(out)));
        out.key("stateDiff").value(());
        out.key("vmTrace").value(());
    }
}

/// A mined transaction's trace, with where it is.
pub fn placed(out: &mut Writer, block: &Block, index: usize) {
    out.object(|out| {
        Frame::from(&block.txs[index]).flat(out);
        out.key("blockHash").hex(block.hash);
        out.key("blockNumber").value(block.id.height);
        out.key("transactionHash").hex(block.txs[index].tx.hash());
        out.key("transactionPosition").value(index);
    });
}
