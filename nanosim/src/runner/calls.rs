//! One call from its first check to its last, and the calls that a contract makes.

use std::sync::Arc;

use super::machine::{Frame, Machine, check_not_initialize};
use super::{Env, Runner};
use crate::actions::check_no_negative_amount;
use crate::interface::INITIALIZE;
use crate::tokens::check_fee_amounts;
use crate::{
    Action, Args, Blueprint, BlueprintId, Call, Caller, Context, ContractId, Error, ErrorKind, Fee, Interface, Key,
    LogEntry, Method, MethodKind, Result, Value, check_action_list,
};

const MAX_DEPTH: usize = 100;
const MAX_CALLS: usize = 250;

/// A checked result, and the method that gave it.
type Returned = Result<(Value, Arc<Method>)>;

#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub contract: ContractId,
    /// Other code to run on the contract's storage, in a proxy call.
    pub code: Option<BlueprintId>,
    pub method: &'a str,
    pub args: &'a Args<'a>,
    /// `None` asks for a view.
    pub context: Option<&'a Context>,
    pub may_fall_back: bool,
}

/// What a contract attaches to a public call.
#[derive(Clone, Debug, Default)]
pub struct Outgoing {
    pub actions: Vec<Action>,
    pub fees: Vec<Fee>,
    pub forbid_fallback: bool,
}

struct Entered {
    blueprint: Arc<dyn Blueprint>,
    index: usize,
    args: Vec<Value>,
    frame: Frame,
    number: u32,
}

impl Runner {
    pub(super) fn run(&self, request: Request) -> Returned {
        self.run_checked(request).map_err(|error| error.within(self.0.lock().describe_call(&request)))
    }

    fn run_checked(&self, request: Request) -> Returned {
        let (Entered { blueprint, index, args, frame, number }, fuel) = {
            let mut machine = self.0.lock();
            (machine.enter(&request)?, machine.settings.fuel)
        };
        let outcome = blueprint.invoke(&Call {
            env: Env::inside(self, &frame, number),
            method: index,
            args: &args,
            requested: (request.method, request.args),
            context: request.context,
            fuel,
        });
        let interface = blueprint.interface();
        let method = &interface.methods()[index];
        let value = self.0.lock().leave(&frame, number, interface, method, outcome)?;
        match method.returns.normalize(&value) {
            Ok(value) => Ok((value, method.clone())),
            Err(error) => Err(error.prefixed(format_args!("result of `{}`", method.name)).into_contract_failure()),
        }
    }
}

impl Machine {
    fn enter(&mut self, request: &Request) -> Result<Entered> {
        let contract = self.state.contract(request.contract)?;
        let (number, code) = (contract.number, request.code.unwrap_or(contract.blueprint));
        let blueprint = self.blueprint(code)?.clone();
        let is_view = request.context.is_none();
        let kind = if is_view { MethodKind::View } else { MethodKind::Public };
        let index = blueprint.interface().resolve(request.method, kind, request.may_fall_back)?;
        let method = &blueprint.interface().methods()[index];
        let args = match method.kind {
            MethodKind::Fallback => Vec::new(),
            _ => method.bind(request.args).map_err(Error::into_contract_failure)?,
        };

        let tx = &mut self.tx;
        let may_reenter = is_view || request.code.is_some() || method.allow_reentrancy;
        if !may_reenter && tx.stack.iter().any(|frame| frame.contract == request.contract) {
            return ErrorKind::ForbiddenReentrancy.fail(format!("reentrancy is forbidden on method `{}`", method.name));
        }
        if tx.stack.len() >= MAX_DEPTH {
            return ErrorKind::Recursion.fail(format!("calls may nest at most {MAX_DEPTH} deep"));
        }
        if tx.calls >= MAX_CALLS {
            return ErrorKind::TooManyCalls.fail(format!("a transaction may make at most {MAX_CALLS} calls"));
        }
        tx.calls += 1;
        self.serial += 1;
        let frame = Frame {
            serial: self.serial,
            contract: request.contract,
            code,
            is_view,
            undo_mark: tx.undo.len(),
            balance_mark: tx.old_balances.len(),
        };
        let actions = request.context.map_or(&[][..], |context| &context.actions);
        tx.entries.push(LogEntry::CallBegin {
            contract: request.contract,
            kind,
            method: method.name.clone(),
            args: args.clone(),
            actions: actions.to_vec(),
        });

        if let Some(action) = actions.iter().find(|action| !method.allowed_actions.contains(&action.kind())) {
            return ErrorKind::ForbiddenAction.fail(format!(
                "action {} is forbidden on method `{}`",
                action.kind().name(),
                method.name
            ));
        }
        actions.iter().try_for_each(|action| self.apply(request.contract, action, true))?;
        self.tx.stack.push(frame);
        Ok(Entered { blueprint, index, args, frame, number })
    }

