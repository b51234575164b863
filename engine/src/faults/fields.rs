//! The fields of a provider's scenario block. `docs/faults.md` is their manual.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ErrorCode, HttpStatus, Latencies, Probability, ReplyHeaders, TokenBucket};
use crate::topology::Transport;
use crate::{Millis, Object};

/// How a provider treats requests and connections.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Faults {
    pub mode: Mode,
    /// The wait before the first byte.
    pub latency_ms: Millis,
    /// The chance that a success becomes an `error`.
    pub error_probability: Probability,
    pub error_code: ErrorCode,
    pub error_message: String,
    /// The status of an `error`, and of an ordinary JSON-RPC success.
    pub http_status: HttpStatus,
    /// The text of a plain 429.
    pub rate_limit_body: String,
    /// GraphQL only.
    pub rate_limit_style: RateLimitStyle,
    /// GraphQL only: the whole reply of an `error`.
    pub error_body: Value,
    /// GraphQL only: the reply to a request that cannot be read.
    pub unreadable_reply: Option<UnreadableReply>,
    pub corruption_mode: Option<Corruption>,
    /// The key that `missing_field` drops and `wrong_type` retypes.
    pub missing_field: Option<String>,
    /// The first so many requests meet `mode`, and later ones `then_mode`. 0 is off.
    pub fail_first_n: u64,
    pub then_mode: Mode,
    pub drop_at: DropAt,
    /// Where a correct reply is held for `pause_ms`.
    pub pause_at: Option<PauseAt>,
    pub pause_ms: Millis,
    /// Confines the whole block to these transports.
    pub transports: Option<Vec<Transport>>,
    /// Confines the whole block to these ports.
    pub ports: Option<Vec<u16>>,
    /// Replies and faults for single methods.
    pub responses: Value,

    /// How long a `hang` lasts.
    pub hang_ms: Millis,
    /// A further wait, drawn for each request: milliseconds by `min`, `max` and percentiles such as `p99`.
    pub latency_distribution: Option<Latencies>,
    /// Sends the body this slowly.
    pub body_bytes_per_second: Option<NonZeroU64>,
    /// How `drop_connection` and `idle_close_ms` end a connection.
    pub drop_with: DropWith,
    /// Closes a connection that has carried nothing for this long.
    pub idle_close_ms: Option<NonZeroU64>,
    /// No byte moves to or from the provider until this is lifted.
    pub partitioned: bool,
    /// Headers added to replies.
    pub reply_headers: ReplyHeaders,
    /// gRPC only: trailers added to replies.
    pub reply_trailers: ReplyHeaders,

    /// Limits the rate of calls.
    pub token_bucket: Option<TokenBucket>,
    /// After this many more calls, every call is refused.
    pub quota: Option<u64>,
    /// Whose reply a JSON-RPC rate limit imitates.
    pub limit_reply: LimitReply,
    /// The `Retry-After` of a rate limit. A token bucket by default sends the true wait.
    pub retry_after_s: Option<u64>,
    /// The most calls that a batch may hold.
    pub batch_limit: Option<usize>,
    /// Whose reply a batch over the limit gets.
    pub batch_limit_reply: BatchLimitReply,
    pub batch_order: BatchOrder,

    /// What becomes of a transaction sent to this provider.
    pub tx_fate: TxFate,
    /// How long `tx_fate: delay` keeps a transaction from the chain.
    pub tx_delay_ms: Millis,

    /// The chance that a subscriber misses a push. At 1 the subscription is silent.
    pub push_skip_probability: Probability,
    /// The chance that a subscriber gets a push twice.
    pub push_repeat_probability: Probability,
    /// Whether subscribers are told of the blocks that a reorg removes and replaces.
    pub announce_reorgs: bool,
    /// A subscription is cancelled when more pushes than this wait for its reader.
    pub push_buffer: Option<usize>,
    /// The close frame's code when a fault ends a WebSocket. Without one, no close frame is sent.
    pub ws_close_code: Option<u16>,
    /// Ends a WebSocket once one of its subscriptions has had this many pushes.
    pub ws_close_after_pushes: Option<NonZeroU64>,

    /// Unequal nodes behind the one URL: each a block of fields, laid over the provider's own.
    pub backends: Vec<Object>,
    /// How a request picks its backend.
    pub balance: Balance,
}

