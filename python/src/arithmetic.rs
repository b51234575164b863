//! The operators whose work grows with their operands. Rewritten code calls [`operate`] in their place.

use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyInt, PyList, PyString, PyTuple};

use crate::{Object, fuel, imported};

/// Multiplying two pieces of so many bits is a unit.
const PIECE_BITS: f64 = 512.0;
/// Repeating a sequence costs a unit for so many items.
const REPEATED_ITEMS: f64 = 64.0;

/// Burns fuel by the size of the operands, and then applies the operator. Ordinary sizes are free.
#[pyfunction]
pub fn operate<'py>(operator: &str, left: &Object<'py>, right: &Object<'py>) -> PyResult<Object<'py>> {
    let py = left.py();
    let cost = cost(operator, left, right)? as i64;
    if cost > 4 {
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

/// The size of an int, which is infinite past 1,024 bits.
fn magnitude(int: &Object) -> f64 {
    int.extract().map_or(f64::INFINITY, f64::abs)
}

fn bits(int: &Object) -> PyResult<f64> {
    int.call_method0(pyo3::intern!(int.py(), "bit_length"))?.extract()
}

fn cost(operator: &str, left: &Object, right: &Object) -> PyResult<f64> {
    let pieces = |int| bits(int).map(|bits| (bits / PIECE_BITS).ceil());
    Ok(match (operator, left.is_instance_of::<PyInt>(), right.is_instance_of::<PyInt>()) {
        ("**" | "<<", true, true) if right.le(0)? => 0.0,
        // Most of a power's work is its last squaring.
        ("**", true, true) if magnitude(left) > 1.0 => (bits(left)? * magnitude(right) / 2.0 / PIECE_BITS).powi(2),
        ("**", ..) => 0.0,
        ("<<", true, true) => (bits(left)? + magnitude(right)) / PIECE_BITS,
        (_, true, true) if magnitude(left).max(magnitude(right)).is_infinite() => pieces(left)? * pieces(right)?,
        ("*" | "*=", false, true) => repeating(left, right)?,
        ("*" | "*=", true, false) => repeating(right, left)?,
        _ => 0.0,
    })
}

fn repeating(sequence: &Object, count: &Object) -> PyResult<f64> {
    let repeats = sequence.is_instance_of::<PyString>()
        || sequence.is_instance_of::<PyBytes>()
        || sequence.is_instance_of::<PyByteArray>()
        || sequence.is_instance_of::<PyList>()
        || sequence.is_instance_of::<PyTuple>();
    Ok(if repeats && count.gt(0)? { sequence.len()? as f64 * magnitude(count) / REPEATED_ITEMS } else { 0.0 })
}
