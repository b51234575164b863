//! A state on disk: JSON that holds data only, and names its blueprints by id.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};

use crate::state::Contract;
use crate::store::Entry;
use crate::{
    Balance, Block, BlueprintId, Bytes, ContractId, Error, ErrorKind, Event, Execution, Key, Result, State, Token,
    TokenUid,
};

const FORMAT: &str = "chainsim contract snapshot";
const VERSION: u32 = 1;

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: String,
    version: u32,
    block: Block,
    #[serde(with = "const_hex::serde::no_prefix")]
    seed: [u8; 32],
    counter: u64,
    blueprints: BTreeMap<BlueprintId, Arc<str>>,
    tokens: BTreeMap<TokenUid, Arc<Token>>,
    contracts: Vec<SavedContract>,
    events: Vec<Arc<Event>>,
    logs: Vec<Arc<Execution>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedContract {
    id: ContractId,
    blueprint: BlueprintId,
    balances: BTreeMap<TokenUid, Balance>,
    storage: BTreeMap<Hex, Hex>,
}

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Hex(#[serde(with = "const_hex::serde::no_prefix")] Bytes);

impl<'de> Deserialize<'de> for Hex {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const_hex::serde::no_prefix::deserialize(deserializer).map(|bytes: Vec<u8>| Self(Bytes::from_slice(&bytes)))
    }
}

fn failure(verb: &str, path: &Path, cause: impl std::fmt::Display) -> Error {
    ErrorKind::Snapshot.error(format!("cannot {verb} snapshot {}: {cause}", path.display()))
}

impl State {
    /// Replaces `path` in one step, so that no reader sees half a file. Equal states give equal bytes.
    pub fn save(&self, path: &Path) -> Result<()> {
        let file = self.to_file();
        let write = || -> std::io::Result<()> {
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            // Unlike the default temporary file, this one gets ordinary permissions.
            let draft = tempfile::Builder::new().make_in(folder, |draft| std::fs::File::create_new(draft))?;
            let mut writer = BufWriter::new(draft.as_file());
            serde_json::to_writer(&mut writer, &file)?;
            writer.flush()?;
            drop(writer);
            draft.as_file().sync_all()?;
            draft.persist(path)?;
            Ok(())
        };
        write().map_err(|cause| failure("save", path, cause))
    }

    pub fn load(path: &Path) -> Result<Self> {
        let text = std::fs::read(path).map_err(|cause| failure("load", path, cause))?;
        Self::from_text(&text).map_err(|error| failure("load", path, error.message()))
    }

    /// What [`save`](Self::save) writes.
    pub fn to_text(&self) -> String {
        serde_json::to_string(&self.to_file()).expect("a state is JSON")
    }

    pub fn from_text(text: &[u8]) -> Result<Self> {
        let refuse = |cause: String| ErrorKind::Snapshot.error(cause);
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let header: Header = serde_json::from_slice(text).map_err(|cause| match cause.is_eof() {
            true => refuse("the file is truncated".into()),
            false => refuse(format!("it is not a {FORMAT} ({cause})")),
        })?;
        if header.format != FORMAT {
            return Err(refuse(format!("it is not a {FORMAT}")));
        }
        if header.version != VERSION {
            return Err(refuse(format!("it has format version {}, and only {VERSION} is known", header.version)));
        }
        let file = serde_json::from_slice(text).map_err(|cause| refuse(format!("it is damaged ({cause})")))?;
        Self::from_file(file).ok_or_else(|| refuse("it is damaged (its contracts are inconsistent)".into()))
    }

    fn to_file(&self) -> File {
        let mut stored: Vec<Vec<_>> = self.contracts.iter().map(|_| Vec::new()).collect();
        for (number, path, value) in self.storage.iter() {
            stored[number as usize - 1].push((Hex(Bytes::from_slice(path)), Hex(Bytes::from_slice(value))));
        }
        let saved = |(id, stored): (ContractId, Vec<_>)| {
            let Contract { blueprint, balances, .. } = self.contracts[&id].clone();
            SavedContract {
                id,
                blueprint,
                balances: balances.into_iter().collect(),
                storage: stored.into_iter().collect(),
            }
        };
        File {
            format: FORMAT.into(),
            version: VERSION,
            block: self.block,
            seed: self.seed,
            counter: self.counter,
            blueprints: self.layouts.iter().map(|(id, layout)| (*id, layout.clone())).collect(),
            tokens: self.tokens.iter().map(|(uid, token)| (*uid, token.clone())).collect(),
            contracts: self.contracts().into_iter().zip(stored).map(saved).collect(),
            events: self.events.iter().cloned().collect(),
            logs: self.logs.iter().cloned().collect(),
        }
    }

    fn from_file(file: File) -> Option<Self> {
        let mut state = Self {
            block: file.block,
            seed: file.seed,
            counter: file.counter,
            layouts: file.blueprints.into_iter().collect(),
            tokens: file.tokens.into_iter().collect(),
            events: file.events.into(),
            logs: file.logs.into(),
            ..Self::default()
        };
        for (number, saved) in (1..).zip(file.contracts) {
            let SavedContract { id, blueprint, balances, storage } = saved;
            let contract = Contract { number, blueprint, balances: balances.into_iter().collect() };
            if state.contracts.insert(id, contract).is_some() || !state.layouts.contains_key(&blueprint) {
                return None;
            }
            for (path, value) in storage {
                let key = Key::new(number, &path.0);
                state.storage.set(&key, Some(Entry::new(&key, &value.0)));
            }
        }
        Some(state)
    }
}
