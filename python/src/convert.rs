//! Python objects to values and back. The way in knows no types: `nanosim` does all the checking.

use nanosim::{
    Action, Address, Args, BlueprintId, Caller, ContractId, ErrorKind, Fee, HTR, Int, TokenUid, Type, Value,
};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyByteArray, PyBytes, PyDict, PyFrozenSet, PyInt, PyList, PyMapping, PySequence, PySet, PyString, PyTuple,
};

use crate::errors::OrRaise;
use crate::plan::Plan;
use crate::{Object, containers, imported};

/// Far beyond any declared type, and short of a list that holds itself.
const MAX_DEPTH: usize = 32;
const MAX_ITEMS: usize = 4_000_000;
const BYTES_PER_ITEM: usize = 64;

pub fn to_value(object: &Object) -> PyResult<Value> {
    Budget { items: MAX_ITEMS }.value(object, 0)
}

struct Budget {
    items: usize,
}

impl Budget {
    fn value(&mut self, object: &Object, depth: usize) -> PyResult<Value> {
        let py = object.py();
        if depth > MAX_DEPTH || self.items == 0 {
            return ErrorKind::Fail
                .fail(format!("a value may nest {MAX_DEPTH} deep and hold {MAX_ITEMS} items"))
                .or_raise();
        }
        // A list may hold one long text many times, and each is a copy here.
        let is_text = object.is_instance_of::<PyString>() || object.is_instance_of::<PyBytes>();
        self.items = self.items.saturating_sub(1 + if is_text { object.len()? / BYTES_PER_ITEM } else { 0 });
        Ok(if let Ok(flag) = object.cast::<PyBool>() {
            Value::Bool(flag.is_true())
        } else if let Ok(int) = object.cast::<PyInt>() {
            exact_int(int).map_or_else(|| Value::Unsupported("an int of over 255 bits".into()), Value::Int)
        } else if object.is_none() {
            Value::None
        } else if let Ok(text) = object.cast::<PyString>() {
            text.to_str().map_or_else(|_| Value::Unsupported("a str that is not valid Unicode".into()), Value::from)
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            bytes_value(bytes)?
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            let mut items = Vec::with_capacity(tuple.len());
            for item in tuple.iter_borrowed() {
                items.push(self.value(&item, depth + 1)?);
            }
            Value::Tuple(items)
        } else if object.is_instance_of::<PyList>() {
            Value::List(self.items(object, depth)?)
        } else if object.is_instance_of::<PySet>() || object.is_instance_of::<PyFrozenSet>() {
            // The order of a plain set depends on the hash seed.
            let mut members = self.items(object, depth)?;
            members.sort();
            Value::Set(members)
        } else if let Ok(mapping) = object.cast::<PyMapping>() {
            let entry = |pair: Object| {
                let (key, value): (Object, Object) = pair.extract()?;
                Ok((self.value(&key, depth + 1)?, self.value(&value, depth + 1)?))
            };
            Value::Dict(mapping.items()?.iter().map(entry).collect::<PyResult<_>>()?)
        } else if object.is_instance(imported!(py, "chainsim.nano.signatures", "SignedData")?)? {
            let data = self.value(&object.getattr("data")?, depth + 1)?;
            Value::Signed(data.into(), bytes_of(&object.getattr("script_input")?, "script_input")?.to_vec())
        } else if containers::place_of(object).is_some() {
            Value::Unsupported("a container in storage, which must be copied out first".into())
        } else if object.cast::<PySequence>().is_ok() && !object.is_instance_of::<PyByteArray>() {
            Value::List(self.items(object, depth)?)
        } else if object.is_instance(imported!(py, "collections.abc", "MappingView")?)? {
            Value::Set(self.items(object, depth)?)
        } else {
            Value::Unsupported(format!("a value of type {}", object.get_type().name()?))
        })
    }

    fn items(&mut self, collection: &Object, depth: usize) -> PyResult<Vec<Value>> {
        // A loop, since `collect` would trust the length of a huge range.
        let mut items = Vec::new();
        for item in collection.try_iter()? {
            items.push(self.value(&item?, depth + 1)?);
        }
        Ok(items)
    }
}

