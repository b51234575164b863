# State older than 128 blocks is gone, and the newest is fine.
duration: 1s
chains:
  eth: { kind: eth, start: 1000 }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  old: { pool: eth, call: { method: eth_getBalance, params: [0xf39fd6e51aad88f6f4ce6ab8827279cfffb92266, 0x10] } }
  new: { pool: eth, call: { method: eth_getBalance, params: [0xf39fd6e51aad88f6f4ce6ab8827279cfffb92266, latest] } }
timeline:
  - { at: 0s, scenario: { "eth:1": { state_depth: 128 } } }
expect:
  - { client: old, saw: ['error -32000: missing trie node'] }
  - { client: new, success_rate: { min: 1.0 } }
