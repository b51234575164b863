//! A transaction and its runs. A chain keeps each one for `history`, so it holds nothing that follows from the rest.

use std::borrow::Cow;
use std::sync::Arc;

use chainsim_engine::Millis;
use chainsim_engine::chain::{BlockId, Tip};
use nanosim::{
    Action, Address, Block, BlueprintId, Caller, Context, ContractId, Error, Event, Execution, Fee, LogEntry, Method,
    MethodKind, Receipt, Runner, Target, Transaction, Value, VertexId,
};
use smallvec::SmallVec;

/// All but its runs is fixed when it is sent.
pub(super) struct Sent {
    pub hash: VertexId,
    pub to: Arc<Destination>,
    pub args: Box<[Value]>,
    pub attached: Option<Box<Attachments>>,
    pub caller: Address,
    /// How many transactions its caller sent before.
    pub seqnum: u64,
    pub at: Millis,
    /// The chain's height at that time.
    pub height: u64,
    /// One for each branch that ran it, oldest first.
    pub runs: SmallVec<[Run; 1]>,
}

/// What many transactions have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Destination {
    pub contract: ContractId,
    pub blueprint: BlueprintId,
    pub method: String,
    /// The failure that its sender expects.
    pub fails: Option<String>,
}

pub(super) struct Attachments {
    pub actions: Vec<Action>,
    pub fees: Vec<Fee>,
}

impl Attachments {
    /// `None` if there are none.
    pub fn boxed(mut self) -> Option<Box<Self>> {
        self.actions.shrink_to_fit();
        self.fees.shrink_to_fit();
        (self.actions.len() + self.fees.len() > 0).then(|| self.into())
    }
}

pub(super) struct Run {
    pub block: BlockId,
    pub outcome: Result<Success, Error>,
}

pub(super) struct Success {
    method: Arc<Method>,
    /// `None` if it returned, emitted, logged and called nothing.
    effects: Option<Box<Effects>>,
}

struct Effects {
    value: Value,
    /// Empty if they are only the call's own start and end.
    entries: Box<[LogEntry]>,
    events: Box<[Event]>,
}

impl From<Receipt> for Success {
    fn from(Receipt { value, method, execution }: Receipt) -> Self {
        let is_plain = execution.entries.len() == 2 && method.kind == MethodKind::Public;
        let entries = if is_plain { &[][..] } else { &execution.entries };
        let any = !is_plain || value != Value::None || !execution.events.is_empty();
        let effects = || Effects { value, entries: entries.into(), events: execution.events[..].into() }.into();
        Self { method, effects: any.then(effects) }
    }
}

impl Run {
    fn effects(&self) -> Option<&Effects> {
        self.outcome.as_ref().ok()?.effects.as_deref()
    }

    /// What it returned, unless that is `None`.
    pub fn result(&self) -> Option<&Value> {
        self.effects().map(|effects| &effects.value).filter(|value| **value != Value::None)
    }

    pub fn events(&self) -> &[Event] {
        self.effects().map_or(&[], |effects| &effects.events)
    }

    /// Its log, unless that says no more than that it began and ended.
    pub fn kept_entries(&self) -> &[LogEntry] {
        match &self.outcome {
            Ok(_) => self.effects().map_or(&[], |effects| &effects.entries),
            // An invalid transaction has no execution, since no contract saw it.
            Err(error) => error.execution().map_or(&[], |execution| &execution.entries),
        }
    }

    /// If it succeeded, all the other contracts that it called, and perhaps its own.
    pub fn contracts(&self) -> impl Iterator<Item = ContractId> {
        self.effects().into_iter().flat_map(|effects| &effects.entries).filter_map(|entry| match entry {
            LogEntry::CallBegin { contract, .. } => Some(*contract),
            _ => None,
        })
    }
}

impl Sent {
    pub fn creates(&self) -> bool {
        self.to.contract.as_bytes() == self.hash.as_bytes()
    }

    pub fn actions(&self) -> &[Action] {
        self.attached.as_ref().map_or(&[], |attached| &attached.actions)
    }

    pub fn run_on(&self, tip: &Tip) -> Option<&Run> {
        self.runs.iter().rfind(|run| run.block.height <= tip.height && tip.lineage.contains(run.block))
    }

    pub fn run(&self, runner: &Runner, block: Block) -> nanosim::Result<Receipt> {
        let context = Context::new(Caller::Address(self.caller), block, self.hash);
        runner.submit(&Transaction {
            contract: self.to.contract,
            target: if self.creates() { Target::Create(self.to.blueprint) } else { Target::Method(&self.to.method) },
            args: self.args.to_vec().into(),
            context: Context { actions: self.actions().into(), ..context },
            fees: self.attached.as_ref().map_or(Vec::new(), |attached| attached.fees.clone()),
        })
    }

    /// The whole log of one of its runs.
    pub fn entries<'a>(&self, run: &'a Run) -> Cow<'a, [LogEntry]> {
        match (&run.outcome, run.kept_entries()) {
            (Ok(Success { method, .. }), []) => {
                let (contract, args, actions) = (self.to.contract, self.args.to_vec(), self.actions().into());
                let (kind, method) = (method.kind, method.name.clone());
                vec![LogEntry::CallBegin { contract, kind, method, args, actions }, LogEntry::CallEnd].into()
            }
            (_, kept) => kept.into(),
        }
    }

    /// What the runner gave for one of its runs, in a block of this time.
    pub fn receipt(&self, run: &Run, timestamp: u32) -> nanosim::Result<Receipt> {
        let method = run.outcome.as_ref().map_err(Error::clone)?.method.clone();
        let (entries, events) = (self.entries(run).into(), run.events().into());
        let execution =
            Execution { tx: self.hash, contract: self.to.contract, timestamp, entries, events, error: None };
        Ok(Receipt { value: run.result().cloned().into(), method, execution: execution.into() })
    }
}
