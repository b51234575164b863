//! A trace told for people: one short line an event.

use chainsim_engine::Span;
use serde_json::Value;

use super::contracts;
use super::events::is_stamp;

/// Tells the events of a trace in JSON Lines.
pub fn story(trace: &str) -> String {
    let events = trace.lines().skip(1).filter_map(|line| serde_json::from_str(line).ok());
    events.map(|event| tell_event(&event) + "\n").collect()
}

pub(crate) fn tell_event(event: &Value) -> String {
    let (at, (who, what)) = (event["at_ms"].as_u64().unwrap_or_default(), tell(event));
    let at = if at < 10_000_000 { format!("{}.{:03}s", at / 1000, at % 1000) } else { Span(at).to_string() };
    format!("{at:>9}  {who:<9} {}", what.trim_end())
}

fn tell(event: &Value) -> (String, String) {
    let field = |name: &str| plain(&event[name]);
    let after =
        |before: &str, name: &str| event.get(name).map(|value| format!("{before}{}", plain(value))).unwrap_or_default();
    let causes = event.get("causes").map(|causes| format!("  <- {}", plain(causes))).unwrap_or_default();
    match event["event"].as_str().unwrap_or_default() {
        "request" => {
            let (call, late) =
                (&event["call"], event.get("latency_ms").map(|ms| format!(" after {ms}ms")).unwrap_or_default());
            let params = call.get("params").map(plain).filter(|params| !params.is_empty() && params != "{}");
            let params = params.map(|params| format!("({})", clip(&params))).unwrap_or_default();
            let (method, status, reply) = (plain(&call["method"]), field("status"), reply(&event["reply"]));
            (field("provider"), format!("{method}{params}: {status}{reply}{late}{causes}"))
        }
        "push" => {
            let fate = ["skips a push", "pushes"]
                .get(event["copies"].as_u64().unwrap_or(1) as usize)
                .unwrap_or(&"pushes twice");
            (field("provider"), format!("{fate}{}{causes}", reply(&event["reply"])))
        }
        "call" if event["ok"] == true => {
            let call = format!("call {} ok in {}ms", field("number"), field("took_ms"));
            (field("client"), format!("{call}{}{}", after(" by ", "by"), after(", after ", "failed")))
        }
        "call" => {
            (field("client"), format!("call {} FAILED in {}ms: {}", field("number"), field("took_ms"), field("failed")))
        }
        "contract" => contracts::tell(event),
        kind @ ("step" | "command") if let Some(sending) = contracts::sending(event) => (kind.into(), sending),
        "verdict" => (if event["passed"] == true { "ok" } else { "FAIL" }.into(), field("message")),
        "end" => ("end".into(), if event["passed"] == true { "passed" } else { "FAILED" }.into()),
        kind => {
            let fields = event.as_object().into_iter().flatten().filter(|(name, _)| !is_stamp(name));
            let told = fields
                .map(|(name, value)| format!("{} {}", inert(name), plain(value.get("providers").unwrap_or(value))));
            (inert(kind), told.collect::<Vec<_>>().join(", "))
        }
    }
}

fn reply(brief: &Value) -> String {
    match brief.as_object().and_then(|brief| brief.iter().next()) {
        Some((kind, digest)) if kind == "sha256" => format!(" #{}", clip_to(&plain(digest), 8)),
        Some((_, error)) if error.get("message").is_some() => {
            format!(" {} {}", error["code"], plain(&error["message"]))
        }
        Some((_, result)) => format!(" {}", clip(&result.to_string())),
        None => String::new(),
    }
}

/// JSON with few marks: no quotes, and no brackets around the outermost list.
pub(super) fn plain(value: &Value) -> String {
    let nested = |value: &Value| if value.is_array() { format!("[{}]", plain(value)) } else { plain(value) };
    match value {
        Value::String(text) => inert(text),
        Value::Array(items) => items.iter().map(nested).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => {
            format!(
                "{{{}}}",
                fields
                    .iter()
                    .map(|(name, value)| format!("{}: {}", inert(name), nested(value)))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        other => other.to_string(),
    }
}

/// Any client may have sent the text, so its line ends and escape codes must not reach a terminal.
fn inert(text: &str) -> String {
    let mut inert = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() { inert.extend(letter.escape_default()) } else { inert.push(letter) }
    }
    inert
}

fn clip(text: &str) -> String {
    let clipped = clip_to(text, 72);
    if clipped.len() < text.len() { clipped + "..." } else { clipped }
}

fn clip_to(text: &str, chars: usize) -> String {
    text.chars().take(chars).collect()
}
