# Half of the calls fail by chance, with an error of our choosing.
duration: 6s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 2 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber }, attempts: 2, timeout: 500ms }
timeline:
  - { at: 0s, scenario: { "eth:1": { error_probability: 0.5, error_code: -32603, error_message: overloaded, http_status: 200 } } }
expect:
  - { client: reader, success_rate: { min: 1.0 } }
  - { client: reader, saw: ['error -32603: overloaded'] }
