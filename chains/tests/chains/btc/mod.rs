//! Bitcoin's blocks, and what each kind of view makes of them.

pub mod classic;
mod sending;

use bitcoin::consensus::encode::deserialize_hex;
use bitcoin::{Block, Transaction};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::world::World;

pub const START: u64 = 850_000;

pub fn world() -> World {
    World::new(json!({ "kind": "btc" }))
}

pub fn hash(world: &World, height: u64) -> Value {
    world.call("getblockhash", json!([height]))
}

fn sats(coins: &Value) -> i64 {
    (coins.as_f64().unwrap() * 1e8).round() as i64
}

/// Checks that every way to read a block of `p:1` agrees, and that its money adds up.
pub fn check_block(world: &World, height: u64) {
    let own = hash(world, height);
    let shown = world.call("getblock", json!([own, 3]));
    let raw: Block = deserialize_hex(world.call("getblock", json!([own, 0])).as_str().unwrap()).unwrap();
    assert!(raw.check_merkle_root() && raw.check_witness_commitment());
    assert_eq!((&shown["hash"], &shown["height"]), (&own, &json!(height)));
    assert_eq!(shown["previousblockhash"], hash(world, height - 1));
    assert_eq!(shown["previousblockhash"], raw.header.prev_blockhash.to_string());
    assert_eq!(shown["merkleroot"], raw.header.merkle_root.to_string());
    let parent = world.call("getblockheader", json!([shown["previousblockhash"]]));
    assert_eq!(parent["nextblockhash"], own);
    assert!(parent["time"].as_u64() < shown["time"].as_u64());
    let mut fees = 0;
    for (listed, transaction) in shown["tx"].as_array().unwrap().iter().zip(&raw.txdata) {
        assert_eq!(listed["txid"], transaction.compute_txid().to_string());
        let alone = world.call("getrawtransaction", json!([listed["txid"], true]));
        assert_eq!((&alone["blockhash"], &alone["confirmations"]), (&own, &shown["confirmations"]));
        assert_eq!(&deserialize_hex::<Transaction>(alone["hex"].as_str().unwrap()).unwrap(), transaction);
        for input in listed["vin"].as_array().unwrap().iter().filter(|_| !transaction.is_coinbase()) {
            let source = world.call("getrawtransaction", json!([input["txid"], true]));
            assert_eq!(source["vout"][input["vout"].as_u64().unwrap() as usize]["value"], input["prevout"]["value"]);
            assert_eq!(world.call("gettxout", json!([input["txid"], input["vout"]])), Value::Null);
        }
        fees += listed.get("fee").map_or(0, sats);
    }
    let stats = world.call("getblockstats", json!([height]));
    let reward: u64 = raw.txdata[0].output.iter().map(|output| output.value.to_sat()).sum();
    assert_eq!((&stats["totalfee"], &stats["txs"]), (&json!(fees), &json!(raw.txdata.len())));
    assert_eq!(reward, stats["subsidy"].as_u64().unwrap() + fees as u64);
}

#[test]
fn passes_a_routers_checks() {
    let world = world();
    let info = world.call("getblockchaininfo", json!([]));
    assert_eq!((&info["chain"], &info["blocks"]), (&json!("main"), &json!(START)));
    assert_eq!(world.call("getblockcount", Value::Null), START);
    assert_eq!(world.call("getbestblockhash", json!([])), hash(&world, START));
    assert!(info["bestblockhash"].as_str().unwrap().starts_with(&"0".repeat(20)));
    assert_eq!(world.call("getblockhash", json!({ "height": 5 })), hash(&world, 5));
    assert_eq!(world.error("getbalances", json!([]))["code"], -32601);
}

#[test]
fn starts_from_the_real_genesis_block() {
    let world = world();
    let genesis = hash(&world, 0);
    assert_eq!(genesis, "000000000019d6689c085ae165831e934ff763ae46a2a6c172b3f1b60a8ce26f");
    assert_eq!(world.call("getblock", json!([genesis]))["nonce"], 2_083_236_893);
    [1, 100, 101, 209_999, 210_000, 210_100, START].into_iter().for_each(|height| check_block(&world, height));
    assert_eq!(world.call("gettxoutsetinfo", json!([]))["total_amount"], 19_718_703.125);
}

