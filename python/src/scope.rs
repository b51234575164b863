//! One running call, as `chainsim.nano.syscalls` sees it.

use std::sync::Arc;

use nanosim::{Balance, Env, Key, Level, Method, NewToken, Outgoing, Token, TokenVersion, Value};
use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use rustc_hash::FxHashMap;

use crate::convert::{
    Given, from_blueprint_id, from_int, from_token, from_untyped, from_value, to_actions, to_blueprint_id, to_contract,
    to_fees, to_int, to_token,
};
use crate::errors::OrRaise;
use crate::{Object, fuel, imported};

#[pyclass(frozen, module = "chainsim._native")]
pub struct Scope {
    pub env: Env,
    /// `None` outside a call, where every read is fresh.
    pub cache: Mutex<Option<FxHashMap<Key, Py<PyAny>>>>,
    /// Brings the copy of a chain's state up to date.
    refresh: Option<Py<PyAny>>,
}

impl Scope {
    pub fn cached(env: Env) -> Self {
        Self { env, cache: Mutex::new(Some(FxHashMap::default())), refresh: None }
    }

    pub fn uncached(env: Env, refresh: Option<Py<PyAny>>) -> Self {
        Self { env, cache: Mutex::new(None), refresh }
    }

    /// For reading storage.
    pub fn current(&self) -> PyResult<&Env> {
        if let Some(refresh) = &self.refresh {
            Python::attach(|py| refresh.call0(py))?;
        }
        Ok(&self.env)
    }

    /// Cached containers refer back to their scope, so this is what frees it.
    pub fn close(&self) {
        let cache = self.cache.lock().take();
        drop(cache);
    }
}

pub fn from_balance(py: Python, balance: Balance) -> PyResult<Object> {
    imported!(py, "chainsim.nano.types", "Balance")?.call1((
        from_int(py, balance.value)?,
        balance.can_mint,
        balance.can_melt,
    ))
}

pub fn to_token_version(number: u8) -> PyResult<TokenVersion> {
    let known = [TokenVersion::Native, TokenVersion::Deposit, TokenVersion::Fee];
    known.get(usize::from(number)).copied().ok_or_else(|| PyValueError::new_err(format!("no token version {number}")))
}

fn returned(py: Python, outcome: nanosim::Result<(Value, Arc<Method>)>) -> PyResult<Object> {
    let (value, method) = outcome.or_raise()?;
    from_value(py, &method.returns, &value)
}

/// Actions, fees, and whether a fallback is forbidden.
type Attached<'py> = (Object<'py>, Object<'py>, bool);

fn outgoing((actions, fees, forbid_fallback): Attached) -> PyResult<Outgoing> {
    Ok(Outgoing { actions: to_actions(Some(&actions))?, fees: to_fees(Some(&fees))?, forbid_fallback })
}

#[pymethods]
impl Scope {
    fn check_public(&self, syscall: &str) -> PyResult<()> {
        self.env.check_public(syscall).or_raise()
    }

