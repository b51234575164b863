//! The state under change: every write goes through a journal that can undo it.

use std::sync::Arc;

use imbl::OrdMap;

use super::Settings;
use crate::ids::sha256;
use crate::interface::INITIALIZE;
use crate::state::{Contract, Map, no_such_contract};
use crate::store::Entry;
use crate::{
    Action, Balance, Block, Blueprint, BlueprintId, Bytes, Context, ContractId, Error, ErrorKind, Event, Execution,
    Host, Int, Key, LogEntry, Result, Rng, State, Token, TokenUid, Value, VertexId,
};

pub(super) struct Machine {
    pub settings: Settings,
    pub blueprints: Map<BlueprintId, Arc<dyn Blueprint>>,
    pub labels: Map<Bytes, Arc<str>>,
    pub state: State,
    pub last: Option<Arc<Execution>>,
    /// Counts all calls ever, to tell a running one from one that has ended.
    pub serial: u64,
    pub tx: Running,
    pub streams: Option<Streams>,
}

/// The transaction or view in progress. It is reused, to keep its buffers.
#[derive(Default)]
pub(super) struct Running {
    pub active: bool,
    pub contract: ContractId,
    pub hash: VertexId,
    pub block: Block,
    pub host: Option<Host>,
    pub stack: Vec<Frame>,
    pub calls: usize,
    pub entries: Vec<LogEntry>,
    pub events: Vec<Event>,
    /// A nested call's failure. The chain has no `try`, so nothing may swallow it.
    pub failure: Option<Error>,
    pub undo: Vec<Undo>,
    pub old_balances: Vec<(ContractId, TokenUid, Option<Balance>)>,
}

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub serial: u64,
    pub contract: ContractId,
    pub code: BlueprintId,
    pub is_view: bool,
    /// The lengths of the two journals at entry.
    pub undo_mark: usize,
    pub balance_mark: usize,
}

pub(super) enum Undo {
    Storage(Key, Option<Entry>),
    Contract(ContractId),
    Blueprint(ContractId, BlueprintId),
    Layout(BlueprintId),
    Token(TokenUid),
}

pub(super) struct Streams {
    root: Rng,
    by_contract: OrdMap<ContractId, Rng>,
}

impl Machine {
    pub fn new(settings: Settings, state: State) -> Self {
        let (blueprints, labels) = (Map::default(), Map::default());
        Self { settings, blueprints, labels, state, last: None, serial: 0, tx: Running::default(), streams: None }
    }

    /// The same blueprints, labels and settings, over another state.
    pub fn fork(&self, state: State) -> Self {
        Self { blueprints: self.blueprints.clone(), labels: self.labels.clone(), ..Self::new(self.settings, state) }
    }

    pub fn check_idle(&self) -> Result<()> {
        if self.tx.active { ErrorKind::Misuse.fail("the simulator is in the middle of a call") } else { Ok(()) }
    }

    pub fn begin(&mut self, contract: ContractId, context: Option<&Context>) -> Result<()> {
        self.check_idle()?;
        let tx = &mut self.tx;
        (tx.active, tx.contract, tx.calls) = (true, contract, 0);
        (tx.hash, tx.block, tx.host) = match context {
            Some(context) => (context.tx, context.block, context.host.clone()),
            None => (VertexId::default(), self.state.block, None),
        };
        Ok(())
    }

    /// Keeps the transaction's changes, or undoes them if it has an error.
    pub fn finish(&mut self, error: Option<String>) -> Arc<Execution> {
        if error.is_some() {
            self.roll_back();
        }
        if self.settings.shared_stream.is_none() {
            self.streams = None;
        }
        let tx = &mut self.tx;
        tx.active = false;
        tx.failure = None;
        tx.stack.clear();
        tx.undo.clear();
        tx.old_balances.clear();
        let (entries, events) = (std::mem::take(&mut tx.entries), std::mem::take(&mut tx.events));
        let timestamp = tx.block.timestamp;
        let execution = Arc::new(Execution { tx: tx.hash, contract: tx.contract, timestamp, entries, events, error });
        self.state.events.extend(execution.events.iter().cloned().map(Arc::new));
        let is_view = tx.hash == VertexId::default();
        if !is_view && execution.entries.iter().any(|entry| matches!(entry, LogEntry::Log { .. })) {
            self.state.logs.push_back(execution.clone());
        }
        self.last = Some(execution.clone());
        execution
    }

