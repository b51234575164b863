//! What running code may ask of the chain.

use super::Runner;
use super::machine::{Frame, Machine};
use crate::{
    Balance, BlueprintId, ContractId, ErrorKind, Event, HTR, Int, Level, LogEntry, NewToken, Result, Rng, TokenUid,
    TokenVersion,
};

const MAX_EVENT_BYTES: usize = 1024;

/// One call's access to its contract's storage and to the chain. It stops working when the call ends.
#[derive(Clone)]
pub struct Env {
    pub(super) runner: Runner,
    contract: ContractId,
    /// See [`Contract::number`](crate::state::Contract::number).
    pub(super) number: u32,
    pub(super) access: Access,
}

#[derive(Clone, Copy)]
pub(super) enum Access {
    Call { serial: u64 },
    Outside { writable: bool },
}

impl Env {
    pub(super) fn inside(runner: &Runner, frame: &Frame, number: u32) -> Self {
        Self { runner: runner.clone(), contract: frame.contract, number, access: Access::Call { serial: frame.serial } }
    }

    pub(super) fn outside(runner: &Runner, contract: ContractId, writable: bool) -> Result<Self> {
        let number = runner.read(|state| state.contract(contract).map(|contract| contract.number))?;
        Ok(Self { runner: runner.clone(), contract, number, access: Access::Outside { writable } })
    }

    /// False for one from [`Runner::inspect`] or [`Runner::tamper`].
    pub fn is_in_call(&self) -> bool {
        matches!(self.access, Access::Call { .. })
    }

    /// True for one from [`Runner::inspect`].
    pub fn is_read_only(&self) -> bool {
        matches!(self.access, Access::Outside { writable: false })
    }

    pub(super) fn frame(&self, machine: &Machine) -> Result<Frame> {
        match (self.access, machine.tx.stack.last()) {
            (Access::Call { serial }, Some(frame)) if frame.serial == serial => Ok(*frame),
            _ => ErrorKind::Misuse.fail("this works only in the contract call that is running"),
        }
    }

    pub(super) fn with_frame<T>(&self, work: impl FnOnce(&mut Machine, &Frame) -> Result<T>) -> Result<T> {
        let mut machine = self.runner.0.lock();
        let frame = self.frame(&machine)?;
        work(&mut machine, &frame)
    }

    pub(super) fn with_public_frame<T>(
        &self,
        syscall: &str,
        work: impl FnOnce(&mut Machine, &Frame) -> Result<T>,
    ) -> Result<T> {
        self.with_frame(|machine, frame| match frame.is_view {
            true => ErrorKind::ViewMethod.fail(format!("@view method cannot call `syscall.{syscall}`")),
            false => work(machine, frame),
        })
    }

    /// Fails in a view, naming `syscall`.
    pub fn check_public(&self, syscall: &str) -> Result<()> {
        self.with_public_frame(syscall, |_, _| Ok(()))
    }

    pub fn contract(&self) -> ContractId {
        self.contract
    }

    /// The blueprint whose code is running: not the contract's own in a proxy call.
    pub fn code(&self) -> Result<BlueprintId> {
        match self.access {
            Access::Call { .. } => self.with_frame(|_, frame| Ok(frame.code)),
            Access::Outside { .. } => self.blueprint_of(self.contract),
        }
    }

    pub fn blueprint_of(&self, contract: ContractId) -> Result<BlueprintId> {
        self.runner.read(|state| state.blueprint_of(contract))
    }

    /// Includes this call's actions.
    pub fn balance(&self, token: TokenUid) -> Result<Balance> {
        self.balance_of(self.contract, token)
    }

    pub fn balance_of(&self, contract: ContractId, token: TokenUid) -> Result<Balance> {
        self.runner.read(|state| state.balance(contract, token))
    }

    pub fn balance_before_call(&self, token: TokenUid) -> Result<Balance> {
        self.with_frame(|machine, frame| {
            let mut since_entry = machine.tx.old_balances[frame.balance_mark..].iter();
            match since_entry.find(|old| (old.0, old.1) == (self.contract, token)) {
                Some((_, _, old)) => Ok(old.unwrap_or_default()),
                None => machine.state.balance(self.contract, token),
            }
        })
    }

