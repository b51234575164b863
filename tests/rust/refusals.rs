//! What `POST /scenario` refuses, with the words that clients match on.

use chainsim::{Value, json};
use proptest::prelude::*;

use crate::support::{control, eth, get, post, rpc, set};

#[rustfmt::skip]
fn refused_blocks() -> Vec<(Value, &'static [&'static str])> {
    let entry = |entry: Value| json!({ "responses": { "eth_call": entry } });
    let closed = |field: &str, value: Value| json!({ "mode": "port_closed", field: value });
    vec![
        (json!(5), &["must be an object"]),
        (json!({ "chain_family": "eth" }), &["unknown field", "chain_family", "latency_ms"]),
        (json!({ "latency": 5 }), &["unknown field 'latency'", "did you mean 'latency_ms'"]),
        (json!({ "slot_offset": 5 }), &["unknown field", "slot_offset"]),
        (json!({ "mode": "sleep" }), &["invalid mode 'sleep'", "drop_connection"]),
        (json!({ "mode": null }), &["invalid mode"]),
        (json!({ "mode": ["down"] }), &["invalid mode"]),
        (json!({ "mode": { "down": null } }), &["invalid mode"]),
        (json!({ "then_mode": "port_closed" }), &["then_mode 'port_closed' is not accepted"]),
        (json!({ "corruption_mode": "x" }), &["invalid corruption_mode 'x'", "truncated"]),
        (json!({ "drop_at": "x" }), &["invalid drop_at 'x'", "mid_body"]),
        (json!({ "latency_ms": -1 }), &["latency_ms"]),
        (json!({ "latency_ms": true }), &["latency_ms"]),
        (json!({ "fail_first_n": 1.5 }), &["fail_first_n"]),
        (json!({ "pause_ms": null }), &["pause_ms"]),
        (json!({ "error_probability": 1.1 }), &["error_probability"]),
        (json!({ "error_probability": true }), &["error_probability"]),
        (json!({ "http_status": 99 }), &["http_status"]),
        (json!({ "error_code": [] }), &["error_code"]),
        (json!({ "blocks_behind": "5" }), &["blocks_behind"]),
        (json!({ "transports": ["grpc"] }), &["unknown transport(s)", "grpc"]),
        (json!({ "transports": 5 }), &["transports must be a list"]),
        (json!({ "ports": 18545 }), &["ports must be a list of integers or None"]),
        (json!({ "ports": [] }), &["ports must not be empty"]),
        (json!({ "ports": [1] }), &["[1]", "are not served", "serves"]),
        (json!({ "pause_at": "before_headers" }), &["latency_ms"]),
        (json!({ "pause_at": "mid_body", "mode": "hang" }), &["pause_at cannot apply with mode='hang'"]),
        (json!({ "pause_at": "mid_body", "transports": ["ws"] }), &["pause_at", "http"]),
        (json!({ "pause_at": "mid_body", "ports": [18547] }), &["pause_at", "18547"]),
        (json!({ "pause_at": null, "pause_ms": 5 }), &["pause_ms", "pause_at"]),
        (json!({ "corruption_mode": "invalid_proto" }), &["'invalid_proto' cannot apply", "no gRPC endpoint"]),
        (json!({ "rate_limit_style": "body" }), &["rate_limit_style cannot apply", "no GraphQL endpoint"]),
        (json!({ "error_body": {} }), &["error_body cannot apply"]),
        (json!({ "unreadable_reply": { "status": 400 } }), &["unreadable_reply cannot apply"]),
        (closed("transports", json!(["http2"])), &["targets no endpoint of this provider"]),
        (closed("latency_ms", json!(300)), &["latency_ms=300 cannot apply with mode 'port_closed'"]),
        (closed("fail_first_n", json!(1)), &["fail_first_n=1 cannot apply"]),
        (closed("error_probability", json!(0.5)), &["error_probability=0.5 cannot apply"]),
        (closed("corruption_mode", json!("truncated")), &["corruption_mode='truncated' cannot apply"]),
        (closed("pause_at", json!("mid_body")), &["pause_at", "port_closed"]),
        (json!({ "responses": null }), &["responses must be"]),
        (entry(json!({ "mode": "error" })), &["eth_call", "'error'"]),
        (entry(json!({ "mode": "port_closed" })), &["eth_call", "per-method mode='port_closed' not allowed"]),
        (entry(json!({ "mode": "nap" })), &["invalid mode 'nap'", "eth_call"]),
        (entry(json!({ "body": "text" })), &["body must be an object"]),
        (entry(json!({ "body": {}, "mode": "down" })), &["mutually exclusive"]),
        (entry(json!({ "body": {}, "status": 302 })), &["status"]),
        (entry(json!({ "error_stub": "revret" })), &["revret", "did you mean 'revert'"]),
        (entry(json!({ "patch": [{ "op": "burn" }] })), &["eth_call", "burn"]),
        (entry(json!({ "raw": "", "content_type": "a\r\nb: c" })), &["content_type"]),
        (json!({ "frozen_head": 5, "blocks_behind": 1 }), &["frozen_head"]),
        (json!({ "reply_headers": { "Content-Length": "5" } }), &["Content-Length"]),
        (json!({ "reply_headers": { "x": "a\r\nb: c" } }), &["reply_headers"]),
        (json!({ "latency_distribution": { "p50": 9, "p99": 1 } }), &["latency_distribution"]),
        (json!({ "token_bucket": { "per_second": 0 } }), &["per_second"]),
        (json!({ "follow_chain": "other" }), &["no chain 'other'"]),
        (json!({ "backends": [{ "mode": "port_closed" }] }), &["backends", "port_closed"]),
        (json!({ "backends": [{ "lag": 1 }] }), &["backends", "unknown field 'lag'"]),
    ]
}

