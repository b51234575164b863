//! The blueprints that a world has: the built-in ones, and the files that its scenario names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use nanosim::{Blueprint, BlueprintId, Loader, Runner};
use sha2::{Digest, Sha256};

use super::builtin;

/// Files are loaded before a world starts. A running chain has no loader, so no command can bring in code.
#[derive(Clone, Default)]
pub struct Library {
    /// Only the Python package has one.
    pub loader: Option<Arc<dyn Loader>>,
    /// Where a file with a relative path is looked for, unless the scenario says.
    pub folder: PathBuf,
    /// By the path that the scenario gave.
    pub loaded: IndexMap<String, Loaded>,
}

#[derive(Clone)]
pub struct Loaded {
    blueprint: Arc<dyn Blueprint>,
    pub fingerprint: String,
}

impl Library {
    pub fn with_loader(loader: impl Loader + 'static) -> Self {
        Self { loader: Some(Arc::new(loader)), ..Self::default() }
    }

    /// Whether the name of a blueprint is the path of a file.
    pub fn is_file(name: &str) -> bool {
        name.ends_with(".py")
    }

    /// The SHA-256 of a file's lines, which a byte order mark or other line endings do not change.
    pub fn fingerprint(path: &Path) -> Result<String, String> {
        let text = std::fs::read_to_string(path)
            .map_err(|error| format!("the blueprint {} cannot be read: {error}", path.display()))?;
        let lines = text.trim_start_matches('\u{feff}').lines();
        Ok(const_hex::encode(
            lines.fold(Sha256::new(), |hash, line| hash.chain_update(line).chain_update("\n")).finalize(),
        ))
    }

    pub fn load(&mut self, folder: &Path, file: &str) -> Result<(), String> {
        if self.loaded.contains_key(file) {
            return Ok(());
        }
        let loader = self.loader.as_ref().ok_or_else(|| {
            format!(
                "{file} is a Python blueprint, and this chainsim has no Python: `pip install .` in chainsim's folder \
                 gives the same command with it. Built in are: {}",
                builtin::ALL.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
            )
        })?;
        let path = folder.join(file);
        let fingerprint = Self::fingerprint(&path)?;
        let blueprint = loader.load(&path).map_err(|error| error.message().to_string())?;
        self.loaded.insert(file.into(), Loaded { blueprint, fingerprint });
        Ok(())
    }

    /// Gives the id for each name. A file also goes by the name of its class, unless an earlier one has that.
    pub(super) fn register(&self, runner: &Runner) -> IndexMap<String, BlueprintId> {
        let mut ids = IndexMap::new();
        for (name, blueprint) in builtin::ALL.iter() {
            let id = BlueprintId::named(&format!("builtin:{name}"));
            runner.replace(id, blueprint.clone());
            ids.insert(name.to_string(), id);
        }
        for (file, Loaded { blueprint, .. }) in &self.loaded {
            let class = &blueprint.interface().name;
            let id = BlueprintId::named(if ids.contains_key(class) { file } else { class });
            runner.replace(id, blueprint.clone());
            ids.insert(file.clone(), id);
            ids.entry(class.clone()).or_insert(id);
        }
        ids
    }
}
