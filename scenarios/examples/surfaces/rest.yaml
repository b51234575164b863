# A Cosmos REST client asks for an old block. One provider is rate limited and the next is pruned; the third has it.
seed: 7
duration: 4s
chains:
  lava: { kind: lava, block_time: 1s }
pools:
  rest: { chain: lava, interface: rest, providers: 3 }
clients:
  historian:
    pool: rest
    call: { get: /cosmos/base/tendermint/v1beta1/blocks/1000 }
    attempts: 3
timeline:
  - { at: 1s, scenario: { "rest:1": { mode: rate_limit } } }
  - { at: 2s, scenario: { "rest:2": { earliest_block: 4000000 } } }
expect:
  - { client: historian, success_rate: { min: 1.0 }, saw: ["Too many requests", "lowest height is 4000000"] }
