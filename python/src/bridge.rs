//! Joins a `Simulator` to a world's Hathor chain: it reads a copy of the chain's state, and its calls are mined there.

use std::path::PathBuf;
use std::sync::Arc;

use chainsim::hathor::{Hathor, Library, Registered, actions_json};
use chainsim::{Advance, Command, Error, World, json};
use chainsim_engine::chain::View;
use nanosim::{Caller, MethodKind, Value};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::Object;
use crate::context::from_block;
use crate::convert::{Given, from_blueprint_id, from_untyped, to_blueprint_id, to_contract};
use crate::errors::OrRaise;
use crate::host::Compiled;
use crate::runtime::Runtime;
use crate::world::Served;

#[pyclass(frozen, module = "chainsim._native")]
pub struct Bridge {
    served: Py<Served>,
    chain: String,
}

fn on_chain<T>(world: &World, chain: &str, work: impl FnOnce(&mut Hathor, &View) -> T) -> Result<T, Error> {
    let model = &world.server().model;
    model.with_chain(model.topology().chain(chain)?, |found, view| {
        Ok(work(Hathor::of(found).ok_or_else(|| Error::new(format!("chain '{chain}' has no contracts")))?, view))
    })
}

/// Whether JSON gives the value back with no type to read it by.
fn is_plain(value: &Value) -> bool {
    match value {
        Value::None | Value::Bool(_) | Value::Str(_) => true,
        Value::Int(int) => i64::try_from(*int).is_ok(),
        Value::List(items) => items.iter().all(is_plain),
        _ => false,
    }
}

impl Bridge {
    fn with<T: Send>(&self, py: Python, work: impl FnOnce(&mut Hathor, &View) -> T + Send) -> PyResult<T> {
        self.served.get().with(py, |world| on_chain(world, &self.chain, work))
    }

    /// Sends a transaction and makes the block that runs it. Gives its hash, and what it returned.
    fn mine<'py>(
        &self,
        py: Python<'py>,
        sim: &Runtime,
        verb: &str,
        mut body: chainsim::Value,
    ) -> PyResult<([u8; 32], Object<'py>)> {
        body["chain"] = self.chain.as_str().into();
        let (tx, outcome) = self.served.get().with(py, |world| {
            let body = body.as_object().cloned().unwrap_or_default();
            let sent = world.block_on(world.apply(Command::Chain { verb: verb.into(), body }))?;
            let block = Advance { chain: Some(self.chain.clone()), blocks: 1, ..Advance::default() };
            world.block_on(world.apply(Command::Advance(block)))?;
            let tx: [u8; 32] =
                const_hex::decode_to_array(sent["tx"].as_str().unwrap_or_default()).map_err(Error::new)?;
            let outcome = on_chain(world, &self.chain, |chain, view| chain.outcome(view, &tx))?;
            Ok((tx, outcome.ok_or_else(|| Error::new("the chain was reset before the call ran"))?))
        })?;
        let execution = outcome.as_ref().map_or_else(|error| error.execution(), |receipt| Some(&receipt.execution));
        sim.sim.runner().set_last_execution(execution.cloned());
        Ok((tx, sim.result(py, outcome)?))
    }
}

#[pymethods]
impl Bridge {
    #[new]
    fn new(served: Py<Served>, chain: String) -> Self {
        Self { served, chain }
    }

    /// Gives the simulator the chain's blueprints, names and state.
    fn sync(&self, py: Python, sim: &Runtime) -> PyResult<()> {
        sim.sim.runner().mirror(&self.with(py, |chain, view| chain.at(&view.tip))?).or_raise()
    }

    /// `file` is the blueprint file that exports the class, which a replay can load again.
    fn register(&self, id: &Object, compiled: &Compiled, file: Option<PathBuf>) -> PyResult<()> {
        let (py, id, blueprint) = (id.py(), to_blueprint_id(id)?, compiled.0.clone());
        if self.with(py, |chain, _| chain.runner().blueprint(id).is_ok_and(|known| Arc::ptr_eq(&known, &blueprint)))? {
            return Ok(());
        }
        self.served.get().with(py, |world| {
            let fingerprint = file.as_deref().map(Library::fingerprint).transpose().map_err(Error::new)?;
            let (chain, name) = (self.chain.clone(), blueprint.interface().name.clone());
            Registered { chain, id, name, file, fingerprint }
                .apply(&world.server().model, blueprint)
                .map_err(Error::new)
        })
    }

