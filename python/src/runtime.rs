//! The native base of `Simulator`, and of the runner that existing suites use.

use std::any::Any;
use std::path::PathBuf;

use nanosim::{
    BlueprintId, Caller, Error, ErrorKind, Event, Execution, LogEntry, MethodKind, Receipt, Sender, Settings,
    Simulator, State, Target, Token, Transaction, Value,
};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString, PyTuple};

use crate::context::{Context, from_block};
use crate::convert::{
    Given, from_action, from_blueprint_id, from_token, from_untyped, from_value, to_actions, to_blueprint_id,
    to_caller, to_contract, to_fees, to_token, to_value,
};
use crate::errors::{OrRaise, to_exception};
use crate::host::{Compiled, PythonBlueprint};
use crate::plan::Plan;
use crate::scope::{Scope, from_balance, to_token_version};
use crate::{Object, imported};

/// The whole state of a simulator at one moment: contracts, tokens, clock, ids, randomness, events and logs.
#[pyclass(frozen, module = "chainsim.nano")]
pub struct Snapshot(pub State);

#[pymethods]
impl Snapshot {
    /// Writes the snapshot in one step. The file holds data only: no blueprint code.
    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.save(&path).or_raise()
    }

    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        State::load(&path).map(Self).or_raise()
    }

    fn _text(&self) -> String {
        self.0.to_text()
    }
}

#[pyclass(frozen, subclass, module = "chainsim._native")]
pub struct Runtime {
    pub sim: Simulator,
    /// A note joins the text that `pytest.raises(match=)` searches, which existing suites do not expect.
    adds_notes: bool,
}

impl Runtime {
    pub fn failed(&self, py: Python, error: &Error) -> PyErr {
        let exception = to_exception(py, error);
        let explain = || {
            imported!(py, "chainsim.nano.failures", "explain")?.call1((
                exception.value(py),
                error.stack_text(),
                self.adds_notes,
            ))
        };
        explain().err().unwrap_or(exception)
    }

    pub fn result<'py>(&self, py: Python<'py>, outcome: nanosim::Result<Receipt>) -> PyResult<Object<'py>> {
        let receipt = outcome.map_err(|error| self.failed(py, &error))?;
        from_value(py, &receipt.method.returns, &receipt.value)
    }

    pub fn sender(&self, caller: &Object, actions: Option<&Object>, fees: Option<&Object>) -> PyResult<Sender> {
        let caller = match caller.cast::<PyString>() {
            Ok(name) => Caller::Address(self.sim.try_address(name.to_str()?).or_raise()?),
            Err(_) => to_caller(caller)?,
        };
        Ok(Sender { caller, actions: to_actions(actions)?, fees: to_fees(fees)? })
    }

    fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        self.sim.runner().read(look)
    }
}

#[pymethods]
impl Runtime {
    #[new]
    #[pyo3(signature = (*, fuel, shared_stream = None))]
    fn new(fuel: Option<u64>, shared_stream: Option<[u8; 32]>) -> Self {
        Self { sim: Simulator::with_settings(Settings { fuel, shared_stream }), adds_notes: shared_stream.is_none() }
    }

