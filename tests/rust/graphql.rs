//! The GraphQL surface under `--classic`, on both transports: its payloads, refusals, faults and history rows.

use chainsim::{Scenario, Value, World, json};
use sha2::{Digest, Sha256};

use crate::support::{Reply, control, get, ms, on_both, post, raw_post, read_to_end, request, send, set};

const MAINNET: &str = "4btiuiMPvEENsttpZC7CZ53DruC3MAgfznDbASZ7DR6S";
const HEAD: u64 = 200_000_000;
/// Base58 of BLAKE2b-256, from Python's hashlib: of checkpoint 5, of 4, of 5 with the salt `x`, and of the bytes `abc`.
const DIGESTS: [&str; 4] = [
    "45ThrQEzAbEio6WEZ8RfehaE953yKWSPDUGMFwbiYkWU",
    "3cdp1v7YJrxvP9piZAFidspfreRSbHDQnmaqYN1WKuDL",
    "7DQXxnD67bFRAdRjL4f69Pao6pxuNFF7SzvR9UQGbhFa",
    "Fb2NEZzK1QmtF2YbGDUB8t6UbChvfgQEyL3iPXYNNjRu",
];
const EXECUTE: &str = r#"mutation { executeTransaction(transactionDataBcs: "YWJj") { effects { status digest transaction { digest } } } }"#;

fn classic(test: impl AsyncFn(World)) {
    on_both(&Scenario::pool("sui", 2).unwrap().classic(), test);
}

async fn ask(world: &World, query: &str) -> Reply {
    post(world, "sui:1", &json!({ "query": query })).await
}

async fn data(world: &World, query: &str) -> Value {
    world.call("sui:1", query, Value::Null).await.unwrap()
}

async fn send_text(world: &World, body: &str) -> Reply {
    request(world, "POST", &world.url("sui:1").unwrap(), &[], body.to_string()).await
}

/// Sets these fields, and no others.
async fn only(world: &World, fields: Value) {
    world.lift_all().await.unwrap();
    set(world, "sui:1", fields).await;
}

fn last_row(world: &World) -> Value {
    world.history(&[]).unwrap().pop().unwrap()
}

fn logged(world: &World) -> Value {
    let row = last_row(world);
    json!([row["method"], row["status"]])
}

fn failed(message: &str, code: &str) -> Value {
    json!({ "data": null, "errors": [{ "message": message, "extensions": { "code": code } }] })
}

fn nested(depth: usize) -> String {
    "{a".repeat(depth) + &"}".repeat(depth)
}

