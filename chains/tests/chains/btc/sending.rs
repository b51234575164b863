//! Transactions sent to Bitcoin: the mempool's rules, mining, reorgs and `tx_fate`.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::btc::{START, check_block, damaged, hash, seeded, world};
use crate::world::World;

pub const ADDRESS: &str = "bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4";

/// A transaction whose first output holds one bitcoin.
fn fund(world: &World) -> Value {
    world.call("sendtoaddress", json!([ADDRESS, 1]))
}

fn spend(world: &World, txid: &Value, coins: f64) -> Value {
    world.call("createrawtransaction", json!([[{ "txid": txid, "vout": 0 }], { ADDRESS: coins }]))
}

fn confirmations(world: &World, provider: &str, txid: &Value) -> Option<u64> {
    let found = world.ask(provider, "getrawtransaction", json!([txid, true])).ok()?;
    Some(found["confirmations"].as_u64().unwrap_or(0))
}

#[test]
fn a_transaction_waits_with_its_parent_and_is_mined_in_the_next_block() {
    let world = world();
    let parent = fund(&world);
    let raw = spend(&world, &parent, 0.9999);
    assert_eq!(world.call("testmempoolaccept", json!([[raw]]))[0]["fees"]["base"], 0.0001);
    let child = world.call("sendrawtransaction", json!([raw]));
    assert_eq!(world.call("sendrawtransaction", json!([raw])), child);
    assert_eq!(world.ask("p:2", "getrawmempool", json!([])), Ok(json!([parent, child])));
    assert_eq!(world.call("getmempoolancestors", json!([child])), json!([parent]));
    assert_eq!(world.call("getmempoolentry", json!([parent]))["spentby"], json!([child]));
    assert_eq!(world.call("gettxout", json!([child, 0, false])), Value::Null);
    world.set("p:3", json!({ "stalled": true }));
    world.advance(6);
    assert_eq!(confirmations(&world, "p:1", &child), Some(6));
    assert_eq!(world.call("gettxout", json!([child, 0]))["scriptPubKey"]["address"], ADDRESS);
    assert_eq!(world.call("getmempoolinfo", json!([]))["size"], 0);
    assert_eq!(world.ask("p:3", "getrawmempool", json!([])), Ok(json!([parent, child])));
    assert_eq!(world.error("sendrawtransaction", json!([raw]))["code"], -27);
    check_block(&world, START + 1);
    world.reset();
    assert_eq!(confirmations(&world, "p:1", &child), None);
}

#[test]
fn an_ill_formed_package_is_refused_whole() {
    let (world, twin) = (world(), world());
    let funded = fund(&world);
    let (first, rival) = (spend(&world, &funded, 0.9999), spend(&world, &funded, 0.999));
    fund(&twin);
    let child = spend(&twin, &twin.call("sendrawtransaction", json!([first])), 0.9998);
    for (package, fault) in [
        ([&first, &first], "package-contains-duplicates"),
        ([&child, &first], "package-not-sorted"),
        ([&first, &rival], "conflict-in-package"),
    ] {
        let tested = world.call("testmempoolaccept", json!([package]));
        assert_eq!((&tested[1]["package-error"], &tested[1]["allowed"]), (&json!(fault), &Value::Null));
        assert_eq!(world.call("submitpackage", json!([package]))["package_msg"], fault);
        assert_eq!(world.call("getrawmempool", json!([])), json!([funded]));
    }
    assert_eq!(world.call("submitpackage", json!([[first, child]]))["package_msg"], "success");
}

