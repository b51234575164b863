//! A transaction as the trace tells it, with names in place of hashes.

use chainsim_engine::Object;
use nanosim::{Action, Error, LogEntry, Runner, Value};
use serde_json::{Value as Json, json};

use super::sent::Sent;

/// The `contract` event for a transaction's latest run.
pub(super) fn event(runner: &Runner, sent: &Sent) -> Json {
    let run = sent.runs.last().expect("it has just run");
    let mut call = Object::with_capacity(8);
    call.insert("caller".into(), runner.describe(&sent.caller.into()).into());
    describe_call(&mut call, runner, sent.to.contract.into(), &sent.to.method, &sent.args, sent.actions());
    if sent.creates() {
        call.insert("blueprint".into(), runner.describe(&sent.to.blueprint.into()).into());
    }
    call.insert("height".into(), run.block.height.into());
    if sent.runs.len() > 1 {
        call.insert("again".into(), true.into());
    }
    // The first entry is the call itself.
    add_inner(&mut call, runner, &mut run.kept_entries().get(1..).unwrap_or_default().iter());
    match &run.outcome {
        Ok(_) => {
            call.extend(run.result().map(|value| ("result".into(), runner.describe(value).into())));
            for event in run.events() {
                let by = runner.describe(&event.emitter.into());
                push(&mut call, "events", json!({ "by": by, "data": text(&event.data) }));
            }
        }
        Err(error) => {
            let mut failure = json!({ "name": error.name(), "message": error.message() });
            place(error).into_iter().for_each(|place| failure["at"] = place.into());
            call.insert("error".into(), failure);
        }
    }
    call.extend(sent.to.fails.as_deref().map(|name| ("expected".into(), name.into())));
    call.into()
}

fn describe_call(
    call: &mut Object,
    runner: &Runner,
    contract: Value,
    method: &str,
    args: &[Value],
    actions: &[Action],
) {
    call.insert("contract".into(), runner.describe(&contract).into());
    call.insert("method".into(), method.into());
    args.iter().for_each(|arg| push(call, "args", runner.describe(arg).into()));
    for action in actions {
        let what = match *action {
            Action::Deposit { amount, .. } | Action::Withdrawal { amount, .. } => amount.to_string(),
            Action::GrantAuthority { mint, melt, .. } | Action::AcquireAuthority { mint, melt, .. } => {
                ["nothing", "mint", "melt", "mint and melt"][usize::from(mint) + 2 * usize::from(melt)].into()
            }
        };
        let (kind, token) = (action.kind().name().to_lowercase(), runner.describe(&action.token().into()));
        push(call, "actions", format!("{kind} {what} {token}").into());
    }
}

/// Adds the calls that a call made and the lines that it logged, up to its end.
fn add_inner(call: &mut Object, runner: &Runner, entries: &mut std::slice::Iter<LogEntry>) {
    while let Some(entry) = entries.next() {
        match entry {
            LogEntry::CallEnd => return,
            LogEntry::CallBegin { contract, method, args, actions, .. } => {
                let mut inner = Object::new();
                describe_call(&mut inner, runner, (*contract).into(), method, args, actions);
                add_inner(&mut inner, runner, entries);
                push(call, "calls", inner.into());
            }
            LogEntry::Log { message, pairs, .. } => {
                let line = pairs.iter().fold(message.clone(), |line, (key, value)| format!("{line} {key}={value}"));
                push(call, "logs", line.into());
            }
        }
    }
}

fn push(object: &mut Object, list: &str, item: Json) {
    if let Json::Array(items) = object.entry(list).or_insert_with(|| json!([])) {
        items.push(item);
    }
}

/// An event's data: itself if it is text, or else `0x` and hex.
pub(super) fn text(data: &[u8]) -> String {
    let text = str::from_utf8(data).ok().filter(|text| !text.contains(char::is_control));
    text.map_or_else(|| const_hex::encode_prefixed(data), String::from)
}

/// The file and line that raised a failure. The folder is left out, so that a run is the same in any.
fn place(error: &Error) -> Option<&str> {
    error.stack().iter().rev().find_map(|frame| frame.location.as_deref())?.rsplit(['/', '\\']).next()
}

/// Such as `TooLow: the highest bid is 5 (auction.py:31)`.
pub(super) fn failure(error: &Error) -> String {
    let place = place(error).map(|place| format!(" ({place})")).unwrap_or_default();
    format!("{}: {}{place}", error.name(), error.message())
}
