# Calls and a subscription over WebSockets. When its provider's port closes, the subscriber moves to the next.
duration: 5s
chains:
  eth: { kind: eth, start: 1000, block_time: 1s }
pools:
  eth: { chain: eth, providers: 2 }
clients:
  watcher: { pool: eth, subscribe: { method: eth_subscribe, params: [newHeads] }, attempts: 2, every: 100ms }
  reader: { pool: eth, call: { method: eth_blockNumber }, websocket: true, attempts: 2 }
timeline:
  - { at: 2500ms, scenario: { "eth:1": { mode: port_closed } } }
expect:
  - { client: reader, success_rate: { min: 1.0 } }
  - { client: watcher, from: 3s, success_rate: { min: 1.0 }, served_by: { "eth:2": { min: 1.0 } } }
