# A grant of 3,650 HTR vests over a year, with a cliff after 90 days. The year's million blocks cost nothing.
duration: 366d
chains:
  htr: { kind: hathor, block_time: 30s }
timeline:
  - at: 0s
    create:
      contract: grant
      blueprint: vesting
      caller: company
      args: { beneficiary: alice, cliff: 90d, end: 365d }
      actions: [{ type: deposit, amount: 3650 }]
  - at: 30d
    call: { contract: grant, method: claim, caller: alice, actions: [{ type: withdrawal, amount: 1 }], fails: NotVested }
  - at: 91d
    every: 91d
    call: { contract: grant, method: claim, caller: alice, actions: [{ type: withdrawal, amount: 900 }] }
  - at: 200d
    call: { contract: grant, method: claim, caller: bob, actions: [{ type: withdrawal, amount: 1 }], fails: NotBeneficiary }
  - at: 365d
    call: { contract: grant, method: claim, caller: alice, actions: [{ type: withdrawal, amount: 50 }] }
expect:
  - { at: 100d, balance: { contract: grant }, equals: 2750 }
  - { view: { contract: grant, method: get_vested, args: [89d] }, equals: 0 }
  - { view: { contract: grant, method: get_claimed }, equals: 3650 }
  - { balance: { contract: grant }, equals: 0 }
  - { events: { contract: grant }, equals: 5 }
