//! Lava: its blocks, what a provider sees of them, and its transactions.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use chainsim_chains::Setup;
use chainsim_proto::{Api, SERVICE, decode, encode, message};
use k256::ecdsa::signature::Signer;
use k256::ecdsa::{Signature, SigningKey};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ripemd::Ripemd160;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::world::World;

const BLOCK: &str = "GET /cosmos/base/tendermint/v1beta1/blocks/{height}";
const BALANCES: &str = "GET /cosmos/bank/v1beta1/balances/{address}";
const OPENING: u64 = 1_000_000_000_000;

/// `p` speaks Tendermint RPC.
fn world(mut chain: Value) -> World {
    (chain["kind"], chain["start"]) = (json!("lava"), json!(100));
    let pool = |interface, providers| json!({ "chain": "main", "interface": interface, "providers": providers });
    let pools = json!({ "p": pool("tendermintrpc", 2), "rest": pool("rest", 1), "grpc": pool("grpc", 1) });
    World::of(json!({ "main": chain }), pools, &Setup::default()).unwrap()
}

fn key(wallet: u8) -> SigningKey {
    SigningKey::from_slice(&[wallet; 32]).unwrap()
}

fn address(wallet: u8) -> String {
    let hash = Ripemd160::digest(Sha256::digest(key(wallet).verifying_key().to_sec1_bytes()));
    bech32::encode::<bech32::Bech32>(bech32::Hrp::parse_unchecked("lava@"), &hash).unwrap()
}

fn encoded(kind: &str, json: Value) -> Vec<u8> {
    encode(&message(&format!("cosmos.tx.v1beta1.{kind}")).unwrap(), &json).unwrap()
}

/// Wallet 1 pays wallet 2. The transaction in base64, and its hash as a URL gives it.
fn payment(world: &World, sequence: u64, amount: u64, fee: u64, gas: u64) -> (String, String) {
    let coins = |amount: u64| json!([{ "denom": "ulava", "amount": amount.to_string() }]);
    let send = json!({ "@type": "/cosmos.bank.v1beta1.MsgSend", "from_address": address(1), "to_address": address(2), "amount": coins(amount) });
    let public_key = json!({ "@type": "/cosmos.crypto.secp256k1.PubKey", "key": BASE64.encode(key(1).verifying_key().to_sec1_bytes()) });
    let signer = json!({ "public_key": public_key, "mode_info": { "single": { "mode": "SIGN_MODE_DIRECT" } }, "sequence": sequence });
    let body = BASE64.encode(encoded("TxBody", json!({ "messages": [send] })));
    let auth = BASE64.encode(encoded(
        "AuthInfo",
        json!({ "signer_infos": [signer], "fee": { "amount": coins(fee), "gas_limit": gas } }),
    ));
    let account = world.ask("rest:1", "GET /cosmos/auth/v1beta1/accounts/{address}", json!({ "address": address(1) }));
    let number = &account.unwrap()["account"]["account_number"];
    let document =
        json!({ "body_bytes": body, "auth_info_bytes": auth, "chain_id": "lava-sim", "account_number": number });
    let signature: Signature = key(1).sign(&encoded("SignDoc", document));
    let tx = encoded(
        "TxRaw",
        json!({ "body_bytes": body, "auth_info_bytes": auth, "signatures": [BASE64.encode(signature.to_bytes())] }),
    );
    (BASE64.encode(&tx), const_hex::encode_prefixed(Sha256::digest(&tx)))
}

/// Sends a sound payment of 5 through `p:1`, and gives its hash.
fn pay(world: &World, sequence: u64) -> String {
    let (tx, hash) = payment(world, sequence, 5, 1, 200_000);
    assert_eq!(world.call("broadcast_tx_sync", json!([tx]))["code"], 0);
    hash
}

fn mined_at(world: &World, provider: &str, hash: &str) -> Option<u64> {
    world.ask(provider, "tx", json!([hash])).ok().map(|tx| tx["height"].as_str().unwrap().parse().unwrap())
}

