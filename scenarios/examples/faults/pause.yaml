# A correct reply that is held for four minutes in mid-body.
duration: 5m
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber }, count: 1, timeout: 5m }
timeline:
  - { at: 0s, scenario: { "eth:1": { pause_at: mid_body, pause_ms: 240000 } } }
expect:
  - { client: reader, success_rate: { min: 1.0 } }
  - { client: reader, latency: { min: { min: 4m } } }
