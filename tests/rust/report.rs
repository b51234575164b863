//! What `chainsim report` takes and refuses. tests/clients/test_report.py looks at the page.

use std::fs;

use chainsim::{Scenario, Setup, report_page};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::chainsim;

fn trace() -> String {
    let scenario = r#"
duration: 3s
chains: { eth: { kind: eth, block_time: 1s } }
pools: { eth: { chain: eth, providers: 2 } }
clients: { reader: { pool: eth, call: { method: eth_blockNumber } } }
timeline:
  - { at: 1s, for: 1s, scenario: { "eth:1": { mode: error } } }
  - { at: 2s, reorg: { depth: 2 } }
expect: [{ client: reader, success_rate: { min: 1 } }]
"#;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.jsonl");
    Scenario::parse(scenario).unwrap().run_traced(fs::File::create(&path).unwrap()).unwrap();
    fs::read_to_string(path).unwrap()
}

/// The page, or what the command said.
fn report(trace: &str) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let [input, out] = ["trace.jsonl", "out.html"].map(|name| folder.path().join(name));
    fs::write(&input, trace).unwrap();
    let (status, said) = chainsim(&[&"report", &input, &"-o", &out]);
    assert_eq!(status, if out.exists() { 0 } else { 2 }, "{said}");
    fs::read_to_string(out).map_err(|_| said)
}

#[test]
fn a_trace_as_people_save_it_gives_the_same_page() {
    let trace = trace();
    let page = report(&trace).unwrap();
    let killed = format!("{trace}{{\"seq\":99,\"at_");
    for saved in [format!("\u{feff}{trace}"), trace.replace('\n', "\r\n\r\n"), trace.trim().into(), killed] {
        assert!(report(&saved) == Ok(page.clone()), "{saved}");
    }
}

#[test]
fn a_bad_trace_is_refused_with_its_line() {
    let trace = trace();
    let header = trace.lines().next().unwrap();
    for (bad, why) in [
        ("duration: 3s".into(), "this is no chainsim trace"),
        (format!("{header}\nnonsense\n"), "line 2: this is no event"),
        (format!("{header}\n\n{{\"event\":\"end\"}}\n"), "line 3: this is no event: missing field `at_ms`"),
        (format!("{header}\n{{\"at_ms\":{},\"event\":\"end\"}}\n", u64::MAX), "line 2: at_ms is more than 100 years"),
        (trace.replace(r#""providers":{"eth:1""#, r#""providers":{"eth:9""#), "line 4: no provider '9'"),
    ] {
        let said = report(&bad).unwrap_err();
        assert!(said.contains(why), "{said}");
    }
}

#[test]
fn the_page_does_not_take_the_place_of_its_trace() {
    let (file, trace) = (tempfile::NamedTempFile::new().unwrap(), trace());
    fs::write(&file, &trace).unwrap();
    assert_eq!(chainsim(&[&"report", &file.path(), &"-o", &file.path()]).0, 2);
    assert_eq!(fs::read_to_string(file).unwrap(), trace);
}

#[test]
fn no_edit_of_a_trace_panics_or_puts_markup_in_the_page() {
    let trace = trace();
    let tags = |page: &str| page.matches('<').count();
    let usual = tags(&report_page("", &trace, Setup::default()).unwrap());
    let values: Vec<usize> = trace.match_indices("\":").map(|(at, _)| at + 2).collect();
    let odd = ["0", "-1", "18446744073709551615", "3155760000000", "null", "[]", "{}", "\"</script>\""];
    let config =
        ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..<_>::default() };
    proptest!(config, |(at in prop::sample::select(values), value in prop::sample::select(odd.to_vec()))| {
        let edited = format!("{}{value},\"was\":{}", &trace[..at], &trace[at..]);
        if let Ok(page) = report_page("<b>", &edited, Setup::default()) {
            prop_assert_eq!(tags(&page), usual);
        }
    });
}