fn balance(world: &World, wallet: u8, height: u64) -> u64 {
    let reply = world.ask("rest:1", BALANCES, json!({ "address": address(wallet), "x-cosmos-block-height": height }));
    reply.unwrap()["balances"][0]["amount"].as_str().unwrap().parse().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn blocks_link_and_are_found_by_hash(grown in 0..1_000_000u64, back in 0..99u64) {
        let world = world(json!({}));
        world.advance(grown);
        let height = 100 + grown - back;
        let (block, parent) = (world.call("block", json!([height])), world.call("block", json!([height - 1])));
        prop_assert_eq!(&block["block"]["header"]["last_block_id"], &parent["block_id"]);
        prop_assert_eq!(&block["block"]["last_commit"], &world.call("commit", json!([height - 1]))["signed_header"]["commit"]);
        prop_assert_ne!(&block["block"]["header"]["time"], &parent["block"]["header"]["time"]);
        let hash = const_hex::decode(block["block_id"]["hash"].as_str().unwrap()).unwrap();
        prop_assert_eq!(&world.call("block_by_hash", json!([BASE64.encode(&hash)])), &block);
        prop_assert_eq!(&world.ask("rest:1", BLOCK, json!({ "height": height })).unwrap()["block_id"]["hash"], &BASE64.encode(hash));
    }

    #[test]
    fn any_bytes_are_refused_as_a_transaction(bytes in prop::collection::vec(any::<u8>(), 0..200)) {
        prop_assert_ne!(&world(json!({})).call("broadcast_tx_sync", json!([BASE64.encode(bytes)]))["code"], 0);
    }
}

#[test]
fn a_header_counts_the_transactions_that_it_hashes_each_time() {
    let world = world(json!({}));
    (0..3).for_each(|sequence| _ = pay(&world, sequence));
    world.advance(1);
    assert_eq!([(); 2].map(|()| world.looked_through(BLOCK, json!({ "height": 101 }))), [3, 3]);
}

#[test]
fn a_transaction_is_refused_before_it_swells_into_json() {
    let world = world(json!({}));
    let check = |bytes: Vec<u8>| world.call("check_tx", json!([BASE64.encode(bytes)]));
    assert_eq!(check(vec![0; (1 << 20) + 1])["code"], 21);
    // Two bytes make an empty `signer_infos` entry, which JSON writes with all its fields.
    let swollen = check(encoded("TxRaw", json!({ "auth_info_bytes": BASE64.encode([0x0a, 0].repeat(300_000)) })));
    assert_eq!(swollen["log"], "a message holds more than 1000000 values: tx parse error");
}

#[test]
fn every_grpc_method_gives_its_message_or_a_status() {
    let world = world(json!({}));
    let hash = pay(&world, 0);
    world.advance(1);
    let validators = world.ask("rest:1", "GET /cosmos/staking/v1beta1/validators", Value::Null).unwrap();
    let mut params = json!({
        "address": address(1), "delegator_addr": address(1), "denom": "ulava", "height": "101", "hash": hash[2..],
        "validator_addr": validators["validators"][0]["operator_address"], "query": "tx.height=101",
        "tx_bytes": payment(&world, 1, 5, 1, 200_000).0, "mode": "BROADCAST_MODE_ASYNC",
    });
    let mut served = 0;
    for method in Api::whole().methods() {
        params[SERVICE] = method.service().into();
        match world.answer("grpc:1", method.name(), params.clone()) {
            Ok(reply) => served += usize::from(decode(&method.output, &reply.0).is_ok()),
            Err(failure) => assert_eq!(failure.error["code"], 12, "{}: {}", method.path, failure.error),
        }
    }
    assert_eq!(served, 31);
}

#[test]
fn what_a_node_lacks_gets_the_real_error() {
    let cases = [
        (
            json!({ "blocks_behind": 5 }),
            "block",
            96,
            "height 96 must be less than or equal to the current blockchain height 95",
        ),
        (
            json!({ "store_lag_blocks": 1 }),
            "block",
            100,
            "height 100 must be less than or equal to the current blockchain height 99",
        ),
        (json!({ "earliest_block": 50 }), "block", 49, "height 49 is not available, lowest height is 50"),
        (json!({ "index_lag_blocks": 1 }), "block_results", 100, "could not find results for height #100"),
        (json!({ "missing_blocks": [[7, 8]] }), "block_results", 7, "could not find results for height #7"),
    ];
    for (fields, method, height, why) in cases {
        let world = world(json!({}));
        world.call(method, json!([height]));
        world.set("p:1", fields.clone());
        assert_eq!(
            world.error(method, json!([height])),
            json!({ "code": -32603, "message": "Internal error", "data": why })
        );
        assert_eq!(world.causes("p:1"), Vec::from_iter(fields.as_object().unwrap().keys()));
    }
    let world = world(json!({}));
    world.set("p:1", json!({ "earliest_block": 50, "missing_blocks": [[60, 60]], "state_depth": 3 }));
    assert_eq!(world.call("status", json!([]))["sync_info"]["earliest_block_height"], "50");
    assert_eq!(world.call("block", json!([60]))["block"], Value::Null);
    assert_eq!(world.call("blockchain", json!([59, 61]))["block_metas"].as_array().unwrap().len(), 2);
    let query =
        |height| world.call("abci_query", json!(["/cosmos.staking.v1beta1.Query/Pool", "", height]))["response"].take();
    assert_eq!([&query(97)["code"], &query(96)["code"], &query(101)["code"]], [0, 18, 26]);
}

