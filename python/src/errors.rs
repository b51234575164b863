//! Failures cross between the languages with the original exception in tow.

use std::sync::Arc;

use nanosim::{Error, ErrorKind};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

use crate::{Object, imported};

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T, Error> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| Python::attach(|py| to_exception(py, &error)))
    }
}

pub fn to_exception(py: Python, error: &Error) -> PyErr {
    if let Some(original) = error.host().and_then(|host| host.downcast_ref::<PyErr>()) {
        return original.clone_ref(py);
    }
    let cause = error.cause().map(|(kind, words)| (kind.name(), words));
    let build =
        || imported!(py, "chainsim.nano.failures", "build")?.call1((error.kind().name(), error.message(), cause));
    build().map_or_else(|failure| failure, PyErr::from_value)
}

/// What escaped from a blueprint, as the runner sees it.
pub fn from_exception(py: Python, exception: PyErr) -> Error {
    if !exception.is_instance_of::<PyException>(py) {
        return ErrorKind::Interrupted.error(exception.to_string()).with_host(Arc::new(exception));
    }
    let describe = || -> PyResult<Error> {
        let facts = (exception.value(py), exception.traceback(py));
        let described = imported!(py, "chainsim.nano.failures", "describe")?.call1(facts)?;
        let (failure, classes, message, location): (Object, Vec<String>, String, Option<String>) =
            described.extract()?;
        Ok(Error::raised(classes, message).at(location).with_host(Arc::new(PyErr::from_value(failure))))
    };
    match describe() {
        Ok(error) => error,
        Err(interrupt) if !interrupt.is_instance_of::<PyException>(py) => from_exception(py, interrupt),
        // Python may be out of stack.
        Err(_) => ErrorKind::Fail.error(exception.to_string()),
    }
}
