//! Ethereum.

mod agreement;
mod classic;
mod logs;
mod methods;
mod reorgs;
mod sending;
mod views;

use alloy_primitives::U256;
use serde_json::{Value, json};

use crate::world::World;

const START: u64 = 20_000_000;
const ALICE: &str = "0xf39fd6e51aad88f6f4ce6ab8827279cfffb92266";
const BOB: &str = "0x70997970c51812dc3a010c7d01b50e0d17dc79c8";
const STRANGER: &str = "0x00000000000000000000000000000000000000aa";
const TOKEN: &str = "0x1111111111111111111111111111111111111111";
const GWEI: u64 = 1_000_000_000;

fn world() -> World {
    World::new(json!({ "kind": "eth" }))
}

fn hex(number: u64) -> String {
    format!("{number:#x}")
}

#[track_caller]
fn big(value: &Value) -> U256 {
    value.as_str().unwrap().parse().unwrap()
}

#[track_caller]
fn number(value: &Value) -> u64 {
    big(value).to()
}

#[track_caller]
fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn head(world: &World) -> u64 {
    number(&world.call("eth_blockNumber", json!([])))
}

fn block(world: &World, height: u64) -> Value {
    world.call("eth_getBlockByNumber", json!([hex(height), false]))
}

fn range(from: u64, to: u64) -> Value {
    json!([{ "fromBlock": hex(from), "toBlock": hex(to) }])
}

fn receipt(world: &World, hash: &Value) -> Value {
    world.call("eth_getTransactionReceipt", json!([hash]))
}

/// A payment of 5 wei from Alice to a stranger, with `fields` laid over it, as raw bytes in a list of parameters.
fn signed(world: &World, fields: Value) -> Value {
    let mut tx = json!({ "from": ALICE, "to": STRANGER, "value": "0x5" });
    tx.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    json!([world.ask("p:3", "eth_signTransaction", json!([tx])).unwrap()["raw"]])
}

/// Sends that payment, and gives its hash.
#[track_caller]
fn pay(world: &World, fields: Value) -> Value {
    world.call("eth_sendRawTransaction", signed(world, fields))
}

/// The fields that make a payment an ERC-20 transfer.
fn token_transfer(to: &str, amount: U256) -> Value {
    json!({ "to": TOKEN, "value": "0x0", "data": format!("0xa9059cbb{:0>64}{amount:064x}", &to[2..]) })
}

fn token_balance(world: &World, token: &str, holder: &str, block: &str) -> U256 {
    big(&world.call("eth_call", json!([{ "to": token, "data": format!("0x70a08231{:0>64}", &holder[2..]) }, block])))
}

#[track_caller]
fn assert_error(error: Value, code: i64, start: &str) {
    assert!(error["code"] == code && error["message"].as_str().unwrap().starts_with(start), "{error}");
}
