//! Solana under `--classic`, and its error stubs.

use serde_json::{Value, json};

use crate::btc::classic::{check_rows, check_stubs};
use crate::solana::START;
use crate::world::World;

#[test]
fn payloads_and_quirks() {
    let world = World::classic(json!({ "kind": "solana" }));
    let latest = |slot: u64, height: u64| {
        let blockhash = format!("SiMu1atorBLockhash{}", "1".repeat(25));
        json!({ "": { "context": { "slot": slot }, "value": { "blockhash": blockhash, "lastValidBlockHeight": height } } })
    };
    check_rows(
        &world,
        json!([
            ["getSlot", [{ "commitment": "processed" }], { "": START }],
            ["getHealth", [], { "": "ok" }],
            ["getLatestBlockhash", [], latest(START, START - 21_900_000)],
            ["getVersion", [], { "": { "solana-core": "1.18.22", "feature-set": 3_469_865_029u32 } }],
            ["getBlock", [1], { "": null }],
        ]),
    );
    for slot in START + 1..START + 100 {
        world.advance(1);
        assert_eq!(world.call("getSlot", Value::Null), slot);
    }
    world.set("p:1", json!({ "slot_offset": -199, "slot_block_gap": 7, "unknown_method_mode": "error" }));
    check_rows(&world, json!([["getLatestBlockhash", [], latest(START - 100, START - 107)]]));
    assert_eq!(world.error("getBlock", json!([1])), json!({ "code": -32601, "message": "Method not found" }));
}

#[test]
fn stubs() {
    check_stubs(
        "solana",
        &[
            ("node_behind", -32005, "Node is behind by 100 slots"),
            ("slot_skipped", -32007, "Slot 123456789 was skipped, or missing due to"),
            ("long_term_storage_slot_skipped", -32009, "Slot 123456789 was skipped, or missing in long-term storage"),
            ("min_context_slot_not_reached", -32016, "Minimum context slot has not been reached"),
            ("transaction_simulation_failed", -32002, "Transaction simulation failed"),
            ("blockhash_not_found", -32002, "Transaction simulation failed: Blockhash not found"),
            ("invalid_params", -32602, "Invalid params"),
            ("method_not_found", -32601, "Method not found"),
        ],
    );
    let world = World::classic(json!({ "kind": "solana" }));
    for (stub, data) in [
        ("node_behind", json!({ "numSlotsBehind": 100 })),
        ("blockhash_not_found", json!({ "err": "BlockhashNotFound" })),
    ] {
        world.set("p:1", json!({ "responses": { "getSlot": { "error_stub": stub } } }));
        assert_eq!(world.error("getSlot", json!([]))["data"], data);
    }
}
