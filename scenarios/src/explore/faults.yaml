# Every kind of fault that exploring draws, by family. A kind's forms run from the mildest, which shrinking prefers.
# `lies` marks those that give a well-formed answer that is wrong. A form that a provider refuses is left out for it.
outage:
  down: { forms: [{ mode: down }] }
  hang: { forms: [{ mode: hang }] }
  port_closed: { forms: [{ mode: port_closed }] }
  partition: { forms: [{ partitioned: true }] }
  error: { forms: [{ mode: error }, { mode: error, http_status: 500 }, { error_probability: 0.5 }] }
  drop:
    forms:
      - { mode: drop_connection }
      - { mode: drop_connection, drop_at: mid_body }
      - { mode: drop_connection, drop_at: after_headers, drop_with: reset }
      - { mode: drop_connection, drop_with: goaway }
  idle_close: { forms: [{ idle_close_ms: 900 }, { idle_close_ms: 50, drop_with: reset }] }
slow:
  latency: { forms: [{ latency_ms: 300 }, { latency_ms: 1500 }, { latency_ms: 5000 }, { latency_ms: 20000 }] }
  body_stall:
    forms:
      - { pause_at: after_headers, pause_ms: 3000 }
      - { pause_at: after_headers, pause_ms: 30000 }
      - { pause_at: mid_body, pause_ms: 30000 }
      - { body_bytes_per_second: 10 }
limit:
  rate_limit:
    forms:
      - { mode: rate_limit }
      - { mode: rate_limit, retry_after_s: 2 }
      - { mode: rate_limit, limit_reply: infura }
      - { mode: rate_limit, limit_reply: alchemy }
      - { mode: rate_limit, limit_reply: quicknode }
      - { mode: rate_limit, limit_reply: html }
  throttle: { forms: [{ token_bucket: { per_second: 0.5 } }, { quota: 3 }] }
  batch_limit: { forms: [{ batch_limit: 1 }, { batch_limit: 1, batch_limit_reply: erigon }] }
  log_limit: { forms: [{ logs_max_range: 1 }, { logs_max_results: 1, logs_limit_reply: reth, logs_limit_hint: asked }] }
garbled:
  corrupt:
    forms:
      - { corruption_mode: truncated }
      - { corruption_mode: empty_response }
      - { corruption_mode: invalid_json }
      - { corruption_mode: invalid_proto }
      - { corruption_mode: null_body }
      - { corruption_mode: missing_field, missing_field: result }
  wrong_type: { lies: true, forms: [{ corruption_mode: wrong_type }] }
order:
  batch_order: { forms: [{ batch_order: reversed }, { batch_order: shuffled }] }
lag:
  behind: { forms: [{ blocks_behind: 1 }, { blocks_behind: 3 }, { blocks_behind: 50 }, { blocks_behind: 8000 }] }
  stalled: { forms: [{ head_delay_ms: 3000 }, { stalled: true }] }
  uneven: { forms: [{ backends: [{}, { blocks_behind: 1 }] }, { backends: [{}, { blocks_behind: 5 }], balance: random }] }
  finality_lag: { forms: [{ finality_lag_blocks: 5 }] }
  pruned: { forms: [{ state_depth: 0 }] }
off_chain:
  ahead: { lies: true, forms: [{ blocks_behind: -1 }, { blocks_behind: -5 }, { blocks_behind: -1000 }] }
  fork: { lies: true, forms: [{ fork_depth: 1 }, { fork_depth: 10 }] }
  # It has one form for each other chain of the same kind.
  wrong_chain: { lies: true, forms: [] }
gaps:
  unindexed: { lies: true, forms: [{ index_lag_blocks: 1 }, { index_lag_blocks: 10 }] }
  unstored: { lies: true, forms: [{ store_lag_blocks: 1 }] }
  cut_logs:
    lies: true
    forms: [{ blocks_behind: 2, logs_beyond_head: clamp }, { logs_max_results: 1, logs_limit_reply: silent }]
transactions:
  tx_refused: { forms: [{ tx_fate: mine_but_error }] }
  tx_lost: { lies: true, forms: [{ tx_fate: delay }, { tx_fate: drop }] }
pushes:
  ws_close: { forms: [{ ws_close_after_pushes: 2 }] }
  push_skip: { lies: true, forms: [{ push_skip_probability: 0.3 }, { push_skip_probability: 1 }] }
  push_repeat: { lies: true, forms: [{ push_repeat_probability: 0.5 }] }
  silent_reorg: { lies: true, forms: [{ announce_reorgs: false }] }
# These happen to a chain. Each form is the body of its command.
chain:
  reorg: { forms: [{ depth: 1 }, { depth: 2, blocks: 1 }, { depth: 6 }] }
  advance: { forms: [{ blocks: 1 }, { blocks: 5 }, { blocks: 40 }] }
