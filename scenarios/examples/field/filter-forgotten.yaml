# A filter lives on the backend that made it, so every other poll does not find it.
duration: 3s
chains:
  eth: { kind: eth, start: 1000, block_time: 1s }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  maker: { pool: eth, call: { method: eth_newBlockFilter }, count: 1 }
  poller: { pool: eth, call: { method: eth_getFilterChanges, params: [0xe86ba4ac85f8a09cbf6f5a87d5801c31] }, start: 1s }
timeline:
  - { at: 0s, scenario: { "eth:1": { backends: [{}, {}] } } }
expect:
  - { client: poller, success_rate: { min: 0.5, max: 0.5 }, saw: ['error -32000: filter not found'] }
