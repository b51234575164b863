# A Bitcoin client fails over from a provider that is down.
duration: 3s
chains:
  btc: { kind: btc, block_time: 1s }
pools:
  btc: { chain: btc, providers: 2 }
clients:
  reader: { pool: btc, call: { method: getblockcount }, attempts: 2 }
timeline:
  - { at: 1s, for: 1s, scenario: { "btc:1": { mode: down } } }
expect:
  - { client: reader, success_rate: { min: 1.0 } }
  - { client: reader, saw: ['HTTP 503'] }
