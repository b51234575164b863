//! `chainsim serve`.

use std::path::PathBuf;

use chainsim_chains::Setup;
use serde_json::json;

use super::ports::Ports;
use super::{load, print, refuse_overwrite};
use crate::{Error, Numbering, Scenario, ServeOptions, World};

/// How many pools the greeting lists.
const POOLS_SHOWN: usize = 9;

/// Serves providers and the control API on real ports
#[derive(clap::Args)]
pub(super) struct Serve {
    /// A scenario, whose timeline plays and whose clients do not; by default the built-in topology
    file: Option<PathBuf>,
    /// In place of the file's seed
    #[arg(long)]
    seed: Option<u64>,
    /// Answers as the Python provider simulator does, and not as real nodes do
    #[arg(long)]
    classic: bool,
    #[command(flatten)]
    ports: Ports,
    /// A manual clock stands still until POST /time/advance
    #[arg(long, value_enum, default_value = "wall")]
    clock: Clock,
    /// Writes every request and command here, as a trace for `chainsim replay`
    #[arg(long, value_name = "OUT")]
    record: Option<PathBuf>,
    /// Once ready, prints one JSON object with the URLs
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Clock {
    Wall,
    Manual,
}

impl Serve {
    pub fn execute(self, mut setup: Setup) -> Result<(), Error> {
        setup.classic = self.classic;
        let scenario = match &self.file {
            Some(file) => load(file, self.seed, setup)?,
            None => Scenario::from_json(&json!({ "seed": self.seed.unwrap_or(0) }), setup)?,
        };
        self.record.iter().zip(&self.file).try_for_each(|(record, file)| refuse_overwrite(record, file))?;
        let options = self.ports.options(Numbering::Offset(0))?;
        let world = scenario.serve_with(&ServeOptions {
            manual_clock: self.clock == Clock::Manual,
            record: self.record,
            ..options
        })?;
        world.block_on(async {
            let stopped = stopped()?;
            world.server().settle().await.map_err(Error::new)?;
            print(if self.json { urls(&world) } else { greeting(&world)? });
            stopped.await;
            world.digest().map(drop)
        })
    }
}

/// Listens for the signals that end the command. The future ends when one comes.
#[cfg(unix)]
fn stopped() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            biased;
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stopped() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

fn urls(world: &World) -> String {
    let providers = world.model().topology().providers.iter();
    let by_key = providers.map(|info| {
        (info.key.clone(), json!({ "url": world.url(&info.key).ok(), "ws_url": world.ws_url(&info.key).ok() }))
    });
    let mut urls = json!({ "seed": world.seed(), "control_url": world.control_url() });
    world.server().sidecar_urls().for_each(|(name, url)| urls[name] = url.into());
    urls["providers"] = by_key.collect();
    urls.to_string()
}

fn greeting(world: &World) -> Result<String, Error> {
    let topology = world.model().topology();
    let (providers, seed, control) = (topology.providers.len(), world.seed(), world.control_url());
    let mut lines = vec![format!("chainsim is ready: {providers} providers, seed {seed}, control API at {control}")];
    for pool in topology.pools.keys().take(POOLS_SHOWN) {
        let urls = world.urls(pool)?;
        let more = if urls.len() > 3 { format!(" and {} more", urls.len() - 3) } else { String::new() };
        lines.push(format!("  {pool:<16} {}{more}", urls[..urls.len().min(3)].join(" ")));
    }
    lines.push(format!("  every pool and port: {control}/topology"));
    lines.push(format!("  live view, in a browser: {control}/"));
    Ok(lines.join("\n"))
}
