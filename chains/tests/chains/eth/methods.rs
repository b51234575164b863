//! The read methods of a healthy provider.

use alloy_consensus::{Header, TxEnvelope};
use alloy_primitives::Bytes;
use alloy_rlp::Decodable;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn it_passes_a_routers_checks() {
    let world = world();
    assert_eq!(world.call("eth_chainId", json!([])), "0x1");
    assert_eq!(world.call("eth_blockNumber", Value::Null), "0x1312d00");
    assert_eq!(world.call("eth_getBlockByNumber", json!(["earliest", false]))["number"], "0x0");
    assert_eq!(world.call("eth_getCode", json!([STRANGER, "latest"])), "0x");
    assert!(world.call("debug_getRawHeader", json!(["latest"])).is_string());
    assert_eq!(items(&world.call("trace_block", json!(["latest"]))).len(), 3);
    assert_eq!(items(&world.call("eth_supportedEntryPoints", json!([]))).len(), 2);
}

#[test]
fn options_set_the_id_and_the_traffic() {
    let options =
        json!({ "kind": "eth", "chain_id": 10, "ether_transfers_per_block": 0, "token_transfers_per_block": 0.5 });
    let world = World::new(options);
    assert_eq!(
        (world.call("eth_chainId", json!([])), world.call("net_version", json!([]))),
        (json!("0xa"), json!("10"))
    );
    assert_eq!(items(&world.call("eth_getLogs", range(1, 100))).len(), 50);
    // go-ethereum's client holds a block with no transactions to the root of an empty trie.
    assert_eq!(block(&world, 1)["transactionsRoot"], json!(alloy_consensus::constants::EMPTY_ROOT_HASH));

    let chains = json!({ "main": { "kind": "eth", "token_transfers_per_block": 501 } });
    let refusal = World::of(chains, json!({}), &Default::default()).err().unwrap();
    assert!(refusal.message.contains("token_transfers_per_block") && refusal.message.contains("500"), "{refusal}");
}

#[test]
fn tags_name_blocks() {
    let world = world();
    for (tag, height) in [("latest", START), ("safe", START - 32), ("finalized", START - 64), ("pending", START + 1)] {
        assert_eq!(number(&world.call("eth_getBlockByNumber", json!([tag, false]))["number"]), height);
    }
    assert_eq!(block(&world, START + 1), Value::Null);
    assert_eq!(world.call("eth_getBlockByHash", json!([format!("0x{:064x}", 1), false])), Value::Null);
    assert_eq!(big(&block(&world, 0)["parentHash"]), 0);
    let by_hash = json!([ALICE, { "blockHash": block(&world, 5)["hash"], "requireCanonical": true }]);
    assert_eq!(big(&world.call("eth_getBalance", by_hash)), U256::from(10_000) * U256::from(GWEI * GWEI));
}

#[test]
fn json_and_rlp_give_the_same_block() {
    let world = world();
    let json = world.call("eth_getBlockByNumber", json!(["latest", true]));
    let raw: Bytes = serde_json::from_value(world.call("debug_getRawBlock", json!(["latest"]))).unwrap();
    let decoded = alloy_consensus::Block::<TxEnvelope>::decode(&mut &raw[..]).unwrap();
    assert_eq!(number(&json["size"]), raw.len() as u64);
    assert_eq!(serde_json::from_value::<Header>(json.clone()).unwrap(), decoded.header);
    let txs: Vec<TxEnvelope> = serde_json::from_value(json["transactions"].clone()).unwrap();
    assert_eq!(alloy_rlp::encode(txs), alloy_rlp::encode(decoded.body.transactions));
    assert_eq!(items(&world.call("debug_getRawReceipts", json!(["latest"]))).len(), 3);
}

#[test]
fn fee_history_follows_its_range() {
    let world = world();
    pay(&world, json!({ "maxPriorityFeePerGas": hex(7 * GWEI) }));
    world.advance(1);
    let history = world.call("eth_feeHistory", json!(["0x2", "latest", [10, 100]]));
    assert_eq!((number(&history["oldestBlock"]), items(&history["baseFeePerGas"]).len()), (START, 3));
    assert_eq!(history["reward"], json!([[hex(GWEI), hex(GWEI)], [hex(GWEI), hex(7 * GWEI)]]));
    assert_error(world.error("eth_feeHistory", json!([1, hex(START + 2)])), -32000, "request beyond head block");
}

#[test]
fn tokens_answer_calls() {
    let world = world();
    let call = |data: &str| world.ask("p:1", "eth_call", json!([{ "to": TOKEN, "data": data }]));
    assert_eq!(number(&call("0x313ce567").unwrap()), 18);
    assert_eq!(call("0x95d89b41").unwrap(), format!("0x{:064x}{:064x}{:0<64}", 32, 3, "4f4e45"));
    assert_eq!(call("0x12345678"), Err(json!({ "code": 3, "message": "execution reverted", "data": "0x" })));
    let unfunded = world.error("eth_estimateGas", json!([token_transfer(BOB, U256::ONE)]));
    assert!(unfunded["data"].as_str().unwrap().starts_with("0x08c379a0"));
    assert_error(unfunded, 3, "execution reverted: ERC20: transfer amount exceeds balance");
    assert_ne!(world.call("eth_getCode", json!([TOKEN])), "0x");
}

