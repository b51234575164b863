# Replies that are broken in each way. A result of the wrong type gets past a client that checks only the envelope.
duration: 6s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 2 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber }, attempts: 2, timeout: 500ms }
timeline:
  - { at: 0s, scenario: { "eth:1": { corruption_mode: truncated } } }
  - { at: 1s, scenario: { "eth:1": { corruption_mode: invalid_json } } }
  - { at: 2s, scenario: { "eth:1": { corruption_mode: empty_response } } }
  - { at: 3s, scenario: { "eth:1": { corruption_mode: null_body } } }
  - { at: 4s, scenario: { "eth:1": { corruption_mode: missing_field, missing_field: result } } }
  - { at: 5s, scenario: { "eth:1": { corruption_mode: wrong_type } } }
expect:
  - { client: reader, success_rate: { min: 1.0 } }
  - { client: reader, saw: ['"result":12345'] }
