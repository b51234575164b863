//! WebSockets: calls, subscriptions, and faults on the handshake and on frames.

use chainsim::{Fault, Scenario, ServeOptions, Setup, Stream, Value, World, json, replay};
use futures_util::{SinkExt, StreamExt};
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;

use crate::support::{HEAD, control, eth, eventually, get, ms, on_both, read_to_end, request, rpc, secs, send, set};

pub type Socket = WebSocketStream<Stream>;

const UPGRADE: &str = "GET /ws HTTP/1.1\r\nHost: sim\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
    Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";

pub async fn open(world: &World, provider: &str) -> Socket {
    let url = world.ws_url(provider).unwrap();
    let (socket, response) = tokio_tungstenite::client_async(&url, world.connect(&url).await.unwrap()).await.unwrap();
    assert_eq!(response.headers()["lava-provider-address"], format!("sim-provider-{provider}"));
    socket
}

async fn next_text(socket: &mut Socket) -> String {
    socket.next().await.unwrap().unwrap().into_text().unwrap().to_string()
}

pub async fn next(socket: &mut Socket) -> Value {
    serde_json::from_str(&next_text(socket).await).unwrap()
}

pub async fn call(socket: &mut Socket, method: &str, params: Value) -> Value {
    socket.send(rpc(1, method, params).to_string().into()).await.unwrap();
    next(socket).await["result"].take()
}

/// The heights, less the start, of the heads that are pushed until it falls silent.
async fn heads(socket: &mut Socket) -> Vec<i64> {
    let mut heights = Vec::new();
    while let Ok(push) = timeout(ms(100), next(socket)).await {
        heights.push(
            i64::from_str_radix(&push["params"]["result"]["number"].as_str().unwrap()[2..], 16).unwrap() - 20_000_000,
        );
    }
    heights
}

async fn subscriber(world: &World, provider: &str) -> Socket {
    let mut socket = open(world, provider).await;
    assert_eq!(call(&mut socket, "eth_subscribe", json!(["newHeads"])).await.as_str().unwrap().len(), 34);
    socket
}

#[test]
fn calls_are_served_in_order_and_pings_and_closes_are_answered() {
    on_both(&eth(1), async |world| {
        set(&world, "eth:1", json!({ "responses": { "eth_blockNumber": { "latency_ms": 30 } } })).await;
        let mut socket = open(&world, "eth:1").await;
        socket.send(Message::Ping("there?".into())).await.unwrap();
        assert_eq!(socket.next().await.unwrap().unwrap(), Message::Pong("there?".into()));
        for call in [rpc(1, "eth_blockNumber", json!([])), json!([rpc(2, "eth_chainId", json!([]))])] {
            socket.feed(call.to_string().into()).await.unwrap();
        }
        socket.send("junk".into()).await.unwrap();
        assert_eq!(next(&mut socket).await["result"], HEAD);
        assert_eq!(next(&mut socket).await[0]["id"], 2);
        assert_eq!(next(&mut socket).await["error"]["code"], -32700);
        socket.close(None).await.unwrap();
        assert!(socket.next().await.unwrap().unwrap().is_close());
        let rows = world.history(&[("transport", "ws")]).unwrap();
        assert_eq!((rows.len(), &rows[0]["headers"]["Upgrade"]), (3, &json!("websocket")));
    });
}

#[test]
fn new_heads_fire_as_the_providers_own_head_moves() {
    let scenario = Scenario::parse(
        "chains: { eth: { kind: eth, block_time: 12s } }\npools: { eth: { chain: eth, providers: 3 } }",
    );
    scenario.unwrap().simulate(async |world| {
        set(&world, "eth:2", json!({ "head_delay_ms": 5000 })).await;
        set(&world, "eth:3", json!({ "stalled": true })).await;
        let [mut prompt, mut late, mut stalled] =
            [subscriber(&world, "eth:1").await, subscriber(&world, "eth:2").await, subscriber(&world, "eth:3").await];
        next(&mut prompt).await;
        assert_eq!(world.now(), secs(12) + ms(1));
        next(&mut late).await;
        assert_eq!(world.now(), secs(17) + ms(1));
        world.advance_blocks("eth", 2).await.unwrap();
        assert_eq!(
            (heads(&mut prompt).await, heads(&mut late).await, heads(&mut stalled).await),
            (vec![2, 3], vec![], vec![])
        );
        world.lift("eth:3").await.unwrap();
        assert_eq!(heads(&mut stalled).await, [1, 2, 3]);
        world.reorg("eth", 2).await.unwrap();
        assert_eq!(heads(&mut prompt).await, [2, 3]);
    });
}

