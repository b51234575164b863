//! Cuts a recording down into a scenario: its commands become the timeline, and its traffic a few clients.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use chainsim_chains::Setup;
use chainsim_engine::topology::{Topology, Transport};
use chainsim_engine::{Call, Clock, Command, Intent, Millis, Object, SetFaults, Span, parse};
use indexmap::IndexMap;
use serde_json::Value;

use super::events::unstamped;
use super::{Header, contracts, each_line, read_event};
use crate::clients::{Client, ClientSpec};
use crate::file::{Scope, Spec, Step, yaml};
use crate::{Error, Scenario};

/// The calls of one method to one pool.
struct Traffic {
    first: Call,
    endpoint: usize,
    from: Millis,
    until: Millis,
    calls: u64,
}

/// The scenario as YAML.
pub(crate) fn cut_down(trace: &str, setup: Setup) -> Result<String, Error> {
    let header = Header::read(trace)?;
    let scenario = header.to_scenario(setup)?;
    let ((topology, _), model) = (header.topology(&scenario)?, scenario.model(Clock::manual())?);
    let healthy = model.settings();
    let defaults = |key: &str| topology.provider(key).map(|at| healthy[at].fields()).unwrap_or_default();
    let endpoints: BTreeMap<u64, usize> = topology.endpoints.iter().map(|at| at.port.into()).zip(0..).collect();
    let (mut timeline, mut traffic, mut end) = (Vec::new(), IndexMap::<String, Traffic>::new(), 0);
    let mut blueprints = scenario.spec.blueprints.clone();
    each_line(trace, |line| {
        let event: Object = read_event(line)?;
        if let Some(registered) = contracts::registered(&event) {
            blueprints.push(scenario.setup.library.clone().load_again(&registered).map_err(Error::new)?);
        }
        let number = |field| event.get(field).and_then(Value::as_u64);
        end = number("at_ms").unwrap_or(end).clamp(end, Span::MAX.0 - 1000);
        match event.get("event").and_then(Value::as_str) {
            Some("command" | "step") => {
                timeline.extend(as_step(parse(&unstamped(event))?, Step { at: Span(end), ..Step::default() }, defaults))
            }
            Some("request")
                if let Some(&endpoint) = number("port").and_then(|port| endpoints.get(&port))
                    && let Some(Ok(first)) = event.get("call").map(parse::<Call>)
                    && matches!(first.intent, Intent::Ordinary | Intent::Subscribe { .. }) =>
            {
                let ws = if topology.endpoints[endpoint].transport == Transport::Ws { " ws" } else { "" };
                let name = format!("{} {}{ws}", topology.provider_at(endpoint).pool, first.method);
                let traffic =
                    traffic.entry(name).or_insert(Traffic { first, endpoint, from: end, until: end, calls: 0 });
                (traffic.until, traffic.calls) = (end, traffic.calls + 1);
            }
            _ => {}
        }
        Ok(())
    })?;
    let clients = traffic.into_iter().filter_map(|(name, traffic)| Some((name, traffic.client(&topology)?)));
    // Such as a call to a gRPC method that does not exist.
    let can_be_made = |(_, client): &(_, _)| Client::check(client, &topology, scenario.spec.network.latency).is_ok();
    let (duration, clients) = (Some(Span(end + 1000)), clients.filter(can_be_made).collect());
    let rest = (*scenario.spec).clone();
    let spec = Spec { duration, clients, timeline, blueprints, wait_for: None, expect: Vec::new(), ..rest };
    let back = endpoints.iter().map(|(real, endpoint)| (*real, model.topology().endpoints[*endpoint].port)).collect();
    Ok(yaml(&Scenario::unchecked(spec, scenario.setup).with_ports(&back).spec))
}

fn as_step(command: Command, step: Step, defaults: impl Fn(&str) -> Object) -> Option<Step> {
    Some(match command {
        Command::Scenario(SetFaults { providers, .. }) => Step { scenario: Some(providers), ..step },
        Command::Lift(lifted) => {
            let blocks = lifted.into_iter().map(|(key, fields)| {
                let block = defaults(&key).into_iter().filter(|(field, _)| fields.contains(field));
                (key, block.collect())
            });
            Step { scenario: Some(blocks.collect()), ..step }
        }
        Command::Advance(advance) => Step { advance: Some(advance), ..step },
        Command::Reorg(reorg) => Step { reorg: Some(reorg), ..step },
        Command::Reset(reset) if reset.faults => Step { reset: Some(Scope { pool: reset.pool }), ..step },
        Command::Chain { verb, body } => Step { own: Object::from_iter([(verb, body.into())]), ..step },
        Command::Reset(_) | Command::Emit { .. } => return None,
    })
}

impl Traffic {
    /// A client that makes as many of the first call, evenly spread over the same time.
    fn client(self, topology: &Topology) -> Option<ClientSpec> {
        let (at, pool) = (topology.endpoints[self.endpoint], topology.provider_at(self.endpoint).pool.clone());
        let subscribes = self.first.intent != Intent::Ordinary;
        let client =
            ClientSpec { pool: Some(pool), start: Span(self.from), ..ClientSpec::making(self.first, at.interface)? };
        if subscribes {
            return Some(ClientSpec { subscribe: client.call, call: Value::Null, ..client });
        }
        let every = NonZeroU64::new(self.calls - 1).map_or(1000, |gaps| ((self.until - self.from) / gaps).max(1));
        let websocket = at.transport == Transport::Ws;
        Some(ClientSpec { websocket, every: Span(every), count: Some(self.calls), rotate: true, ..client })
    }
}
