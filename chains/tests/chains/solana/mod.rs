//! Solana's slots, blocks and commitment levels, and what each kind of view makes of them.

mod classic;
mod sending;

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::btc::{any_params, seeded};
use crate::world::World;

pub const START: u64 = 419_709_627;

pub fn world() -> World {
    World::new(json!({ "kind": "solana" }))
}

fn slot(world: &World, commitment: &str) -> u64 {
    world.call("getSlot", json!([{ "commitment": commitment }])).as_u64().unwrap()
}

/// Checks that the blocks of `p:1` from a slot up link, count up, and agree with every other read. Gives their number.
pub fn check_blocks(world: &World, first: u64) -> usize {
    let listed: Vec<u64> = serde_json::from_value(world.call("getBlocks", json!([first]))).unwrap();
    let mut parent: Option<(u64, Value)> = None;
    for slot in first..=slot(world, "finalized") {
        if !listed.contains(&slot) {
            assert_eq!(world.error("getBlock", json!([slot]))["code"], -32007);
            continue;
        }
        let block = world.call("getBlock", json!([slot]));
        if let Some((parent_slot, parent)) = parent {
            assert_eq!(
                (&block["parentSlot"], &block["previousBlockhash"]),
                (&json!(parent_slot), &parent["blockhash"])
            );
            assert_eq!(block["blockHeight"], parent["blockHeight"].as_u64().unwrap() + 1);
        }
        for listed in block["transactions"].as_array().unwrap() {
            let alone = world.call("getTransaction", json!([listed["transaction"]["signatures"][0]]));
            assert_eq!(
                (&alone["slot"], &alone["meta"], &alone["blockTime"]),
                (&json!(slot), &listed["meta"], &block["blockTime"])
            );
            let sum = |of: &str| listed["meta"][of].as_array().unwrap().iter().filter_map(Value::as_u64).sum::<u64>();
            assert_eq!(listed["meta"]["fee"], sum("preBalances") - sum("postBalances"));
        }
        parent = Some((slot, block));
    }
    let (_, newest) = parent.unwrap();
    assert_eq!(world.call("getBlockHeight", json!([])), newest["blockHeight"]);
    assert_eq!(world.call("getLatestBlockhash", json!([]))["value"]["blockhash"], newest["blockhash"]);
    listed.len()
}

#[test]
fn passes_a_routers_checks() {
    let world = world();
    let latest = world.call("getLatestBlockhash", json!([{ "commitment": "finalized" }]));
    assert_eq!(
        (&latest["context"]["slot"], &latest["value"]["lastValidBlockHeight"]),
        (&json!(START), &json!(START - 21_900_000))
    );
    let block = world.call("getBlock", json!([START, { "transactionDetails": "none", "rewards": false }]));
    assert_eq!(block["blockhash"], latest["value"]["blockhash"]);
    assert!(block.get("transactions").is_none() && block.get("rewards").is_none());
    assert!(world.call("getVersion", json!([]))["solana-core"].is_string());
    let owner = world.call("getIdentity", json!([]))["identity"].clone();
    assert_eq!(world.call("getTokenAccountsByOwner", json!([owner, { "programId": owner }]))["value"], json!([]));
    assert_eq!(world.error("getNothing", json!([]))["code"], -32601);
}

#[test]
fn one_slot_in_twenty_is_skipped_but_none_at_a_round_distance_from_the_start() {
    let world = world();
    for step in 1..=20 {
        world.advance(5);
        assert_eq!(slot(&world, "processed"), START + 5 * step);
    }
    assert_eq!(check_blocks(&world, START - 100), 201 - 8);
    let whole = World::new(json!({ "kind": "solana", "skip_one_in": 0, "start": 60 }));
    assert_eq!(check_blocks(&whole, 0), 61);
    assert_eq!(whole.call("getBlockHeight", json!([])), 60);
}

#[test]
fn a_seeded_transfer_shows_in_its_accounts() {
    let world = world();
    let listed = world.call("getBlock", json!([START]))["transactions"][1].clone();
    let payee = json!([listed["transaction"]["message"]["accountKeys"][1]]);
    assert_eq!(world.call("getBalance", payee.clone())["value"], listed["meta"]["postBalances"][1]);
    assert_eq!(
        world.call("getSignaturesForAddress", payee.clone())[0]["signature"],
        listed["transaction"]["signatures"][0]
    );
    assert_eq!(world.ask("p:2", "getAccountInfo", payee.clone()).unwrap()["value"]["executable"], false);
    world.set("p:1", json!({ "blocks_behind": 1 }));
    assert_eq!(world.call("getAccountInfo", payee)["value"], Value::Null);
}

#[test]
fn each_commitment_has_its_slot() {
    let world = World::new(json!({ "kind": "solana", "confirmed_lag_slots": 2, "finalized_lag_slots": 10 }));
    let slots = || ["processed", "confirmed", "finalized", "other"].map(|level| START - slot(&world, level));
    assert_eq!(slots(), [0, 2, 10, 10]);
    assert_eq!(world.error("getBlock", json!([START - 2]))["code"], -32004);
    assert_eq!(world.error("getBlock", json!([START - 2, { "commitment": "processed" }]))["code"], -32602);
    let hashes = || {
        [2, 10]
            .map(|age| world.call("getBlock", json!([START - age, { "commitment": "confirmed" }]))["blockhash"].clone())
    };
    let before = hashes();
    assert!(world.apply(json!({ "reorg": { "depth": 11 } })).is_err());
    world.reorg(10);
    assert!(hashes()[0] != before[0] && hashes()[1] == before[1]);
    world.set("p:1", json!({ "processed_lag_slots": 1, "slot_offset": -3, "finality_lag_blocks": 4 }));
    assert_eq!(slots(), [4, 9, 17, 17]);
    assert_eq!(world.causes("p:1"), ["slot_offset", "finalized_lag_slots", "finality_lag_blocks"]);
}

