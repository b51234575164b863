//! What real clients sent is recorded, and replays in virtual time.

use std::fs;

use chainsim::{Scenario, ServeOptions, Setup, Value, World, json, replay};
use futures_util::future::join_all;
use http_body_util::BodyExt;
use tokio::io::AsyncWriteExt;

use crate::support::{chainsim, control, eventually, ms, raw_post, read_to_end, rpc, send, set};
use crate::websocket;

const SCENARIO: &str = "
chains: { eth: { kind: eth, block_time: 40ms } }
pools: { eth: { chain: eth, providers: 3 } }
timeline:
  - { at: 0s, scenario: { 'eth:3': { ports: [18547], error_probability: 0.2, head_delay_ms: 100 } } }
  - { at: 50ms, every: 90ms, reorg: { depth: 2 } }";

fn recorded(traffic: impl AsyncFnOnce(&World)) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    let options = ServeOptions { record: Some(file.path().into()), ..ServeOptions::default() };
    let world = Scenario::parse(SCENARIO).unwrap().serve_with(&options).unwrap();
    world.block_on(traffic(&world));
    drop(world);
    fs::read_to_string(file).unwrap()
}

/// The line at which a replay differs.
fn difference(trace: &str) -> Option<usize> {
    replay(trace.into(), Setup::default())
        .unwrap()
        .difference
        .inspect(|difference| eprintln!("{difference:#?}"))
        .map(|difference| difference.line)
}

async fn traffic(world: &World, clients: u64, requests: u64) {
    let client = |client: u64| {
        let world = world.clone();
        tokio::spawn(async move {
            let (http, urls) = (world.http_client(), world.urls("eth").unwrap());
            for id in 0..requests {
                let body = match id % 10 {
                    0 => json!([rpc(id, "eth_chainId", json!([])), rpc(id + 1, "eth_blockNumber", json!([]))]),
                    1 => rpc(id, "eth_getBlockByNumber", json!(["latest", false])),
                    _ => rpc(id, "eth_blockNumber", json!([])),
                };
                let url = format!("{}/v3/s3cret?apikey=s3cret", urls[((client + id) % 3) as usize]);
                let request =
                    http::Request::post(url).header("authorization", "Bearer s3cret").header("cookie", "s3cret");
                if let Ok(reply) = http.request(request.body(body.to_string().into()).unwrap()).await {
                    let _ = reply.into_body().collect().await;
                }
            }
        })
    };
    let blocks = [
        json!({ "mode": "down", "fail_first_n": 3 }),
        json!({ "mode": "success", "error_probability": 0.3, "batch_order": "shuffled", "push_skip_probability": 0.5 }),
        json!({ "token_bucket": { "per_second": 500, "burst": 5 }, "latency_distribution": { "min": 0, "max": 2 } }),
        json!({ "backends": [{ "fork_depth": 1 }, { "blocks_behind": 2 }], "balance": "random" }),
    ];
    let faults = async {
        for (turn, block) in blocks.iter().cycle().enumerate() {
            control(
                world,
                "/scenario",
                json!({ "providers": { format!("eth:{}", turn % 3 % 2 + 1): block }, "ttl_ms": 30 }),
            )
            .await;
            tokio::time::sleep(ms(10)).await;
        }
    };
    let mut subscriber = websocket::open(world, "eth:1").await;
    websocket::call(&mut subscriber, "eth_subscribe", json!(["newHeads"])).await;
    tokio::select! {
        biased;
        done = join_all((0..clients).map(client)) => done.into_iter().for_each(Result::unwrap),
        () = faults => {}
    }
    websocket::next(&mut subscriber).await;
}

