//! The control API's routes and conventions.

use chainsim::{Scenario, ServeOptions, Value, World, json};

use crate::support::{control, eth, get, ms, on_both, post, request, rpc, secs, set};

const TWO_POOLS: &str = "
chains:
  eth: { kind: eth }
  side/a: { kind: eth, start: 10, block_time: 1s }
  side/b: { kind: eth, start: 20 }
  shadow: { kind: eth, follows: eth }
pools:
  eth: { chain: eth, providers: 2, backups: 1, groups: [4] }
  side-pool: { chain: side/a, providers: 1, ports: [[20001, 20002]] }";

async fn call(world: &World, provider: &str, id: impl Into<Value>, method: &str) {
    post(world, provider, &rpc(id, method, json!([]))).await;
}

/// One key of each row that a query finds.
async fn column(world: &World, query: &str, key: &str) -> Value {
    get(world, &format!("/history?{query}")).await["history"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row[key].clone())
        .collect()
}

#[test]
fn conventions_hold_in_both_transports() {
    on_both(&eth(1).classic(), async |world| {
        let ask = async |verb, path: &str, body: &'static str| {
            request(&world, verb, &(world.control_url() + path), &[], body).await
        };
        let health = ask("GET", "/health", "").await;
        assert_eq!((&*health.body, health.header("content-type")), (r#"{"status": "ok"}"#, "application/json"));
        for (verb, path) in [("GET", "/nowhere"), ("GET", "/reset"), ("POST", "/health")] {
            let reply = ask(verb, path, "").await;
            assert_eq!((reply.status, &*reply.body), (404, r#"{"error": "unknown path"}"#));
        }
        for (verb, body, status) in [
            ("PUT", "", 501),
            ("POST", "{", 400),
            ("POST", "[]", 400),
            ("POST", "", 200),
            ("POST", "\u{feff}{}\r\n", 200),
        ] {
            assert_eq!(ask(verb, "/reset", body).await.status, status, "{verb} {body}");
        }
    });
}

#[test]
fn a_web_page_of_another_origin_is_refused() {
    let world = eth(1).serve().unwrap();
    world.block_on(async {
        let own = world.control_url();
        let cases: [(&[(&str, &str)], u16); 7] = [
            (&[("origin", "https://example.org")], 403),
            (&[("origin", "null")], 403),
            (&[("origin", "http://127.0.0.1:1")], 403),
            (&[("sec-fetch-site", "cross-site")], 403),
            (&[("origin", "http://rebound.example.org"), ("host", "rebound.example.org")], 403),
            (&[("host", "localhost:1")], 200),
            (&[("origin", &own), ("sec-fetch-site", "same-origin")], 200),
        ];
        for (headers, status) in cases {
            let head = world.head("eth").unwrap();
            assert_eq!(
                request(&world, "POST", &format!("{own}/advance"), headers, r#"{"blocks":1}"#).await.status,
                status,
                "{headers:?}"
            );
            assert_eq!(world.head("eth").unwrap() - head, u64::from(status == 200));
        }
    });
}

#[test]
fn a_scenario_is_a_partial_update_that_can_be_read_and_posted_back() {
    eth(1).simulate(async |world| {
        let healthy = get(&world, "/scenario").await;
        let block = json!({ "mode": "error", "responses": { "eth_call": { "result": 1 } } });
        let reply = control(&world, "/scenario", json!({ "providers": { "eth:1": block }, "note": 1 })).await;
        assert_eq!(reply.json(), json!({ "status": "ok", "applied": { "eth:1": { "mode": "error" } } }));
        set(&world, "eth:1", json!({ "latency_ms": 5 })).await;
        let stored = &get(&world, "/scenario").await["providers"]["eth:1"];
        assert_eq!(
            json!([stored["mode"], stored["latency_ms"], stored["responses"]]),
            json!(["error", 5, block["responses"]])
        );
        assert_eq!(control(&world, "/scenario", healthy.clone()).await.status, 200);
        assert_eq!(get(&world, "/scenario").await, healthy);
    });
}

#[test]
fn classic_shows_the_old_fields_alone() {
    eth(1).classic().simulate(async |world| {
        set(&world, "eth:1", json!({ "responses": { "a": {} } })).await;
        let expected = json!({
            "mode": "success", "latency_ms": 0, "error_probability": 0.0, "error_code": -32000, "error_message": "Internal error",
            "http_status": 200, "rate_limit_style": "status", "error_body": null, "unreadable_reply": null, "corruption_mode": null,
            "rate_limit_body": "Rate limit exceeded. Reduce your request rate, or use an API key for a higher limit.",
            "missing_field": null, "blocks_behind": 0, "fail_first_n": 0, "then_mode": "success", "drop_at": "before_headers",
            "pause_at": null, "pause_ms": 0, "transports": null, "ports": null, "logs_indexed_up_to": null, "logs_lag_mode": "empty",
            "name": "EthPrimaryProvider1",
        });
        assert_eq!(get(&world, "/scenario").await["providers"]["eth:1"], expected);
    });
}

#[test]
fn topology_and_providers_describe_the_pools() {
    Scenario::parse(TWO_POOLS).unwrap().simulate(async |world| {
        let endpoint = |port| json!({ "interface": "jsonrpc", "transport": "http", "port": port });
        let side = json!({ "chain": "side", "providers": { "1": [endpoint(20001), endpoint(20002)] }, "names": { "1": "SidePoolPrimaryProvider1" } });
        assert_eq!(get(&world, "/topology").await["topology"]["side-pool"], side);
        let keys = async |query: &str| get(&world, &format!("/providers?{query}")).await["providers"].as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ");
        for (query, found) in [("pid=1", "eth:1 side-pool:1"), ("is_backup=true", "eth:2"), ("pool=eth&is_backup=no", "eth:1"), ("name=ethbackupprovider2&pid=", "eth:2"), ("pid=9", "")] {
            assert_eq!(keys(query).await, found, "{query}");
        }
        assert_eq!(get(&world, "/providers").await["providers"]["eth:1"]["group_label"], "voting-group-4");
        assert_eq!(request(&world, "GET", &(world.control_url() + "/providers?pool=x"), &[], "").await.status, 400);
    });
}

#[test]
fn advance_moves_reads_and_refuses() {
    Scenario::parse(TWO_POOLS).unwrap().simulate(async |world| {
        let advance = async |body| control(&world, "/advance", body).await;
        let moved = json!({ "status": "ok", "chain": "eth", "head_name": "default", "heads": { "default": 20_000_005 }, "head": 20_000_005 });
        assert_eq!(advance(json!({ "blocks": 5 })).await.json(), moved);
        assert_eq!(world.head("shadow").unwrap(), 20_000_005);
        let read = json!({ "status": "ok", "chain": "side", "head_name": null, "heads": { "a": 10, "b": 20 }, "head": null });
        assert_eq!(advance(json!({ "chain": "side", "blocks": 0 })).await.json(), read);
        advance(json!({ "chain": "side", "head": "b", "per_second": 0.5 })).await;
        world.advance_time(secs(10)).await.unwrap();
        assert_eq!(advance(json!({ "chain": "side", "head": "b", "per_second": 0 })).await.json()["head"], 25);
        world.advance_time(secs(10)).await.unwrap();
        assert_eq!(advance(json!({ "pool": "side-pool" })).await.json()["heads"], json!({ "a": 30, "b": 25 }));
        let refused = [
            (json!({ "chain": "side", "per_second": 0 }), "a, b"),
            (json!({ "chain": "side", "head": "c" }), "no head 'c'"),
            (json!({ "chain": "shadow" }), "no advanceable head"),
            (json!({ "chain": "doge" }), "no chain"),
            (json!({ "chain": "eth", "pool": "side-pool" }), "serves chain 'side/a'"),
(json!({ "chain": 5 }), "chain must be a string"),
            (json!({ "blocks": -1 }), "blocks"),
            (json!({ "blocks": u64::MAX }), "blocks"),
            (json!({ "per_second": -1 }), "per_second"),
        ];
        for (body, words) in refused {
            let reply = advance(body).await;
            assert!(reply.status == 400 && reply.body.contains(words), "{reply:?}");
        }
    });
}

#[test]
fn each_reset_restores_its_own_part_of_its_own_pool() {
    Scenario::parse(TWO_POOLS).unwrap().simulate(async |world| {
        let routes = [("/reset", "scenario reset", true, false), ("/history/clear", "history cleared", false, true), ("/reset/all", "scenario reset and history cleared", true, true)];
        for (path, status, restores, clears) in routes {
            for provider in ["eth:1", "side-pool:1"] {
                set(&world, provider, json!({ "mode": "error" })).await;
                call(&world, provider, 1, "eth_chainId").await;
            }
            world.advance_blocks("eth", 1).await.unwrap();
            for refused in [json!({ "pool": 5 }), json!({ "pol": "eth" })] {
 assert_eq!(control(&world, path, refused).await.status, 400);
}
            let chains = Vec::from_iter(restores.then_some("eth"));
            let reply = json!({ "status": status, "pool": "eth", "providers": ["eth:1", "eth:2"], "chains": chains, "caches": [], "resp_proxies": [] });
            assert_eq!(control(&world, path, json!({ "pool": "eth" })).await.json(), reply);
            let (providers, stats) = (&get(&world, "/scenario").await["providers"], &get(&world, "/stats").await["providers"]);
            assert_eq!([providers["eth:1"]["mode"] == "success", world.head("eth").unwrap() == 20_000_000], [restores; 2]);
            assert_eq!(stats["eth:1"]["total_calls"] == 0, clears);
            assert!(providers["side-pool:1"]["mode"] == "error" && stats["side-pool:1"]["total_calls"] != 0);
        }
        world.advance_time(secs(60)).await.unwrap();
        control(&world, "/reset", json!({})).await;
        world.advance_time(secs(3)).await.unwrap();
        assert_eq!(world.head("side/a").unwrap(), 13);
    });
}

#[test]
fn a_history_row_says_what_the_provider_received() {
    eth(1).simulate(async |world| {
        world.set("eth:1", chainsim::Fault::new().latency(ms(7))).await.unwrap();
        let body = rpc("a", "eth_getBalance", json!(["0x0000000000000000000000000000000000000000", "latest"]));
        request(&world, "POST", &world.url("eth:1").unwrap(), &[("lava-guid", "9")], body.to_string()).await;
        let expected = json!({
            "ts": 1_704_067_200.003, "time": "2024-01-01 00:00:00.003 UTC", "pool": "eth", "pid": "1", "name": "EthPrimaryProvider1",
            "interface": "jsonrpc", "transport": "http", "port": 18545, "method": "eth_getBalance", "request_id": "a",
            "params": body["params"], "status": "success", "causes": ["latency_ms"], "latency_ms": 7,
            "headers": { "lava-guid": "9", "host": "eth-1:18545", "content-length": "117" },
            "lava_headers": { "lava-guid": "9" }, "router_headers": {}, "deadline_remaining_ms": null, "grpc_status": null,
            "body_len": null, "body_sha256": null, "path": null, "call_order": 1, "correlation_group": 1,
        });
        assert_eq!(get(&world, "/history").await, json!({ "count": 1, "history": [expected] }));
        set(&world, "eth:1", json!({ "mode": "down" })).await;
        call(&world, "eth:1", 4, "eth_chainId").await;
        let row = &world.history(&[("last", "1")]).unwrap()[0];
        assert_eq!(json!([row["method"], row["request_id"], row["latency_ms"], row["sent_method"], row["sent_id"]]), json!(["*", null, 0, "eth_chainId", 4]));
    });
}

#[test]
fn history_filters_number_and_correlate() {
    eth(2).simulate(async |world| {
        call(&world, "eth:1", 7, "eth_chainId").await;
        call(&world, "eth:2", "7", "eth_chainId").await;
        call(&world, "eth:2", 7, "eth_chainId").await;
        world.advance_time(ms(40)).await.unwrap();
        call(&world, "eth:1", 7, "eth_chainId").await;
        request(
            &world,
            "POST",
            &world.url("eth:1").unwrap(),
            &[("lava-guid", "x")],
            rpc(8, "nope", json!([])).to_string(),
        )
        .await;
        assert_eq!(column(&world, "", "correlation_group").await, json!([1, 2, 1, 3, 4]));
        assert_eq!(column(&world, "last=3&max=2", "call_order").await, json!([4, 5]));
        let counts = [
            ("pid=2", 2),
            ("pid=2&pid=1", 2),
            ("pid=", 5),
            ("pool=none", 0),
            ("request_id=7", 4),
            ("status=error&method=nope", 1),
            ("transport=ws", 0),
            ("interface=jsonrpc", 5),
            ("lava_header_Lava-GUID=x", 1),
            ("lava_header_lava_guid=x", 0),
            ("from=1704067200.007&to=1704067200.011", 2),
            ("from=soon", 5),
            ("last=-1", 0),
            ("last=x", 5),
            ("body_len=5", 0),
        ];
        for (query, count) in counts {
            assert_eq!(get(&world, &format!("/history?{query}")).await["count"], count, "{query}");
        }
        assert!(
            get(&world, "/history?staus=error").await["warnings"][0]
                .as_str()
                .unwrap()
                .contains("did you mean 'status'")
        );
        for query in ["max=-1", "max=x", "body_len=x"] {
            assert_eq!(
                request(&world, "GET", &format!("{}/history?{query}", world.control_url()), &[], "").await.status,
                400
            );
        }
    });
}

#[test]
fn the_ring_is_bounded_in_rows_and_bytes_and_the_counters_are_not() {
    let world = eth(1).serve_with(&ServeOptions { history_max: 3, ..ServeOptions::default() }).unwrap();
    world.block_on(async {
        for id in 1..=5 {
            call(&world, "eth:1", id, "eth_chainId").await;
        }
        post(&world, "eth:1", &rpc(6, "eth_chainId", json!(["x".repeat(100_000)]))).await;
        assert_eq!(column(&world, "", "request_id").await, json!([4, 5, 6]));
        assert_eq!(column(&world, "last=1", "params").await, json!([null]));
        call(&world, "eth:1", 7, &"x".repeat(100_000)).await;
        assert_eq!(column(&world, "last=1", "method").await, json!(["x".repeat(256)]));
        let stats = &get(&world, "/stats").await["providers"]["eth:1"];
        assert_eq!(json!([stats["total_calls"], stats["history_entries"]]), json!([7, 3]));
    });
}
