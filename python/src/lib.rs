//! The native half of the wheel: it converts values, and hosts Python blueprints on `nanosim`.

mod arithmetic;
mod bridge;
mod containers;
mod context;
mod convert;
mod errors;
mod fields;
mod fuel;
mod host;
mod memory;
mod plan;
mod runtime;
mod scope;
mod threads;
mod world;

use pyo3::prelude::*;

#[pymodule(name = "_native", gil_used = true)]
mod native {
    use std::ffi::OsString;

    use k256::ecdsa::signature::Signer;
    use k256::ecdsa::{DerSignature, SigningKey};
    use nanosim::{Address, BlueprintId, ContractId};
    use pyo3::exceptions::PyValueError;
    use pyo3::prelude::*;
    use ripemd::Ripemd160;
    use sha2::{Digest, Sha256};

    #[pymodule_export]
    use crate::arithmetic::operate;
    #[pymodule_export]
    use crate::bridge::Bridge;
    #[pymodule_export]
    use crate::context::Context;
    use crate::errors::OrRaise;
    #[pymodule_export]
    use crate::fields::Field;
    #[pymodule_export]
    use crate::fuel::{burn, run_metered};
    #[pymodule_export]
    use crate::host::{Compiled, Instance};
    #[pymodule_export]
    use crate::plan::Plan;
    #[pymodule_export]
    use crate::runtime::{Runtime, Snapshot};
    #[pymodule_export]
    use crate::scope::{Logger, Scope};
    #[pymodule_export]
    use crate::world::Served;

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        let shut_down = wrap_pyfunction!(crate::threads::shut_down, module)?;
        module.py().import("atexit")?.call_method1("register", (shut_down,)).map(drop)
    }

    /// Runs the Rust command, and gives its exit status. `command` starts another process like this one.
    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>, command: Vec<OsString>) -> u8 {
        let mut setup = crate::setup();
        setup.library.command = command;
        py.detach(|| chainsim::cli::main(arguments, setup))
    }

    #[pyfunction]
    fn address_to_base58(address: &[u8]) -> PyResult<String> {
        Ok(Address::new(address).or_raise()?.to_base58())
    }

    #[pyfunction]
    fn address_from_base58(text: &str) -> PyResult<Vec<u8>> {
        Ok(Address::from_base58(text).or_raise()?.as_bytes().to_vec())
    }

    #[pyfunction]
    fn address_of_key(public_key: &[u8]) -> Vec<u8> {
        Address::from_key_hash(Ripemd160::digest(Sha256::digest(public_key)).into()).as_bytes().to_vec()
    }

    /// `cryptography` signs without a random nonce only from version 43, and hathorlib holds it at 42.
    #[pyfunction]
    fn sign(secret: &[u8], data: &[u8]) -> PyResult<Vec<u8>> {
        let key = SigningKey::from_slice(secret).map_err(|_| PyValueError::new_err("not a secp256k1 key"))?;
        let signature: DerSignature = key.sign(data);
        Ok(signature.as_bytes().to_vec())
    }

    #[pyfunction]
    fn child_contract_id(parent: &[u8], salt: &[u8], blueprint: &[u8]) -> PyResult<Vec<u8>> {
        let (parent, blueprint) = (ContractId::new(parent).or_raise()?, BlueprintId::new(blueprint).or_raise()?);
        Ok(parent.child(salt, blueprint).as_bytes().to_vec())
    }

    #[pyfunction]
    fn child_token_uid(parent: &[u8], salt: &[u8], symbol: &str) -> PyResult<Vec<u8>> {
        Ok(ContractId::new(parent).or_raise()?.child_token(salt, symbol).as_bytes().to_vec())
    }
}

/// A world whose scenario may name Python blueprints.
fn setup() -> chainsim::Setup {
    let mut setup = chainsim::Setup::default();
    setup.library.loader = Some(std::sync::Arc::new(host::PythonLoader));
    setup
}

/// Looks a Python object up once, and keeps it.
macro_rules! imported {
    ($py:expr, $module:literal, $name:literal) => {{
        static OBJECT: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
        crate::kept($py, &OBJECT, || $py.import($module)?.getattr($name))
    }};
}
pub(crate) use imported;

type Object<'py> = Bound<'py, PyAny>;

/// Unlike `get_or_init`, it lets `build` come back here, as an import under a tracer does.
fn kept<'a, 'py>(
    py: Python<'py>,
    cell: &'a pyo3::sync::PyOnceLock<Py<PyAny>>,
    build: impl FnOnce() -> PyResult<Object<'py>>,
) -> PyResult<&'a Object<'py>> {
    if let Some(object) = cell.get(py) {
        return Ok(object.bind(py));
    }
    let object = build()?.unbind();
    Ok(cell.get_or_init(py, || object).bind(py))
}
