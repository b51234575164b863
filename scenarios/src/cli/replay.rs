//! `chainsim replay`.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use chainsim_chains::Setup;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{print, refuse_overwrite};
use crate::file::read_text;
use crate::trace::{Header, MAX_TRACE_BYTES, cut_down, each_line, read_event, tell_event};
use crate::{Difference, Error, replay};

/// Runs a trace again, and shows the first event that differs
#[derive(clap::Args)]
pub(super) struct Replay {
    /// What `run --trace` or `serve --record` wrote
    trace: PathBuf,
    /// Prints one JSON object
    #[arg(long)]
    json: bool,
    /// Only prints the events, one readable line each
    #[arg(long, conflicts_with_all = ["json", "scenario"])]
    print: bool,
    /// Only cuts the trace down into a scenario, and writes it here
    #[arg(long, value_name = "OUT", conflicts_with = "json")]
    scenario: Option<PathBuf>,
}

impl Replay {
    pub fn execute(self, mut setup: Setup) -> Result<bool, Error> {
        setup.library.folder = self.trace.parent().unwrap_or(&self.trace).into();
        let (trace, in_file) = (read_text(&self.trace, MAX_TRACE_BYTES)?, &Error::file(&self.trace));
        let written_by = Header::read(&trace).map_err(in_file)?.written_by;
        if self.print {
            // Nothing is printed of a trace that turns out to be damaged.
            each_line(&trace, |line| read_event(line).map(|IgnoredAny| ())).map_err(in_file)?;
            let mut out = BufWriter::new(std::io::stdout().lock());
            // A reader that has gone, as `head` does, is no error.
            let _ = each_line(&trace, |line| Ok(writeln!(out, "{}", tell_event(&read_event(line)?))?));
            return Ok(true);
        }
        if let Some(out) = &self.scenario {
            refuse_overwrite(out, &self.trace)?;
            std::fs::write(out, cut_down(&trace, setup).map_err(in_file)?).map_err(Error::file(out))?;
            return Ok(true);
        }
        let replayed = replay(trace, setup).map_err(in_file)?;
        let (seed, events, passed) = (replayed.seed, replayed.events, replayed.difference.is_none());
        match &replayed.difference {
            difference if self.json => {
                print(json!({ "seed": seed, "passed": passed, "events": events, "difference": difference }))
            }
            None => print(format_args!("the same: {events} events, seed {seed}")),
            Some(difference) => {
                print(explain(difference));
                if written_by != env!("CARGO_PKG_VERSION") {
                    print(format_args!(
                        "the trace was written by chainsim {written_by}, whose answers may differ from this one's"
                    ));
                }
            }
        }
        Ok(passed)
    }
}

fn explain(Difference { line, recorded, replayed }: &Difference) -> String {
    let unchecked = |line: &'_ Option<String>| {
        line.as_ref().and_then(|line| line.rsplit_once(r#","check":"#)).map(|(event, _)| event.to_string())
    };
    let edited = unchecked(recorded).is_some() && unchecked(recorded) == unchecked(replayed);
    let [recorded, replayed] = [recorded, replayed].map(|line| line.as_deref().unwrap_or("(nothing)"));
    let note = if edited { "\nonly its check differs: the line was changed after it was recorded" } else { "" };
    format!("event {} (line {line}) differs\n  recorded: {recorded}\n  replayed: {replayed}{note}", line - 1)
}
