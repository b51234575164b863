//! The built-in client's strategies: failover, hedging and quorum.

use std::time::Duration;

use chainsim::{ClientReport, Fault, Scenario, json};

fn scenario(strategy: &str, faults: &str) -> Result<Scenario, chainsim::Error> {
    Scenario::parse(&format!(
        "duration: 5s
chains: {{ main: {{ kind: eth }} }}
pools: {{ eth: {{ chain: main, providers: 3 }} }}
network: {{ latency: 0s }}
clients: {{ c: {{ pool: eth, call: {{ method: eth_blockNumber }}, timeout: 2s, {strategy} }} }}
timeline: [{{ at: 0s, scenario: {{ {faults} }} }}]
expect: [{{ client: c, true_answers: true }}]"
    ))
}

/// Whether every answer was true, and what the client met.
fn run(strategy: &str, faults: &str) -> (bool, ClientReport) {
    let report = scenario(strategy, faults).unwrap().run().unwrap();
    (report.passed, report.clients["c"].clone())
}

#[test]
fn hedging_does_not_wait_for_the_timeout_that_failover_does() {
    let slowest = |strategy, faults| {
        let (_, client) = run(strategy, faults);
        assert_eq!(client.ok, 5);
        (client.latency_ms["max"], client.served_by.keys().cloned().collect::<String>())
    };
    assert_eq!(slowest("attempts: 3", "'eth:1': { mode: hang }"), (2000, "eth:2".into()));
    let hedging = "attempts: 3, hedge_after: 100ms";
    assert_eq!(slowest(hedging, "'eth:1': { mode: hang }"), (100, "eth:2".into()));
    assert_eq!(slowest(hedging, "'eth:1': { mode: down }"), (0, "eth:2".into()));
    let all_slow = "'eth:1': { latency_ms: 250 }, 'eth:2': { mode: hang }, 'eth:3': { mode: hang }";
    assert_eq!(slowest(hedging, all_slow), (250, "eth:1".into()));
    assert_eq!(run(hedging, "'eth:1': { mode: down }, 'eth:2': { mode: hang }, 'eth:3': { mode: down }").1.failed, 5);
}

#[test]
fn a_quorum_outvotes_a_liar_and_fails_rather_than_guess() {
    let liar = "'eth:1': { blocks_behind: -100 }";
    assert!(!run("attempts: 3", liar).0);
    let (is_true, client) = run("quorum: 2", liar);
    assert!(is_true && client.ok == 5);
    let (is_true, client) = run("quorum: 2", &format!("{liar}, 'eth:2': {{ mode: down }}"));
    assert!(is_true && client.failed == 5);
    assert!(client.failures[0].why.ends_with("no 2 providers agree"), "{client:?}");
    assert_eq!(run("quorum: 2", "'eth:3': { mode: hang }").1.latency_ms["max"], 0);
}

#[test]
fn a_port_reopens_whatever_is_left_of_its_connections() {
    Scenario::pool("eth", 1).unwrap().simulate(async |world| {
        let url = world.url("eth:1").unwrap();
        let _never_read = world.connect(&url).await.unwrap();
        // As a quorum gives up the attempts that it no longer needs.
        assert!(tokio::time::timeout(Duration::from_millis(1), world.connect(&url)).await.is_err());
        world.advance_time(Duration::from_secs(1)).await.unwrap();
        world.set("eth:1", Fault::port_closed()).await.unwrap();
        assert!(world.connect(&url).await.is_err());
        world.lift("eth:1").await.unwrap();
        world.call("eth:1", "eth_blockNumber", json!([])).await.unwrap();
    });
}

#[test]
fn a_strategy_that_cannot_work_is_refused() {
    for (strategy, why) in [
        ("quorum: 4", "this client has 3"),
        ("quorum: 2, attempts: 2", "asks each provider once"),
        ("quorum: 2, hedge_after: 1s", "not both"),
        ("hedge_after: 1s", "attempts of 2 or more"),
        ("hedge_after: 2s, attempts: 2", "shorter than timeout"),
    ] {
        let error = scenario(strategy, "").err().unwrap().to_string();
        assert!(error.contains(why), "{error}");
    }
}