#[test]
fn the_median_of_an_even_number_of_fees_lies_between_two() {
    let world = world();
    let block = world.call("getblock", json!([hash(&world, START), 2]));
    let mut fees: Vec<_> = block["tx"].as_array().unwrap()[1..].iter().map(|payment| sats(&payment["fee"])).collect();
    fees.sort_unstable();
    let stats = world.call("getblockstats", json!([START]));
    assert_eq!(stats["medianfee"], (fees[1] + fees[2]) / 2);
    // Of four payments of about one weight, the last tenth of the weight is the dearest's.
    assert_eq!(stats["feerate_percentiles"][4], stats["maxfeerate"]);
}

#[test]
fn a_transaction_is_found_only_in_the_block_that_holds_it() {
    let txid = world().call("getblock", json!([hash(&world(), START - 1)]))["tx"][1].clone();
    let world = world();
    let in_block = |height| world.ask("p:1", "getrawtransaction", json!([txid, 0, hash(&world, height)])).is_ok();
    assert_eq!([START, START - 1, START - 1, START, START - 2].map(in_block), [false, true, true, false, false]);
}

#[test]
fn holds_together_at_the_greatest_height() {
    let world = World::new(json!({ "kind": "btc", "start": (1u64 << 53) - 1 }));
    let best = world.call("getbestblockhash", json!([]));
    assert_eq!(world.call("getblock", json!([best, 2]))["nTx"], 1);
    for method in ["getblockchaininfo", "getchaintxstats", "gettxoutsetinfo", "getchaintips"] {
        assert!(!world.call(method, json!([])).is_null());
    }
}

#[test]
fn has_nothing_above_a_providers_tip() {
    let world = world();
    let newest = hash(&world, START);
    let txid = world.call("getblock", json!([newest]))["tx"][1].clone();
    world.set("p:1", json!({ "blocks_behind": 2 }));
    assert_eq!(world.error("getblockhash", json!([START - 1]))["message"], "Block height out of range");
    assert_eq!(world.error("getblock", json!([newest])), json!({ "code": -5, "message": "Block not found" }));
    assert_eq!(world.error("getrawtransaction", json!([txid]))["code"], -5);
    assert_eq!(world.error("getblockstats", json!([START]))["code"], -8);
    assert_eq!(world.call("getchaintips", json!([]))[0]["height"], START - 2);
    assert_eq!(world.call("gettxoutsetinfo", json!([]))["height"], START - 2);
    assert_eq!(world.ask("p:2", "getblockhash", json!([START - 2])), Ok(hash(&world, START - 2)));
}

#[test]
fn keeps_the_header_of_a_block_that_it_cannot_serve() {
    let cases = [
        ("earliest_block", json!(START), "Block not available (pruned data)"),
        ("missing_blocks", json!([[START - 1, START - 1]]), "Block not found on disk"),
        ("store_lag_blocks", json!(2), "Block not available (not fully downloaded)"),
    ];
    for (field, value, message) in cases {
        let world = world();
        world.set("p:1", json!({ field: value }));
        let block = json!([hash(&world, START - 1)]);
        assert_eq!(world.call("getblockheader", block.clone())["height"], START - 1);
        assert_eq!(world.error("getblock", block), json!({ "code": -1, "message": message }));
        assert_eq!(world.causes("p:1"), [field]);
        assert_eq!(world.call("getblockchaininfo", json!([]))["pruned"], field == "earliest_block");
    }
}

#[test]
fn a_late_index_and_old_state_have_their_own_errors() {
    let world = world();
    world.set("p:1", json!({ "index_lag_blocks": 1, "state_depth": 5 }));
    let newest = hash(&world, START);
    let txid = world.call("getblock", json!([newest]))["tx"][0].clone();
    assert!(world.error("getrawtransaction", json!([txid]))["message"].as_str().unwrap().contains("being indexed"));
    assert_eq!(world.call("getrawtransaction", json!([txid, 1, newest]))["in_active_chain"], true);
    assert_eq!(
        world.call("getindexinfo", json!([]))["txindex"],
        json!({ "synced": false, "best_block_height": START - 1 })
    );
    assert_eq!(world.error("getblockstats", json!([START - 6]))["message"], "Undo data not available (pruned data)");
}

