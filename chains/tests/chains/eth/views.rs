//! Providers that have less of the chain, or another one.

use super::*;

#[test]
fn uneven_backends_take_the_head_and_finality_backwards() {
    let world = world();
    world.set("p:1", json!({ "backends": [{}, { "blocks_behind": 3 }] }));
    assert_eq!([head(&world), head(&world)], [START, START - 3]);
    world.set("p:1", json!({ "backends": [{}, { "finality_lag_blocks": 10 }] }));
    let tagged = |tag| number(&world.call("eth_getBlockByNumber", json!([tag, false]))["number"]);
    assert_eq!(["latest", "latest", "finalized", "finalized"].map(tagged), [START, START, START - 64, START - 74]);
    assert!(world.causes("p:1").contains(&"finality_lag_blocks"));
}

#[test]
fn a_lagging_provider_agrees_on_what_it_has() {
    let world = world();
    let (newest, older) = (block(&world, START), block(&world, START - 1));
    world.set("p:1", json!({ "blocks_behind": 1 }));
    assert_eq!((block(&world, START), block(&world, START - 1)), (Value::Null, older));
    assert_eq!(world.call("eth_getBlockByHash", json!([newest["hash"], false])), Value::Null);
    assert_eq!(receipt(&world, &newest["transactions"][0]), Value::Null);
}

#[test]
fn a_provider_that_ran_ahead_does_not_hide_what_is_then_mined() {
    let world = world();
    world.set("p:2", json!({ "blocks_behind": -1 }));
    world.ask("p:2", "eth_getBlockByNumber", json!(["latest", false])).unwrap();
    let hash = pay(&world, json!({}));
    world.advance(1);
    assert_eq!(block(&world, START + 1)["transactions"][3], hash);
}

#[test]
fn an_announced_block_is_missing() {
    let world = world();
    world.set("p:1", json!({ "store_lag_blocks": 1 }));
    let mut heads = world.subscribe("p:1", "eth_subscribe", json!(["newHeads"])).unwrap();
    world.advance(1);
    let announced = heads.heard().remove(0);
    assert_eq!(world.call("eth_getBlockByHash", json!([announced["hash"], false])), Value::Null);
    assert_eq!(world.call("eth_getBlockByNumber", json!(["latest", false])), Value::Null);
    assert_error(world.error("eth_getBalance", json!([ALICE, announced["number"]])), -32000, "header not found");
    assert_eq!(world.causes("p:1"), ["store_lag_blocks"]);
    world.advance(1);
    assert_eq!(block(&world, START + 1)["hash"], announced["hash"]);
}

#[test]
fn a_provider_serves_another_chain() {
    let chains = json!({ "main": { "kind": "eth" }, "other": { "kind": "eth", "chain_id": 137, "start": 2 * START } });
    let world = World::of(chains, json!({ "p": { "chain": "main", "providers": 1 } }), &Default::default()).unwrap();
    let own = block(&world, START);
    world.set("p:1", json!({ "follow_chain": "other" }));
    assert_eq!((world.call("eth_chainId", json!([])), head(&world)), (json!("0x89"), 2 * START));
    assert_ne!(block(&world, START)["hash"], own["hash"]);
}

#[test]
fn a_fork_has_blocks_of_its_own() {
    let world = world();
    let hash = pay(&world, json!({}));
    world.advance(1);
    let (canonical, shared) = (block(&world, START + 1), block(&world, START - 1));
    world.set("p:1", json!({ "fork_depth": 2 }));
    let forked = block(&world, START + 1);
    assert_eq!(block(&world, START)["parentHash"], shared["hash"]);
    assert_eq!(world.call("eth_getBlockByHash", json!([canonical["hash"], false])), Value::Null);
    assert_eq!(world.ask("p:2", "eth_getBlockByHash", json!([forked["hash"], false])), Ok(Value::Null));
    assert_eq!(receipt(&world, &forked["transactions"][0])["blockHash"], forked["hash"]);
    assert_eq!(receipt(&world, &hash), Value::Null);
}

#[test]
fn old_state_is_pruned() {
    let world = world();
    world.set("p:1", json!({ "state_depth": 128 }));
    let call = |height| json!([{ "to": STRANGER }, hex(height)]);
    assert_eq!(world.call("eth_call", call(START - 128)), "0x");
    let root = block(&world, START - 129)["stateRoot"].as_str().unwrap()[2..].to_owned();
    assert_error(world.error("eth_call", call(START - 129)), -32000, &format!("missing trie node {root} (path )"));
    assert_eq!(world.causes("p:1"), ["state_depth"]);
    assert_error(world.error("trace_block", json!(["0x5"])), -32000, "missing trie node");
}

#[test]
fn old_history_is_pruned() {
    let world = world();
    world.set("p:1", json!({ "earliest_block": 1000 }));
    assert_eq!(world.call("eth_getBlockByNumber", json!(["earliest", false])), block(&world, 1000));
    assert_error(world.error("eth_getBlockByNumber", json!([hex(999), false])), 4444, "pruned history unavailable");
    assert_eq!(world.causes("p:1"), ["earliest_block"]);
    assert_error(world.error("eth_getLogs", range(999, 1001)), 4444, "pruned history unavailable");
    assert_error(world.error("eth_getBalance", json!([ALICE, hex(999)])), -32000, "missing trie node");
}

#[test]
fn a_gap_is_passed_over_in_silence() {
    let world = world();
    world.set("p:1", json!({ "missing_blocks": [[5, 7]] }));
    assert_eq!(block(&world, 6), Value::Null);
    assert_eq!(items(&world.call("eth_getLogs", range(1, 10))).len(), 14);
    assert_eq!(world.causes("p:1"), ["missing_blocks"]);
}

#[test]
fn a_late_index_gives_no_logs_for_a_block_whose_bloom_has_some() {
    let world = world();
    world.set("p:1", json!({ "index_lag_blocks": 1 }));
    let newest = block(&world, START);
    let query = json!([{ "blockHash": newest["hash"] }]);
    assert_ne!(newest["logsBloom"], json!(alloy_primitives::Bloom::ZERO));
    assert_eq!(world.call("eth_getLogs", query.clone()), json!([]));
    assert_eq!(world.causes("p:1"), ["index_lag_blocks"]);
    assert_eq!(receipt(&world, &newest["transactions"][0]), Value::Null);
    assert_eq!(world.call("eth_getBlockReceipts", json!(["latest"])), Value::Null);
    world.advance(1);
    assert_eq!(items(&world.call("eth_getLogs", query)).len(), 2);
}

#[test]
fn gaps_may_overlap_and_come_in_any_order() {
    let world = world();
    world.set("p:1", json!({ "missing_blocks": [[9, 9], [3, 4], [2, 6], [5, 5], [6, 7]] }));
    assert_eq!((0..=10).filter(|&height| !block(&world, height).is_null()).collect::<Vec<_>>(), [0, 1, 8, 10]);
}
