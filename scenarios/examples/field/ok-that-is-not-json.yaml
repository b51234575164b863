# About one call in ten gets a 200 that claims to be JSON, and is not.
duration: 20s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber } }
timeline:
  - { at: 0s, scenario: { "eth:1": { responses: { default: { raw: invalid host specified, probability: 0.1 } } } } }
expect:
  - { client: reader, success_rate: { min: 0.7, max: 0.95 }, saw: ['invalid host specified', 'the reply is not JSON'] }
