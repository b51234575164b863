# Providers that pass every start-up check of smart-router, on the ports that router.yml names.
# Lava is one chain with its real id, and the Tendermint and Solana providers have WebSockets.
chains:
  eth: { kind: eth, block_time: 12s }
  btc: { kind: btc, block_time: 10m }
  solana: { kind: solana, block_time: 400ms }
  lava: { kind: lava, block_time: 15s, chain_id: lava-mainnet-1 }

pools:
  eth-sim: { chain: eth, providers: 3, stem: Eth, ports: [18545, 18546, 18547], ws_ports: [18557, 18558, 18559] }
  btc-sim: { chain: btc, providers: 3, stem: Btc, ports: [18575, 18576, 18577] }
  solana-sim: { chain: solana, providers: 3, stem: Solana, ports: [18582, 18583, 18584], ws_ports: [18732, 18733, 18734] }
  lava-sim-grpc: { chain: lava, interface: grpc, providers: 3, stem: LavaGrpc, ports: [18548, 18549, 18550] }
  lava-sim-rest: { chain: lava, interface: rest, providers: 3, stem: LavaRest, ports: [18551, 18552, 18553] }
  lava-sim-tm: { chain: lava, interface: tendermintrpc, providers: 3, stem: LavaTm, ports: [18554, 18555, 18556], ws_ports: [18729, 18730, 18731] }
