//! Faults that take time, measured in virtual time. The network's latency is 1 ms each way.

use chainsim::faults::PauseAt;
use chainsim::{Fault, Scenario, Stream, World, json};
use tokio::io::AsyncReadExt;

use crate::support::{HEAD, control, eth, get, ms, post, raw_post, rpc, secs, send, set};

const CALL: &str = r#"{"jsonrpc":"2.0","id":1,"method":"eth_blockNumber"}"#;

/// Each read's text, and the milliseconds since the request was sent. The end of the stream is an empty text.
async fn reads(world: &World, mut stream: Stream) -> Vec<(u128, String)> {
    let (sent, mut reads, mut buffer) = (world.now(), Vec::new(), [0; 4096]);
    loop {
        let length = stream.read(&mut buffer).await.unwrap();
        let text = String::from_utf8_lossy(&buffer[..length]);
        reads.push((
            (world.now() - sent).as_millis(),
            text.split_once("\r\n\r\n").map_or(text.to_string(), |(_, body)| format!("HEAD{body}")),
        ));
        if length == 0 {
            return reads;
        }
    }
}

fn timeline_of(fault: Fault) -> Vec<(u128, String)> {
    eth(1).simulate(async |world| {
        world.set("eth:1", fault).await.unwrap();
        reads(&world, send(&world, &world.url("eth:1").unwrap(), &raw_post(CALL)).await).await
    })
}

fn at(reads: &[(u128, &str)]) -> Vec<(u128, String)> {
    reads.iter().map(|(at, text)| (*at, text.to_string())).collect()
}

#[test]
fn a_pause_of_240_seconds_adds_to_the_latency_and_ends_in_a_whole_reply() {
    let paused = |at| timeline_of(Fault::new().latency(ms(500)).pause(at, secs(240)));
    let whole = r#"{"jsonrpc":"2.0","id":1,"result":"0x1312d00"}"#;
    assert_eq!(paused(PauseAt::AfterHeaders), at(&[(502, "HEAD"), (240_502, whole), (240_502, "")]));
    let (front, back) = whole.split_at(whole.len() / 2);
    assert_eq!(paused(PauseAt::MidBody), at(&[(502, &format!("HEAD{front}")), (240_502, back), (240_502, "")]));
}

#[test]
fn a_pause_with_no_body_holds_the_close() {
    let empty = Fault::new().with("corruption_mode", "empty_response").pause(PauseAt::MidBody, secs(5));
    assert_eq!(timeline_of(empty), at(&[(2, "HEAD"), (5002, "")]));
}

#[test]
fn a_hang_is_silent_for_30_seconds_or_as_long_as_it_is_told() {
    assert_eq!(timeline_of(Fault::hang().latency(secs(9))), at(&[(30_002, "")]));
    assert_eq!(timeline_of(Fault::hang().with("hang_ms", 3_600_000)), at(&[(3_600_002, "")]));
}

#[test]
fn down_is_at_once_unless_it_is_one_methods() {
    assert_eq!(timeline_of(Fault::down().latency(secs(9)))[0].0, 2);
    assert_eq!(
        timeline_of(Fault::new().latency(secs(9)).respond("eth_blockNumber", json!({ "mode": "down" })))[0].0,
        9002
    );
}

#[test]
fn a_slow_body_keeps_to_its_rate() {
    let reads = timeline_of(Fault::new().with("body_bytes_per_second", 150));
    assert_eq!(
        reads.iter().map(|(at, text)| (*at, text.len())).collect::<Vec<_>>(),
        [(2, 4), (102, 15), (202, 15), (302, 15), (302, 0)]
    );
}

#[test]
fn an_idle_connection_is_closed_but_one_that_waits_for_a_reply_is_not() {
    eth(1).simulate(async |world| {
        world.set("eth:1", Fault::new().latency(secs(12)).with("idle_close_ms", 5000)).await.unwrap();
        let kept_alive = raw_post(CALL).replace("close", "keep-alive");
        let reads = reads(&world, send(&world, &world.url("eth:1").unwrap(), &kept_alive).await).await;
        assert_eq!(reads.iter().map(|(at, _)| *at).collect::<Vec<_>>(), [12_002, 17_002]);
    });
}

