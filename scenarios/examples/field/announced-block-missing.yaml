# Block 1001 is announced. Fetching it gives null, and its state `header not found`.
duration: 1900ms
chains:
  eth: { kind: eth, start: 1000, block_time: 1s }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  watcher: { pool: eth, subscribe: { method: eth_subscribe, params: [newHeads] } }
  fetcher: { pool: eth, call: { method: eth_getBlockByNumber, params: [0x3e9, false] }, start: 1100ms }
  caller: { pool: eth, call: { method: eth_call, params: [{ to: 0x00000000000000000000000000000000000000aa }, 0x3e9] }, start: 1100ms }
timeline:
  - { at: 0s, scenario: { "eth:1": { store_lag_blocks: 1 } } }
expect:
  - { client: watcher, saw: ['"number":"0x3e9"'] }
  - { client: fetcher, saw: ['"result":null'] }
  - { client: caller, saw: ['error -32000: header not found'] }
