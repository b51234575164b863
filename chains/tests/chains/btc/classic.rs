//! Bitcoin and Lightning under `--classic`, and their error stubs.

use serde_json::{Value, json};

use crate::world::World;

fn h(height: u64) -> String {
    format!("{height:064x}")
}

/// Checks rows of a method, its parameters, and values by JSON pointer.
#[track_caller]
pub fn check_rows(world: &World, rows: Value) {
    for row in rows.as_array().unwrap() {
        let result = world.call(row[0].as_str().unwrap(), row[1].clone());
        for (pointer, value) in row[2].as_object().unwrap() {
            assert_eq!(result.pointer(pointer), Some(value), "{} {pointer}", row[0]);
        }
    }
}

/// Checks stubs by name: the code, and the start of the message.
pub fn check_stubs(kind: &str, stubs: &[(&str, i64, &str)]) {
    for world in [World::new(json!({ "kind": kind })), World::classic(json!({ "kind": kind }))] {
        for (name, code, message) in stubs {
            world.set("p:1", json!({ "responses": { "any": { "error_stub": name } } }));
            let error = world.error("any", json!([]));
            assert!(error["code"] == *code && error["message"].as_str().unwrap().starts_with(message), "{error}");
        }
    }
}

#[test]
fn bitcoin_payloads() {
    let world = World::classic(json!({ "kind": "btc" }));
    world.advance(5);
    world.set("p:1", json!({ "blocks_behind": 15 }));
    let (tip, tx) = (849_990, "ab".repeat(32));
    check_rows(
        &world,
        json!([
            ["getblockcount", [], { "": tip }],
            ["getbestblockhash", [], { "": h(tip) }],
            ["getblockhash", [], { "": h(tip) }],
            ["getblockhash", [900_000], { "": h(900_000) }],
            ["getblockhash", ["12"], { "": h(12) }],
            ["getblock", ["xyz"], { "": {
                "hash": "xyz", "height": tip, "confirmations": 1, "version": 536_870_912, "time": 1_700_000_000,
                "nonce": 0, "merkleroot": tx, "previousblockhash": h(849_999),
            } }],
            ["getblockheader", ["xyz"], { "": {
                "hash": "xyz", "height": tip, "confirmations": 1, "version": 536_870_912, "time": 1_700_000_000,
                "nonce": 0, "bits": "1d00ffff",
            } }],
            ["getblock", [], { "/hash": h(tip) }],
            ["getblockchaininfo", [], { "": {
                "chain": "main", "blocks": tip, "headers": tip, "bestblockhash": h(tip), "pruned": false,
                "initialblockdownload": false, "difficulty": 1.0, "verificationprogress": 1.0,
                "mediantime": 1_700_000_000, "chainwork": h(0),
            } }],
            ["getblockstats", [1], { "/height": 850_000 }],
            ["getchaintips", [], { "": [{ "height": 850_000, "hash": h(850_000), "branchlen": 0, "status": "active" }] }],
            ["getindexinfo", [], { "/txindex/best_block_height": 850_000 }],
            ["gettxoutsetinfo", [], { "/height": 850_000 }],
            ["gettxout", [], { "/bestblock": h(850_000) }],
            ["getconnectioncount", [], { "": 8 }],
            ["getdifficulty", [], { "": 1.0 }],
            ["verifymessage", [], { "": true }],
            ["sendrawtransaction", ["00"], { "": tx }],
            ["gettxoutproof", [], { "": "" }],
            ["getrawtransaction", [tx, true], { "": format!("0100000001{}ffffffff", "00".repeat(37)) }],
            ["getrawmempool", [], { "": [] }],
            ["getmempoolancestors", [], { "": [] }],
            ["getmempooldescendants", [], { "": [] }],
            ["estimatesmartfee", [2], { "": { "feerate": 0.00001, "blocks": 6 } }],
            ["validateaddress", ["no"], { "/isvalid": true }],
            ["testmempoolaccept", [], { "": [{ "txid": tx, "allowed": true }] }],
            ["submitpackage", [], { "/package_msg": "success" }],
            ["getmempoolinfo", [], { "/size": 0, "/maxmempool": 300_000_000 }],
            ["getmemoryinfo", [], { "/locked/used": 0 }],
            ["getchaintxstats", [], { "/window_block_count": 144 }],
            ["decoderawtransaction", [], { "/txid": tx, "/vin": [] }],
            ["decodescript", [], { "/type": "nonstandard" }],
            ["getnetworkinfo", [], { "": null }],
        ]),
    );
    assert_eq!(world.error("getblockhash", json!(["tip"])), json!({ "code": -8, "message": "Invalid parameter" }));
    world.set("p:1", json!({ "responses": { "getblock": { "result": { "hash": "mine" } } } }));
    assert_eq!(world.call("getblock", json!(["xyz"])), json!({ "hash": "mine" }));
}

