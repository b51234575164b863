//! Who serves what, and on which port. It is fixed for the life of a world, and its parts are named by position.

mod build;
mod spec;

use std::ops::Range;

use indexmap::IndexMap;
pub use spec::{ChainSpec, Interface, PoolSpec, Ports, Transport};

use crate::chain::{PlainRest, Profile};
use crate::{Refusal, unknown_name};

#[derive(Clone, Debug, Default)]
pub struct Topology {
    pub chains: IndexMap<String, ChainInfo>,
    pub pools: IndexMap<String, Pool>,
    pub providers: Vec<ProviderInfo>,
    pub endpoints: Vec<Endpoint>,
}

#[derive(Clone, Debug)]
pub struct ChainInfo {
    pub spec: ChainSpec,
    pub profile: Profile,
    pub plain_rest: Option<PlainRest>,
    /// The chain whose head it has: itself, unless it follows another.
    pub track: usize,
}

#[derive(Clone, Debug)]
pub struct Pool {
    pub chain: usize,
    pub interface: Interface,
    pub providers: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct ProviderInfo {
    /// `pool:pid`.
    pub key: String,
    pub pool: String,
    pub pid: String,
    pub name: String,
    pub is_backup: bool,
    pub group_label: String,
    pub chain: usize,
    pub interface: Interface,
    pub endpoints: Range<usize>,
}

impl ProviderInfo {
    /// Its host name on a simulated network.
    pub fn host(&self) -> String {
        format!("{}-{}", self.pool, self.pid)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Endpoint {
    pub provider: usize,
    pub interface: Interface,
    pub transport: Transport,
    pub port: u16,
}

/// Chains named `family/head`, such as `lava/rest`, are the heads of one chain to the control API.
pub fn family_and_head(chain: &str) -> (&str, &str) {
    chain.split_once('/').unwrap_or((chain, "default"))
}

impl Topology {
    pub fn pool(&self, name: &str) -> Result<&Pool, Refusal> {
        let unknown = || Refusal::new(format!("no pool '{name}': {}", unknown_name(name, self.pools.keys())));
        self.pools.get(name).ok_or_else(unknown)
    }

    pub fn chain(&self, name: &str) -> Result<usize, Refusal> {
        let unknown = || Refusal::new(format!("no chain '{name}': {}", unknown_name(name, self.chains.keys())));
        self.chains.get_index_of(name).ok_or_else(unknown)
    }

    pub fn chain_name(&self, chain: usize) -> &str {
        self.chains.as_slice().keys().nth(chain).expect("a chain of this topology")
    }

    /// The chain that a command means when it names none.
    pub fn default_chain(&self) -> &str {
        if self.chains.len() == 1 { self.chain_name(0) } else { "eth" }
    }

    /// The name of the chain that a command means by its `chain` or its `pool`.
    pub fn meant<'a>(&'a self, chain: Option<&'a str>, pool: Option<&str>) -> Result<&'a str, Refusal> {
        let Some(pool) = pool else { return Ok(chain.unwrap_or(self.default_chain())) };
        let served = self.chain_name(self.pool(pool).map_err(|refusal| refusal.under("pool"))?.chain);
        match chain.filter(|chain| ![served, family_and_head(served).0].contains(chain)) {
            Some(other) => {
                Err(Refusal::of("chain", format!("pool '{pool}' serves chain '{served}', and not '{other}'")))
            }
            None => Ok(served),
        }
    }

    /// Finds a provider by `pool:pid`.
    pub fn provider(&self, key: &str) -> Result<usize, Refusal> {
        let Some((pool, pid)) = key.split_once(':') else {
            let example = self.providers.first().map_or("eth:1", |provider| &provider.key);
            return Err(Refusal::new(format!("'{key}' is not a provider: write pool:pid, such as '{example}'")));
        };
        let members = self.pool(pool)?.providers.clone();
        let found = pid.parse::<usize>().ok().and_then(|pid| members.clone().nth(pid.checked_sub(1)?));
        found.filter(|&provider| self.providers[provider].pid == pid).ok_or_else(|| {
            let pids: Vec<&str> = self.providers[members].iter().map(|provider| provider.pid.as_str()).collect();
            Refusal::new(format!("no provider '{pid}' in pool '{pool}'; its pids are {}", pids.join(", ")))
        })
    }

    pub fn endpoints_of(&self, provider: usize) -> &[Endpoint] {
        &self.endpoints[self.providers[provider].endpoints.clone()]
    }

    /// A provider's first WebSocket endpoint, or its first other one.
    pub fn endpoint(&self, provider: usize, websocket: bool) -> Result<usize, Refusal> {
        let info = &self.providers[provider];
        let fits = |endpoint: &usize| (self.endpoints[*endpoint].transport == Transport::Ws) == websocket;
        info.endpoints.clone().find(fits).ok_or_else(|| Refusal::new(format!("{} has no WebSocket port", info.key)))
    }

    /// The provider behind an endpoint.
    pub fn provider_at(&self, endpoint: usize) -> &ProviderInfo {
        &self.providers[self.endpoints[endpoint].provider]
    }
}
