//! Lava's gRPC, through tonic's client.

use chainsim::{Scenario, Value, World, json};
use chainsim_net::grpc::Client;
use chainsim_proto::{Api, decode, encode};
use tonic::{Code, Request, Response, Status};

use crate::support::{control, ms, on_both, secs, set};

const NODE: &str = "grpc:1";

fn lava() -> Scenario {
    Scenario::parse(
        "{ chains: { lava: { kind: lava } }, pools: { grpc: { chain: lava, interface: grpc, providers: 1 } } }",
    )
    .unwrap()
}

async fn send(world: &World, name: &str, request: Request<Value>) -> Result<Response<Value>, Status> {
    let (method, url) = (Api::whole().by_name(name, None).unwrap(), world.url(NODE).unwrap().parse().unwrap());
    let request = request.map(|json| encode(&method.input, &json).unwrap().into());
    let reply = Client::new(world.connector()).call(url, &method.path, request).await?;
    Ok(reply.map(|bytes| decode(&method.output, &bytes).unwrap()))
}

async fn call(world: &World, name: &str) -> Result<Value, (Code, String)> {
    let reply = send(world, name, Request::new(json!({}))).await;
    reply.map(Response::into_inner).map_err(|status| (status.code(), status.message().into()))
}

fn last_row(world: &World) -> Value {
    world.history(&[]).unwrap().pop().unwrap()
}

#[test]
fn classic_payloads_and_overrides() {
    on_both(&lava().classic(), async |world| {
        let check = async |name, expected: Value| {
            let reply = call(&world, name).await.unwrap();
            for (pointer, value) in expected.as_object().unwrap() {
                assert_eq!(reply.pointer(pointer), Some(value), "{name} {pointer}");
            }
        };
        set(&world, NODE, json!({ "blocks_behind": 10 })).await;
        let hash = "q6urq6urq6urq6urq6urq6urq6urq6urq6urq6urq6s=";
        check(
            "GetLatestBlock",
            json!({ "/block_id/hash": hash, "/block/header/chain_id": "lava-sim", "/block/header/height": "4999990" }),
        )
        .await;
        check(
            "GetNodeInfo",
            json!({
                "/default_node_info/network": "lava-sim",
                "/default_node_info/moniker": "lava-sim-grpc-provider",
                "/default_node_info/version": "sim-1.0",
                "/application_version/name": "lava-sim",
                "/application_version/app_name": "lava-sim-app",
                "/application_version/version": "sim-1.0",
            }),
        )
        .await;
        check("AllBalances", json!({ "/balances": [{ "denom": "ulava", "amount": "1000000" }] })).await;

        let result = json!({
            "height": 5, "chain_id": "c", "network": "n", "moniker": "m", "version": "v", "app_name": "a", "app_version": "w",
            "balances": [{ "denom": "uatom", "amount": 7 }],
        });
        set(&world, NODE, json!({ "responses": { "default": { "result": result } } })).await;
        check(
            "GetLatestBlock",
            json!({ "/block_id/hash": hash, "/block/header/chain_id": "c", "/block/header/height": "5" }),
        )
        .await;
        check(
            "GetNodeInfo",
            json!({
                "/default_node_info/network": "n",
                "/default_node_info/moniker": "m",
                "/default_node_info/version": "v",
                "/application_version/app_name": "a",
                "/application_version/version": "w",
            }),
        )
        .await;
        check("AllBalances", json!({ "/balances": [{ "denom": "uatom", "amount": "7" }] })).await;

        set(&world, NODE, json!({ "corruption_mode": "missing_field", "missing_field": "block" })).await;
        let reply = call(&world, "GetLatestBlock").await.unwrap();
        assert!(reply.get("block").is_none() && reply["block_id"]["hash"] == hash);
        assert_eq!(last_row(&world)["status"], "success");
    });
}

#[test]
fn classic_serves_three_methods() {
    on_both(&lava().classic(), async |world| {
        assert_eq!(
            call(&world, "GetBlockByHeight").await,
            Err((Code::Unimplemented, "Method not implemented!".into()))
        );
        assert_eq!(call(&world, "Validators").await, Err((Code::Unimplemented, "Method not found!".into())));
        assert!(world.history(&[]).unwrap().is_empty());

        let mut request = Request::new(json!({ "address": "call-7" }));
        request.set_timeout(secs(5));
        request.metadata_mut().insert("lava-guid", "g".parse().unwrap());
        send(&world, "AllBalances", request).await.unwrap();
        let fields = ["method", "request_id", "transport", "lava_headers", "deadline_remaining_ms", "grpc_status"];
        let row = |world| Value::from_iter(fields.map(|field| last_row(world)[field].clone()));
        assert_eq!(row(&world), json!(["AllBalances", "call-7", "http2", { "lava-guid": "g" }, 5000, "OK"]));
        call(&world, "GetNodeInfo").await.unwrap();
        assert_eq!(row(&world), json!(["GetNodeInfo", null, "http2", {}, null, "OK"]));
    });
}

