# `finalized` goes from 936 back to 904, while `latest` stays the same on both backends.
duration: 2s
chains:
  eth: { kind: eth, start: 1000 }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  finalized: { pool: eth, call: { method: eth_getBlockByNumber, params: [finalized, false] } }
  latest: { pool: eth, call: { method: eth_blockNumber }, start: 500ms, every: 10ms, count: 2 }
timeline:
  - { at: 0s, scenario: { "eth:1": { backends: [{}, { finality_lag_blocks: 32 }] } } }
expect:
  - { client: finalized, until: 1s, saw: ['"number":"0x3a8"'] }
  - { client: finalized, from: 1s, saw: ['"number":"0x388"'] }
  - { client: latest, max_head_lag: 0 }
