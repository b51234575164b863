# A query over a limit on its count, over one on its span, and one whose hint is the range that just failed.
duration: 3s
chains:
  eth: { kind: eth, start: 1000 }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  indexer: { pool: eth, call: { method: eth_getLogs, params: [{ fromBlock: 0x1, toBlock: 0x3e8 }] } }
timeline:
  - { at: 0s, scenario: { "eth:1": { logs_max_results: 1000 } } }
  - { at: 1s, scenario: { "eth:1": { logs_max_range: 100 } } }
  - { at: 2s, scenario: { "eth:1": { logs_max_range: null, logs_limit_reply: reth, logs_limit_hint: asked } } }
expect:
  - { client: indexer, until: 1s, saw: ['error -32005: query returned more than 1000 results'] }
  - { client: indexer, from: 1s, until: 2s, saw: ['error -32602', 'exceeds limit of 100'] }
  - { client: indexer, from: 2s, saw: ['retry with the range 1-1000'] }
