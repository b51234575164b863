# A connection that is cut at each point of the reply, and then reset.
duration: 4s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 2 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber }, attempts: 2, timeout: 500ms }
timeline:
  - { at: 0s, scenario: { "eth:1": { mode: drop_connection } } }
  - { at: 1s, scenario: { "eth:1": { drop_at: after_headers } } }
  - { at: 2s, scenario: { "eth:1": { drop_at: mid_body } } }
  - { at: 3s, scenario: { "eth:1": { drop_at: before_headers, drop_with: reset } } }
expect:
  - { client: reader, success_rate: { min: 1.0 } }
  - { client: reader, saw: ['connection closed', 'the body was cut', 'connection reset'] }