#[test]
fn a_payment_is_mined_in_the_next_block() {
    let world = world(json!({ "block_time": "10s" }));
    let mut blocks = world.subscribe("p:1", "subscribe", json!({ "query": "tm.event = 'NewBlock'" })).unwrap();
    let paid = format!("tm.event='Tx' AND transfer.recipient='{}' AND transfer.amount>=5", address(2));
    let mut payments = world.subscribe("p:1", "subscribe", json!([paid])).unwrap();
    let hashes = [pay(&world, 0), pay(&world, 1)];
    assert_eq!(
        (mined_at(&world, "p:1", &hashes[0]), &world.call("num_unconfirmed_txs", json!([]))["total"]),
        (None, &json!("2"))
    );
    world.wait(25_000);

    assert_eq!(hashes.each_ref().map(|hash| mined_at(&world, "p:2", hash)), [Some(101); 2]);
    assert_eq!(
        [balance(&world, 1, 100), balance(&world, 1, 101), balance(&world, 2, 0)],
        [OPENING, OPENING - 12, OPENING + 10]
    );
    assert_eq!(world.call("tx_search", json!(["tx.height>100", false, 1, 1, "desc"]))["txs"][0]["index"], 1);
    let heard = blocks.heard();
    assert_eq!((heard.len(), &heard[0]["data"]["value"]["block"]), (2, &world.call("block", json!([101]))["block"]));
    assert_eq!(payments.heard()[1]["events"]["tx.hash"][0], hashes[1][2..].to_uppercase());

    for fields in [json!({ "blocks_behind": 2 }), json!({ "index_lag_blocks": 2 }), json!({ "fork_depth": 2 })] {
        world.set("p:2", json!({ "blocks_behind": 0, "index_lag_blocks": 0 }));
        world.set("p:2", fields);
        assert_eq!(mined_at(&world, "p:2", &hashes[0]), None);
    }
    world.reset();
    assert_eq!(balance(&world, 1, 0), OPENING);
}

#[test]
fn checks_and_failures_have_the_sdks_codes() {
    let world = world(json!({}));
    let check = |(tx, _)| world.call("broadcast_tx_sync", json!([tx]))["code"].take();
    assert_eq!(check(payment(&world, 1, 5, 1, 200_000)), 32);
    assert_eq!(check(payment(&world, 0, 5, 0, 200_000)), 13);
    assert_eq!(check(payment(&world, 0, 5, OPENING + 1, 200_000)), 5);
    assert_eq!(check(payment(&world, 0, 0, 1, 200_000)), 10);
    assert_eq!(check(payment(&world, 0, 5, 1, 10)), 11);

    let failing = [payment(&world, 0, OPENING, 1, 200_000), payment(&world, 1, 5, 1, 50_000)];
    assert_eq!(failing.clone().map(check), [0, 0]);
    assert_eq!(world.error("broadcast_tx_sync", json!([failing[0].0]))["data"], "tx already exists in cache");
    world.advance(1);
    assert_eq!(failing.map(|(_, hash)| world.call("tx", json!([hash]))["tx_result"]["code"].take()), [5, 11]);
    assert_eq!([balance(&world, 1, 0), balance(&world, 2, 0)], [OPENING - 2, OPENING]);
}

#[test]
fn a_commit_waits_ten_seconds_for_its_block() {
    let commit = |world: &World, gas, seconds| {
        let pass = async || world.model.clock().set(Duration::from_secs(seconds)).await;
        world.conclude("p:1", "broadcast_tx_commit", json!([payment(world, 0, 5, 1, gas).0]), pass)
    };
    let paced = || world(json!({ "block_time": "4s" }));
    let quick = paced();
    let reply = commit(&quick, 200_000, 4);
    let found = quick.call("tx", json!([format!("0x{}", reply["hash"].as_str().unwrap())]));
    assert_eq!((&reply["height"], &reply["tx_result"]), (&json!("101"), &found["tx_result"]));
    assert_eq!(commit(&paced(), 50_000, 4)["tx_result"]["code"], 11);
    assert_eq!(commit(&paced(), 10, 0)["check_tx"]["code"], 11);

    let late = paced();
    late.set("p:1", json!({ "head_delay_ms": 7000 }));
    assert_eq!(commit(&late, 200_000, 10)["data"], "timed out waiting for tx to be included in a block");
    assert_eq!(balance(&late, 2, 0), OPENING + 5);

    let still = world(json!({}));
    let sent = json!([payment(&still, 0, 5, 1, 200_000).0]);
    assert_eq!(still.conclude("p:1", "broadcast_tx_commit", sent, async || still.advance(1))["height"], "101");
}

