//! The `chainsim` command.

mod explore;
mod ports;
mod replay;
mod report;
mod run;
mod serve;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use chainsim_chains::Setup;
use clap::{CommandFactory, Parser};
use serde_json::json;
use tracing::Level;

use crate::file::Spec;
use crate::{Error, Scenario};

/// A deterministic simulator of blockchains, their RPC providers and their faults.
///
/// Exit status: 0 passed, 1 an expectation failed or a replay differs, 2 bad input.
#[derive(Parser)]
#[command(name = "chainsim", bin_name = "chainsim", version)]
enum Cli {
    Run(run::Run),
    Serve(serve::Serve),
    Replay(replay::Replay),
    Explore(explore::Explore),
    Report(report::Report),
    /// Runs existing blueprint test suites (needs the Python package)
    Test(ForPython),
    /// Checks that a blueprint can be published (needs the Python package)
    Check(ForPython),
    /// Prints the JSON Schema of scenario files
    Schema,
    /// Prints a shell's completion script
    Completions {
        shell: clap_complete::Shell,
    },
}

#[derive(clap::Args)]
struct ForPython {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// Runs the command with a process's arguments, its own name first, and gives its exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>, setup: Setup) -> u8 {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            return usage.exit_code() as u8;
        }
    };
    match start_logging().and_then(|()| cli.execute(setup)) {
        Ok(passed) => u8::from(!passed),
        Err(error) => {
            eprintln!("error: {error}");
            2
        }
    }
}

impl Cli {
    /// Whether it passed.
    fn execute(self, setup: Setup) -> Result<bool, Error> {
        match self {
            Self::Run(run) => return run.execute(setup),
            Self::Serve(serve) => serve.execute(setup)?,
            Self::Replay(replay) => return replay.execute(setup),
            Self::Explore(explore) => return explore.execute(setup),
            Self::Report(report) => report.execute(setup)?,
            Self::Test(_) | Self::Check(_) => {
                return Err(Error::new(
                    "this needs Python: `pip install .` in chainsim's folder gives the same command with it",
                ));
            }
            Self::Schema => print(format_args!("{:#}", json!(schemars::schema_for!(Spec)))),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "chainsim", &mut script);
                print(String::from_utf8_lossy(&script));
            }
        }
        Ok(true)
    }
}

/// Prints a line. A reader that has gone, as `head` does, is no error.
fn print(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// A path as a shell would read it, for a command that we suggest.
fn quoted(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into()
}

fn load(path: &Path, seed: Option<u64>, setup: Setup) -> Result<Scenario, Error> {
    let scenario = Scenario::load_with(path, setup)?;
    scenario.warnings().iter().for_each(|warning| eprintln!("warning: {}: {warning}", path.display()));
    Ok(seed.into_iter().fold(scenario, Scenario::seed))
}

/// An environment variable's value, if it is set and not blank.
fn variable<T: std::str::FromStr>(name: &str, wanted: &str) -> Result<Option<T>, Error> {
    let text = std::env::var(name).ok().filter(|text| !text.trim().is_empty());
    text.map(|text| text.trim().parse().map_err(|_| Error::new(format!("{name} is '{text}', and must be {wanted}"))))
        .transpose()
}

fn start_logging() -> Result<(), Error> {
    let name: Option<String> = variable("SIM_LOG_LEVEL", "text")?;
    let level = match name.as_deref().unwrap_or("INFO").to_uppercase().as_str() {
        "WARNING" => Level::WARN,
        "CRITICAL" => Level::ERROR,
        other => other.parse().map_err(|_| Error::new("SIM_LOG_LEVEL must be TRACE, DEBUG, INFO, WARNING or ERROR"))?,
    };
    // Spans carry the world's time. In a process that already logs, that logger stays.
    let _ = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(std::io::stderr)
        .with_target(false)
        .without_time()
        .try_init();
    Ok(())
}

/// An output must not take the place of the input that it is made from.
fn refuse_overwrite(output: &Path, input: &Path) -> Result<(), Error> {
    match output.canonicalize().is_ok_and(|output| input.canonicalize().is_ok_and(|input| input == output)) {
        true => Err(Error::new(format!("{} is the input, and would be overwritten", output.display()))),
        false => Ok(()),
    }
}
