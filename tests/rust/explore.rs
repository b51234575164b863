//! Exploring: what it finds, how small it makes it, and that neither threads nor shards change that.

#[path = "../../scenarios/examples/router/app.rs"]
mod app;
#[path = "../../scenarios/examples/router/router.rs"]
mod router;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::num::NonZeroUsize;

use chainsim::{Finding, Findings, Numbering, Scenario, Search, ServeOptions, Value, json};
use parking_lot::Mutex;
use tokio::net::TcpStream;

use self::router::Bug;
use crate::support::{chainsim, get, secs};

fn text(providers: usize, rest: &str) -> String {
    format!(
        "duration: 20s
chains: {{ main: {{ kind: eth, block_time: 2s }} }}
pools: {{ eth: {{ chain: main, providers: {providers} }} }}
network: {{ latency: 5ms..40ms }}
{rest}"
    )
}

const NAIVE: &str = "
clients:
  reader: { pool: eth, call: { method: eth_blockNumber }, timeout: 500ms, attempts: 2 }
  bystander: { pool: eth, call: { method: eth_getBalance, params: [0x0000000000000000000000000000000000000001, 'true'] }, every: 9s }
expect:
  - { client: reader, true_answers: true, monotonic_head: true }
  - { client: reader, success_rate: { min: 1.0 } }
explore: { faults: [down, hang, behind, ahead] }";

fn naive() -> Scenario {
    Scenario::parse(&text(3, NAIVE)).unwrap()
}

#[test]
fn each_failure_is_written_as_a_smallest_scenario_that_run_fails_on() {
    let folder = tempfile::tempdir().unwrap();
    let (file, out) = (folder.path().join("naive.yaml"), folder.path().join("out"));
    fs::write(&file, text(3, NAIVE)).unwrap();
    let (status, printed) = chainsim(&[&"explore", &file, &"--seeds", &"0..40", &"--out", &out, &"--json"]);
    let found: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!((status, &found["explored"], &found["passed"]), (1, &json!(40), &json!(false)));
    let failures = found["failures"].as_array().unwrap();
    let steps = |failure: &Value| failure["steps"].as_array().unwrap().len();
    let sizes: BTreeMap<_, _> =
        failures.iter().map(|failure| (failure["name"].as_str().unwrap(), steps(failure))).collect();
    assert_eq!(sizes["reader-untrue_answer-off_chain"], 1);
    assert_eq!(sizes["reader-head_went_backwards-lag"], 1);
    assert_eq!(sizes["reader-success_rate-outage"], 2);
    for failure in failures {
        let path = failure["file"].as_str().unwrap();
        let (status, printed) = chainsim(&[&"run", &path]);
        assert!(status == 1 && printed.contains(failure["message"].as_str().unwrap()), "{failure:#}\n{printed}");
        let written = fs::read_to_string(path).unwrap();
        for step in failure["steps"].as_array().unwrap() {
            let without = written
                .replace(&format!("  - {}\n", step.as_str().unwrap()), "")
                .replace("timeline:\nexpect", "expect");
            let report = Scenario::parse(&without).unwrap().run().unwrap();
            assert!(report.expectations.iter().all(|verdict| verdict.passed || verdict.kind != failure["kind"]));
        }
    }
    let junit = fs::read_to_string(out.join("junit.xml")).unwrap();
    assert_eq!(junit.matches("<failure ").count(), failures.len(), "{junit}");
}

#[test]
fn results_depend_on_neither_threads_nor_shards() {
    let explore = |threads, shard: &str| {
        let search = Search { threads: NonZeroUsize::new(threads), shard: shard.parse().unwrap(), ..(5..25).into() };
        naive().explore(search).unwrap()
    };
    let whole = explore(1, "1/1");
    assert!(whole.failures.len() > 1);
    assert_eq!(whole, explore(3, "1/1"));
    let shards = ["1/3", "2/3", "3/3"].map(|shard| explore(2, shard));
    assert_eq!(shards[2].failures, explore(2, "0/3").failures);
    assert_eq!(shards.iter().map(|shard| shard.explored).sum::<u64>(), 20);
    let seeds = |findings: &[Findings]| -> BTreeSet<(String, u64)> {
        let failures = findings.iter().flat_map(|findings| &findings.failures);
        failures.flat_map(|failure| failure.seeds.iter().map(|seed| (failure.name.clone(), *seed))).collect()
    };
    assert_eq!(seeds(&shards), seeds(std::slice::from_ref(&whole)));
    for failure in &whole.failures {
        assert!(shards.iter().flat_map(|shard| &shard.failures).any(|own| own.scenario == failure.scenario));
    }
}

