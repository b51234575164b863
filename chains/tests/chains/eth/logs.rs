//! Log queries and filters, and the limits that providers put on them.

use super::*;

fn count(world: &World, query: Value) -> usize {
    items(&world.call("eth_getLogs", query)).len()
}

#[test]
fn a_query_selects_by_address_and_topics() {
    let world = world();
    let all = world.call("eth_getLogs", range(1, 168));
    let (topics, other) = (&all[0]["topics"], &all[1]["topics"]);
    let select = |address: Value, topics: Value| {
        world.call(
            "eth_getLogs",
            json!([{ "fromBlock": "0x1", "toBlock": hex(168), "address": address, "topics": topics }]),
        )
    };
    let those =
        |wanted: &dyn Fn(&Value) -> bool| items(&all).iter().filter(|log| wanted(log)).cloned().collect::<Value>();
    assert_eq!(select(json!([]), json!([topics[0], null, []])), all);
    assert_eq!(select(json!(TOKEN), json!(null)), those(&|log| log["address"] == TOKEN));
    assert_eq!(
        select(json!([STRANGER, TOKEN]), json!([null, [other[1], topics[1]]])),
        those(&|log| log["address"] == TOKEN && [&topics[1], &other[1]].contains(&&log["topics"][1]))
    );
    assert_eq!(items(&select(json!(TOKEN), topics.clone())).len(), 2);
    assert_eq!(select(json!(null), json!([null, null, null, null])), json!([]));
}

#[test]
fn a_range_past_the_head_is_refused_or_clamped() {
    let world = world();
    world.set("p:1", json!({ "blocks_behind": 2 }));
    let query = range(START - 3, START);
    assert_error(world.error("eth_getLogs", query.clone()), -32602, "block range extends beyond current head block");
    world.set("p:1", json!({ "logs_beyond_head": "clamp" }));
    assert_eq!(count(&world, query), 4);
    assert_eq!(world.causes("p:1"), ["blocks_behind", "logs_beyond_head"]);
    assert_eq!(count(&world, json!([{ "fromBlock": hex(START) }])), 0);
}

#[test]
fn limits_answer_in_each_vendors_words() {
    for (fields, code, message) in [
        (
            json!({ "logs_max_results": 9 }),
            -32005,
            "query returned more than 9 results. Try with this block range [0xA, 0xD]",
        ),
        (json!({ "logs_max_range": 9 }), -32602, "range 10 exceeds limit of 9"),
        (json!({ "logs_max_range": 9, "logs_limit_reply": "reth" }), -32602, "query exceeds max block range 9"),
        (json!({ "logs_max_results": 9, "logs_limit_reply": "alchemy" }), -32602, "Log response size exceeded"),
        (
            json!({ "logs_max_results": 9, "logs_limit_reply": "reth" }),
            -32602,
            "query exceeds max results 9, retry with the range 10-13",
        ),
        (
            json!({ "logs_max_results": 9, "logs_limit_reply": "reth", "logs_limit_hint": "asked" }),
            -32602,
            "query exceeds max results 9, retry with the range 10-19",
        ),
    ] {
        let world = world();
        world.set("p:1", fields.clone());
        assert_error(world.error("eth_getLogs", range(10, 19)), code, message);
        assert_eq!(world.causes("p:1")[0], fields.as_object().unwrap().keys().next().unwrap());
        assert_eq!(count(&world, range(10, 13)), 8);
    }
}

#[test]
fn a_silent_limit_cuts_the_answer_short() {
    let world = world();
    world.set("p:1", json!({ "logs_limit_reply": "silent", "logs_max_range": 6 }));
    assert_eq!(count(&world, range(1, 100)), 12);
    world.set("p:1", json!({ "logs_max_results": 5 }));
    assert_eq!(count(&world, range(1, 100)), 5);
    assert_eq!(world.causes("p:1"), ["logs_max_range", "logs_max_results"]);
}

#[test]
fn every_provider_has_ceilings() {
    let world = world();
    world.set("p:1", json!({ "logs_limit_reply": "silent" }));
    assert_error(world.error("eth_getLogs", range(0, START)), -32602, "range 20000001 exceeds limit of 100000");
    assert_error(world.error("eth_getLogs", range(1, 25_001)), -32005, "query returned more than 50000 results");
}

