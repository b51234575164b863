# A Tendermint node reports a height, and then cannot find that block's results.
duration: 2s
chains:
  lava: { kind: lava, start: 1000 }
pools:
  tm: { chain: lava, interface: tendermintrpc, providers: 1 }
clients:
  poller: { pool: tm, call: { method: status } }
  relayer: { pool: tm, start: 100ms, call: { method: block_results, params: { height: "1000" } } }
timeline:
  - { at: 0s, scenario: { "tm:1": { index_lag_blocks: 1 } } }
  - { at: 500ms, advance: { blocks: 1 } }
expect:
  - { client: poller, saw: ['"latest_block_height":"1000"'] }
  - { client: relayer, until: 1s, saw: ["could not find results for height #1000"] }
  - { client: relayer, from: 1s, success_rate: { min: 1.0 } }
