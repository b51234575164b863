//! A Python class as a `nanosim` blueprint.

use std::path::Path;
use std::sync::Arc;

use nanosim::{ActionKind, Args, Blueprint, Call, ErrorKind, Interface, Loader, Method, MethodKind, Result, Value};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString, PyTuple};

use crate::context::Context;
use crate::convert::{Given, from_untyped, from_value, to_value};
use crate::errors::{OrRaise, from_exception};
use crate::plan::Plan;
use crate::scope::{Logger, Scope};
use crate::{Object, fuel, imported, threads};

pub struct PythonBlueprint {
    pub class: Py<PyAny>,
    interface: Interface,
    method_names: Vec<Py<PyString>>,
    /// Some of its code had no source to rewrite.
    traced: bool,
}

impl Blueprint for PythonBlueprint {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn invoke(&self, call: &Call) -> Result<Value> {
        threads::attach(|py| self.run(py, call).map_err(|exception| from_exception(py, exception)))
    }
}

impl PythonBlueprint {
    fn run(&self, py: Python, call: &Call) -> PyResult<Value> {
        let method = &self.interface.methods()[call.method];
        let mut args = Vec::with_capacity(call.args.len() + 1);
        if let Some(context) = call.context {
            args.push(Bound::new(py, Context::from(context.clone()))?.into_any());
        }
        if method.kind == MethodKind::Fallback {
            args.extend([PyString::new(py, call.requested.0).into_any(), fallback_args(py, call.requested.1)?]);
        }
        for ((_, ty), value) in method.params.iter().zip(call.args) {
            args.push(from_value(py, ty, value)?);
        }
        let (name, args) = (self.method_names[call.method].bind(py), PyTuple::new(py, args)?);
        let scope = Bound::new(py, Scope::cached(call.env.clone()))?;
        let instance = self.class.bind(py).call1((&scope,))?;
        let outcome = fuel::metered(py, call.fuel, self.traced, || to_value(&instance.getattr(name)?.call1(args)?));
        scope.get().close();
        outcome
    }
}

fn fallback_args<'py>(py: Python<'py>, args: &Args) -> PyResult<Object<'py>> {
    if let Some(raw) = &args.raw {
        return imported!(py, "chainsim.nano.types", "NCRawArgs")?.call1((PyBytes::new(py, raw),));
    }
    let named = PyDict::new(py);
    let positional: Vec<Object> = match args.host.and_then(|host| host.downcast_ref::<Given>()) {
        Some(given) => {
            given.kwargs.iter().try_for_each(|kwargs| named.update(kwargs.bind(py).as_mapping()))?;
            given.args.as_ref().map_or(Ok(Vec::new()), |args| args.bind(py).extract())?
        }
        None => {
            args.named.iter().try_for_each(|(name, value)| named.set_item(name, from_untyped(py, value)?))?;
            args.positional.iter().map(|value| from_untyped(py, value)).collect::<PyResult<_>>()?
        }
    };
    imported!(py, "chainsim.nano.types", "NCParsedArgs")?.call1((PyTuple::new(py, positional)?, named))
}

/// Mirrors `chainsim.nano.compiler.Signature`.
#[derive(FromPyObject)]
struct Signature {
    name: String,
    kind: String,
    params: Vec<(String, Plan)>,
    returns: Plan,
    actions: Vec<u8>,
    reentrant: bool,
    doc: Option<String>,
    defect: Option<String>,
}

impl From<Signature> for Method {
    fn from(signature: Signature) -> Self {
        let kind = match signature.kind.as_str() {
            "view" => MethodKind::View,
            "fallback" => MethodKind::Fallback,
            _ => MethodKind::Public,
        };
        Self {
            name: signature.name.into(),
            kind,
            params: signature.params.into_iter().map(|(name, plan)| (name, plan.0)).collect(),
            returns: signature.returns.0,
            allowed_actions: ActionKind::ALL
                .into_iter()
                .filter(|kind| signature.actions.contains(&(*kind as u8)))
                .collect(),
            allow_reentrancy: signature.reentrant,
            doc: signature.doc,
            defect: signature.defect,
        }
    }
}

/// A class, ready to register.
#[pyclass(frozen, module = "chainsim._native")]
pub struct Compiled(pub Arc<dyn Blueprint>);

#[pymethods]
impl Compiled {
    #[new]
    fn new(
        class: Object,
        fields: Vec<(String, Plan)>,
        methods: Vec<Signature>,
        private: Vec<String>,
        traced: bool,
    ) -> PyResult<Self> {
        let method_names = methods.iter().map(|method| PyString::intern(class.py(), &method.name).unbind()).collect();
        let name: String = class.getattr("__name__")?.extract()?;
        let fields = fields.into_iter().map(|(name, plan)| (name, plan.0)).collect();
        let methods = methods.into_iter().map(Method::from).collect();
        let mut interface = Interface::new(&name, fields, methods, private).or_raise()?;
        interface.doc = class.getattr("__doc__")?.extract()?;
        Ok(Self(Arc::new(PythonBlueprint { class: class.unbind(), interface, method_names, traced })))
    }
}

/// The base of `Blueprint`: an instance lives for one call.
#[pyclass(frozen, subclass, module = "chainsim._native")]
pub struct Instance {
    pub scope: Py<Scope>,
}

#[pymethods]
impl Instance {
    #[new]
    fn new(scope: Py<Scope>) -> Self {
        Self { scope }
    }

    #[getter]
    fn syscall<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        imported!(py, "chainsim.nano.syscalls", "Syscalls")?.call1((&self.scope,))
    }

    #[getter]
    fn log(&self) -> Logger {
        Logger(self.scope.get().env.clone())
    }
}

/// Loads blueprint files for code that knows no Python, holding them to the chain's language rules.
pub struct PythonLoader;

impl Loader for PythonLoader {
    fn load(&self, path: &Path) -> Result<Arc<dyn Blueprint>> {
        Python::attach(|py| {
            let load = || -> PyResult<_> {
                let compiled = imported!(py, "chainsim.nano.loader", "compile_file")?.call1((path,))?;
                Ok(compiled.cast::<Compiled>()?.get().0.clone())
            };
            load().map_err(|exception| ErrorKind::InvalidScript.error(exception.value(py).to_string()))
        })
    }
}
