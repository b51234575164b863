//! `nano_contract/history` and `nano_contract/logs`: transactions, as far as one node has seen them.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};

use chainsim_engine::Object;
use chainsim_engine::chain::{Answer, Payload};
use nanosim::{Action, Bytes, HTR, Level, LogEntry, MethodKind};
use serde_json::{Value, json};

use super::super::ledger::timestamp;
use super::super::sent::{Run, Sent};
use super::super::telling;
use super::{Asked, refuse};

impl Asked<'_> {
    /// Whether the node had heard of a transaction by its newest block.
    fn has_heard(&self, sent: &Sent) -> bool {
        sent.height <= self.view.tip.height
    }

    fn find(&self, hash: &[u8]) -> Option<usize> {
        let ledger = &self.chain.ledger;
        ledger.find(self.view.track, hash).filter(|number| self.has_heard(&ledger.sent[*number]))
    }

    /// A transaction's run on this node's chain, once the node has indexed it.
    fn run_of<'s>(&self, sent: &'s Sent) -> Option<&'s Run> {
        sent.run_on(&self.view.tip).filter(|run| self.view.has_indexed(run.block.height))
    }

    fn block_of(&self, run: &Run) -> String {
        const_hex::encode(self.view.track.hash("block", run.block, 0))
    }
}

pub(super) fn history(asked: &Asked) -> Answer {
    let (contract, ledger) = (asked.contract()?, &asked.chain.ledger);
    let (after, before, count) = (asked.text("after"), asked.text("before"), asked.number("count")?.unwrap_or(100));
    let (with_logs, with_events) = (asked.flag("include_nc_logs")?, asked.flag("include_nc_events")?);
    let descending = match asked.text("order").unwrap_or("desc") {
        _ if count >= 500 => return Err(refuse(400, "count: Input should be less than 500")),
        _ if after.is_some() && before.is_some() => {
            return Err(refuse(400, "Parameters after and before can't be used together."));
        }
        order @ ("asc" | "desc") => order == "desc",
        _ => return Err(refuse(400, "order: Input should be 'asc' or 'desc'")),
    };
    if !asked.chain.state(&asked.view.tip).has_contract(contract) {
        return Err(refuse(404, "Nano contract does not exist."));
    }
    let numbers = ledger.histories.get(&contract).unwrap_or(const { &BTreeSet::new() });
    let from = match after.or(before) {
        None => Unbounded,
        Some(hash) => {
            let bytes = const_hex::decode(hash).map_err(|_| refuse(400, format!("Invalid hash: {hash}")))?;
            Excluded(asked.find(&bytes).ok_or_else(|| refuse(404, format!("Transaction {hash} not found.")))?)
        }
    };
    // `before` walks against the order, away from the transaction that it names.
    let walk: Box<dyn Iterator<Item = &usize>> = match descending != before.is_some() {
        true => Box::new(numbers.range((Unbounded, from)).rev()),
        false => Box::new(numbers.range((from, Unbounded))),
    };
    let mut seen = walk.map(|number| &ledger.sent[*number]).filter(|sent| {
        let reached = || asked.run_of(sent).is_some_and(|run| run.contracts().any(|called| called == contract));
        asked.has_heard(sent) && (sent.to.contract == contract || reached())
    });
    let page: Vec<Value> =
        seen.by_ref().take(count.max(1)).map(|sent| transaction(asked, sent, with_logs, with_events)).collect();
    Ok(Payload::json(&json!({
        "success": true, "count": count, "after": after, "before": before, "history": page,
        "has_more": seen.next().is_some(),
    })))
}

fn transaction(asked: &Asked, sent: &Sent, with_logs: bool, with_events: bool) -> Value {
    let (run, track, caller) = (asked.run_of(sent), asked.view.track, sent.caller.to_base58());
    let tokens = sent.actions().iter().map(Action::token).filter(|token| *token != HTR);
    let mut tx = json!({
        "hash": sent.hash.to_hex(), "tx_id": sent.hash.to_hex(), "nonce": "0", "version": 1, "weight": 1.0,
        "signal_bits": 0, "timestamp": track.unix_ms(sent.at) / 1000, "parents": [], "inputs": [], "outputs": [],
        "tokens": tokens.collect::<BTreeSet<_>>(),
        "is_voided": run.is_some_and(|run| run.outcome.is_err()),
        "first_block": run.map(|run| asked.block_of(run)),
        "nc_id": sent.to.contract.to_hex(), "nc_seqnum": sent.seqnum, "nc_blueprint_id": sent.to.blueprint.to_hex(),
        "nc_method": sent.to.method, "nc_args": const_hex::encode(encoded_args(asked, sent).unwrap_or_default()),
        "nc_args_decoded": sent.args.iter().map(nanosim::Value::to_json).collect::<Value>(),
        "nc_address": caller,
        "nc_context": {
            "actions": actions_json(sent.actions()), "caller_id": caller, "address": caller,
            "timestamp": run.map(|run| timestamp(track, run.block.height)),
        },
    });
    if with_logs {
        tx["nc_logs"] = json!(Some(logs_of(asked, sent, Level::Debug, true)).filter(|logs| !logs.is_empty()));
    }
    if with_events {
        let events = run.into_iter().flat_map(Run::events);
        let event = |event: &nanosim::Event| json!({ "nc_id": event.contract, "data": const_hex::encode(&event.data) });
        tx["nc_events"] = events.map(event).collect();
    }
    tx
}

