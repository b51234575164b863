//! Runs transactions, all or nothing.
//!
//! The state sits behind a lock that is never held while a blueprint runs, so a blueprint's host is free to
//! call back in, and to keep an [`Env`] in its own objects.

mod calls;
mod machine;
mod storage;
mod syscalls;

use std::sync::Arc;

use parking_lot::Mutex;

pub use self::calls::Outgoing;
use self::calls::Request;
use self::machine::Machine;
pub use self::storage::{End, Place};
pub use self::syscalls::Env;
use crate::actions::check_no_negative_amount;
use crate::ids::sha256;
use crate::interface::INITIALIZE;
use crate::tokens::check_fee_amounts;
use crate::{
    Action, Address, Args, Blueprint, BlueprintId, Caller, Context, ContractId, ErrorKind, Execution, Fee, Method,
    Result, State, Token, TokenUid, Value, check_action_list,
};

/// The most that one action of a transaction can encode.
const MAX_ACTION_AMOUNT: i128 = 1 << 63;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// See [`Call::fuel`](crate::Call::fuel).
    pub fuel: Option<u64>,
    /// Draws from one stream with this seed across all transactions, as the node's test runner does. Otherwise
    /// each transaction's stream follows from the state's seed, its block and its hash.
    pub shared_stream: Option<[u8; 32]>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { fuel: Some(1_000_000), shared_stream: None }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// Creates the contract, and runs its `initialize`.
    Create(BlueprintId),
    Method(&'a str),
}

/// It brings its own ids and block, so it can run again on another branch.
pub struct Transaction<'a> {
    pub contract: ContractId,
    pub target: Target<'a>,
    pub args: Args<'a>,
    pub context: Context,
    pub fees: Vec<Fee>,
}

#[derive(Clone, Debug)]
pub struct Receipt {
    pub value: Value,
    /// The method that ran, whose `returns` is the type of the value.
    pub method: Arc<Method>,
    pub execution: Arc<Execution>,
}

/// Blueprints and a state. A clone is another handle to the same ones; see [`Runner::fork`].
#[derive(Clone)]
pub struct Runner(Arc<Mutex<Machine>>);

impl Default for Runner {
    fn default() -> Self {
        Self::new(Settings::default())
    }
}

impl Runner {
    pub fn new(settings: Settings) -> Self {
        Self(Arc::new(Mutex::new(Machine::new(settings, State::default()))))
    }

    /// An independent runner over `state`, with this one's blueprints, labels and settings.
    pub fn fork(&self, state: State) -> Self {
        Self(Arc::new(Mutex::new(self.0.lock().fork(state))))
    }

    /// Becomes a copy of another runner, for the handles to this one to read.
    pub fn mirror(&self, other: &Self) -> Result<()> {
        let copy = {
            let other = other.0.lock();
            other.fork(other.state.clone())
        };
        let mut machine = self.0.lock();
        machine.check_idle()?;
        *machine = Machine { last: machine.last.take(), serial: machine.serial, ..copy };
        Ok(())
    }

    /// Refuses to put other code under an id that is taken, since live contracts would run it.
    pub fn register(&self, id: BlueprintId, blueprint: Arc<dyn Blueprint>) -> Result<()> {
        let mut machine = self.0.lock();
        if let Some(known) = machine.blueprints.get(&id).filter(|known| !Arc::ptr_eq(known, &blueprint)) {
            let (name, id) = (&known.interface().name, id.to_hex());
            return ErrorKind::Value.fail(format!(
                "a different blueprint called {name} already has the id {id}; give this one its own id"
            ));
        }
        machine.blueprints.insert(id, blueprint);
        Ok(())
    }

    /// Puts other code under an id on purpose.
    pub fn replace(&self, id: BlueprintId, blueprint: Arc<dyn Blueprint>) {
        let replaced = self.0.lock().blueprints.insert(id, blueprint);
        drop(replaced);
    }

    pub fn blueprint(&self, id: BlueprintId) -> Result<Arc<dyn Blueprint>> {
        self.0.lock().blueprint(id).cloned()
    }

    /// The blueprint that a contract runs now.
    pub fn blueprint_of(&self, contract: ContractId) -> Result<Arc<dyn Blueprint>> {
        self.blueprint(self.read(|state| state.blueprint_of(contract))?)
    }

    /// Has failures show `name` in place of an address or id.
    pub fn label(&self, id: &[u8], name: &str) {
        self.0.lock().labels.insert(id.into(), name.into());
    }

    pub fn label_of(&self, id: &[u8]) -> Option<Arc<str>> {
        self.0.lock().labels.get(id).cloned()
    }

    /// A value as failures show it.
    pub fn describe(&self, value: &Value) -> String {
        self.0.lock().describe(value)
    }

    /// Makes a token known, whatever its name.
    pub fn add_token(&self, uid: TokenUid, token: Token) -> Result<()> {
        self.edit(|state| {
            if state.token(uid).is_some() {
                return ErrorKind::TokenAlreadyExists.fail(format!("token {} already exists", token.name));
            }
            state.tokens.insert(uid, token.into());
            Ok(())
        })?
    }

    /// Seeds the random numbers of later transactions.
    pub fn set_seed(&self, seed: &[u8]) -> Result<()> {
        self.edit(|state| state.seed = sha256(&[seed]))
    }

