//! Transactions sent to Solana: preflight, landing, reorgs, `tx_fate` and subscriptions.

use ed25519_dalek::{Signer, SigningKey};
use proptest::prelude::*;
use serde_json::{Value, json};
use solana_transaction::versioned::VersionedTransaction;
use solana_transaction::{AccountMeta, Address, Instruction, Message, VersionedMessage};

use crate::btc::{damaged, seeded};
use crate::solana::{START, check_blocks, world};
use crate::world::World;

const SOL: u64 = 1_000_000_000;
const BOB: Address = Address::new_from_array([2; 32]);

fn alice() -> (SigningKey, Address) {
    let key = SigningKey::from_bytes(&[1; 32]);
    let address = key.verifying_key().to_bytes().into();
    (key, address)
}

/// Gives Alice one SOL, in the next slot.
fn funded(world: World) -> World {
    world.call("requestAirdrop", json!([alice().1.to_string(), SOL]));
    world.advance(1);
    world
}

/// A chain that can reorg, whose first provider calls its head finalized all the same.
fn unsettled() -> World {
    let world = World::new(json!({ "kind": "solana", "finalized_lag_slots": 32 }));
    world.set("p:1", json!({ "finalized_lag_slots": 0 }));
    world
}

fn transfer(world: &World, lamports: u64) -> VersionedTransaction {
    let (key, from) = alice();
    let recent = world.call("getLatestBlockhash", json!([]))["value"]["blockhash"].as_str().unwrap().parse().unwrap();
    let accounts = vec![AccountMeta::new(from, true), AccountMeta::new(BOB, false)];
    let data = [[2, 0, 0, 0].as_slice(), &lamports.to_le_bytes()].concat();
    let instruction = Instruction { program_id: Address::default(), accounts, data };
    let message = VersionedMessage::Legacy(Message::new_with_blockhash(&[instruction], Some(&from), &recent));
    VersionedTransaction { signatures: vec![key.sign(&message.serialize()).to_bytes().into()], message }
}

fn send(world: &World, transaction: &VersionedTransaction, preflight: bool) -> Result<Value, Value> {
    let text = bs58::encode(wincode::serialize(transaction).unwrap()).into_string();
    world.ask("p:1", "sendTransaction", json!([text, { "skipPreflight": !preflight }]))
}

fn status(world: &World, transaction: &VersionedTransaction) -> Value {
    world.call("getSignatureStatuses", json!([[transaction.signatures[0].to_string()]]))["value"][0].clone()
}

fn balances(world: &World) -> [Value; 2] {
    [alice().1, BOB].map(|address| world.call("getBalance", json!([address.to_string()]))["value"].clone())
}

#[test]
fn a_short_answer_counts_all_that_it_looked_through() {
    let (world, bob) = (world(), BOB.to_string());
    (0..20).for_each(|_| _ = world.call("requestAirdrop", json!([bob, SOL])));
    world.advance(1);
    assert_eq!(world.looked_through("getBlock", json!([START + 1])), 22);
    let unknown = json!([bob, { "before": "1".repeat(64) }]);
    assert_eq!(world.call("getSignaturesForAddress", unknown.clone()), json!([]));
    assert_eq!(world.looked_through("getSignaturesForAddress", unknown), 20);
}

#[test]
fn a_programs_accounts_pass_four_filters_at_most() {
    let world = funded(world());
    let filtered =
        |count| json!([Address::default().to_string(), { "filters": vec![json!({ "dataSize": 0 }); count] }]);
    assert_eq!(world.call("getProgramAccounts", filtered(4)).as_array().unwrap().len(), 2);
    let refusal = json!({ "code": -32602, "message": "Too many filters provided; max 4" });
    assert_eq!(world.ask("p:1", "getProgramAccounts", filtered(5)), Err(refusal.clone()));
    assert_eq!(world.subscribe("p:1", "programSubscribe", filtered(5)).unwrap_err(), refusal);
}

