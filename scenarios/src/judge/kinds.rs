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

static KINDS: &[Kind] = &[BTC, ETH, HATHOR, LAVA, LN, SOLANA, SUI];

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

const BTC: Kind = Kind {
    name: "btc",
    head: |call| match call.method.as_str() {
        "getblockcount" => Some(""),
        "getblockchaininfo" | "getmininginfo" => Some("/blocks"),
        _ => None,
    },
    event: |_| None,
    unsettled: &["send", "submit", "mempool", "getrawtransaction", "gettxout", "mininginfo", "chaintips", "uptime"],
    transactions: Some(Transactions {
        sent_by: &["sendrawtransaction", "sendtoaddress"],
        id: |result| Some(result.clone()),
        lookup: |id| Call::new("getrawtransaction", json!([id, 1])),
        is_mined: |found| found["blockhash"].is_string(),
    }),
};

const LN: Kind = Kind {
    name: "ln",
    head: |call| (call.method == "getinfo").then_some("/block_height"),
    event: |_| None,
    unsettled: &["info", "peers", "channel", "balance", "invoice", "payments"],
    transactions: None,
};

const SOLANA: Kind = Kind {
    name: "solana",
    head: |call| match call.method.as_str() {
        "getSlot" | "getBlockHeight" | "rootSubscribe" => Some(""),
        "getLatestBlockhash" => Some("/context/slot"),
        "getEpochInfo" => Some("/absoluteSlot"),
        "slotSubscribe" => Some("/slot"),
        _ => None,
    },
    event: |call| ["logsSubscribe", "blockSubscribe"].contains(&call.method.as_str()).then_some("/context/slot"),
    unsettled: &["send", "Airdrop", "simulate", "ubscribe"],
    transactions: Some(Transactions {
        sent_by: &["sendTransaction", "requestAirdrop"],
        id: |result| Some(result.clone()),
        lookup: |id| Call::new("getSignatureStatuses", json!([[id], { "searchTransactionHistory": true }])),
        is_mined: |found| found["value"][0].is_object(),
    }),
};

const HATHOR: Kind = Kind {
    name: "hathor",
    head: |call| (call.method == "GET /v1a/status").then_some("/dag/best_block/height"),
    event: |_| None,
    unsettled: &["/status", "/health", "/logs", "/history"],
    transactions: None,
};

const LAVA: Kind = Kind {
    name: "lava",
    head: |call| match call.method.as_str() {
        "status" => Some("/sync_info/latest_block_height"),
        "abci_info" => Some("/response/last_block_height"),
        "block" if argument(call, "height").is_null() => Some("/block/header/height"),
        "GetLatestBlock" | "GET /cosmos/base/tendermint/v1beta1/blocks/latest" => Some("/block/header/height"),
        "subscribe" if asks_for(call, "'NewBlock'") => Some("/data/value/block/header/height"),
        "subscribe" if asks_for(call, "'NewBlockHeader'") => Some("/data/value/header/height"),
        _ => None,
    },
    event: |call| (call.method == "subscribe" && asks_for(call, "'Tx'")).then_some("/data/value/TxResult/height"),
    unsettled: &["roadcast", "Simulate", "POST ", "check_tx", "unconfirmed", "subscribe"],
    transactions: None,
};

const SUI: Kind = Kind {
    name: "sui",
    // With an argument it may be any checkpoint, and with an alias its number may be anywhere.
    head: |call| {
        let is_plain = asks_for(call, "sequenceNumber") && !asks_for(call, ":");
        (call.method == "checkpoint" && is_plain).then_some("/checkpoint/sequenceNumber")
    },
    event: |_| None,
    unsettled: &["ransaction"],
    transactions: None,
};

/// A call's first parameter, by its name or its position.
fn argument<'a>(call: &'a Call, name: &str) -> &'a Value {
    call.params.get(name).unwrap_or(&call.params[0])
}

fn asks_for(call: &Call, text: &str) -> bool {
    argument(call, "query").as_str().is_some_and(|query| query.contains(text))
}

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
