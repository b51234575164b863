//! Dicts, lists and sets in storage, with only the operations that the chain has. A test may also list them.

use nanosim::{End, Env, Place, Type, Value};
use parking_lot::Mutex;
use pyo3::exceptions::{PyKeyError, PyNotImplementedError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyList, PyTuple};

use crate::convert::{from_value, to_value};
use crate::errors::OrRaise;
use crate::scope::Scope;
use crate::{Object, fuel, imported};

struct Stored {
    scope: Py<Scope>,
    place: Place,
}

impl Stored {
    fn scope(&self) -> &Scope {
        self.scope.get()
    }

    fn env(&self) -> &Env {
        &self.scope().env
    }

    fn len(&self) -> PyResult<usize> {
        self.scope().current()?.len(&self.place).or_raise()
    }

    fn entry(&self, key: &Object) -> PyResult<Place> {
        self.place.entry(&to_value(key)?).or_raise()
    }

    fn load<'py>(&self, py: Python<'py>, place: &Place) -> PyResult<Option<Object<'py>>> {
        Scope::load(self.scope.bind(py), place)
    }

    fn item<'py>(&self, py: Python<'py>, place: &Place) -> PyResult<Object<'py>> {
        self.load(py, place)?.ok_or_else(|| PyKeyError::new_err(format!("an item of `{}` is gone", place.field())))
    }

    fn remove(&self, key: &Object) -> PyResult<bool> {
        let entry = self.entry(key)?;
        let removed = self.env().remove(&self.place, &entry).or_raise()?;
        self.scope().forget(&entry.key);
        Ok(removed)
    }

    fn lacks<T>(&self, operation: &str) -> PyResult<T> {
        Err(PyNotImplementedError::new_err(format!("the chain cannot {operation} the stored `{}`", self.place.field())))
    }

    fn keys<'py>(&self, py: Python<'py>) -> PyResult<Vec<Object<'py>>> {
        if self.env().is_in_call() {
            return self.lacks("iterate over");
        }
        let (keys, ty) =
            (self.scope().current()?.keys(&self.place).or_raise()?, self.place.entry_types().or_raise()?.0);
        keys.iter().map(|key| from_value(py, ty, key)).collect()
    }

    /// A test sees the contents, so that a failed assertion shows them.
    fn repr<'py, T>(&self, contents: impl FnOnce() -> PyResult<Bound<'py, T>>) -> PyResult<String> {
        match self.env().is_in_call() {
            true => Ok(format!("<{} in `{}`>", self.place.ty, self.place.field())),
            false => contents()?.into_any().repr()?.extract(),
        }
    }

    fn is(&self, other: &Object) -> bool {
        place_of(other).is_some_and(|other| other.key == self.place.key)
    }
}

pub fn open<'py>(scope: &Bound<'py, Scope>, place: Place) -> PyResult<Object<'py>> {
    let (py, stored) = (scope.py(), Stored { scope: scope.clone().unbind(), place });
    Ok(match stored.place.ty {
        Type::Dict(_) => Bound::new(py, StoredDict(stored))?.into_any(),
        Type::List(_) => Bound::new(py, StoredList(stored))?.into_any(),
        _ => Bound::new(py, StoredSet(stored))?.into_any(),
    })
}

pub fn place_of<'a>(object: &'a Object) -> Option<&'a Place> {
    let dict = object.cast_exact::<StoredDict>().ok().map(|dict| &dict.get().0);
    let list = || object.cast_exact::<StoredList>().ok().map(|list| &list.get().0);
    let set = || object.cast_exact::<StoredSet>().ok().map(|set| &set.get().0);
    dict.or_else(list).or_else(set).map(|stored| &stored.place)
}

fn for_each<'py>(items: &Object<'py>, mut work: impl FnMut(&Object<'py>) -> PyResult<()>) -> PyResult<()> {
    items.try_iter()?.try_for_each(|item| fuel::burn(items.py(), 1).and_then(|()| work(&item?)))
}

#[pyclass(frozen, mapping, module = "chainsim._native")]
struct StoredDict(Stored);

impl StoredDict {
    fn contents<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let dict = PyDict::new(py);
        self.0.keys(py)?.iter().try_for_each(|key| dict.set_item(key, self.__getitem__(key)?))?;
        Ok(dict)
    }
}

#[pymethods]
impl StoredDict {
    fn __len__(&self) -> PyResult<usize> {
        self.0.len()
    }

