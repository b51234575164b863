# What the router in router.rs promises. It may give errors while faults last, but never a wrong answer.
duration: 1m
chains:
  mainnet: { kind: eth, block_time: 2s }
pools:
  eth: { chain: mainnet, providers: 3 }
network: { latency: 5ms..40ms }
clients:
  app: { pool: eth, own: true, every: 1s }
expect:
  - { client: app, true_answers: true }
  - { client: app, monotonic_head: true }
  - { client: app, max_head_age: 10s }
  - { client: app, complete_logs: true }
  - { client: app, mined_within: 10s }
  - { client: app, recovers_within: 10s }
  - { client: app, latency: { max: { max: 3s } } }