    fn leave(
        &mut self,
        frame: &Frame,
        number: u32,
        interface: &Interface,
        method: &Method,
        outcome: Result<Value>,
    ) -> Result<Value> {
        self.tx.stack.pop();
        let value = match (outcome, self.tx.failure.take()) {
            (Ok(value), None) => value,
            (Err(error), Some(nested)) => return Err(error.caused_by(nested).into_contract_failure()),
            (Err(error), None) | (Ok(_), Some(error)) => return Err(error.into_contract_failure()),
        };
        if frame.is_view && self.tx.undo.len() > frame.undo_mark {
            return ErrorKind::ViewMethod.fail("view methods cannot change the state");
        }
        self.check_balances(frame)?;
        if &*method.name == INITIALIZE {
            let names = interface.fields().iter().map(|(name, _)| name.as_str());
            let unset: Vec<_> =
                names.filter(|name| !self.state.storage.contains(&Key::new(number, name.as_bytes()))).collect();
            if !unset.is_empty() {
                return ErrorKind::Fail.fail(format!("Some fields were not initialized: {}", unset.join(", ")));
            }
        }
        self.tx.entries.push(LogEntry::CallEnd);
        Ok(value)
    }

    /// Such as `alice -> Vault#1.withdraw(5) with WITHDRAWAL 5 HTR`.
    fn describe_call(&self, request: &Request) -> String {
        let positional = request.args.positional.iter().map(|value| self.describe(value));
        let named = request.args.named.iter().map(|(name, value)| format!("{name}={}", self.describe(value)));
        let args: Vec<_> = positional.chain(named).collect();
        let caller = request.context.map(|context| format!("{} -> ", self.describe(&context.caller.into())));
        let code = request.code.map(|code| format!(" as {}", self.describe(&code.into())));
        let mut text = format!(
            "{}{}{}.{}({})",
            caller.unwrap_or_default(),
            self.describe(&request.contract.into()),
            code.unwrap_or_default(),
            request.method,
            args.join(", ")
        );
        for (index, action) in request.context.iter().flat_map(|context| &context.actions).enumerate() {
            let amount = action.amount().map(|amount| format!(" {amount}")).unwrap_or_default();
            let (joint, token) = (if index == 0 { " with" } else { "," }, self.describe(&action.token().into()));
            text += &format!("{joint} {}{amount} {token}", action.kind().name());
        }
        text
    }

    /// Takes the caller's side of a public call, and gives the callee's context.
    fn call_out(&mut self, frame: &Frame, outgoing: &Outgoing) -> Result<Context> {
        check_action_list(&outgoing.actions)?;
        check_no_negative_amount(&outgoing.actions)?;
        check_fee_amounts(&outgoing.fees)?;
        outgoing.actions.iter().try_for_each(|action| self.apply(frame.contract, action, false))?;
        self.check_balances(frame)?;
        outgoing.fees.iter().try_for_each(|fee| self.credit(frame.contract, fee.token, -fee.amount))?;
        let context = Context::new(Caller::Contract(frame.contract), self.tx.block, self.tx.hash);
        Ok(Context { actions: outgoing.actions.clone(), host: self.tx.host.clone(), ..context })
    }