#[test]
fn a_reorg_leaves_stale_blocks_that_only_those_who_had_them_know() {
    let world = world();
    let old = hash(&world, START);
    world.set("p:2", json!({ "stalled": true }));
    world.reorg(2);
    world.advance(1);
    assert_ne!(hash(&world, START), old);
    assert_eq!(world.call("getblock", json!([old]))["confirmations"], -1);
    assert_eq!(
        world.call("getchaintips", json!([]))[1],
        json!({ "height": START, "hash": old, "branchlen": 2, "status": "valid-fork" })
    );
    assert_eq!(world.ask("p:2", "getbestblockhash", json!([])), Ok(old));
    assert_eq!(world.ask("p:2", "getblock", json!([hash(&world, START)])).unwrap_err()["code"], -5);
    world.set("p:3", json!({ "fork_depth": 1 }));
    assert_eq!(world.ask("p:3", "getblock", json!([hash(&world, START + 1)])).unwrap_err()["code"], -5);
}

#[test]
fn a_proof_verifies_until_its_block_is_replaced() {
    let world = world();
    let txid = world.call("getblock", json!([hash(&world, START)]))["tx"][2].clone();
    let proof = json!([world.call("gettxoutproof", json!([[txid]]))]);
    assert_eq!(world.call("verifytxoutproof", proof.clone()), json!([txid]));
    world.reorg(1);
    assert_eq!(world.error("verifytxoutproof", proof)["message"], "Block not found in chain");
}

#[test]
fn refuses_bad_options_by_name() {
    for (option, value) in [("network", json!("moon")), ("transactions_per_block", json!(2001)), ("colour", json!(1))] {
        let chains = json!({ "main": { "kind": "btc", option: value } });
        assert!(World::of(chains, json!({}), &Default::default()).err().unwrap().message.contains(option));
    }
}

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Parameters of every type, with some that a chain may accept.
pub fn any_params(likely: Vec<Value>) -> impl Strategy<Value = Value> {
    let odd =
        json!([null, true, 0, 1, 3, -1, 1.5, 1e300, u64::MAX, i64::MIN, u32::MAX, "", "00", "é", [], [[]], {}, [null]]);
    let values = [odd.as_array().unwrap().clone(), likely.clone(), likely].concat();
    prop::collection::vec(prop::sample::select(values), 0..4).prop_map(Value::from)
}

const METHODS: &str = "getblockhash getblockheader getblock getblockstats getchaintxstats getrawtransaction gettxout \
    gettxoutproof verifytxoutproof sendrawtransaction sendtoaddress submitpackage testmempoolaccept getrawmempool \
    getmempoolentry getmempoolancestors getmempooldescendants createrawtransaction decoderawtransaction decodescript \
    validateaddress verifymessage estimatesmartfee";

fn likely_params() -> Vec<Value> {
    let world = world();
    let block = world.call("getblock", json!([hash(&world, START), 2]));
    let (txid, hex) = (&block["tx"][1]["txid"], &block["tx"][1]["hex"]);
    let address = sending::ADDRESS;
    let likely = json!([hash(&world, 0), block["hash"], txid, [txid], hex, [hex], address, { address: 1 }, [{ "txid": txid, "vout": 0 }]]);
    likely.as_array().unwrap().clone()
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_parameters_get_a_result_or_a_coded_error(params in any_params(likely_params())) {
        let world = world();
        for method in METHODS.split_whitespace() {
            if let Err(error) = world.ask("p:1", method, params.clone()) {
                prop_assert!(error["code"].is_i64() && error["code"] != -32601, "{method}: {error}");
            }
        }
    }
}

/// Bytes with a few of them overwritten.
pub fn damaged(bytes: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![any::<u8>(), 0..4u8, Just(0x80), Just(0x81), Just(0xff)];
    prop::collection::vec((0..bytes.len(), byte), 1..4).prop_map(move |changes| {
        let mut bytes = bytes.clone();
        changes.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        bytes
    })
}
