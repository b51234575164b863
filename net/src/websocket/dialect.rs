//! How Ethereum, Tendermint and Solana open subscriptions and frame their pushes.

use bytes::Bytes;
use chainsim_engine::chain::Payload;
use chainsim_engine::{Call, IdStyle, Intent, Subscription};
use serde_json::json;

use crate::Style;
use crate::surfaces::{envelope, error_envelope};

const SOLANA_TOPICS: [&str; 7] = ["account", "logs", "slot", "root", "signature", "program", "block"];

/// The `account` of `accountSubscribe`.
fn solana_topic<'a>(method: &'a str, verb: &str) -> Option<&'a str> {
    method.strip_suffix(verb).filter(|topic| SOLANA_TOPICS.contains(topic))
}

/// Marks a call that opens or closes a subscription.
pub(super) fn classify(call: &mut Call, style: Style) {
    let ids = |real| if style == Style::Classic { IdStyle::Hex } else { real };
    call.intent = match call.method.as_str() {
        "eth_subscribe" => Intent::Subscribe { ids: IdStyle::Hex, push: "eth_subscription push".into() },
        "eth_unsubscribe" => Intent::Unsubscribe(IdStyle::Hex),
        "subscribe" => Intent::Subscribe { ids: ids(IdStyle::Query), push: "tendermint_event push".into() },
        "unsubscribe" | "unsubscribe_all" => Intent::Unsubscribe(ids(IdStyle::Query)),
        method if let Some(topic) = solana_topic(method, "Subscribe") => {
            Intent::Subscribe { ids: ids(IdStyle::Number), push: format!("solana_{topic} push").into() }
        }
        method if solana_topic(method, "Unsubscribe").is_some() => Intent::Unsubscribe(ids(IdStyle::Number)),
        _ => return,
    };
}

/// The frame of a push. `emitted` says that the event is the user's, and not yet wrapped by a chain.
pub(super) fn frame(to: &Subscription, event: &Payload, emitted: bool, style: Style) -> Bytes {
    let notification = |method: &str, id: &str| {
        let head = format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{{"subscription":{id},"result":"#);
        [head.as_bytes(), &event.0, b"}}"].concat()
    };
    let text = match solana_topic(&to.call.method, "Subscribe") {
        Some(topic) => {
            let hex = to.id.strip_prefix("0x").and_then(|digits| u128::from_str_radix(digits, 16).ok());
            notification(&format!("{topic}Notification"), &hex.map_or_else(|| to.id.clone(), |id| id.to_string()))
        }
        None if to.call.method == "subscribe" => {
            let id = if style == Style::Classic { &json!(to.id) } else { &to.call.id };
            let wrapped = emitted.then(|| {
                let data = json!({ "type": "tendermint/event/NewBlock", "value": event.value() });
                Payload::json(&json!({ "query": "tm.event='NewBlock'", "data": data }))
            });
            envelope(id, "result", &wrapped.as_ref().unwrap_or(event).0)
        }
        None => notification("eth_subscription", &format!("\"{}\"", to.id)),
    };
    style.respell(text.into())
}

/// What a subscriber that fell behind is told, where its protocol has words for it. Elsewhere it is disconnected.
pub(super) fn eviction(of: &Subscription, style: Style) -> Option<Bytes> {
    let why = "subscription was cancelled (reason: client is not pulling messages fast enough)";
    let error = json!({ "code": -32000, "message": "Server error", "data": why });
    (of.call.method == "subscribe").then(|| style.respell(error_envelope(&of.call.id, &error).into()))
}