#[test]
fn a_transfer_lands_in_the_next_slot_and_climbs_the_commitments() {
    let world = funded(World::new(json!({ "kind": "solana", "confirmed_lag_slots": 1, "finalized_lag_slots": 3 })));
    world.advance(3);
    let sent = transfer(&world, SOL / 2);
    assert_eq!(send(&world, &sent, true), Ok(sent.signatures[0].to_string().into()));
    assert_eq!(status(&world, &sent), Value::Null);
    for level in ["processed", "confirmed", "confirmed", "finalized"] {
        assert_eq!(balances(&world), [SOL, 0]);
        world.advance(1);
        assert_eq!(status(&world, &sent)["confirmationStatus"], level);
    }
    assert_eq!(balances(&world), [SOL / 2 - 5000, SOL / 2]);
    assert_eq!(send(&world, &sent, true).unwrap_err()["data"]["err"], "AlreadyProcessed");
    let history = |config| world.call("getSignaturesForAddress", json!([alice().1.to_string(), config]));
    assert_eq!(history(json!({ "limit": 1 }))[0]["slot"], START + 5);
    assert_eq!(history(json!({ "before": sent.signatures[0].to_string() }))[0]["slot"], START + 1);
    world.set("p:1", json!({ "index_lag_blocks": 4 }));
    assert_eq!(world.call("getTransaction", json!([sent.signatures[0].to_string()])), Value::Null);
}

#[test]
fn preflight_refuses_what_would_fail() {
    let unfunded = world();
    assert_eq!(send(&unfunded, &transfer(&unfunded, 1), true).unwrap_err()["data"]["err"], "AccountNotFound");
    let world = funded(world());
    let refusal = |transaction| send(&world, transaction, true).unwrap_err();
    let (too_much, too_little, late) = (transfer(&world, 2 * SOL), transfer(&world, 1), transfer(&world, SOL / 2));
    assert_eq!(refusal(&too_much)["data"]["err"], json!({ "InstructionError": [0, { "Custom": 1 }] }));
    assert_eq!(refusal(&too_little)["data"]["err"], json!({ "InsufficientFundsForRent": { "account_index": 1 } }));
    let forged = VersionedTransaction { signatures: too_much.signatures.clone(), ..late.clone() };
    assert_eq!(refusal(&forged)["code"], -32003);
    world.advance(200);
    assert_eq!(refusal(&late)["message"], "Transaction simulation failed: Blockhash not found");
}

#[test]
fn without_preflight_a_failure_pays_its_fee_and_a_forgery_never_lands() {
    let world = funded(world());
    let failing = transfer(&world, 2 * SOL);
    let forged = VersionedTransaction { signatures: vec![[7; 64].into()], ..transfer(&world, SOL / 2) };
    for transaction in [&failing, &failing, &forged] {
        send(&world, transaction, false).unwrap();
    }
    world.advance(1);
    assert_eq!(status(&world, &failing)["err"]["InstructionError"][0], 0);
    assert_eq!((status(&world, &forged), balances(&world)), (Value::Null, [SOL - 5000, 0].map(Value::from)));
}

#[test]
fn each_fate_of_a_transaction() {
    let cases = [("drop", 0, None), ("delay", 1000, Some(4)), ("delay", 90_000, None), ("mine_but_error", 0, Some(2))];
    for (fate, delay, landed) in cases {
        let world = funded(World::new(json!({ "kind": "solana", "block_time": "400ms" })));
        world.set("p:1", json!({ "tx_fate": fate, "tx_delay_ms": delay }));
        let sent = transfer(&world, SOL / 2);
        assert_eq!(send(&world, &sent, true).is_ok(), fate != "mine_but_error");
        world.wait(100_000);
        assert_eq!(status(&world, &sent)["slot"].as_u64(), landed.map(|slots| START + slots), "{fate} {delay}");
    }
}

