//! Combinations of fields that are refused, because they could only be accepted and ignored.

use serde_json::Value;

use super::{Corruption, Faults, Mode, RateLimitStyle, Setting, Settings, Sight};
use crate::topology::{Interface, Transport};
use crate::{Object, Refusal, parse};

const MAX_BACKENDS: usize = 100;

fn refuse_if(broken: bool, field: &str, message: impl FnOnce() -> String) -> Result<(), Refusal> {
    if broken { Err(Refusal::of(field, message())) } else { Ok(()) }
}

/// Rules on the fields that were sent together.
pub(super) fn check_block(block: &Object) -> Result<(), Refusal> {
    refuse_if(block.contains_key("chain_family"), "chain_family", || {
        let known = Settings::field_names().collect::<Vec<_>>().join(", ");
        format!("unknown field 'chain_family': the pool fixes the chain, and transports scopes a fault. Known: {known}")
    })?;
    let listed = block.get("transports").and_then(Value::as_array).into_iter().flatten();
    let unknown: Value = listed.filter(|name| parse::<Transport>(name).is_err()).cloned().collect();
    refuse_if(unknown.get(0).is_some(), "transports", || {
        format!("unknown transport(s) {unknown}; known: http, http2, ws")
    })?;
    refuse_if(block.get("ports").is_some_and(|ports| !ports.is_array() && !ports.is_null()), "ports", || {
        "ports must be a list of integers or None (null)".into()
    })?;
    let pause_at = block.get("pause_at");
    refuse_if(pause_at.is_some_and(|at| at == "before_headers"), "pause_at", || {
        "invalid pause_at 'before_headers': latency_ms delays the first byte; use after_headers or mid_body".into()
    })?;
    let pauses = block.get("pause_ms").and_then(Value::as_u64).is_some_and(|ms| ms > 0);
    refuse_if(pauses && pause_at.is_some_and(Value::is_null), "pause_ms", || {
        "pause_ms cannot apply while pause_at is null".into()
    })
}

/// Rules on one node: a provider, or one of its backends.
pub(super) fn check_node(Settings { faults, sight, .. }: &Settings, interface: Interface) -> Result<(), Refusal> {
    let grpc = interface == Interface::Grpc;
    refuse_if(grpc && faults.corruption_mode == Some(Corruption::InvalidJson), "corruption_mode", || {
        "corruption_mode 'invalid_json' cannot apply: this provider has only gRPC endpoints; use invalid_proto".into()
    })?;
    refuse_if(!grpc && faults.corruption_mode == Some(Corruption::InvalidProto), "corruption_mode", || {
        "corruption_mode 'invalid_proto' cannot apply: this provider has no gRPC endpoint".into()
    })?;
    refuse_if(!grpc && !faults.reply_trailers.0.is_empty(), "reply_trailers", || {
        "reply_trailers cannot apply: this provider has no gRPC endpoint".into()
    })?;
    let graphql_only = [
        ("rate_limit_style", faults.rate_limit_style != RateLimitStyle::Status),
        ("error_body", !faults.error_body.is_null()),
        ("unreadable_reply", faults.unreadable_reply.is_some()),
    ];
    for (field, set) in graphql_only {
        refuse_if(set && interface != Interface::GraphQl, field, || {
            format!("{field} cannot apply: this provider has no GraphQL endpoint")
        })?;
    }
    let odd_status = faults.unreadable_reply.as_ref().is_some_and(|reply| !(100..=599).contains(&reply.status));
    refuse_if(odd_status, "unreadable_reply", || "the status of unreadable_reply is from 100 to 599".into())?;
    refuse_if(faults.then_mode == Mode::PortClosed, "then_mode", || {
        "then_mode 'port_closed' is not accepted: it follows fail_first_n requests, and a closed port receives none"
            .into()
    })?;
    refuse_if(faults.token_bucket.is_some_and(|bucket| bucket.per_second <= 0.0), "token_bucket", || {
        "token_bucket needs a per_second above 0; for a limit that never refills, use quota".into()
    })?;
    let sendable = |code| matches!(code, 1000..=1003 | 1007..=1013 | 3000..=4999);
    refuse_if(faults.ws_close_code.is_some_and(|code| !sendable(code)), "ws_close_code", || {
        "ws_close_code is one that a close frame may carry: 1000-1003, 1007-1013 or 3000-4999".into()
    })?;
    refuse_if(sight.frozen_head.is_some() && sight.blocks_behind != 0, "frozen_head", || {
        "frozen_head cannot apply with a blocks_behind other than 0".into()
    })?;
    refuse_if(sight.missing_blocks.iter().any(|gap| gap[0] > gap[1]), "missing_blocks", || {
        "each range of missing_blocks is [first, last], with first <= last".into()
    })
}