#[test]
fn each_root_has_its_payload() {
    classic(async |world| {
        assert_eq!(
            ask(&world, "{ chainIdentifier }").await.body,
            format!(r#"{{"data": {{"chainIdentifier": "{MAINNET}"}}}}"#)
        );
        let rows = [
            (
                "{ serviceConfig { availableRange { first { sequenceNumber } last { sequenceNumber } } } }",
                json!({ "serviceConfig": { "availableRange": { "first": { "sequenceNumber": 0 }, "last": { "sequenceNumber": HEAD } } } }),
            ),
            (
                "{ checkpoint(sequenceNumber: 5) { sequenceNumber digest previousCheckpointDigest epoch { epochId } } }",
                json!({ "checkpoint": { "sequenceNumber": 5, "digest": DIGESTS[0], "previousCheckpointDigest": DIGESTS[1], "epoch": { "epochId": 1286 } } }),
            ),
            ("{ checkpoint { sequenceNumber } }", json!({ "checkpoint": { "sequenceNumber": HEAD } })),
            (
                r#"{ checkpoint(sequenceNumber: "0") { previousCheckpointDigest } }"#,
                json!({ "checkpoint": { "previousCheckpointDigest": null } }),
            ),
            ("{ checkpoint(sequenceNumber: 200000001) { digest } }", json!({ "checkpoint": null })),
            ("{ checkpoint(sequenceNumber: -1) { digest } }", json!({ "checkpoint": null })),
            (
                "{ epoch { epochId referenceGasPrice } }",
                json!({ "epoch": { "epochId": 1286, "referenceGasPrice": "1000" } }),
            ),
            (
                r#"{ transaction(digest: "any") { digest effects { status checkpoint { sequenceNumber } } } }"#,
                json!({ "transaction": { "digest": "any", "effects": { "status": "SUCCESS", "checkpoint": { "sequenceNumber": HEAD } } } }),
            ),
            (
                EXECUTE,
                json!({ "executeTransaction": { "effects": { "status": "SUCCESS", "digest": DIGESTS[3], "transaction": { "digest": DIGESTS[3] } } } }),
            ),
            (
                "{ __typename nope epoch { nope } }",
                json!({ "__typename": "Query", "nope": null, "epoch": { "nope": null } }),
            ),
        ];
        for (query, expected) in rows {
            assert_eq!(data(&world, query).await, expected, "{query}");
        }
        let bad =
            ask(&world, r#"mutation { sent: executeTransaction(transactionDataBcs: "!") { effects { status } } }"#)
                .await;
        let error = json!({ "message": "Invalid value for argument", "extensions": { "code": "BAD_USER_INPUT" }, "path": ["sent"] });
        assert_eq!(bad.json(), json!({ "data": { "sent": null }, "errors": [error] }));
    });
}

#[test]
fn aliases_fragments_defaults_and_directives_are_honoured() {
    let query = "query Other { nope }
        query Wanted($n: UInt53 = 5, $hide: Boolean!, $request_id: String) {
            old: checkpoint(sequenceNumber: $n) { ...Number digest @skip(if: $hide) }
            ... on Query { epoch { id: epochId } chainIdentifier @include(if: false) }
            epoch { referenceGasPrice }
        }
        fragment Number on Checkpoint { sequenceNumber }";
    classic(async |world| {
        let body =
            json!({ "query": query, "operationName": "Wanted", "variables": { "hide": true, "request_id": "r-1" } });
        let body = body.to_string();
        let reply = request(&world, "POST", &(world.url("sui:1").unwrap() + "/any/path"), &[], body.clone()).await;
        let expected = json!({ "old": { "sequenceNumber": 5 }, "epoch": { "id": 1286, "referenceGasPrice": "1000" } });
        assert_eq!(reply.json(), json!({ "data": expected }));
        let row = last_row(&world);
        let hash: String = Sha256::digest(&body).iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(
            json!([
                row["method"],
                row["request_id"],
                row["path"],
                row["body_len"],
                row["body_sha256"],
                row["interface"]
            ]),
            json!(["checkpoint&epoch&epoch", "r-1", "/any/path", body.len(), hash, "graphql"])
        );
    });
}

#[test]
fn quirks_and_lag_change_one_provider() {
    classic(async |world| {
        only(&world, json!({ "chain_id": "other", "digest_salt": "x", "blocks_behind": 10 })).await;
        let query = "{ chainIdentifier tip: checkpoint { sequenceNumber } checkpoint(sequenceNumber: 5) { digest } }";
        let expected = |id, tip, digest| json!({ "chainIdentifier": id, "tip": { "sequenceNumber": tip }, "checkpoint": { "digest": digest } });
        assert_eq!(data(&world, query).await, expected("other", HEAD - 10, DIGESTS[2]));
        assert_eq!(world.call("sui:2", query, Value::Null).await.unwrap(), expected(MAINNET, HEAD, DIGESTS[0]));
        for (behind, tip) in [(i64::MAX, 0u64), (i64::MIN, (1 << 53) - 1)] {
            only(&world, json!({ "blocks_behind": behind })).await;
            assert_eq!(data(&world, query).await["tip"]["sequenceNumber"], tip);
        }
        let refused = control(&world, "/scenario", json!({ "providers": { "sui:1": { "chain_id": "" } } })).await;
        assert!(refused.status == 400 && refused.body.contains("chain_id"), "{refused:?}");
    });
}

#[test]
fn an_index_lag_hides_a_transaction_until_this_provider_has_had_it_that_long() {
    classic(async |world| {
        let query = format!(r#"{{ transaction(digest: "{}") {{ digest }} }}"#, DIGESTS[3]);
        let found = async |provider, lag_ms: u64| {
            set(&world, provider, json!({ "transaction_index_lag_ms": lag_ms })).await;
            !world.call(provider, &query, Value::Null).await.unwrap()["transaction"].is_null()
        };
        assert!(!found("sui:1", 20).await);
        data(&world, EXECUTE).await;
        world.advance_time(ms(21)).await.unwrap();
        assert_eq!(
            [found("sui:1", 60_000).await, found("sui:1", 20).await, found("sui:2", 20).await],
            [false, true, false]
        );
        control(&world, "/reset", json!({})).await;
        assert!(!found("sui:1", 20).await);
    });
}

#[test]
fn unreadable_requests_are_refused_ahead_of_every_mode_but_down() {
    let query = |text: &str| json!({ "query": text }).to_string();
    let (parse, validation) = (Some("GRAPHQL_PARSE_FAILED"), Some("GRAPHQL_VALIDATION_FAILED"));
    let texts = [
        ("", r#"InvalidRequest(Error("EOF while parsing a value", line: 1, column: 0))"#),
        ("{not json", "InvalidRequest(Error("),
        ("7", "InvalidRequest(Error("),
        (r#"{"query": 1}"#, "InvalidRequest(Error("),
        (r#"{"query": "{a}", "variables": []}"#, "InvalidRequest(Error("),
        (r#"{"query": "{a}", "operationName": 1}"#, "InvalidRequest(Error("),
        (r#"[{"query": "{a}"}]"#, "UnsupportedBatch"),
    ];
    let errors = [
        ("{}".into(), parse, "expected executable_definition"),
        (query("{ a"), parse, "expected"),
        (query("fragment F on Query { a }"), parse, "does not contain an operation"),
        (query("{ ...F } fragment F on Query { ...F }"), parse, "recursion depth"),
        (query(&nested(33)), parse, "recursion depth"),
        (query("{ ...F }"), validation, r#"Unknown fragment: "F""#),
        (query(&format!("{{{}}}", "a ".repeat(301))), validation, "Query has over 300 nodes"),
        (query("query A { a } query B { a }"), None, "Operation name required"),
        (r#"{"query": "{a}", "operationName": "B"}"#.into(), None, r#"Unknown operation named "B""#),
    ];
    classic(async |world| {
        assert_eq!(data(&world, &nested(32)).await, json!({ "a": null }));
        assert_eq!(data(&world, &format!("{{{}}}", "a ".repeat(300))).await, json!({ "a": null }));
        only(&world, json!({ "mode": "hang", "corruption_mode": "empty_response" })).await;
        for (body, start) in texts {
            let reply = send_text(&world, body).await;
            assert!(reply.status == 400 && reply.body.starts_with(start), "{body}: {reply:?}");
            assert!(reply.header("content-type").starts_with("text/plain"));
            assert_eq!(logged(&world), json!(["unknown", "error"]));
        }
        for (body, code, message) in &errors {
            let reply = send_text(&world, body).await;
            let (status, reply) = (reply.status, reply.json());
            let error = &reply["errors"][0];
            assert_eq!((status, reply.get("data")), (200, Some(&Value::Null)), "{body}");
            assert_eq!(error.get("extensions").cloned(), code.map(|code| json!({ "code": code })), "{body}");
            assert!(error["message"].as_str().unwrap().contains(message), "{error}");
            assert_eq!(
                (logged(&world), &last_row(&world)["body_len"]),
                (json!(["unknown", "error"]), &json!(body.len()))
            );
        }
        for (chosen, sent) in [(json!("no"), "no"), (json!({ "a": 1 }), r#"{"a": 1}"#), (Value::Null, "")] {
            set(&world, "sui:1", json!({ "unreadable_reply": { "status": 418, "body": chosen } })).await;
            for body in ["[]", "{}"] {
                let reply = send_text(&world, body).await;
                assert_eq!((reply.status, reply.body.as_str()), (418, sent));
            }
        }
        only(&world, json!({ "mode": "down" })).await;
        assert_eq!(send_text(&world, "[]").await.status, 503);
    });
}

#[test]
fn deep_and_huge_documents_are_refused() {
    let doubling: String = (0..30).map(|n| format!("fragment F{n} on Query {{ ...F{0} ...F{0} }}", n + 1)).collect();
    let chained: String = (0..3000).map(|n| format!("fragment F{n} on Query {{ ...F{} }}", n + 1)).collect();
    let documents = [
        (nested(100_000), "recursion depth"),
        (format!("{{ a(b: {}) }}", "[".repeat(100_000)), "recursion depth"),
        (format!("{{ a(b: {}) }}", "{c:".repeat(100_000)), "recursion depth"),
        (format!("query($a: {}) {{ a }}", "[".repeat(100_000)), "recursion depth"),
        (format!("{{ ...F0 }} {chained}"), "recursion depth"),
        (format!("{{ ...F0 }} {doubling} fragment F30 on Query {{ a }}"), "over 300 nodes"),
        (format!("{{ {} }}", "a ".repeat(30_000)), "over 50000 tokens"),
        (format!("{{ a }} #{}", "x".repeat(1 << 20)), "over 1048576 bytes"),
    ];
    let world = Scenario::pool("sui", 1).unwrap().serve().unwrap();
    world.block_on(async {
        for (document, why) in documents {
            let reply = ask(&world, &document).await;
            assert!(reply.body.contains(why), "{why}: {reply:?}");
        }
        let variables = format!(r#"{{"query": "{{a}}", "variables": {{"a": {}"#, "[".repeat(100_000));
        assert!(send_text(&world, &variables).await.body.contains("recursion limit exceeded"));
    });
}

#[test]
fn errors_and_rate_limits_have_graphql_shapes() {
    let limit = "Rate limit exceeded. Reduce your request rate, or use an API key for a higher limit.";
    let rows = [
        (json!({ "mode": "error" }), 200, failed("Internal error", "INTERNAL_SERVER_ERROR")),
        (
            json!({ "mode": "error", "error_code": "MINE", "error_message": "no", "http_status": 502 }),
            502,
            failed("no", "MINE"),
        ),
        (
            json!({ "mode": "error", "error_code": "" }),
            200,
            json!({ "data": null, "errors": [{ "message": "Internal error" }] }),
        ),
        (json!({ "mode": "error", "error_body": [1], "http_status": 500 }), 500, json!([1])),
        (json!({ "mode": "error", "error_body": "<html>" }), 200, json!("<html>")),
        (json!({ "mode": "rate_limit" }), 429, json!(limit)),
        (json!({ "mode": "rate_limit", "rate_limit_style": "body" }), 200, failed(limit, "RESOURCE_EXHAUSTED")),
    ];
    classic(async |world| {
        for (fields, status, body) in &rows {
            only(&world, fields.clone()).await;
            let reply = ask(&world, "{ epoch { epochId } }").await;
            let is_text = reply.header("content-type").starts_with("text/plain");
            assert_eq!((reply.status, &if is_text { json!(reply.body) } else { reply.json() }), (*status, body));
            assert_eq!(logged(&world), json!(["epoch", fields["mode"]]));
        }
    });
}

#[test]
fn connection_faults_send_what_they_promise() {
    classic(async |world| {
        let exchange = async |fields: Value| {
            only(&world, fields).await;
            let text = raw_post(r#"{"query": "{ epoch { epochId } }", "variables": {"request_id": 7}}"#);
            read_to_end(send(&world, &world.url("sui:1").unwrap(), &text).await).await
        };
        let down = exchange(json!({ "mode": "down" })).await;
        assert!(down.contains(" 503 ") && down.ends_with("\r\n\r\n"), "{down}");
        assert_eq!((logged(&world), &last_row(&world)["request_id"]), (json!(["*", "down"]), &Value::Null));

        let before = world.now();
        assert_eq!(exchange(json!({ "mode": "hang", "hang_ms": 50 })).await, "");
        assert!(world.now() - before >= ms(50));
        assert_eq!((logged(&world), &last_row(&world)["request_id"]), (json!(["epoch", "hang"]), &json!(7)));

        assert_eq!(exchange(json!({ "mode": "drop_connection" })).await, "");
        for (at, sent) in [("after_headers", ""), ("mid_body", r#"{"data":"#)] {
            let cut = exchange(json!({ "mode": "drop_connection", "drop_at": at })).await;
            let (head, body) = cut.split_once("\r\n\r\n").unwrap();
            assert!(head.contains(" 200 ") && head.contains("Content-Length: 100") && body == sent, "{cut}");
        }
        let paused = exchange(json!({ "pause_at": "mid_body", "pause_ms": 20, "latency_ms": 5 })).await;
        assert!(paused.ends_with(r#"{"data": {"epoch": {"epochId": 1286}}}"#), "{paused}");

        only(&world, json!({ "mode": "port_closed" })).await;
        assert!(world.connect(&world.url("sui:1").unwrap()).await.is_err());
    });
}

#[test]
fn corruption_reads_dotted_paths() {
    let rows = [
        ("missing_field", json!("data.epoch.epochId"), r#"{"data": {"epoch": {}}}"#),
        ("wrong_type", Value::Null, r#"{"data": "wrong_type_value"}"#),
        ("wrong_type", json!("data"), r#"{"data": "wrong_type_value"}"#),
        ("truncated", Value::Null, r#"{"data": {"epoch": {"epochId"#),
        ("invalid_json", Value::Null, "}{ {{ not valid json"),
        ("empty_response", Value::Null, ""),
        ("null_body", Value::Null, "null"),
    ];
    classic(async |world| {
        for (how, field, body) in &rows {
            only(&world, json!({ "corruption_mode": how, "missing_field": field })).await;
            assert_eq!(ask(&world, "{ epoch { epochId } }").await.body, *body);
        }
    });
}

#[test]
fn responses_are_keyed_by_root() {
    let (lone, pair) = ("{ now: epoch { epochId } }", "{ now: epoch { epochId } chainIdentifier }");
    let timeout =
        json!({ "message": "Request timed out", "extensions": { "code": "REQUEST_TIMEOUT" }, "path": ["now"] });
    let entries = [
        (json!({ "result": { "epochId": 1, "unasked": 2 } }), json!({ "epochId": 1 }), None),
        (json!({ "error": { "message": "no" } }), Value::Null, Some(json!({ "message": "no", "path": ["now"] }))),
        (json!({ "error_stub": "request_timeout" }), Value::Null, Some(timeout.clone())),
        (json!({ "error_stub": "REQUEST_TIMEOUT", "result": 1 }), Value::Null, Some(timeout)),
    ];
    classic(async |world| {
        for (entry, now, error) in &entries {
            only(&world, json!({ "responses": { "epoch": entry } })).await;
            for (query, data) in
                [(lone, json!({ "now": now })), (pair, json!({ "now": now, "chainIdentifier": MAINNET }))]
            {
                let expected =
                    error.as_ref().map_or(json!({ "data": data }), |error| json!({ "data": data, "errors": [error] }));
                assert_eq!(ask(&world, query).await.json(), expected);
                assert_eq!(last_row(&world)["status"], if error.is_some() { "error" } else { "success" });
            }
        }
        let stubs = "BAD_USER_INPUT FEATURE_UNAVAILABLE GRAPHQL_PARSE_FAILED GRAPHQL_VALIDATION_FAILED \
            INTERNAL_SERVER_ERROR REQUEST_TIMEOUT RESOURCE_EXHAUSTED";
        for stub in stubs.split_whitespace() {
            only(&world, json!({ "responses": { "epoch": { "error_stub": stub } } })).await;
            assert_eq!(ask(&world, lone).await.json()["errors"][0]["extensions"]["code"], stub);
        }
        let whole = json!({ "epoch&chainIdentifier": { "body": { "a": 1 }, "status": 202 }, "epoch": { "mode": "rate_limit" } });
        only(&world, json!({ "responses": whole })).await;
        let (canned, limited) = (ask(&world, pair).await, ask(&world, lone).await);
        assert_eq!((canned.status, canned.json(), limited.status), (202, json!({ "a": 1 }), 429));
    });
}

#[test]
fn the_builtin_topology_has_the_sui_pools() {
    Scenario::builtin().classic().simulate(async |world| {
        let pools = get(&world, "/topology").await;
        for (pool, port) in
            [("graphql", 18711), ("failover-graphql", 18714), ("cache-graphql", 18720), ("cv-graphql", 18723)]
        {
            let first = &pools["topology"][format!("sui-{pool}-sim")]["providers"]["1"];
            assert_eq!(*first, json!([{ "interface": "graphql", "transport": "http", "port": port }]));
        }
        assert_eq!(control(&world, "/advance", json!({ "chain": "sui", "blocks": 2 })).await.json()["head"], HEAD + 2);
    });
}
