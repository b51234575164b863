//! A Lightning node that follows a Bitcoin chain.

use bitcoin::hashes::{Hash, sha256};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::btc::{START, any_params, seeded};
use crate::world::World;

/// `p` is the node, `bitcoin` its chain, and `shop` another node.
fn world() -> World {
    let chains =
        json!({ "btc": { "kind": "btc" }, "ln": { "kind": "ln", "follows": "btc" }, "shop": { "kind": "ln" } });
    let pool = |chain| json!({ "chain": chain, "providers": 1 });
    World::of(chains, json!({ "p": pool("ln"), "bitcoin": pool("btc"), "shop": pool("shop") }), &Default::default())
        .unwrap()
}

fn mine(world: &World, blocks: u64) {
    world.apply(json!({ "advance": { "chain": "btc", "blocks": blocks } })).unwrap();
}

fn bill(world: &World, sats: u64) -> Value {
    json!([world.ask("shop:1", "addinvoice", json!([sats, "coffee", 60])).unwrap()["payment_request"]])
}

#[test]
fn reports_the_bitcoin_block_that_it_has() {
    let world = world();
    mine(&world, 4);
    let info = world.call("getinfo", json!([]));
    assert_eq!((&info["block_height"], &info["synced_to_chain"]), (&json!(START + 4), &json!(true)));
    assert_eq!(world.ask("bitcoin:1", "getbestblockhash", json!([])).unwrap(), info["block_hash"]);
    world.set("p:1", json!({ "blocks_behind": 1 }));
    assert_eq!(world.call("getinfo", json!([]))["synced_to_chain"], false);
    assert_eq!(world.error("describegraph", json!([]))["code"], -32601);
}

#[test]
fn a_channel_opens_after_three_confirmations() {
    let world = world();
    let peer = world.call("listpeers", json!([]))["peers"][0]["pub_key"].clone();
    assert_eq!(world.error("openchannel", json!(["02", 50_000]))["message"], "peer 02 is not online");
    let opened = world.call("openchannel", json!({ "node_pubkey": peer, "local_funding_amount": "50000" }));
    world.set("p:1", json!({ "tx_fate": "drop" }));
    world.call("openchannel", json!([peer, 60_000]));
    mine(&world, 2);
    assert_eq!(world.call("getinfo", json!([]))["num_pending_channels"], 2);
    mine(&world, 1);
    let channel = &world.call("listchannels", json!([]))["channels"][1];
    assert_eq!(channel["channel_point"], format!("{}:0", opened["funding_txid_str"].as_str().unwrap()));
    assert_eq!(channel["chan_id"].as_str().unwrap().parse::<u64>().unwrap() >> 40, START + 1);
    assert_eq!(world.call("pendingchannels", json!([]))["pending_open_channels"][0]["channel"]["capacity"], "60000");
    assert_eq!(world.call("walletbalance", json!([]))["total_balance"], "99890000");
}

#[test]
fn pays_an_invoice_once_while_it_is_fresh_and_affordable() {
    let world = world();
    let (invoice, stale) = (bill(&world, 1500), bill(&world, 1));
    let decoded = world.call("decodepayreq", invoice.clone());
    assert_eq!(decoded["destination"], world.ask("shop:1", "getinfo", json!([])).unwrap()["identity_pubkey"]);
    assert_eq!((&decoded["num_msat"], &decoded["description"]), (&json!("1500000"), &json!("coffee")));
    assert_eq!(world.call("payinvoice", invoice.clone())["payment_hash"], decoded["payment_hash"]);
    assert_eq!(world.call("channelbalance", json!([]))["local_balance"]["sat"], "498500");
    assert_eq!(world.error("payinvoice", invoice)["message"], "invoice is already paid");
    assert_eq!(world.call("payinvoice", bill(&world, 499_000))["payment_error"], "insufficient_balance");
    world.wait(61_000);
    assert_eq!(world.error("payinvoice", stale)["message"], "invoice expired");
    assert_eq!(world.error("decodepayreq", json!(["lnbc1"]))["code"], -32602);
    assert_eq!(world.call("listpayments", json!([]))["payments"].as_array().unwrap().len(), 1);
}

#[test]
fn its_own_invoice_settles_with_the_true_preimage() {
    let world = world();
    let added = world.call("addinvoice", json!([10]));
    let paid = world.call("payinvoice", json!([added["payment_request"]]));
    let preimage = const_hex::decode(paid["payment_preimage"].as_str().unwrap()).unwrap();
    assert_eq!(added["r_hash"], sha256::Hash::hash(&preimage).to_string());
    assert_eq!(world.call("lookupinvoice", json!([added["r_hash"]]))["state"], "SETTLED");
}

fn likely_params() -> Vec<Value> {
    let world = world();
    let peer = world.call("listpeers", json!([]))["peers"][0]["pub_key"].clone();
    vec![peer, bill(&world, 0)[0].clone(), json!(30_000), json!("long ".repeat(200))]
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_parameters_get_a_result_or_a_coded_error(params in any_params(likely_params())) {
        let world = world();
        for method in ["openchannel", "addinvoice", "lookupinvoice", "decodepayreq", "payinvoice"] {
            if let Err(error) = world.ask("p:1", method, params.clone()) {
                prop_assert!(error["code"] == -32000 || error["code"] == -32602, "{method}: {error}");
            }
        }
    }
}
