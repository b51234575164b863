//! The operators whose work grows with their operands. Rewritten code calls [`operate`] in their place.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyByteArray, PyBytes, PyInt, PyList, PyString, PyTuple};

use crate::{Object, fuel, imported, kept};

const ORDINARY_BITS: f64 = 1024.0;
/// Multiplying two pieces of so many bits is a unit.
const PIECE_BITS: f64 = 512.0;
/// Repeating a sequence costs a unit for so many items.
const REPEATED_ITEMS: f64 = 64.0;

/// Burns fuel by the size of the operands, and then applies the operator. Ordinary sizes are free.
#[pyfunction]
pub fn operate<'py>(operator: &str, left: &Object<'py>, right: &Object<'py>) -> PyResult<Object<'py>> {
    let py = left.py();
    let cost = cost(operator, left, right)? as i64;
    if cost > 0 {
        fuel::burn(py, cost)?;
    }
    match operator {
        "*" => left.mul(right),
        "//" => left.floor_div(right),
        "%" => left.rem(right),
        "<<" => left.lshift(right),
        "**" => left.pow(right, py.None()),
        _ => imported!(py, "operator", "imul")?.call1((left, right)),
    }
}

fn bits(int: &Object) -> PyResult<f64> {
    static BIT_LENGTH: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let bit_length = kept(int.py(), &BIT_LENGTH, || int.py().get_type::<PyInt>().getattr("bit_length"))?;
    Ok(bit_length.call1((int,))?.extract::<i64>()? as f64)
}

/// An exponent, a shift or a number of repeats. One below zero makes no work.
fn count(int: &Object) -> PyResult<f64> {
    Ok(if int.lt(0)? { 0.0 } else { int.extract().unwrap_or(f64::INFINITY) })
}

fn cost(operator: &str, left: &Object, right: &Object) -> PyResult<f64> {
    Ok(match (operator, left.is_instance_of::<PyInt>(), right.is_instance_of::<PyInt>()) {
        // Most of a power's work is its last squaring.
        ("**", true, true) if bits(left)? > 1.0 => (bits(left)? * count(right)? / 2.0 / PIECE_BITS).powi(2),
        ("**", ..) => 0.0,
        ("<<", true, true) => (bits(left)? + count(right)?) / PIECE_BITS,
        // With one side of ordinary size, the work is no more than that of an addition.
        (_, true, true) if bits(right)? > ORDINARY_BITS && bits(left)? > ORDINARY_BITS => {
            (bits(left)? / PIECE_BITS) * (bits(right)? / PIECE_BITS)
        }
        ("*" | "*=", false, true) => repeating(left, right)?,
        ("*" | "*=", true, false) => repeating(right, left)?,
        _ => 0.0,
    })
}

fn repeating(sequence: &Object, times: &Object) -> PyResult<f64> {
    let repeats = sequence.is_instance_of::<PyString>()
        || sequence.is_instance_of::<PyBytes>()
        || sequence.is_instance_of::<PyByteArray>()
        || sequence.is_instance_of::<PyList>()
        || sequence.is_instance_of::<PyTuple>();
    Ok(if repeats { sequence.len()? as f64 * count(times)? / REPEATED_ITEMS } else { 0.0 })
}