    /// Looks at the state. `look` must not use this runner.
    pub fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.0.lock().state)
    }

    pub(crate) fn edit<T>(&self, change: impl FnOnce(&mut State) -> T) -> Result<T> {
        let mut machine = self.0.lock();
        machine.check_idle()?;
        Ok(change(&mut machine.state))
    }

    pub fn snapshot(&self) -> Result<State> {
        self.edit(|state| state.clone())
    }

    /// Each blueprint that the state's contracts use must be registered, with the same fields.
    pub fn restore(&self, state: &State) -> Result<()> {
        let mut machine = self.0.lock();
        machine.check_idle()?;
        for (id, needed) in &state.layouts {
            let fault = match machine.blueprints.get(id).map(|blueprint| blueprint.interface().layout()) {
                Some(layout) if layout == needed => continue,
                Some(layout) => format!("the registered one is {layout}"),
                None => "it is not registered".into(),
            };
            return ErrorKind::Snapshot.fail(format!("the snapshot needs the blueprint {needed}, but {fault}"));
        }
        machine.state = state.clone();
        machine.last = None;
        Ok(())
    }

    /// The log of the latest transaction or view.
    pub fn last_execution(&self) -> Option<Arc<Execution>> {
        self.0.lock().last.clone()
    }

    /// Takes a transaction that ran elsewhere as the latest.
    pub fn set_last_execution(&self, execution: Option<Arc<Execution>>) {
        self.0.lock().last = execution;
    }

    /// Reads a contract's storage from outside any call.
    pub fn inspect(&self, contract: ContractId) -> Result<Env> {
        Env::outside(self, contract, false)
    }

    /// Like [`Runner::inspect`], and may write.
    pub fn tamper(&self, contract: ContractId) -> Result<Env> {
        Env::outside(self, contract, true)
    }

    /// What the chain does with a transaction: verifies it, then runs it.
    pub fn submit(&self, tx: &Transaction) -> Result<Receipt> {
        self.read(|state| verify(state, tx))?;
        self.execute(tx)
    }

    /// Runs a transaction without verifying it, as the node's test runner does.
    pub fn execute(&self, tx: &Transaction) -> Result<Receipt> {
        let (contract, context) = (tx.contract, Some(&tx.context));
        self.transact(contract, context, || {
            let method = match tx.target {
                Target::Create(blueprint) => self.0.lock().create_contract(contract, blueprint).map(|()| INITIALIZE)?,
                Target::Method(method) => self.0.lock().check_callable(contract, method).map(|()| method)?,
            };
            check_no_negative_amount(&tx.context.actions)?;
            self.run(Request { contract, code: None, method, args: &tx.args, context, may_fall_back: true })
        })
    }

    pub fn view(&self, contract: ContractId, method: &str, args: &Args) -> Result<Receipt> {
        let request = Request { contract, code: None, method, args, context: None, may_fall_back: false };
        self.transact(contract, None, || self.run(request))
    }

    fn transact(
        &self,
        contract: ContractId,
        context: Option<&Context>,
        body: impl FnOnce() -> Result<(Value, Arc<Method>)>,
    ) -> Result<Receipt> {
        /// Undoes the transaction when a blueprint written in Rust panics.
        struct Unwind<'a>(&'a Runner);
        impl Drop for Unwind<'_> {
            fn drop(&mut self) {
                self.0.0.lock().finish(Some("the blueprint panicked".into()));
            }
        }

        self.0.lock().begin(contract, context)?;
        let unwind = Unwind(self);
        let outcome = body();
        std::mem::forget(unwind);
        let execution = self.0.lock().finish(outcome.as_ref().err().map(ToString::to_string));
        match outcome {
            Ok((value, method)) => Ok(Receipt { value, method, execution }),
            Err(error) => Err(error.during(execution)),
        }
    }
}

/// The checks that a transaction meets before any contract sees it.
fn verify(state: &State, tx: &Transaction) -> Result<()> {
    let actions = &tx.context.actions;
    match tx.context.caller {
        Caller::Address(address) if address.as_bytes().len() == Address::LEN => {}
        Caller::Contract(contract) if contract.as_bytes().len() == 32 => {}
        _ => return ErrorKind::InvalidContext.fail("a caller is an address of 25 bytes or a contract id of 32"),
    }
    check_action_list(actions)?;
    check_no_negative_amount(actions)?;
    for action in actions {
        let fault = match *action {
            _ if state.token(action.token()).is_none() => "no such token exists".into(),
            Action::Deposit { amount, .. } | Action::Withdrawal { amount, .. }
                if amount == 0 || amount > MAX_ACTION_AMOUNT =>
            {
                format!("the amount must be from 1 to 2^63, got {amount}")
            }
            Action::GrantAuthority { mint: false, melt: false, .. }
            | Action::AcquireAuthority { mint: false, melt: false, .. } => "it needs mint or melt".into(),
            _ => continue,
        };
        return ErrorKind::InvalidAction.fail(format!(
            "{} of token {}: {fault}",
            action.kind().name(),
            action.token().to_hex()
        ));
    }
    check_fee_amounts(&tx.fees)?;
    state.check_fee_total(actions, &tx.fees)
}
