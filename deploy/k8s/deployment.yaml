---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: __NAME__
spec:
  # Faults and history live in memory. A second pod would split them, even for the length of a rolling update.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: __NAME__ }
  template:
    metadata:
      labels: { app: __NAME__ }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: chainsim
          image: __NAME__:latest
          imagePullPolicy: IfNotPresent
          args: ["serve", "--bind", "0.0.0.0", __SERVE_ARGS__]
          env:
            - { name: SIM_RESP_STORE_HOST, value: resp-cache }
          ports:
            - { name: control, containerPort: 19000 }
          readinessProbe:
            httpGet: { path: /ready, port: control }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /health, port: control }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 128Mi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