    fn roll_back(&mut self) {
        let state = &mut self.state;
        self.tx.events.clear();
        for (id, token, old) in self.tx.old_balances.drain(..).rev() {
            if let Some(contract) = state.contracts.get_mut(&id) {
                match old {
                    Some(old) => contract.balances.insert(token, old),
                    None => contract.balances.remove(&token),
                };
            }
        }
        for undo in self.tx.undo.drain(..).rev() {
            match undo {
                Undo::Storage(key, old) => state.storage.set(&key, old),
                Undo::Contract(id) => drop(state.contracts.remove(&id)),
                Undo::Blueprint(id, old) => state.contracts.get_mut(&id).into_iter().for_each(|c| c.blueprint = old),
                Undo::Layout(id) => drop(state.layouts.remove(&id)),
                Undo::Token(uid) => drop(state.tokens.remove(&uid)),
            }
        }
    }

    pub fn blueprint(&self, id: BlueprintId) -> Result<&Arc<dyn Blueprint>> {
        let missing = || ErrorKind::BlueprintDoesNotExist.error(format!("no blueprint {} is registered", id.to_hex()));
        self.blueprints.get(&id).ok_or_else(missing)
    }

    pub fn check_callable(&self, contract: ContractId, method: &str) -> Result<()> {
        check_not_initialize(method)?;
        if !self.state.has_contract(contract) {
            return ErrorKind::Uninitialized.fail(format!("cannot call uninitialized contract {}", contract.to_hex()));
        }
        Ok(())
    }

    pub fn create_contract(&mut self, id: ContractId, blueprint: BlueprintId) -> Result<()> {
        if self.state.has_contract(id) {
            return ErrorKind::AlreadyInitialized
                .fail(format!("contract {} already exists", self.describe(&id.into())));
        }
        let number = self.state.contracts.len() as u32 + 1;
        self.state.contracts.insert(id, Contract { number, blueprint, balances: OrdMap::new() });
        self.tx.undo.push(Undo::Contract(id));
        // An unknown blueprint fails later, at the lookup of `initialize`, to keep the chain's order of checks.
        self.note_layout(blueprint);
        Ok(())
    }

    pub fn change_blueprint(&mut self, id: ContractId, blueprint: BlueprintId) -> Result<()> {
        self.blueprint(blueprint)?;
        self.note_layout(blueprint);
        let contract = self.state.contracts.get_mut(&id).ok_or_else(|| no_such_contract(id))?;
        self.tx.undo.push(Undo::Blueprint(id, std::mem::replace(&mut contract.blueprint, blueprint)));
        Ok(())
    }

    fn note_layout(&mut self, id: BlueprintId) {
        if let Some(blueprint) = self.blueprints.get(&id)
            && !self.state.layouts.contains_key(&id)
        {
            self.state.layouts.insert(id, blueprint.interface().layout().clone());
            self.tx.undo.push(Undo::Layout(id));
        }
    }

    pub fn create_token(&mut self, uid: TokenUid, token: Token) -> Result<()> {
        if self.state.token(uid).is_some() {
            return ErrorKind::TokenAlreadyExists.fail(format!("token {} already exists", token.symbol));
        }
        self.state.tokens.insert(uid, token.into());
        self.tx.undo.push(Undo::Token(uid));
        Ok(())
    }

    /// Writes or deletes, and says whether the key was there.
    pub fn store(&mut self, key: &Key, value: Option<&[u8]>) -> bool {
        let old = self.state.storage.entry(key).cloned();
        self.state.storage.set(key, value.map(|value| Entry::new(key, value)));
        let existed = old.is_some();
        if self.tx.active {
            self.tx.undo.push(Undo::Storage(key.clone(), old));
        }
        existed
    }

    fn change_balance(&mut self, id: ContractId, token: TokenUid, change: impl FnOnce(&mut Balance)) -> Result<()> {
        let balances = &mut self.state.contracts.get_mut(&id).ok_or_else(|| no_such_contract(id))?.balances;
        let mut balance = balances.get(&token).copied().unwrap_or_default();
        change(&mut balance);
        self.tx.old_balances.push((id, token, balances.insert(token, balance)));
        if balance.value.unsigned_abs() >> 224u32 != 0 {
            return ErrorKind::Fail.fail(format!("the balance of {} is out of range", self.describe(&token.into())));
        }
        Ok(())
    }

