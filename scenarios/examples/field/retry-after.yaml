# A 429 whose `Retry-After` is the true wait.
duration: 2s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber } }
timeline:
  - { at: 0s, scenario: { "eth:1": { token_bucket: { per_second: 0.1 } } } }
expect:
  - { client: reader, saw: ['HTTP 429', 'retry-after: 10'] }