/// For each seed, the fields that each provider had set at some time, and whether any was set after 15s.
fn drawn(block: &str) -> Vec<(BTreeMap<String, BTreeSet<String>>, bool)> {
    let all = Mutex::new(Vec::new());
    let findings = Scenario::parse(&text(5, block)).unwrap().explore_with(0..60, async |world, _| {
        let (mut set, mut late) = (BTreeMap::<String, BTreeSet<String>>::new(), false);
        while world.now() < secs(20) {
            let model = &world.server().model;
            for (info, settings) in model.topology().providers.iter().zip(model.settings()) {
                for (field, value) in settings.set_fields() {
                    set.entry(info.key.clone()).or_default().insert(format!("{field}={value}"));
                    late |= world.now() >= secs(15);
                }
            }
            world.advance_time(secs(1) / 4).await?;
        }
        all.lock().push((set, late));
        Ok(())
    });
    assert!(findings.unwrap().passed);
    all.into_inner()
}

#[test]
fn schedules_spare_one_provider_and_let_a_minority_lie_unless_told_otherwise() {
    let most_faulty = |block| drawn(block).iter().map(|(set, _)| set.len()).max().unwrap();
    assert_eq!(most_faulty(""), 4);
    assert_eq!(most_faulty("explore: { healthy: 0, max_faults: 30 }"), 5);
    assert_eq!(most_faulty("explore: { faults: [off_chain, gaps] }"), 2);
    assert_eq!(most_faulty("explore: { faults: [off_chain], liars: 3 }"), 3);
    assert_eq!(most_faulty("explore: { max_faults: 1 }"), 1);
    let narrow = drawn("explore: { faults: [outage], without: [error, drop, idle_close, partition], until: 15s }");
    let fields: BTreeSet<&str> =
        narrow.iter().flat_map(|(set, _)| set.values().flatten().map(String::as_str)).collect();
    assert_eq!(Vec::from_iter(fields), [r#"mode="down""#, r#"mode="hang""#, r#"mode="port_closed""#]);
    assert!(narrow.iter().all(|(_, late)| !late));
}

#[test]
fn drawn_faults_leave_the_scenarios_own_alone() {
    let own =
        "timeline: [{ at: 0s, scenario: { 'eth:1': { latency_ms: 7 } } }]\nexplore: { faults: [latency, port_closed] }";
    let findings = Scenario::parse(&text(3, own)).unwrap().explore_with(0..20, async |world, _| {
        world.advance_time(secs(20)).await?;
        let now = get(&world, "/scenario").await.to_string();
        if now.contains(r#""latency_ms":7"#) { Ok(()) } else { Err(now.into()) }
    });
    assert!(findings.as_ref().unwrap().passed, "{}", findings.unwrap());
}

#[test]
fn errors_and_panics_of_your_own_code_are_found_and_shrunk() {
    let scenario = Scenario::parse(&text(3, "explore: { faults: [down, wrong_type] }")).unwrap();
    let code = async |world: chainsim::World, _| {
        for _ in 0..20 {
            let head = world.call("eth:1", "eth_blockNumber", json!([])).await?;
            tokio::spawn(async move { assert!(head.is_string(), "not a quantity") });
            world.advance_time(secs(1)).await?;
        }
        Ok(())
    };
    let findings = scenario.explore_with(0..20, code).unwrap();
    let names: BTreeSet<_> =
        findings.failures.iter().map(|failure| (failure.name.as_str(), failure.steps.len())).collect();
    assert_eq!(names, [("error-outage", 1), ("panic-garbled", 1)].into(), "{findings}");
    let error = findings.failures.iter().find(|failure| failure.kind == "error").unwrap();
    assert_eq!(Scenario::parse(&error.scenario).unwrap().run_with(code).unwrap_err().to_string(), error.message);
}

/// The quick form of `cargo run --release --example router`.
#[test]
fn each_planted_bug_is_found_and_shrunk_to_three_steps_at_most() {
    let scenario = Scenario::parse(app::SCENARIO).unwrap();
    let explore =
        |bug, seeds| scenario.explore_with(seeds, async |world, own| app::play(world, own, bug).await).unwrap();
    let kinds = ["head_went_backwards", "untrue_answer", "missing_log", "untrue_answer", "no_recovery", "latency"];
    for ((bug, kind), first) in Bug::ALL.into_iter().zip(kinds).zip(FIRST_FAILING_SEEDS) {
        let failure = |seed| explore(Some(bug), seed..seed + 1).failures.into_iter().find(|found| found.kind == kind);
        let found = (first..1000).find_map(failure).unwrap_or_else(|| panic!("{bug:?} was not found"));
        assert!((1..=3).contains(&found.steps.len()), "{bug:?}\n{}", found.scenario);
        let right = explore(None, found.seeds[0]..found.seeds[0] + 1);
        assert!(right.passed, "{right}");
    }
    // Each has a leap of the chain in the middle of a call.
    assert!([1073, 1441].into_iter().all(|seed| explore(None, seed..seed + 1).passed));
}

/// Where each search begins, to save time. The example prints them.
const FIRST_FAILING_SEEDS: [u64; 6] = [76, 15, 31, 182, 32, 7];

/// A router outside that passes every connection to one port, but for the very first, which it drops.
async fn forward(listener: std::net::TcpListener, port: u16) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    drop(listener.accept().await?);
    loop {
        let (mut client, mut provider) = (listener.accept().await?.0, TcpStream::connect(("127.0.0.1", port)).await?);
        tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut provider).await });
    }
}

