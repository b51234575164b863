# One URL with two backends, one of them behind: the head goes 1000, 997, 1000.
duration: 3s
chains:
  eth: { kind: eth, start: 1000 }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber } }
timeline:
  - { at: 0s, scenario: { "eth:1": { backends: [{}, { blocks_behind: 3 }] } } }
expect:
  - { client: reader, until: 1s, saw: ['0x3e8'] }
  - { client: reader, from: 1s, until: 2s, saw: ['0x3e5'] }
