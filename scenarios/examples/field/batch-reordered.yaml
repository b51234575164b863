# The replies to a batch come in another order, which is legal.
duration: 1s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: [{ method: eth_chainId }, { method: eth_blockNumber }, { method: net_version }] }
timeline:
  - { at: 0s, scenario: { "eth:1": { batch_order: reversed } } }
expect:
  - { client: reader, success_rate: { min: 1.0 } }
  - { client: reader, saw: ['[{"jsonrpc":"2.0","id":3,'] }
