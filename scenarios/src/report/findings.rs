//! Links a failed expectation to its cause: the calls that broke it, and the faults in force while they ran.

use chainsim_engine::topology::Topology;
use chainsim_engine::{Millis, Span, parse};
use serde::Serialize;
use serde_json::Value;

use super::bands::Band;
use super::lanes::{Lanes, Mark, Outcome};

/// A verdict, or a step that was refused.
#[derive(Serialize)]
pub(super) struct Finding {
    line: u32,
    passed: bool,
    message: String,
    client: Option<String>,
    /// Positions in the client's lane.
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
        let expected = &scenario["expect"][verdict["expectation"].as_u64().unwrap_or(u64::MAX) as usize];
        let passed = verdict["passed"] == true;
        let message = match verdict["message"].as_str() {
            Some(message) => message.into(),
            None => format!("a step was refused: {}", verdict["why"].as_str().unwrap_or_default()),
        };
        let client = expected["client"].as_str();
        let marks = client.and_then(|client| lanes.clients.get(client)).filter(|_| !passed);
        let marks = marks.map_or(&[][..], Vec::as_slice);
        let calls = culprits(verdict, expected, marks, lanes.begin);
        let pool = client.and_then(|client| topology.pools.get(scenario["clients"][client]["pool"].as_str()?));
        let providers = pool.map_or(0..bands.len(), |pool| pool.providers.clone());
        let faults = in_force(calls.iter().map(|&call| marks[call]).collect(), providers, bands);
        Finding { line: *line, passed, message, client: client.map(String::from), calls, faults }
    };
    lanes.verdicts.iter().map(finding).collect()
}

/// The calls that a verdict holds against its client.
fn culprits(_verdict: &Value, expected: &Value, marks: &[Mark], begin: Millis) -> Vec<usize> {
    let time = |field: &str| parse::<Span>(&expected[field]).ok().map(|span| begin + span.0);
    let window = time("from").unwrap_or(0)..time("until").unwrap_or(Millis::MAX);
    (0..marks.len())
        .filter(|&call| window.contains(&marks[call].at) && marks[call].outcome == Outcome::Failed)
        .collect()
}

/// The bands that met any of `calls`, which are in order. Those that met the most come first.
fn in_force(calls: Vec<Mark>, providers: std::ops::Range<usize>, bands: &[Vec<Band>]) -> Vec<InForce> {
    let mut ends: Vec<Millis> = calls.iter().map(Mark::end).collect();
    ends.sort_unstable();
    let mut found = Vec::new();
    for provider in providers {
        for (index, band) in bands[provider].iter().enumerate() {
            let began = calls.partition_point(|call| band.until.is_none_or(|until| call.at < until));
            let met = began.saturating_sub(ends.partition_point(|&end| end < band.from));
            found.extend((met > 0).then_some(InForce { provider, band: index, calls: met }));
        }
    }
    found.sort_by_key(|fault| std::cmp::Reverse(fault.calls));
    found
}
