# geth answers only the first call of a batch that is too large, and Erigon none.
duration: 2s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: [{ method: eth_chainId }, { method: eth_blockNumber }, { method: net_version }] }
timeline:
  - { at: 0s, scenario: { "eth:1": { batch_limit: 2 } } }
  - { at: 1s, scenario: { "eth:1": { batch_limit_reply: erigon } } }
expect:
  - { client: reader, saw: ['[{"jsonrpc":"2.0","id":1,"error":{"code":-32600,"message":"batch too large"}}]'] }
  - { client: reader, saw: ['{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"batch limit 2 exceeded"}}'] }
