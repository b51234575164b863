# One provider takes a transaction and answers with an error. The next then calls it known, and it is mined.
duration: 2s
chains:
  eth: { kind: eth, start: 1000, block_time: 1s }
pools:
  eth: { chain: eth, providers: 2 }
clients:
  sender:
    pool: eth
    count: 1
    attempts: 2
    call:
      method: eth_sendTransaction
      params: [{ from: 0xf39fd6e51aad88f6f4ce6ab8827279cfffb92266, to: 0x00000000000000000000000000000000000000aa, nonce: 0x0 }]
  checker: { pool: eth, call: { method: eth_getTransactionReceipt, params: [0x4914fe38eb39fbbeefb6f1fe981b5e3ec15dd1e3436af31e234310b51293b262] }, start: 1500ms }
timeline:
  - { at: 0s, scenario: { "eth:1": { tx_fate: mine_but_error } } }
expect:
  - { client: sender, success_rate: { max: 0.0 }, saw: ['already known'] }
  - { client: checker, saw: ['"status":"0x1"'] }
