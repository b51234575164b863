//! Links a failed expectation to its cause: the calls that broke it, and the faults in force while they ran.

use std::ops::Range;

use chainsim_chains::hathor::SentCall;
use chainsim_engine::topology::Topology;
use chainsim_engine::{Millis, Span};
use serde::Serialize;

use super::bands::Band;
use super::lanes::{CONTRACTS, Lanes, Mark, Outcome, Ruled};
use crate::expect::Expectation;
use crate::file::Spec;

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

pub(super) fn findings(lanes: &Lanes, bands: &[Vec<Band>], scenario: &Spec, topology: &Topology) -> Vec<Finding> {
    let nothing = Expectation::default();
    let finding = |(line, verdict): &(u32, Ruled)| {
        let refused = verdict.why.as_ref().map(|why| format!("a step was refused: {why}"));
        let message = refused.unwrap_or_else(|| verdict.message.clone());
        let plain = Finding { line: *line, passed: verdict.passed, message, ..Finding::default() };
        if verdict.passed || verdict.why.is_some() {
            return plain;
        }
        let (client, expected) = (&verdict.client, scenario.expect.get(verdict.expectation).unwrap_or(&nothing));
        let time = |since_begin: Option<Span>| since_begin.map(|span| lanes.begin + span.0);
        if client.is_empty() {
            let calls = contract_calls(lanes, verdict, expected, time(expected.at).unwrap_or(Millis::MAX));
            return Finding { lane: Some(format!("other/{CONTRACTS}")), calls, ..plain };
        }
        let window = time(expected.from).unwrap_or(0)..time(expected.until).unwrap_or(Millis::MAX);
        let marks = lanes.clients.get(client).map_or(&[][..], Vec::as_slice);
        let counts = |call: &Mark| window.contains(&call.at) && is_culprit(call, verdict, expected);
        let calls: Vec<_> = (0..marks.len()).filter(|&i| counts(&marks[i])).collect();
        let times = match calls.is_empty() {
            true => vec![(window.start, window.end.saturating_sub(1))],
            false => calls.iter().map(|&call| (marks[call].at, marks[call].end())).collect(),
        };
        let pool = scenario.clients.get(client).and_then(|client| topology.pools.get(client.pool.as_ref()?));
        let faults = in_force(&times, pool.map_or(0..bands.len(), |pool| pool.providers.clone()), bands);
        Finding { lane: Some(format!("client/{client}")), calls, faults, ..plain }
    };
    lanes.verdicts.iter().map(finding).collect()
}

/// Whether a failed verdict is held against a call. Some, such as a count of calls, are held against none.
fn is_culprit(call: &Mark, verdict: &Ruled, expected: &Expectation) -> bool {
    match verdict {
        Ruled { call: Some(number), .. } => call.value == Some(*number),
        Ruled { slower_than_ms: Some(most), .. } => Millis::from(call.took) > *most,
        Ruled { kind, .. } => {
            let wants_successes = expected.success_rate.is_some_and(|rate| rate.min.is_some());
            kind == "success_rate" && wants_successes && call.outcome == Outcome::Failed
        }
    }
}

/// The call that did not end as its step said, or else all that a contract had had by the time it was read.
fn contract_calls(lanes: &Lanes, verdict: &Ruled, expected: &Expectation, read_at: Millis) -> Vec<usize> {
    let marks = lanes.others.get(CONTRACTS).into_iter().flatten().enumerate();
    let calls = marks.filter_map(|(i, mark)| Some((i, mark, lanes.signatures.get_index(mark.value? as usize)?)));
    let Some(SentCall { caller, contract, method, at_ms }) = &verdict.sent else {
        let read = expected.reading().map(|reading| reading.subject().1);
        let before = calls.filter(|(_, mark, [_, called, _])| Some(called.as_str()) == read && mark.at <= read_at);
        return before.map(|(i, ..)| i).collect();
    };
    let ended = if verdict.kind == "missing_failure" { Outcome::Ok } else { Outcome::Failed };
    let alike = calls.filter(|(_, mark, signature)| {
        mark.at >= *at_ms && mark.outcome == ended && signature.each_ref() == [caller, contract, method]
    });
    alike.map(|(i, ..)| i).take(1).collect()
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