    /// Sends a transaction, and gives what the method returned. A failure undoes it whole.
    #[pyo3(signature = (contract_id, method_name, *, caller, args = None, kwargs = None, actions = None, fees = None))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn call_public<'py>(
        &self,
        contract_id: &Object<'py>,
        method_name: &str,
        caller: &Object,
        args: Option<Object>,
        kwargs: Option<Bound<PyDict>>,
        actions: Option<&Object>,
        fees: Option<&Object>,
    ) -> PyResult<Object<'py>> {
        let (py, given, sender) = (contract_id.py(), Given::new(args, kwargs), self.sender(caller, actions, fees)?);
        self.result(py, self.sim.call(to_contract(contract_id)?, method_name, sender, given.to_args(py)?))
    }

    /// Gives what a view returned.
    #[pyo3(signature = (contract_id, method_name, /, *args, **kwargs))]
    fn call_view<'py>(
        &self,
        contract_id: &Object<'py>,
        method_name: &str,
        args: Bound<PyTuple>,
        kwargs: Option<Bound<PyDict>>,
    ) -> PyResult<Object<'py>> {
        let (py, given) = (contract_id.py(), Given::new(Some(args.into_any()), kwargs));
        self.result(py, self.sim.runner().view(to_contract(contract_id)?, method_name, &given.to_args(py)?))
    }

    fn _create<'py>(
        &self,
        blueprint: &Object<'py>,
        caller: &Object,
        args: Option<Object>,
        kwargs: Option<Bound<PyDict>>,
        actions: &Object,
        fees: &Object,
    ) -> PyResult<Object<'py>> {
        let (py, given) = (blueprint.py(), Given::new(args, kwargs));
        let sender = self.sender(caller, Some(actions), Some(fees))?;
        let created = self.sim.create(to_blueprint_id(blueprint)?, sender, given.to_args(py)?);
        from_untyped(py, &created.map_err(|error| self.failed(py, &error))?.into())
    }

    /// Runs an unverified transaction. `target` is a method's name, or the blueprint of a new contract.
    fn _execute<'py>(
        &self,
        contract: &Object<'py>,
        target: &Object,
        context: &Bound<Context>,
        args: Object,
        kwargs: Option<Bound<PyDict>>,
    ) -> PyResult<Object<'py>> {
        let (py, given) = (contract.py(), Given::new(Some(args), kwargs));
        let target = match target.cast::<PyString>() {
            Ok(method) => Target::Method(method.to_str()?),
            Err(_) => Target::Create(to_blueprint_id(target)?),
        };
        let (contract, context) = (to_contract(contract)?, context.get().inner.clone());
        let tx = Transaction { contract, target, args: given.to_args(py)?, context, fees: Vec::new() };
        self.result(py, self.sim.runner().execute(&tx))
    }

    #[pyo3(signature = (compiled, id, replace = false))]
    fn _register<'py>(
        &self,
        compiled: &Bound<'py, Compiled>,
        id: Option<&Object>,
        replace: bool,
    ) -> PyResult<Object<'py>> {
        let blueprint = compiled.get().0.clone();
        let id = id.map_or_else(|| Ok(BlueprintId::named(&blueprint.interface().name)), to_blueprint_id)?;
        match replace {
            true => self.sim.runner().replace(id, blueprint),
            false => self.sim.runner().register(id, blueprint).or_raise()?,
        }
        from_blueprint_id(compiled.py(), id)
    }

    /// A blueprint in Rust gets a class that only declares its fields and methods.
    fn _class<'py>(&self, blueprint: &Object<'py>) -> PyResult<Object<'py>> {
        let (py, registered) = (blueprint.py(), self.sim.runner().blueprint(to_blueprint_id(blueprint)?).or_raise()?);
        if let Some(python) = (&*registered as &dyn Any).downcast_ref::<PythonBlueprint>() {
            return Ok(python.class.bind(py).clone());
        }
        let interface = registered.interface();
        let fields: Vec<_> = interface.fields().iter().map(|(name, ty)| (name, Plan(ty.clone()))).collect();
        let methods: Vec<_> =
            interface.methods().iter().map(|method| (&*method.name, kind_name(method.kind))).collect();
        imported!(py, "chainsim.nano.handle", "stand_in")?.call1((&interface.name, fields, methods))
    }

    #[pyo3(signature = (contract, writable, refresh = None))]
    fn _scope(&self, contract: &Object, writable: bool, refresh: Option<Py<PyAny>>) -> PyResult<Scope> {
        let (runner, contract) = (self.sim.runner(), to_contract(contract)?);
        let env = if writable { runner.tamper(contract) } else { runner.inspect(contract) };
        Ok(Scope::uncached(env.or_raise()?, refresh))
    }

    /// The test identity called `name`, the same in every run. A base58 address stands for itself.
    fn create_address<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        from_untyped(py, &self.sim.try_address(name).or_raise()?.into())
    }

    /// Has failures show `name` in place of an address or an id.
    fn label(&self, id: &[u8], name: &str) {
        self.sim.runner().label(id, name);
    }

    fn _describe(&self, value: &Object) -> PyResult<String> {
        Ok(self.sim.runner().describe(&to_value(value)?))
    }

    fn _create_token<'py>(&self, py: Python<'py>, name: &str, symbol: &str, version: u8) -> PyResult<Object<'py>> {
        from_token(py, self.sim.create_token(Token::new(name, symbol, to_token_version(version)?)).or_raise()?)
    }

    fn _add_token(&self, uid: &Object, name: &str, symbol: &str, version: u8) -> PyResult<()> {
        self.sim.runner().add_token(to_token(uid)?, Token::new(name, symbol, to_token_version(version)?)).or_raise()
    }

    fn _token(&self, uid: &Object) -> PyResult<Option<(String, String, u8)>> {
        let uid = to_token(uid)?;
        Ok(self.read(|state| state.token(uid).cloned()).map(|token| (token.name, token.symbol, token.version as u8)))
    }

    /// A contract's balance of one token, HTR by default.
    #[pyo3(signature = (contract_id, token = None))]
    fn get_balance<'py>(&self, contract_id: &Object<'py>, token: Option<&Object>) -> PyResult<Object<'py>> {
        let (contract, token) = (to_contract(contract_id)?, token.map_or(Ok(nanosim::HTR), to_token)?);
        from_balance(contract_id.py(), self.read(|state| state.balance(contract, token)).or_raise()?)
    }

    /// The balance of each token that the contract has touched.
    fn get_all_balances<'py>(&self, contract_id: &Object<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (py, contract) = (contract_id.py(), to_contract(contract_id)?);
        let all = PyDict::new(py);
        for (token, balance) in self.read(|state| state.balances(contract)).or_raise()? {
            all.set_item(from_token(py, token)?, from_balance(py, balance)?)?;
        }
        Ok(all)
    }

    fn get_blueprint_id<'py>(&self, contract_id: &Object<'py>) -> PyResult<Object<'py>> {
        let contract = to_contract(contract_id)?;
        from_blueprint_id(contract_id.py(), self.read(|state| state.blueprint_of(contract)).or_raise()?)
    }

    fn contract_exists(&self, contract_id: &Object) -> PyResult<bool> {
        to_contract(contract_id).map(|contract| self.read(|state| state.has_contract(contract)))
    }

    /// Contract ids, in order of creation.
    fn get_all_contracts<'py>(&self, py: Python<'py>) -> PyResult<Vec<Object<'py>>> {
        self.read(State::contracts).into_iter().map(|id| from_untyped(py, &id.into())).collect()
    }

    /// The uid of every token but HTR.
    fn get_all_tokens<'py>(&self, py: Python<'py>) -> PyResult<Vec<Object<'py>>> {
        self.read(State::tokens).into_iter().map(|token| from_token(py, token)).collect()
    }

    /// Events, oldest first. The chain files each under the contract that its transaction called.
    #[pyo3(signature = (contract_id = None))]
    fn get_events<'py>(&self, py: Python<'py>, contract_id: Option<&Object>) -> PyResult<Vec<Object<'py>>> {
        let wanted = contract_id.map(to_contract).transpose()?;
        let matches = |event: &&Event| wanted.is_none_or(|id| id == event.contract);
        let events: Vec<_> = self.read(|state| state.events().filter(matches).cloned().collect());
        events.iter().map(|event| from_event(py, event)).collect()
    }

    /// Each transaction that wrote to `self.log`, failed ones too, oldest first.
    #[pyo3(signature = (contract_id = None))]
    fn get_logs<'py>(&self, py: Python<'py>, contract_id: Option<&Object>) -> PyResult<Vec<Object<'py>>> {
        let wanted = contract_id.map(to_contract).transpose()?;
        let logs: Vec<_> =
            self.read(|state| state.logs().filter(|log| wanted.is_none_or(|id| id == log.contract)).cloned().collect());
        logs.iter().map(|log| from_execution(py, log)).collect()
    }

    /// The log and events of the latest call.
    #[getter]
    fn last_call<'py>(&self, py: Python<'py>) -> PyResult<Option<Object<'py>>> {
        self.sim.runner().last_execution().map(|execution| from_execution(py, &execution)).transpose()
    }

    /// The block that the next call goes in.
    #[getter]
    fn block<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        from_block(py, &self.read(State::block))
    }

    fn _move_to(&self, timestamp: &Object, blocks: u64) -> PyResult<()> {
        let out_of_range =
            || ErrorKind::Value.error(format!("a timestamp is an int from 0 to {}, got {timestamp}", u32::MAX));
        timestamp.extract().map_err(|_| out_of_range()).and_then(|time| self.sim.move_to(time, blocks)).or_raise()
    }

    fn _set_seed(&self, seed: &[u8]) -> PyResult<()> {
        self.sim.set_seed(seed).or_raise()
    }

    /// Costs the same at any size.
    fn snapshot(&self) -> PyResult<Snapshot> {
        self.sim.snapshot().map(Snapshot).or_raise()
    }

    /// Rewinds everything but the registered blueprints. A snapshot can be restored any number of times.
    fn restore(&self, snapshot: &Snapshot) -> PyResult<()> {
        self.sim.restore(&snapshot.0).or_raise()
    }
}

