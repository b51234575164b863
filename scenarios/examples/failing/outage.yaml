# It fails on purpose: the wallet's two attempts are one too few while one provider hangs and the next limits it.
# docs/reports.md shows its report.
seed: 7
duration: 6m
chains:
  mainnet: { kind: eth, block_time: 12s }
pools:
  eth: { chain: mainnet, providers: 3 }
network: { latency: 5ms..40ms }
clients:
  wallet:
    pool: eth
    every: 1s
    call: { method: eth_blockNumber }
    timeout: 2s
    attempts: 2
  indexer:
    pool: eth
    every: 250ms
    rotate: true
    call: { method: eth_getBlockByNumber, params: [latest, false] }
    timeout: 1s
    attempts: 3
timeline:
  - { at: 30s, for: 1m, scenario: { "eth:3": { blocks_behind: 5 } } }
  - { at: 1m, for: 45s, scenario: { "eth:1": { latency_ms: 400 } } }
  - { at: 2m, reorg: { depth: 3, blocks: 1 } }
  - { at: 2m 30s, for: 90s, scenario: { "eth:1": { mode: hang } } }
  - { at: 3m 20s, for: 70s, scenario: { "eth:2": { mode: rate_limit } } }
  - { at: 4m 30s, for: 70s, scenario: { "eth:3": { stalled: true } } }
  - { at: 5m, for: 40s, scenario: { "eth:2": { error_probability: 0.3 } } }
expect:
  - { client: wallet, success_rate: { min: 0.99 } }
  - { client: indexer, success_rate: { min: 0.99 } }
