//! Lava's REST gateway.

use chainsim::{Scenario, Value, World, json};

use crate::support::{Reply, control, on_both, read_to_end, request, send, set};

const NODE: &str = "lava:1";
const LATEST: &str = "/cosmos/base/tendermint/v1beta1/blocks/latest";
const BY_HEIGHT: &str = "/cosmos/base/tendermint/v1beta1/blocks/{height}";
const SIMULATE: &str = "/cosmos/tx/v1beta1/simulate";
const VALIDATORS: &str = "/cosmos/staking/v1beta1/validators";

fn lava() -> Scenario {
    Scenario::pool("lava", 1).unwrap()
}

async fn ask(world: &World, verb: &str, path: &str, headers: &[(&str, &str)], body: &'static str) -> Reply {
    request(world, verb, &(world.url(NODE).unwrap() + path), headers, body).await
}

async fn get(world: &World, path: &str) -> Reply {
    ask(world, "GET", path, &[], "").await
}

/// The reply to `blocks/latest` under these fields alone.
async fn under(world: &World, fields: Value) -> (u16, String) {
    world.lift(NODE).await.unwrap();
    set(world, NODE, fields).await;
    let reply = get(world, LATEST).await;
    (reply.status, reply.body)
}

fn last_row(world: &World) -> Value {
    world.history(&[]).unwrap().pop().unwrap()
}

#[test]
fn classic_has_no_route_that_only_an_override_names() {
    for (scenario, status) in [(lava(), 200), (lava().classic(), 404)] {
        scenario.simulate(async |world| {
            set(&world, NODE, json!({ "responses": [[["GET", "/nowhere"], { "body": {} }]] })).await;
            assert_eq!(get(&world, "/nowhere").await.status, status);
            set(&world, NODE, json!({ "responses": { "default": { "error_stub": "internal" } } })).await;
            assert_eq!(get(&world, "/nowhere").await.status, 500);
        });
    }
}

#[test]
fn classic_payloads() {
    on_both(&lava().classic(), async |world| {
        let base = "/cosmos/base/tendermint/v1beta1";
        set(&world, NODE, json!({ "blocks_behind": 10 })).await;
        let cases = [
            (
                "GET",
                format!("{base}/blocks/latest"),
                json!({
                    "/block_id/hash": "AB".repeat(32),
                    "/block/header/chain_id": "lava-sim",
                    "/block/header/height": "4999990",
                    "/block/header/time": "2024-01-01T00:00:00Z",
                    "/block/header/app_hash": "",
                    "/block/data/txs": [],
                    "/block/last_commit/height": "4999989",
                }),
            ),
            (
                "GET",
                format!("{base}/blocks/99999999/"),
                json!({
                    "/block/header/height": "99999999",
                    "/block/last_commit/height": "99999998",
                }),
            ),
            ("GET", format!("{base}/blocks/soon"), json!({ "/block/header/height": "soon" })),
            (
                "GET",
                format!("{base}/node_info"),
                json!({
                    "/default_node_info/network": "lava-sim",
                    "/default_node_info/moniker": "lava-sim-provider",
                    "/default_node_info/version": "0.38.0",
                    "/default_node_info/other/tx_index": "on",
                    "/application_version/name": "lava",
                    "/application_version/app_name": "lavad",
                    "/application_version/version": "5.0.0",
                }),
            ),
            (
                "GET",
                "/cosmos/bank/v1beta1/balances/anyone?pagination.key=a%3D".into(),
                json!({
                    "/balances": [{ "denom": "ulava", "amount": "1000000" }],
                    "/address": "anyone",
                    "/pagination": { "next_key": null, "total": "1", "inbound_key": "a=" },
                }),
            ),
            (
                "GET",
                VALIDATORS.into(),
                json!({
                    "/validators/0/status": "BOND_STATUS_BONDED",
                    "/validators/0/tokens": "1000000",
                    "/validators/0/description/moniker": "lava-sim-validator",
                    "/pagination/inbound_key": null,
                }),
            ),
            (
                "POST",
                SIMULATE.into(),
                json!({
                    "/gas_info": { "gas_wanted": "200000", "gas_used": "85432" },
                    "/result": { "data": "", "log": "", "events": [], "msg_responses": [] },
                }),
            ),
            (
                "POST",
                "/cosmos/tx/v1beta1/txs".into(),
                json!({
                    "/tx_response/code": 0,
                    "/tx_response/txhash": "EF".repeat(32),
                    "/tx_response/height": "0",
                    "/tx_response/raw_log": "[]",
                }),
            ),
        ];
        for (verb, path, expected) in cases {
            let body = ask(&world, verb, &path, &[], "").await.json();
            for (pointer, value) in expected.as_object().unwrap() {
                assert_eq!(body.pointer(pointer), Some(value), "{path} {pointer}");
            }
        }
        set(&world, NODE, json!({ "blocks_behind": 6_000_000 })).await;
        assert_eq!(get(&world, LATEST).await.json()["block"]["header"]["height"], "0");
    });
}

