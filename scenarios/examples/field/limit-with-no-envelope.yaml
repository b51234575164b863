# QuickNode's rate limit: a bare code and message.
duration: 200ms
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber }, every: 100ms }
timeline:
  - { at: 0s, scenario: { "eth:1": { token_bucket: { per_second: 2, burst: 1 }, limit_reply: quicknode } } }
expect:
  - { client: reader, saw: ['{"code":-32007,"message":"2/second request limit reached"}'] }
