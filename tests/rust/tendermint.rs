//! Lava's Tendermint RPC.

use chainsim::{Scenario, Value, World, json};

use crate::support::{Reply, on_both, post, raw_post, read_to_end, request, rpc, send, set};
use crate::websocket::{call, next, open};

const NODE: &str = "tm:1";

fn lava() -> Scenario {
    Scenario::parse(
        "{ chains: { lava: { kind: lava } }, pools: { tm: { chain: lava, interface: tendermintrpc, providers: 1 } } }",
    )
    .unwrap()
}

async fn get(world: &World, path: &str) -> Reply {
    request(world, "GET", &(world.url(NODE).unwrap() + path), &[], "").await
}

fn last_row(world: &World) -> Value {
    let row = world.history(&[]).unwrap().pop().unwrap();
    json!([row["method"], row["request_id"], row["status"]])
}

#[test]
fn classic_payloads() {
    on_both(&lava().classic(), async |world| {
        set(&world, NODE, json!({ "blocks_behind": 10 })).await;
        let hash = format!("{:064X}", 5_000_000);
        let cases = [
            (
                "/status",
                json!({
                    "/node_info/network": "lava-sim-tm",
                    "/node_info/version": "0.34.27",
                    "/node_info/moniker": "sim-node",
                    "/node_info/other/tx_index": "on",
                    "/sync_info/latest_block_height": "4999990",
                    "/sync_info/latest_block_hash": hash,
                    "/sync_info/earliest_block_height": "1",
                    "/sync_info/catching_up": false,
                    "/validator_info/voting_power": "1000000",
                }),
            ),
            ("/health", json!({ "": {} })),
            (
                "/abci_info",
                json!({
                    "/response/data": "sim-app",
                    "/response/version": "1.0.0",
                    "/response/last_block_height": "4999990",
                    "/response/last_block_app_hash": "AB".repeat(32),
                }),
            ),
            (
                "/block",
                json!({ "/block_id/hash": hash, "/block/header/chain_id": "lava-sim-tm", "/block/header/height": "4999990" }),
            ),
            (
                "/block?height=9000000",
                json!({ "/block/header/height": "9000000", "/block/last_commit/height": "8999999" }),
            ),
            ("/block?height=%225%22", json!({ "/block/header/height": "5" })),
            ("/validators", json!({ "/block_height": "4999990", "/count": "12", "/total": "12" })),
            (
                "/validators?page=3&per_page=5&height=7",
                json!({
                    "/block_height": "7",
                    "/count": "2",
                    "/validators/0/address": format!("{:040X}", 11),
                }),
            ),
            (
                "/abci_query?height=8",
                json!({ "/response": {
                "code": 0, "log": "", "info": "", "index": "0", "key": "", "value": "", "proofOps": null, "height": "8", "codespace": "",
            } }),
            ),
            ("/abci_query", json!({ "/response/height": "0" })),
            ("/net_info", json!({ "/listening": true, "/n_peers": "3", "/peers/2/node_info/moniker": "sim-peer-3" })),
        ];
        for (path, expected) in cases {
            let reply = get(&world, path).await.json();
            assert!(reply["id"].is_u64());
            for (pointer, value) in expected.as_object().unwrap() {
                assert_eq!(reply["result"].pointer(pointer), Some(value), "{path} {pointer}");
            }
        }
        for (params, height) in
            [(json!({ "height": "5" }), "5"), (json!({ "height": 6 }), "6"), (json!(["5"]), "4999990")]
        {
            let reply = post(&world, NODE, &rpc("a", "block", params)).await.json();
            assert_eq!(reply["result"]["block"]["header"]["height"], height);
        }
        assert_eq!(last_row(&world), json!(["block", "a", "success"]));

        let unknown = post(&world, NODE, &rpc(1, "commit", json!({}))).await;
        assert_eq!(
            (unknown.status, &unknown.json()["error"]),
            (200, &json!({ "code": -32601, "message": "Unknown method: commit" }))
        );
        assert_eq!(last_row(&world), json!(["commit", 1, "error"]));
    });
}

