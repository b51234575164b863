# With no faults both clients pass. `chainsim explore` finds the faults under which they do not.
duration: 1m
chains:
  mainnet: { kind: eth, block_time: 4s }
pools:
  eth: { chain: mainnet, providers: 3 }
network: { latency: 5ms..40ms }
clients:
  failover: { pool: eth, call: { method: eth_blockNumber }, timeout: 2s, attempts: 3 }
  quorum: { pool: eth, call: { method: eth_blockNumber }, timeout: 2s, quorum: 2 }
expect:
  - { client: failover, true_answers: true, recovers_within: 5s }
  - { client: quorum, true_answers: true, recovers_within: 5s, max_head_age: 20s }
explore:
  faults: [outage, lag, off_chain, reorg]
