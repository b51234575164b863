//! `version`, `status` and `health`: what a node says of itself.

use chainsim_engine::chain::{Answer, BlockId, Failure, Payload};
use serde_json::{Value, json};

use super::super::ledger::timestamp;
use super::Asked;

const VERSION: &str = "0.72.0";
/// Addresses are spelled as on the main network.
const NETWORK: &str = "mainnet";
const RECENT_BLOCKS: usize = 10;
/// A node whose newest block is older than this many seconds holds itself to be out of sync.
const MAX_QUIET_S: u32 = 15 * 30;

fn derived(asked: &Asked, kind: &str, index: usize) -> String {
    const_hex::encode(asked.view.track.hash(kind, BlockId { height: 0, branch: 0 }, index as u32))
}

pub(super) fn version(asked: &Asked) -> Answer {
    Ok(Payload::json(&json!({
        "version": VERSION, "network": NETWORK, "nano_contracts_enabled": true,
        "min_weight": 14, "min_tx_weight": 14, "min_tx_weight_coefficient": 1.6, "min_tx_weight_k": 100,
        "token_deposit_percentage": 0.01, "token_deposit_percentage_numerator": 10_000_000,
        "token_deposit_percentage_denominator": 1_000_000_000,
        "reward_spend_min_blocks": 300, "max_number_inputs": 255, "max_number_outputs": 255,
        "decimal_places": 2, "display_decimal_places": 2,
        "token_amount_v1_decimal_places": 2, "token_amount_v2_decimal_places": 18,
        "genesis_block_hash": asked.block_hash(0),
        "genesis_tx1_hash": derived(asked, "genesis", 1), "genesis_tx2_hash": derived(asked, "genesis", 2),
        "native_token": { "name": "Hathor", "symbol": "HTR", "version": 0 },
    })))
}

pub(super) fn status(asked: &Asked) -> Answer {
    let (view, height) = (asked.view, asked.view.tip.height);
    let best = json!({ "hash": asked.block_hash(height), "height": height });
    let recent = (0..=height).rev().take(RECENT_BLOCKS).map(|height| json!([height, asked.block_hash(height)]));
    Ok(Payload::json(&json!({
        "server": {
            "id": derived(asked, "peer", view.node.0), "app_version": format!("Hathor v{VERSION}"), "state": "READY",
            "network": NETWORK, "uptime": view.now as f64 / 1000.0, "entrypoints": [],
        },
        "peers_whitelist": [], "known_peers": [],
        "connections": { "connected_peers": [], "handshaking_peers": [], "connecting_peers": [] },
        "dag": {
            "first_timestamp": timestamp(view.track, 0), "latest_timestamp": timestamp(view.track, height),
            "best_block_tips": [best], "best_block": best, "best_blockchain": recent.collect::<Value>(),
        },
    })))
}

pub(super) fn health(asked: &Asked) -> Answer {
    let (view, track) = (asked.view, asked.view.track);
    // Against the chain's newest block and not the clock, so that a chain that stands still is healthy.
    let behind_s = timestamp(track, track.tip_at(view.now).height).saturating_sub(timestamp(track, view.tip.height));
    let (status, output) = match behind_s > MAX_QUIET_S {
        true => ("fail", "Node doesn't have recent blocks"),
        false => ("pass", "Healthy"),
    };
    let now = std::time::UNIX_EPOCH + std::time::Duration::from_millis(track.unix_ms(view.now));
    let time = humantime::format_rfc3339_seconds(now).to_string();
    let sync = json!({ "componentName": "sync", "componentType": "internal", "status": status, "output": output, "time": time });
    let reply =
        json!({ "status": status, "description": format!("Hathor-core v{VERSION}"), "checks": { "sync": [sync] } });
    if status == "pass" || asked.text("strict_status_code") == Some("1") {
        return Ok(Payload::json(&reply));
    }
    Err(Failure { http_status: Some(503), ..reply.into() })
}