/// Their number, and then each one. `None` if they do not fit the method.
fn encoded_args(asked: &Asked, sent: &Sent) -> Option<Bytes> {
    let blueprint = asked.chain.runner.blueprint(sent.to.blueprint).ok()?;
    let mut bytes = Bytes::from_slice(&[u8::try_from(sent.args.len()).ok().filter(|count| *count < 128)?]);
    for ((_, ty), arg) in blueprint.interface().method(&sent.to.method)?.params.iter().zip(&sent.args) {
        ty.encode(arg, &mut bytes).ok()?;
    }
    Some(bytes)
}

/// Actions as the node writes them, which is also how `create` and `call` take them.
pub fn actions_json(actions: &[Action]) -> Value {
    let action = |action: &Action| {
        let (kind, token) = (action.kind().name().to_lowercase(), action.token());
        match *action {
            Action::Deposit { amount, .. } | Action::Withdrawal { amount, .. } => {
                json!({ "type": kind, "token_uid": token, "amount": nanosim::Value::Int(amount).to_json() })
            }
            Action::GrantAuthority { mint, melt, .. } | Action::AcquireAuthority { mint, melt, .. } => {
                json!({ "type": kind, "token_uid": token, "mint": mint, "melt": melt })
            }
        }
    };
    actions.iter().map(action).collect()
}

pub(super) fn logs(asked: &Asked) -> Answer {
    let (id, text) = (asked.id()?, asked.required("id")?);
    let number = asked.find(&id).ok_or_else(|| refuse(404, format!("NC \"{text}\" not found.")))?;
    let sent = &asked.chain.ledger.sent[number];
    let level = asked.text("log_level").unwrap_or("DEBUG");
    let level = serde_json::from_value(level.into()).map_err(|_| refuse(400, format!("Invalid log level: {level}")))?;
    let logs = logs_of(asked, sent, level, asked.flag("all_execs")?);
    let execution = match asked.run_of(sent).map(|run| &run.outcome) {
        _ if logs.is_empty() => return Err(refuse(404, "No logs were found.")),
        None => "pending",
        Some(Ok(_)) => "success",
        Some(Err(_)) => "failure",
    };
    Ok(Payload::json(&json!({ "success": true, "nc_id": sent.to.contract, "nc_execution": execution, "logs": logs })))
}

/// By block: the run on the node's chain, and with `all` the earlier ones that reorgs undid.
fn logs_of(asked: &Asked, sent: &Sent, least: Level, all: bool) -> Object {
    let Some(current) = asked.run_of(sent) else { return Object::new() };
    let shown = |run: &&Run| run.block == current.block || (all && run.block.branch < current.block.branch);
    let told = |run: &Run| {
        let time = f64::from(timestamp(asked.view.track, run.block.height));
        let lines: Value = sent.entries(run).iter().filter_map(|entry| line(entry, least, time)).collect();
        (
            asked.block_of(run),
            json!([{ "logs": lines, "error_traceback": run.outcome.as_ref().err().map(telling::failure) }]),
        )
    };
    sent.runs.iter().filter(shown).map(told).collect()
}

fn line(entry: &LogEntry, least: Level, timestamp: f64) -> Option<Value> {
    let (level, mut line) = match entry {
        LogEntry::CallEnd => (Level::Debug, json!({ "type": "CALL_END" })),
        LogEntry::CallBegin { contract, kind, method, args, actions: attached } => {
            let args = nanosim::Value::Tuple(args.clone()).describe(&|_| None);
            let attached = (*kind != MethodKind::View).then(|| actions_json(attached));
            let line = json!({
                "type": "CALL_BEGIN", "nc_id": contract, "call_type": kind, "method_name": method, "str_args": args,
                "actions": attached,
            });
            (Level::Debug, line)
        }
        LogEntry::Log { level, message, pairs } => {
            let pairs: Object = pairs.iter().map(|(key, value)| (key.clone(), value.as_str().into())).collect();
            (*level, json!({ "type": "LOG", "message": message, "key_values": pairs }))
        }
    };
    (line["level"], line["timestamp"]) = (json!(level), timestamp.into());
    (level >= least).then_some(line)
}