#[test]
fn traces_describe_transactions() {
    let world = world();
    let hash = pay(&world, json!({}));
    world.advance(1);
    let frame = world.call("debug_traceTransaction", json!([hash, { "tracer": "callTracer" }]));
    assert_eq!((&frame["from"], &frame["value"], &frame["type"]), (&json!(ALICE), &json!("0x5"), &json!("CALL")));
    assert_eq!(
        world.call("debug_traceBlockByNumber", json!(["latest", { "tracer": "callTracer" }]))[3]["result"],
        frame
    );
    assert_eq!(world.call("debug_traceTransaction", json!([hash]))["gas"], 21_000);
    let traces = world.call("trace_transaction", json!([hash]));
    assert_eq!((&traces[0]["action"]["to"], &traces[0]["blockNumber"]), (&json!(STRANGER), &json!(START + 1)));
    assert_eq!(world.call("trace_filter", json!([{ "fromBlock": hex(START), "fromAddress": [ALICE] }])), traces);
    assert_eq!(world.call("trace_get", json!([hash, []])), traces[0]);
    let replay = world.call("trace_replayTransaction", json!([hash, ["trace"]]));
    assert_eq!(replay["trace"][0]["action"], traces[0]["action"]);
    assert_eq!(world.call("trace_replayBlockTransactions", json!(["latest", ["trace"]]))[3]["trace"], replay["trace"]);

    let creation = world.call("trace_call", json!([{ "from": BOB, "data": "0x00" }, ["trace"]]));
    assert_eq!(creation["trace"][0]["result"]["address"], "0x8464135c8f25da09e49bc8782676a84730c318bc");
    let reverted = world.call("debug_traceCall", json!([{ "to": TOKEN }, "latest", { "tracer": "callTracer" }]));
    assert_eq!((&reverted["error"], &reverted["value"]), (&json!("execution reverted"), &json!("0x0")));
}

#[test]
fn bad_calls_are_refused_in_geths_words() {
    let world = world();
    let both = json!([{ "blockHash": block(&world, 1)["hash"], "fromBlock": "0x1" }]);
    for (method, params, code, message) in [
        ("eth_nothing", json!([]), -32601, "the method eth_nothing does not exist/is not available"),
        ("eth_subscribe", json!(["newHeads"]), -32601, "notifications not supported"),
        ("eth_getBalance", json!({}), -32602, "non-array args"),
        ("eth_getBalance", json!([]), -32602, "missing value for required argument 0"),
        ("eth_getBalance", json!(["0x12"]), -32602, "invalid argument 0: hex string has length 2, want 40"),
        ("eth_getBalance", json!([ALICE, "12"]), -32602, "invalid argument 1: hex string without 0x prefix"),
        ("eth_getBalance", json!([ALICE, hex(START + 1)]), -32000, "header not found"),
        ("eth_getBlockByNumber", json!(["0x01", false]), -32602, "invalid argument 0: hex number with leading zero"),
        ("eth_getBlockByNumber", json!(["0x1", false, 1]), -32602, "too many arguments, want at most 2"),
        ("eth_getLogs", range(2, 1), -32602, "invalid block range params"),
        ("eth_getLogs", both, -32602, "invalid argument 0: cannot specify both BlockHash and FromBlock/ToBlock"),
        ("eth_sendRawTransaction", json!(["0x02c0"]), -32000, "rlp: "),
        ("eth_sendRawTransaction", json!(["0x7e00"]), -32000, "transaction type not supported"),
        ("eth_sendTransaction", json!([{ "from": STRANGER }]), -32000, "unknown account"),
    ] {
        assert_error(world.error(method, params), code, message);
    }
    let unknown = world.subscribe("p:1", "eth_subscribe", json!(["rumours"])).unwrap_err();
    assert_error(unknown, -32601, "no \"rumours\" subscription in eth namespace");
}

fn extreme_params() -> impl Strategy<Value = Vec<Value>> {
    let (most, word) = (hex(i64::MAX as u64), format!("0x{}", "f".repeat(64)));
    let values = json!([
        null, true, 0, u64::MAX, [], [0, 100], "0x", "0x0", most, word, "earliest", "pending", "latest", ALICE, {},
        { "fromBlock": "0x0", "toBlock": most }, { "fromBlock": most }, { "fromBlock": "earliest", "toBlock": "safe" },
        { "from": ALICE, "value": word, "gas": "0x5208" }, { "from": ALICE, "to": BOB, "nonce": hex(u64::MAX) },
        { "from": ALICE, "gas": hex(u64::MAX), "maxPriorityFeePerGas": format!("{:#x}", u128::MAX) },
    ]);
    prop::collection::vec(prop::sample::select(items(&values).to_vec()), 0..4)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn extreme_input_gets_json_or_an_error(
        params in extreme_params(),
        start in prop::sample::select(vec![0, (1u64 << 53) - 1]),
        fields in prop::sample::select(vec![
            json!({}),
            json!({ "earliest_block": u64::MAX, "logs_beyond_head": "clamp" }),
            json!({ "frozen_head": 0, "logs_beyond_head": "clamp", "logs_max_range": 1, "logs_limit_reply": "silent" }),
            json!({ "blocks_behind": -5, "fork_depth": 9, "store_lag_blocks": u64::MAX }),
        ]),
    ) {
        let world = World::new(json!({ "kind": "eth", "start": start }));
        world.set("p:1", fields);
        let methods = "eth_getBlockByNumber eth_getBlockByHash eth_getBlockReceipts eth_getBalance eth_feeHistory \
            eth_getTransactionCount eth_getTransactionByBlockNumberAndIndex eth_getTransactionReceipt eth_getLogs \
            eth_call eth_sendTransaction eth_sendRawTransaction eth_getFilterChanges debug_getRawBlock trace_filter \
            trace_block debug_traceCall txpool_content";
        for method in methods.split_whitespace() {
            match world.answer("p:1", method, params.clone().into()) {
                Ok(payload) => prop_assert!(serde_json::from_slice::<Value>(&payload.0).is_ok()),
                Err(failure) => prop_assert!(failure.error["code"].is_i64()),
            }
        }
    }
}