#[test]
fn pushes_can_be_skipped_repeated_evicted_or_end_in_a_chosen_close() {
    eth(1).simulate(async |world| {
        let mut socket = subscriber(&world, "eth:1").await;
        let mut after = async |fault: Fault, blocks| {
            world.lift_all().await.unwrap();
            world.set("eth:1", fault).await.unwrap();
            world.advance_blocks("eth", blocks).await.unwrap();
            heads(&mut socket).await
        };
        assert_eq!(after(Fault::new().with("push_skip_probability", 1), 2).await, [0; 0]);
        assert_eq!(after(Fault::new().with("push_repeat_probability", 1), 2).await, [3, 3, 4, 4]);
        assert_eq!(after(Fault::new().blocks_behind(3), 1).await, [0; 0]);
        assert_eq!(after(Fault::new(), 0).await, [5]);
        for (fields, code) in [(json!({ "push_buffer": 2 }), 1008), (json!({ "ws_close_after_pushes": 2, "ws_close_code": 1013 }), 1013)] {
            world.lift_all().await.unwrap();
            let mut socket = subscriber(&world, "eth:1").await;
            set(&world, "eth:1", fields).await;
            world.advance_blocks("eth", 5).await.unwrap();
            let frames: Vec<_> = socket.by_ref().take(3).map(Result::unwrap).collect().await;
            assert!(matches!(&frames[..], [Message::Text(_), Message::Text(_), Message::Close(Some(close))] if u16::from(close.code) == code));
        }
    });
}

#[test]
fn classic_opens_a_subscription_whatever_answer_its_entry_gives() {
    eth(1).classic().simulate(async |world| {
        for entry in [json!({ "result": "0x1" }), json!({ "error_stub": "revert" }), json!({ "body": {} })] {
            set(&world, "eth:1", json!({ "responses": { "eth_subscribe": entry } })).await;
            subscriber(&world, "eth:1").await;
        }
        set(&world, "eth:1", json!({ "responses": { "eth_subscribe": { "error_probability": 1 } } })).await;
        assert_eq!(call(&mut open(&world, "eth:1").await, "eth_subscribe", json!([])).await, Value::Null);
    });
}

#[test]
fn classic_pushes_only_what_is_emitted_in_each_dialect() {
    on_both(&eth(1).classic(), async |world| {
        let (mut socket, mut stranger) = (open(&world, "eth:1").await, open(&world, "eth:1").await);
        socket.send("junk".into()).await.unwrap();
        socket.send(Message::Binary(rpc(1, "eth_chainId", json!([])).to_string().into())).await.unwrap();
        let notification = |method: &str, id: &str| {
            format!(
                r#"{{"jsonrpc": "2.0", "method": "{method}", "params": {{"subscription": {id}, "result": {{"n": 1}}}}}}"#
            )
        };
        for (open, close, row) in [
            ("eth_subscribe", "eth_unsubscribe", "eth_subscription push"),
            ("subscribe", "unsubscribe", "tendermint_event push"),
            ("accountSubscribe", "accountUnsubscribe", "solana_account push"),
            ("logsSubscribe", "logsUnsubscribe", "solana_logs push"),
        ] {
            let id = call(&mut socket, open, json!(["anything"])).await;
            let listed =
                json!([{ "subscription_id": id, "pool": "eth", "pid": "1", "method": open, "queue_depth": 0 }]);
            control(&world, "/reset", json!({})).await;
            assert_eq!(get(&world, "/ws/subscriptions").await["subscriptions"], listed);
            world.advance_blocks("eth", 1).await.unwrap();
            let emit =
                async || control(&world, "/ws/emit", json!({ "subscription_id": id, "event": { "n": 1 } })).await;
            assert_eq!(emit().await.json(), json!({ "status": "emitted", "subscription_id": id }));
            let number = u128::from_str_radix(&id.as_str().unwrap()[2..], 16).unwrap().to_string();
            let frame = match open {
                "eth_subscribe" => notification("eth_subscription", &id.to_string()),
                "subscribe" => format!(
                    r#"{{"jsonrpc": "2.0", "id": {id}, "result": {{"query": "tm.event='NewBlock'", "data": {{"type": "tendermint/event/NewBlock", "value": {{"n": 1}}}}}}}}"#
                ),
                _ => notification(&open.replace("Subscribe", "Notification"), &number),
            };
            assert_eq!(next_text(&mut socket).await, frame);
            assert_eq!(world.history(&[("method", row), ("status", "success")]).unwrap()[0]["request_id"], id);
            assert_eq!(
                [call(&mut stranger, close, json!([id])).await, call(&mut socket, close, json!([id])).await],
                [false, true]
            );
            assert_eq!(emit().await.status, 404);
        }
        assert_eq!(control(&world, "/ws/emit", json!({})).await.status, 400);
    });
}

