//! A checked description of a world, and the model that it builds.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use chainsim_chains::Setup;
use chainsim_engine::chain::Chain;
use chainsim_engine::topology::Topology;
use chainsim_engine::{Clock, Model, Options, Refusal};
use serde_json::{Value, json};

use crate::Error;
use crate::clients::Client;
use crate::file::{MAX_FILE_BYTES, Source, Spec, Step, read_text};

/// A world's chains and providers, and what is to happen in it. Cloning is cheap.
#[derive(Clone)]
pub struct Scenario {
    pub(crate) spec: Arc<Spec>,
    pub(crate) setup: Setup,
    /// Set by [`seed`](Self::seed).
    seed: Option<u64>,
    warnings: Arc<[String]>,
}

impl Scenario {
    /// The built-in topology.
    pub fn builtin() -> Self {
        Self::unchecked(Spec::read(&json!({})).expect("it is empty"), Setup::default())
    }

    /// One chain of a kind, whose head stands still, served by one pool. Both are named as the kind: `eth:1`, `eth:2`.
    pub fn pool(kind: &str, providers: usize) -> Result<Self, Error> {
        let layout = json!({ "chains": { kind: { "kind": kind } }, "pools": { kind: { "chain": kind, "providers": providers } } });
        Self::from_json(&layout, Setup::default())
    }

    /// Reads a scenario file, YAML or JSON.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load_with(path.as_ref(), Setup::default())
    }

    pub fn load_with(path: &Path, mut setup: Setup) -> Result<Self, Error> {
        setup.library.folder = path.parent().unwrap_or(path).into();
        Self::from_source(&Source::read(path.display(), &read_text(path, MAX_FILE_BYTES)?)?, setup)
    }

    /// Reads the text of a scenario file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::parse_with(text, Setup::default())
    }

    pub fn parse_with(text: &str, setup: Setup) -> Result<Self, Error> {
        Self::from_source(&Source::read("scenario", text)?, setup)
    }

    pub fn from_json(scenario: &Value, setup: Setup) -> Result<Self, Error> {
        Ok(Self::from_spec(Spec::read(scenario)?, setup)?)
    }

    fn from_source(source: &Source, setup: Setup) -> Result<Self, Error> {
        let spec = Spec::read(&source.value());
        spec.and_then(|spec| Self::from_spec(spec, setup)).map_err(|refusal| source.explain(refusal))
    }

    fn from_spec(spec: Spec, setup: Setup) -> Result<Self, Refusal> {
        Self::unchecked(spec, setup).with_blueprints()?.checked()
    }

    pub(crate) fn unchecked(mut spec: Spec, mut setup: Setup) -> Self {
        spec.classic |= setup.classic;
        setup.classic = spec.classic;
        Self { spec: Arc::new(spec), setup, seed: None, warnings: Arc::default() }
    }

    /// Uses this seed in place of the file's.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Answers as the Python provider simulator does.
    pub fn classic(mut self) -> Self {
        (Arc::make_mut(&mut self.spec).classic, self.setup.classic) = (true, true);
        self
    }

    pub(crate) fn chosen_seed(&self) -> u64 {
        self.seed.unwrap_or(self.spec.seed)
    }

    /// Steps and clients that were accepted, and will do nothing.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Fresh chains, and who serves them.
    pub(crate) fn topology(&self) -> Result<(Topology, Vec<Box<dyn Chain>>), Refusal> {
        let Spec { chains, pools, .. } = self.spec.layout();
        let build = |(name, spec): (&String, _)| {
            chainsim_chains::build(spec, &self.setup).map_err(|refusal| refusal.about(name).under("chains"))
        };
        let built = chains.iter().map(build).collect::<Result<Vec<_>, _>>()?;
        Ok((Topology::new(chains, &built, pools)?, built))
    }

    /// A model with no network, no trace and no timeline.
    pub(crate) fn model(&self, clock: Clock) -> Result<Model, Refusal> {
        let (topology, chains) = self.topology()?;
        Model::new(topology, chains, Options::new(self.chosen_seed(), clock))
    }

    /// Whether some program outside counts on the scenario's own port numbers.
    pub(crate) fn has_outsiders(&self) -> bool {
        let Spec { wait_for, clients, pools, .. } = &*self.spec;
        wait_for.is_some()
            || clients.values().any(|client| client.url.is_some())
            || pools.values().any(|pool| !pool.ports.is_empty())
    }

    /// The duration of a run, unless the scenario cannot be run on this kind of network.
    pub(crate) fn playable(&self, on_real_ports: bool) -> Result<Duration, Error> {
        if let Some((name, _)) = self.spec.clients.iter().find(|(_, client)| client.url.is_some() && !on_real_ports) {
            return Err(Error::new(format!("client '{name}' calls a url outside, which needs real ports: --real")));
        }
        Ok(self.spec.duration.ok_or_else(|| Error::new("a run needs a duration, such as `duration: 10m`"))?.duration())
    }

    /// Refuses a scenario that cannot be played without its user's code.
    pub(crate) fn without_own_clients(&self) -> Result<(), Error> {
        self.spec.clients.iter().find(|(_, client)| client.own).map_or(Ok(()), |(name, _)| {
            Err(Error::new(format!("client '{name}' is your own Rust code: give that to run_with or explore_with")))
        })
    }

    /// Tries every step on a scratch model, so that a file that cannot play is refused before anything starts.
    fn checked(self) -> Result<Self, Refusal> {
        let (spec, clock) = (&self.spec, Clock::manual());
        let model = self.model(clock.clone())?;
        let mut warnings = Vec::new();
        for (index, at, command) in Step::in_order(&spec.timeline, model.topology())? {
            let step = &spec.timeline[index];
            let in_step = |refusal: Refusal| refusal.under(index).under("timeline");
            if let Some(duration) = spec.duration.filter(|duration| step.at > *duration) {
                return Err(in_step(Refusal::of(
                    "at",
                    format!("this step is at {}, after the end at {duration}", step.at),
                )));
            }
            drop(clock.set(Duration::from_millis(at)));
            let (verb, _) = step.command(model.topology())?;
            let applied = model.apply(&command).map_err(|refusal| in_step(refusal.under(verb)))?;
            for warning in applied.warnings {
                // The control API lets a misspelt entry key pass, as old suites expect. A file has no such past.
                if warning.contains("unknown field") {
                    return Err(in_step(Refusal::of(verb, warning)));
                }
                warnings.push(format!("at {}: {warning}", step.at));
            }
        }
        for (name, client) in &spec.clients {
            let checked = Client::check(client, model.topology(), spec.network.latency);
            checked.map_err(|refusal| refusal.about(name).under("clients"))?;
            if let Some(end) = spec.duration.filter(|end| client.start >= *end) {
                warnings.push(format!("client '{name}' starts at {}, and the run ends at {end}", client.start));
            }
        }
        for (index, expectation) in spec.expect.iter().enumerate() {
            expectation.check(spec, &model).map_err(|refusal| refusal.under(index).under("expect"))?;
        }
        spec.wait_for.iter().try_for_each(|wait| wait.uri().map(drop))?;
        self.check_explore()?;
        Ok(Self { warnings: warnings.into(), ..self })
    }
}