/// A `CallerId` tells an address from a contract by its class.
fn bytes_value(object: &Bound<PyBytes>) -> PyResult<Value> {
    let (py, class, bytes) = (object.py(), object.get_type(), object.as_bytes());
    let tagged = if class.is(imported!(py, "chainsim.nano.types", "Address")?) {
        Address::new(bytes).ok().map(Value::Address)
    } else if class.is(imported!(py, "chainsim.nano.types", "ContractId")?) {
        ContractId::new(bytes).ok().map(Value::Contract)
    } else {
        None
    };
    Ok(tagged.unwrap_or_else(|| bytes.into()))
}

fn exact_int(int: &Bound<PyInt>) -> Option<Int> {
    if let Ok(small) = int.extract::<i128>() {
        return Some(Int::new(small));
    }
    let signed = PyDict::new(int.py());
    signed.set_item("signed", true).ok()?;
    Some(Int::from_le_bytes(int.call_method("to_bytes", (32, "little"), Some(&signed)).ok()?.extract().ok()?))
}

/// An amount. One too wide is clamped, and so still out of every range.
pub fn to_int(object: &Object) -> PyResult<Int> {
    let Ok(int) = object.cast::<PyInt>() else { return Err(expected("an int amount", object)) };
    exact_int(int).map_or_else(|| Ok(if int.lt(0)? { -Int::MAX } else { Int::MAX }), Ok)
}

pub fn from_int(py: Python, int: Int) -> PyResult<Object> {
    if let Ok(small) = i64::try_from(int) {
        return Ok(small.into_pyobject(py)?.into_any());
    }
    match int.into_words() {
        (high, low) if high == low >> 127 => Ok(low.into_pyobject(py)?.into_any()),
        (high, low) => high.into_pyobject(py)?.lshift(128)?.bitor(low as u128),
    }
}

/// `value` must have been checked against `ty`.
pub fn from_value<'py>(py: Python<'py>, ty: &Type, value: &Value) -> PyResult<Object<'py>> {
    let all =
        |ty: &Type, items: &[Value]| items.iter().map(|item| from_value(py, ty, item)).collect::<PyResult<Vec<_>>>();
    let wrap = |class: PyResult<&Object<'py>>, bytes: &[u8]| class?.call1((PyBytes::new(py, bytes),));
    match (ty, value) {
        (_, Value::None) => Ok(py.None().into_bound(py)),
        (Type::Optional(inner), _) => from_value(py, inner, value),
        (Type::Amount, Value::Int(int)) => {
            imported!(py, "chainsim.nano.types", "Amount")?.call1((from_int(py, *int)?,))
        }
        (Type::Timestamp, Value::Int(int)) => {
            imported!(py, "chainsim.nano.types", "Timestamp")?.call1((from_int(py, *int)?,))
        }
        (Type::TokenUid, Value::Bytes(bytes)) => from_token(py, TokenUid::new(bytes).or_raise()?),
        (Type::Script, Value::Bytes(bytes)) => wrap(imported!(py, "chainsim.nano.types", "TxOutputScript"), bytes),
        (Type::BlueprintId, Value::Bytes(bytes)) => wrap(imported!(py, "chainsim.nano.types", "BlueprintId"), bytes),
        (Type::VertexId, Value::Bytes(bytes)) => wrap(imported!(py, "chainsim.nano.types", "VertexId"), bytes),
        (Type::Tuple(types), Value::Tuple(items)) => {
            let items = types.iter().zip(items).map(|(ty, item)| from_value(py, ty, item));
            Ok(PyTuple::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any())
        }
        (Type::Record(record), Value::Tuple(items)) => {
            let items = record.fields.iter().zip(items).map(|((_, ty), item)| from_value(py, ty, item));
            let items = PyTuple::new(py, items.collect::<PyResult<Vec<_>>>()?)?;
            match record.host.as_ref().and_then(|host| host.downcast_ref::<Py<PyAny>>()) {
                Some(class) => py.get_type::<PyTuple>().call_method1(intern!(py, "__new__"), (class, items)),
                None => Ok(items.into_any()),
            }
        }
        (Type::Repeated(ty), Value::Tuple(items)) => Ok(PyTuple::new(py, all(ty, items)?)?.into_any()),
        (Type::List(ty), Value::List(items)) => Ok(PyList::new(py, all(ty, items)?)?.into_any()),
        (Type::Set(ty), Value::Set(items)) => imported!(py, "chainsim.nano.ordered", "Set")?.call1((all(ty, items)?,)),
        (Type::FrozenSet(ty), Value::Set(items)) => {
            imported!(py, "chainsim.nano.ordered", "FrozenSet")?.call1((all(ty, items)?,))
        }
        (Type::Dict(entry), Value::Dict(entries)) => {
            let dict = PyDict::new(py);
            for (key, value) in entries {
                dict.set_item(from_value(py, &entry.0, key)?, from_value(py, &entry.1, value)?)?;
            }
            Ok(dict.into_any())
        }
        (Type::Signed(ty), Value::Signed(data, script_input)) => {
            let args = (from_value(py, ty, data)?, PyBytes::new(py, script_input), Plan(Type::clone(ty)));
            imported!(py, "chainsim.nano.signatures", "SignedData")?.call1(args)
        }
        _ => from_untyped(py, value),
    }
}

