//! Ethereum under `--classic`.

use serde_json::{Value, json};

use crate::world::World;

fn world() -> World {
    World::classic(json!({ "kind": "eth" }))
}

fn repeated(digit: &str, count: usize) -> Value {
    format!("0x{}", digit.repeat(count)).into()
}

/// Each method's result has at least these fields, or is this value.
#[track_caller]
fn assert_answers(methods: &str, expected: Value) {
    let world = world();
    for method in methods.split_whitespace() {
        let result = world.call(method, json!([]));
        match expected.as_object() {
            Some(fields) => fields.iter().for_each(|(key, field)| assert_eq!(result.get(key), Some(field), "{method}")),
            None => assert_eq!(result, expected, "{method}"),
        }
    }
}

#[test]
fn scalars_are_constant() {
    for (methods, expected) in [
        ("eth_blockNumber", json!("0x1312D00")),
        ("eth_chainId eth_newFilter eth_getBlockReceipts no_suchMethod", json!("0x1")),
        ("eth_newBlockFilter", json!("0x2")),
        ("eth_newPendingTransactionFilter", json!("0x3")),
        ("eth_hashrate eth_getBalance eth_getTransactionCount", json!("0x0")),
        ("eth_getBlockTransactionCountByNumber eth_getBlockTransactionCountByHash", json!("0x0")),
        ("eth_getUncleCountByBlockNumber eth_getUncleCountByBlockHash", json!("0x0")),
        ("eth_getCode eth_call debug_getRawBlock debug_getRawHeader", json!("0x")),
        ("debug_getRawReceipts debug_getRawTransaction", json!("0x")),
        ("eth_gasPrice eth_maxPriorityFeePerGas", json!("0x3b9aca00")),
        ("eth_syncing eth_mining", json!(false)),
        ("net_listening eth_uninstallFilter", json!(true)),
        ("eth_accounts eth_getLogs eth_getFilterChanges eth_getFilterLogs", json!([])),
        ("trace_block trace_callMany trace_filter trace_replayBlockTransactions", json!([])),
        ("debug_traceBlockByNumber debug_traceBlockByHash", json!([])),
        ("eth_getUncleByBlockNumberAndIndex eth_getUncleByBlockHashAndIndex", json!(null)),
        ("eth_estimateGas", json!("0x5208")),
        ("eth_protocolVersion", json!("0x41")),
        ("eth_coinbase", repeated("0", 40)),
        ("eth_getStorageAt", repeated("0", 64)),
        ("eth_sendRawTransaction", repeated("b", 64)),
        ("net_version", json!("1")),
        ("net_peerCount", json!("0x10")),
        ("web3_clientVersion", json!("simulator/v1.0.0")),
        ("web3_sha3", repeated("c", 64)),
    ] {
        assert_answers(methods, expected);
    }
}

#[test]
fn objects_are_constant() {
    let (z20, z32, gwei) = (repeated("0", 40), repeated("0", 64), "0x3b9aca00");
    let (block, tx) = (repeated("a", 64), repeated("b", 64));
    assert_answers(
        "eth_feeHistory",
        json!({ "oldestBlock": "0x1312CF0", "baseFeePerGas": [gwei, gwei], "gasUsedRatio": [0.0], "reward": [["0x0"]] }),
    );
    assert_answers(
        "eth_getBlockByNumber eth_getBlockByHash",
        json!({
            "hash": block, "parentHash": z32, "timestamp": "0x65f3d4c0", "gasLimit": "0x1c9c380", "gasUsed": "0x0",
            "baseFeePerGas": gwei, "size": "0x1f4", "miner": z20, "transactions": [], "uncles": [], "withdrawals": [],
            "logsBloom": repeated("0", 512),
        }),
    );
    assert_answers(
        "eth_getTransactionByHash eth_getTransactionByBlockNumberAndIndex eth_getTransactionByBlockHashAndIndex",
        json!({
            "hash": tx, "blockHash": block, "blockNumber": "0x1312D00", "type": "0x2", "from": z20, "to": z20,
            "gas": "0x5208", "value": "0x0", "chainId": "0x1", "r": z32, "s": z32,
        }),
    );
    assert_answers(
        "eth_getTransactionReceipt",
        json!({
            "transactionHash": tx, "blockHash": block, "blockNumber": "0x1312D00", "status": "0x1",
            "gasUsed": "0x5208", "logs": [], "contractAddress": null,
        }),
    );
    let frame = world().call("trace_get", json!([]));
    assert_eq!((&frame["type"], &frame["calls"]), (&json!("CALL"), &json!([])));
    assert_answers("debug_traceTransaction debug_traceCall", frame.clone());
    assert_answers("trace_transaction", json!([frame]));
    assert_answers(
        "trace_call trace_rawTransaction trace_replayTransaction",
        json!({ "output": "0x", "stateDiff": null, "trace": [frame], "vmTrace": null }),
    );
}

