//! All that a page shows reaches it deflated and in base64: that is small, and no text in it can be taken for markup.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::ZlibEncoder;

pub(super) fn pack(bytes: &[u8]) -> String {
    let mut deflating = ZlibEncoder::new(Vec::new(), Compression::new(2));
    BASE64_STANDARD.encode(deflating.write_all(bytes).and_then(|()| deflating.finish()).expect("it writes to memory"))
}

/// Every event's own text, in sheets that the page unpacks only when someone looks at one of their events.
#[derive(Default)]
pub(super) struct Sheets {
    packed: Vec<String>,
    open: String,
    pub lines: u32,
}

impl Sheets {
    pub const LINES: u32 = 512;

    /// Gives the number by which the line is found again.
    pub fn add(&mut self, line: &str) -> u32 {
        self.open.extend([line, "\n"]);
        self.lines += 1;
        if self.lines.is_multiple_of(Self::LINES) {
            self.close();
        }
        self.lines - 1
    }

    fn close(&mut self) {
        self.packed.push(pack(self.open.as_bytes()));
        self.open.clear();
    }

    pub fn finish(mut self) -> Vec<String> {
        self.close();
        self.packed
    }
}