    /// The id of a built-in blueprint, or of one that the scenario loaded.
    fn blueprint<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Option<Object<'py>>> {
        self.with(py, |chain, _| chain.blueprint(name))?.map(|id| from_blueprint_id(py, id)).transpose()
    }

    fn label_of(&self, py: Python, id: &[u8]) -> PyResult<Option<String>> {
        self.with(py, |chain, _| chain.runner().label_of(id).map(|label| label.to_string()))
    }

    fn head<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        from_block(py, &self.with(py, |_, view| Hathor::block(view))?)
    }

    /// Calls a method of the contract `target`, or with no method creates a contract of the blueprint `target`.
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn send<'py>(
        &self,
        sim: &Runtime,
        target: &Object<'py>,
        method: Option<&str>,
        caller: &Object,
        args: Option<Object>,
        kwargs: Option<Bound<PyDict>>,
        actions: Option<&Object>,
        fees: Option<&Object>,
    ) -> PyResult<Object<'py>> {
        self.sync(target.py(), sim)?;
        let (py, given, sender) = (target.py(), Given::new(args, kwargs), sim.sender(caller, actions, fees)?);
        let Caller::Address(address) = sender.caller else {
            return Err(PyTypeError::new_err("on a chain, a transaction's caller is an address"));
        };
        // By its name, which the trace then shows.
        let caller = caller.cast::<PyString>().map_or_else(|_| address.to_base58(), ToString::to_string);
        let (runner, args) = (sim.sim.runner(), given.to_args(py)?);
        let code = match method {
            Some(_) => runner.blueprint_of(to_contract(target)?),
            None => runner.blueprint(to_blueprint_id(target)?),
        };
        let declared = code.ok().and_then(|code| code.interface().method(method.unwrap_or("initialize")).cloned());
        let declared = declared.filter(|declared| declared.kind == MethodKind::Public);
        let values = match declared.and_then(|declared| declared.bind(&args).ok()) {
            Some(values) => values,
            // Only a fallback can take it. Any other such call fails on the copy, as it would without a world.
            None => {
                let (plain, values) = (args.named.is_empty() && args.raw.is_none(), args.positional.clone());
                let tried = match method {
                    Some(method) => sim.sim.call(to_contract(target)?, method, sender.clone(), args).map(drop),
                    None => sim.sim.create(to_blueprint_id(target)?, sender.clone(), args).map(drop),
                };
                tried.map_err(|error| sim.failed(py, &error))?;
                if !(plain && values.iter().all(is_plain)) {
                    let message = "on a chain, a fallback takes only positional None, bool, int, str and lists";
                    return Err(PyTypeError::new_err(message));
                }
                values
            }
        };
        let fees = sender.fees.iter().map(|fee| json!({ "token": fee.token, "amount": fee.amount.to_string() }));
        let mut body = json!({
            "caller": caller, "args": Value::List(values).to_json(),
            "actions": actions_json(&sender.actions), "fees": fees.collect::<Vec<_>>(),
        });
        let Some(method) = method else {
            body["blueprint"] = json!(to_blueprint_id(target)?);
            return from_untyped(py, &Value::Contract(self.mine(py, sim, "create", body)?.0.into()));
        };
        (body["contract"], body["method"]) = (json!(to_contract(target)?), method.into());
        Ok(self.mine(py, sim, "call", body)?.1)
    }

    /// The id of the contract that a scenario gave this name.
    fn contract<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        let found = self
            .served
            .get()
            .with(py, |world| Ok(on_chain(world, &self.chain, |chain, view| chain.contract(view, name))??))?;
        from_untyped(py, &found.into())
    }
}
