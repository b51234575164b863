//! Whatever has happened, all methods of a healthy provider agree.

use std::collections::BTreeMap;

use alloy_primitives::{Bloom, I256, Log, U256, logs_bloom};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

/// Checks one block against its parent, its transactions, its receipts and the state. Gives its logs.
fn check_block(world: &World, height: u64) -> Vec<Value> {
    let (at, before) = (hex(height), hex(height - 1));
    let (brief, parent) = (block(world, height), block(world, height - 1));
    let hash = &brief["hash"];
    assert_eq!(brief["parentHash"], parent["hash"]);
    assert!(number(&brief["timestamp"]) > number(&parent["timestamp"]));
    assert_eq!(world.call("eth_getBlockByHash", json!([hash, false])), brief);
    let full = world.call("eth_getBlockByNumber", json!([at, true]));
    let receipts = world.call("eth_getBlockReceipts", json!([hash]));
    let (txs, receipts) = (items(&full["transactions"]), items(&receipts));
    assert_eq!(number(&world.call("eth_getBlockTransactionCountByHash", json!([hash]))), txs.len() as u64);
    assert_eq!((receipts.len(), items(&world.call("trace_block", json!([at]))).len()), (txs.len(), txs.len()));

    let (mut logs, mut gas, mut bloom) = (Vec::new(), 0, Bloom::ZERO);
    // What the block does to each (account, token), where no token means ether, and to each nonce.
    let mut changes = BTreeMap::<(String, Option<String>), I256>::new();
    let mut change = |account: &Value, token: Option<&Value>, amount: U256, sign: I256| {
        let address = |word: &Value| format!("0x{:040x}", big(word));
        *changes.entry((address(account), token.map(address))).or_default() += I256::from_raw(amount) * sign;
    };
    let mut nonces = BTreeMap::new();
    let nonce_at = |account: &str, at: &str| number(&world.call("eth_getTransactionCount", json!([account, at])));
    for (index, (tx, listed)) in txs.iter().zip(receipts).enumerate() {
        assert_eq!(brief["transactions"][index], tx["hash"]);
        assert_eq!(world.call("eth_getTransactionByHash", json!([tx["hash"]])), *tx);
        assert_eq!(world.call("eth_getTransactionByBlockNumberAndIndex", json!([at, hex(index as u64)])), *tx);
        assert_eq!(receipt(world, &tx["hash"]), *listed);
        for field in ["blockHash", "blockNumber", "transactionIndex", "from", "to", "type"] {
            assert_eq!(tx[field], listed[field], "{field}");
        }
        assert_eq!((&tx["blockHash"], &tx["gasPrice"]), (hash, &listed["effectiveGasPrice"]));
        gas += number(&listed["gasUsed"]);
        assert_eq!(number(&listed["cumulativeGasUsed"]), gas);
        let own: Vec<Log> = serde_json::from_value(listed["logs"].clone()).unwrap();
        assert_eq!(json!(logs_bloom(&own)), listed["logsBloom"]);
        bloom |= logs_bloom(&own);

        let sender = tx["from"].as_str().unwrap();
        let next = nonces.entry(sender).or_insert_with(|| nonce_at(sender, &before));
        assert_eq!(number(&tx["nonce"]), std::mem::replace(next, *next + 1));
        let (used, price) = (big(&listed["gasUsed"]), big(&tx["gasPrice"]));
        let value = big(&tx["value"]) * big(&listed["status"]);
        change(&tx["from"], None, used * price + value, I256::MINUS_ONE);
        change(&tx["to"], None, value, I256::ONE);
        change(&brief["miner"], None, used * (price - big(&brief["baseFeePerGas"])), I256::ONE);
        for log in items(&listed["logs"]) {
            assert_eq!(number(&log["logIndex"]), logs.len() as u64);
            logs.push(log.clone());
            if let [_, from, to] = items(&log["topics"]) {
                change(from, Some(&log["address"]), big(&log["data"]), I256::MINUS_ONE);
                change(to, Some(&log["address"]), big(&log["data"]), I256::ONE);
            }
        }
    }
    assert_eq!((number(&brief["gasUsed"]), &brief["logsBloom"]), (gas, &json!(bloom)));
    assert_eq!(items(&world.call("eth_getLogs", json!([{ "blockHash": hash }]))), logs);
    let ratio = &world.call("eth_feeHistory", json!([1, at]))["gasUsedRatio"];
    assert_eq!(*ratio, json!([gas as f64 / number(&brief["gasLimit"]) as f64]));
    nonces.iter().for_each(|(sender, next)| assert_eq!(nonce_at(sender, &at), *next));
    for ((account, token), change) in changes {
        let balance = |at: &str| match &token {
            Some(token) => token_balance(world, token, &account, at),
            None => big(&world.call("eth_getBalance", json!([account, at]))),
        };
        assert_eq!(I256::from_raw(balance(&at).wrapping_sub(balance(&before))), change, "{account} {token:?}");
    }
    logs
}