#[test]
fn ten_thousand_concurrent_requests_under_changing_faults_replay_with_no_difference() {
    let trace = recorded(async |world| traffic(world, 20, 500).await);
    assert!(trace.matches(r#""event":"request""#).count() > 10_000);
    assert!(
        ["expiry", "push", "step", "rate_limit", "fork_depth"]
            .iter()
            .all(|event| trace.contains(&format!("\"{event}\"")))
    );
    assert!(!trace.contains("s3cret"));
    assert_eq!(difference(&trace), None);
}

#[test]
fn a_recording_replays_up_to_wherever_it_was_killed_and_fails_wherever_it_was_edited() {
    let trace = recorded(async |world| traffic(world, 2, 12).await);
    let header = trace.find('\n').unwrap();
    for end in (header..trace.len()).step_by(trace.len() / 60) {
        assert_eq!(difference(&trace[..end]), None, "killed at byte {end}");
    }
    let edits = [
        (r#""mode":"down""#, r#""mode":"hang""#),
        (r#""result":"0x1""#, r#""result":"0x2""#),
        (r#""id":5,"#, r#""id":6,"#),
        (r#""event":"push""#, r#""event":"shove""#),
    ];
    for (old, new) in edits {
        let line = trace.lines().position(|line| line.contains(old)).unwrap() + 1;
        assert_eq!(difference(&trace.replacen(old, new, 1)), Some(line), "{new}");
    }
}

#[test]
fn a_request_whose_provider_changed_during_its_body_replays() {
    let trace = recorded(async |world| {
        set(world, "eth:1", json!({ "blocks_behind": 5 })).await;
        let whole = raw_post(r#"{"id":1,"method":"eth_blockNumber"}"#);
        let mut slow = send(world, &world.url("eth:1").unwrap(), &whole[..whole.len() - 1]).await;
        eventually(async || !world.history(&[]).unwrap().is_empty()).await;
        set(world, "eth:1", json!({ "mode": "error" })).await;
        slow.write_all(b"}").await.unwrap();
        assert!(read_to_end(slow).await.contains("result"));
    });
    assert_eq!(difference(&trace), None);
}

#[test]
fn no_key_in_a_rest_or_tendermint_url_reaches_a_trace() {
    let pools = "pools: { rest: { chain: c, interface: rest, providers: 1 }, tm: { chain: c, interface: tendermintrpc, providers: 1 } }";
    Scenario::parse(&format!("chains: {{ c: {{ kind: lava }} }}\n{pools}")).unwrap().simulate(async |world| {
        for (provider, route) in [("rest:1", "/cosmos/base/tendermint/v1beta1/syncing"), ("tm:1", "/status")] {
            let url = world.url(provider).unwrap();
            let get = async |target: String| crate::support::request(&world, "GET", &target, &[], "").await.status;
            assert_eq!(get(format!("{url}{route}?key=s3cret&X-Api-Key=s3cret&access_token=s3cret")).await, 200);
            get(format!("{url}/s3cret0123456789abcdef{route}")).await;
        }
        assert!(
            world.trace_jsonl().lines().count() == 5 && !world.trace_jsonl().contains("s3cret"),
            "{}",
            world.trace()
        );
    });
}

#[test]
fn a_recording_is_cut_down_into_a_scenario_that_runs() {
    let folder = tempfile::tempdir().unwrap();
    let (trace, scenario) = (folder.path().join("trace.jsonl"), folder.path().join("cut.yaml"));
    fs::write(&trace, recorded(async |world| traffic(world, 1, 10).await)).unwrap();
    assert_eq!(chainsim(&[&"replay", &trace, &"--scenario", &scenario]), (0, String::new()));
    assert!(fs::read_to_string(&scenario).unwrap().contains("fail_first_n: 3"));
    let (status, printed) = chainsim(&[&"run", &scenario, &"--json"]);
    assert_eq!(status, 0, "{printed}");
    assert_eq!(
        serde_json::from_str::<Value>(&printed).unwrap()["clients"]["eth eth_blockNumber"]["calls"],
        fs::read_to_string(&trace).unwrap().matches("eth_blockNumber").count()
    );
}

#[test]
fn every_protocol_is_cut_down_into_a_client_that_makes_the_same_call() {
    let original = r#"
duration: 3s
chains: { lava: { kind: lava }, sui: { kind: sui }, htr: { kind: hathor } }
pools:
  rest: { chain: lava, interface: rest, providers: 1 }
  grpc: { chain: lava, interface: grpc, providers: 1 }
  sui: { chain: sui, providers: 1 }
  htr: { chain: htr, providers: 1 }
clients:
  a: { pool: rest, call: { get: /cosmos/base/tendermint/v1beta1/blocks/1000 } }
  b: { pool: rest, call: { get: "/cosmos/tx/v1beta1/txs?events=a%3D%27b%20c%27&events=d" }, headers: { x-cosmos-block-height: "7" } }
  c: { pool: rest, call: { post: /cosmos/tx/v1beta1/simulate, body: { tx_bytes: AA== } } }
  d: { pool: grpc, call: { method: GetBlockByHeight, params: { height: 1000 } } }
  e: { pool: sui, call: { query: "query($n: UInt53) { checkpoint(sequenceNumber: $n) { digest } }", variables: { n: 5 } } }
  f: { pool: htr, call: { get: /v1a/status } }
"#;
    let folder = tempfile::tempdir().unwrap();
    let [scenario, trace] = ["scenario.yaml", "trace.jsonl"].map(|name| folder.path().join(name));
    let heard = || {
        assert_eq!(chainsim(&[&"run", &scenario, &"--trace", &trace]).0, 0);
        let trace = fs::read_to_string(&trace).unwrap();
        let events = trace.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let requests = events.filter(|event| event["event"] == "request");
        let mut calls: Vec<_> =
            requests.map(|event| json!([event["call"]["method"], event["call"]["params"]])).collect();
        calls.sort_by_key(Value::to_string);
        calls
    };
    fs::write(&scenario, original).unwrap();
    let first = heard();
    assert_eq!(chainsim(&[&"replay", &trace, &"--scenario", &scenario]), (0, String::new()));
    assert_eq!((first.len(), heard()), (18, first), "{}", fs::read_to_string(&scenario).unwrap());
}

#[test]
fn what_a_client_sent_is_printed_as_text() {
    let trace = recorded(async |world| _ = world.call("eth:1", "a\u{1b}[2J\r\n", json!([{ "\u{7}": 1 }])).await);
    let story = chainsim::story(&trace);
    assert!(story.contains(r"a\u{1b}[2J\r\n({\u{7}: 1})") && !story.contains(['\u{1b}', '\r']), "{story}");
}
