# A range past a lagging provider's head is refused, or else cut short with no sign of it.
duration: 2s
chains:
  eth: { kind: eth, start: 1000 }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  indexer: { pool: eth, call: { method: eth_getLogs, params: [{ fromBlock: 0x3e6, toBlock: 0x3e8 }] } }
timeline:
  - { at: 0s, scenario: { "eth:1": { blocks_behind: 1 } } }
  - { at: 1s, scenario: { "eth:1": { logs_beyond_head: clamp } } }
expect:
  - { client: indexer, until: 1s, saw: ['error -32602'] }
  - { client: indexer, from: 1s, saw: ['"blockNumber":"0x3e7"'], never_saw: ['"blockNumber":"0x3e8"'] }
