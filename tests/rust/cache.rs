//! The cache-sim, as a router and a test reach it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chainsim::{Scenario, Value, World, json};
use chainsim_net::grpc::Client;
use tonic::{Code, Request};

use crate::support::{control, get, ms, on_both, request};

const SERVICE: &str = "/smartrouter.pairing.RelayerCache";

fn builtin() -> Scenario {
    Scenario::builtin().classic()
}

async fn send(world: &World, method: &str, message: Value) -> Result<String, (Code, String)> {
    let (_, url) = world.server().sidecar_urls().find(|(name, _)| *name == "cache_url").unwrap();
    let (client, url) = (Client::new(world.connector()), url.parse().unwrap());
    let reply = client.call(url, &format!("{SERVICE}/{method}"), Request::new(message.to_string().into())).await;
    let reply = reply.map_err(|status| (status.code(), status.message().to_string()))?;
    Ok(String::from_utf8(reply.into_inner().into()).unwrap())
}

async fn look_up(world: &World) -> Value {
    serde_json::from_str(&send(world, "GetRelay", json!({})).await.unwrap()).unwrap()
}

async fn post(world: &World, action: &str, body: Value) -> Value {
    let reply = control(world, &format!("/cache/secondary/{action}"), body).await;
    assert_eq!(reply.status, 200, "{reply:?}");
    reply.json()
}

fn miss(seen_block: u64) -> Value {
    json!({
        "reply": null, "optional_metadata": null, "seen_block": seen_block, "blocks_hashes_to_heights": null,
        "is_node_error": false, "status_code": 0,
    })
}

