# A burst of events fills a Tendermint subscriber's buffer, and the node cancels the subscription.
duration: 2s
chains:
  lava: { kind: lava, start: 1000 }
pools:
  tm: { chain: lava, interface: tendermintrpc, providers: 1 }
clients:
  relayer: { pool: tm, subscribe: { method: subscribe, params: { query: "tm.event='NewBlock'" } } }
timeline:
  - { at: 0s, scenario: { "tm:1": { push_buffer: 2 } } }
  - { at: 500ms, advance: { blocks: 4 } }
expect:
  - { client: relayer, saw: ["client is not pulling messages fast enough"], never_saw: ['"height":"1004"'] }