    fn __contains__(&self, key: &Object) -> PyResult<bool> {
        self.0.scope().has(key.py(), &self.0.entry(key)?)
    }

    fn __getitem__<'py>(&self, key: &Object<'py>) -> PyResult<Object<'py>> {
        self.0.load(key.py(), &self.0.entry(key)?)?.ok_or_else(|| PyKeyError::new_err((key.clone().unbind(),)))
    }

    fn __setitem__(&self, key: &Object, value: &Object) -> PyResult<()> {
        let entry = self.0.entry(key)?;
        self.0.scope().store(&entry, value, |value| self.0.env().insert(&self.0.place, &entry, value))
    }

    fn __delitem__(&self, key: &Object) -> PyResult<()> {
        self.0.remove(key).map(drop)
    }

    /// Where the values are containers, an absent key is created, unless a test is only looking.
    #[pyo3(signature = (key, default = None, /))]
    fn get<'py>(&self, key: &Object<'py>, default: Option<Object<'py>>) -> PyResult<Option<Object<'py>>> {
        let (py, entry) = (key.py(), self.0.entry(key)?);
        match self.0.load(py, &entry)? {
            None if entry.ty.is_container() && !self.0.env().is_read_only() => {
                self.__setitem__(key, &default.unwrap_or_else(|| py.None().into_bound(py)))?;
                self.0.load(py, &entry)
            }
            found => Ok(found.or(default)),
        }
    }

    #[pyo3(signature = (other = None, /, **named))]
    fn update(&self, other: Option<&Object>, named: Option<&Bound<PyDict>>) -> PyResult<()> {
        match other {
            Some(other) if other.hasattr("keys")? => {
                for_each(&other.call_method0("keys")?, |key| self.__setitem__(key, &other.get_item(key)?))?;
            }
            Some(pairs) => for_each(pairs, |pair| {
                let [key, value]: [Object; 2] = pair.extract()?;
                self.__setitem__(&key, &value)
            })?,
            None => {}
        }
        named.into_iter().flatten().try_for_each(|(key, value)| self.__setitem__(&key, &value))
    }

    fn __eq__(&self, other: &Object) -> PyResult<bool> {
        let Ok(dict) = other.cast::<PyDict>() else {
            return match other.is_instance_of::<Self>() {
                true if self.0.is(other) => Ok(true),
                true => Err(PyValueError::new_err("cannot compare two stored dicts")),
                false => Err(PyTypeError::new_err("a stored dict compares only with a dict")),
            };
        };
        if dict.len() != self.0.len()? {
            return Ok(false);
        }
        for (key, value) in dict {
            if !self.__contains__(&key)? || self.__getitem__(&key)?.ne(value)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        PyList::new(py, self.0.keys(py)?)?.try_iter()
    }

    fn keys<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.contents(py)?.call_method0("keys")
    }

    fn values<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.contents(py)?.call_method0("values")
    }

    fn items<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.contents(py)?.call_method0("items")
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        self.0.repr(|| self.contents(py))
    }
}

#[pyclass(frozen, sequence, module = "chainsim._native")]
struct StoredList(Stored);

impl StoredList {
    fn push(&self, end: End, item: &Object) -> PyResult<()> {
        let value = to_value(item)?;
        let slot = self.0.env().push(&self.0.place, end, &value).or_raise()?;
        self.0.scope().stored(&slot, item, &value);
        Ok(())
    }

    fn take<'py>(&self, py: Python<'py>, end: End) -> PyResult<Object<'py>> {
        let slot = self.slot(if end == End::Front { 0 } else { -1 })?;
        let item = self.0.item(py, &slot)?;
        self.0.env().pop(&self.0.place, end).or_raise()?;
        self.0.scope().forget(&slot.key);
        Ok(item)
    }

    fn slot(&self, index: i64) -> PyResult<Place> {
        self.0.scope().current()?.item(&self.0.place, index).or_raise()
    }
}

#[pymethods]
impl StoredList {
    fn __len__(&self) -> PyResult<usize> {
        self.0.len()
    }