fn kind_name(kind: MethodKind) -> String {
    format!("{kind:?}").to_lowercase()
}

fn from_event<'py>(py: Python<'py>, event: &Event) -> PyResult<Object<'py>> {
    let (filed, emitter) = (from_untyped(py, &event.contract.into())?, from_untyped(py, &event.emitter.into())?);
    let (data, tx) = (PyBytes::new(py, &event.data), PyBytes::new(py, event.tx.as_bytes()));
    imported!(py, "chainsim.nano.logs", "NCEvent")?.call1((filed, data, emitter, tx))
}

fn from_execution<'py>(py: Python<'py>, execution: &Execution) -> PyResult<Object<'py>> {
    let time = execution.timestamp;
    let entry = |entry: &LogEntry| match entry {
        LogEntry::CallBegin { contract, kind, method, args, actions } => {
            let actions = actions.iter().map(|action| from_action(py, action)).collect::<PyResult<Vec<_>>>()?;
            let (contract, args) =
                (from_untyped(py, &(*contract).into())?, from_untyped(py, &Value::Tuple(args.clone()))?);
            let fields = (time, contract, kind_name(*kind), &**method, args, actions);
            imported!(py, "chainsim.nano.logs", "CallBegin")?.call1(fields)
        }
        LogEntry::CallEnd => imported!(py, "chainsim.nano.logs", "CallEnd")?.call1((time,)),
        LogEntry::Log { level, message, pairs } => {
            let level = imported!(py, "chainsim.nano.logs", "NCLogLevel")?.call1((*level as u8,))?;
            let pairs = PyDict::from_sequence(&pairs.into_pyobject(py)?)?;
            imported!(py, "chainsim.nano.logs", "LogLine")?.call1((time, level, message, pairs))
        }
    };
    imported!(py, "chainsim.nano.logs", "Execution")?.call1((
        from_untyped(py, &execution.contract.into())?,
        PyBytes::new(py, execution.tx.as_bytes()),
        execution.entries.iter().map(entry).collect::<PyResult<Vec<_>>>()?,
        execution.events.iter().map(|event| from_event(py, event)).collect::<PyResult<Vec<_>>>()?,
        &execution.error,
    ))
}
