//! An annotation, compiled once.

use std::sync::Arc;

use nanosim::{Bytes, Record, Type, decode_args};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::Object;
use crate::convert::{from_value, to_value};
use crate::errors::OrRaise;

#[pyclass(frozen, from_py_object, module = "chainsim._native")]
#[derive(Clone)]
pub struct Plan(pub Type);

#[pymethods]
impl Plan {
    #[new]
    #[pyo3(signature = (name, *args))]
    fn new(name: &str, args: Vec<Plan>) -> PyResult<Self> {
        let args: Vec<_> = args.into_iter().map(|plan| plan.0).collect();
        Ok(Self(match (name, &args[..]) {
            ("None", []) => Type::None,
            ("bool", []) => Type::Bool,
            ("int", []) => Type::Int,
            ("Amount", []) => Type::Amount,
            ("Timestamp", []) => Type::Timestamp,
            ("str", []) => Type::Str,
            ("bytes", []) => Type::Bytes,
            ("TxOutputScript", []) => Type::Script,
            ("Address", []) => Type::Address,
            ("BlueprintId", []) => Type::BlueprintId,
            ("ContractId", []) => Type::ContractId,
            ("VertexId", []) => Type::VertexId,
            ("TokenUid", []) => Type::TokenUid,
            ("CallerId", []) => Type::Caller,
            ("tuple", _) => Type::Tuple(args.into()),
            ("Optional", [inner]) => Type::optional(inner.clone()),
            ("repeated", [item]) => Type::Repeated(item.clone().into()),
            ("SignedData", [inner]) => Type::Signed(inner.clone().into()),
            ("list", [item]) => Type::list(item.clone()),
            ("set", [member]) if member.is_immutable() => Type::set(member.clone()),
            ("frozenset", [member]) if member.is_immutable() => Type::FrozenSet(member.clone().into()),
            ("dict", [key, value]) if key.is_immutable() => Type::dict(key.clone(), value.clone()),
            _ => {
                let args: Vec<_> = args.iter().map(Type::to_string).collect();
                return Err(PyTypeError::new_err(format!("{name}[{}] is not a supported type", args.join(", "))));
            }
        }))
    }

    #[staticmethod]
    fn record(class: Object, fields: Vec<(String, Plan)>) -> PyResult<Self> {
        let name = class.getattr("__name__")?.extract()?;
        let fields = fields.into_iter().map(|(name, plan)| (name, plan.0)).collect();
        Ok(Self(Type::Record(Arc::new(Record { name, fields, host: Some(Arc::new(class.unbind())) }))))
    }

    #[staticmethod]
    fn decode_args<'py>(py: Python<'py>, plans: Vec<Plan>, bytes: &[u8]) -> PyResult<Bound<'py, PyTuple>> {
        let values = decode_args(plans.iter().map(|plan| &plan.0), bytes).or_raise()?;
        let objects = plans.iter().zip(&values).map(|(plan, value)| from_value(py, &plan.0, value));
        PyTuple::new(py, objects.collect::<PyResult<Vec<_>>>()?)
    }

    fn encode(&self, value: &Object) -> PyResult<Vec<u8>> {
        let mut bytes = Bytes::new();
        self.0.encode(&to_value(value)?, &mut bytes).or_raise()?;
        Ok(bytes.into_vec())
    }

    fn fits_field(&self) -> bool {
        self.0.fits_field()
    }
}
