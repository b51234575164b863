//! The rows of `docs/limits.md`, each just past its value.

use chainsim::{Scenario, ServeOptions, Value, World, json};
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_tungstenite::tungstenite::Message;

use crate::support::{chainsim, control, eth, get, post, raw_post, request, rpc, secs, send, set};
use crate::websocket::{Socket, call, next, open};

const MIB: usize = 1 << 20;

async fn close_code(socket: &mut Socket) -> u16 {
    match socket.next().await.unwrap().unwrap() {
        Message::Close(Some(frame)) => frame.code.into(),
        other => panic!("{other:?}"),
    }
}

async fn status_of(world: &World, text: &str) -> String {
    let mut start = [0; 12];
    send(world, &world.url("eth:1").unwrap(), text).await.read_exact(&mut start).await.unwrap();
    String::from_utf8_lossy(&start[9..]).into()
}

fn refusal_of(scenario: &str) -> String {
    Scenario::parse(scenario).err().expect("it is refused").to_string()
}

#[test]
fn a_client_that_sends_all_of_an_oversized_message_still_reads_the_refusal() {
    let world = eth(1).serve().unwrap();
    world.block_on(async {
        let oversized = " ".repeat(16 * MIB + 1);
        assert_eq!(status_of(&world, &raw_post(&oversized)).await, "413");

        let mut socket = open(&world, "eth:1").await;
        let head = [&[0x81, 0xff][..], &(oversized.len() as u64).to_be_bytes(), &[0; 4]].concat();
        socket.get_mut().write_all(&[&head, oversized.as_bytes()].concat()).await.unwrap();
        assert_eq!(close_code(&mut socket).await, 1009);
    });
}

#[test]
fn a_head_has_a_size_and_a_number_of_headers() {
    eth(1).simulate(async |world| {
        let head = |headers: String| format!("POST / HTTP/1.1\r\n{headers}\r\n");
        assert_eq!(status_of(&world, &head("a: b\r\n".repeat(100))).await, "200");
        assert_eq!(status_of(&world, &head("a: b\r\n".repeat(101))).await, "431");
        let unfinished = format!("POST / HTTP/1.1\r\na: {}", "b".repeat(128 << 10));
        assert_eq!(status_of(&world, &unfinished).await, "431");
    });
    let over_http2 = "
duration: 1s
clients: { a: { pool: eth-sim, http2: true, call: { method: eth_chainId }, headers: { a: LONG } } }
expect: [{ client: a, success_rate: { min: 1 } }]";
    let passes =
        |bytes| Scenario::parse(&over_http2.replace("LONG", &"b".repeat(bytes))).unwrap().run().unwrap().passed;
    assert_eq!([passes(127 << 10), passes(128 << 10)], [true, false]);
}

#[test]
fn a_body_has_30_seconds_to_follow_its_head() {
    eth(1).simulate(async |world| {
        assert_eq!(status_of(&world, "POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\n{").await, "408");
        assert_eq!(world.now().as_secs(), 30);
        assert_eq!(get(&world, "/stats").await["providers"]["eth:1"]["calls_by_status"], json!({ "parse_error": 1 }));
    });
}