#[test]
fn every_lookup_gets_what_is_staged() {
    on_both(&builtin(), async |world| {
        let data = |reply: &Value| {
            String::from_utf8(BASE64_STANDARD.decode(reply["reply"]["data"].as_str().unwrap()).unwrap()).unwrap()
        };
        assert_eq!(look_up(&world).await, miss(0));

        let staged = post(&world, "entry", json!({ "entry": { "data": "abc" } })).await;
        assert_eq!(
            (&staged["status"], &staged["cache"]["mode"], &staged["cache"]["has_entry"]),
            (&json!("staged"), &json!("hit"), &json!(true))
        );
        let mut hit = miss(0);
        hit["reply"] = json!({
            "data": "YWJj", "sig": "", "latest_block": 0, "finalized_blocks_hashes": null, "sig_blocks": null, "metadata": [],
        });
        assert_eq!([look_up(&world).await, look_up(&world).await], [hit.clone(), hit]);

        let entry = json!({ "result": "0x1", "sig": "abc", "latest_block": 9, "status_code": 200, "optional_metadata": [{ "name": "a" }] });
        post(&world, "entry", json!({ "entry": entry })).await;
        let reply = look_up(&world).await;
        assert_eq!(data(&reply), r#"{"jsonrpc": "2.0", "id": 0, "result": "0x1"}"#);
        let fields =
            ["/reply/sig", "/reply/latest_block", "/status_code", "/optional_metadata/0/name", "/is_node_error"];
        assert_eq!(json!(fields.map(|field| reply.pointer(field))), json!(["YWJj", 9, 200, "a", false]));

        post(&world, "entry", json!({ "entry": { "error": { "code": 3 } } })).await;
        let reply = look_up(&world).await;
        assert_eq!(
            (&*data(&reply), &reply["is_node_error"]),
            (r#"{"jsonrpc": "2.0", "id": 0, "error": {"code": 3}}"#, &json!(true))
        );

        let failed = |code, text: &str| Err((code, text.to_string()));
        let cases = [
            (json!({ "mode": "error" }), failed(Code::Unavailable, "cache-sim: injected error")),
            (json!({ "mode": "error", "error_status": "INTERNAL", "error_message": "m" }), failed(Code::Internal, "m")),
            (json!({ "mode": "malformed" }), Ok("{not json".into())),
            (json!({ "mode": "malformed", "malformed_body": "[" }), Ok("[".into())),
        ];
        for (body, expected) in cases {
            post(&world, "entry", body).await;
            assert_eq!(send(&world, "GetRelay", json!({})).await, expected);
        }
        post(&world, "entry", json!({ "mode": "miss", "seen_block": 12 })).await;
        assert_eq!(look_up(&world).await, miss(12));

        assert_eq!(post(&world, "reset", json!({})).await["status"], "reset");
        post(&world, "entry", json!({ "mode": "error" })).await;
        assert_eq!(send(&world, "GetRelay", json!({})).await, failed(Code::Unavailable, "cache-sim: injected error"));
    });
}

#[test]
fn a_hang_is_a_late_miss() {
    builtin().simulate(async |world| {
        for (mode, latency_ms, wait) in [("miss", 500, 500), ("hang", 500, 2000), ("hang", 3000, 3000)] {
            post(&world, "entry", json!({ "mode": mode, "latency_ms": latency_ms })).await;
            let began = world.now();
            assert_eq!(look_up(&world).await, miss(0));
            assert!((ms(wait)..ms(wait + 300)).contains(&(world.now() - began)));
        }
    });
}

#[test]
fn bad_staging_changes_nothing() {
    on_both(&builtin(), async |world| {
        let cases = [
            (json!({ "mode": "stale" }), "malformed"),
            (json!({ "mode": "hit" }), "needs an entry"),
            (json!({ "entry": { "dta": "" } }), "dta"),
            (json!({ "entry": { "data": "", "result": 1 } }), "both 'data' and 'result'"),
            (json!({ "entry": { "error": {}, "result": null } }), "both 'result' and 'error'"),
            (json!({ "entry": { "latest_block": "9" } }), "latest_block"),
            (json!({ "mode": "error", "error_status": "OK" }), "error_status 'OK'"),
            (json!({ "mode": "error", "error_status": "UNAVAILABEL" }), "UNAVAILABLE"),
        ];
        for (body, text) in cases {
            let reply = control(&world, "/cache/secondary/entry", body).await;
            assert!(reply.status == 400 && reply.body.contains(text), "{reply:?}");
        }
        let state = json!({
            "name": "secondary", "mode": "miss", "latency_ms": 0, "has_entry": false, "seen_block": 0, "calls": 0,
            "other_method_calls": 0,
        });
        assert_eq!(get(&world, "/caches").await, json!({ "caches": [state], "count": 1 }));
        for (verb, path) in
            [("GET", "/cache/primary"), ("GET", "/cache/primary/calls"), ("POST", "/cache/primary/reset")]
        {
            let reply = request(&world, verb, &(world.control_url() + path), &[], "").await;
            assert_eq!((reply.status, &reply.json()["caches"]), (404, &json!(["secondary"])));
        }
    });
}

#[test]
fn the_log_holds_reads_and_writes() {
    on_both(&builtin(), async |world| {
        let lookup = json!({ "request_hash": "q80=", "chain_id": "ETH1", "requested_block": -2, "finalized": true, "seen_block": 5, "shared_state_id": "s" });
        send(&world, "GetRelay", lookup).await.unwrap();
        assert_eq!(send(&world, "Health", json!({})).await.unwrap_err().0, Code::Unimplemented);
        let mut log = get(&world, "/cache/secondary/calls").await;
        assert!(log["calls"][0]["ts"].take().is_f64());
        assert_eq!(
            log["calls"][0],
            json!({
                "method": format!("{SERVICE}/GetRelay"), "chain_id": "ETH1", "request_hash": "abcd", "requested_block": -2,
                "finalized": true, "seen_block": 5, "shared_state_id": "s", "blocks_hashes_to_heights": [],
                "key": "rel:f:ETH1:abcd:-2", "mode": "miss", "ts": null,
            })
        );
        assert_eq!((&log["count"], &log["calls"][1]["method"]), (&json!(2), &json!(format!("{SERVICE}/Health"))));

        let test = post(&world, "selftest-write", json!({})).await;
        let fields =
            ["/method", "/refused_with", "/records_total_before", "/records_total_after", "/recorded/0/method"];
        let write = format!("{SERVICE}/SetRelay");
        assert_eq!(json!(fields.map(|field| test.pointer(field))), json!([write, "UNIMPLEMENTED", 2, 3, write]));
        let state = get(&world, "/cache/secondary").await;
        assert_eq!((&state["calls"], &state["other_method_calls"]), (&json!(1), &json!(2)));
    });
}

#[test]
fn resets_take_their_own_part() {
    on_both(&builtin(), async |world| {
        let cases = [
            ("/reset", json!({}), "miss", 1),
            ("/history/clear", json!({}), "hit", 0),
            ("/reset/all", json!({}), "miss", 0),
            ("/reset/all", json!({ "pool": "eth-sim" }), "hit", 1),
            ("/cache/secondary/calls/clear", json!({}), "hit", 0),
            ("/cache/secondary/reset", json!({}), "miss", 0),
        ];
        for (path, body, mode, calls) in cases {
            post(&world, "reset", json!({})).await;
            post(&world, "entry", json!({ "entry": { "data": "" } })).await;
            look_up(&world).await;
            let touched = control(&world, path, body.clone()).await.json()["caches"].take();
            assert_eq!(touched == json!(["secondary"]), body == json!({}) && !path.starts_with("/cache"), "{path}");
            let state = get(&world, "/cache/secondary").await;
            assert_eq!((&state["mode"], &state["calls"]), (&json!(mode), &json!(calls)), "{path}");
        }
    });
}
