//! All that the judges know of each kind of chain.

use chainsim_engine::Call;
use serde_json::{Value, json};

pub(super) struct Kind {
    pub name: &'static str,
    /// For a call or a subscription that gives the head: where its result has the height, as a JSON pointer.
    head: fn(&Call) -> Option<&'static str>,
    /// The same, for any other subscription whose events each belong to one block.
    event: fn(&Call) -> Option<&'static str>,
    /// Parts of the names of the methods that change something, or read more than blocks: a pool, a filter, the time.
    /// The chain is never asked these, and their results are not judged.
    unsettled: &'static [&'static str],
    pub transactions: Option<Transactions>,
}

pub(super) struct Transactions {
    pub sent_by: &'static [&'static str],
    /// The transaction's id in the result of one of those, if that acknowledges it.
    pub id: fn(&Value) -> Option<Value>,
    /// The call that finds a transaction by its id.
    pub lookup: fn(&Value) -> Call,
    /// Whether that call's result shows it in a block.
    pub is_mined: fn(&Value) -> bool,
}

static KINDS: &[Kind] = &[ETH];

const ETH: Kind = Kind {
    name: "eth",
    head: |call| match (call.method.as_str(), call.params[0].as_str()) {
        ("eth_blockNumber", _) => Some(""),
        ("eth_getBlockByNumber" | "eth_getHeaderByNumber", Some("latest" | "safe" | "finalized"))
        | ("eth_subscribe", Some("newHeads")) => Some("/number"),
        _ => None,
    },
    event: |call| (call.method == "eth_subscribe" && call.params[0] == "logs").then_some("/blockNumber"),
    unsettled: &["send", "sign", "Filter", "txpool", "subscribe", "TransactionByHash", "getRawTransaction"],
    transactions: Some(Transactions {
        sent_by: &["eth_sendRawTransaction", "eth_sendTransaction"],
        id: |result| Some(result.clone()),
        lookup: |hash| Call::new("eth_getTransactionReceipt", json!([hash])),
        is_mined: Value::is_object,
    }),
};

pub(super) fn of(name: &str) -> Option<&'static Kind> {
    KINDS.iter().find(|kind| kind.name == name)
}

impl Kind {
    pub fn head_in(&self, call: &Call) -> Option<&'static str> {
        (self.head)(call)
    }

    /// Where a result has the height of the block that it tells of.
    pub fn height_in(&self, call: &Call) -> Option<&'static str> {
        (self.head)(call).or_else(|| (self.event)(call))
    }

    pub fn follows_from_blocks(&self, call: &Call) -> bool {
        let is_pending = call.params.as_array().is_some_and(|params| params.iter().any(|param| param == "pending"));
        !is_pending && !self.unsettled.iter().any(|part| call.method.contains(part))
    }
}

/// A number as chains write one: bare, as decimal text, or in hex after `0x`.
pub(crate) fn number(value: &Value) -> Option<u64> {
    let Some(text) = value.as_str() else { return value.as_u64() };
    text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16)).ok()
}