#[test]
fn a_block_takes_its_number_from_the_request() {
    let world = world();
    let number = |asked: &str| world.call("eth_getBlockByNumber", json!([asked, false]))["number"].clone();
    for (asked, expected) in [
        ("latest", "0x1312D00"),
        ("safe", "0x1312D00"),
        ("pending", "0x1312D01"),
        ("finalized", "0x1312CFF"),
        ("earliest", "0x0"),
        ("0xfffffff", "0xfffffff"),
    ] {
        assert_eq!(number(asked), expected);
    }
    world.set("p:1", json!({ "blocks_behind": 10 }));
    assert_eq!(world.call("eth_blockNumber", json!([])), "0x1312CF6");
    assert_eq!(world.call("eth_getBlockByNumber", json!(["0x1312CF7", false])), Value::Null);

    world.set("p:1", json!({ "responses": { "eth_getBlockByNumber": { "result": { "hash": "0x1" } } } }));
    assert_eq!(world.call("eth_getBlockByNumber", json!(["latest"])), json!({ "hash": "0x1", "number": "0x1312CF6" }));
}

#[test]
fn overridden_logs_lag() {
    let world = world();
    let logs = json!([{ "blockNumber": "0x5" }, { "blockNumber": "0x9" }]);
    world.set("p:1", json!({ "logs_indexed_up_to": 7, "responses": { "eth_getLogs": { "result": logs } } }));
    assert_eq!(world.call("eth_getLogs", json!([{ "toBlock": "0x7" }])), logs);
    assert_eq!(world.call("eth_getLogs", json!([{ "toBlock": "latest" }])), json!([]));
    world.set("p:1", json!({ "logs_lag_mode": "partial" }));
    assert_eq!(world.call("eth_getLogs", json!([{}])), json!([logs[0]]));
    assert_eq!(world.causes("p:1"), ["responses", "logs_indexed_up_to"]);
}

#[test]
fn stubs_are_named_errors() {
    let world = world();
    let stub = |name: &str| {
        world.set("p:1", json!({ "responses": { "eth_call": { "error_stub": name } } }));
        world.error("eth_call", json!([]))
    };
    let revert = stub("revert");
    assert_eq!((&revert["code"], &revert["message"]), (&json!(3), &json!("execution reverted")));
    assert!(revert["data"].as_str().unwrap().starts_with("0x08c379a0"));
    for (name, message) in [
        ("oog", "out of gas"),
        ("nonce_too_low", "nonce too low"),
        ("nonce_too_high", "nonce too high"),
        ("mempool_full", "txpool is full"),
        ("pruned_state", "missing trie node"),
        ("future_block", "block not found"),
        ("already_known", "already known"),
        ("insufficient_funds", "insufficient funds for gas * price + value"),
    ] {
        assert_eq!(stub(name), json!({ "code": -32000, "message": message }));
    }
}

#[test]
fn any_subscription_is_accepted_and_hears_nothing() {
    let world = world();
    let mut heads = world.subscribe("p:1", "eth_subscribe", json!(["newHeads"])).unwrap();
    world.subscribe("p:1", "accountSubscribe", json!(["anything"])).unwrap();
    world.advance(2);
    assert_eq!(heads.heard(), [] as [Value; 0]);
}
