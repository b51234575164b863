# Replies for single methods: a named error, a fixed result, and the right reply with a patch.
duration: 1s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  caller: { pool: eth, call: { method: eth_call, params: [{}, latest] } }
  pricer: { pool: eth, call: { method: eth_gasPrice } }
  syncer: { pool: eth, call: { method: eth_chainId } }
timeline:
  - at: 0s
    scenario:
      "eth:1":
        responses:
          eth_call: { error_stub: revert }
          eth_gasPrice: { result: "0x1" }
          eth_chainId: { patch: [{ op: replace, path: /id, value: 99 }] }
expect:
  - { client: caller, saw: ['execution reverted'] }
  - { client: pricer, saw: ['"result":"0x1"'] }
  - { client: syncer, saw: ['the reply has another id'] }
