# A provider falls behind, and still answers. Nothing but the number is wrong.
duration: 3s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber } }
timeline:
  - { at: 1s, for: 1s, scenario: { "eth:1": { blocks_behind: 16 } } }
expect:
  - { client: reader, from: 1s, until: 2s, saw: ['0x1312cf0'] }
  - { client: reader, from: 2s, never_saw: ['0x1312cf0'] }
