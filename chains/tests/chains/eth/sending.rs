//! Transactions, from the wire to a receipt.

use alloy_consensus::crypto::secp256k1::sign_message;
use alloy_consensus::{SignableTransaction, TxEip4844, TxEip4844Variant, TxEip7702, TxLegacy, TypedTransaction};
use alloy_eips::Encodable2718;
use alloy_eips::eip4844::BlobTransactionSidecar;
use alloy_eips::eip7702::{Authorization, SignedAuthorization};
use alloy_primitives::{Address, B256, Bytes, b256, keccak256};

use super::*;

fn signed_by_alice(tx: impl Into<TypedTransaction>) -> Value {
    let (tx, key) = (tx.into(), b256!("0xac0974bec39a17e36ba4a6b4d238ff944bacb478cbed5efcae784d7bf4f2ff80"));
    let signature = sign_message(key, tx.signature_hash()).unwrap();
    json!([Bytes::from(tx.into_envelope(signature).encoded_2718())])
}

fn nonce(world: &World, block: &str) -> u64 {
    number(&world.call("eth_getTransactionCount", json!([ALICE, block])))
}

#[test]
fn a_transaction_waits_for_the_next_block() {
    let world = World::new(json!({ "kind": "eth", "block_time": "12s" }));
    let mut pending = world.subscribe("p:2", "eth_subscribe", json!(["newPendingTransactions"])).unwrap();
    let filter = json!([world.call("eth_newPendingTransactionFilter", json!([]))]);
    let raw = signed(&world, json!({}));
    let hash = world.call("eth_sendRawTransaction", raw.clone());
    assert_eq!(hash, json!(keccak256(serde_json::from_value::<Bytes>(raw[0].clone()).unwrap())));
    assert_eq!((json!(pending.heard()), world.call("eth_getFilterChanges", filter)), (json!([hash]), json!([hash])));
    let waiting = world.call("eth_getTransactionByHash", json!([hash]));
    assert_eq!((&waiting["from"], &waiting["blockHash"]), (&json!(ALICE), &Value::Null));
    assert_eq!(world.call("eth_getBlockByNumber", json!(["pending", false]))["transactions"][3], hash);
    assert_eq!((nonce(&world, "latest"), nonce(&world, "pending"), receipt(&world, &hash)), (0, 1, Value::Null));

    world.wait(120_000);
    assert_eq!(number(&receipt(&world, &hash)["blockNumber"]), START + 1);
    assert_eq!(world.call("eth_getBalance", json!([STRANGER, "latest"])), "0x5");
    assert_eq!(world.call("eth_getRawTransactionByHash", json!([hash])), raw[0]);
    assert_eq!(world.model.catch_up(), Some(std::time::Duration::from_secs(132)), "only the subscriber waits");
}

#[test]
fn every_type_is_mined() {
    let world = world();
    let (chain_id, gas_limit, max_fee_per_gas) = (1, 100_000, GWEI.into());
    let authorization = Authorization { chain_id: U256::ONE, address: Address::ZERO, nonce: 0 };
    let authorization_list = vec![SignedAuthorization::new_unchecked(authorization, 0, U256::ONE, U256::ONE)];
    let blobs = TxEip4844 { blob_versioned_hashes: vec![B256::ZERO], max_fee_per_blob_gas: 1, ..Default::default() };
    let access_list = json!([{ "address": BOB, "storageKeys": [B256::ZERO] }]);
    let raws = [
        (signed(&world, json!({ "nonce": "0x0", "gasPrice": hex(GWEI) })), 21_000),
        (signed(&world, json!({ "nonce": "0x1", "gasPrice": hex(GWEI), "accessList": access_list })), 25_300),
        (signed(&world, json!({ "nonce": "0x2", "data": "0x0001" })), 21_050),
        (signed_by_alice(TxEip4844 { nonce: 3, chain_id, gas_limit, max_fee_per_gas, ..blobs }), 21_000),
        (
            signed_by_alice(TxEip7702 {
                nonce: 4,
                chain_id,
                gas_limit,
                max_fee_per_gas,
                authorization_list,
                ..Default::default()
            }),
            46_000,
        ),
    ];
    let hashes = raws.map(|(raw, gas)| (world.call("eth_sendRawTransaction", raw), gas));
    world.advance(1);
    for (kind, (hash, gas)) in (0..).zip(hashes) {
        let receipt = receipt(&world, &hash);
        assert_eq!(["type", "status", "gasUsed"].map(|field| number(&receipt[field])), [kind, 1, gas]);
    }
}

