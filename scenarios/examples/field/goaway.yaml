# An HTTP/2 GOAWAY comes after the request's body was written, and leaves it unprocessed.
duration: 3s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber }, http2: true }
timeline:
  - { at: 1s, for: 1s, scenario: { "eth:1": { mode: drop_connection, drop_with: goaway } } }
expect:
  - { client: reader, saw: ['GOAWAY'] }
  - { client: reader, from: 2s, success_rate: { min: 1.0 } }
