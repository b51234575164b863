//! `chainsim run`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use chainsim_chains::Setup;
use serde_json::json;

use super::serve::Ports;
use super::{load, print};
use crate::drivers::Sink;
use crate::{Error, Numbering, Report, Scenario};

/// Plays a scenario in virtual time, or on real ports
#[derive(clap::Args)]
pub(super) struct Run {
    /// A scenario, in YAML or JSON
    file: PathBuf,
    /// In place of the file's seed
    #[arg(long)]
    seed: Option<u64>,
    /// Writes the trace here, as JSON Lines
    #[arg(long, value_name = "OUT")]
    trace: Option<PathBuf>,
    /// Prints one JSON object in place of the summary
    #[arg(long)]
    json: bool,
    /// Plays on real ports and the wall clock, so that clients can call a router outside
    #[arg(long)]
    real: bool,
    #[command(flatten)]
    ports: Ports,
}

impl Run {
    pub fn execute(self, setup: Setup) -> Result<bool, Error> {
        let scenario = load(&self.file, self.seed, setup)?;
        let report = self.play(&scenario)?;
        if self.json {
            print(json!(report));
        } else {
            print(&report);
            if !report.passed && !self.real {
                print(format_args!(
                    "to see each event: chainsim run {} --seed {} --trace trace.jsonl",
                    self.file.display(),
                    report.seed
                ));
            }
        }
        Ok(report.passed)
    }

    fn play(&self, scenario: &Scenario) -> Result<Report, Error> {
        let in_file = |error| Error::new(format!("{}: {error}", self.file.display()));
        scenario.without_own_clients().and(scenario.playable(self.real)).map_err(in_file)?;
        self.trace.iter().try_for_each(|trace| super::refuse_overwrite(trace, &self.file))?;
        let trace: Sink = Some(Box::new(|| match &self.trace {
            Some(path) => {
                Ok(Box::new(BufWriter::new(File::create(path).map_err(Error::file(path))?)) as Box<dyn Write + Send>)
            }
            None => Ok(Box::new(std::io::sink())),
        }));
        if !self.real {
            return scenario.in_virtual_time(trace, async |world| world.play().await);
        }
        let usual = if scenario.has_outsiders() { Numbering::Offset(0) } else { Numbering::Free };
        scenario.play_on_real_ports(&self.ports.options(usual)?, trace)
    }
}
