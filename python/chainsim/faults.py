"""The type of every field that a provider can be given. `docs/faults.md` says what each one does."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

Mode: TypeAlias = Literal["success", "error", "rate_limit", "down", "hang", "drop_connection", "port_closed"]
Corruption: TypeAlias = Literal[
    "truncated", "invalid_json", "empty_response", "missing_field", "wrong_type", "null_body", "invalid_proto"
]
DropAt: TypeAlias = Literal["before_headers", "after_headers", "mid_body"]


class TokenBucket(TypedDict):
    per_second: float
    burst: NotRequired[int]


class UnreadableReply(TypedDict):
    status: int
    body: NotRequired[Any]


class Response(TypedDict, total=False):
    """What `responses` says of one method."""

    params: Any
    probability: float
    result: Any
    error: Any
    error_stub: str
    message: str
    patch: Sequence[Mapping[str, Any]]
    body: Any
    raw: str
    content_type: str
    status: int
    mode: Mode
    latency_ms: int
    error_probability: float
    error_code: int | str
    error_message: str
    http_status: int
    drop_at: DropAt


class Faults(TypedDict, total=False):
    """The keywords of `World.set` and `World.fault`."""

    # Requests
    mode: Mode
    fail_first_n: int
    then_mode: Mode
    error_probability: float
    error_code: int | str
    error_message: str
    error_body: Any
    http_status: int
    unreadable_reply: UnreadableReply | None
    corruption_mode: Corruption | None
    missing_field: str | None
    responses: Mapping[str, Response | Sequence[Response]]
    reply_headers: Mapping[str, str]
    reply_trailers: Mapping[str, str]
    transports: Sequence[Literal["http", "http2", "ws"]] | None
    ports: Sequence[int] | None

    # Time and connections
    latency_ms: int
    latency_distribution: Mapping[str, int] | None
    hang_ms: int
    pause_at: Literal["after_headers", "mid_body"] | None
    pause_ms: int
    body_bytes_per_second: int | None
    drop_at: DropAt
    drop_with: Literal["fin", "reset", "goaway"]
    idle_close_ms: int | None
    partitioned: bool

    # Limits
    rate_limit_body: str
    rate_limit_style: Literal["status", "body"]
    token_bucket: TokenBucket | None
    quota: int | None
    limit_reply: Literal["plain", "infura", "alchemy", "quicknode", "html"]
    retry_after_s: int | None
    batch_limit: int | None
    batch_limit_reply: Literal["geth", "erigon"]
    batch_order: Literal["sent", "reversed", "shuffled"]

    # Transactions and subscriptions
    tx_fate: Literal["mine", "drop", "delay", "mine_but_error"]
    tx_delay_ms: int
    push_skip_probability: float
    push_repeat_probability: float
    announce_reorgs: bool
    push_buffer: int | None
    ws_close_code: int | None
    ws_close_after_pushes: int | None

    # Several nodes behind one URL
    backends: Sequence["Faults"]
    balance: Literal["round_robin", "random"]

    # How much of the chain it has
    blocks_behind: int
    frozen_head: int | None
    head_delay_ms: int
    stalled: bool
    fork_depth: int | None
    follow_chain: str | None
    earliest_block: int | None
    state_depth: int | None
    missing_blocks: Sequence[tuple[int, int]]
    store_lag_blocks: int
    index_lag_blocks: int
    finality_lag_blocks: int

    # Ethereum
    logs_indexed_up_to: int | None
    logs_lag_mode: Literal["empty", "partial"]
    logs_beyond_head: Literal["error", "clamp"]
    logs_max_range: int | None
    logs_max_results: int | None
    logs_limit_reply: Literal["infura", "alchemy", "reth", "silent"]
    logs_limit_hint: Literal["fits", "asked"]
    filter_timeout_ms: int

    # Solana
    slot_block_gap: int
    slot_offset: int
    unknown_method_mode: Literal["null", "error"]
    processed_lag_slots: int
    confirmed_lag_slots: int
    finalized_lag_slots: int

    # Sui
    chain_id: str
    transaction_index_lag_ms: int
    digest_salt: str
