//! `chainsim report`.

use std::path::PathBuf;

use chainsim_chains::Setup;

use super::refuse_overwrite;
use crate::file::read_text;
use crate::trace::MAX_TRACE_BYTES;
use crate::{Error, report_page};

/// Draws a trace as one self-contained HTML page
#[derive(clap::Args)]
pub(super) struct Report {
    /// What `run --trace` or `serve --record` wrote
    trace: PathBuf,
    /// Writes the page here
    #[arg(short, long, value_name = "OUT.html")]
    out: PathBuf,
}

impl Report {
    pub fn execute(self, setup: Setup) -> Result<(), Error> {
        refuse_overwrite(&self.out, &self.trace)?;
        let trace = read_text(&self.trace, MAX_TRACE_BYTES)?;
        let title = self.trace.file_name().unwrap_or_default().to_string_lossy();
        let page = report_page(&title, &trace, setup).map_err(Error::file(&self.trace))?;
        std::fs::write(&self.out, page).map_err(Error::file(&self.out))
    }
}
