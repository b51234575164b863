//! A world on real ports. Commands and replies cross as JSON text.
//!
//! A provider runs Python blueprints while it holds the world's lock. So nothing here waits for that lock, or for
//! the world's threads, with the GIL held.

use std::path::PathBuf;
use std::time::Duration;

use chainsim::{Command, Error, Scenario, ServeOptions, json};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::imported;

#[pyclass(frozen, module = "chainsim._native")]
pub struct Served(Mutex<Option<chainsim::World>>);

fn refused(py: Python, error: Error) -> PyErr {
    let build = || imported!(py, "chainsim.world", "WorldError")?.call1((error.to_string(),));
    build().map_or_else(|failure| failure, PyErr::from_value)
}

impl Served {
    pub fn with<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&chainsim::World) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let done = py.detach(|| {
            let world = self.0.lock().clone();
            work(&world.ok_or_else(|| Error::new("this world is closed"))?)
        });
        done.map_err(|error| refused(py, error))
    }
}

#[pymethods]
impl Served {
    /// The scenario is the file, if there is one, and otherwise the text.
    #[new]
    fn new(
        py: Python,
        file: Option<PathBuf>,
        text: &str,
        seed: Option<u64>,
        manual_clock: bool,
        classic: bool,
        record: Option<PathBuf>,
    ) -> PyResult<Self> {
        let started = py.detach(|| {
            let setup = chainsim::Setup { classic, ..crate::setup() };
            let scenario = match file {
                Some(file) => Scenario::load_with(&file, setup)?,
                None => Scenario::parse_with(text, setup)?,
            };
            let options = ServeOptions { manual_clock, record, ttl: Duration::ZERO, ..ServeOptions::default() };
            seed.into_iter().fold(scenario, Scenario::seed).serve_with(&options)
        });
        started.map(|world| Self(Mutex::new(Some(world)))).map_err(|error| refused(py, error))
    }

    /// The seed, the control API's URL, each chain's kind, and each provider's URLs.
    fn layout(&self, py: Python) -> PyResult<String> {
        self.with(py, |world| {
            let topology = world.server().model.topology();
            let chains: Vec<_> = topology.chains.iter().map(|(name, chain)| (name, &chain.spec.kind)).collect();
            let providers: Vec<_> = topology.providers.iter().map(|provider| &provider.key).collect();
            let (seed, control_url) = (world.seed(), world.control_url());
            Ok(json!({ "seed": seed, "control_url": control_url, "chains": chains, "providers": providers })
                .to_string())
        })
    }

    fn url(&self, py: Python, provider: &str, websocket: bool) -> PyResult<String> {
        self.with(py, |world| if websocket { world.ws_url(provider) } else { world.url(provider) })
    }

    fn urls(&self, py: Python, pool: &str) -> PyResult<Vec<String>> {
        self.with(py, |world| world.urls(pool))
    }

    /// Gives the reply's fields, and the warnings.
    fn apply(&self, py: Python, command: &str) -> PyResult<(String, Vec<String>)> {
        self.with(py, |world| {
            let command: Command = chainsim_engine::parse(&command.parse().map_err(Error::new)?)?;
            let applied = world.block_on(world.server().apply(&command))?;
            Ok((json!(applied.reply).to_string(), applied.warnings))
        })
    }

    /// The fields that were set, or with `defaults` all of them.
    fn fields(&self, py: Python, provider: &str, defaults: bool) -> PyResult<String> {
        self.with(py, |world| {
            let model = &world.server().model;
            let settings = &model.settings()[model.topology().provider(provider)?];
            Ok(json!(if defaults { settings.fields() } else { settings.set_fields() }).to_string())
        })
    }

    fn head(&self, py: Python, chain: Option<&str>) -> PyResult<u64> {
        self.with(py, |world| world.head(chain.unwrap_or(world.server().model.topology().default_chain())))
    }

    /// The seconds since the world began, and the Unix time at which it did.
    fn time(&self, py: Python) -> PyResult<(f64, f64)> {
        self.with(py, |world| Ok((world.now().as_secs_f64(), world.server().model.clock().epoch().as_secs_f64())))
    }

    fn advance_time(&self, py: Python, ms: u64) -> PyResult<()> {
        self.with(py, |world| world.block_on(world.advance_time(Duration::from_millis(ms))))
    }

    fn history(&self, py: Python, filters: Vec<(String, String)>) -> PyResult<String> {
        let filters: Vec<_> = filters.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        self.with(py, |world| Ok(json!(world.history(&filters)?).to_string()))
    }

    fn close(&self, py: Python) {
        py.detach(|| drop(self.0.lock().take()));
    }
}