#[test]
fn after_a_reorg_a_transaction_lands_again_if_its_blockhash_survives() {
    for (depth, lands) in [(1, true), (2, false)] {
        let world = funded(unsettled());
        world.advance(1);
        let sent = transfer(&world, SOL / 2);
        send(&world, &sent, true).unwrap();
        world.advance(1);
        world.reorg(depth);
        assert_eq!((status(&world, &sent), balances(&world)), (Value::Null, [SOL, 0].map(Value::from)));
        world.advance(1);
        assert_eq!(status(&world, &sent)["slot"] == START + 4, lands);
    }
}

#[test]
fn subscribers_hear_of_a_transfer() {
    let world = funded(world());
    let sent = transfer(&world, SOL / 2);
    let (signature, bob) = (sent.signatures[0].to_string(), BOB.to_string());
    let open = |method, params| world.subscribe("p:1", method, params).unwrap();
    let mut account = open("accountSubscribe", json!([bob, { "encoding": "base64" }]));
    let mut logs = open("logsSubscribe", json!([{ "mentions": [bob] }]));
    let mut all_logs = open("logsSubscribe", json!(["all"]));
    let mut system_logs = open("logsSubscribe", json!([{ "mentions": [Address::default().to_string()] }]));
    let mut blocks = open("blockSubscribe", json!([{ "mentionsAccountOrProgram": bob }]));
    let mut landed = open("signatureSubscribe", json!([signature]));
    send(&world, &sent, true).unwrap();
    world.advance(3);
    assert_eq!(landed.heard(), [json!({ "context": { "slot": START + 2 }, "value": { "err": null } })]);
    assert_eq!(world.model.subscriptions().len(), 5);
    let values =
        |events: Vec<Value>, field| events.iter().map(|event| event["value"][field].clone()).collect::<Vec<_>>();
    assert_eq!(values(account.heard(), "lamports"), [SOL / 2]);
    assert_eq!(values(logs.heard(), "signature"), [signature]);
    assert_eq!(values(blocks.heard(), "slot"), [START + 2]);
    assert_eq!((all_logs.heard().len(), system_logs.heard().len()), (7, 7));
}

proptest! {
    #![proptest_config(seeded(10))]

    #[test]
    fn balances_follow_the_landed_transfers_whatever_happens(steps in prop::collection::vec((0..3, 1..6u64), 1..12)) {
        let world = funded(unsettled());
        world.advance(10);
        let mut sent = Vec::new();
        for (turn, (step, size)) in (0..).zip(steps) {
            match step {
                0 => world.advance(size),
                1 => world.reorg(size),
                _ => {
                    let lamports = SOL / 100 + turn;
                    sent.push((transfer(&world, lamports), lamports));
                    send(&world, &sent[sent.len() - 1].0, true).unwrap();
                }
            }
        }
        check_blocks(&world, START);
        sent.retain(|(transaction, _)| !status(&world, transaction).is_null());
        let seeded = 2 * world.call("getBlocks", json!([START + 1])).as_array().unwrap().len() as u64;
        let before = crate::solana::world().call("getTransactionCount", json!([])).as_u64().unwrap();
        prop_assert_eq!(world.call("getTransactionCount", json!([])), before + seeded + 1 + sent.len() as u64);
        let moved: u64 = sent.iter().map(|(_, lamports)| lamports).sum();
        prop_assert_eq!(balances(&world), [SOL - moved - 5000 * sent.len() as u64, moved]);
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_damaged_transaction_is_simulated_or_refused(bytes in damaged(wincode::serialize(&transfer(&world(), SOL / 2)).unwrap())) {
        let params = json!([bs58::encode(bytes).into_string(), { "replaceRecentBlockhash": true }]);
        match funded(world()).ask("p:1", "simulateTransaction", params) {
            Ok(simulated) => prop_assert!(simulated["value"]["logs"].is_array()),
            Err(error) => prop_assert_eq!(&error["code"], -32602),
        }
    }
}
