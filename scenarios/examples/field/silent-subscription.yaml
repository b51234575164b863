# The subscription is accepted and calls still work, but no head arrives.
duration: 3s
chains:
  eth: { kind: eth, start: 1000, block_time: 1s }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  watcher: { pool: eth, subscribe: { method: eth_subscribe, params: [newHeads] } }
  reader: { pool: eth, call: { method: eth_blockNumber }, websocket: true }
timeline:
  - { at: 0s, scenario: { "eth:1": { push_skip_probability: 1 } } }
expect:
  - { client: watcher, calls: { max: 0 } }
  - { client: reader, success_rate: { min: 1.0 } }
