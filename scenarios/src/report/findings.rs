//! Links a failed expectation to its cause: the calls that broke it, and the faults in force while they ran.

use std::ops::Range;

use chainsim_engine::topology::Topology;
use chainsim_engine::{Millis, Span, parse};
use serde::Serialize;
use serde_json::Value;

use super::bands::Band;
use super::lanes::{CONTRACTS, Lanes, Mark, Outcome};

/// A verdict, or a step that was refused.
#[derive(Default, Serialize)]
pub(super) struct Finding {
    line: u32,
    passed: bool,
    message: String,
    /// The id that the page gives the lane of the calls.
    lane: Option<String>,
    /// Positions in that lane.
    calls: Vec<usize>,
    faults: Vec<InForce>,
}

#[derive(Serialize)]
struct InForce {
    provider: usize,
    band: usize,
    /// During how many of the calls.
    calls: usize,
}

pub(super) fn findings(lanes: &Lanes, bands: &[Vec<Band>], scenario: &Value, topology: &Topology) -> Vec<Finding> {
    let finding = |(line, verdict): &(u32, Value)| {
        let message = match verdict["message"].as_str() {
            Some(message) => message.into(),
            None => format!("a step was refused: {}", verdict["why"].as_str().unwrap_or_default()),
        };
        let plain = Finding { line: *line, passed: verdict["passed"] == true, message, ..Finding::default() };
        let Some(client) = verdict["client"].as_str().filter(|_| !plain.passed) else { return plain };
        let expected = &scenario["expect"][verdict["expectation"].as_u64().unwrap_or(u64::MAX) as usize];
        let time = |field: &str| parse::<Span>(&expected[field]).ok().map(|span| lanes.begin + span.0);
        if client.is_empty() {
            let calls = contract_calls(lanes, verdict, expected, time("at").unwrap_or(Millis::MAX));
            return Finding { lane: Some(format!("other/{CONTRACTS}")), calls, ..plain };
        }
        let window = time("from").unwrap_or(0)..time("until").unwrap_or(Millis::MAX);
        let marks = lanes.clients.get(client).map_or(&[][..], Vec::as_slice);
        let is_culprit = culprit_test(verdict, expected);
        let calls: Vec<_> =
            (0..marks.len()).filter(|&i| window.contains(&marks[i].at) && is_culprit(&marks[i])).collect();
        let times = match calls.is_empty() {
            true => vec![(window.start, window.end.saturating_sub(1))],
            false => calls.iter().map(|&call| (marks[call].at, marks[call].end())).collect(),
        };
        let pool = scenario["clients"][client]["pool"].as_str().and_then(|pool| topology.pools.get(pool));
        let faults = in_force(&times, pool.map_or(0..bands.len(), |pool| pool.providers.clone()), bands);
        Finding { lane: Some(format!("client/{client}")), calls, faults, ..plain }
    };
    lanes.verdicts.iter().map(finding).collect()
}

/// Whether a failed verdict is held against a call. Some, such as a count of calls, are held against none.
fn culprit_test(verdict: &Value, expected: &Value) -> Box<dyn Fn(&Mark) -> bool> {
    let message = verdict["message"].as_str().unwrap_or_default();
    let numbered = |number: Option<u64>| Box::new(move |call: &Mark| number.is_some() && call.value == number);
    match verdict["kind"].as_str().unwrap_or_default() {
        "success_rate" if expected["success_rate"]["min"].is_number() => {
            Box::new(|call| call.outcome == Outcome::Failed)
        }
        "latency" => {
            let mut bounds = expected["latency"].as_object().into_iter().flatten();
            let broken = bounds.find(|(name, _)| message.contains(&format!(": {name} latency ")));
            let most = broken.and_then(|(_, bounds)| parse::<Span>(&bounds["max"]).ok());
            Box::new(move |call| most.is_some_and(|most| Millis::from(call.took) > most.0))
        }
        "never_saw" => numbered(message.rsplit_once(" in call ").and_then(|(_, number)| number.parse().ok())),
        _ => numbered(verdict["call"].as_u64()),
    }
}

/// The call that did not end as its step said, or else all that a contract had had by the time it was read.
fn contract_calls(lanes: &Lanes, verdict: &Value, expected: &Value, read_at: Millis) -> Vec<usize> {
    let [kind, message] = ["kind", "message"].map(|field| verdict[field].as_str().unwrap_or_default());
    let marks = lanes.others.get(CONTRACTS).into_iter().flatten().enumerate();
    let mut calls = marks.filter_map(|(i, mark)| Some((i, mark, lanes.signatures.get_index(mark.value? as usize)?)));
    if let Some(read) = expected[kind]["contract"].as_str() {
        return calls
            .filter(|(_, mark, [_, contract, _])| contract == read && mark.at <= read_at)
            .map(|(i, ..)| i)
            .collect();
    }
    let Some((who, rest)) = message.split_once(", sent at ") else { return Vec::new() };
    let sent = rest.split(',').next().and_then(|at| at.parse::<Span>().ok()).unwrap_or_default();
    let ended = if kind == "missing_failure" { Outcome::Ok } else { Outcome::Failed };
    let surprise = calls.find(|(_, mark, [caller, contract, method])| {
        mark.at >= sent.0 && mark.outcome == ended && who == format!("{caller} -> {contract}.{method}")
    });
    Vec::from_iter(surprise.map(|(i, ..)| i))
}

/// The bands that met any of these stretches of time, which are in order. Those that met the most come first.
fn in_force(times: &[(Millis, Millis)], providers: Range<usize>, bands: &[Vec<Band>]) -> Vec<InForce> {
    let mut ends: Vec<Millis> = times.iter().map(|(_, end)| *end).collect();
    ends.sort_unstable();
    let mut found = Vec::new();
    for provider in providers {
        for (index, band) in bands[provider].iter().enumerate() {
            let began = times.partition_point(|(from, _)| band.until.is_none_or(|until| *from < until));
            let met = began.saturating_sub(ends.partition_point(|&end| end < band.from));
            found.extend((met > 0).then_some(InForce { provider, band: index, calls: met }));
        }
    }
    found.sort_by_key(|fault| std::cmp::Reverse(fault.calls));
    found
}
