//! Lets a world's threads keep their Python thread state. Making one for each call costs more than a whole request.

#![allow(unsafe_code)]

use std::cell::OnceCell;

use parking_lot::RwLock;
use pyo3::ffi;
use pyo3::prelude::*;

/// A thread that ends holds this while it deletes its state, and Python waits for it before it shuts down.
static RUNNING: RwLock<bool> = RwLock::new(true);

struct Kept(*mut ffi::PyThreadState);

impl Drop for Kept {
    fn drop(&mut self) {
        let running = RUNNING.read();
        if *running {
            // SAFETY: the state is this thread's, which is detached, and Python has not begun to shut down.
            unsafe {
                ffi::PyEval_RestoreThread(self.0);
                ffi::PyThreadState_Clear(self.0);
                ffi::PyThreadState_DeleteCurrent();
            }
        }
    }
}

/// As `Python::attach`. Nothing may wait for this thread's end with the GIL held.
pub fn attach<T>(work: impl FnOnce(Python) -> T) -> T {
    thread_local!(static KEPT: OnceCell<Kept> = const { OnceCell::new() });
    // SAFETY: Python is running, since it has loaded this module. A thread with no state is detached, and ends up so.
    unsafe {
        if ffi::PyGILState_GetThisThreadState().is_null() {
            ffi::PyGILState_Ensure();
            let kept = Kept(ffi::PyEval_SaveThread());
            KEPT.with(|cell| drop(cell.set(kept)));
        }
    }
    Python::attach(work)
}

/// For `atexit`. From now on, Python itself deletes the states that are left.
#[pyfunction]
pub fn shut_down(py: Python) {
    py.detach(|| *RUNNING.write() = false);
}
