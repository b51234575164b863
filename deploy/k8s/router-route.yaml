---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: __NAME__-eth-sim-jsonrpc
spec:
  parentRefs: [{ name: __GATEWAY__ }]
  hostnames: [eth-sim-jsonrpc.__BASE_DOMAIN__]
  rules:
    - backendRefs: [{ name: __ROUTER_SERVICE__, port: __ROUTER_PORT__ }]
