//! A provider's fields, read and checked: all that a request needs to know of how the provider is set.

use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::{Faults, Mode, Responses, Sight, rules};
use crate::chain::{Chain, Lineage, Quirks, Tip, Track};
use crate::topology::{Endpoint, Topology};
use crate::{JsonSize, Object, Refusal, parse, unknown_name};

/// Every field but the quirks, with its default.
static DEFAULTS: LazyLock<(Object, Object)> =
    LazyLock::new(|| (fields_of(&Faults::default()), fields_of(&Sight::default())));

/// What a backend cannot have for itself: these belong to the URL.
const PROVIDER_ONLY: [&str; 10] = [
    "backends",
    "balance",
    "transports",
    "ports",
    "partitioned",
    "idle_close_ms",
    "fail_first_n",
    "then_mode",
    "token_bucket",
    "quota",
];

pub struct Settings {
    pub faults: Faults,
    pub sight: Sight,
    pub quirks: Quirks,
    pub responses: Responses,
    /// The chain that it serves.
    pub(crate) chain: usize,
    pub(crate) stalled_at: Option<Tip>,
    pub(crate) fork: Option<Lineage>,
    /// `missing_blocks` by their first heights, each with the last height that it or any before it reaches.
    gaps: Vec<[u64; 2]>,
    pub(crate) backends: Vec<Arc<Settings>>,
    /// The fields that were set.
    pub(crate) written: Written,
}

/// Fields as they were set, each with where the chain then stood: `stalled` and `fork_depth` count from there.
pub(crate) type Written = IndexMap<String, (Value, Tip)>;

/// The provider whose fields are being read.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub topology: &'a Topology,
    pub provider: usize,
    pub chain: &'a dyn Chain,
    pub track: &'a Track,
}

/// A struct's fields as JSON.
pub(crate) fn fields_of(value: &impl Serialize) -> Object {
    match serde_json::to_value(value) {
        Ok(Value::Object(fields)) => fields,
        _ => Object::new(),
    }
}

fn searchable(mut gaps: Vec<[u64; 2]>) -> Vec<[u64; 2]> {
    gaps.sort_unstable();
    for at in 1..gaps.len() {
        gaps[at][1] = gaps[at][1].max(gaps[at - 1][1]);
    }
    gaps
}

impl Settings {
    /// The settings of a chain's providers while nothing is set.
    pub(crate) fn healthy(chain: usize, quirks: Quirks) -> Self {
        Self {
            faults: Faults::default(),
            sight: Sight::default(),
            quirks,
            responses: Responses::default(),
            chain,
            stalled_at: None,
            fork: None,
            gaps: Vec::new(),
            backends: Vec::new(),
            written: Written::new(),
        }
    }

