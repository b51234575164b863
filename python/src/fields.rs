//! `self.field`, and the cache of what a call has touched.
//!
//! The cache is part of the chain's behaviour: a call keeps seeing a value that it has read, even after a nested
//! call has changed it.

use nanosim::{Key, Place, Type, Value};
use pyo3::exceptions::{PyAttributeError, PyValueError};
use pyo3::prelude::*;

use crate::convert::{from_value, to_value};
use crate::errors::OrRaise;
use crate::host::Instance;
use crate::plan::Plan;
use crate::scope::Scope;
use crate::{Object, containers, fuel};

impl Scope {
    fn remember(&self, key: &Key, object: &Object) {
        let replaced = self.cache.lock().as_mut().map(|cache| cache.insert(key.clone(), object.clone().unbind()));
        drop(replaced);
    }

    fn recall<'py>(&self, py: Python<'py>, key: &Key) -> Option<Object<'py>> {
        Some(self.cache.lock().as_ref()?.get(key)?.bind(py).clone())
    }

    pub fn forget(&self, key: &Key) {
        let removed = self.cache.lock().as_mut().map(|cache| cache.remove(key));
        drop(removed);
    }

    pub fn has(&self, py: Python, place: &Place) -> PyResult<bool> {
        Ok(self.recall(py, &place.key).is_some() || self.current()?.exists(place).or_raise()?)
    }

    pub fn load<'py>(this: &Bound<'py, Self>, place: &Place) -> PyResult<Option<Object<'py>>> {
        let (py, scope) = (this.py(), this.get());
        if let Some(object) = scope.recall(py, &place.key) {
            return Ok(Some(object));
        }
        let object = match place.ty.is_container() {
            true => scope.current()?.exists(place).or_raise()?.then(|| containers::open(this, place.clone())),
            false => scope.current()?.read(place).or_raise()?.map(|value| from_value(py, &place.ty, &value)),
        };
        object.map(|object| object.inspect(|object| scope.remember(&place.key, object))).transpose()
    }

    /// Converts `object` for `write`, which stores it at `place`.
    pub fn store(
        &self,
        place: &Place,
        object: &Object,
        write: impl FnOnce(&Value) -> nanosim::Result<()>,
    ) -> PyResult<()> {
        if containers::place_of(object).is_some_and(|source| source.key == place.key) {
            return Ok(());
        }
        let value = to_value(object)?;
        write(&value).or_raise()?;
        self.stored(place, object, &value);
        Ok(())
    }

    pub fn stored(&self, place: &Place, object: &Object, value: &Value) {
        fuel::charge_write(place, value);
        if !place.ty.is_container() {
            self.remember(&place.key, object);
        }
    }
}

#[pyclass(frozen, module = "chainsim._native")]
pub struct Field {
    name: String,
    ty: Type,
}

impl Field {
    fn locate<'a, 'py>(&self, instance: &'a Object<'py>) -> PyResult<(&'a Bound<'py, Scope>, Place)> {
        let scope = instance.cast::<Instance>()?.get().scope.bind(instance.py());
        Ok((scope, scope.get().env.place(&self.name, self.ty.clone())))
    }
}

#[pymethods]
impl Field {
    #[new]
    fn new(name: String, plan: Plan) -> Self {
        Self { name, ty: plan.0 }
    }

    #[getter]
    fn plan(&self) -> Plan {
        Plan(self.ty.clone())
    }

    fn __get__<'py>(this: &Bound<'py, Self>, instance: &Object<'py>, _owner: &Object<'py>) -> PyResult<Object<'py>> {
        if instance.is_none() {
            return Ok(this.clone().into_any());
        }
        let (scope, place) = this.get().locate(instance)?;
        Scope::load(scope, &place)?.ok_or_else(|| {
            let message = format!("field `{}` is not initialized", this.get().name);
            if place.ty.is_container() { PyValueError::new_err(message) } else { PyAttributeError::new_err(message) }
        })
    }

    fn __set__(&self, instance: &Object, value: &Object) -> PyResult<()> {
        let (scope, place) = self.locate(instance)?;
        scope.get().store(&place, value, |value| scope.get().env.write(&place, value))
    }

    fn __delete__(&self, instance: &Object) -> PyResult<()> {
        let (scope, place) = self.locate(instance)?;
        scope.get().env.delete(&place).or_raise()?;
        scope.get().forget(&place.key);
        Ok(())
    }
}
