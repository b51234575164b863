# `newHeads` jumps from 1001 to 1006.
duration: 6500ms
chains:
  eth: { kind: eth, start: 1000, block_time: 1s }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  watcher: { pool: eth, subscribe: { method: eth_subscribe, params: [newHeads] } }
timeline:
  - { at: 1500ms, for: 4s, scenario: { "eth:1": { push_skip_probability: 1 } } }
expect:
  - { client: watcher, calls: { max: 2 }, saw: ['"number":"0x3e9"', '"number":"0x3ee"'] }
