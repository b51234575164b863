# Sui reports a rate limit inside a 200. A client that reads the body moves on to the next provider.
seed: 11
duration: 10s
chains:
  sui: { kind: sui, block_time: 250ms }
pools:
  sui: { chain: sui, providers: 2 }
network: { latency: 5ms..20ms }
clients:
  poller:
    pool: sui
    every: 2s
    call:
      query: "{ checkpoint { sequenceNumber } }"
    timeout: 1s
    attempts: 2
timeline:
  - { at: 1s, scenario: { "sui:1": { mode: rate_limit, rate_limit_style: body } } }
  - { at: 3s, scenario: { "sui:1": { mode: error, error_code: REQUEST_TIMEOUT, error_message: Request timed out } } }
  - { at: 5s, scenario: { "sui:1": { mode: drop_connection, drop_at: mid_body } } }
  - { at: 7s, reset: {} }
expect:
  - { client: poller, success_rate: { min: 1.0 } }
