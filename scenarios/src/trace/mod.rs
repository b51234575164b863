//! Traces: their header, their telling, and their replay.

mod contracts;
mod cut;
mod events;
mod header;
mod replay;
mod story;

use std::io::{self, Write};
use std::sync::Arc;

pub(crate) use cut::cut_down;
pub(crate) use events::{each_line, read_event};
pub(crate) use header::Header;
use parking_lot::Mutex;
pub use replay::{Difference, Replayed, replay};
pub use story::story;
pub(crate) use story::tell_event;

use crate::Error;

/// A trace is read whole, so it may be no larger than this.
pub(crate) const MAX_TRACE_BYTES: u64 = 4 << 30;

/// Where a trace goes. It is opened only once the ports are had, so a start that fails overwrites no file.
pub(crate) type Sink<'a> = Option<Box<dyn FnOnce() -> Result<Box<dyn Write + Send>, Error> + 'a>>;

pub(crate) fn sink<'a>(out: impl Write + Send + 'static) -> Sink<'a> {
    Some(Box::new(|| Ok(Box::new(out))))
}

/// A trace that is kept in memory.
#[derive(Clone, Default)]
pub(crate) struct Kept(Arc<Mutex<Vec<u8>>>);

impl Kept {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock()).into()
    }
}

impl Write for Kept {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
