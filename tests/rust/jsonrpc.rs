//! Envelopes, batches, connections and the counting of requests.

use chainsim::{Fault, Value, World, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{HEAD, eth, eventually, get, on_both, post, raw_post, read_to_end, request, rpc, send, set};

async fn ask(world: &World, body: &str) -> String {
    request(world, "POST", &world.url("eth:1").unwrap(), &[], body.to_string()).await.body
}

async fn statuses(world: &World, provider: &str, requests: usize) -> Vec<u16> {
    let mut statuses = Vec::new();
    for _ in 0..requests {
        statuses.push(post(world, provider, &rpc(1, "eth_chainId", json!([]))).await.status);
    }
    statuses
}

#[test]
fn by_default_junk_is_refused_as_a_node_refuses_it() {
    eth(1).simulate(async |world| {
        let deep = "[".repeat(100_000);
        let codes = [
            ("", -32700),
            ("{", -32700),
            (&deep, -32700),
            ("5", -32600),
            ("[]", -32600),
            (r#"{"id":1,"method":[]}"#, -32600),
            (r#"{"id":1,"method":"nope"}"#, -32601),
        ];
        for (body, code) in codes {
            assert_eq!(
                serde_json::from_str::<Value>(&ask(&world, body).await).unwrap()["error"]["code"],
                code,
                "{body:.20}"
            );
        }
        assert_eq!(ask(&world, r#"{"jsonrpc":"2.0","method":"eth_chainId"}"#).await, "");
        assert_eq!(
            ask(&world, r#"{"id":"a","method":"eth_chainId"}"#).await,
            r#"{"jsonrpc":"2.0","id":"a","result":"0x1"}"#
        );
        let before = world.history(&[]).unwrap().len();
        assert_eq!(request(&world, "GET", &world.url("eth:1").unwrap(), &[], "").await.status, 501);
        assert_eq!(world.history(&[]).unwrap().len(), before);
    });
}

#[test]
fn classic_keeps_the_old_answers_to_junk_batches_and_missing_ids() {
    eth(1).classic().simulate(async |world| {
        for body in ["", "{", "5", r#"{"method":"eth_chainId"}"#] {
            assert_eq!(ask(&world, body).await, r#"{"jsonrpc": "2.0", "id": 1, "result": "0x1"}"#);
        }
        let null_id = r#"{"id":null,"method":"eth_blockNumber"}"#;
        assert_eq!(ask(&world, null_id).await, r#"{"jsonrpc": "2.0", "id": null, "result": "0x1312D00"}"#);
        set(&world, "eth:1", json!({ "mode": "error", "latency_ms": 9, "corruption_mode": "missing_field", "missing_field": "error" })).await;
        assert_eq!(ask(&world, null_id).await, r#"{"jsonrpc": "2.0", "id": 1}"#);
        let refusal = r#"{"jsonrpc": "2.0", "id": null, "error": {"code": -32600, "message": "batch requests are not supported"}}"#;
        assert_eq!(ask(&world, "[{}]").await, refusal);
        let rows = world.history(&[]).unwrap();
        assert_eq!(rows[0]["method"], "unknown");
        assert_eq!(json!([rows[6]["method"], rows[6]["status"], rows[6]["latency_ms"]]), json!(["batch", "error", 0]));
    });
}

#[test]
fn a_batch_meets_latency_and_the_counter_once_and_overrides_for_each_call() {
    eth(1).simulate(async |world| {
        let notification = json!({ "jsonrpc": "2.0", "method": "eth_chainId" });
        let batch = json!([rpc(1, "eth_blockNumber", json!([])), rpc(2, "eth_chainId", json!([])), 5, notification]);
        let fault =
            Fault::rate_limit().first(1).with("latency_ms", 500).respond("eth_chainId", json!({ "error_stub": "oog" }));
        world.set("eth:1", fault).await.unwrap();
        assert_eq!(post(&world, "eth:1", &batch).await.status, 429);
        let began = world.now();
        let replies = post(&world, "eth:1", &batch).await.json();
        assert_eq!((world.now() - began).as_millis(), 504);
        assert_eq!(replies.as_array().unwrap().len(), 3);
        assert_eq!(
            json!([replies[0]["result"], replies[1]["error"]["message"], replies[2]["error"]["code"]]),
            json!([HEAD, "out of gas", -32600])
        );
        assert_eq!(
            get(&world, "/stats").await["providers"]["eth:1"]["calls_by_status"],
            json!({ "success": 1, "error": 3, "rate_limit": 4 })
        );
    });
}

#[test]
fn batches_can_be_limited_and_reordered() {
    eth(1).simulate(async |world| {
        let batch = |size| (1..=size).map(|id| rpc(id, "eth_chainId", json!([]))).collect::<Value>();
        let ids = async |size| -> Vec<u64> {
            post(&world, "eth:1", &batch(size))
                .await
                .json()
                .as_array()
                .unwrap()
                .iter()
                .map(|reply| reply["id"].as_u64().unwrap())
                .collect()
        };
        set(&world, "eth:1", json!({ "batch_order": "reversed", "batch_limit": 20 })).await;
        assert_eq!(ids(3).await, [3, 2, 1]);
        set(&world, "eth:1", json!({ "batch_order": "shuffled" })).await;
        let mut shuffled = ids(20).await;
        assert!(!shuffled.is_sorted());
        shuffled.sort_unstable();
        assert_eq!(shuffled, Vec::from_iter(1..=20));
        let geth = json!([{ "jsonrpc": "2.0", "id": 1, "error": { "code": -32600, "message": "batch too large" } }]);
        assert_eq!(post(&world, "eth:1", &batch(21)).await.json(), geth);
        set(&world, "eth:1", json!({ "batch_limit_reply": "erigon" })).await;
        let erigon =
            json!({ "jsonrpc": "2.0", "id": null, "error": { "code": -32000, "message": "batch limit 20 exceeded" } });
        assert_eq!(post(&world, "eth:1", &batch(21)).await.json(), erigon);
        assert!(post(&world, "eth:1", &batch(10_001)).await.body.contains("at most 10000 calls"));
    });
}

#[test]
fn a_batch_stops_answering_once_its_results_pass_64_mebibytes() {
    eth(1).simulate(async |world| {
        // The reply is logged, and then held, so that only the model does the work.
        let large = Fault::new().respond("large", json!({ "result": "x".repeat(8 << 20), "latency_ms": 60_000 }));
        world.set("eth:1", large).await.unwrap();
        let batch = (0..100).map(|id| rpc(id, "large", json!([]))).collect::<Value>().to_string();
        let _held = send(&world, &world.url("eth:1").unwrap(), &raw_post(&batch)).await;
        eventually(async || world.history(&[("status", "error")]).unwrap().len() == 92).await;
    });
}

#[test]
fn fail_first_n_restarts_when_it_is_written_again() {
    on_both(&eth(2), async |world| {
        set(&world, "eth:1", json!({ "mode": "down", "fail_first_n": 2, "then_mode": "rate_limit" })).await;
        assert_eq!(statuses(&world, "eth:1", 3).await, [503, 503, 429]);
        set(&world, "eth:1", json!({ "then_mode": "success" })).await;
        assert_eq!(statuses(&world, "eth:1", 1).await, [200]);
        set(&world, "eth:1", json!({ "fail_first_n": 2 })).await;
        assert_eq!(statuses(&world, "eth:2", 1).await, [200]);
        assert_eq!(statuses(&world, "eth:1", 3).await, [503, 503, 200]);
        assert_eq!(get(&world, "/scenario").await["providers"]["eth:1"]["mode"], "down");
    });
}

#[test]
fn a_providers_nth_request_meets_the_same_fate_in_both_transports_whatever_others_get() {
    let fates = async |world: World| {
        for provider in ["eth:1", "eth:2"] {
            set(&world, provider, json!({ "error_probability": 0.3, "responses": { "eth_chainId": {} } })).await;
        }
        statuses(&world, "eth:2", if world.server().network.is_real() { 7 } else { 0 }).await;
        statuses(&world, "eth:1", 200).await;
        world.history(&[("pid", "1")]).unwrap().iter().map(|row| row["status"] == "error").collect::<Vec<_>>()
    };
    let [simulated, real] = on_both(&eth(2).seed(3), fates);
    assert_eq!(simulated, real);
    assert!((40..=80).contains(&real.iter().filter(|failed| **failed).count()));
    assert_ne!(eth(2).seed(4).simulate(fates), real);
}

#[test]
fn one_connection_carries_chunked_and_pipelined_requests_with_their_headers_as_spelled() {
    on_both(&eth(1), async |world| {
        let call = rpc(1, "eth_blockNumber", json!([])).to_string();
        let (front, back) = call.split_at(16);
        let chunked = format!(
            "POST /a HTTP/1.1\r\nhOsT: a\r\nTransfer-Encoding: chunked\r\n\r\n10\r\n{front}\r\n{:x}\r\n{back}\r\n0\r\n\r\n",
            back.len()
        );
        let plain =
            format!("POST /a HTTP/1.1\r\nLAVA-Guid: 1\r\nLAVA-Guid: 2\r\ncontent-length: {}\r\n\r\n{call}", call.len());
        let all = [&*chunked, &plain, &plain, &raw_post(&call)].concat();
        assert_eq!(read_to_end(send(&world, &world.url("eth:1").unwrap(), &all).await).await.matches(HEAD).count(), 4);
        let rows = world.history(&[]).unwrap();
        assert_eq!(rows[0]["headers"], json!({ "hOsT": "a", "Transfer-Encoding": "chunked" }));
        assert_eq!([&rows[1]["lava_headers"], &rows[2]["lava_headers"]], [&json!({ "LAVA-Guid": "2" }); 2]);
        assert_eq!(rows[3]["headers"]["Connection"], "close");
    });
}

#[test]
fn a_client_that_closes_its_sending_half_still_gets_its_reply() {
    on_both(&eth(1), async |world| {
        let half_closed = async |url: &str, text: &str| {
            let mut stream = send(&world, url, &text.replace("close", "keep-alive")).await;
            stream.shutdown().await.unwrap();
            read_to_end(stream).await
        };
        for (fields, answered) in [
            (json!({}), true),
            (json!({ "latency_ms": 20, "pause_at": "mid_body", "pause_ms": 20 }), true),
            (json!({ "mode": "hang" }), false),
        ] {
            let command =
                raw_post(&json!({ "providers": { "eth:1": fields } }).to_string()).replacen("/", "/scenario", 1);
            assert!(half_closed(&world.control_url(), &command).await.contains("applied"));
            let reply =
                half_closed(&world.url("eth:1").unwrap(), &raw_post(r#"{"id":1,"method":"eth_blockNumber"}"#)).await;
            assert_eq!(reply.contains(HEAD), answered);
        }
        assert!(world.now().as_secs() < 30, "a hang whose client has gone is given up");
    });
}

#[test]
fn a_number_that_would_be_rounded_is_refused_and_any_other_id_is_echoed() {
    eth(1).simulate(async |world| {
        for id in ["18446744073709551615", "-1.5", r#"{"a":[1]}"#] {
            assert!(
                ask(&world, &format!(r#"{{"id":{id},"method":"eth_chainId"}}"#))
                    .await
                    .contains(&format!(r#""id":{id},"result""#))
            );
        }
        assert!(ask(&world, r#"{"id":18446744073709551616,"method":"eth_chainId"}"#).await.contains("at most 64 bits"));
        let wide = r#"{"providers":{"eth:1":{"responses":{"a":{"result":100000000000000000001}}}}}"#;
        assert!(
            request(&world, "POST", &(world.control_url() + "/scenario"), &[], wide)
                .await
                .body
                .contains("would be rounded")
        );
    });
}

#[test]
fn a_request_is_in_flight_until_its_body_comes_and_keeps_the_settings_that_it_began_with() {
    on_both(&eth(1), async |world| {
        let whole = raw_post(r#"{"id":1,"method":"eth_blockNumber"}"#);
        let (head, body) = whole.split_at(whole.len() - 5);
        let url = world.url("eth:1").unwrap();
        let (mut slow, gone) = (send(&world, &url, head).await, send(&world, &url, head).await);
        eventually(async || world.history(&[("status", "in_flight"), ("method", "*")]).unwrap().len() == 2).await;
        set(&world, "eth:1", json!({ "mode": "rate_limit" })).await;
        slow.write_all(body.as_bytes()).await.unwrap();
        assert!(read_to_end(slow).await.contains(HEAD));
        drop(gone);
        let settled = json!({ "success": 1, "parse_error": 1 });
        eventually(async || get(&world, "/stats").await["providers"]["eth:1"]["calls_by_status"] == settled).await;
    });
}

#[test]
fn a_body_past_the_limit_is_refused_before_it_is_sent() {
    on_both(&eth(1), async |world| {
        let mut stream =
            send(&world, &world.url("eth:1").unwrap(), "POST / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n").await;
        let mut start = [0; 12];
        stream.read_exact(&mut start).await.unwrap();
        assert_eq!(&start, b"HTTP/1.1 413");
    });
}

#[test]
fn backends_take_turns_behind_one_url() {
    eth(1).simulate(async |world| {
        set(
            &world,
            "eth:1",
            json!({ "blocks_behind": 1, "backends": [{}, { "blocks_behind": 16 }, { "mode": "error" }] }),
        )
        .await;
        let mut answers = Vec::new();
        for _ in 0..4 {
            answers.push(world.call("eth:1", "eth_blockNumber", json!([])).await.unwrap_or_default());
        }
        assert_eq!(json!(answers), json!(["0x1312cff", "0x1312cf0", null, "0x1312cff"]));
        assert_eq!(world.history(&[("cause", "backends")]).unwrap().len(), 4);
    });
}
