# A balancer closes a kept-alive connection just as the next request sets out on it.
duration: 10s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber }, every: 5s }
timeline:
  - { at: 0s, scenario: { "eth:1": { idle_close_ms: 4997, drop_with: reset } } }
expect:
  - { client: reader, from: 5s, saw: ['connection reset'] }