#[test]
fn blobs_are_no_part_of_the_hash() {
    let world = world();
    let (blob_versioned_hashes, max_fee_per_gas) = (vec![B256::ZERO], GWEI.into());
    let tx =
        TxEip4844 { chain_id: 1, gas_limit: 21_000, max_fee_per_gas, max_fee_per_blob_gas: 1, ..Default::default() };
    let tx = TxEip4844 { blob_versioned_hashes, ..tx };
    let sidecar =
        BlobTransactionSidecar::new(vec![Default::default()], vec![Default::default()], vec![Default::default()]);
    let sent = signed_by_alice(TxEip4844Variant::from((tx.clone(), sidecar)));
    assert!(sent[0].as_str().unwrap().len() > 2 << 17);
    let hash = world.call("eth_sendRawTransaction", sent);
    assert_eq!(hash, world.call("web3_sha3", signed_by_alice(tx)));
    world.advance(1);
    assert_eq!([&receipt(&world, &hash), &block(&world, START + 1)].map(|of| number(&of["blobGasUsed"])), [1 << 17; 2]);
}

#[test]
fn a_creation_gets_its_address() {
    let world = world();
    let hash = pay(&world, json!({ "to": null, "data": "0x00" }));
    world.advance(1);
    assert_eq!(receipt(&world, &hash)["contractAddress"], "0x5fbdb2315678afecb367f032d93f642f64180aa3");
}

#[test]
fn tokens_move_or_revert() {
    let world = world();
    let moved = pay(&world, token_transfer(STRANGER, U256::from(9)));
    let mut too_much = token_transfer(STRANGER, U256::MAX);
    too_much["gas"] = hex(60_000).into();
    let reverted = pay(&world, too_much);
    world.advance(1);
    assert_eq!(number(&receipt(&world, &moved)["logs"][0]["data"]), 9);
    assert_eq!(
        (&receipt(&world, &reverted)["status"], &receipt(&world, &reverted)["logs"]),
        (&json!("0x0"), &json!([]))
    );
    assert_eq!(token_balance(&world, TOKEN, STRANGER, "latest"), 9);
}

#[test]
fn what_cannot_be_mined_is_refused() {
    let world = world();
    pay(&world, json!({}));
    world.advance(1);
    let most = format!("{:#x}", 6_000 * u128::from(GWEI * GWEI));
    pay(&world, json!({ "value": most }));
    for (fields, message) in [
        (json!({ "nonce": "0x0" }), "nonce too low: next nonce 1, tx nonce 0"),
        (json!({ "nonce": "0x1", "value": most }), "already known"),
        (json!({ "nonce": "0x1" }), "replacement transaction underpriced"),
        (json!({ "value": most }), "insufficient funds for gas * price + value: balance 9999"),
        (json!({ "value": U256::MAX, "gas": "0x5208" }), "insufficient funds for gas * price + value"),
        (json!({ "gas": "0x5207" }), "intrinsic gas too low: gas 20999, minimum needed 21000"),
        (json!({ "gas": hex(60_000_001) }), "exceeds block gas limit"),
        (json!({ "chainId": "0x5" }), "invalid sender: invalid chain id for signer: have 5 want 1"),
        (json!({ "maxFeePerGas": "0x1" }), "max priority fee per gas higher than max fee per gas"),
    ] {
        assert_error(world.error("eth_sendRawTransaction", signed(&world, fields)), -32000, message);
    }
    let unprotected = world.error("eth_sendRawTransaction", signed_by_alice(TxLegacy::default()));
    assert_error(unprotected, -32000, "only replay-protected");
    assert_eq!(world.call("txpool_status", json!([])), json!({ "pending": "0x1", "queued": "0x0" }));
}

#[test]
fn a_gap_or_a_low_fee_holds_up_later_nonces_until_it_is_mended() {
    let world = world();
    let second = pay(&world, json!({ "nonce": "0x1" }));
    world.advance(1);
    let cheap = pay(&world, json!({ "nonce": "0x0", "gasPrice": "0x1" }));
    world.advance(1);
    assert_eq!(
        world.call("txpool_content", json!([]))["queued"]["0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266"]["1"]["hash"],
        second
    );
    assert_eq!(nonce(&world, "pending"), 0);
    let first = pay(&world, json!({ "nonce": "0x0" }));
    world.advance(1);
    assert_eq!(items(&block(&world, START + 3)["transactions"])[3..], [first, second]);
    assert_eq!(world.call("eth_getTransactionByHash", json!([cheap])), Value::Null);
}

