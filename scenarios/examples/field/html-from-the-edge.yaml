# A rate limit that is a web page.
duration: 1s
chains:
  eth: { kind: eth }
pools:
  eth: { chain: eth, providers: 1 }
clients:
  reader: { pool: eth, call: { method: eth_blockNumber } }
timeline:
  - { at: 0s, scenario: { "eth:1": { mode: rate_limit, limit_reply: html } } }
expect:
  - { client: reader, saw: ['HTTP 429', 'content-type: text/html', '<html>'] }
