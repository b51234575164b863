//! A run's record: JSON Lines, a header and then one event a line.

use std::io::{self, Write};

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::Millis;

/// Numbers events, hashes them, and hands each whole line to a writer.
pub struct Trace {
    seq: u64,
    sealed: bool,
    line: Vec<u8>,
    hash: Sha256,
    out: Box<dyn Write + Send>,
    failure: Option<io::Error>,
}

impl Trace {
    /// Starts a trace with its header. Each line reaches `out` in one `write_all`.
    pub fn new(header: &impl Serialize, out: impl Write + Send + 'static) -> Self {
        Self::hashed_as(header, header, out)
    }

    /// As [`new`](Self::new), but the digest reads another header: one without what differs from machine to machine.
    pub fn hashed_as(header: &impl Serialize, hashed: &impl Serialize, out: impl Write + Send + 'static) -> Self {
        let line = serde_json::to_vec(header).expect("a header is JSON");
        let mut trace = Self { seq: 0, sealed: false, line, hash: Sha256::new(), out: Box::new(out), failure: None };
        trace.end_line();
        trace.hash = Sha256::new_with_prefix(serde_json::to_vec(hashed).expect("a header is JSON")).chain_update("\n");
        trace
    }

    /// Ends each event with a `check` of all that is written so far. A recording's inputs cannot be derived again,
    /// so only this can tell at which of them it was changed.
    pub fn sealed(self) -> Self {
        Self { sealed: true, ..self }
    }

    /// Adds an event. `fields` is an object with at least one key.
    pub(crate) fn record(&mut self, at: Millis, event: &str, fields: &impl Serialize) {
        #[derive(Serialize)]
        struct Stamp<'a> {
            seq: u64,
            at_ms: Millis,
            event: &'a str,
        }
        self.seq += 1;
        serde_json::to_writer(&mut self.line, &Stamp { seq: self.seq, at_ms: at, event }).expect("a stamp is JSON");
        // The two objects become one where the first one's `}` and the second one's `{` meet.
        self.line.pop();
        let seam = self.line.len();
        serde_json::to_writer(&mut self.line, fields).expect("an event is JSON");
        self.line[seam] = b',';
        if self.sealed {
            self.line.pop();
            let check = const_hex::encode(&self.hash.clone().chain_update(&self.line).finalize()[..4]);
            self.line.extend([r#","check":""#, &check, r#""}"#].concat().bytes());
        }
        self.end_line();
    }

    fn end_line(&mut self) {
        self.line.push(b'\n');
        self.hash.update(&self.line);
        if self.failure.is_none() {
            self.failure = self.out.write_all(&self.line).err();
            self.failure.iter().for_each(|error| tracing::error!("the trace can no longer be written: {error}"));
        }
        self.line.clear();
    }

    /// Flushes the writer, and gives the SHA-256 of every line so far.
    pub(crate) fn digest(&mut self) -> io::Result<String> {
        if let Some(failure) = &self.failure {
            return Err(io::Error::new(failure.kind(), failure.to_string()));
        }
        self.out.flush()?;
        Ok(const_hex::encode(self.hash.clone().finalize()))
    }
}