/// Keeps the logs that were announced and not taken back.
fn follow(kept: &mut Vec<Value>, heard: &[Value]) {
    for log in heard {
        if log["removed"] == true {
            let mut announced = log.clone();
            announced["removed"] = false.into();
            kept.remove(kept.iter().position(|kept| *kept == announced).expect("a removed log was announced"));
        } else {
            kept.push(log.clone());
        }
    }
}

#[derive(Clone, Debug)]
enum Step {
    Advance(u64),
    Reorg { depth: u64, blocks: u64 },
    Pay { bob: bool },
    Tokens(u64),
    Log,
    Poll,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        (1..3u64).prop_map(Step::Advance),
        (1..4u64, 0..2u64).prop_map(|(depth, blocks)| Step::Reorg { depth, blocks }),
        any::<bool>().prop_map(|bob| Step::Pay { bob }),
        (0..8000u64).prop_map(Step::Tokens),
        Just(Step::Log),
        Just(Step::Poll),
    ];
    prop::collection::vec(step, 4..14)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn all_methods_agree(
        steps in steps(),
        start in prop::sample::select(vec![0, 80, START, 1 << 30]),
        rate in prop::sample::select(vec![0.0, 0.3, 1.0, 2.5]),
    ) {
        let world = World::new(json!({ "kind": "eth", "start": start, "token_transfers_per_block": rate }));
        let mut subscriber = world.subscribe("p:1", "eth_subscribe", json!(["logs", {}])).unwrap();
        let filter = json!([world.call("eth_newFilter", json!([{}]))]);
        let (mut pushed, mut polled, mut sent) = (Vec::new(), Vec::new(), Vec::new());
        world.advance(3);
        for step in steps.into_iter().chain([Step::Advance(1), Step::Poll]) {
            let send = |tx: Value| world.call("eth_sendTransaction", json!([tx]));
            match step {
                Step::Advance(blocks) => world.advance(blocks),
                Step::Reorg { depth, blocks } => {
                    world.apply(json!({ "reorg": { "depth": depth, "blocks": blocks } })).unwrap();
                }
                Step::Pay { bob: true } => sent.push(send(json!({ "from": BOB, "to": ALICE, "value": "0x77" }))),
                Step::Pay { bob: false } => sent.push(send(json!({ "from": ALICE, "to": BOB, "gasPrice": hex(3 * GWEI) }))),
                Step::Tokens(whole) => {
                    let mut tx = token_transfer(BOB, U256::from(whole) * U256::from(GWEI * GWEI));
                    (tx["from"], tx["gas"]) = (ALICE.into(), hex(60_000).into());
                    sent.push(send(tx));
                }
                Step::Log => {
                    sent.push(world.command("log", json!({ "address": STRANGER })).unwrap()["transaction_hash"].clone());
                }
                Step::Poll => follow(&mut polled, items(&world.call("eth_getFilterChanges", filter.clone()))),
            }
        }
        follow(&mut pushed, &subscriber.heard());
        let logs: Vec<_> = (start + 1..=head(&world)).flat_map(|height| check_block(&world, height)).collect();
        prop_assert_eq!(&world.call("eth_getLogs", range(start + 1, head(&world))), &json!(logs));
        prop_assert_eq!((&pushed, &polled), (&logs, &logs));
        prop_assert!(sent.iter().all(|hash| receipt(&world, hash).is_object()));
    }
}

#[test]
fn busy_blocks_agree_across_a_reorg() {
    let rates = json!({ "kind": "eth", "token_transfers_per_block": 170, "ether_transfers_per_block": 100 });
    let world = World::new(rates);
    world.advance(2);
    world.reorg(1);
    assert_eq!(check_block(&world, START + 2).len(), 170);
}
