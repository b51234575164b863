//! The threads of a world on real ports. Each has a runtime of its own, and a connection stays on one of them:
//! stealing work between threads costs a third more CPU for each request.

use std::io;
use std::num::NonZeroUsize;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

/// Contracts nest 100 deep, each through Python's interpreter.
const STACK_BYTES: usize = 16 << 20;

/// Dropping them ends every task, and closes every port.
pub struct Threads(Vec<Running>);

struct Running {
    runtime: Handle,
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

impl Threads {
    /// One for listeners and timers, and so many for connections: by default one for each core.
    pub fn start(for_connections: Option<usize>) -> io::Result<Self> {
        let cores = || thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let mut threads = Self(Vec::new());
        for _ in 0..=for_connections.unwrap_or_else(cores).max(1) {
            let runtime = Builder::new_current_thread().enable_all().thread_stack_size(STACK_BYTES).build()?;
            let (handle, (stop, stopped)) = (runtime.handle().clone(), oneshot::channel());
            let thread = thread::Builder::new().name("chainsim".into()).stack_size(STACK_BYTES).spawn(move || {
                let _ = runtime.block_on(stopped);
                runtime.shutdown_timeout(Duration::ZERO);
            })?;
            threads.0.push(Running { runtime: handle, stop, thread });
        }
        Ok(threads)
    }

    /// The runtime of the listeners and timers.
    pub fn handle(&self) -> &Handle {
        &self.0[0].runtime
    }

    pub(super) fn for_connections(&self) -> impl Iterator<Item = Handle> {
        self.0[1..].iter().map(|running| running.runtime.clone())
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        for Running { stop, thread, .. } in self.0.drain(..) {
            drop(stop);
            // The last handle on a world may be dropped by one of its own tasks.
            if thread.thread().id() != thread::current().id() {
                let _ = thread.join();
            }
        }
    }
}