    pub fn credit(&mut self, id: ContractId, token: TokenUid, amount: Int) -> Result<()> {
        self.change_balance(id, token, |balance| balance.value = balance.value.saturating_add(amount))
    }

    /// Sets the authorities named by `mint` and `melt` to `held`.
    pub fn set_authority(&mut self, id: ContractId, token: TokenUid, mint: bool, melt: bool, held: bool) -> Result<()> {
        self.change_balance(id, token, |balance| {
            balance.can_mint = if mint { held } else { balance.can_mint };
            balance.can_melt = if melt { held } else { balance.can_melt };
        })
    }

    pub fn check_authority(
        &self,
        id: ContractId,
        token: TokenUid,
        mint: bool,
        melt: bool,
        kind: ErrorKind,
    ) -> Result<()> {
        let balance = self.state.balance(id, token)?;
        let lacking = match (mint && !balance.can_mint, melt && !balance.can_melt) {
            (true, _) => "mint",
            (_, true) => "melt",
            _ => return Ok(()),
        };
        kind.fail(format!(
            "contract {} cannot {lacking} {} tokens",
            self.describe(&id.into()),
            self.describe(&token.into())
        ))
    }

    /// Applies one side of an action: the callee's, or the caller's.
    pub fn apply(&mut self, id: ContractId, action: &Action, is_callee: bool) -> Result<()> {
        let receives = is_callee == matches!(action, Action::Deposit { .. } | Action::GrantAuthority { .. });
        match *action {
            Action::Deposit { token, amount } | Action::Withdrawal { token, amount } => {
                self.credit(id, token, if receives { amount } else { amount.saturating_neg() })
            }
            Action::GrantAuthority { token, mint, melt } | Action::AcquireAuthority { token, mint, melt } => {
                if is_callee && !(mint || melt) {
                    return ErrorKind::Fail.fail("an authority action needs mint or melt");
                }
                match receives {
                    true => self.set_authority(id, token, mint, melt, true),
                    false => self.check_authority(id, token, mint, melt, ErrorKind::InvalidAction),
                }
            }
        }
    }

    /// No balance that the frame's contract has touched since its entry may be negative.
    pub fn check_balances(&self, frame: &Frame) -> Result<()> {
        for (id, token, _) in self.tx.old_balances[frame.balance_mark..].iter().filter(|old| old.0 == frame.contract) {
            let value = self.state.balance(*id, *token)?.value;
            if value < 0 {
                let (id, token) = (self.describe(&(*id).into()), self.describe(&(*token).into()));
                return ErrorKind::InsufficientFunds
                    .fail(format!("negative balance for contract {id}: {value} {token}"));
            }
        }
        Ok(())
    }

    /// A contract's first use takes its seed from the transaction's stream.
    pub fn rng(&mut self, contract: ContractId) -> &mut Rng {
        let streams = self.streams.get_or_insert_with(|| {
            let own_seed = || sha256(&[&self.state.seed, self.tx.block.hash.as_bytes(), self.tx.hash.as_bytes()]);
            Streams { root: Rng::new(self.settings.shared_stream.unwrap_or_else(own_seed)), by_contract: OrdMap::new() }
        });
        streams.by_contract.entry(contract).or_insert_with(|| {
            let mut seed = [0; 32];
            streams.root.fill(&mut seed);
            Rng::new(seed)
        })
    }

    pub fn describe(&self, value: &Value) -> String {
        value.describe(&|bytes| {
            if let Some(label) = self.labels.get(bytes) {
                return Some(label.to_string());
            }
            let name = |id| Some(self.blueprints.get(&id)?.interface().name.clone());
            if let Some(contract) = self.state.contracts.get(&ContractId::new(bytes).ok()?) {
                return Some(format!("{}#{}", name(contract.blueprint)?, contract.number));
            }
            let symbol = self.state.token(TokenUid::new(bytes).ok()?).map(|token| token.symbol.clone());
            symbol.or_else(|| name(BlueprintId::new(bytes).ok()?))
        })
    }
}

pub(super) fn check_not_initialize(method: &str) -> Result<()> {
    if method == INITIALIZE {
        return ErrorKind::InvalidInitializeCall
            .fail("cannot call initialize: it runs once, when a contract is created");
    }
    Ok(())
}
