//! `chainsim run`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use chainsim_chains::Setup;
use serde_json::json;

use super::ports::Driver;
use super::{load, print, quoted};
use crate::trace::Sink;
use crate::{Error, Report, Scenario, ServeOptions};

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
    #[command(flatten)]
    driver: Driver,
}

impl Run {
    pub fn execute(self, setup: Setup) -> Result<bool, Error> {
        let scenario = load(&self.file, self.seed, setup)?;
        let report = self.play(&scenario)?;
        if self.json {
            print(json!(report));
        } else {
            print(&report);
            if !report.passed {
                print(format_args!("to see why: {}", self.way_to_a_report(report.seed)));
            }
        }
        Ok(report.passed)
    }

    fn way_to_a_report(&self, seed: u64) -> String {
        let (file, flags) = (quoted(&self.file), self.driver.flags());
        let trace = self.trace.as_deref().map_or("trace.jsonl".into(), quoted);
        let again =
            self.trace.is_none().then(|| format!("chainsim run{flags} {file} --seed {seed} --trace {trace} ; "));
        format!("{}chainsim report {trace} -o report.html", again.unwrap_or_default())
    }

    fn play(&self, scenario: &Scenario) -> Result<Report, Error> {
        scenario.without_own_clients().and(scenario.playable(self.driver.real)).map_err(Error::file(&self.file))?;
        self.trace.iter().try_for_each(|trace| super::refuse_overwrite(trace, &self.file))?;
        if let Some(options) = self.driver.options(scenario)? {
            return scenario.play_on_real_ports(&ServeOptions { record: self.trace.clone(), ..options });
        }
        let trace: Sink = Some(Box::new(|| match &self.trace {
            Some(path) => {
                Ok(Box::new(BufWriter::new(File::create(path).map_err(Error::file(path))?)) as Box<dyn Write + Send>)
            }
            None => Ok(Box::new(std::io::sink())),
        }));
        scenario.in_virtual_time(trace, async |world| world.play().await)
    }
}
