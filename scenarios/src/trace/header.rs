//! A trace's first line: all that it takes to run it again, and no credential.

use std::io::Write;
use std::path::{Path, PathBuf};

use chainsim_chains::Setup;
use chainsim_chains::hathor::Library;
use chainsim_engine::chain::Chain;
use chainsim_engine::topology::Topology;
use chainsim_engine::{Clock, Trace, millis};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::file::Spec;
use crate::{Error, Scenario};

/// The version of the format that this build reads and writes.
const VERSION: u64 = 1;
/// The year 9000, so that every date in a world has four digits.
const MAX_EPOCH_MS: u64 = 221_845_392_000_000;
const HIDDEN: &str = "hidden";

/// One that was read keeps its scenario as it was written, since a recording's checks cover that text.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Header<S = Value> {
    chainsim_trace: u64,
    /// The version of chainsim that wrote it.
    pub written_by: String,
    pub seed: u64,
    /// The Unix time at which the world began.
    pub epoch_ms: u64,
    /// Only in a recording from real ports: the port of each endpoint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ports: Option<Vec<u16>>,
    pub scenario: S,
    /// The fingerprint of each blueprint file.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    blueprints: IndexMap<String, String>,
    /// Where they were. The digest leaves this out, so that it is the same on any machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    blueprint_folder: Option<PathBuf>,
}

impl Header<Spec> {
    pub fn new(scenario: &Scenario, clock: &Clock, on_real_ports: Option<&Topology>) -> Self {
        let mut spec = Spec { seed: scenario.chosen_seed(), ..(*scenario.spec).clone() };
        spec.wait_for.iter_mut().for_each(|wait| wait.url = origin(&wait.url));
        for client in spec.clients.values_mut() {
            client.url = client.url.as_deref().map(origin);
            client
                .headers
                .iter_mut()
                .filter(|(name, _)| !is_public(name))
                .for_each(|(_, value)| *value = HIDDEN.into());
        }
        let files = scenario.setup.library.loaded.iter();
        Self {
            blueprints: files.map(|(file, loaded)| (file.clone(), loaded.fingerprint.clone())).collect(),
            blueprint_folder: spec.blueprint_folder.take(),
            chainsim_trace: VERSION,
            written_by: env!("CARGO_PKG_VERSION").into(),
            seed: spec.seed,
            epoch_ms: millis(clock.epoch()),
            ports: on_real_ports.map(|topology| topology.endpoints.iter().map(|endpoint| endpoint.port).collect()),
            scenario: spec,
        }
    }
}

impl<S: Clone + Serialize> Header<S> {
    pub fn begin(&self, out: impl Write + Send + 'static) -> Trace {
        let trace = match self.blueprint_folder {
            Some(_) => Trace::hashed_as(self, &Self { blueprint_folder: None, ..self.clone() }, out),
            None => Trace::new(self, out),
        };
        if self.ports.is_some() { trace.sealed() } else { trace }
    }
}

impl Header {
    /// Reads the first line of a trace.
    pub fn read(trace: &str) -> Result<Self, Error> {
        let no_trace = |why: &str| {
            Error::new(format!("this is no chainsim trace: its first line is {why}. `run --trace OUT` writes one"))
        };
        let mut first: Value = serde_json::from_str(trace.lines().next().unwrap_or_default())
            .map_err(|why| no_trace(&format!("not JSON: {why}")))?;
        match first["chainsim_trace"].as_u64() {
            Some(VERSION) if first["epoch_ms"].as_u64() > Some(MAX_EPOCH_MS) => {
                Err(Error::new("line 1: epoch_ms is after the year 9000"))
            }
            Some(VERSION) => {
                // Taken out, so that a long timeline is not copied.
                let scenario = first["scenario"].take();
                let header = chainsim_engine::parse(&first).map_err(|why| Error::new(format!("line 1: {why}")))?;
                Ok(Self { scenario, ..header })
            }
            Some(other) => {
                Err(Error::new(format!("the trace is of version {other}, and this chainsim reads version {VERSION}")))
            }
            None => Err(no_trace("not a trace's header")),
        }
    }

    /// The scenario that ran. Its blueprint files must be unchanged: where they were, or else in the setup's folder.
    pub fn to_scenario(&self, mut setup: Setup) -> Result<Scenario, Error> {
        let check = |folder: &Path| {
            self.blueprints.iter().try_for_each(|(file, recorded)| Library::check(&folder.join(file), recorded))
        };
        if let Some(folder) = &self.blueprint_folder {
            match check(folder) {
                Ok(()) => setup.library.folder = folder.clone(),
                Err(why) => check(&setup.library.folder)
                    .map_err(|_| Error::new(format!("{why}; put the one that ran there, or beside the trace")))?,
            }
        }
        Ok(Scenario::from_json(&self.scenario, setup)?.seed(self.seed))
    }

    /// The scenario's topology, on the ports that it had.
    pub fn topology(&self, scenario: &Scenario) -> Result<(Topology, Vec<Box<dyn Chain>>), Error> {
        let (mut topology, chains) = scenario.topology()?;
        topology.endpoints.iter_mut().zip(self.ports.iter().flatten()).for_each(|(at, port)| at.port = *port);
        Ok((topology, chains))
    }
}

/// A URL less its user, path and query, where providers put their keys.
fn origin(url: &str) -> String {
    let Ok(url) = url.parse::<http::Uri>() else { return HIDDEN.into() };
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}", url.scheme_str().unwrap_or("http"), url.host().unwrap_or(HIDDEN))
}

/// Any header may hold a secret, but for these few.
fn is_public(header: &str) -> bool {
    let header = header.to_ascii_lowercase();
    ["accept", "content-type", "user-agent", "x-request-id", "x-cosmos-block-height"].contains(&header.as_str())
}