#[test]
fn by_default_no_reorg_replaces_a_finalized_slot() {
    let refusal = world().apply(json!({ "reorg": { "depth": 1 } })).err().unwrap();
    assert!(refusal.message.ends_with("all its blocks are final, unless the scenario gives it finalized_lag_slots"));
}

#[test]
fn a_lagging_backend_has_not_reached_the_slot_that_another_gave() {
    let world = world();
    world.set("p:1", json!({ "backends": [{}, { "blocks_behind": 3 }] }));
    let read = json!(["11111111111111111111111111111111", { "minContextSlot": slot(&world, "finalized") }]);
    let error = json!({ "code": -32016, "message": "Minimum context slot has not been reached", "data": { "contextSlot": START - 3 } });
    assert_eq!(world.error("getAccountInfo", read.clone()), error);
    assert_eq!(world.call("getAccountInfo", read)["value"]["executable"], true);
}

#[test]
fn each_missing_block_has_its_error() {
    let cases = [
        ("blocks_behind", json!(2), -32004),
        ("slot_offset", json!(-2), -32004),
        ("store_lag_blocks", json!(2), -32004),
        ("earliest_block", json!(START), -32001),
        ("missing_blocks", json!([[START - 1, START - 1]]), -32009),
    ];
    for (field, value, code) in cases {
        let world = world();
        let signature =
            world.call("getBlock", json!([START - 1, { "transactionDetails": "signatures" }]))["signatures"][0].clone();
        world.set("p:1", json!({ field: value }));
        assert_eq!(world.error("getBlock", json!([START - 1]))["code"], code, "{field}");
        assert_eq!(world.causes("p:1"), [field]);
        assert_eq!(world.call("getTransaction", json!([signature])), Value::Null);
    }
}

#[test]
fn a_node_far_behind_is_unhealthy() {
    let world = world();
    world.set("p:1", json!({ "stalled": true }));
    world.advance(128);
    assert_eq!(world.call("getHealth", json!([])), "ok");
    world.advance(1);
    assert_eq!(world.error("getHealth", json!([]))["data"]["numSlotsBehind"], 129);
}

#[test]
fn subscribers_hear_each_block_and_each_root_once() {
    let world = World::new(json!({ "kind": "solana", "finalized_lag_slots": 32 }));
    let [mut slots, mut roots] =
        ["slotSubscribe", "rootSubscribe"].map(|method| world.subscribe("p:1", method, json!([])).unwrap());
    world.advance(100);
    let heard: Value = slots.heard().iter().map(|event| event["slot"].clone()).collect();
    assert_eq!(heard, world.call("getBlocks", json!([START + 1, null, { "commitment": "confirmed" }])));
    world.reorg(5);
    assert_eq!(Value::from(roots.heard()), world.call("getBlocks", json!([START - 31])));
    assert_eq!(world.subscribe("p:1", "accountSubscribe", json!(["?"])).unwrap_err()["code"], -32602);
}

const METHODS: &str = "getSlot getBlockHeight getLatestBlockhash isBlockhashValid getBlock getBlockTime getBlocksWithLimit \
    getBlockCommitment getBalance getAccountInfo getMultipleAccounts getProgramAccounts getLargestAccounts \
    getTokenAccountsByOwner getTokenSupply getMinimumBalanceForRentExemption getTransaction getSignatureStatuses \
    getSignaturesForAddress getFeeForMessage simulateTransaction sendTransaction requestAirdrop getSlotLeaders \
    getBlockProduction getEpochInfo getVoteAccounts getInflationReward getHealth getHighestSnapshotSlot";

fn likely_params() -> Vec<Value> {
    let world = world();
    let [plain, raw] = ["json", "base58"]
        .map(|encoding| world.call("getBlock", json!([START, encoding]))["transactions"][0]["transaction"].clone());
    let (signature, keys) = (&plain["signatures"][0], &plain["message"]["accountKeys"]);
    let config = json!({ "skipPreflight": true, "range": { "firstSlot": 0 }, "before": signature, "accounts": { "addresses": keys } });
    vec![signature.clone(), json!([signature]), keys[0].clone(), keys[2].clone(), keys.clone(), raw[0].clone(), config]
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_parameters_and_quirks_get_a_result_or_a_coded_error(
        params in any_params(likely_params()),
        offset in prop::sample::select(vec![0, 0, i64::MIN, i64::MAX]),
        gap in prop::sample::select(vec![0, i64::MIN, i64::MAX]),
    ) {
        let world = world();
        world.set("p:1", json!({ "slot_offset": offset, "slot_block_gap": gap }));
        for method in METHODS.split_whitespace() {
            if let Err(error) = world.ask("p:1", method, params.clone()) {
                prop_assert!(error["code"].is_i64() && error["code"] != -32601, "{method}: {error}");
            }
        }
        world.advance(1);
    }
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn blocks_link_for_any_start_and_share_of_skips(start in 30..200u64, skip_one_in in 2..25u32, more in 0..60u64) {
        let world = World::new(json!({ "kind": "solana", "start": start, "skip_one_in": skip_one_in, "transactions_per_block": 0 }));
        world.advance(more);
        let blocks = check_blocks(&world, 0);
        prop_assert_eq!(world.call("getBlockHeight", json!([])), blocks - 1);
    }
}
