# A fault that is confined to one of a provider's transports.
duration: 2s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  http: { pool: eth, call: { method: eth_blockNumber } }
  socket: { pool: eth, call: { method: eth_blockNumber }, websocket: true }
timeline:
  - { at: 1s, scenario: { "eth:1": { mode: error, transports: [ws] } } }
expect:
  - { client: http, success_rate: { min: 1.0 } }
  - { client: socket, from: 1s, success_rate: { max: 0.0 } }