    fn __getitem__<'py>(&self, py: Python<'py>, index: i64) -> PyResult<Object<'py>> {
        self.0.item(py, &self.slot(index)?)
    }

    fn __setitem__(&self, index: i64, item: &Object) -> PyResult<()> {
        let slot = self.slot(index)?;
        self.0.scope().store(&slot, item, |value| self.0.env().write(&slot, value))
    }

    fn __delitem__(&self, _index: &Object) -> PyResult<()> {
        self.0.lacks("delete an item of")
    }

    fn __iter__(this: Bound<Self>) -> PyResult<Items> {
        let slots = this.get().0.scope().current()?.items(&this.get().0.place).or_raise()?;
        Ok(Items { list: this.unbind(), slots: Mutex::new(Box::new(slots)) })
    }

    fn append(&self, item: &Object) -> PyResult<()> {
        self.push(End::Back, item)
    }

    fn appendleft(&self, item: &Object) -> PyResult<()> {
        self.push(End::Front, item)
    }

    fn extend(&self, items: &Object) -> PyResult<()> {
        for_each(items, |item| self.append(item))
    }

    fn extendleft(&self, items: &Object) -> PyResult<()> {
        for_each(items, |item| self.appendleft(item))
    }

    fn pop<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.take(py, End::Back)
    }

    fn popleft<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.take(py, End::Front)
    }

    fn reverse(&self) -> PyResult<()> {
        self.0.env().reverse(&self.0.place).or_raise()
    }

    fn __eq__(this: &Bound<Self>, other: &Object) -> PyResult<bool> {
        if this.get().0.is(other) {
            return Ok(true);
        }
        if other.len()? != this.get().0.len()? {
            return Ok(false);
        }
        for (theirs, ours) in other.try_iter()?.zip(this.try_iter()?) {
            if theirs?.ne(ours?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn __repr__(this: &Bound<Self>) -> PyResult<String> {
        this.get().0.repr(|| this.py().get_type::<PyList>().call1((this,)))
    }
}

#[pyclass(frozen, module = "chainsim._native")]
struct Items {
    list: Py<StoredList>,
    slots: Mutex<Box<dyn Iterator<Item = nanosim::Result<Place>> + Send>>,
}

#[pymethods]
impl Items {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Object<'py>>> {
        fuel::charge(1);
        let slot = self.slots.lock().next();
        slot.map(|slot| self.list.get().0.item(py, &slot.or_raise()?)).transpose()
    }
}

#[pyclass(frozen, module = "chainsim._native")]
struct StoredSet(Stored);

impl StoredSet {
    fn contents<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        imported!(py, "chainsim.nano.ordered", "Set")?.call1((self.0.keys(py)?,))
    }
}

#[pymethods]
impl StoredSet {
    fn __len__(&self) -> PyResult<usize> {
        self.0.len()
    }

    fn __contains__(&self, member: &Object) -> PyResult<bool> {
        self.0.scope().current()?.exists(&self.0.entry(member)?).or_raise()
    }

    fn add(&self, member: &Object) -> PyResult<()> {
        let entry = self.0.entry(member)?;
        if self.0.env().exists(&entry).or_raise()? {
            return Ok(());
        }
        fuel::charge_write(&entry, &Value::None);
        self.0.env().insert(&self.0.place, &entry, &Value::None).or_raise()
    }

    fn discard(&self, member: &Object) -> PyResult<()> {
        self.0.remove(member).map(drop)
    }

    fn remove(&self, member: &Object) -> PyResult<()> {
        if self.0.remove(member)? { Ok(()) } else { Err(PyKeyError::new_err((member.clone().unbind(),))) }
    }

    #[pyo3(signature = (*others))]
    fn update(&self, others: &Bound<PyTuple>) -> PyResult<()> {
        others.iter().try_for_each(|other| for_each(&other, |member| self.add(member)))
    }

    #[pyo3(signature = (*others))]
    fn difference_update(&self, others: &Bound<PyTuple>) -> PyResult<()> {
        others.iter().try_for_each(|other| for_each(&other, |member| self.discard(member)))
    }

    fn intersection<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        let mut common = Vec::new();
        for_each(other, |member| self.__contains__(member).map(|held| common.extend(held.then(|| member.clone()))))?;
        imported!(other.py(), "chainsim.nano.ordered", "Set")?.call1((common,))
    }

    fn isdisjoint(&self, other: &Object) -> PyResult<bool> {
        self.intersection(other)?.is_empty()
    }

    fn issuperset(&self, other: &Object) -> PyResult<bool> {
        for member in other.try_iter()? {
            if !self.__contains__(&member?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// On the chain a stored set equals only itself.
    fn __eq__(&self, other: &Object) -> PyResult<bool> {
        Ok(self.0.is(other) || !self.0.env().is_in_call() && self.contents(other.py())?.eq(other)?)
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.contents(py)?.try_iter()
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        self.0.repr(|| self.contents(py))
    }
}
