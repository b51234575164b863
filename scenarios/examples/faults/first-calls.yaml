# A provider that is down for its first two requests, and then recovers.
duration: 4s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 2 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber }, attempts: 2, timeout: 500ms }
timeline:
  - { at: 0s, scenario: { "eth:1": { mode: down, fail_first_n: 2, then_mode: success } } }
expect:
  - { client: reader, served_by: { "eth:1": { min: 0.5, max: 0.5 } } }
