# A block has logs, and a provider that has not yet indexed it says that it has none.
duration: 2s
chains:
  eth: { kind: eth, start: 1000 }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  indexer: { pool: eth, call: { method: eth_getLogs, params: [{ blockHash: 0x2441d8ed95e6a73ae4c5bf2676da8ffa7b7d7d8890d8d3742be2b1a67e2d1ec2 }] } }
timeline:
  - { at: 1s, scenario: { "eth:1": { index_lag_blocks: 1 } } }
expect:
  - { client: indexer, until: 1s, saw: ['logIndex'] }
  - { client: indexer, from: 1s, saw: ['"result":[]'] }