#[test]
fn what_does_not_fit_goes_in_the_block_after() {
    let world =
        World::new(json!({ "kind": "eth", "token_transfers_per_block": 500, "ether_transfers_per_block": 500 }));
    let hashes =
        (0..1143).map(|_| world.command("log", json!({ "address": BOB })).unwrap()["transaction_hash"].clone());
    let last = hashes.fold(Value::Null, |_, hash| hash);
    world.advance(1_000_000);
    assert_eq!(number(&receipt(&world, &last)["blockNumber"]), START + 2);
    assert_eq!(number(&block(&world, START + 1)["gasUsed"]), 59_982_000);
}

#[test]
fn a_second_provider_refuses_what_the_first_took() {
    let world = world();
    world.set("p:3", json!({ "stalled": true }));
    let raw = signed(&world, json!({}));
    let hash = world.call("eth_sendRawTransaction", raw.clone());
    assert_error(world.ask("p:2", "eth_sendRawTransaction", raw.clone()).unwrap_err(), -32000, "already known");
    world.advance(1);
    assert_error(world.ask("p:2", "eth_sendRawTransaction", raw.clone()).unwrap_err(), -32000, "nonce too low");
    assert_error(world.ask("p:3", "eth_sendRawTransaction", raw).unwrap_err(), -32000, "already known");
    assert_eq!(world.ask("p:3", "eth_getTransactionByHash", json!([hash])).unwrap()["hash"], hash);
}

#[test]
fn a_provider_decides_the_fate() {
    for (fate, acknowledged, mined_after) in
        [("drop", true, None), ("delay", true, Some(3)), ("mine_but_error", false, Some(1))]
    {
        let world = World::new(json!({ "kind": "eth", "block_time": "12s" }));
        world.set("p:1", json!({ "tx_fate": fate, "tx_delay_ms": 30_000 }));
        let raw = signed(&world, json!({}));
        let hash = json!(keccak256(serde_json::from_value::<Bytes>(raw[0].clone()).unwrap()));
        assert_eq!(world.ask("p:1", "eth_sendRawTransaction", raw).is_ok(), acknowledged);
        assert_eq!(world.causes("p:1"), ["tx_fate"]);
        assert_eq!(world.call("eth_getTransactionByHash", json!([hash])).is_null(), acknowledged);
        world.wait(600_000);
        assert_eq!(receipt(&world, &hash).get("blockNumber").map(|height| number(height) - START), mined_after);
        assert_eq!(world.model.catch_up(), None, "nothing waits for a block");
    }
}

#[test]
fn a_reset_forgets_what_was_sent() {
    let world = world();
    let hash = pay(&world, json!({}));
    world.advance(1);
    assert_eq!(items(&block(&world, START + 1)["transactions"]).len(), 4);
    world.reset();
    world.advance(1);
    assert_eq!(items(&block(&world, START + 1)["transactions"]).len(), 3);
    assert_eq!((receipt(&world, &hash), nonce(&world, "pending")), (Value::Null, 0));
}

#[test]
fn a_provider_that_lacks_a_transactions_block_counts_it_as_pending() {
    for lag in [json!({ "blocks_behind": 2 }), json!({ "stalled": true }), json!({ "fork_depth": 1 })] {
        let world = world();
        world.set("p:1", lag);
        for value in ["0x1", "0x2"] {
            world.call("eth_sendTransaction", json!([{ "from": ALICE, "to": STRANGER, "value": value }]));
            world.advance(1);
        }
        assert_eq!([nonce(&world, "latest"), nonce(&world, "pending")], [0, 2]);
        assert_eq!(world.ask("p:2", "eth_getBalance", json!([STRANGER])).unwrap(), "0x3");
        let seeded = |block| world.call("eth_getTransactionCount", json!([format!("0x{}", "41".repeat(20)), block]));
        world.advance(100);
        assert_eq!(seeded("pending"), seeded("latest"));
    }
}

#[test]
fn a_delayed_transaction_is_announced_when_its_time_comes() {
    let world = world();
    world.set("p:1", json!({ "tx_fate": "delay", "tx_delay_ms": 1000 }));
    let mut pending = world.subscribe("p:2", "eth_subscribe", json!(["newPendingTransactions"])).unwrap();
    let hash = pay(&world, json!({}));
    world.wait(999);
    assert!(pending.heard().is_empty());
    world.wait(1);
    assert_eq!(pending.heard(), [hash]);
}
