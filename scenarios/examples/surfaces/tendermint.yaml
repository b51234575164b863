# A Tendermint node announces each height before it has that block's results, as relayers have found.
seed: 7
duration: 4s
chains:
  lava: { kind: lava, block_time: 1s }
pools:
  tm: { chain: lava, interface: tendermintrpc, providers: 2 }
clients:
  watcher:
    pool: tm
    subscribe: { method: subscribe, params: { query: "tm.event='NewBlock'" } }
  poller:
    pool: tm
    call: { get: /status }
  relayer:
    pool: tm
    call: { method: block_results }
    attempts: 2
timeline:
  - { at: 2s, scenario: { "tm:1": { index_lag_blocks: 1 } } }
expect:
  - { client: watcher, calls: { min: 3 }, saw: ["tendermint/event/NewBlock"] }
  - { client: poller, success_rate: { min: 1.0 } }
  - { client: relayer, success_rate: { min: 1.0 }, saw: ["could not find results for height"] }