    fn check_proxy(&self, frame: &Frame, code: BlueprintId) -> Result<()> {
        if code == self.state.blueprint_of(frame.contract)? {
            return ErrorKind::InvalidSyscall.fail("cannot call the same blueprint of the running contract");
        }
        if code == frame.code {
            return ErrorKind::InvalidSyscall.fail("cannot call the same blueprint of the running blueprint");
        }
        Ok(())
    }
}

fn check_not_itself(frame: &Frame, contract: ContractId) -> Result<()> {
    if frame.contract == contract { ErrorKind::InvalidContractId.fail("a contract cannot call itself") } else { Ok(()) }
}

impl Env {
    pub fn call_view(&self, contract: ContractId, method: &str, args: &Args) -> Returned {
        self.with_frame(|_, frame| check_not_itself(frame, contract))?;
        self.nested(self.runner.run(Request {
            contract,
            code: None,
            method,
            args,
            context: None,
            may_fall_back: false,
        }))
    }

    pub fn call_public(&self, contract: ContractId, method: &str, args: &Args, outgoing: &Outgoing) -> Returned {
        self.with_public_frame("call_public_method", |machine, frame| {
            check_not_initialize(method)?;
            check_not_itself(frame, contract)?;
            machine.check_callable(contract, method)
        })?;
        self.send(contract, None, method, args, outgoing)
    }

    /// Runs a view of another blueprint on this contract's storage.
    pub fn proxy_view(&self, code: BlueprintId, method: &str, args: &Args) -> Returned {
        self.with_frame(|machine, frame| machine.check_proxy(frame, code))?;
        let (contract, code) = (self.contract(), Some(code));
        self.nested(self.runner.run(Request { contract, code, method, args, context: None, may_fall_back: false }))
    }

    /// Runs a public method of another blueprint on this contract's storage, with this contract as its caller.
    pub fn proxy_public(&self, code: BlueprintId, method: &str, args: &Args, outgoing: &Outgoing) -> Returned {
        self.with_public_frame("proxy_call_public_method", |machine, frame| {
            check_not_initialize(method)?;
            machine.check_proxy(frame, code)
        })?;
        self.send(self.contract(), Some(code), method, args, outgoing)
    }

    /// Creates the contract [`ContractId::child`] names, and gives what its `initialize` returned.
    pub fn create_contract(&self, blueprint: BlueprintId, salt: &[u8], args: &Args, outgoing: &Outgoing) -> Returned {
        let child = self.contract().child(salt, blueprint);
        self.with_public_frame("create_contract", |machine, _| match salt {
            [] => ErrorKind::Fail.fail("invalid salt: it must not be empty"),
            _ => machine.create_contract(child, blueprint),
        })?;
        self.send(child, None, INITIALIZE, args, outgoing)
    }

    fn send(
        &self,
        contract: ContractId,
        code: Option<BlueprintId>,
        method: &str,
        args: &Args,
        outgoing: &Outgoing,
    ) -> Returned {
        let steps = || {
            let context = self.with_frame(|machine, frame| machine.call_out(frame, outgoing))?;
            let (context, may_fall_back) = (Some(&context), !outgoing.forbid_fallback);
            let returned = self.runner.run(Request { contract, code, method, args, context, may_fall_back })?;
            self.runner.read(|state| state.check_fee_total(&outgoing.actions, &outgoing.fees))?;
            Ok(returned)
        };
        self.nested(steps())
    }

    /// Dooms the transaction if `outcome` failed, since the failed step may have left changes behind.
    pub(super) fn nested<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| {
            let mut machine = self.runner.0.lock();
            if machine.tx.active && machine.tx.failure.is_none() {
                machine.tx.failure = Some(error.clone());
            }
        })
    }
}