#[test]
fn refuses_what_a_node_refuses() {
    let world = world();
    let (funded, unknown) = (fund(&world), json!("11".repeat(32)));
    let young = world.call("getblock", json!([hash(&world, START)]))["tx"][0].clone();
    let cases = [
        (json!("zz"), -22, "TX decode failed"),
        (spend(&world, &unknown, 0.5), -25, "bad-txns-inputs-missingorspent"),
        (spend(&world, &young, 0.5), -26, "bad-txns-premature-spend-of-coinbase"),
        (spend(&world, &funded, 1.5), -26, "bad-txns-in-belowout"),
        (spend(&world, &funded, 1.0), -26, "min relay fee not met"),
        (spend(&world, &funded, 0.5), -25, "Fee exceeds maximum"),
        (spend(&world, &funded, 0.000001), -26, "dust"),
        (
            world
                .call("createrawtransaction", json!([[{ "txid": funded, "vout": 0 }], { ADDRESS: 0.9999 }, START + 1])),
            -26,
            "non-final",
        ),
    ];
    for (raw, code, start) in cases {
        let error = world.error("sendrawtransaction", json!([raw]));
        assert!(error["code"] == code && error["message"].as_str().unwrap().starts_with(start), "{error}");
    }
    assert_eq!(world.call("getrawmempool", json!([])), json!([funded]));
}

#[test]
fn a_higher_fee_replaces_a_transaction_until_it_is_mined() {
    let world = world();
    let funded = fund(&world);
    let first = world.call("sendrawtransaction", json!([spend(&world, &funded, 0.9998)]));
    world.call("sendrawtransaction", json!([spend(&world, &first, 0.9997)]));
    assert_eq!(world.error("sendrawtransaction", json!([spend(&world, &funded, 0.9997)]))["code"], -26);
    let second = world.call("sendrawtransaction", json!([spend(&world, &funded, 0.999)]));
    assert_eq!(world.call("getrawmempool", json!([])), json!([funded, second]));
    world.advance(1);
    assert_eq!(world.error("sendrawtransaction", json!([spend(&world, &funded, 0.998)]))["code"], -25);
}

#[test]
fn a_reorg_returns_transactions_to_the_mempool_unless_their_coins_are_gone() {
    let world = world();
    let payment = world.call("getblock", json!([hash(&world, START), 2]))["tx"][1].clone();
    let coins = ((payment["vout"][0]["value"].as_f64().unwrap() * 1e8).round() - 1000.0) / 1e8;
    let doomed = world.call("sendrawtransaction", json!([spend(&world, &payment["txid"], coins)]));
    let sound = fund(&world);
    world.advance(1);
    assert_eq!(confirmations(&world, "p:1", &doomed), Some(1));
    world.reorg(2);
    assert_eq!(world.call("getrawmempool", json!([])), json!([sound]));
    world.advance(1);
    assert_eq!([&sound, &doomed].map(|txid| confirmations(&world, "p:1", txid)), [Some(1), None]);
}

#[test]
fn a_node_on_the_branch_that_lost_keeps_its_own_side_of_a_double_spend() {
    let world = world();
    let funded = fund(&world);
    world.advance(1);
    let first = world.call("sendrawtransaction", json!([spend(&world, &funded, 0.9999)]));
    world.advance(1);
    world.set("p:2", json!({ "stalled": true }));
    world.reorg(1);
    let second = world.call("sendrawtransaction", json!([spend(&world, &funded, 0.999)]));
    let (child, other) = (world.call("sendrawtransaction", json!([spend(&world, &second, 0.998)])), fund(&world));
    assert_eq!(world.call("getrawmempool", json!([])), json!([second, child, other]));
    assert_eq!(world.call("gettxout", json!([funded, 0, false]))["confirmations"], 2);

    let stalled = |method, params| world.ask("p:2", method, params);
    assert_eq!(stalled("gettxout", json!([funded, 0, false])), Ok(Value::Null));
    assert_eq!(stalled("sendrawtransaction", json!([spend(&world, &funded, 0.99)])).unwrap_err()["code"], -25);
    world.advance(1);
    assert_eq!(stalled("getrawmempool", json!([])), Ok(json!([other])));
    assert_eq!([&first, &second].map(|txid| confirmations(&world, "p:2", txid)), [Some(1), None]);
    assert_eq!([&first, &second].map(|txid| confirmations(&world, "p:1", txid)), [None, Some(1)]);
}