#[test]
fn each_refusal_names_its_cause_and_changes_no_provider() {
    eth(2).simulate(async |world| {
        let before = get(&world, "/scenario").await;
        let blocks = refused_blocks()
            .into_iter()
            .map(|(block, words)| (json!({ "eth:2": { "mode": "down" }, "eth:1": block }), "eth:1: ", words));
        let keys: [(Value, &str, &[&str]); 4] = [
            (json!(5), "", &["providers"]),
            (json!({ "1": {} }), "", &["pool:pid"]),
            (json!({ "eht:1": {} }), "", &["no pool", "eth"]),
            (json!({ "eth:3": {} }), "", &["no provider", "1, 2"]),
        ];
        for (providers, start, words) in blocks.chain(keys) {
            let reply = control(&world, "/scenario", json!({ "providers": providers })).await;
            let error = reply.json()["error"].as_str().unwrap_or_default().to_string();
            assert!(
                reply.status == 400 && error.starts_with(start) && words.iter().all(|word| error.contains(word)),
                "{providers}: {reply:?}"
            );
        }
        assert_eq!(get(&world, "/scenario").await, before);
    });
}

#[test]
fn stored_fields_count_toward_a_refusal_and_idle_ones_get_a_warning() {
    eth(1).simulate(async |world| {
        let send = async |block: Value| control(&world, "/scenario", json!({ "providers": { "eth:1": block } })).await;
        set(&world, "eth:1", json!({ "mode": "down", "latency_ms": 5 })).await;
        assert_eq!(send(json!({ "mode": "port_closed" })).await.status, 400);
        let idle = [
            json!({ "pause_at": "mid_body" }),
            json!({ "responses": { "a": { "reslt": 1 } } }),
            json!({ "transports": ["http2"] }),
        ];
        for (block, word) in idle.into_iter().zip(["pause_at", "did you mean 'result'", "match none"]) {
            assert!(send(block).await.json()["warnings"][0].as_str().unwrap().contains(word), "{word}");
        }
    });
}

fn any_json() -> impl Strategy<Value = Value> {
    let words = ["hang", "down", "mid_body", "truncated", "reset", "http", "eth", "", "é\n"];
    let numbers =
        [json!(0), json!(1), json!(-1), json!(0.5), json!(204), json!(1e300), json!(u64::MAX), json!(i64::MIN)];
    let leaves = [json!(null), json!(true)].into_iter().chain(numbers).chain(words.map(Value::from));
    let keys = prop::sample::select(vec![
        "default",
        "eth_getBlockByNumber",
        "per_second",
        "max",
        "result",
        "latency_ms",
        "raw",
        "status",
    ]);
    prop::sample::select(leaves.collect::<Vec<_>>()).prop_recursive(2, 6, 2, move |inner| {
        let object = prop::collection::vec((keys.clone(), inner.clone()), 0..3).prop_map(Value::from_iter);
        prop_oneof![prop::collection::vec(inner, 0..3).prop_map(Value::from), object]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_is_accepted_cannot_crash_a_request(writes in prop::collection::vec((any::<prop::sample::Index>(), any_json()), 60)) {
        eth(2).simulate(async |world| {
            let panics = crate::support::panics_on_this_thread();
            let fields: Vec<String> = get(&world, "/scenario").await["providers"]["eth:1"].as_object().unwrap().keys().cloned().collect();
            for (field, value) in writes {
                let reply = control(&world, "/scenario", json!({ "providers": { "eth:1": { field.get(&fields): value } }, "ttl_ms": 0 })).await;
                assert!([200, 400].contains(&reply.status), "{reply:?}");
                if reply.status == 200 {
                    let call = world.call("eth:1", "eth_getBlockByNumber", json!(["latest", true]));
                    let _ = tokio::time::timeout(std::time::Duration::from_secs(1), call).await;
                }
            }
            assert!(world.history(&[("status", "in_flight")]).unwrap().is_empty());
            assert_eq!(post(&world, "eth:2", &rpc(1, "eth_chainId", json!([]))).await.status, 200);
            assert_eq!(crate::support::panics_on_this_thread(), panics);
        });
    }
}