/// For a value whose type is not known, such as an argument of a fallback.
pub fn from_untyped<'py>(py: Python<'py>, value: &Value) -> PyResult<Object<'py>> {
    let all = |items: &[Value]| items.iter().map(|item| from_untyped(py, item)).collect::<PyResult<Vec<_>>>();
    Ok(match value {
        Value::None => py.None().into_bound(py),
        Value::Bool(flag) => PyBool::new(py, *flag).to_owned().into_any(),
        Value::Int(int) => from_int(py, *int)?,
        Value::Str(text) | Value::Unsupported(text) => PyString::new(py, text).into_any(),
        Value::Bytes(bytes) => PyBytes::new(py, bytes).into_any(),
        Value::Address(address) => {
            imported!(py, "chainsim.nano.types", "Address")?.call1((PyBytes::new(py, address.as_bytes()),))?
        }
        Value::Contract(contract) => {
            imported!(py, "chainsim.nano.types", "ContractId")?.call1((PyBytes::new(py, contract.as_bytes()),))?
        }
        Value::Tuple(items) => PyTuple::new(py, all(items)?)?.into_any(),
        Value::List(items) => PyList::new(py, all(items)?)?.into_any(),
        Value::Set(items) => imported!(py, "chainsim.nano.ordered", "FrozenSet")?.call1((all(items)?,))?,
        Value::Dict(entries) => {
            let dict = PyDict::new(py);
            for (key, value) in entries {
                dict.set_item(from_untyped(py, key)?, from_untyped(py, value)?)?;
            }
            dict.into_any()
        }
        Value::Signed(data, script_input) => imported!(py, "chainsim.nano.signatures", "SignedData")?
            .call1((from_untyped(py, data)?, PyBytes::new(py, script_input)))?,
    })
}

pub fn from_token(py: Python, token: TokenUid) -> PyResult<Object> {
    if token == HTR {
        return imported!(py, "chainsim.nano.types", "HTR").cloned();
    }
    imported!(py, "chainsim.nano.types", "TokenUid")?.call1((PyBytes::new(py, token.as_bytes()),))
}

pub fn from_blueprint_id(py: Python, id: BlueprintId) -> PyResult<Object> {
    from_value(py, &Type::BlueprintId, &id.into())
}

fn expected(what: &str, got: &Object) -> PyErr {
    let class = got.get_type().name().map_or_else(|_| "something else".into(), |name| name.to_string());
    PyTypeError::new_err(format!("expected {what}, got {class}"))
}

pub fn bytes_of<'a>(object: &'a Object, what: &str) -> PyResult<&'a [u8]> {
    object.cast::<PyBytes>().map(|bytes| bytes.as_bytes()).map_err(|_| expected(&format!("bytes for {what}"), object))
}

pub fn to_contract(object: &Object) -> PyResult<ContractId> {
    ContractId::new(bytes_of(object, "a contract id")?).or_raise()
}

pub fn to_blueprint_id(object: &Object) -> PyResult<BlueprintId> {
    BlueprintId::new(bytes_of(object, "a blueprint id")?).or_raise()
}

