# A gRPC client meets a provider that is down, one that sends GOAWAY and one that hangs, and fails over each time.
seed: 7
duration: 5s
chains:
  lava: { kind: lava, block_time: 1s }
pools:
  grpc: { chain: lava, interface: grpc, providers: 2 }
clients:
  reader:
    pool: grpc
    call: { method: GetBlockByHeight, params: { height: 1000 } }
    timeout: 500ms
    attempts: 2
timeline:
  - { at: 1s, scenario: { "grpc:1": { mode: down } } }
  - { at: 2s, scenario: { "grpc:1": { mode: drop_connection, drop_with: goaway } } }
  - { at: 3s, scenario: { "grpc:1": { mode: hang } } }
  - { at: 4s, reset: {} }
expect:
  - { client: reader, success_rate: { min: 1.0 }, saw: ["UNAVAILABLE: provider down", "GOAWAY", "timed out"] }
