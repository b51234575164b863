# No packet reaches a provider for two seconds. What was held arrives when the partition ends.
duration: 4s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 2 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber }, attempts: 2, timeout: 500ms }
timeline:
  - { at: 1s, for: 2s, scenario: { "eth:1": { partitioned: true } } }
expect:
  - { client: reader, success_rate: { min: 1.0 } }
  - { client: reader, saw: ['timed out'] }