#[test]
fn classic_routes_and_rows() {
    on_both(&lava().classic(), async |world| {
        for (verb, path) in [("GET", "/cosmos/auth/v1beta1/accounts/a"), ("DELETE", LATEST), ("GET", SIMULATE)] {
            let reply = ask(&world, verb, path, &[], "").await;
            assert_eq!(
                (reply.status, reply.json()),
                (404, json!({ "code": "not_found", "method": verb, "path": path }))
            );
            let row = last_row(&world);
            assert_eq!((&row["method"], &row["status"]), (&json!(format!("{verb} {path}")), &json!("not_found")));
        }
        let (whole, head) = (get(&world, LATEST).await, ask(&world, "HEAD", LATEST, &[], "").await);
        assert_eq!((head.header("content-length"), &*head.body), (&*whole.body.len().to_string(), ""));
        assert_eq!(last_row(&world)["method"], format!("HEAD {LATEST}"));

        ask(&world, "GET", "/cosmos/base/tendermint/v1beta1/blocks/7?request_id=q", &[("X-Request-Id", "h")], "").await;
        let row = last_row(&world);
        assert_eq!(
            [&row["method"], &row["request_id"], &row["body_len"]],
            [&json!(format!("GET {BY_HEIGHT}")), &json!("q"), &Value::Null]
        );
        ask(&world, "POST", SIMULATE, &[("X-Request-Id", "h")], "abc").await;
        let row = last_row(&world);
        assert_eq!((&row["request_id"], &row["body_len"]), (&json!("h"), &json!(3)));
        assert_eq!(row["body_sha256"], "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
        get(&world, LATEST).await;
        assert!(last_row(&world)["request_id"].is_u64());

        set(&world, NODE, json!({ "mode": "down" })).await;
        control(&world, "/history/clear", json!({})).await;
        for (path, status, allow) in
            [(LATEST, 204, "GET, HEAD, OPTIONS"), (SIMULATE, 204, "POST, OPTIONS"), ("/x", 404, "")]
        {
            let reply = ask(&world, "OPTIONS", path, &[], "").await;
            assert_eq!((reply.status, reply.header("allow")), (status, allow));
        }
        assert!(world.history(&[]).unwrap().is_empty());
    });
}

#[test]
fn classic_faults() {
    on_both(&lava().classic(), async |world| {
        let entry = |entry| json!({ "responses": [[["GET", LATEST], entry]] });
        let internal =
            r#"{"error": {"code": 13, "message": "rpc error: code = Internal desc = internal error", "details": []}}"#;
        let missing =
            r#"{"error": {"code": 5, "message": "rpc error: code = NotFound desc = not found", "details": []}}"#;
        let cases = [
            (json!({ "mode": "rate_limit" }), 429, r#"{"code": 429, "message": "Too many requests"}"#, "rate_limit"),
            (json!({ "mode": "error" }), 200, r#"{"code": -32000, "message": "Internal error"}"#, "error"),
            (
                json!({ "mode": "error", "http_status": 502, "error_code": 2 }),
                502,
                r#"{"code": 2, "message": "Internal error"}"#,
                "error",
            ),
            (entry(json!({ "body": { "a": 1 } })), 200, r#"{"a": 1}"#, "success"),
            (entry(json!({ "body": [], "http_status": 400, "status": 201 })), 400, "[]", "error"),
            (entry(json!({ "error": { "code": 9 }, "status": 409 })), 409, r#"{"error": {"code": 9}}"#, "error"),
            (entry(json!({ "error_stub": "internal" })), 500, internal, "error"),
            (entry(json!({ "error_stub": "not_found" })), 500, missing, "error"),
            (entry(json!({ "mode": "down" })), 503, "", "down"),
            (json!({ "mode": "down" }), 503, "", "down"),
        ];
        for (fields, status, body, logged) in cases {
            assert_eq!(under(&world, fields).await, (status, body.into()));
            assert_eq!(last_row(&world)["status"], logged);
        }
        assert_eq!((&last_row(&world)["method"], &last_row(&world)["request_id"]), (&json!("*"), &Value::Null));

        under(&world, entry(json!({ "mode": "rate_limit" }))).await;
        assert_eq!(
            (ask(&world, "HEAD", LATEST, &[], "").await.status, get(&world, VALIDATORS).await.status),
            (429, 200)
        );

        let parsed = |(_, body): (u16, String)| serde_json::from_str::<Value>(&body).unwrap();
        let cut = parsed(
            under(&world, json!({ "corruption_mode": "missing_field", "missing_field": "block.header.height" })).await,
        );
        assert!(cut["block"]["header"].get("height").is_none() && cut["block"]["header"]["chain_id"] == "lava-sim");
        assert_eq!(
            parsed(under(&world, json!({ "corruption_mode": "wrong_type" })).await)["block_id"],
            "wrong_type_value"
        );
    });
}

#[test]
fn hangs_and_drops() {
    on_both(&lava().classic(), async |world| {
        let drop = |at| json!({ "mode": "drop_connection", "drop_at": at });
        let cases = [
            (json!({ "mode": "hang", "hang_ms": 20 }), None),
            (drop("before_headers"), None),
            (drop("after_headers"), Some("")),
            (drop("mid_body"), Some(r#"{"block":"#)),
        ];
        for (fields, body) in cases {
            set(&world, NODE, fields).await;
            let sent =
                send(&world, &world.url(NODE).unwrap(), &format!("GET {LATEST} HTTP/1.1\r\nHost: sim\r\n\r\n")).await;
            let text = read_to_end(sent).await;
            assert_eq!(text.split_once("\r\n\r\n").map(|(_, body)| body), body, "{text}");
            assert_eq!(text.starts_with("HTTP/1.1 200") && text.contains("Content-Length: 100"), body.is_some());
        }
    });
}

#[test]
fn by_default_errors_are_the_gateways() {
    on_both(&lava(), async |world| {
        let error = |reply: Reply| (reply.status, reply.json()["code"].clone());
        assert_eq!(error(get(&world, "/nowhere").await), (501, json!(12)));
        assert_eq!(last_row(&world)["status"], "not_found");
        assert_eq!(error(get(&world, "/cosmos/base/tendermint/v1beta1/blocks/5000001").await), (400, json!(3)));
        assert_eq!(error(get(&world, "/cosmos/base/tendermint/v1beta1/blocks/soon").await), (400, json!(3)));
        assert_eq!(error(get(&world, "/cosmos/bank/v1beta1/balances/anyone").await), (400, json!(3)));
        assert_eq!(error(get(&world, "/cosmos/tx/v1beta1/txs/AB").await), (404, json!(5)));
        for body in ["", "{}", "not json", "[1]"] {
            assert_eq!(error(ask(&world, "POST", SIMULATE, &[], body).await), (400, json!(3)), "{body}");
        }
        assert_eq!(under(&world, json!({ "mode": "error" })).await.0, 500);
        assert_eq!(under(&world, json!({ "mode": "error", "error_code": 14 })).await.0, 503);
        under(&world, json!({ "responses": [[["GET", LATEST], { "error_stub": "not_found" }]] })).await;
        assert_eq!(error(get(&world, LATEST).await), (404, json!(5)));
    });
}

#[test]
fn pages_and_heights() {
    on_both(&lava(), async |world| {
        let first = get(&world, &format!("{VALIDATORS}?pagination.limit=3&pagination.count_total=true")).await;
        assert_eq!(first.header("grpc-metadata-x-cosmos-block-height"), "5000000");
        assert_eq!(first.json()["pagination"], json!({ "next_key": "Aw==", "total": "4" }));
        let path = format!("{VALIDATORS}?pagination.key=Aw%3D%3D");
        let rest = ask(&world, "GET", &path, &[("x-cosmos-block-height", "77")], "").await;
        assert_eq!(rest.header("grpc-metadata-x-cosmos-block-height"), "77");
        assert_eq!(rest.json()["validators"][0]["description"]["moniker"], "validator-4");
        assert_eq!(rest.json()["validators"][0]["commission"]["commission_rates"]["rate"], "0.100000000000000000");
    });
}

#[test]
fn on_rest_a_canned_body_is_behind_the_providers_faults() {
    let pools = "chains: { c: { kind: lava } }\npools: { rest: { chain: c, interface: rest, providers: 1 } }";
    Scenario::parse(pools).unwrap().simulate(async |world| {
        let route = "GET /cosmos/staking/v1beta1/validators";
        set(
            &world,
            "rest:1",
            json!({ "mode": "rate_limit", "fail_first_n": 1, "responses": { route: { "body": {}, "status": 404 } } }),
        )
        .await;
        for (failure, row) in [("429", "rate_limit"), ("404", "not_found")] {
            assert!(world.call("rest:1", route, Value::Null).await.unwrap_err().to_string().contains(failure));
            assert_eq!(world.history(&[("last", "1")]).unwrap()[0]["status"], row);
        }
    });
}
