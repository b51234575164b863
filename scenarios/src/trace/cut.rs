//! Cuts a recording down into a scenario: its commands become the timeline, and its traffic a few clients.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use chainsim_chains::Setup;
use chainsim_engine::topology::{Interface, Transport};
use chainsim_engine::{Call, Command, Intent, Millis, Object, SetFaults, Span, parse};
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::Header;
use crate::clients::ClientSpec;
use crate::file::{Scope, Step};
use crate::{Error, Scenario};

/// The calls of one method to one pool.
struct Traffic {
    first: Call,
    from: Millis,
    until: Millis,
    calls: u64,
}

/// The scenario as YAML.
pub(crate) fn cut_down(trace: &str, setup: Setup) -> Result<String, Error> {
    let header = Header::read(trace)?;
    let scenario = header.to_scenario(setup)?;
    let (topology, _) = scenario.topology()?;
    let healthy = scenario.model(chainsim_engine::Clock::manual())?.settings();
    let real_ports = header.ports.unwrap_or_else(|| topology.endpoints.iter().map(|at| at.port).collect());
    let endpoints: BTreeMap<u64, usize> =
        real_ports.iter().map(|port| u64::from(*port)).zip(0..topology.endpoints.len()).collect();
    let (mut timeline, mut traffic, mut end) = (Vec::new(), IndexMap::<_, Traffic>::new(), 0);
    for event in trace.lines().skip(1).filter_map(|line| serde_json::from_str::<Object>(line).ok()) {
        let event = Value::Object(event);
        end = event["at_ms"].as_u64().unwrap_or(end).clamp(end, Span::MAX.0 - 1000);
        let step = Step { at: Span(end), ..Step::default() };
        match event["event"].as_str() {
            Some("command" | "step") => {
                let command = event.as_object().into_iter().flatten().nth(3).map(|(verb, body)| json!({ verb: body }));
                let defaults = |key: &str| topology.provider(key).map(|at| healthy[at].fields()).unwrap_or_default();
                timeline.extend(as_step(parse(&command.unwrap_or_default())?, step, defaults));
            }
            Some("request") => {
                let endpoint = event["port"].as_u64().and_then(|port| endpoints.get(&port));
                let (Some(&endpoint), Ok(call)) = (endpoint, parse::<Call>(&event["call"])) else { continue };
                let (at, pool) = (topology.endpoints[endpoint], &topology.provider_at(endpoint).pool);
                let speaks_json_rpc = matches!(at.interface, Interface::JsonRpc | Interface::TendermintRpc);
                if speaks_json_rpc && matches!(call.intent, Intent::Ordinary | Intent::Subscribe { .. }) {
                    let key = (pool.clone(), call.method.clone(), at.transport == Transport::Ws);
                    let traffic =
                        traffic.entry(key).or_insert(Traffic { first: call, from: end, until: end, calls: 0 });
                    (traffic.until, traffic.calls) = (end, traffic.calls + 1);
                }
            }
            _ => {}
        }
    }
    let mut spec = (*scenario.spec).clone();
    (spec.duration, spec.timeline, spec.wait_for) = (Some(Span(end + 1000)), timeline, None);
    spec.expect.clear();
    spec.clients = traffic
        .into_iter()
        .map(|((pool, method, websocket), traffic)| {
            (format!("{pool} {method}{}", if websocket { " ws" } else { "" }), traffic.client(pool, websocket))
        })
        .collect();
    let back = endpoints.iter().map(|(real, endpoint)| (*real, topology.endpoints[*endpoint].port)).collect();
    serde_saphyr::to_string(&json!(Scenario::unchecked(spec, scenario.setup).with_ports(&back).spec))
        .map_err(Error::new)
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
    fn client(self, pool: String, websocket: bool) -> ClientSpec {
        let call = json!({ "method": self.first.method, "params": self.first.params });
        let client = ClientSpec { pool: Some(pool), start: Span(self.from), ..ClientSpec::default() };
        if self.first.intent != Intent::Ordinary {
            return ClientSpec { subscribe: call, ..client };
        }
        let every = NonZeroU64::new(self.calls - 1).map_or(1000, |gaps| ((self.until - self.from) / gaps).max(1));
        ClientSpec { call, websocket, every: Span(every), count: Some(self.calls), rotate: true, ..client }
    }
}