#[test]
fn the_default_entry_leaves_subscriptions_alone() {
    eth(1).simulate(async |world| {
        world.set("eth:1", Fault::new().respond("default", json!({ "result": "0x5" }))).await.unwrap();
        let _socket = subscriber(&world, "eth:1").await;
        assert_eq!(get(&world, "/ws/subscriptions").await["subscriptions"][0]["method"], "eth_subscribe");
    });
}

#[test]
fn emit_is_refused_while_1000_frames_wait_and_subscriptions_end_with_their_connection() {
    on_both(&eth(1), async |world| {
        let mut socket = open(&world, "eth:1").await;
        let id = call(&mut socket, "eth_subscribe", json!(["newHeads"])).await;
        world.set("eth:1", Fault::partitioned()).await.unwrap();
        let emit = chainsim::Command::Emit { subscription_id: id.as_str().unwrap().into(), event: json!(1) };
        eventually(async || {
            while world.apply(emit.clone()).await.is_ok() {}
            control(&world, "/ws/emit", json!({ "subscription_id": id })).await.status == 503
        })
        .await;
        assert_eq!(get(&world, "/ws/subscriptions").await["subscriptions"][0]["queue_depth"], 1000);
        world.set("eth:1", Fault::port_closed()).await.unwrap();
        eventually(async || get(&world, "/ws/subscriptions").await["subscriptions"] == json!([])).await;
    });
}

