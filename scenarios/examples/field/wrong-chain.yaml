# A provider serves another chain, whose head is higher.
duration: 2s
chains:
  eth: { kind: eth, start: 1000 }
  other: { kind: eth, start: 9000, chain_id: 56 }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: [{ method: eth_chainId }, { method: eth_blockNumber }] }
timeline:
  - { at: 1s, scenario: { "eth:1": { follow_chain: other } } }
expect:
  - { client: reader, until: 1s, saw: ['"0x1"', '"0x3e8"'] }
  - { client: reader, from: 1s, saw: ['"0x38"', '"0x2328"'] }
