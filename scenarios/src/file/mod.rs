//! The scenario file: its shape, and where in its text an error lies.

mod blueprints;
mod source;
mod step;
mod text;
mod tree;
mod writing;

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::LazyLock;

use chainsim_engine::topology::{ChainSpec, PoolSpec};
use chainsim_engine::{Refusal, Span, parse};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub(crate) use source::Source;
pub(crate) use step::{Scope, Step};
pub(crate) use text::read_text;
pub(crate) use writing::{flow, yaml};

use crate::clients::ClientSpec;
use crate::expect::Expectation;
use crate::explore::ExploreSpec;

/// The version of the format that this build reads and writes.
const VERSION: u32 = 1;
pub(crate) const MAX_FILE_BYTES: u64 = 32 << 20;

static BUILTIN: LazyLock<Spec> = LazyLock::new(|| {
    let source = Source::read("the built-in topology", include_str!("builtin.yaml")).expect("it is YAML");
    Spec::read(&source.value()).expect("it is a scenario")
});

/// A chainsim scenario.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "chainsim scenario")]
pub(crate) struct Spec {
    /// The version of this format: 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    pub seed: u64,
    /// How long a run lasts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration: Option<Span>,
    /// Answers as the Python provider simulator does.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub classic: bool,
    /// Leave out both `chains` and `pools` for the built-in topology.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub chains: IndexMap<String, ChainSpec>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub pools: IndexMap<String, PoolSpec>,
    /// Python blueprints to load, besides those that `create` steps name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blueprints: Vec<String>,
    /// Where blueprint files are; by default beside this file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blueprint_folder: Option<PathBuf>,
    pub network: Network,
    /// On real ports: the clients and the timeline start once this answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait_for: Option<WaitFor>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub clients: IndexMap<String, ClientSpec>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<Step>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub expect: Vec<Expectation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explore: Option<ExploreSpec>,
}

impl Spec {
    pub fn read(value: &Value) -> Result<Self, Refusal> {
        if let Some(version) = value["version"].as_u64().filter(|version| *version != u64::from(VERSION)) {
            let message = format!("this file is of version {version}, and this chainsim reads version {VERSION}");
            return Err(Refusal::of("version", message));
        }
        if !value.is_object() {
            return Err(Refusal::new("a scenario is a mapping, with keys such as duration, pools and timeline"));
        }
        Ok(Self { version: Some(VERSION), ..parse(value)? })
    }

    pub fn is_builtin(&self) -> bool {
        self.chains.is_empty() && self.pools.is_empty()
    }

    /// The scenario that holds this one's chains and pools.
    pub fn layout(&self) -> &Self {
        if self.is_builtin() { &BUILTIN } else { self }
    }
}

/// The simulated network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Network {
    pub latency: Latency,
}

/// One way: a duration, or a range such as `5ms..40ms`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "String")]
pub(crate) struct Latency(pub Span, pub Span);

impl Default for Latency {
    fn default() -> Self {
        Self(Span(1), Span(1))
    }
}

impl TryFrom<Value> for Latency {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let text = written.as_str().map_or_else(|| written.to_string(), String::from);
        let (least, most) = text.split_once("..").unwrap_or((&text, &text));
        let (least, most) = (least.trim().parse()?, most.trim().parse()?);
        if least <= most { Ok(Self(least, most)) } else { Err("a range runs from the shorter to the longer".into()) }
    }
}

impl From<Latency> for String {
    fn from(Latency(least, most): Latency) -> Self {
        if least == most { least.to_string() } else { format!("{least}..{most}") }
    }
}

impl JsonSchema for Latency {
    fn schema_name() -> Cow<'static, str> {
        "Latency".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Span::json_schema(generator)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WaitFor {
    /// It is ready when a GET of this gives a 2xx, or for `tcp://host:port` when it accepts a connection.
    pub url: String,
    /// By default a minute.
    #[serde(default = "a_minute")]
    pub timeout: Span,
}

impl WaitFor {
    pub fn uri(&self) -> Result<http::Uri, Refusal> {
        let plain = |url: &http::Uri| !matches!(url.scheme_str(), Some("https" | "wss")) && url.host().is_some();
        let refusal = || Refusal::of("url", "url must be http://host:port/path or tcp://host:port").about("wait_for");
        self.url.parse().ok().filter(plain).ok_or_else(refusal)
    }
}

fn a_minute() -> Span {
    Span(60_000)
}
