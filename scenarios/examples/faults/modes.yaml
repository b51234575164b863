# Each of the modes in turn. The second provider takes over every time.
duration: 7s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 2 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber }, attempts: 2, timeout: 500ms }
timeline:
  - { at: 1s, scenario: { "eth:1": { mode: error } } }
  - { at: 2s, scenario: { "eth:1": { mode: rate_limit } } }
  - { at: 3s, scenario: { "eth:1": { mode: down } } }
  - { at: 4s, scenario: { "eth:1": { mode: hang } } }
  - { at: 5s, scenario: { "eth:1": { mode: drop_connection } } }
  - { at: 6s, scenario: { "eth:1": { mode: port_closed } } }
expect:
  - { client: reader, success_rate: { min: 1.0 } }
  - { client: reader, from: 1s, served_by: { "eth:2": { min: 1.0 } } }
