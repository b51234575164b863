//! Reorgs, announced and not.

use super::*;

#[test]
fn a_log_is_removed_and_comes_again_from_the_new_branch() {
    let world = world();
    let mut logs = world.subscribe("p:1", "eth_subscribe", json!(["logs", { "address": STRANGER }])).unwrap();
    let mut heads = world.subscribe("p:1", "eth_subscribe", json!(["newHeads"])).unwrap();
    let chosen = json!({ "address": STRANGER, "topics": [format!("0x{:064x}", 7)], "data": "0xbeef" });
    let hash = world.command("log", chosen.clone()).unwrap()["transaction_hash"].clone();
    world.advance(3);
    let (old, settled) = (block(&world, START + 1), block(&world, START));
    world.reorg(3);
    assert_ne!(block(&world, START + 1)["hash"], old["hash"]);
    assert_eq!((block(&world, START), receipt(&world, &hash)), (settled, Value::Null));
    assert_eq!(world.call("txpool_status", json!([]))["pending"], "0x1");
    world.advance(1);

    let heard = logs.heard();
    let story: Vec<_> = heard.iter().map(|log| (number(&log["blockNumber"]) - START, log["removed"] == true)).collect();
    assert_eq!(story, [(1, false), (1, true), (4, false)]);
    assert!(heard.iter().all(|log| log["transactionHash"] == hash && log["topics"] == chosen["topics"]));
    let heard = heads.heard();
    assert_eq!(heard.iter().map(|head| number(&head["number"]) - START).collect::<Vec<_>>(), [1, 2, 3, 1, 2, 3, 4]);
    assert_eq!(heard[6], world.call("eth_getHeaderByNumber", json!(["latest"])));
}

#[test]
fn an_orphan_is_still_found_by_hash() {
    let world = world();
    pay(&world, json!({}));
    world.advance(1);
    let old = block(&world, START + 1);
    world.reorg(2);
    assert_eq!(world.call("eth_getBlockByHash", json!([old["hash"], false])), old);
    assert_eq!(world.call("eth_getLogs", json!([{ "blockHash": old["hash"] }]))[0]["blockHash"], old["hash"]);
    assert_eq!(world.call("eth_getTransactionByHash", json!([old["transactions"][0]])), Value::Null);
    assert_eq!(world.call("eth_getBalance", json!([STRANGER, old["hash"]])), "0x5");
    assert_eq!(world.call("eth_getBalance", json!([STRANGER, "latest"])), "0x0");
    let strict = json!([STRANGER, { "blockHash": old["hash"], "requireCanonical": true }]);
    assert_error(world.error("eth_getBalance", strict), -32000, "hash is not currently canonical");
}

#[test]
fn the_new_branch_moves_other_amounts() {
    let world = world();
    let amount = || world.call("eth_getLogs", json!([{}]))[0]["data"].clone();
    let before = amount();
    world.reorg(1);
    assert_ne!(amount(), before);
}

#[test]
fn no_reorg_reaches_the_safe_block() {
    let world = world();
    let safe = world.call("eth_getBlockByNumber", json!(["safe", false]));
    world.reorg(32);
    assert_eq!(world.call("eth_getBlockByNumber", json!(["safe", false])), safe);
    assert!(world.apply(json!({ "reorg": { "depth": 33 } })).is_err());
}

#[test]
fn a_provider_may_keep_a_reorg_from_subscribers_and_filters() {
    let world = world();
    world.set("p:1", json!({ "announce_reorgs": false }));
    let mut logs = world.subscribe("p:1", "eth_subscribe", json!(["logs"])).unwrap();
    let filter = json!([world.call("eth_newFilter", json!([{}]))]);
    world.reorg(2);
    assert_eq!((json!(logs.heard()), world.call("eth_getFilterChanges", filter)), (json!([]), json!([])));
    assert_eq!(world.causes("p:1"), ["announce_reorgs"]);
}

#[test]
fn a_late_backend_lists_a_transaction_whose_receipt_is_from_another_block() {
    let world = world();
    let hash = pay(&world, json!({}));
    world.advance(1);
    world.wait(10_000);
    world.set("p:1", json!({ "backends": [{ "head_delay_ms": 5000 }, {}] }));
    world.apply(json!({ "reorg": { "depth": 1, "blocks": 1 } })).unwrap();
    let (listing, receipt) = (block(&world, START + 1), receipt(&world, &hash));
    assert_eq!(listing["transactions"][3], hash);
    assert_eq!(number(&receipt["blockNumber"]), START + 2);
    assert_eq!(world.call("eth_getBlockByHash", json!([receipt["blockHash"], false])), Value::Null);
}

#[test]
fn a_provider_that_has_fallen_back_withdraws_only_what_a_reorg_replaced() {
    for (announce_reorgs, expected) in [(true, vec![(5, true), (5, false)]), (false, Vec::new())] {
        let world = World::new(json!({ "kind": "eth", "token_transfers_per_block": 1 }));
        world.advance(5);
        let mut logs = world.subscribe("p:1", "eth_subscribe", json!(["logs"])).unwrap();
        let filter = json!([world.call("eth_newFilter", json!([{}]))]);
        let poll = || items(&world.call("eth_getFilterChanges", filter.clone())).to_vec();
        world.set("p:1", json!({ "blocks_behind": 3, "announce_reorgs": announce_reorgs }));
        world.reorg(1);
        let mut polled = poll();
        world.set("p:1", json!({ "blocks_behind": 0 }));
        polled.extend(poll());
        for heard in [logs.heard(), polled] {
            let story = heard.iter().map(|log| (number(&log["blockNumber"]) - START, log["removed"] == true));
            assert_eq!(story.collect::<Vec<_>>(), expected);
        }
    }
}
