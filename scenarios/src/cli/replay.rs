//! `chainsim replay`.

use std::path::PathBuf;

use chainsim_chains::Setup;
use serde_json::json;

use super::{print, refuse_overwrite};
use crate::file::read_text;
use crate::trace::{Header, MAX_TRACE_BYTES, cut_down};
use crate::{Difference, Error, replay, story};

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
        let in_file = |error| Error::new(format!("{}: {error}", self.trace.display()));
        let trace = read_text(&self.trace, Some(MAX_TRACE_BYTES))?;
        let written_by = Header::read(&trace).map_err(in_file)?.written_by;
        if let Some(line) = (self.print || self.scenario.is_some()).then(|| damaged_line(&trace)).flatten() {
            return Err(in_file(Error::new(format!("line {line}: this is no event, for it is not JSON"))));
        }
        if self.print {
            print(story(&trace).trim_end());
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

/// The first line that would be left out in silence. A killed recording may end in half a line.
fn damaged_line(trace: &str) -> Option<usize> {
    let is_json = |line| serde_json::from_str::<serde::de::IgnoredAny>(line).is_ok();
    let is_whole = |line: &&str| line.ends_with('\n') && !line.trim().is_empty();
    (1..).zip(trace.split_inclusive('\n')).find(|(_, line)| is_whole(line) && !is_json(line)).map(|(number, _)| number)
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