#[test]
fn the_time_to_live_is_900_seconds_exactly_and_leaves_quirks() {
    eth(2).simulate(async |world| {
        set(&world, "eth:1", json!({ "mode": "port_closed", "logs_lag_mode": "partial" })).await;
        set(&world, "eth:2", json!({ "latency_ms": 5 })).await;
        world.advance_time(secs(600)).await.unwrap();
        set(&world, "eth:2", json!({ "blocks_behind": 5 })).await;
        world.advance_time(secs(900) - world.now()).await.unwrap();
        assert!(world.connect(&world.url("eth:1").unwrap()).await.is_err());
        world.advance_time(ms(1)).await.unwrap();
        assert_eq!(world.call("eth:1", "eth_blockNumber", json!([])).await.unwrap(), HEAD);
        let providers = &get(&world, "/scenario").await["providers"];
        assert_eq!(
            json!([providers["eth:1"]["logs_lag_mode"], providers["eth:2"]["latency_ms"]]),
            json!(["partial", 5])
        );
        world.advance_time(secs(601)).await.unwrap();
        assert_eq!(get(&world, "/scenario").await["providers"]["eth:2"]["latency_ms"], 0);
        assert!(world.trace().contains(" 900.003s  expiry    provider eth:1"), "{}", world.trace());
    });
}

#[test]
fn faults_of_a_timeline_never_expire_and_for_lifts_only_its_own() {
    let scenario = Scenario::parse(
        "chains: { eth: { kind: eth } }
pools: { eth: { chain: eth, providers: 1 } }
timeline:
  - { at: 0s, scenario: { 'eth:1': { blocks_behind: 16 } } }
  - { at: 1h, for: 1m, every: 1d, times: 2, scenario: { 'eth:1': { mode: down } } }",
    );
    scenario.unwrap().simulate(async |world| {
        for (seconds, up) in
            [(3599, true), (3600, false), (3660, true), (90_000, false), (90_060, true), (176_400, true)]
        {
            world.advance_time(secs(seconds) - world.now()).await.unwrap();
            assert_eq!(
                world.call("eth:1", "eth_blockNumber", json!([])).await.ok(),
                up.then(|| json!("0x1312cf0")),
                "{seconds}"
            );
        }
    });
}

#[test]
fn latencies_follow_their_distribution() {
    eth(1).simulate(async |world| {
        set(
            &world,
            "eth:1",
            json!({ "latency_ms": 1, "latency_distribution": { "min": 10, "p50": 20, "p90": 100, "max": 1000 } }),
        )
        .await;
        for _ in 0..1000 {
            world.call("eth:1", "eth_chainId", json!([])).await.unwrap();
        }
        let mut drawn: Vec<_> =
            world.history(&[]).unwrap().iter().map(|row| row["latency_ms"].as_u64().unwrap()).collect();
        drawn.sort_unstable();
        assert!(
            drawn[0] >= 11
                && drawn[999] <= 1001
                && drawn[450] <= 21
                && drawn[550] >= 21
                && drawn[870] <= 101
                && drawn[930] >= 101
        );
    });
}

#[test]
fn a_token_bucket_refills_and_says_how_long_to_wait_and_a_quota_does_not() {
    eth(1).simulate(async |world| {
        let ask = async || {
            let reply = post(&world, "eth:1", &rpc(1, "eth_chainId", json!([]))).await;
            format!("{} {}", reply.status, reply.header("retry-after"))
        };
        world
            .set("eth:1", Fault::new().with("token_bucket", json!({ "per_second": 0.1, "burst": 2 })).with("quota", 3))
            .await
            .unwrap();
        assert_eq!([ask().await, ask().await, ask().await], ["200 ", "200 ", "429 10"]);
        world.advance_time(secs(7)).await.unwrap();
        assert_eq!(ask().await, "429 3");
        world.advance_time(secs(3)).await.unwrap();
        assert_eq!(ask().await, "200 ");
        world.advance_time(secs(86_400)).await.unwrap();
        assert_eq!(ask().await, "429 ");
        control(&world, "/reset", json!({})).await;
        world.set("eth:1", Fault::new().with("quota", 1)).await.unwrap();
        assert_eq!([ask().await, ask().await], ["200 ", "429 "]);
    });
}

#[test]
fn a_virtual_year_of_blocks_needs_no_event() {
    let scenario = Scenario::parse(
        "chains: { eth: { kind: eth, block_time: 12s } }\npools: { eth: { chain: eth, providers: 30 } }",
    );
    scenario.unwrap().simulate(async |world| {
        world.advance_time(secs(365 * 86_400)).await.unwrap();
        assert_eq!((world.head("eth").unwrap(), world.trace()), (20_000_000 + 365 * 7200, String::new()));
    });
}
