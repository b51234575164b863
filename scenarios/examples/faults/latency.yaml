# A fixed latency, and then one drawn from a distribution.
duration: 6s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber } }
timeline:
  - { at: 1s, scenario: { "eth:1": { latency_ms: 300 } } }
  - { at: 2s, scenario: { "eth:1": { latency_ms: 0, latency_distribution: { min: 20, p50: 50, max: 900 } } } }
expect:
  - { client: reader, from: 1s, until: 2s, latency: { min: { min: 300ms } } }
  - { client: reader, from: 2s, latency: { min: { min: 20ms }, max: { max: 902ms } } }