    /// Draws from this contract's stream. `draw` must not use this `Env`.
    pub fn random<T>(&self, draw: impl FnOnce(&mut Rng) -> T) -> Result<T> {
        self.with_public_frame("rng", |machine, _| Ok(draw(machine.rng(self.contract))))
    }

    pub fn emit(&self, data: &[u8]) -> Result<()> {
        self.with_public_frame("emit_event", |machine, _| {
            if data.len() > MAX_EVENT_BYTES {
                return ErrorKind::Fail
                    .fail(format!("event data cannot be larger than {MAX_EVENT_BYTES} bytes, is {}", data.len()));
            }
            let tx = &mut machine.tx;
            tx.events.push(Event { contract: tx.contract, emitter: self.contract, tx: tx.hash, data: data.to_vec() });
            Ok(())
        })
    }

    /// Outside a call the line goes nowhere.
    pub fn log(&self, level: Level, message: String, pairs: Vec<(String, String)>) {
        let mut machine = self.runner.0.lock();
        if self.frame(&machine).is_ok() {
            machine.tx.entries.push(LogEntry::Log { level, message, pairs });
        }
    }

    pub fn mint(&self, token: TokenUid, amount: Int, paid_in: TokenUid) -> Result<()> {
        self.with_public_frame("mint_tokens", |machine, _| {
            check_positive(amount)?;
            machine.check_authority(self.contract, token, true, false, ErrorKind::InvalidSyscall)?;
            self.change_supply(machine, token, amount, paid_in)
        })
    }

    pub fn melt(&self, token: TokenUid, amount: Int, paid_in: TokenUid) -> Result<()> {
        self.with_public_frame("melt_tokens", |machine, _| {
            check_positive(amount)?;
            machine.check_authority(self.contract, token, false, true, ErrorKind::InvalidSyscall)?;
            self.change_supply(machine, token, -amount, paid_in)
        })
    }

    pub fn create_token(&self, new: NewToken) -> Result<TokenUid> {
        let syscall = if new.token.version == TokenVersion::Fee { "create_fee_token" } else { "create_deposit_token" };
        self.nested(self.with_public_frame(syscall, |machine, _| {
            check_positive(new.amount)?;
            new.token.check()?;
            let uid = self.contract.child_token(&new.salt, &new.token.symbol);
            machine.create_token(uid, new.token)?;
            machine.set_authority(self.contract, uid, new.can_mint, new.can_melt, true)?;
            self.change_supply(machine, uid, new.amount, new.paid_in).map(|()| uid)
        }))
    }

    fn change_supply(&self, machine: &mut Machine, token: TokenUid, change: Int, paid_in: TokenUid) -> Result<()> {
        let cost = machine.state.supply_cost(token, change, paid_in)?;
        machine.credit(self.contract, token, change)?;
        machine.credit(self.contract, paid_in, -cost)
    }

    pub fn revoke(&self, token: TokenUid, mint: bool, melt: bool) -> Result<()> {
        self.with_public_frame("revoke_authorities", |machine, _| {
            if token == HTR {
                return ErrorKind::InvalidSyscall.fail("cannot revoke authorities from HTR token");
            }
            if !(mint || melt) {
                return ErrorKind::Fail.fail("nothing to revoke: set revoke_mint or revoke_melt");
            }
            machine.check_authority(self.contract, token, mint, melt, ErrorKind::InvalidSyscall)?;
            machine.set_authority(self.contract, token, mint, melt, false)
        })
    }

    /// Later calls run the new code on the same storage.
    pub fn change_blueprint(&self, blueprint: BlueprintId) -> Result<()> {
        self.with_public_frame("change_blueprint", |machine, _| machine.change_blueprint(self.contract, blueprint))
    }
}

fn check_positive(amount: Int) -> Result<()> {
    if amount <= 0 {
        return ErrorKind::InvalidSyscall.fail(format!("token amount must be always positive. amount={amount}"));
    }
    Ok(())
}
