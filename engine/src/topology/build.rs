//! Checks chains and pools, and lays out their providers and ports.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::{ChainInfo, ChainSpec, Endpoint, Pool, PoolSpec, ProviderInfo, Topology, Transport};
use crate::chain::{Chain, MAX_HEIGHT};
use crate::{Refusal, Span};

const MAX_PROVIDERS: usize = 10_000;
/// Ports that a pool does not give count up from here, past those of the control API and its neighbours.
const FIRST_PORT: u16 = 18545;
const RESERVED_PORTS: [u16; 4] = [19000, 19100, 19101, 19102];

impl Topology {
    /// `built` holds one chain for each of `chains`.
    pub fn new(
        chains: &IndexMap<String, ChainSpec>,
        built: &[Box<dyn Chain>],
        pools: &IndexMap<String, PoolSpec>,
    ) -> Result<Self, Refusal> {
        let mut topology = Self::default();
        for (track, ((name, spec), chain)) in chains.iter().zip(built).enumerate() {
            let (profile, plain_rest) = (chain.profile(), chain.plain_rest());
            topology.chains.insert(name.clone(), ChainInfo { spec: spec.clone(), profile, plain_rest, track });
        }
        for (name, spec) in chains {
            topology.check_chain(name, spec).map_err(|refusal| refusal.about(name).under("chains"))?;
        }
        let mut taken = BTreeSet::new();
        for (name, spec) in pools {
            topology.add_pool(name, spec, &mut taken).map_err(|refusal| refusal.about(name).under("pools"))?;
        }
        let mut free = (FIRST_PORT..=u16::MAX).filter(|port| !taken.contains(port) && !RESERVED_PORTS.contains(port));
        for websockets in [false, true] {
            let endpoints = topology.endpoints.iter_mut();
            for endpoint in endpoints.filter(|at| at.port == 0 && (at.transport == Transport::Ws) == websockets) {
                endpoint.port = free.next().ok_or_else(|| Refusal::of("pools", "there are not enough ports"))?;
            }
        }
        Ok(topology)
    }

    fn check_chain(&mut self, name: &str, spec: &ChainSpec) -> Result<(), Refusal> {
        if spec.block_time == Some(Span(0)) {
            return Err(Refusal::of("block_time", "block_time must be above 0; leave it out for a head that stands"));
        }
        if spec.start.is_some_and(|start| start > MAX_HEIGHT) {
            return Err(Refusal::of("start", format!("start is at most {MAX_HEIGHT}")));
        }
        let Some(leader) = &spec.follows else { return Ok(()) };
        let track = self.chain(leader).map_err(|refusal| refusal.under("follows"))?;
        if self.chains[track].spec.follows.is_some() {
            return Err(Refusal::of("follows", format!("'{leader}' itself follows a chain")));
        }
        if spec.block_time.is_some() || spec.start.is_some() {
            return Err(Refusal::of("follows", "a chain that follows another has no block_time or start of its own"));
        }
        self.chains[name].track = track;
        Ok(())
    }

    fn add_pool(&mut self, pool: &str, spec: &PoolSpec, taken: &mut BTreeSet<u16>) -> Result<(), Refusal> {
        let chain = self.chain(&spec.chain).map_err(|refusal| refusal.under("chain"))?;
        let profile = self.chains[chain].profile;
        let interface = spec.interface.unwrap_or(profile.interfaces[0]);
        if !profile.interfaces.contains(&interface) {
            let served: Vec<_> = profile.interfaces.iter().map(|interface| interface.name()).collect();
            return Err(Refusal::of("interface", format!("chain '{}' speaks only {}", spec.chain, served.join(", "))));
        }
        let has_websocket = profile.websocket == Some(interface);
        if !spec.ws_ports.is_empty() && !has_websocket {
            return Err(Refusal::of("ws_ports", format!("chain '{}' has no WebSocket on this interface", spec.chain)));
        }
        check_pool(pool, spec, MAX_PROVIDERS - self.providers.len(), taken)?;

        let stem = spec.stem.clone().unwrap_or_else(|| camel_case(pool));
        let first = self.providers.len();
        for index in 0..spec.providers {
            let (provider, pid) = (first + index, index + 1);
            let ports = spec.ports.get(index).map_or(&[0][..], |ports| ports.as_slice());
            let ws_port = spec.ws_ports.get(index).copied().or((has_websocket && spec.ports.is_empty()).then_some(0));
            let served = ports.iter().map(|&port| (interface.transport(), port));
            let served = served.chain(ws_port.map(|port| (Transport::Ws, port)));
            let first_endpoint = self.endpoints.len();
            self.endpoints.extend(served.map(|(transport, port)| Endpoint { provider, interface, transport, port }));

            let is_backup = index >= spec.providers - spec.backups;
            let role = spec.roles.get(index).or(spec.roles.last()).map_or("Primary", String::as_str);
            self.providers.push(ProviderInfo {
                key: format!("{pool}:{pid}"),
                pool: pool.into(),
                pid: pid.to_string(),
                name: format!("{stem}{}Provider{pid}", if is_backup { "Backup" } else { role }),
                is_backup,
                group_label: spec.groups.get(index).map_or_else(String::new, |group| format!("voting-group-{group}")),
                chain,
                interface,
                endpoints: first_endpoint..self.endpoints.len(),
            });
        }
        self.pools.insert(pool.into(), Pool { chain, interface, providers: first..self.providers.len() });
        Ok(())
    }
}

fn check_pool(pool: &str, spec: &PoolSpec, room: usize, taken: &mut BTreeSet<u16>) -> Result<(), Refusal> {
    // These go into host names and headers.
    let plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if pool.is_empty() || !plain(pool) || !spec.stem.iter().chain(&spec.roles).all(|text| plain(text)) {
        return Err(Refusal::new("a pool's name, stem and roles hold only letters, digits, '-', '_' and '.'"));
    }
    if !(1..=room).contains(&spec.providers) {
        let message = format!("a pool has at least 1 provider, and a world at most {MAX_PROVIDERS}");
        return Err(Refusal::of("providers", message));
    }
    if spec.backups > spec.providers {
        return Err(Refusal::of("backups", "backups are counted among the providers, so there cannot be more of them"));
    }
    let ports = spec.ports.iter().map(|ports| ports.as_slice()).collect::<Vec<_>>();
    let ws_ports = spec.ws_ports.chunks(1).collect();
    for (field, given) in [("ports", ports), ("ws_ports", ws_ports)] {
        if !given.is_empty() && (given.len() != spec.providers || given.iter().any(|ports| ports.is_empty())) {
            return Err(Refusal::of(field, format!("{field} needs an entry for each of {} providers", spec.providers)));
        }
        if let Some(port) = given
            .into_iter()
            .flatten()
            .find(|&&port| port == 0 || RESERVED_PORTS.contains(&port) || !taken.insert(port))
        {
            return Err(Refusal::of(field, format!("port {port} is 0, is given twice, or is one of chainsim's own")));
        }
    }
    Ok(())
}

fn camel_case(name: &str) -> String {
    let words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}
