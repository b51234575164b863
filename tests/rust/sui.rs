//! Sui by default: every answer agrees with every other, and with what the provider can see.

use chainsim::{Scenario, Value, World, json};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{control, post, secs, set};

const HEAD: u64 = 200_000_000;

fn sui(test: impl AsyncFnOnce(World)) {
    Scenario::pool("sui", 3).unwrap().simulate(test);
}

/// The value of a query's one root.
async fn read(world: &World, provider: &str, root: &str) -> Value {
    world.call(provider, &format!("{{ it: {root} }}"), Value::Null).await.unwrap()["it"].take()
}

async fn error(world: &World, query: &str) -> Value {
    post(world, "sui:1", &json!({ "query": query })).await.json()["errors"][0].clone()
}

async fn checkpoint(world: &World, provider: &str, number: u64) -> Value {
    let fields = "sequenceNumber digest previousCheckpointDigest timestamp networkTotalTransactions \
        transactions { nodes { digest } }";
    read(world, provider, &format!("checkpoint(sequenceNumber: {number}) {{ {fields} }}")).await
}

const EXECUTE: &str =
    r#"mutation { executeTransaction(transactionDataBcs: "YWJj", signatures: []) { effects { digest } } }"#;

async fn execute(world: &World) -> Value {
    world.call("sui:1", EXECUTE, Value::Null).await.unwrap()["executeTransaction"]["effects"]["digest"].take()
}

/// `None` if the provider does not find it, or else the number of its checkpoint.
async fn lookup(world: &World, provider: &str, digest: &Value) -> Option<Value> {
    let root = format!("transactionEffects(digest: {digest}) {{ checkpoint {{ sequenceNumber }} }}");
    let found = read(world, provider, &root).await;
    (!found.is_null()).then(|| found["checkpoint"]["sequenceNumber"].clone())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn checkpoints_link_and_are_found_by_digest(number in prop_oneof![Just(1), Just(HEAD), 1..HEAD], salt in "[a-z]{0,2}") {
        sui(async |world| {
            set(&world, "sui:1", json!({ "digest_salt": salt })).await;
            let (parent, child) = (checkpoint(&world, "sui:1", number - 1).await, checkpoint(&world, "sui:1", number).await);
            assert_eq!(child["previousCheckpointDigest"], parent["digest"]);
            assert!(parent["timestamp"].as_str() < child["timestamp"].as_str());
            assert_eq!(checkpoint(&world, "sui:2", number).await == child, salt.is_empty());
            let by_digest = format!("checkpoint(digest: {}) {{ sequenceNumber }}", parent["digest"]);
            assert_eq!(read(&world, "sui:1", &by_digest).await["sequenceNumber"], number - 1);
            assert_eq!(lookup(&world, "sui:1", &child["transactions"]["nodes"][0]["digest"]).await, Some(json!(number)));
        });
    }

    #[test]
    fn pages_cover_a_range_once_in_either_direction(count in 0..60u64, size in 1..=50u64, forward: bool) {
        let (take, from, next, more) =
            if forward { ("first", "after", "endCursor", "hasNextPage") } else { ("last", "before", "startCursor", "hasPreviousPage") };
        sui(async |world| {
            let (mut cursor, mut seen) = (Value::Null, Vec::new());
            loop {
                let filter = format!("{{ afterCheckpoint: {} }}", HEAD - count);
                let fields = format!("nodes {{ sequenceNumber }} pageInfo {{ {next} {more} }}");
                let root = format!("checkpoints({take}: {size}, {from}: {cursor}, filter: {filter}) {{ {fields} }}");
                let page = read(&world, "sui:1", &root).await;
                seen.extend(page["nodes"].as_array().unwrap().iter().map(|node| node["sequenceNumber"].as_u64().unwrap()));
                cursor = page["pageInfo"][next].clone();
                if page["pageInfo"][more] == false {
                    break;
                }
            }
            seen.sort_unstable();
            assert_eq!(seen, Vec::from_iter(HEAD - count + 1..=HEAD));
        });
    }
}

