# A client with three attempts rides out a provider that hangs and another whose port closes.
seed: 7
duration: 10m
chains:
  mainnet: { kind: eth, block_time: 12s }
pools:
  eth: { chain: mainnet, providers: 3 }
network: { latency: 5ms..40ms }
clients:
  reader:
    pool: eth
    every: 1s
    call: { method: eth_blockNumber }
    timeout: 2s
    attempts: 3
timeline:
  - { at: 1m, scenario: { "eth:1": { mode: hang } } }
  - { at: 2m, scenario: { "eth:2": { mode: port_closed } } }
  - { at: 3m, advance: { chain: mainnet, blocks: 100 } }
  - { at: 4m, reset: {} }
expect:
  - { client: reader, success_rate: { min: 1.0 } }
