# A Solana client fails over from a provider that is down.
duration: 3s
chains:
  solana: { kind: solana, block_time: 1s }
pools:
  solana: { chain: solana, providers: 2 }
clients:
  reader: { pool: solana, call: { method: getSlot }, attempts: 2 }
timeline:
  - { at: 1s, for: 1s, scenario: { "solana:1": { mode: down } } }
expect:
  - { client: reader, success_rate: { min: 1.0 } }
  - { client: reader, saw: ['HTTP 503'] }