/// The chain that a node serves: its pool's, or another of the same kind.
pub(super) fn served_chain(sight: &Sight, Setting { topology, provider, .. }: Setting) -> Result<usize, Refusal> {
    let own = topology.providers[provider].chain;
    let Some(name) = &sight.follow_chain else { return Ok(own) };
    let other = topology.chain(name).map_err(|refusal| refusal.under("follow_chain"))?;
    let kind = &topology.chains[own].spec.kind;
    refuse_if(topology.chains[other].spec.kind != *kind, "follow_chain", || {
        format!("follow_chain cannot apply: '{name}' is not of kind {kind}")
    })?;
    refuse_if(sight.stalled || sight.fork_depth.is_some(), "follow_chain", || {
        "follow_chain cannot apply with stalled or fork_depth, which count from the provider's own chain".into()
    })?;
    Ok(other)
}

/// Rules on a provider's endpoints, judged on its stored and its new fields together.
pub(super) fn check_provider(
    settings: &Settings,
    block: &Object,
    setting: Setting,
    warnings: &mut Vec<String>,
) -> Result<(), Refusal> {
    let faults = &settings.faults;
    let endpoints = setting.topology.endpoints_of(setting.provider);
    refuse_if(faults.backends.len() > MAX_BACKENDS, "backends", || format!("at most {MAX_BACKENDS} backends"))?;
    if let Some(ports) = &faults.ports {
        refuse_if(ports.is_empty(), "ports", || "ports must not be empty; null means all".into())?;
        let served: Vec<u16> = endpoints.iter().map(|endpoint| endpoint.port).collect();
        let foreign: Vec<&u16> = ports.iter().filter(|port| !served.contains(port)).collect();
        refuse_if(!foreign.is_empty(), "ports", || {
            format!("ports {foreign:?} are not served by this provider, which serves {served:?}")
        })?;
    }
    let targets_any = endpoints.iter().any(|endpoint| settings.targets(endpoint));
    if faults.mode == Mode::PortClosed {
        check_closed(faults, targets_any)?;
    } else if !targets_any {
        warnings.push("transports and ports match none of this provider's endpoints, so nothing applies".into());
    }
    let sent = |field: &str| block.contains_key(field);
    if sent("corruption_mode")
        && faults.corruption_mode == Some(Corruption::MissingField)
        && faults.missing_field.is_none()
    {
        warnings.push("corruption_mode 'missing_field' does nothing until missing_field names a key".into());
    }
    if faults.pause_at.is_none() {
        return Ok(());
    }
    if sent("pause_at") && endpoints.iter().all(|endpoint| endpoint.transport != Transport::Http) {
        warnings.push("pause_at applies only to an http endpoint, and this provider has none".into());
    }
    let mode = faults.mode;
    let no_reply = matches!(mode, Mode::Down | Mode::Hang | Mode::DropConnection);
    let no_reply_text = || format!("pause_at cannot apply with mode='{mode}', which sends no reply to hold");
    refuse_if(no_reply && sent("pause_at") && sent("mode"), "pause_at", no_reply_text)?;
    warnings.extend((no_reply && (sent("pause_at") || sent("mode"))).then(no_reply_text));
    let no_http = faults.transports.as_ref().is_some_and(|transports| !transports.contains(&Transport::Http));
    refuse_if(no_http && sent("pause_at") && sent("transports"), "pause_at", || {
        "pause_at applies only to the http transport, which transports leaves out".into()
    })?;
    let http_ports = || endpoints.iter().filter(|at| at.transport == Transport::Http).map(|at| at.port);
    let ports = faults.ports.as_deref().unwrap_or_default();
    refuse_if(!ports.is_empty() && !http_ports().any(|port| ports.contains(&port)), "pause_at", || {
        format!("pause_at applies only to an http endpoint, and ports {ports:?} names none")
    })
}

fn check_closed(faults: &Faults, targets_any: bool) -> Result<(), Refusal> {
    refuse_if(!targets_any, "mode", || {
        "mode 'port_closed' targets no endpoint of this provider: transports and ports match none".into()
    })?;
    let on_requests = [
        ("fail_first_n", (faults.fail_first_n > 0).then(|| faults.fail_first_n.to_string())),
        ("error_probability", (faults.error_probability.0 > 0.0).then(|| format!("{:?}", faults.error_probability.0))),
        ("latency_ms", (faults.latency_ms > 0).then(|| faults.latency_ms.to_string())),
        ("corruption_mode", faults.corruption_mode.map(|mode| format!("'{mode}'"))),
        ("pause_at", faults.pause_at.map(|at| format!("'{at}'"))),
    ];
    match on_requests.into_iter().find_map(|(field, value)| Some((field, value?))) {
        None => Ok(()),
        Some((field, value)) => Err(Refusal::of(
            field,
            format!("{field}={value} cannot apply with mode 'port_closed': a closed port receives no request"),
        )),
    }
}