#[test]
fn logs_above_the_indexed_mark_are_missing() {
    let world = world();
    world.set("p:1", json!({ "logs_indexed_up_to": 5 }));
    assert_eq!([count(&world, range(1, 5)), count(&world, range(1, 6))], [10, 0]);
    world.set("p:1", json!({ "logs_lag_mode": "partial" }));
    assert_eq!(count(&world, range(1, 6)), 10);
    let logs = json!([{ "blockNumber": "0x5" }, { "blockNumber": "0x6" }]);
    world.set("p:1", json!({ "responses": { "eth_getLogs": { "result": logs } } }));
    assert_eq!(count(&world, range(1, 6)), 1);
}

#[test]
fn a_filter_gives_each_change_once() {
    let world = world();
    let blocks = json!([world.call("eth_newBlockFilter", json!([]))]);
    let logs = json!([world.call("eth_newFilter", range(START, START + 1))]);
    world.advance(2);
    let hashes = json!([block(&world, START + 1)["hash"], block(&world, START + 2)["hash"]]);
    assert_eq!(world.call("eth_getFilterChanges", blocks.clone()), hashes);
    assert_eq!(world.call("eth_getFilterChanges", blocks.clone()), json!([]));
    assert_eq!(
        world.call("eth_getFilterChanges", logs.clone()),
        world.call("eth_getLogs", range(START + 1, START + 1))
    );
    assert_eq!(world.call("eth_getFilterLogs", logs), world.call("eth_getLogs", range(START, START + 1)));
    assert_eq!([(); 2].map(|()| world.call("eth_uninstallFilter", blocks.clone())), [true, false]);
}

#[test]
fn a_filter_is_known_to_one_node_for_a_while() {
    let world = world();
    let filter = json!([world.call("eth_newBlockFilter", json!([]))]);
    assert_error(world.ask("p:2", "eth_getFilterChanges", filter.clone()).unwrap_err(), -32000, "filter not found");
    world.set("p:1", json!({ "backends": [{}, {}] }));
    assert_eq!([(); 2].map(|()| world.ask("p:1", "eth_getFilterChanges", filter.clone()).is_ok()), [true, false]);
    world.set("p:1", json!({ "backends": [], "filter_timeout_ms": 1000 }));
    world.wait(999);
    world.call("eth_getFilterChanges", filter.clone());
    world.wait(1000);
    assert_error(world.error("eth_getFilterChanges", filter), -32000, "filter not found");
    assert_eq!(world.causes("p:1"), ["filter_timeout_ms"]);
}

#[test]
fn a_bad_chosen_log_is_refused() {
    let world = world();
    let topics = vec![format!("0x{:064x}", 1); 5];
    for (body, word) in [
        (json!({}), "address"),
        (json!({ "address": "0x12" }), "want 40"),
        (json!({ "address": BOB, "topics": topics }), "at most 4 topics"),
        (json!({ "address": BOB, "topic": [] }), "did you mean 'topics'"),
    ] {
        let refusal = world.command("log", body).unwrap_err();
        assert!(refusal.message.contains(word), "{refusal}");
    }
    assert_eq!(world.call("txpool_status", json!([]))["pending"], "0x0");
}

#[test]
fn a_filter_from_before_a_reset_takes_nothing_from_a_new_one() {
    let world = world();
    let old = json!([world.call("eth_newBlockFilter", json!([]))]);
    world.reset();
    let new = json!([world.call("eth_newBlockFilter", json!([]))]);
    world.advance(1);
    assert_error(world.error("eth_getFilterChanges", old), -32000, "filter not found");
    assert_eq!(items(&world.call("eth_getFilterChanges", new)).len(), 1);
}

#[test]
fn a_filter_of_pending_transactions_is_forgotten_before_it_would_miss_one() {
    let world = world();
    let emit = |count| (0..count).for_each(|_| _ = world.command("log", json!({ "address": BOB })).unwrap());
    let filter = || json!([world.call("eth_newPendingTransactionFilter", json!([]))]);
    let early = filter();
    emit(1);
    let late = filter();
    for _ in 0..100 {
        emit(100);
        world.advance(1);
    }
    assert_eq!(items(&world.call("eth_getFilterChanges", late)).len(), 10_000);
    assert_error(world.error("eth_getFilterChanges", early), -32000, "filter not found");
}
