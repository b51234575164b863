# One provider in three lies, and another is slow, while the chain reorgs. Careful clients are told nothing untrue.
duration: 2m
chains:
  mainnet: { kind: eth, block_time: 4s }
pools:
  eth: { chain: mainnet, providers: 3 }
network: { latency: 5ms..40ms }
clients:
  indexer: { pool: eth, follow_logs: {}, every: 2s, quorum: 2 }
  wallet: { pool: eth, send_from: 0, every: 20s, attempts: 3, hedge_after: 300ms }
  watcher: { pool: eth, subscribe: { method: eth_subscribe, params: [newHeads] } }
timeline:
  - { at: 10s, for: 1m, scenario: { "eth:3": { fork_depth: 2, index_lag_blocks: 1 } } }
  - { at: 30s, for: 30s, scenario: { "eth:1": { latency_ms: 1000 } } }
  - { at: 45s, reorg: { depth: 3 } }
expect:
  - { client: indexer, true_answers: true, complete_logs: true, max_head_lag: 0, recovers_within: 5s }
  - { client: wallet, mined_within: 10s, latency: { max: { max: 600ms } } }
  - { client: watcher, true_answers: true, monotonic_head: true, max_head_age: 2s }
