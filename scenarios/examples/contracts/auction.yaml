# Bob outbids Alice in the last block before the close. A reorg moves his bid past it, so Alice wins after all.
# One dApp reads a healthy node. The other reads a node that is 90 s behind, and goes on showing Bob as the winner.
seed: 7
duration: 6m
chains:
  htr: { kind: hathor, block_time: 30s }
pools:
  live: { chain: htr, providers: 1 }
  slow: { chain: htr, providers: 1 }
clients:
  dapp:
    pool: live
    start: 2m 15s
    every: 1m
    call: { get: "/v1a/nano_contract/state?id=lot&calls[]=get_highest()" }
  lagging:
    pool: slow
    start: 2m 15s
    every: 1m
    call: { get: "/v1a/nano_contract/state?id=lot&calls[]=get_highest()" }
timeline:
  - { at: 0s, scenario: { "slow:1": { head_delay_ms: 90000 } } }
  - { at: 0s, create: { contract: lot, blueprint: auction, caller: seller, args: { closes: 3m } } }
  - { at: 40s, call: { contract: lot, method: bid, caller: alice, actions: [{ type: deposit, amount: 100 }] } }
  - at: 2m 10s
    call: { contract: lot, method: bid, caller: bob, actions: [{ type: deposit, amount: 150 }], fails: TooLate }
  - { at: 3m 20s, reorg: { depth: 2, blocks: 1 } }
  - { at: 5m, call: { contract: lot, method: settle, caller: seller } }
expect:
  - { at: 3m, view: { contract: lot, method: get_leader }, equals: bob }
  - { view: { contract: lot, method: get_leader }, equals: alice }
  - { balance: { contract: lot }, equals: 100 }
  - { events: { contract: lot }, equals: [bid 100, sold for 100] }
  - { client: dapp, from: 3m, until: 3m 20s, saw: ['"value":150'] }
  - { client: dapp, from: 3m 20s, saw: ['"value":100'], never_saw: ['"value":150'] }
  - { client: lagging, from: 4m, until: 5m, saw: ['"value":150'] }
  - { client: lagging, from: 5m, saw: ['"value":100'], never_saw: ['"value":150'] }