#[test]
fn json_nests_127_levels() {
    eth(1).simulate(async |world| {
        for (levels, answer) in [(127, r#""result":"0x1""#), (128, "-32700")] {
            let params = "[".repeat(levels - 1) + &"]".repeat(levels - 1);
            let body = format!(r#"{{"id":1,"method":"eth_chainId","params":{params}}}"#);
            assert!(request(&world, "POST", &world.url("eth:1").unwrap(), &[], body).await.body.contains(answer));
        }
    });
}

#[test]
fn a_batch_stops_growing_at_64_mib_whatever_fills_it() {
    let (world, long) = (eth(1).serve().unwrap(), "x".repeat(MIB));
    // A notification gets no reply, which spares the test the sending of all that.
    let mut batch = vec![json!({ "jsonrpc": "2.0", "method": "a" }); 64];
    batch.push(rpc(1, "a", json!([])));
    let batch = Value::from(batch);
    world.block_on(async {
        for entry in [json!({ "result": long }), json!({ "body": { "a": long } })] {
            set(&world, "eth:1", json!({ "responses": { "a": entry } })).await;
            assert_eq!(post(&world, "eth:1", &batch).await.json()[0]["error"]["code"], -32003);
        }
    });
}

#[test]
fn a_batch_stops_after_looking_through_5_million_blocks_and_transactions() {
    let busy = "{ chains: { eth: { kind: eth, token_transfers_per_block: 500, ether_transfers_per_block: 500 } }, \
                  pools: { eth: { chain: eth, providers: 1 } } }";
    Scenario::parse(busy).unwrap().simulate(async |world| {
        let count = rpc(1, "eth_getBlockTransactionCountByNumber", json!(["latest"]));
        let replies = post(&world, "eth:1", &json!(vec![count; 5002])).await.json();
        assert_eq!([&replies[5000]["result"], &replies[5001]["error"]["code"]], [&json!("0x3e8"), &json!(-32002)]);
    });
}

#[test]
fn a_subscriber_that_never_reads_is_evicted_once_64_mib_wait() {
    let world = eth(1).serve().unwrap();
    world.block_on(async {
        let (mut socket, address) = (open(&world, "eth:1").await, format!("0x{}", "ab".repeat(20)));
        call(&mut socket, "eth_subscribe", json!(["logs", { "address": address }])).await;
        set(&world, "eth:1", json!({ "push_repeat_probability": 1 })).await;
        let log = json!({ "address": address, "data": format!("0x{}", "00".repeat(128 << 10)) });
        // Each round brings 50 MiB.
        for left in [1, 0] {
            for _ in 0..100 {
                control(&world, "/log", log.clone()).await;
            }
            world.advance_blocks("eth", 1).await.unwrap();
            assert_eq!(get(&world, "/ws/subscriptions").await["subscriptions"].as_array().unwrap().len(), left);
        }
    });
}

#[test]
fn a_connection_holds_10000_subscriptions() {
    eth(1).simulate(async |world| {
        let mut socket = open(&world, "eth:1").await;
        let subscribe = rpc(1, "eth_subscribe", json!(["newHeads"]));
        socket.send(json!(vec![&subscribe; 10_000]).to_string().into()).await.unwrap();
        assert!(next(&mut socket).await[9999]["result"].is_string());
        socket.send(subscribe.to_string().into()).await.unwrap();
        assert_eq!(next(&mut socket).await["error"]["message"], "a connection holds at most 10000 subscriptions");
    });
}

#[test]
fn a_subscriber_is_evicted_by_too_many_blocks_or_bytes_at_once() {
    let busy = "{ chains: { eth: { kind: eth, token_transfers_per_block: 500 } }, \
                  pools: { eth: { chain: eth, providers: 1 } } }";
    Scenario::parse(busy).unwrap().simulate(async |world| {
        for (topic, blocks) in [("newHeads", 10_001), ("logs", 10_000)] {
            let mut socket = open(&world, "eth:1").await;
            call(&mut socket, "eth_subscribe", json!([topic])).await;
            world.advance_blocks("eth", blocks).await.unwrap();
            assert_eq!(close_code(&mut socket).await, 1008);
        }
    });
}

#[test]
fn history_keeps_no_long_params_and_no_more_bytes_than_its_share() {
    let world = eth(1).serve_with(&ServeOptions { history_max: 4, ..ServeOptions::default() }).unwrap();
    world.block_on(async {
        post(&world, "eth:1", &rpc(1, "a", json!(["x".repeat(16 << 10)]))).await;
        assert_eq!(world.history(&[]).unwrap()[0]["params"], Value::Null);
        let (url, header) = (world.url("eth:1").unwrap(), "x".repeat(30 << 10));
        for _ in 0..4 {
            request(&world, "POST", &url, &[("a", &header)], rpc(1, "a", json!([])).to_string()).await;
        }
        let stats = &get(&world, "/stats").await["providers"]["eth:1"];
        assert_eq!([&stats["history_entries"], &stats["total_calls"]], [2, 5]);
    });
}

#[test]
fn commands_past_a_limit_are_refused() {
    let fields = |block: Value| ("/scenario", json!({ "providers": { "eth:1": block } }));
    let patch = |operations: Vec<Value>| fields(json!({ "responses": { "a": { "patch": operations } } }));
    let remove = |steps| json!({ "op": "remove", "path": "/a".repeat(steps) });
    let refused = [
        (fields(json!({ "backends": vec![json!({}); 101] })), "at most 100 backends"),
        (patch(vec![remove(1); 65]), "at most 64 operations"),
        (patch(vec![json!({ "op": "copy", "from": "", "path": "/a" }); 9]), "8 copies"),
        (patch(vec![remove(17)]), "16 steps"),
        (("/advance", json!({ "blocks": (1u64 << 53) - 20_000_000 })), "past 9007199254740991"),
        (("/advance", json!({ "per_second": 1_000_001 })), "from 0 to 1000000"),
        (("/time/advance", json!({ "ms": 36_525 * 86_400_000u64 + 1 })), "at most 100 years"),
    ];
    let world = eth(1).serve_with(&ServeOptions { manual_clock: true, ..ServeOptions::default() }).unwrap();
    for ((path, body), words) in refused {
        let reply = world.block_on(control(&world, path, body));
        assert!(reply.status == 400 && reply.body.contains(words), "{words}: {reply:?}");
    }
}

#[test]
fn scenarios_past_a_limit_are_refused_in_words() {
    let nested = |levels: usize| format!("seed: {}{}", "[".repeat(levels - 1), "]".repeat(levels - 1));
    let refused = [
        (nested(32), "seed must be a whole number"),
        (nested(33), "at most 32 levels"),
        (format!("a: &a [[]]\n{}", nested(31).replace("[]", "[*a]")), "at most 32 levels"),
        (nested(100_000), "at most 32 levels"),
        (format!("seed: [&a {}{}]", "x".repeat(64 << 10), ", *a".repeat(1024)), "at most 64 MiB"),
        ("{ chains: { a: { kind: eth } }, pools: { a: { chain: a, providers: 10001 } } }".into(), "at most 10000"),
        ("chains: { a: { kind: eth, start: 9007199254740992 } }".into(), "at most 9007199254740991"),
        ("duration: 36525d 1ms".into(), "at most 100 years"),
        ("duration: 1500us".into(), "whole number of milliseconds"),
    ];
    for (scenario, words) in refused {
        assert!(refusal_of(&scenario).contains(words), "{words}: {}", refusal_of(&scenario));
    }
}

#[test]
fn an_oversized_file_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (command, mib) in [("run", 32), ("replay", 4096)] {
        file.as_file().set_len((mib << 20) + 1).unwrap();
        let (status, said) = chainsim(&[&command, &file.path()]);
        assert!(status == 2 && said.contains(&format!("limit of {mib} MiB")), "{said}");
    }
}

/// JSON text that holds so many values.
fn zeros(values: usize) -> String {
    format!("[{}0]", "0,".repeat(values - 1))
}

#[test]
fn a_message_holds_a_million_json_values_and_any_number_of_commas_in_text() {
    let world = eth(1).serve().unwrap();
    world.block_on(async {
        let call = |params: &str| format!(r#"{{"id":"\\","method":"a","params":{params}}}"#);
        assert_eq!(status_of(&world, &raw_post(&call(&zeros(999_997)))).await, "200");
        assert_eq!(status_of(&world, &raw_post(&call(&format!(r#""\"{}""#, zeros(999_998))))).await, "200");
        let over = call(&zeros(999_998));
        for url in [world.url("eth:1").unwrap(), world.control_url() + "/scenario"] {
            let reply = request(&world, "POST", &url, &[], over.clone()).await;
            assert!(reply.status == 413 && reply.body.contains("a million JSON values"), "{reply:?}");
        }
        let mut socket = open(&world, "eth:1").await;
        socket.send(over.into()).await.unwrap();
        assert_eq!(close_code(&mut socket).await, 1009);
    });
}

#[test]
fn a_connections_subscriptions_hold_no_more_than_one_message() {
    let world = eth(1).serve().unwrap();
    world.block_on(async {
        let (mut socket, params) = (open(&world, "eth:1").await, json!(["newHeads", vec![0; 500_000]]));
        let first = call(&mut socket, "eth_subscribe", params.clone()).await;
        assert_eq!(call(&mut socket, "eth_subscribe", params.clone()).await, Value::Null);
        assert_eq!(call(&mut socket, "eth_unsubscribe", json!([first])).await, true);
        assert!(call(&mut socket, "eth_subscribe", params).await.is_string());
    });
}

#[test]
fn a_connection_whose_subscriptions_bring_256_mib_together_loses_the_rest() {
    let world = eth(1).serve().unwrap();
    world.block_on(async {
        let (mut socket, address) = (open(&world, "eth:1").await, format!("0x{}", "ab".repeat(20)));
        let subscribe = rpc(1, "eth_subscribe", json!(["logs", { "address": address }]));
        socket.send(json!(vec![&subscribe; 1100]).to_string().into()).await.unwrap();
        next(&mut socket).await;
        control(&world, "/log", json!({ "address": address, "data": format!("0x{}", "00".repeat(128 << 10)) })).await;
        world.advance_blocks("eth", 1).await.unwrap();
        assert_eq!(get(&world, "/ws/subscriptions").await["subscriptions"].as_array().unwrap().len(), 1022);
    });
}

#[test]
fn an_http2_connection_is_served_no_further_while_256_mib_are_unread() {
    let frame = |kind: u8, flags: u8, stream: u32, payload: &[u8]| {
        [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
    };
    eth(1).simulate(async |world| {
        set(&world, "eth:1", json!({ "responses": { "a": { "raw": "x".repeat(4 * MIB) } } })).await;
        let mut stream = send(&world, &world.url("eth:1").unwrap(), "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").await;
        // Empty settings, then for each call the headers `POST`, `/` and `http`, and a body.
        let call = |id| [frame(1, 4, id, &[0x83, 0x84, 0x86]), frame(0, 1, id, br#"{"id":1,"method":"a"}"#)].concat();
        let calls = [frame(4, 0, 0, &[])].into_iter().chain((1..140).step_by(2).map(call)).collect::<Vec<_>>();
        let cancel = frame(3, 0, 3, &8u32.to_be_bytes());
        for (sent, served) in [(calls.concat(), 64), (cancel, 65)] {
            stream.write_all(&sent).await.unwrap();
            tokio::time::sleep(secs(1)).await;
            assert_eq!(world.history(&[("status", "success")]).unwrap().len(), served);
        }
    });
}

#[test]
fn backends_share_their_providers_responses_and_count_its_other_fields() {
    let (world, long, backends) = (eth(1).serve().unwrap(), "x".repeat(MIB), vec![json!({}); 100]);
    let write = async |block| control(&world, "/scenario", json!({ "providers": { "eth:1": block } })).await;
    world.block_on(async {
        let reply = write(json!({ "backends": backends, "responses": { "a": { "result": long, "typo": 1 } } })).await;
        assert_eq!(reply.json()["warnings"].as_array().unwrap().len(), 1);
        assert_eq!(post(&world, "eth:1", &rpc(1, "a", json!([]))).await.json()["result"], long);
        let reply = write(json!({ "error_message": long })).await;
        assert!(reply.status == 400 && reply.body.contains("once for each backend"), "{}", reply.status);
    });
}

#[test]
fn blocks_that_a_batch_passes_over_count_as_looked_through() {
    eth(1).simulate(async |world| {
        let last_of = async |batch: Vec<Value>| post(&world, "eth:1", &batch.into()).await.json()[51].take();
        let made =
            post(&world, "eth:1", &json!(vec![rpc(1, "eth_newFilter", json!([{ "toBlock": "0x1" }])); 52])).await;
        let poll = |made: &Value| rpc(1, "eth_getFilterChanges", json!([made["result"]]));
        world.advance_blocks("eth", 100_000).await.unwrap();
        assert_eq!(last_of(made.json().as_array().unwrap().iter().map(poll).collect()).await["error"]["code"], -32002);

        set(&world, "eth:1", json!({ "missing_blocks": [[1, 100_000]] })).await;
        let query = rpc(1, "eth_getLogs", json!([{ "fromBlock": "0x1", "toBlock": "0x186a0" }]));
        assert_eq!(last_of(vec![query; 52]).await["error"]["code"], -32002);
    });
}
