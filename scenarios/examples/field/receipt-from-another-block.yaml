# A late backend still lists a transaction in block 1001. The other has seen the reorg, and its receipt says 1002.
duration: 3s
chains:
  eth: { kind: eth, start: 1000, block_time: 1s }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  sender:
    pool: eth
    count: 1
    call:
      method: eth_sendTransaction
      params: [{ from: 0xf39fd6e51aad88f6f4ce6ab8827279cfffb92266, to: 0x00000000000000000000000000000000000000aa, nonce: 0x0 }]
  receipt: { pool: eth, call: { method: eth_getTransactionReceipt, params: [0x4914fe38eb39fbbeefb6f1fe981b5e3ec15dd1e3436af31e234310b51293b262] }, start: 2100ms }
  block: { pool: eth, call: { method: eth_getBlockByNumber, params: [0x3e9, false] }, start: 2200ms }
timeline:
  - { at: 1500ms, reorg: { depth: 1 } }
  - { at: 2s, scenario: { "eth:1": { backends: [{}, { head_delay_ms: 1000 }] } } }
expect:
  - { client: block, saw: ['0x4914fe38eb39fbbeefb6f1fe981b5e3ec15dd1e3436af31e234310b51293b262'] }
  - { client: receipt, saw: ['"blockNumber":"0x3ea"'] }
