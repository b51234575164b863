# A 200 and its headers come, and then no body.
duration: 1s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber }, timeout: 1m }
timeline:
  - { at: 0s, scenario: { "eth:1": { pause_at: after_headers, pause_ms: 3600000 } } }
expect:
  - { client: reader, saw: ['timed out after 1m'] }