#[test]
fn classic_refuses_what_it_cannot_read() {
    on_both(&lava().classic(), async |world| {
        let batch = r#"[{"method":"health","id":1}]"#;
        for (verb, body) in
            [("GET", ""), ("POST", ""), ("POST", "{"), ("POST", "7"), ("POST", batch), ("POST", r#"{"id":4}"#)]
        {
            let reply = request(&world, verb, &world.url(NODE).unwrap(), &[], body).await;
            assert_eq!(
                (reply.status, &reply.json()["id"], &reply.json()["error"]["code"]),
                (400, &Value::Null, &json!(-32700))
            );
            assert_eq!(last_row(&world), json!(["*", null, "parse_error"]));
        }
    });
}

#[test]
fn classic_faults() {
    on_both(&lava().classic(), async |world| {
        let entry = |entry| json!({ "responses": { "health": entry } });
        let error = |code, message| json!({ "jsonrpc": "2.0", "id": 7, "error": { "code": code, "message": message } });
        let result = |result| json!({ "jsonrpc": "2.0", "id": 7, "result": result });
        let cases = [
            (json!({ "mode": "rate_limit" }), 429, error(429, "Too many requests")),
            (json!({ "mode": "error" }), 200, error(-32000, "Internal error")),
            (json!({ "mode": "error", "http_status": 502, "error_message": "x" }), 502, error(-32000, "x")),
            (entry(json!({ "mode": "rate_limit" })), 429, error(429, "Too many requests")),
            (entry(json!({ "body": { "a": 1 }, "status": 202 })), 202, result(json!({ "a": 1 }))),
            (entry(json!({ "result": { "a": 1 } })), 200, result(json!({}))),
            (entry(json!({ "error": { "code": 1, "message": "x" } })), 200, error(1, "x")),
            (
                entry(json!({ "error": { "code": 1, "message": "x" }, "body": {}, "status": 409, "http_status": 502 })),
                409,
                error(1, "x"),
            ),
            (
                json!({ "responses": { "default": { "body": { "a": 1 }, "http_status": 202 } } }),
                202,
                result(json!({ "a": 1 })),
            ),
            (entry(json!({ "error_stub": "method_not_found" })), 200, error(-32601, "Method not found")),
            (entry(json!({ "error_stub": "internal" })), 200, error(-32603, "Internal error")),
            (json!({ "corruption_mode": "wrong_type" }), 200, json!({ "jsonrpc": 12345, "id": 7, "result": {} })),
        ];
        for (fields, status, body) in cases {
            world.lift(NODE).await.unwrap();
            set(&world, NODE, fields).await;
            let reply = post(&world, NODE, &rpc(7, "health", json!({}))).await;
            assert_eq!((reply.status, reply.json()), (status, body));
        }
        set(&world, NODE, json!({ "corruption_mode": "missing_field", "missing_field": "result.sync_info" })).await;
        let status = get(&world, "/status").await.json();
        assert!(status["result"].get("sync_info").is_none() && status["result"]["node_info"].is_object());

        let call = raw_post(r#"{"method":"health","id":1}"#);
        let exchange = async |fields| {
            set(&world, NODE, fields).await;
            read_to_end(send(&world, &world.url(NODE).unwrap(), &call).await).await
        };
        assert_eq!(exchange(json!({ "mode": "hang", "hang_ms": 20 })).await, "");
        assert!(
            exchange(json!({ "mode": "drop_connection", "drop_at": "mid_body" }))
                .await
                .ends_with("\r\n{\"jsonrpc\":\"2.0\",")
        );
        let down = exchange(json!({ "mode": "down" })).await;
        assert!(down.contains(" 503 ") && down.ends_with("\r\n\r\n"));
        assert_eq!(last_row(&world), json!(["*", null, "down"]));
    });
}

#[test]
fn by_default_it_answers_as_cometbft() {
    on_both(&lava(), async |world| {
        let by_url = get(&world, "/block?height=%227%22").await.json();
        let batch =
            post(&world, NODE, &json!([rpc(1, "block", json!(["7"])), rpc(2, "nothing", json!([]))])).await.json();
        assert_eq!((&by_url["id"], &by_url["result"]), (&json!(-1), &batch[0]["result"]));
        assert_eq!(batch[1]["error"], json!({ "code": -32601, "message": "Method not found" }));

        let above = get(&world, "/block?height=5000001").await;
        let why = "height 5000001 must be less than or equal to the current blockchain height 5000000";
        assert_eq!((above.status, &above.json()["error"]["data"]), (500, &json!(why)));
        assert_eq!(post(&world, NODE, &rpc(1, "block", json!(["5000001"]))).await.status, 200);
    });
}

#[test]
fn a_subscriber_hears_each_block_until_it_leaves_or_falls_behind() {
    on_both(&lava(), async |world| {
        let (mut socket, query) = (open(&world, NODE).await, json!({ "query": "tm.event='NewBlock'" }));
        assert_eq!(call(&mut socket, "subscribe", query.clone()).await, json!({}));
        world.advance_blocks("lava", 1).await.unwrap();
        let push = next(&mut socket).await;
        assert_eq!((&push["id"], &push["result"]["events"]), (&json!(1), &json!({ "tm.event": ["NewBlock"] })));
        assert_eq!(push["result"]["data"]["value"]["block"], call(&mut socket, "block", json!([])).await["block"]);

        assert_eq!(call(&mut socket, "unsubscribe", query.clone()).await, json!({}));
        world.advance_blocks("lava", 1).await.unwrap();
        assert_eq!(call(&mut socket, "subscribe", query).await, json!({}));

        set(&world, NODE, json!({ "push_buffer": 1 })).await;
        world.advance_blocks("lava", 3).await.unwrap();
        assert_eq!(next(&mut socket).await["result"]["data"]["value"]["block"]["header"]["height"], "5000003");
        let why = "subscription was cancelled (reason: client is not pulling messages fast enough)";
        assert_eq!(next(&mut socket).await["error"], json!({ "code": -32000, "message": "Server error", "data": why }));
    });
}
