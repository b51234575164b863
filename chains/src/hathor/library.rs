//! The blueprints that a world has: the built-in ones, and the files that its scenario names.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chainsim_engine::Model;
use indexmap::IndexMap;
use nanosim::{Blueprint, BlueprintId, Loader, Runner};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Hathor, builtin};

/// Files are loaded before a world starts. A running chain has no loader, so no command can bring in code.
#[derive(Clone, Default)]
pub struct Library {
    /// Only the Python package has one.
    pub loader: Option<Arc<dyn Loader>>,
    /// The command that has that loader. Python runs one blueprint at a time, so it takes processes to use more cores.
    pub command: Vec<OsString>,
    /// Where a file with a relative path is looked for, unless the scenario says.
    pub folder: PathBuf,
    /// By the path that the scenario gave.
    pub loaded: IndexMap<String, Loaded>,
}

#[derive(Clone)]
pub struct Loaded {
    pub blueprint: Arc<dyn Blueprint>,
    pub fingerprint: String,
}

impl Library {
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

    /// Loads the file that a recording names: where it was, or else in this library's folder. Gives its path.
    pub fn load_again(&mut self, registered: &Registered) -> Result<String, String> {
        let (Some(file), Some(recorded)) = (&registered.file, &registered.fingerprint) else {
            return Err(format!(
                "the blueprint {} was a class in a test, and only a blueprint file can be loaded again",
                registered.name
            ));
        };
        let beside = std::path::absolute(self.folder.join(file.file_name().unwrap_or_default())).unwrap_or_default();
        let found = Self::check(file, recorded).map(|()| file).or_else(|why| {
            let advice = |_| format!("{why}; put the one that ran there, or beside the trace");
            Self::check(&beside, recorded).map(|()| &beside).map_err(advice)
        });
        let path = found?.to_string_lossy().into_owned();
        self.load(Path::new(""), &path).map(|()| path)
    }

    /// Refuses a file that is not the one of which a trace has the fingerprint.
    pub fn check(path: &Path, recorded: &str) -> Result<(), String> {
        match Self::fingerprint(path)? == recorded {
            true => Ok(()),
            false => Err(format!("the blueprint {} has changed since the trace was written", path.display())),
        }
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

/// The `blueprint` event of a recording: the program that runs the world gave a chain some code.
#[derive(Serialize, Deserialize)]
pub struct Registered {
    pub chain: String,
    pub id: BlueprintId,
    pub name: String,
    /// `None` for a class that no blueprint file exports.
    pub file: Option<PathBuf>,
    pub fingerprint: Option<String>,
}

impl Registered {
    pub const EVENT: &str = "blueprint";

    /// Lets `create` name the blueprint by its id. This is no command, so no route or step can do it.
    pub fn apply(&self, model: &Model, blueprint: Arc<dyn Blueprint>) -> Result<(), String> {
        let chain = model.topology().chain(&self.chain).map_err(|refusal| refusal.message)?;
        let runner = model.with_chain(chain, |chain, _| Hathor::of(chain).map(|chain| chain.runner.clone()));
        runner.ok_or_else(|| format!("chain '{}' has no contracts", self.chain))?.replace(self.id, blueprint);
        model.record(Self::EVENT, self);
        Ok(())
    }
}
