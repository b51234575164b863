//! One table of faults on HTTP JSON-RPC, with the bytes that each puts on the wire in both transports.

use chainsim::{Value, World, json};

use crate::support::{control, eth, on_both, raw_post, read_to_end, send, set};

const CALL: &str = r#"{"jsonrpc":"2.0","id":7,"method":"eth_chainId","params":[]}"#;
const OK: &str = r#"{"jsonrpc": "2.0", "id": 7, "result": "0x1"}"#;
const INTERNAL: &str = r#"{"jsonrpc": "2.0", "id": 7, "error": {"code": -32000, "message": "Internal error"}}"#;
const LIMITED: &str = "Rate limit exceeded. Reduce your request rate, or use an API key for a higher limit.";
const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";

/// A status, `Content-Type`, `Content-Length` and body; or all of the bytes.
enum Sent {
    Reply(u16, &'static str, usize, String),
    Exactly(&'static str),
}

fn reply(status: u16, content_type: &'static str, body: &str) -> Sent {
    Sent::Reply(status, content_type, body.len(), body.into())
}

fn entry(entry: Value) -> Value {
    json!({ "responses": { "eth_chainId": entry } })
}

/// Fields, what is sent in the classic style, and the status of the history row.
#[rustfmt::skip]
fn cases() -> Vec<(Value, Sent, &'static str)> {
    let cut = |body: &str| Sent::Reply(200, JSON, 100, body.into());
    let down = || Sent::Exactly("HTTP/1.0 503 Service Unavailable\r\nConnection: close\r\n\r\n");
    let corrupt = |mode: &str, field: Value| json!({ "corruption_mode": mode, "missing_field": field });
    let revert = r#"{"jsonrpc": "2.0", "id": 7, "error": {"code": 3, "message": "no"}}"#;
    vec![
        (json!({}), reply(200, JSON, OK), "success"),
        (json!({ "latency_ms": 20 }), reply(200, JSON, OK), "success"),
        (json!({ "http_status": 502 }), reply(502, JSON, OK), "success"),
        (json!({ "mode": "error" }), reply(200, JSON, INTERNAL), "error"),
        (json!({ "error_probability": 1 }), reply(200, JSON, INTERNAL), "error"),
        (json!({ "mode": "error", "error_code": 5, "error_message": "é, \"😀\": x", "http_status": 500 }),
            reply(500, JSON, r#"{"jsonrpc": "2.0", "id": 7, "error": {"code": 5, "message": "\u00e9, \"\ud83d\ude00\": x"}}"#), "error"),
        (json!({ "mode": "rate_limit", "http_status": 500 }), reply(429, TEXT, LIMITED), "rate_limit"),
        (json!({ "mode": "rate_limit", "rate_limit_body": "slow down" }), reply(429, TEXT, "slow down"), "rate_limit"),
        (json!({ "mode": "down", "latency_ms": 60_000 }), down(), "down"),
        (json!({ "mode": "hang", "hang_ms": 20, "latency_ms": 60_000 }), Sent::Exactly(""), "hang"),
        (json!({ "mode": "drop_connection" }), Sent::Exactly(""), "drop_connection"),
        (json!({ "mode": "drop_connection", "drop_with": "reset" }), Sent::Exactly("<connection reset>"), "drop_connection"),
        (json!({ "mode": "drop_connection", "drop_at": "after_headers" }), cut(""), "drop_connection"),
        (json!({ "mode": "drop_connection", "drop_at": "mid_body" }), cut(r#"{"jsonrpc":"2.0","#), "drop_connection"),
        (json!({ "pause_at": "after_headers", "pause_ms": 20 }), reply(200, JSON, OK), "success"),
        (json!({ "pause_at": "mid_body", "pause_ms": 20, "mode": "error" }), reply(200, JSON, INTERNAL), "error"),
        (json!({ "pause_at": "mid_body", "pause_ms": 20, "corruption_mode": "empty_response" }), reply(200, JSON, ""), "success"),
        (json!({ "body_bytes_per_second": 2000 }), reply(200, JSON, OK), "success"),

        (corrupt("truncated", Value::Null), reply(200, JSON, &OK[..OK.len() - 10]), "success"),
        (corrupt("invalid_json", Value::Null), reply(200, JSON, "}{ {{ not valid json"), "success"),
        (corrupt("empty_response", Value::Null), reply(200, JSON, ""), "success"),
        (corrupt("null_body", Value::Null), reply(200, JSON, "null"), "success"),
        (corrupt("missing_field", json!("result")), reply(200, JSON, r#"{"jsonrpc": "2.0", "id": 7}"#), "success"),
        (corrupt("missing_field", json!("absent")), reply(200, JSON, OK), "success"),
        (corrupt("missing_field", Value::Null), reply(200, JSON, OK), "success"),
        (corrupt("wrong_type", Value::Null), reply(200, JSON, r#"{"jsonrpc": "2.0", "id": 7, "result": 12345}"#), "success"),
        (corrupt("wrong_type", json!("id")), reply(200, JSON, &OK.replace('7', "\"wrong_type_value\"")), "success"),
        (json!({ "corruption_mode": "wrong_type", "responses": { "default": { "result": true } } }),
            reply(200, JSON, r#"{"jsonrpc": "2.0", "id": 7, "result": 1}"#), "success"),
        (json!({ "mode": "rate_limit", "corruption_mode": "null_body" }), reply(429, JSON, "null"), "rate_limit"),
        (json!({ "mode": "rate_limit", "corruption_mode": "wrong_type" }), reply(429, TEXT, LIMITED), "rate_limit"),
        (json!({ "mode": "rate_limit", "rate_limit_body": "0123456789", "corruption_mode": "truncated" }),
            reply(429, TEXT, "0123456789"), "rate_limit"),

        (json!({ "mode": "down", "transports": ["ws"], "corruption_mode": "null_body" }), reply(200, JSON, OK), "success"),
        (json!({ "mode": "down", "transports": [] }), reply(200, JSON, OK), "success"),
        (json!({ "mode": "down", "transports": ["http"] }), down(), "down"),

        (entry(json!({ "result": null })), reply(200, JSON, r#"{"jsonrpc": "2.0", "id": 7, "result": null}"#), "success"),
        (entry(json!({ "error": { "code": 3, "message": "no" }, "result": 1, "http_status": 400 })), reply(400, JSON, revert), "error"),
        (entry(json!({ "error_stub": "oog", "error": {} })), reply(200, JSON, &INTERNAL.replace("Internal error", "out of gas")), "error"),
        (entry(json!({ "body": { "error": 1 } })), reply(200, JSON, r#"{"error": 1}"#), "success"),
        (entry(json!({ "body": { "a": 1 }, "status": 404 })), reply(404, JSON, r#"{"a": 1}"#), "error"),
        (entry(json!({ "mode": "down" })), down(), "down"),
        (entry(json!({ "mode": "drop_connection", "drop_at": "after_headers" })), cut(""), "drop_connection"),
        (entry(json!({ "raw": "<p>a, b</p>", "content_type": "text/html", "status": 502 })), reply(502, "text/html", "<p>a, b</p>"), "error"),
        (entry(json!({ "patch": [{ "op": "replace", "path": "/result", "value": "0x5" }] })), reply(200, JSON, &OK.replace("0x1", "0x5")), "success"),
        (entry(json!({ "patch": [{ "op": "remove", "path": "/result/absent" }] })), reply(200, JSON, OK), "success"),
        (entry(json!([{ "params": [1], "mode": "down" }, { "params": [], "result": "0x2" }])), reply(200, JSON, &OK.replace("0x1", "0x2")), "success"),
        (json!({ "mode": "hang", "responses": { "eth_chainId": { "mode": "success" } } }), reply(200, JSON, OK), "success"),
        (json!({ "mode": "hang", "responses": { "eth_chainId": { "body": {} } } }), reply(200, JSON, "{}"), "success"),
        (json!({ "mode": "down", "responses": { "eth_chainId": { "mode": "success" } } }), down(), "down"),
        (json!({ "responses": { "default": { "mode": "down" }, "eth_call": { "mode": "hang" } } }), reply(200, JSON, OK), "success"),
        (json!({ "responses": { "default": { "error": { "code": 3, "message": "no" } } } }), reply(200, JSON, revert), "error"),
    ]
}

/// The bytes and the row's status for each case.
async fn play(world: World) -> Vec<(String, String)> {
    let mut seen = Vec::new();
    for (fields, ..) in cases() {
        control(&world, "/reset/all", json!({})).await;
        set(&world, "eth:1", fields).await;
        let bytes = read_to_end(send(&world, &world.url("eth:1").unwrap(), &raw_post(CALL)).await).await;
        let [row] = &world.history(&[]).unwrap()[..] else { panic!("one request leaves one row") };
        seen.push((bytes, row["status"].as_str().unwrap().into()));
    }
    seen
}

#[test]
fn each_fault_sends_its_exact_bytes_in_both_transports() {
    let [simulated, real] = on_both(&eth(1).classic(), play);
    assert_eq!(simulated, real);
    for ((fields, sent, status), (bytes, row_status)) in cases().into_iter().zip(real) {
        assert_eq!(row_status, status, "{fields}");
        match sent {
            Sent::Exactly(expected) => assert_eq!(bytes, expected, "{fields}"),
            Sent::Reply(status, content_type, length, body) => {
                let (head, sent_body) = bytes.split_once("\r\n\r\n").unwrap_or_else(|| panic!("{fields}: {bytes:?}"));
                let mut headers: Vec<_> = head.lines().skip(1).collect();
                headers.sort_unstable();
                let signed = format!("Content-Type: {content_type}; sim-provider=EthPrimaryProvider1; sim-caller=IP");
                let expected =
                    ["Cache-Control: no-store", "Connection: close", &format!("Content-Length: {length}"), &signed];
                assert_eq!(
                    (&head[9..12], &headers[..], sent_body),
                    (&*status.to_string(), &expected[..], &*body),
                    "{fields}"
                );
            }
        }
    }
}

#[test]
fn the_default_style_is_the_same_in_both_transports_and_compact() {
    let [simulated, real] = on_both(&eth(1), play);
    assert_eq!(simulated, real);
    assert!(real[0].0.ends_with(r#"{"jsonrpc":"2.0","id":7,"result":"0x1"}"#));
}
