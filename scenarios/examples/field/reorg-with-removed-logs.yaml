# A log arrives, comes again with `removed: true`, and is replaced by the new block's.
duration: 3s
chains:
  eth: { kind: eth, start: 1000, token_transfers_per_block: 1 }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  indexer: { pool: eth, subscribe: { method: eth_subscribe, params: [logs, {}] } }
timeline:
  - { at: 1s, advance: { blocks: 1 } }
  - { at: 2s, reorg: { depth: 1 } }
expect:
  - { client: indexer, from: 2s, calls: { min: 2, max: 2 }, saw: ['"removed":true', '"removed":false'] }