#[test]
fn lightning_payloads() {
    let world = World::classic(json!({ "kind": "ln" }));
    let (me, peer) = (format!("02{}", "ab".repeat(32)), format!("02{}", "cd".repeat(32)));
    check_rows(
        &world,
        json!([
            ["getinfo", [], { "": {
                "identity_pubkey": me, "alias": "sim-lnd", "block_height": 850_000, "synced_to_chain": true,
                "synced_to_graph": true, "num_peers": 1, "num_active_channels": 1,
                "chains": [{ "chain": "bitcoin", "network": "regtest" }],
            } }],
            ["listchannels", [], {
                "/channels/0/active": true, "/channels/0/remote_pubkey": peer, "/channels/0/capacity": "1000000",
                "/channels/0/channel_point": format!("{}:0", "ab".repeat(32)),
                "/channels/0/local_balance": "500000", "/channels/0/remote_balance": "500000",
            }],
            ["listpeers", [], { "/peers/0/pub_key": peer, "/peers/0/address": "127.0.0.1:9735" }],
            ["openchannel", [7], { "": { "funding_txid_str": "ab".repeat(32), "output_index": 0 } }],
            ["openchannel", ["key"], { "/node_pubkey": "key" }],
            ["decodepayreq", ["lnbc1"], { "": {
                "destination": me, "payment_hash": "ef".repeat(32), "num_msat": "100000", "expiry": "3600",
                "payment_request": "lnbc1",
            } }],
            ["payinvoice", ["lnbc1"], { "": {
                "payment_preimage": "12".repeat(32), "payment_hash": "ef".repeat(32), "payment_error": "",
                "payment_request": "lnbc1",
            } }],
            ["walletbalance", [], { "": null }],
        ]),
    );
    world.set("p:1", json!({ "blocks_behind": 3 }));
    check_rows(&world, json!([["getinfo", [], { "/block_height": 849_997, "/synced_to_chain": false }]]));
}

#[test]
fn bitcoin_stubs() {
    check_stubs(
        "btc",
        &[
            ("block_not_found", -5, "Block not found"),
            ("tx_not_found", -5, "No such mempool or blockchain transaction"),
            ("invalid_parameter", -8, "Invalid parameter"),
            ("verify_rejected", -26, "Transaction was rejected"),
            ("already_in_chain", -27, "Transaction already in block chain"),
            ("in_warmup", -28, "Loading block index"),
            ("parse_error", -32700, "Parse error"),
            ("invalid_request", -32600, "Invalid Request"),
            ("method_not_found", -32601, "Method not found"),
        ],
    );
}

#[test]
fn lightning_stubs() {
    check_stubs(
        "ln",
        &[
            ("no_route", -32000, "unable to find a path to destination"),
            ("channel_not_found", -32000, "channel not found"),
            ("peer_not_connected", -32000, "peer is not connected"),
            ("insufficient_funds", -32000, "insufficient local balance"),
            ("invalid_invoice", -32602, "invalid bolt11 invoice"),
            ("method_not_found", -32601, "Method not found"),
            ("parse_error", -32700, "Parse error"),
        ],
    );
}
