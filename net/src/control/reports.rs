//! The GET routes.

use chainsim_engine::topology::{ProviderInfo, family_and_head};
use chainsim_engine::{Object, Refusal, millis};
use serde_json::{Value, json};

use super::{Answer, Asked, history};
use crate::{Server, Style};

/// The fields that the Python simulator's `GET /scenario` has. In its style, others are shown only once set.
const CLASSIC_FIELDS: &str = "mode latency_ms error_probability error_code error_message http_status rate_limit_body \
    rate_limit_style error_body unreadable_reply corruption_mode missing_field blocks_behind fail_first_n then_mode \
    drop_at pause_at pause_ms transports ports logs_indexed_up_to logs_lag_mode slot_block_gap slot_offset \
    unknown_method_mode chain_id transaction_index_lag_ms digest_salt";

pub(super) fn route(server: &Server, asked: &Asked) -> Option<Result<Answer, Refusal>> {
    Some(Ok(match asked.path.as_str() {
        "/health" => Answer::ok(&json!({ "status": "ok" })),
        "/ready" => ready(server),
        "/version" => Answer::ok(&server.options.version),
        "/time" => time(server),
        "/scenario" => scenario(server),
        "/stats" => stats(server),
        "/topology" => topology(server),
        "/ws/subscriptions" => subscriptions(server),
        "/providers" => return Some(providers(server, asked)),
        "/history" => history::answer(&server.model, &asked.query),
        _ => return None,
    }))
}

/// `{"providers": {key: ...}}`, of those that `describe` gives something for.
fn by_provider(server: &Server, describe: impl Fn(usize, &ProviderInfo) -> Option<Value>) -> Answer {
    let providers = server.model.topology().providers.iter().enumerate();
    let described: Object =
        providers.filter_map(|(index, info)| Some((info.key.clone(), describe(index, info)?))).collect();
    Answer::ok(&Object::from_iter([("providers".into(), described.into())]))
}

fn ready(server: &Server) -> Answer {
    let (mut closed, mut missing) = (Vec::new(), Vec::new());
    let endpoints = &server.model.topology().endpoints;
    for (index, endpoint) in endpoints.iter().enumerate() {
        let wanted = server.model.port(index).get();
        if wanted.closed {
            closed.push(endpoint.port);
        } else if !server.gates[index].has_reached(wanted) {
            missing.push(endpoint.port);
        }
    }
    closed.sort_unstable();
    let beside: usize = server.sidecars.iter().map(|sidecar| sidecar.ready_ports().len()).sum();
    let expected = endpoints.len() + beside - closed.len();
    let mut reply = json!({
        "status": if missing.is_empty() { "ready" } else { "not_ready" },
        "listening": expected - missing.len(),
        "expected": expected,
        "closed_by_scenario": closed,
    });
    if missing.is_empty() {
        return Answer::ok(&reply);
    }
    reply["missing_ports"] = json!(missing);
    Answer::new(503, &reply)
}

pub(super) fn time(server: &Server) -> Answer {
    let clock = server.model.clock();
    let (now, real) = (clock.now(), server.network.is_real());
    let kind = if clock.is_manual() {
        "manual"
    } else if real {
        "wall"
    } else {
        "virtual"
    };
    Answer::ok(&json!({ "status": "ok", "clock": kind, "now_ms": millis(now), "unix_ms": millis(clock.epoch() + now) }))
}

fn scenario(server: &Server) -> Answer {
    let settings = server.model.settings();
    by_provider(server, |index, info| {
        let mut fields = settings[index].fields();
        if server.options.style == Style::Classic {
            let set = settings[index].set_fields();
            let classic = |field: &str| CLASSIC_FIELDS.split_whitespace().any(|known| known == field);
            fields.retain(|field, _| classic(field) || (set.contains_key(field) && field != "responses"));
        }
        fields.insert("name".into(), json!(info.name));
        Some(fields.into())
    })
}

fn stats(server: &Server) -> Answer {
    let counted: Vec<(Vec<_>, usize)> =
        server.model.with_logs(|logs| logs.iter().map(|log| (log.counts().collect(), log.rows().len())).collect());
    by_provider(server, |index, info| {
        let (counts, rows) = &counted[index];
        Some(json!({
            "total_calls": counts.iter().map(|(_, count)| count).sum::<u64>(),
            "calls_by_status": counts.iter().map(|(status, count)| (status.to_string(), json!(count))).collect::<Object>(),
            "history_entries": rows,
            "name": info.name,
        }))
    })
}

fn endpoints(server: &Server, provider: usize) -> Value {
    let endpoints = server.model.topology().endpoints_of(provider).iter();
    endpoints.map(|at| json!({ "interface": at.interface, "transport": at.transport, "port": at.port })).collect()
}

fn family(server: &Server, chain: usize) -> &str {
    family_and_head(server.model.topology().chain_name(chain)).0
}

fn topology(server: &Server) -> Answer {
    let topology = server.model.topology();
    let pools = topology.pools.iter().map(|(name, pool)| {
        let by_pid = |describe: &dyn Fn(usize) -> Value| -> Object {
            pool.providers.clone().map(|index| (topology.providers[index].pid.clone(), describe(index))).collect()
        };
        let described = json!({
            "chain": family(server, pool.chain),
            "providers": by_pid(&|index| endpoints(server, index)),
            "names": by_pid(&|index| json!(topology.providers[index].name)),
        });
        (name.clone(), described)
    });
    Answer::ok(&json!({ "topology": pools.collect::<Object>() }))
}

fn providers(server: &Server, Asked { query, .. }: &Asked) -> Result<Answer, Refusal> {
    query.get("pool").map(|pool| server.model.topology().pool(pool)).transpose()?;
    Ok(by_provider(server, |index, info| {
        let passes = query.iter().all(|(name, wanted)| match name.as_str() {
            "pool" => info.pool == *wanted,
            "pid" => info.pid == *wanted,
            "name" => info.name.eq_ignore_ascii_case(wanted),
            "is_backup" => info.is_backup == wanted.eq_ignore_ascii_case("true"),
            _ => true,
        });
        passes.then(|| {
            json!({
                "pool": info.pool,
                "pid": info.pid,
                "chain": family(server, info.chain),
                "name": info.name,
                "is_backup": info.is_backup,
                "group_label": info.group_label,
                "endpoints": endpoints(server, index),
            })
        })
    }))
}

fn subscriptions(server: &Server) -> Answer {
    let live = server.model.subscriptions().into_iter().map(|state| {
        let provider = server.model.topology().provider_at(state.subscription.endpoint);
        json!({
            "subscription_id": state.subscription.id,
            "pool": provider.pool,
            "pid": provider.pid,
            "method": state.subscription.call.method,
            "queue_depth": state.queue_depth,
        })
    });
    Answer::ok(&json!({ "subscriptions": live.collect::<Value>() }))
}