#[test]
fn every_fault_is_a_status() {
    for scenario in [lava(), lava().classic()] {
        on_both(&scenario, async |world| {
            let entry = |entry| json!({ "responses": { "GetNodeInfo": entry } });
            let drop = |at| json!({ "mode": "drop_connection", "drop_at": at });
            let corrupt = |how| json!({ "corruption_mode": how });
            let cases = [
                (json!({ "mode": "hang", "hang_ms": 20 }), "CANCELLED", "hang timeout", "hang"),
                (drop("before_headers"), "UNAVAILABLE", "connection dropped", "drop_connection"),
                (drop("after_headers"), "UNAVAILABLE", "connection dropped", "drop_connection"),
                (drop("mid_body"), "UNAVAILABLE", "connection dropped", "drop_connection"),
                (
                    json!({ "mode": "rate_limit", "corruption_mode": "truncated" }),
                    "RESOURCE_EXHAUSTED",
                    "Too many requests",
                    "rate_limit",
                ),
                (json!({ "quota": 0 }), "RESOURCE_EXHAUSTED", "Too many requests", "rate_limit"),
                (
                    json!({ "mode": "error", "error_message": "NOT_FOUND", "error_code": 3 }),
                    "NOT_FOUND",
                    "NOT_FOUND",
                    "error",
                ),
                (
                    json!({ "mode": "error", "error_message": "é\n", "error_code": 3 }),
                    "INVALID_ARGUMENT",
                    "é\n",
                    "error",
                ),
                (json!({ "mode": "error" }), "UNKNOWN", "Internal error", "error"),
                (corrupt("wrong_type"), "INTERNAL", "wrong_type corruption on response", "error"),
                (
                    json!({ "corruption_mode": "wrong_type", "missing_field": "f" }),
                    "INTERNAL",
                    "wrong_type corruption on f",
                    "error",
                ),
                (corrupt("truncated"), "UNKNOWN", "corruption: truncated", "error"),
                (corrupt("empty_response"), "UNKNOWN", "corruption: empty_response", "error"),
                (corrupt("null_body"), "UNKNOWN", "corruption: null_body", "error"),
                (corrupt("invalid_proto"), "UNKNOWN", "corruption: invalid_proto", "error"),
                (entry(json!({ "error_stub": "ABORTED" })), "ABORTED", "ABORTED", "error"),
                (entry(json!({ "error_stub": "ABORTED", "message": "m" })), "ABORTED", "m", "error"),
                (entry(json!({ "error": { "code": "DATA_LOSS", "message": "m" } })), "DATA_LOSS", "m", "error"),
                (entry(json!({ "error": { "code": 7, "message": "m" } })), "PERMISSION_DENIED", "m", "error"),
                (entry(json!({ "mode": "rate_limit" })), "RESOURCE_EXHAUSTED", "Too many requests", "rate_limit"),
                (json!({ "mode": "down" }), "UNAVAILABLE", "provider down", "down"),
            ];
            for (fields, name, text, logged) in cases {
                world.lift(NODE).await.unwrap();
                set(&world, NODE, fields).await;
                let (code, message) = call(&world, "GetNodeInfo").await.unwrap_err();
                assert_eq!((chainsim_engine::grpc::name(code as i64), &*message), (name, text));
                assert_eq!(
                    (&last_row(&world)["grpc_status"], &last_row(&world)["status"]),
                    (&json!(name), &json!(logged))
                );
            }
            assert_eq!(last_row(&world)["method"], "*");
            let refused = control(&world, "/scenario", json!({ "providers": { NODE: corrupt("invalid_json") } })).await;
            assert_eq!(refused.status, 400);
        });
    }
}

#[test]
fn a_hang_lasts_30_seconds_and_latency_its_own() {
    lava().simulate(async |world| {
        for (fields, wait) in [(json!({ "latency_ms": 700 }), ms(700)), (json!({ "mode": "hang" }), secs(30))] {
            set(&world, NODE, fields).await;
            let began = world.now();
            let _ = call(&world, "GetNodeInfo").await;
            assert!((wait..wait + ms(300)).contains(&(world.now() - began)));
        }
    });
}

#[test]
fn faults_of_the_connection() {
    on_both(&lava(), async |world| {
        for at in ["before_headers", "after_headers"] {
            for how in ["goaway", "reset"] {
                set(&world, NODE, json!({ "mode": "drop_connection", "drop_with": how, "drop_at": at })).await;
                let status = send(&world, "GetNodeInfo", Request::new(json!({}))).await.unwrap_err();
                assert_eq!(format!("{status:?}").contains("GoAway"), how == "goaway", "{how} {at}: {status:?}");
                assert_ne!(status.message(), "connection dropped");
            }
        }
        world.lift(NODE).await.unwrap();
        set(&world, NODE, json!({ "mode": "port_closed" })).await;
        assert!(
            format!("{:?}", send(&world, "GetNodeInfo", Request::new(json!({}))).await).contains("ConnectionRefused")
        );
        set(&world, NODE, json!({ "mode": "success" })).await;
        assert!(call(&world, "GetNodeInfo").await.is_ok());
    });
}

#[test]
fn metadata_goes_both_ways() {
    on_both(&lava(), async |world| {
        set(
            &world,
            NODE,
            json!({ "reply_headers": { "x-a": "1" }, "reply_trailers": { "x-b": "2" }, "state_depth": 10 }),
        )
        .await;
        let at = async |height: &str| {
            let mut request = Request::new(json!({}));
            request.metadata_mut().insert("x-cosmos-block-height", height.parse().unwrap());
            send(&world, "Pool", request).await
        };
        let reply = at("4999990").await.unwrap();
        let sent =
            ["x-a", "x-b", "x-cosmos-block-height"].map(|name| reply.metadata().get(name).unwrap().to_str().unwrap());
        assert_eq!(sent, ["1", "2", "4999990"]);
        assert!(at("4999989").await.unwrap_err().message().starts_with("failed to load state at height 4999989"));
    });
}

#[test]
fn a_message_that_cannot_be_read_is_refused() {
    on_both(&lava(), async |world| {
        let (method, url) = (Api::whole().by_name("Balance", None).unwrap(), world.url(NODE).unwrap().parse().unwrap());
        let reply = Client::new(world.connector()).call(url, &method.path, Request::new(vec![0xff; 3].into())).await;
        assert_eq!((reply.unwrap_err().code(), &last_row(&world)["status"]), (Code::Internal, &json!("parse_error")));
    });
}
