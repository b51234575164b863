# A slot that one backend reports has not been reached by the other.
duration: 2s
chains:
  solana: { kind: solana, start: 1000 }
pools:
  solana: { chain: solana, providers: 1 }
clients:
  reader: { pool: solana, call: { method: getBalance, params: ["11111111111111111111111111111111", { minContextSlot: 900 }] } }
timeline:
  - { at: 0s, scenario: { "solana:1": { backends: [{}, { blocks_behind: 120 }] } } }
expect:
  - { client: reader, until: 1s, success_rate: { min: 1.0 } }
  - { client: reader, saw: ['error -32016: Minimum context slot has not been reached'] }