/// `None` is HTR.
pub fn to_token(object: &Object) -> PyResult<TokenUid> {
    if object.is_none() { Ok(HTR) } else { TokenUid::new(bytes_of(object, "a token uid")?).or_raise() }
}

pub fn to_caller(object: &Object) -> PyResult<Caller> {
    match bytes_of(object, "a caller")? {
        id if id.len() == 32 => ContractId::new(id).map(Caller::Contract),
        address => Address::new(address).map(Caller::Address),
    }
    .or_raise()
}

fn each<T>(items: Option<&Object>, convert: impl Fn(&Object) -> PyResult<T>) -> PyResult<Vec<T>> {
    match items.filter(|items| !items.is_none()) {
        Some(items) => items.try_iter()?.map(|item| convert(&item?)).collect(),
        None => Ok(Vec::new()),
    }
}

pub fn to_actions(actions: Option<&Object>) -> PyResult<Vec<Action>> {
    each(actions, |action| {
        let py = action.py();
        let code: u8 = action.getattr(intern!(py, "_code")).map_err(|_| expected("an action", action))?.extract()?;
        let token = to_token(&action.getattr(intern!(py, "token_uid"))?)?;
        let amount = || to_int(&action.getattr(intern!(py, "amount"))?);
        let flag = |name| action.getattr(name)?.is_truthy();
        Ok(match code {
            1 => Action::Deposit { token, amount: amount()? },
            2 => Action::Withdrawal { token, amount: amount()? },
            3 => Action::GrantAuthority { token, mint: flag("mint")?, melt: flag("melt")? },
            _ => Action::AcquireAuthority { token, mint: flag("mint")?, melt: flag("melt")? },
        })
    })
}

pub fn from_action<'py>(py: Python<'py>, action: &Action) -> PyResult<Object<'py>> {
    let (build, code) = (imported!(py, "chainsim.nano.actions", "build_action")?, action.kind() as u8);
    match *action {
        Action::Deposit { token, amount } | Action::Withdrawal { token, amount } => {
            build.call1((code, from_token(py, token)?, from_int(py, amount)?))
        }
        Action::GrantAuthority { token, mint, melt } | Action::AcquireAuthority { token, mint, melt } => {
            build.call1((code, from_token(py, token)?, 0, mint, melt))
        }
    }
}

pub fn to_fees(fees: Option<&Object>) -> PyResult<Vec<Fee>> {
    each(fees, |fee| {
        if !fee.is_instance(imported!(fee.py(), "chainsim.nano.actions", "NCFee")?)? {
            return Err(expected("an NCFee", fee));
        }
        Ok(Fee { token: to_token(&fee.getattr("token_uid")?)?, amount: to_int(&fee.getattr("amount")?)? })
    })
}

/// A call's arguments as Python objects, which is how a fallback gets them.
pub struct Given {
    /// A tuple or a list, or else `NCRawArgs`.
    pub args: Option<Py<PyAny>>,
    pub kwargs: Option<Py<PyDict>>,
}

impl Given {
    pub fn new(args: Option<Object>, kwargs: Option<Bound<PyDict>>) -> Self {
        Self { args: args.map(Bound::unbind), kwargs: kwargs.map(Bound::unbind) }
    }

    pub fn to_args(&self, py: Python) -> PyResult<Args<'_>> {
        let mut converted = Args { host: Some(self), ..Args::default() };
        if let Some(args) = self.args.as_ref().map(|args| args.bind(py)) {
            if let Ok(tuple) = args.cast::<PyTuple>() {
                converted.positional = tuple.iter_borrowed().map(|arg| to_value(&arg)).collect::<PyResult<_>>()?;
            } else if args.is_instance_of::<PyList>() {
                converted.positional = each(Some(args), to_value)?;
            } else if args.is_instance(imported!(py, "chainsim.nano.types", "NCRawArgs")?)? {
                converted.raw = Some(bytes_of(&args.getattr("args_bytes")?, "args_bytes")?.to_vec());
            } else {
                return Err(expected("a tuple or a list of arguments", args));
            }
        }
        for (name, value) in self.kwargs.iter().flat_map(|kwargs| kwargs.bind(py)) {
            converted.named.push((name.extract()?, to_value(&value)?));
        }
        Ok(converted)
    }
}