#[test]
fn each_mode_meets_the_handshake() {
    let [simulated, real] = on_both(&eth(1).classic(), async |world| {
        let url = world.ws_url("eth:1").unwrap();
        let http = url.replace("ws://", "http://");
        assert_eq!(request(&world, "GET", &http.replace("/ws", "/"), &[], "").await.body, r#"{"error": "not found"}"#);
        assert_eq!(request(&world, "GET", &http, &[], "").await.status, 400);
        let drop_at = |at| json!({ "mode": "drop_connection", "drop_at": at });
        let modes = [
            json!({ "mode": "down" }),
            json!({ "mode": "rate_limit" }),
            json!({ "mode": "error" }),
            json!({ "mode": "hang", "hang_ms": 5 }),
        ];
        let mut seen = Vec::new();
        for fields in modes.into_iter().chain(["before_headers", "after_headers", "mid_body"].map(drop_at)) {
            set(&world, "eth:1", fields).await;
            seen.push(read_to_end(send(&world, &url, UPGRADE).await).await);
        }
        set(&world, "eth:1", json!({ "mode": "down", "fail_first_n": 1, "latency_ms": 60_000 })).await;
        read_to_end(send(&world, &url, UPGRADE).await).await;
        open(&world, "eth:1").await;
        let rows: Vec<_> = world
            .history(&[])
            .unwrap()
            .iter()
            .map(|row| format!("{} {}", row["method"], row["status"]).replace('"', ""))
            .collect();
        assert_eq!(
            rows[..5],
            ["* down", "ws_upgrade rate_limit", "ws_upgrade error", "ws_upgrade hang", "ws_upgrade drop_connection"]
        );
        assert_eq!(rows.len(), 8);
        seen
    });
    assert_eq!(simulated, real);
    for (sent, (status, why)) in
        real.iter().zip([(503, "provider down"), (429, "rate limited"), (400, "Internal error")])
    {
        assert!(
            sent.starts_with(&format!("HTTP/1.1 {status}")) && sent.ends_with(&format!(r#"{{"error": "{why}"}}"#)),
            "{sent}"
        );
    }
    assert_eq!([&real[3], &real[4], &real[6]], ["", "", &real[5][..real[5].len() / 2]]);
    assert!(real[5].starts_with("HTTP/1.1 101") && real[5].ends_with("\r\n\r\n"));
}

#[test]
fn each_mode_meets_a_frame() {
    on_both(&eth(1).classic(), async |world| {
        let mut socket = open(&world, "eth:1").await;
        let error = r#"{"jsonrpc": "2.0", "id": 1, "error": {"code": -32000, "message": "Internal error"}}"#;
        let answered = [
            (json!({ "mode": "hang" }), None),
            (json!({ "mode": "error", "latency_ms": 5 }), Some(error)),
            (json!({ "mode": "rate_limit", "rate_limit_body": "slow" }), Some("slow")),
            (json!({ "mode": "success", "corruption_mode": "empty_response" }), Some("")),
        ];
        for (fields, frame) in answered {
            set(&world, "eth:1", fields).await;
            socket.send(rpc(1, "eth_chainId", json!([])).to_string().into()).await.unwrap();
            match frame {
                Some(frame) => assert_eq!(next_text(&mut socket).await, frame),
                None => eventually(async || world.history(&[("status", "hang")]).unwrap().len() == 1).await,
            }
        }
        // A masked text frame that holds `{}`.
        let frame = [0x81, 0x82, 0, 0, 0, 0, b'{', b'}'];
        for (mode, at, bytes) in [
            ("down", "mid_body", 0),
            ("drop_connection", "before_headers", 0),
            ("drop_connection", "after_headers", 2),
            ("drop_connection", "mid_body", 52),
        ] {
            world.lift_all().await.unwrap();
            let mut stream = open(&world, "eth:1").await.into_inner();
            set(&world, "eth:1", json!({ "mode": mode, "drop_at": at })).await;
            stream.write_all(&frame).await.unwrap();
            let sent: Vec<char> = read_to_end(stream).await.chars().collect();
            assert!(sent.len() == bytes && sent.get(1).is_none_or(|length| *length as u8 == 100), "{at}: {sent:?}");
        }
    });
}

#[test]
fn subscribers_share_news_only_where_topic_provider_and_place_are_the_same() {
    eth(2).simulate(async |world| {
        let (mut early, mut lagging) = (subscriber(&world, "eth:1").await, subscriber(&world, "eth:2").await);
        let mut logs = open(&world, "eth:1").await;
        call(&mut logs, "eth_subscribe", json!(["logs"])).await;
        set(&world, "eth:2", json!({ "blocks_behind": 1 })).await;
        world.advance_blocks("eth", 2).await.unwrap();
        // This one starts below what the provider has already announced to the first.
        set(&world, "eth:1", json!({ "blocks_behind": 2 })).await;
        let mut late = subscriber(&world, "eth:1").await;
        set(&world, "eth:1", json!({ "blocks_behind": -1 })).await;
        assert_eq!(heads(&mut early).await, [1, 2, 3]);
        assert_eq!(heads(&mut late).await, [1, 2, 3]);
        assert_eq!(heads(&mut lagging).await, [1]);
        assert!(next(&mut logs).await["params"]["result"]["topics"].is_array());
    });
}

#[test]
fn a_recording_replays_though_a_slow_reader_is_evicted_as_another_chain_pushes() {
    let scenario = "chains: { a: { kind: eth, block_time: 1s }, b: { kind: eth, block_time: 1s } }\n\
                    pools: { a: { chain: a, providers: 1 }, b: { chain: b, providers: 1 } }";
    let file = tempfile::NamedTempFile::new().unwrap();
    let options = ServeOptions { record: Some(file.path().into()), manual_clock: true, ..ServeOptions::default() };
    let world = Scenario::parse(scenario).unwrap().serve_with(&options).unwrap();
    world.block_on(async {
        let _sockets = [subscriber(&world, "a:1").await, subscriber(&world, "b:1").await];
        set(&world, "a:1", json!({ "partitioned": true, "push_buffer": 2 })).await;
        control(&world, "/time/advance", json!({ "ms": 10_000 })).await;
    });
    drop(world);
    let trace = std::fs::read_to_string(file).unwrap();
    assert!(trace.contains("evicted"));
    assert_eq!(replay(trace, Setup::default()).unwrap().difference, None);
}