    fn contract<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        from_untyped(py, &self.env.contract().into())
    }

    fn code<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        from_blueprint_id(py, self.env.code().or_raise()?)
    }

    fn blueprint_of<'py>(&self, contract: &Object<'py>) -> PyResult<Object<'py>> {
        from_blueprint_id(contract.py(), self.env.blueprint_of(to_contract(contract)?).or_raise()?)
    }

    #[pyo3(signature = (token, contract = None))]
    fn balance<'py>(&self, token: &Object<'py>, contract: Option<&Object>) -> PyResult<Object<'py>> {
        let contract = contract.map_or(Ok(self.env.contract()), to_contract)?;
        from_balance(token.py(), self.env.balance_of(contract, to_token(token)?).or_raise()?)
    }

    fn balance_before_call<'py>(&self, token: &Object<'py>) -> PyResult<Object<'py>> {
        from_balance(token.py(), self.env.balance_before_call(to_token(token)?).or_raise()?)
    }

    fn start_rng(&self) -> PyResult<()> {
        self.env.random(|_| ()).or_raise()
    }

    fn random_bits(&self, py: Python, bits: u32) -> PyResult<Vec<u8>> {
        fuel::burn(py, fuel::SYSCALL + i64::from(bits / 64))?;
        self.env.random(|rng| rng.bits(bits as usize)).or_raise()
    }

    fn random_below(&self, bound: &[u8]) -> PyResult<Vec<u8>> {
        fuel::charge(fuel::SYSCALL);
        self.env.random(|rng| rng.below_bytes(bound)).or_raise()?.or_raise()
    }

    fn emit(&self, data: &[u8]) -> PyResult<()> {
        fuel::charge(fuel::SYSCALL);
        self.env.emit(data).or_raise()
    }

    fn mint(&self, token: &Object, amount: &Object, paid_in: &Object) -> PyResult<()> {
        fuel::charge(fuel::SYSCALL);
        self.env.mint(to_token(token)?, to_int(amount)?, to_token(paid_in)?).or_raise()
    }

    fn melt(&self, token: &Object, amount: &Object, paid_in: &Object) -> PyResult<()> {
        fuel::charge(fuel::SYSCALL);
        self.env.melt(to_token(token)?, to_int(amount)?, to_token(paid_in)?).or_raise()
    }

    fn revoke(&self, token: &Object, mint: bool, melt: bool) -> PyResult<()> {
        self.env.revoke(to_token(token)?, mint, melt).or_raise()
    }

    fn create_token<'py>(
        &self,
        token: (String, String, u8),
        amount: &Object<'py>,
        authorities: (bool, bool),
        salt: &[u8],
        paid_in: &Object,
    ) -> PyResult<Object<'py>> {
        fuel::charge(fuel::SYSCALL);
        let new = NewToken {
            token: Token { name: token.0, symbol: token.1, version: to_token_version(token.2)? },
            amount: to_int(amount)?,
            can_mint: authorities.0,
            can_melt: authorities.1,
            salt: salt.to_vec(),
            paid_in: to_token(paid_in)?,
        };
        from_token(amount.py(), self.env.create_token(new).or_raise()?)
    }

    fn change_blueprint(&self, blueprint: &Object) -> PyResult<()> {
        self.env.change_blueprint(to_blueprint_id(blueprint)?).or_raise()
    }

    /// Calls a contract, or with `proxy` a blueprint. With nothing attached, it calls a view.
    fn call<'py>(
        &self,
        target: &Object<'py>,
        proxy: bool,
        method: &str,
        args: Object,
        kwargs: Bound<PyDict>,
        attached: Option<Attached>,
    ) -> PyResult<Object<'py>> {
        let (py, env, given) = (target.py(), &self.env, Given::new(Some(args), Some(kwargs)));
        let args = given.to_args(py)?;
        let outcome = match (proxy, attached.map(outgoing).transpose()?) {
            (false, Some(outgoing)) => env.call_public(to_contract(target)?, method, &args, &outgoing),
            (false, None) => env.call_view(to_contract(target)?, method, &args),
            (true, Some(outgoing)) => env.proxy_public(to_blueprint_id(target)?, method, &args, &outgoing),
            (true, None) => env.proxy_view(to_blueprint_id(target)?, method, &args),
        };
        returned(py, outcome)
    }

    fn create_contract<'py>(
        &self,
        blueprint: &Object<'py>,
        salt: &[u8],
        args: Object,
        kwargs: Bound<PyDict>,
        attached: Attached,
    ) -> PyResult<(Object<'py>, Object<'py>)> {
        let (py, given, code) = (blueprint.py(), Given::new(Some(args), Some(kwargs)), to_blueprint_id(blueprint)?);
        let result = returned(py, self.env.create_contract(code, salt, &given.to_args(py)?, &outgoing(attached)?))?;
        Ok((from_untyped(py, &self.env.contract().child(salt, code).into())?, result))
    }
}

/// `self.log`.
#[pyclass(frozen, module = "chainsim._native")]
pub struct Logger(pub Env);

impl Logger {
    fn log(&self, level: Level, message: String, pairs: Option<&Bound<PyDict>>) -> PyResult<()> {
        let pair = |(key, value): (Object, Object)| {
            let text =
                if value.is_instance_of::<PyBytes>() { value.call_method0("hex")? } else { value.str()?.into_any() };
            Ok((key.extract()?, text.extract()?))
        };
        let pairs: Vec<(String, String)> = pairs.into_iter().flatten().map(pair).collect::<PyResult<_>>()?;
        let size = message.len() + pairs.iter().map(|(_, text)| text.len()).sum::<usize>();
        fuel::charge(fuel::SYSCALL + (size / fuel::BYTES_PER_UNIT) as i64);
        self.0.log(level, message, pairs);
        Ok(())
    }
}

#[pymethods]
impl Logger {
    #[pyo3(signature = (message, **pairs))]
    fn debug(&self, message: String, pairs: Option<&Bound<PyDict>>) -> PyResult<()> {
        self.log(Level::Debug, message, pairs)
    }

    #[pyo3(signature = (message, **pairs))]
    fn info(&self, message: String, pairs: Option<&Bound<PyDict>>) -> PyResult<()> {
        self.log(Level::Info, message, pairs)
    }

    #[pyo3(signature = (message, **pairs))]
    fn warn(&self, message: String, pairs: Option<&Bound<PyDict>>) -> PyResult<()> {
        self.log(Level::Warn, message, pairs)
    }

    #[pyo3(signature = (message, **pairs))]
    fn error(&self, message: String, pairs: Option<&Bound<PyDict>>) -> PyResult<()> {
        self.log(Level::Error, message, pairs)
    }
}
