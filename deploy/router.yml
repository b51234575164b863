# Wires smart-router to `chainsim serve deploy/router-world.yaml` on the same machine. No verification is skipped.
# In a cluster, listen on 0.0.0.0 and put the simulator's Service in each url.
endpoints:
  - { network-address: "127.0.0.1:3360", chain-id: ETH1, api-interface: jsonrpc }
  - { network-address: "127.0.0.1:3361", chain-id: BTC, api-interface: jsonrpc }
  - { network-address: "127.0.0.1:3362", chain-id: SOLANA, api-interface: jsonrpc }
  - { network-address: "127.0.0.1:3363", chain-id: LAVA, api-interface: rest }
  - { network-address: "127.0.0.1:3364", chain-id: LAVA, api-interface: grpc }
  - { network-address: "127.0.0.1:3365", chain-id: LAVA, api-interface: tendermintrpc }

direct-rpc:
  - name: eth-1
    chain-id: ETH1
    api-interface: jsonrpc
    node-urls: [{ url: "http://127.0.0.1:18545" }, { url: "ws://127.0.0.1:18557/ws" }]
  - name: eth-2
    chain-id: ETH1
    api-interface: jsonrpc
    node-urls: [{ url: "http://127.0.0.1:18546" }, { url: "ws://127.0.0.1:18558/ws" }]
  - name: eth-3
    chain-id: ETH1
    api-interface: jsonrpc
    node-urls: [{ url: "http://127.0.0.1:18547" }, { url: "ws://127.0.0.1:18559/ws" }]
  - name: btc-1
    chain-id: BTC
    api-interface: jsonrpc
    node-urls: [{ url: "http://127.0.0.1:18575" }]
  - name: btc-2
    chain-id: BTC
    api-interface: jsonrpc
    node-urls: [{ url: "http://127.0.0.1:18576" }]
  - name: btc-3
    chain-id: BTC
    api-interface: jsonrpc
    node-urls: [{ url: "http://127.0.0.1:18577" }]
  - name: solana-1
    chain-id: SOLANA
    api-interface: jsonrpc
    node-urls: [{ url: "http://127.0.0.1:18582" }, { url: "ws://127.0.0.1:18732/ws" }]
  - name: solana-2
    chain-id: SOLANA
    api-interface: jsonrpc
    node-urls: [{ url: "http://127.0.0.1:18583" }, { url: "ws://127.0.0.1:18733/ws" }]
  - name: solana-3
    chain-id: SOLANA
    api-interface: jsonrpc
    node-urls: [{ url: "http://127.0.0.1:18584" }, { url: "ws://127.0.0.1:18734/ws" }]
  - name: lava-rest-1
    chain-id: LAVA
    api-interface: rest
    node-urls: [{ url: "http://127.0.0.1:18551" }]
  - name: lava-rest-2
    chain-id: LAVA
    api-interface: rest
    node-urls: [{ url: "http://127.0.0.1:18552" }]
  - name: lava-rest-3
    chain-id: LAVA
    api-interface: rest
    node-urls: [{ url: "http://127.0.0.1:18553" }]
  - name: lava-grpc-1
    chain-id: LAVA
    api-interface: grpc
    node-urls: [{ url: "grpc://127.0.0.1:18548", grpc-config: { allow-insecure: true } }]
  - name: lava-grpc-2
    chain-id: LAVA
    api-interface: grpc
    node-urls: [{ url: "grpc://127.0.0.1:18549", grpc-config: { allow-insecure: true } }]
  - name: lava-grpc-3
    chain-id: LAVA
    api-interface: grpc
    node-urls: [{ url: "grpc://127.0.0.1:18550", grpc-config: { allow-insecure: true } }]
  - name: lava-tm-1
    chain-id: LAVA
    api-interface: tendermintrpc
    node-urls: [{ url: "http://127.0.0.1:18554" }, { url: "ws://127.0.0.1:18729/ws" }]
  - name: lava-tm-2
    chain-id: LAVA
    api-interface: tendermintrpc
    node-urls: [{ url: "http://127.0.0.1:18555" }, { url: "ws://127.0.0.1:18730/ws" }]
  - name: lava-tm-3
    chain-id: LAVA
    api-interface: tendermintrpc
    node-urls: [{ url: "http://127.0.0.1:18556" }, { url: "ws://127.0.0.1:18731/ws" }]
