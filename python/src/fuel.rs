//! Stops runaway blueprints. Rewritten code calls [`burn`] at each function entry and loop head.

use std::cell::Cell;
use std::ffi::c_int;
use std::time::{Duration, Instant};

use nanosim::{Error, ErrorKind, Place, Value};
use pyo3::ffi;
use pyo3::prelude::*;

use crate::errors::to_exception;
use crate::{imported, memory};

/// Charges for work that no statement count sees.
const WRITE: i64 = 4;
pub const SYSCALL: i64 = 10;
/// What is stored or logged costs a unit for so many bytes.
pub const BYTES_PER_UNIT: usize = 64;

/// Fuel cannot see inside one operation, such as sorting a long list. So each unit also grants this much CPU time.
const SECONDS_PER_UNIT: f64 = 1e-6;
const CLOCK_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
struct Tank {
    limit: u64,
    left: i64,
    next_look: Instant,
    /// The thread's CPU time at the first look.
    started: Option<f64>,
    out_of_time: bool,
}

thread_local! {
    static TANK: Cell<Option<Tank>> = const { Cell::new(None) };
    static TRACING: Cell<bool> = const { Cell::new(false) };
}

#[expect(clippy::disallowed_methods, reason = "it only decides when to read the CPU time of a runaway call")]
fn now() -> Instant {
    Instant::now()
}

impl Tank {
    fn is_spent(&self) -> bool {
        self.left < 0 || memory::refused()
    }

    fn error(&self) -> Error {
        if memory::refused() {
            let megabytes = memory::MAX_BYTES / 1_000_000;
            return ErrorKind::OutOfFuel.error(format!("out of memory: a call may hold at most {megabytes} MB"));
        }
        let cause = if self.out_of_time { "all the CPU time granted by" } else { "all" };
        ErrorKind::OutOfFuel.error(format!("out of fuel: the call used {cause} its {} units", self.limit))
    }

    fn look_at_cpu_time(&mut self, py: Python) -> PyResult<()> {
        let seconds: f64 = imported!(py, "time", "thread_time")?.call0()?.extract()?;
        // A debugger or a coverage tool slows honest code, too.
        let slack = if imported!(py, "sys", "gettrace")?.call0()?.is_none() { 1.0 } else { 20.0 };
        if seconds - *self.started.get_or_insert(seconds) > (self.limit as f64 * SECONDS_PER_UNIT).max(1.0) * slack {
            (self.left, self.out_of_time) = (-1, true);
        }
        self.next_look = now() + CLOCK_INTERVAL;
        Ok(())
    }
}

/// Does nothing outside a metered call. Once the fuel is gone, every call raises.
#[pyfunction]
pub fn burn(py: Python, cost: i64) -> PyResult<()> {
    let Some(mut tank) = TANK.get() else { return Ok(()) };
    tank.left = tank.left.saturating_sub(cost.max(0));
    if now() > tank.next_look {
        tank.look_at_cpu_time(py)?;
    }
    TANK.set(Some(tank));
    if tank.left < 0 { Err(to_exception(py, &tank.error())) } else { Ok(()) }
}

/// Runs a blueprint file's top level.
#[pyfunction]
pub fn run_metered(work: &Bound<PyAny>, fuel: u64) -> PyResult<()> {
    metered(work.py(), Some(fuel), false, || work.call0().map(drop))
}

/// Takes fuel now, for the next [`burn`] to miss.
pub fn charge(cost: i64) {
    TANK.set(TANK.get().map(|tank| Tank { left: tank.left.saturating_sub(cost), ..tank }));
}

pub fn charge_write(place: &Place, value: &Value) {
    fn bytes(value: &Value) -> usize {
        match value {
            Value::Str(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::Tuple(items) | Value::List(items) | Value::Set(items) => items.iter().map(bytes).sum(),
            Value::Dict(entries) => entries.iter().map(|(key, value)| bytes(key) + bytes(value)).sum(),
            Value::Signed(data, script_input) => bytes(data) + script_input.len(),
            _ => 8,
        }
    }
    charge(WRITE + ((place.key.path().len() + bytes(value)) / BYTES_PER_UNIT) as i64);
}

/// Runs `work` on the fuel of the call around it, or else on `fuel`. `traced` code burns a unit for each line.
pub fn metered<T>(py: Python, fuel: Option<u64>, traced: bool, work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    let outermost = TANK.get().is_none();
    if let Some(limit) = fuel.filter(|_| outermost) {
        let left = i64::try_from(limit).unwrap_or(i64::MAX);
        TANK.set(Some(Tank { limit, left, next_look: now() + CLOCK_INTERVAL, started: None, out_of_time: false }));
        memory::watch(py);
    }
    let outcome = if traced && fuel.is_some() && !TRACING.get() { tracing(py, work) } else { work() };
    let tank = if outermost { TANK.take() } else { TANK.get() };
    let spent = tank.filter(Tank::is_spent).map(|tank| tank.error());
    if outermost {
        memory::stop_watching();
    }
    match (outcome, spent.map(|error| to_exception(py, &error))) {
        // The blueprint caught it, and returned or raised something else.
        (Ok(_), Some(empty)) => Err(empty),
        (Err(other), Some(empty))
            if other.is_instance_of::<pyo3::exceptions::PyException>(py)
                && !other.get_type(py).is(empty.get_type(py)) =>
        {
            empty.set_traceback(py, other.traceback(py));
            Err(empty)
        }
        (outcome, _) => outcome,
    }
}

/// For code with no source to rewrite. Python switches off a tracer of `sys.settrace` when it raises, and an
/// `except` could then loop for ever; a native tracer stays on.
#[allow(unsafe_code)]
fn tracing<T>(py: Python, work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    unsafe extern "C" fn trace(
        _: *mut ffi::PyObject,
        frame: *mut ffi::PyFrameObject,
        event: c_int,
        _: *mut ffi::PyObject,
    ) -> c_int {
        Python::attach(|py| {
            let outcome = match event {
                // In Python 3.11, `while True: pass` on one line never starts a new line. Only time can stop it.
                ffi::PyTrace_CALL if py.version_info() < (3, 12) => {
                    // SAFETY: Python hands a tracer the running frame.
                    unsafe { Bound::from_borrowed_ptr(py, frame.cast()) }.setattr("f_trace_opcodes", true)
                }
                ffi::PyTrace_OPCODE => burn(py, 0),
                ffi::PyTrace_LINE => burn(py, 1),
                _ => Ok(()),
            };
            outcome.map_err(|error| error.restore(py)).map_or(-1, |()| 0)
        })
    }

    let previous = imported!(py, "sys", "gettrace")?.call0()?;
    let restore = imported!(py, "sys", "settrace")?;
    TRACING.set(true);
    // SAFETY: this thread is attached, `trace` has a tracer's signature, and it never reads the null argument.
    unsafe { ffi::PyEval_SetTrace(Some(trace), std::ptr::null_mut()) };
    let outcome = work();
    TRACING.set(false);
    restore.call1((previous,))?;
    outcome
}
