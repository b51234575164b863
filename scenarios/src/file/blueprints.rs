//! The blueprint files that a scenario names. They are loaded here, before a world starts, and nowhere else.

use std::sync::Arc;

use chainsim_chains::hathor::Library;
use chainsim_engine::Refusal;

use crate::Scenario;

impl Scenario {
    /// Afterwards the scenario lists every file and their folder, so that a copy of it runs from anywhere.
    pub(crate) fn with_blueprints(mut self) -> Result<Self, Refusal> {
        let (spec, library) = (&self.spec, &mut self.setup.library);
        let folder = library.folder.join(spec.blueprint_folder.clone().unwrap_or_default());
        let folder = std::env::current_dir().unwrap_or_default().join(folder);
        let folder = folder.canonicalize().unwrap_or(folder);
        for (index, file) in spec.blueprints.iter().enumerate() {
            let loaded = match Library::is_file(file) {
                true => library.load(&folder, file),
                false => Err(format!("'{file}' is no blueprint file, whose name ends in .py")),
            };
            loaded.map_err(|why| Refusal::of(index, why).under("blueprints"))?;
        }
        for (index, step) in spec.timeline.iter().enumerate() {
            let named = step.own.get("create").and_then(|create| create["blueprint"].as_str());
            let loaded = named.filter(|name| Library::is_file(name)).map_or(Ok(()), |file| library.load(&folder, file));
            loaded.map_err(|why| Refusal::of("blueprint", why).under("create").under(index).under("timeline"))?;
        }
        let spec = Arc::make_mut(&mut self.spec);
        spec.blueprints = library.loaded.keys().cloned().collect();
        spec.blueprint_folder = (!spec.blueprints.is_empty()).then_some(folder);
        Ok(self)
    }
}
