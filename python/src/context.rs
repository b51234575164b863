//! `ctx`, whose parts become Python objects only when read.

use std::sync::Arc;

use nanosim::{Block, Caller, VertexId, check_action_list};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyTuple};

use crate::convert::{bytes_of, from_action, from_untyped, to_actions, to_caller, to_token};
use crate::errors::OrRaise;
use crate::{Object, imported, kept};

#[pyclass(frozen, module = "chainsim.nano")]
pub struct Context {
    pub inner: nanosim::Context,
    caller: PyOnceLock<Py<PyAny>>,
    actions: PyOnceLock<Py<PyAny>>,
    block: PyOnceLock<Py<PyAny>>,
}

impl From<nanosim::Context> for Context {
    fn from(inner: nanosim::Context) -> Self {
        Self { inner, caller: PyOnceLock::new(), actions: PyOnceLock::new(), block: PyOnceLock::new() }
    }
}

/// What a suite handed to the constructor, which nested calls see too.
struct Origin {
    vertex: Py<PyAny>,
    block: Py<PyAny>,
}

impl Context {
    fn origin(&self) -> Option<&Origin> {
        self.inner.host.as_ref()?.downcast_ref()
    }
}

#[pymethods]
impl Context {
    /// The node's constructor, for suites that make their own contexts.
    #[new]
    #[pyo3(signature = (*, caller_id, vertex_data, block_data, actions))]
    fn new(caller_id: Object, vertex_data: Object, block_data: Object, actions: Object) -> PyResult<Self> {
        let tx = VertexId::new(bytes_of(&vertex_data.getattr("hash")?, "a hash")?).or_raise()?;
        // Blueprints see the given block as it is, even with a timestamp that no real block could have.
        let timestamp = block_data.getattr("timestamp")?.extract::<f64>()? as u32;
        let mut inner = nanosim::Context::new(to_caller(&caller_id)?, Block { timestamp, ..Block::default() }, tx);
        for group in actions.call_method0("values")?.try_iter()? {
            inner.actions.extend(to_actions(Some(&group?))?);
        }
        inner.host = Some(Arc::new(Origin { vertex: vertex_data.unbind(), block: block_data.unbind() }));
        Ok(inner.into())
    }

    #[staticmethod]
    fn __group_actions__(actions: Object) -> PyResult<Object> {
        imported!(actions.py(), "chainsim.nano.actions", "group_actions")?.call1((actions,))
    }

    #[staticmethod]
    fn _check_actions(actions: Object) -> PyResult<()> {
        check_action_list(&to_actions(Some(&actions))?).or_raise()
    }

    #[getter]
    fn caller_id<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        kept(py, &self.caller, || from_untyped(py, &self.inner.caller.into())).cloned()
    }

    fn get_caller_address<'py>(&self, py: Python<'py>) -> PyResult<Option<Object<'py>>> {
        matches!(self.inner.caller, Caller::Address(_)).then(|| self.caller_id(py)).transpose()
    }

    fn get_caller_contract_id<'py>(&self, py: Python<'py>) -> PyResult<Option<Object<'py>>> {
        matches!(self.inner.caller, Caller::Contract(_)).then(|| self.caller_id(py)).transpose()
    }

    #[getter]
    fn actions<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        kept(py, &self.actions, || Self::__group_actions__(self.actions_list(py)?.into_any())).cloned()
    }

    /// Grouped by token, as on the chain.
    #[getter]
    fn actions_list<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let all = &self.inner.actions;
        let mut grouped: Vec<_> = all.iter().collect();
        grouped.sort_by_key(|action| all.iter().position(|first| first.token() == action.token()));
        PyTuple::new(py, grouped.into_iter().map(|action| from_action(py, action)).collect::<PyResult<Vec<_>>>()?)
    }

    #[getter]
    fn __all_actions__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.actions_list(py)
    }

    fn get_single_action<'py>(&self, token_uid: Object<'py>) -> PyResult<Object<'py>> {
        from_action(token_uid.py(), &self.inner.single_action(to_token(&token_uid)?).or_raise()?)
    }

    #[getter]
    fn block<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        match self.origin() {
            Some(given) => Ok(given.block.bind(py).clone()),
            None => kept(py, &self.block, || from_block(py, &self.inner.block)).cloned(),
        }
    }

    #[getter]
    fn vertex<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        match self.origin() {
            Some(given) => Ok(given.vertex.bind(py).clone()),
            None => {
                imported!(py, "chainsim.nano.types", "VertexData")?.call1((PyBytes::new(py, self.inner.tx.as_bytes()),))
            }
        }
    }

    fn copy(&self) -> Self {
        self.inner.clone().into()
    }
}

pub fn from_block<'py>(py: Python<'py>, block: &Block) -> PyResult<Object<'py>> {
    let hash = imported!(py, "chainsim.nano.types", "VertexId")?.call1((PyBytes::new(py, block.hash.as_bytes()),))?;
    let class = imported!(py, "chainsim.nano.types", "BlockData")?;
    py.get_type::<PyTuple>().call_method1(pyo3::intern!(py, "__new__"), (class, (hash, block.timestamp, block.height)))
}