#[test]
fn a_router_outside_is_explored_and_only_what_fails_again_counts() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let scenario = Scenario::parse(&format!(
        "duration: 500ms
chains: {{ main: {{ kind: eth }} }}
pools: {{ eth: {{ chain: main, providers: 1 }} }}
clients: {{ app: {{ pool: eth, url: 'http://{}', call: {{ method: eth_blockNumber }}, every: 5ms }} }}
expect: [{{ client: app, true_answers: true, success_rate: {{ min: 1 }} }}]
explore: {{ faults: [ahead], healthy: 0, liars: 1, rest: 0s }}",
        listener.local_addr().unwrap()
    ));
    // The router must know the provider's port beforehand: the usual one, moved to where the ports are free.
    let is_free = |port: u16| std::net::TcpListener::bind(("127.0.0.1", port)).is_ok();
    let offset = (9000..10_000)
        .step_by(20)
        .find(|offset| [18_545, 18_546, 19_000].map(|port| port + offset).into_iter().all(is_free));
    let offset = offset.unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.spawn(forward(listener, 18_545 + offset));
    let options = ServeOptions { ports: Numbering::Offset(offset.into()), ..ServeOptions::default() };
    let findings = scenario.unwrap().explore_on_real_ports(0..2, &options).unwrap();
    let names = |findings: &[Finding]| {
        findings.iter().map(|finding| (finding.name.clone(), finding.steps.len())).collect::<Vec<_>>()
    };
    assert_eq!(names(&findings.failures), [("app-untrue_answer-off_chain".into(), 1)], "{findings}");
    assert!(names(&findings.unconfirmed).contains(&("app-success_rate-no_faults".into(), 0)), "{findings}");
}

#[test]
fn what_cannot_be_explored_is_refused_and_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (file, out) = (folder.path().join("bad.yaml"), folder.path().join("out"));
    let with = |block: &str| text(3, &NAIVE.replace("faults: [down, hang, behind, ahead]", block));
    for (scenario, flags, why) in [
        (with("faults: [hung]"), "--seeds=0..1", "did you mean 'hang'"),
        (with("pools: [btc]"), "--seeds=0..1", "no pool 'btc'"),
        (with("faults: [fork], liars: 0"), "--seeds=0..1", "none of these faults can happen"),
        (with("until: 1h"), "--seeds=0..1", "after the end"),
        (with("from: 20s"), "--seeds=0..1", "no time for faults"),
        (text(1, NAIVE), "--seeds=0..1", "healthy: 0"),
        (text(3, ""), "--seeds=0..1", "nothing to break"),
        (with(""), "--seeds=5..5", "A below B"),
        (with(""), "--shard=5/4", "a shard reads I/N"),
        (with(""), "--threads=0", "from 1 to"),
    ] {
        fs::write(&file, scenario).unwrap();
        let (status, printed) = chainsim(&[&"explore", &file, &flags, &"--out", &out]);
        assert!(status == 2 && printed.contains(why) && !out.exists(), "{why}: {printed}");
    }
}

#[test]
fn a_clients_name_stays_text_in_files_and_junit() {
    let odd = text(3, &NAIVE.replace("reader", r#""../<a>&\n\x01: 1""#));
    let (findings, folder) = (Scenario::parse(&odd).unwrap().explore(0..6).unwrap(), tempfile::tempdir().unwrap());
    let written = findings.write(folder.path(), "odd").unwrap();
    assert!(!written.is_empty());
    for path in written {
        assert_eq!(path.parent(), Some(folder.path()));
        assert!(!Scenario::load(path).unwrap().run().unwrap().passed);
    }
    let junit = fs::read_to_string(folder.path().join("junit.xml")).unwrap();
    assert!(junit.contains("&lt;a&gt;&amp;") && !junit.contains('\x01'), "{junit}");
}