impl Default for Faults {
    fn default() -> Self {
        Self {
            mode: Mode::Success,
            latency_ms: 0,
            error_probability: Probability::NEVER,
            error_code: ErrorCode::Number(-32000),
            error_message: "Internal error".into(),
            http_status: HttpStatus::OK,
            rate_limit_body: "Rate limit exceeded. Reduce your request rate, or use an API key for a higher limit."
                .into(),
            rate_limit_style: RateLimitStyle::Status,
            error_body: Value::Null,
            unreadable_reply: None,
            corruption_mode: None,
            missing_field: None,
            fail_first_n: 0,
            then_mode: Mode::Success,
            drop_at: DropAt::BeforeHeaders,
            pause_at: None,
            pause_ms: 0,
            transports: None,
            ports: None,
            responses: Object::new().into(),
            hang_ms: 30_000,
            latency_distribution: None,
            body_bytes_per_second: None,
            drop_with: DropWith::Fin,
            idle_close_ms: None,
            partitioned: false,
            reply_headers: ReplyHeaders::default(),
            reply_trailers: ReplyHeaders::default(),
            token_bucket: None,
            quota: None,
            limit_reply: LimitReply::Plain,
            retry_after_s: None,
            batch_limit: None,
            batch_limit_reply: BatchLimitReply::Geth,
            batch_order: BatchOrder::Sent,
            tx_fate: TxFate::Mine,
            tx_delay_ms: 60_000,
            push_skip_probability: Probability::NEVER,
            push_repeat_probability: Probability::NEVER,
            announce_reorgs: true,
            push_buffer: None,
            ws_close_code: None,
            ws_close_after_pushes: None,
            backends: Vec::new(),
            balance: Balance::RoundRobin,
        }
    }
}

/// How much of its chain a provider has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Sight {
    /// Its tip is this far below the head; if negative, above.
    pub blocks_behind: i64,
    /// Its tip is fixed at this height.
    pub frozen_head: Option<u64>,
    /// It hears of blocks and reorgs this late.
    pub head_delay_ms: Millis,
    /// It keeps the chain as it was when this was set.
    pub stalled: bool,
    /// It follows a branch of its own, which left the chain this far below the head when this was set.
    pub fork_depth: Option<u64>,
    /// It serves this other chain of the same kind.
    pub follow_chain: Option<String>,
    /// It has no block or state below this height.
    pub earliest_block: Option<u64>,
    /// It has the state only of its tip and this many blocks below.
    pub state_depth: Option<u64>,
    /// Ranges `[first, last]` of blocks that it lacks.
    pub missing_blocks: Vec<[u64; 2]>,
    /// It announces its newest so many blocks, and cannot yet serve them.
    pub store_lag_blocks: u64,
    /// It has not yet indexed the logs and receipts of its newest so many blocks.
    pub index_lag_blocks: u64,
    /// Its safe and finalized blocks are this much older than they should be.
    pub finality_lag_blocks: u64,
}

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident),+ $(,)? })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum $name { $($(#[$variant_doc])* $variant),+ }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.serialize(f)
            }
        }
    )+};
}

choices! {
    /// A provider's main behaviour.
    Mode { Success, Error, RateLimit, Down, Hang, DropConnection, PortClosed }
    /// How a reply's body is broken.
    Corruption { Truncated, InvalidJson, EmptyResponse, MissingField, WrongType, NullBody, InvalidProto }
    /// Where `drop_connection` cuts.
    DropAt { BeforeHeaders, AfterHeaders, MidBody }
    DropWith {
        /// An orderly close.
        Fin,
        /// A TCP reset.
        Reset,
        /// On HTTP/2, a GOAWAY that leaves the request unprocessed; elsewhere as `fin`.
        Goaway,
    }
    PauseAt { AfterHeaders, MidBody }
    RateLimitStyle { Status, Body }
    LimitReply { Plain, Infura, Alchemy, Quicknode, Html }
    BatchLimitReply { Geth, Erigon }
    /// The order of a batch's replies.
    BatchOrder { Sent, Reversed, Shuffled }
    TxFate {
        Mine,
        /// Acknowledged, and never seen again.
        Drop,
        /// Acknowledged, and passed to the chain after `tx_delay_ms`.
        Delay,
        /// Mined, but answered with an error.
        MineButError,
    }
    Balance { RoundRobin, Random }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UnreadableReply {
    #[schemars(range(min = 100, max = 599))]
    pub status: u16,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub body: Value,
}
