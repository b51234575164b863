//! Bounds the memory that a call holds.
//!
//! Python has too many ways to ask for a lot at once to meter each. All blocks over 512 bytes come from its raw
//! allocator, so that is wrapped. Smaller objects never get here, and cost nothing more.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::sync::OnceLock;

use pyo3::Python;
use pyo3::ffi::{self, PyMemAllocatorDomain::PYMEM_DOMAIN_RAW, PyMemAllocatorEx};
use rustc_hash::FxHashMap;

pub const MAX_BYTES: usize = 256_000_000;

/// The functions that are wrapped.
struct Wrapped {
    malloc: extern "C" fn(*mut c_void, usize) -> *mut c_void,
    calloc: extern "C" fn(*mut c_void, usize, usize) -> *mut c_void,
    realloc: extern "C" fn(*mut c_void, *mut c_void, usize) -> *mut c_void,
    free: extern "C" fn(*mut c_void, *mut c_void),
}

static WRAPPED: OnceLock<Wrapped> = OnceLock::new();

#[derive(Default)]
struct Held {
    /// The size of each block that the call has taken, by its address.
    blocks: FxHashMap<usize, usize>,
    bytes: usize,
    refused: bool,
}

thread_local! {
    static WATCHING: Cell<bool> = const { Cell::new(false) };
    static HELD: RefCell<Held> = RefCell::default();
}

/// Starts to count this thread's blocks.
pub fn watch(py: Python) {
    if WRAPPED.get().is_none() {
        install(py);
    }
    WATCHING.set(true);
}

/// Whether a block has been refused since [`watch`].
pub fn refused() -> bool {
    HELD.with_borrow(|held| held.refused)
}

pub fn stop_watching() {
    WATCHING.set(false);
    HELD.take();
}

fn install(_attached: Python) {
    let mut raw = PyMemAllocatorEx { ctx: std::ptr::null_mut(), malloc: None, calloc: None, realloc: None, free: None };
    // SAFETY: Python fills in the struct.
    unsafe { ffi::PyMem_GetAllocator(PYMEM_DOMAIN_RAW, &raw mut raw) };
    if let (Some(malloc), Some(calloc), Some(realloc), Some(free)) = (raw.malloc, raw.calloc, raw.realloc, raw.free)
        && WRAPPED.set(Wrapped { malloc, calloc, realloc, free }).is_ok()
    {
        raw.malloc = Some(self::malloc);
        raw.calloc = Some(self::calloc);
        raw.realloc = Some(self::realloc);
        raw.free = Some(self::free);
        // SAFETY: each function hands on to the one that it replaces, with the same context. So a thread that
        // allocates meanwhile is right with either, and older blocks can still be freed.
        unsafe { ffi::PyMem_SetAllocator(PYMEM_DOMAIN_RAW, &raw mut raw) };
    }
}

/// Has `allocate` make a block of `size` in place of `old`, unless the call would then hold too much.
fn counted(old: *mut c_void, size: usize, allocate: impl FnOnce() -> *mut c_void) -> *mut c_void {
    if !WATCHING.get() {
        return allocate();
    }
    let others = HELD.with_borrow(|held| held.bytes - held.blocks.get(&old.addr()).unwrap_or(&0));
    if others.saturating_add(size) > MAX_BYTES {
        HELD.with_borrow_mut(|held| held.refused = true);
        return std::ptr::null_mut();
    }
    let new = allocate();
    if !new.is_null() {
        forget(old);
        HELD.with_borrow_mut(|held| {
            // Another thread may have freed an earlier block at this address.
            held.bytes = held.bytes + size - held.blocks.insert(new.addr(), size).unwrap_or(0);
        });
    }
    new
}

fn forget(block: *mut c_void) {
    HELD.with_borrow_mut(|held| held.bytes -= held.blocks.remove(&block.addr()).unwrap_or(0));
}

extern "C" fn malloc(context: *mut c_void, size: usize) -> *mut c_void {
    counted(std::ptr::null_mut(), size, || (WRAPPED.wait().malloc)(context, size))
}

extern "C" fn calloc(context: *mut c_void, count: usize, size: usize) -> *mut c_void {
    counted(std::ptr::null_mut(), count.saturating_mul(size), || (WRAPPED.wait().calloc)(context, count, size))
}

extern "C" fn realloc(context: *mut c_void, block: *mut c_void, size: usize) -> *mut c_void {
    counted(block, size, || (WRAPPED.wait().realloc)(context, block, size))
}

extern "C" fn free(context: *mut c_void, block: *mut c_void) {
    if WATCHING.get() {
        forget(block);
    }
    (WRAPPED.wait().free)(context, block);
}
