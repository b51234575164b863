---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: __NAME__-sim-control
spec:
  parentRefs: [{ name: __GATEWAY__ }]
  hostnames: [sim-control.__BASE_DOMAIN__]
  rules:
    - matches: [{ path: { type: PathPrefix, value: /resp } }]
      backendRefs: [{ name: __NAME__, port: 19101 }]
    - backendRefs: [{ name: __NAME__, port: 19000 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata:
  name: __NAME__-lava-sim-grpc
spec:
  parentRefs: [{ name: __GATEWAY__ }]
  hostnames: [lava-sim-grpc.__BASE_DOMAIN__]
  rules:
    - backendRefs: [{ name: __NAME__, port: 18548 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: __NAME__-lava-sim-rest
spec:
  parentRefs: [{ name: __GATEWAY__ }]
  hostnames: [lava-sim-rest.__BASE_DOMAIN__]
  rules:
    - backendRefs: [{ name: __NAME__, port: 18551 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: __NAME__-lava-sim-ws
spec:
  parentRefs: [{ name: __GATEWAY__ }]
  hostnames: [lava-sim-ws.__BASE_DOMAIN__]
  rules:
    - backendRefs: [{ name: __NAME__, port: 18557 }]
