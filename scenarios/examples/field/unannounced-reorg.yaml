# Block 1001 gets a new hash, and its subscriber hears nothing of it.
duration: 3s
chains:
  eth: { kind: eth, start: 1000, token_transfers_per_block: 1 }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  indexer: { pool: eth, subscribe: { method: eth_subscribe, params: [logs, {}] } }
  reader: { pool: eth, call: { method: eth_getBlockByNumber, params: [latest, false] }, start: 1500ms }
timeline:
  - { at: 0s, scenario: { "eth:1": { announce_reorgs: false } } }
  - { at: 1s, advance: { blocks: 1 } }
  - { at: 2s, reorg: { depth: 1 } }
expect:
  - { client: indexer, calls: { min: 1, max: 1 }, saw: ['0x2be5205f40be4c7a'] }
  - { client: reader, from: 2s, saw: ['"number":"0x3e9"'], never_saw: ['0x2be5205f40be4c7a'] }