    /// Reads a provider's stored fields with `block`, the fields just sent, already laid over them.
    pub(crate) fn read(
        written: Written,
        block: &Object,
        setting: Setting,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Refusal> {
        rules::check_block(block)?;
        let mut settings = Self::read_node(written, setting, warnings)?;
        if !block.contains_key("responses") {
            // What is odd in the stored ones was said when they were sent.
            warnings.clear();
        }
        rules::check_provider(&settings, block, setting, warnings)?;
        let inherited = settings.inherited()?;
        for (index, backend) in settings.faults.backends.iter().enumerate() {
            let read = settings.read_backend(inherited.clone(), backend, setting, warnings);
            settings.backends.push(read.map_err(|refusal| refusal.under(index).about("backends"))?.into());
        }
        Ok(settings)
    }

    /// The fields that each backend gets a copy of. `responses` can be large, and is shared instead.
    fn inherited(&self) -> Result<Written, Refusal> {
        let is_copied = |field: &str| !self.faults.backends.is_empty() && !["backends", "responses"].contains(&field);
        let copied = || self.written.iter().filter(|(field, _)| is_copied(field));
        let sizes = copied().map(|(_, (value, _))| JsonSize::of(value.to_string().as_bytes()));
        if !(sizes.fold(JsonSize::default(), |sum, size| sum + size) * self.faults.backends.len()).fits() {
            let why = format!("fields other than responses hold {}, counted once for each backend", JsonSize::LIMIT);
            return Err(Refusal::of("backends", why));
        }
        Ok(copied().map(|(field, written)| (field.clone(), written.clone())).collect())
    }

    fn read_backend(
        &self,
        mut written: Written,
        block: &Object,
        setting: Setting,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Refusal> {
        let closes = block.get("mode").is_some_and(|mode| *mode == Mode::PortClosed.to_string());
        if let Some(field) = PROVIDER_ONLY.into_iter().find(|field| block.contains_key(*field)) {
            return Err(Refusal::of(field, format!("{field} belongs to the provider, not to one backend")));
        } else if closes {
            return Err(Refusal::of("mode", "mode 'port_closed' belongs to the provider, not to one backend"));
        }
        rules::check_block(block)?;
        let (_, since) = &self.written["backends"];
        written.extend(block.iter().map(|(field, value)| (field.clone(), (value.clone(), since.clone()))));
        let backend = Self::read_node(written, setting, warnings)?;
        Ok(if block.contains_key("responses") {
            backend
        } else {
            Self { responses: self.responses.clone(), ..backend }
        })
    }

    fn read_node(written: Written, setting: Setting, warnings: &mut Vec<String>) -> Result<Self, Refusal> {
        let known_quirks = setting.chain.quirks(Object::new())?.fields;
        let known = [&DEFAULTS.0, &DEFAULTS.1, &known_quirks];
        let mut parts = [Object::new(), Object::new(), Object::new()];
        for (field, (value, _)) in &written {
            let part = known.iter().position(|names| names.contains_key(field)).ok_or_else(|| {
                let known = unknown_name(field, known.iter().flat_map(|names| names.keys()));
                let moved = "There is no chain_family";
                Refusal::of(field, format!("unknown field '{field}': {known}. {moved}"))
            })?;
            parts[part].insert(field.clone(), value.clone());
        }
        let [faults, sight, quirks] = parts;
        let (faults, sight): (Faults, Sight) = (parse(&faults.into())?, parse(&sight.into())?);
        // serde also takes `{"down": null}` for the choice `down`.
        let is_choice = |field: &String| fields_of(&faults).get(field).is_some_and(Value::is_string);
        if let Some((field, (value, _))) =
            written.iter().find(|(field, (value, _))| value.is_object() && is_choice(field))
        {
            return Err(Refusal::of(field, format!("invalid {field} '{value}': {field} must be a string")));
        }
        let info = &setting.topology.providers[setting.provider];
        let stubs = || setting.chain.error_stubs(info.interface);
        let responses = Responses::parse(&faults.responses, info.interface, &stubs, warnings)
            .map_err(|refusal| refusal.under("responses"))?;
        let since = |field: &str| &written[field].1;
        let settings = Self {
            quirks: setting.chain.quirks(quirks)?,
            responses,
            chain: rules::served_chain(&sight, setting)?,
            stalled_at: sight.stalled.then(|| since("stalled").clone()),
            fork: sight.fork_depth.map(|depth| setting.track.fork(since("fork_depth"), depth)),
            gaps: searchable(sight.missing_blocks.clone()),
            backends: Vec::new(),
            faults,
            sight,
            written,
        };
        rules::check_node(&settings, info.interface)?;
        Ok(settings)
    }

    /// The name of every field but the quirks.
    pub(super) fn field_names() -> impl Iterator<Item = &'static str> {
        DEFAULTS.0.keys().chain(DEFAULTS.1.keys()).map(String::as_str)
    }

    /// Whether an endpoint passes the `transports` and `ports` filters.
    pub(crate) fn targets(&self, endpoint: &Endpoint) -> bool {
        self.faults.transports.as_ref().is_none_or(|transports| transports.contains(&endpoint.transport))
            && self.faults.ports.as_ref().is_none_or(|ports| ports.contains(&endpoint.port))
    }

    /// Whether a height is among `missing_blocks`.
    pub(crate) fn lacks(&self, height: u64) -> bool {
        let begun = self.gaps.partition_point(|[first, _]| *first <= height);
        self.gaps[..begun].last().is_some_and(|[_, reach]| height <= *reach)
    }

    /// Every field, defaults and quirks included.
    pub fn fields(&self) -> Object {
        let mut fields = fields_of(&self.faults);
        fields.extend(fields_of(&self.sight));
        fields.extend(self.quirks.fields.clone());
        fields
    }

    /// The fields that were set, as they were sent.
    pub fn set_fields(&self) -> Object {
        self.written.iter().map(|(field, (value, _))| (field.clone(), value.clone())).collect()
    }
}
