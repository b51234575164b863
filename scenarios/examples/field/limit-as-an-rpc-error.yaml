# Alchemy's rate limit: in a batch it is an error with code 429, under HTTP 200.
duration: 1s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: [{ method: eth_chainId }, { method: eth_blockNumber }] }
timeline:
  - { at: 0s, scenario: { "eth:1": { token_bucket: { per_second: 2, burst: 1 }, limit_reply: alchemy } } }
expect:
  - { client: reader, saw: ['HTTP 200', '"result":"0x1"', 'error 429', 'exceeded its compute units per second capacity'] }
