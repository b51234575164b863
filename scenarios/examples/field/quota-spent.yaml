# A quota is spent, and waiting never helps.
duration: 4d
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber }, every: 1d }
timeline:
  - { at: 0s, scenario: { "eth:1": { quota: 2 } } }
expect:
  - { client: reader, from: 2d, success_rate: { max: 0.0 }, saw: ['HTTP 429', 'Monthly capacity limit exceeded'] }
