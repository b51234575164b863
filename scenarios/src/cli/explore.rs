//! `chainsim explore`.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;
use std::process::Command;

use chainsim_chains::Setup;
use chainsim_engine::Span;
use serde_json::json;

use super::ports::Driver;
use super::{load, print, quoted};
use crate::explore::Part;
use crate::{Error, Scenario, Search, Shard};

const SEEDS: Range<u64> = 0..1000;
const REAL_TIME: Span = Span(300_000);
const MAX_THREADS: usize = 1024;

/// Searches fault schedules, and writes each distinct failure as a smallest scenario
#[derive(clap::Args)]
pub(super) struct Explore {
    /// A scenario with expectations, in YAML or JSON
    file: PathBuf,
    /// From A, up to but not including B [default: 0..1000, or with --time as many as fit]
    #[arg(long, value_name = "A..B", value_parser = seeds)]
    seeds: Option<Range<u64>>,
    /// Takes every Nth seed. I counts from 1 to N, or from 0 to N-1
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    /// Begins no seed after this much real time [default with --real and no --seeds: 5m]
    #[arg(long, value_name = "DURATION")]
    time: Option<Span>,
    /// The folder for the failing scenarios and JUnit
    #[arg(long, value_name = "DIR", default_value = "chainsim-out")]
    out: PathBuf,
    /// With Python blueprints, each is a process [default: one for each core]
    #[arg(long, value_name = "N", value_parser = threads, conflicts_with = "real")]
    threads: Option<NonZeroUsize>,
    /// Prints one JSON object in place of the summary
    #[arg(long)]
    json: bool,
    /// Prints what it found for the process that started it, and writes nothing
    #[arg(long, hide = true)]
    part: bool,
    #[command(flatten)]
    driver: Driver,
}

fn seeds(text: &str) -> Result<Range<u64>, &'static str> {
    match text.split_once("..").map(|(first, end)| (first.trim().parse(), end.trim().parse())) {
        Some((Ok(first), Ok(end))) if first < end => Ok(first..end),
        _ => Err("seeds read A..B, such as 0..1000, with A below B"),
    }
}

fn threads(text: &str) -> Result<NonZeroUsize, String> {
    let threads = text.parse().ok().filter(|threads: &NonZeroUsize| threads.get() <= MAX_THREADS);
    threads.ok_or(format!("threads are from 1 to {MAX_THREADS}"))
}

impl Explore {
    pub fn execute(self, setup: Setup) -> Result<bool, Error> {
        let scenario = if self.part { Scenario::load_with(&self.file, setup) } else { load(&self.file, None, setup) }?;
        scenario.explorable(self.driver.real).map_err(Error::file(&self.file))?;
        let time = self.time.or((self.driver.real && self.seeds.is_none()).then_some(REAL_TIME)).map(Span::duration);
        let seeds = self.seeds.unwrap_or(if time.is_some() { 0..u64::MAX } else { SEEDS });
        let search = Search { seeds, shard: self.shard, time, threads: self.threads, progress: true };
        if self.part {
            print(json!(Part::from(scenario.explore(search)?)));
            return Ok(true);
        }
        // A folder that cannot be had is better known now than after the search.
        std::fs::create_dir_all(&self.out).map_err(Error::file(&self.out))?;
        let library = &scenario.setup.library;
        let findings = match (self.driver.options(&scenario)?, &library.command[..]) {
            (Some(options), _) => scenario.explore_on_real_ports(search, &options)?,
            // A pipe can be read only once.
            (None, [program, arguments @ ..]) if !library.loaded.is_empty() && self.file.is_file() => {
                let file = std::path::absolute(&self.file).map_err(Error::file(&self.file))?;
                search.in_processes(|| {
                    let mut command = Command::new(program);
                    command.args(arguments).args(["explore", "--part"]).arg(&file);
                    command
                })?
            }
            (None, _) => scenario.explore(search)?,
        };
        let written = findings.write(&self.out, &self.file.file_stem().unwrap_or_default().to_string_lossy());
        if self.json {
            let mut found = json!(findings);
            for (index, file) in written.iter().flatten().enumerate() {
                found["failures"][index]["file"] = file.to_string_lossy().into();
            }
            print(found);
        } else {
            print(&findings);
            let flags = self.driver.flags();
            written.iter().flatten().for_each(|file| print(format_args!("  chainsim run{flags} {}", quoted(file))));
        }
        written.map(|_| findings.passed)
    }
}