#[test]
fn a_short_answer_counts_all_that_it_looked_through() {
    let world = World::new(json!({ "kind": "btc", "transactions_per_block": 20 }));
    let coinbase = world.call("getblock", json!([hash(&world, START)]))["tx"][0].clone();
    let funded = fund(&world);
    let send = |parent: Value, step: u32| {
        world.call("sendrawtransaction", json!([spend(&world, &parent, 1.0 - f64::from(step) / 256.0)]))
    };
    let last = (1..=20).fold(funded.clone(), send);
    let counts = |method, params| assert!(world.looked_through(method, params) >= 20, "{method}");
    counts("gettxout", json!([coinbase, 0]));
    counts("getrawtransaction", json!([coinbase, 0, hash(&world, START)]));
    counts("sendtoaddress", json!([ADDRESS, 21_000_000]));
    counts("getmempoolentry", json!([funded]));
    counts("getmempoolentry", json!([last]));
    counts("testmempoolaccept", json!([[spend(&world, &funded, 0.9999)]]));
    world.advance(1);
    counts("gettxoutsetinfo", json!([]));
    (0..20).for_each(|_| world.reorg(1));
    counts("getchaintips", json!([]));
}

#[test]
fn each_fate_of_a_transaction() {
    for (fate, acknowledged, soon, later) in
        [("drop", true, None, None), ("delay", true, None, Some(1)), ("mine_but_error", false, Some(1), Some(3))]
    {
        let world = World::new(json!({ "kind": "btc", "block_time": "10s" }));
        let raw = spend(&world, &fund(&world), 0.9999);
        let txid = world.call("decoderawtransaction", json!([raw]))["txid"].clone();
        world.set("p:2", json!({ "tx_fate": fate, "tx_delay_ms": 25_000 }));
        assert_eq!(world.ask("p:2", "sendrawtransaction", json!([raw])).is_ok(), acknowledged);
        assert_eq!(world.causes("p:2"), ["tx_fate"]);
        world.wait(10_000);
        assert_eq!(confirmations(&world, "p:1", &txid), soon, "{fate}");
        world.wait(20_000);
        assert_eq!(confirmations(&world, "p:1", &txid), later, "{fate}");
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn each_transaction_is_in_one_place_whatever_happens(steps in prop::collection::vec((0..4, 1..4u64), 1..14)) {
        let world = world();
        let mut sent: Vec<Value> = Vec::new();
        let mut coins = 1.0;
        for (step, size) in steps {
            match (step, sent.last()) {
                (0, _) => world.advance(size),
                (1, _) => world.reorg(size),
                (2, Some(last)) => {
                    coins -= 0.00390625;
                    sent.push(world.call("sendrawtransaction", json!([spend(&world, last, coins)])));
                }
                _ => {
                    coins = 1.0;
                    sent.push(fund(&world));
                }
            }
        }
        let mut places = world.call("getrawmempool", json!([])).as_array().unwrap().clone();
        for height in START - 2..=world.call("getblockcount", json!([])).as_u64().unwrap() {
            check_block(&world, height);
            places.extend(world.call("getblock", json!([hash(&world, height)]))["tx"].as_array().unwrap()[5..].to_vec());
        }
        places.sort_by_key(Value::to_string);
        sent.sort_by_key(Value::to_string);
        prop_assert_eq!(places, sent);
    }
}

fn sound_bytes() -> Vec<u8> {
    let world = world();
    const_hex::decode(spend(&world, &fund(&world), 0.9999).as_str().unwrap()).unwrap()
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_damaged_transaction_is_mined_or_refused(bytes in damaged(sound_bytes())) {
        let (world, raw) = (world(), json!([const_hex::encode(bytes)]));
        fund(&world);
        let decoded = world.ask("p:1", "decoderawtransaction", raw.clone());
        if let Ok(txid) = world.ask("p:1", "sendrawtransaction", raw) {
            world.advance(1);
            prop_assert_eq!(&decoded.unwrap()["txid"], &txid);
            prop_assert_eq!(confirmations(&world, "p:1", &txid), Some(1));
        }
    }
}
