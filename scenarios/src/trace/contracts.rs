//! Contract calls in a story: a line for the transaction, and below it one for each thing that it did.

use chainsim_chains::hathor::Registered;
use chainsim_engine::Object;
use serde::Deserialize;
use serde_json::Value;

use super::story::plain;

/// Where the text of a story's line begins.
const MARGIN: usize = 21;

fn items<'a>(call: &'a Value, list: &str) -> impl Iterator<Item = &'a Value> {
    call[list].as_array().into_iter().flatten()
}

/// Such as `auction.bid() with deposit 5 HTR`.
fn signature(call: &Value) -> String {
    let args = call.get("args").map(plain).unwrap_or_default();
    let actions = call.get("actions").map(|actions| format!(" with {}", plain(actions))).unwrap_or_default();
    match call.get("blueprint") {
        Some(blueprint) => format!("{} = {}({args}){actions}", plain(&call["contract"]), plain(blueprint)),
        None => format!("{}.{}({args}){actions}", plain(&call["contract"]), plain(&call["method"])),
    }
}

fn add_inner(text: &mut String, call: &Value, indent: usize) {
    items(call, "logs").for_each(|line| *text += &format!("\n{:indent$}logs {}", "", plain(line)));
    for inner in items(call, "calls") {
        *text += &format!("\n{:indent$}-> {}", "", signature(inner));
        add_inner(text, inner, indent + 3);
    }
}

/// Who called, and what came of it.
pub(super) fn tell(event: &Value) -> (String, String) {
    let outcome = match (event.get("error"), event.get("result")) {
        (Some(error), _) => {
            let at = error.get("at").map(|at| format!(" ({})", plain(at))).unwrap_or_default();
            let verb = if event.get("expected").is_some() { "fails" } else { "FAILS" };
            format!("{verb} with {}: {}{at}", plain(&error["name"]), plain(&error["message"]))
        }
        (None, Some(result)) => format!("gives {}", plain(result)),
        (None, None) => "ok".into(),
    };
    let again = if event["again"] == true { "again " } else { "" };
    let mut text = format!("{} {again}in block {}: {outcome}", signature(event), event["height"]);
    add_inner(&mut text, event, MARGIN + 2);
    for emitted in items(event, "events") {
        text += &format!("\n{:1$}{2} emits {3}", "", MARGIN + 2, plain(&emitted["by"]), emitted["data"]);
    }
    (plain(&event["caller"]), text)
}

/// The step or command that sent a transaction, if it is one.
pub(super) fn sending(event: &Value) -> Option<String> {
    let (verb, body) = (event["chain"]["verb"].as_str()?, &event["chain"]["body"]);
    let what = match verb {
        "create" => format!("a new {}", body["blueprint"].as_str()?),
        "call" => format!("{}.{}", body["contract"].as_str()?, body["method"].as_str()?),
        _ => return None,
    };
    Some(format!("{} sends {}", plain(&body["caller"]), plain(&what.into())))
}

/// The event, if it tells of a blueprint that came after the world had started.
pub(super) fn registered(event: &Object) -> Option<Registered> {
    (event.get("event")? == Registered::EVENT).then(|| Registered::deserialize(event).ok())?
}