#[test]
fn a_provider_has_only_what_it_can_see() {
    let hidden = [
        (json!({}), HEAD + 1),
        (json!({ "blocks_behind": 5 }), HEAD - 4),
        (json!({ "frozen_head": 9 }), 10),
        (json!({ "earliest_block": 100 }), 99),
        (json!({ "missing_blocks": [[7, 9]] }), 8),
        (json!({ "store_lag_blocks": 1 }), HEAD),
    ];
    sui(async |world| {
        for (fields, number) in hidden {
            set(&world, "sui:1", fields.clone()).await;
            assert_eq!(checkpoint(&world, "sui:1", number).await, Value::Null, "{fields}");
            let listed = format!("checkpoints(filter: {{ atCheckpoint: {number} }}) {{ nodes {{ digest }} }}");
            assert_eq!(read(&world, "sui:1", &listed).await["nodes"], json!([]), "{fields}");
            world.lift_all().await.unwrap();
        }
        set(&world, "sui:1", json!({ "earliest_block": 100, "index_lag_blocks": 1, "state_depth": 3 })).await;
        let range = "serviceConfig { availableRange { first { sequenceNumber } last { sequenceNumber } } }";
        let expected = json!({ "first": { "sequenceNumber": 100 }, "last": { "sequenceNumber": HEAD } });
        assert_eq!(read(&world, "sui:1", range).await["availableRange"], expected);
        assert_eq!(checkpoint(&world, "sui:1", HEAD).await["transactions"], Value::Null);
        let at = |number| format!(r#"{{ address(address: "0x1", atCheckpoint: {number}) {{ address }} }}"#);
        assert_eq!(error(&world, &at(HEAD - 3)).await, Value::Null);
        assert_eq!(error(&world, &at(HEAD - 4)).await["extensions"]["code"], "FEATURE_UNAVAILABLE");

        set(&world, "sui:2", json!({ "fork_depth": 1 })).await;
        for (number, same) in [(HEAD - 1, true), (HEAD, false)] {
            assert_eq!(checkpoint(&world, "sui:2", number).await == checkpoint(&world, "sui:3", number).await, same);
        }
    });
}

#[test]
fn a_provider_on_another_chain_names_that_chain() {
    let file = "{chains: {main: {kind: sui}, test: {kind: sui, chain_id: testnet}}, pools: {sui: {chain: main, providers: 1}}}";
    Scenario::parse(file).unwrap().simulate(async |world| {
        set(&world, "sui:1", json!({ "follow_chain": "test" })).await;
        assert_eq!(read(&world, "sui:1", "chainIdentifier").await, "testnet");
    });
}

#[test]
fn epochs_follow_from_checkpoints() {
    sui(async |world| {
        let fields =
            "epochId startTimestamp endTimestamp checkpoints(first: 1) { nodes { timestamp epoch { epochId } } }";
        let epochs = read(&world, "sui:1", &format!("multiGetEpochs(keys: [1285, 1286, 1287]) {{ {fields} }}")).await;
        assert_eq!(read(&world, "sui:1", &format!("epoch {{ {fields} }}")).await, epochs[1]);
        assert_eq!(epochs[0]["endTimestamp"], epochs[1]["startTimestamp"]);
        let first = json!({ "timestamp": epochs[1]["startTimestamp"], "epoch": { "epochId": 1286 } });
        assert_eq!(epochs[1]["checkpoints"]["nodes"][0], first);
        assert!(epochs[1]["endTimestamp"].is_null() && epochs[2].is_null());
    });
}

#[test]
fn a_transaction_lands_once_in_the_next_checkpoint() {
    sui(async |world| {
        let digest = execute(&world).await;
        assert_eq!(
            [lookup(&world, "sui:1", &digest).await, lookup(&world, "sui:2", &digest).await],
            [Some(Value::Null), None]
        );
        world.advance_blocks("sui", 2).await.unwrap();
        execute(&world).await;
        world.advance_blocks("sui", 1).await.unwrap();
        assert_eq!(lookup(&world, "sui:2", &digest).await, Some(json!(HEAD + 1)));
        assert_eq!(checkpoint(&world, "sui:2", HEAD + 1).await["transactions"]["nodes"][1]["digest"], digest);
        assert_eq!(checkpoint(&world, "sui:2", HEAD + 3).await["networkTotalTransactions"], HEAD + 5);
        for hides in
            [json!({ "blocks_behind": 3 }), json!({ "fork_depth": 3 }), json!({ "transaction_index_lag_ms": 9000 })]
        {
            set(&world, "sui:2", hides).await;
            assert_eq!(lookup(&world, "sui:2", &digest).await, None);
            world.lift_all().await.unwrap();
        }
        control(&world, "/reset", json!({})).await;
        assert_eq!(lookup(&world, "sui:1", &digest).await, None);
    });
}

#[test]
fn tx_fate_drops_delays_or_denies_a_transaction() {
    sui(async |world| {
        set(&world, "sui:1", json!({ "tx_fate": "drop" })).await;
        let digest = execute(&world).await;
        set(&world, "sui:1", json!({ "tx_fate": "delay", "tx_delay_ms": 5000 })).await;
        execute(&world).await;
        world.advance_blocks("sui", 1).await.unwrap();
        assert_eq!(lookup(&world, "sui:1", &digest).await, None);
        world.advance_time(secs(6)).await.unwrap();
        world.advance_blocks("sui", 5).await.unwrap();
        assert_eq!(lookup(&world, "sui:2", &digest).await, Some(json!(HEAD + 2)));

        control(&world, "/reset", json!({})).await;
        set(&world, "sui:1", json!({ "tx_fate": "mine_but_error" })).await;
        assert_eq!(error(&world, EXECUTE).await["extensions"]["code"], "REQUEST_TIMEOUT");
        world.advance_blocks("sui", 1).await.unwrap();
        assert_eq!(lookup(&world, "sui:2", &digest).await, Some(json!(HEAD + 1)));
    });
}

#[test]
fn requests_are_held_to_the_schema() {
    let refused = [
        ("{ nope }", "GRAPHQL_VALIDATION_FAILED"),
        ("{ checkpoint }", "GRAPHQL_VALIDATION_FAILED"),
        ("subscription { checkpoint { digest } }", "GRAPHQL_VALIDATION_FAILED"),
        ("query($d: String!) { transaction(digest: $d) { digest } }", "GRAPHQL_VALIDATION_FAILED"),
        ("{ checkpoint(sequenceNumber: -1) { digest } }", "BAD_USER_INPUT"),
        (r#"{ transaction(digest: "0") { digest } }"#, "BAD_USER_INPUT"),
        ("{ checkpoints(first: 51) { nodes { digest } } }", "BAD_USER_INPUT"),
        (r#"{ checkpoints(after: "?") { nodes { digest } } }"#, "BAD_USER_INPUT"),
    ];
    sui(async |world| {
        for (query, code) in refused {
            assert_eq!(error(&world, query).await["extensions"]["code"], code, "{query}");
        }
        let deep =
            error(&world, "{ a: checkpoints(last: 1) { nodes { transactions(first: 99) { nodes { digest } } } } }")
                .await;
        assert_eq!(deep["path"], json!(["a", "nodes", 0, "transactions"]));

        set(&world, "sui:1", json!({ "responses": { "object": { "result": { "version": 3 } } } })).await;
        assert_eq!(read(&world, "sui:1", r#"object(address: "0x5") { version }"#).await, json!({ "version": 3 }));
    });
}

#[test]
fn a_cursor_past_any_height_is_refused() {
    sui(async |world| {
        // 2^64 - 1, in Base64.
        let query = r#"{ checkpoints(after: "MTg0NDY3NDQwNzM3MDk1NTE2MTU=") { nodes { digest } } }"#;
        assert_eq!(error(&world, query).await["message"], "Invalid cursor");
    });
}

#[test]
fn operations_that_are_not_run_count_towards_a_limit() {
    let fields: String = (0..100).map(|at| format!("c{at}: chainIdentifier ")).collect();
    sui(async |world| {
        for (count, refused) in [(10, false), (500, true)] {
            let operations: String = (0..count).map(|at| format!("query q{at} {{ ...f }} ")).collect();
            let query = format!("{operations} fragment f on Query {{ {fields} }}");
            let reply = post(&world, "sui:1", &json!({ "query": query, "operationName": "q0" })).await.json();
            assert_eq!(reply["errors"][0]["message"] == "Query has over 50000 nodes in all", refused);
        }
    });
}

#[test]
fn a_reply_that_multiplies_is_refused() {
    let level = |inner: &str| format!("epoch {{ checkpoints(first: 50) {{ nodes {{ {inner} }} }} }}");
    sui(async |world| {
        for alias in ["a".into(), "a".repeat(5000)] {
            let query = (0..8).fold(format!("{alias}: sequenceNumber"), |inner, _| level(&inner));
            assert_eq!(error(&world, &format!("{{ {query} }}")).await["extensions"]["code"], "RESOURCE_EXHAUSTED");
        }
    });
}

#[test]
fn a_huge_number_is_refused_for_each_object_without_being_read() {
    sui(async |world| {
        let asked = format!("checkpoints(filter: {{ atCheckpoint: {} }}) {{ __typename }}", "9".repeat(1_000_000));
        let each = format!("checkpoints(first: 50) {{ nodes {{ epoch {{ {asked} }} }} }}");
        let query = format!("{{ multiGetEpochs(keys: {:?}) {{ {each} }} }}", [1; 200]);
        let errors = post(&world, "sui:1", &json!({ "query": query })).await.json()["errors"].take();
        assert_eq!(errors.as_array().unwrap().len(), 10_000);
        assert_eq!(errors[0]["extensions"]["code"], "BAD_USER_INPUT");
    });
}

#[test]
fn a_provider_that_keeps_no_checkpoint_gives_an_empty_page() {
    sui(async |world| {
        set(&world, "sui:1", json!({ "earliest_block": u64::MAX })).await;
        assert_eq!(read(&world, "sui:1", "checkpoints { nodes { digest } }").await["nodes"], json!([]));
    });
}

#[test]
fn http_status_leaves_a_success_alone() {
    sui(async |world| {
        set(&world, "sui:1", json!({ "http_status": 503 })).await;
        assert_eq!(read(&world, "sui:1", "epoch { epochId }").await["epochId"], 1286);
        assert_eq!(world.history(&[("cause", "http_status")]).unwrap().len(), 0);
    });
}