#[test]
fn a_block_is_the_same_message_on_rest_and_grpc() {
    let world = world(json!({ "block_time": "1500ms" }));
    pay(&world, 0);
    world.wait(3000);
    let method = Api::whole().by_name("GetBlockByHeight", None).unwrap();
    for height in [1, 2, 101, 102] {
        let json = world.ask("rest:1", BLOCK, json!({ "height": height })).unwrap();
        let bytes = world.answer("grpc:1", method.name(), json!({ "height": height })).unwrap().0;
        assert_eq!(decode(&method.output, &bytes).unwrap(), json);
        assert_eq!(encode(&method.output, &json).unwrap(), bytes);
    }
}

#[test]
fn a_search_by_hash_or_height_obeys_its_other_conditions() {
    let world = world(json!({}));
    let hashes = [0, 1, 2].map(|sequence| {
        let hash = pay(&world, sequence);
        world.advance(sequence % 2);
        hash[2..].to_string()
    });
    let count = |query: String| world.call("tx_search", json!([query]))["total_count"].take();
    assert_eq!(hashes.each_ref().map(|hash| count(format!("tx.hash='{hash}'"))), ["1", "1", "0"]);
    assert_eq!(count(format!("tx.hash='{}' AND tx.height=100", hashes[0])), "0");
    assert_eq!(
        ["101", "101 AND transfer.amount>5", "102"].map(|end| count(format!("tx.height={end}"))),
        ["2", "0", "0"]
    );
}

#[test]
fn a_page_may_start_past_any_list() {
    let page = json!({ "pagination.offset": u64::MAX.to_string() });
    let reply = world(json!({})).ask("rest:1", "GET /cosmos/staking/v1beta1/validators", page).unwrap();
    assert_eq!(reply["validators"], json!([]));
}

#[test]
fn each_tx_fate() {
    let sent_under = |fields| {
        let world = world(json!({ "block_time": "10s" }));
        world.set("p:1", fields);
        let (tx, hash) = payment(&world, 0, 5, 1, 200_000);
        let acknowledged = world.ask("p:1", "broadcast_tx_sync", json!([tx])).is_ok();
        assert_eq!(world.causes("p:1"), ["tx_fate"]);
        (world, tx, hash, acknowledged)
    };
    for (fate, expected) in
        [("drop", (true, None)), ("delay", (true, Some(104))), ("mine_but_error", (false, Some(101)))]
    {
        let (world, _, hash, acknowledged) = sent_under(json!({ "tx_fate": fate, "tx_delay_ms": 35_000 }));
        world.wait(100_000);
        assert_eq!((acknowledged, mined_at(&world, "p:2", &hash)), expected);
    }
    // Sent again through a healthy provider, a delayed transaction is mined at once, and only once.
    let (world, tx, hash, _) = sent_under(json!({ "tx_fate": "delay" }));
    assert_eq!(world.ask("p:2", "broadcast_tx_sync", json!([tx])).unwrap()["code"], 0);
    world.wait(100_000);
    assert_eq!((mined_at(&world, "p:1", &hash), balance(&world, 2, 0)), (Some(101), OPENING + 5));
}

#[test]
fn bad_input_is_named() {
    let world = world(json!({}));
    assert_eq!(world.error("block", json!(["soon"]))["code"], -32602);
    assert_eq!(world.error("validators", json!({ "page": 2 }))["data"], "page should be within [1, 1] range, given 2");
    assert_eq!(world.subscribe("p:1", "subscribe", json!(["tm.event=NewBlock"])).unwrap_err()["code"], -32603);

    let nested = (0..40).fold(json!({}), |mut body, _| {
        body["@type"] = "/cosmos.tx.v1beta1.TxBody".into();
        json!({ "messages": [body] })
    });
    let reply = world.call("check_tx", json!([BASE64.encode(encoded("Tx", json!({ "body": nested })))]));
    assert_eq!(reply["log"], "messages nest more than 32 deep: tx parse error");

    for (option, value) in [("chain_id", ""), ("denom", "1"), ("address_prefix", "A b"), ("chainid", "x")] {
        let refusal = World::of(json!({ "c": { "kind": "lava", option: value } }), json!({}), &Setup::default()).err();
        assert!(refusal.unwrap().to_string().contains(option));
    }
}
