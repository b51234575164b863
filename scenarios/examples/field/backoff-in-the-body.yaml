# Infura's rate limit, whose hint is to wait 0 seconds.
duration: 200ms
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber }, every: 100ms }
timeline:
  - { at: 0s, scenario: { "eth:1": { token_bucket: { per_second: 2, burst: 1 }, limit_reply: infura } } }
expect:
  - { client: reader, saw: ['HTTP 429', '"code":-32005', 'project ID request rate exceeded', '"backoff_seconds":0'] }
