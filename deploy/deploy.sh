#!/usr/bin/env bash
# Builds this checkout's image, imports it, applies the manifests and restarts the pod.
# With --print, it only prints the manifests.
set -euo pipefail

fail() { echo "deploy.sh: $*" >&2; exit 2; }
[[ $# -eq 0 || $* == --print ]] || fail "the only option is --print"

here=$(cd "$(dirname "$0")" && pwd)
for file in "$here/base-domain.env" ${CONFIG_FILE:+"$CONFIG_FILE"}; do
  [[ -f $file ]] || fail "there is no file $file"
  # An editor may have added a byte order mark, or carriage returns.
  eval "$(sed $'1s/^\xef\xbb\xbf//; s/\r$//' "$file")"
done
cd "$here/.."

for setting in BASE_DOMAIN NAME NAMESPACE GATEWAY ROUTER_PORT ${ROUTER_SERVICE:+ROUTER_SERVICE}; do
  [[ ${!setting} =~ ^[a-z0-9][a-z0-9.-]*$ ]] ||
    fail "$setting is '${!setting}': set it in deploy/base-domain.env, in lower-case letters, digits, dots and hyphens"
done
[[ $SERVE_ARGS =~ ^[A-Za-z0-9\ ./=_-]*$ ]] || fail "SERVE_ARGS holds only flags, numbers and paths, and is '$SERVE_ARGS'"

manifests() {
  local arguments="" argument
  for argument in $SERVE_ARGS; do arguments+=", \"$argument\""; done
  cat deploy/k8s/{deployment,service,routes}.yaml ${ROUTER_SERVICE:+deploy/k8s/router-route.yaml} | sed \
    -e "s|__BASE_DOMAIN__|$BASE_DOMAIN|g; s|__NAME__|$NAME|g; s|__GATEWAY__|$GATEWAY|g; s|, __SERVE_ARGS__|$arguments|" \
    -e "s|__ROUTER_SERVICE__|$ROUTER_SERVICE|; s|__ROUTER_PORT__|$ROUTER_PORT|"
}
[[ $# -eq 0 ]] || { manifests; exit; }

# What GET /version will say. A tag names the build only if nothing has changed since.
commit="" version="" describe=""
if [[ -e .git ]]; then
  commit=$(git rev-parse HEAD)
  describe=$(git describe --tags --match 'v[0-9]*' --always)
  if [[ -n $(git status --porcelain -- . ':!deploy/base-domain.env') ]]; then
    describe+=-dirty
  else
    version=$(git describe --tags --match 'v[0-9]*' --exact-match 2>/dev/null || true)
  fi
fi

docker build --file deploy/Dockerfile --tag "$NAME:latest" --build-arg "SIM_GIT_COMMIT=$commit" \
  --build-arg "SIM_GIT_VERSION=$version" --build-arg "SIM_GIT_DESCRIBE=$describe" .
docker save "$NAME:latest" | $IMPORT_IMAGE
manifests | kubectl --namespace "$NAMESPACE" apply --filename -
# The tag is always :latest, so only a restart makes the new image run.
kubectl --namespace "$NAMESPACE" rollout restart "deployment/$NAME"
kubectl --namespace "$NAMESPACE" rollout status "deployment/$NAME" --timeout 180s

cat <<END
Deployed ${describe:-an unstamped build}.
  control API   https://sim-control.$BASE_DOMAIN
  the router    https://eth-sim-jsonrpc.$BASE_DOMAIN
  gRPC          lava-sim-grpc.$BASE_DOMAIN:443
  REST          https://lava-sim-rest.$BASE_DOMAIN
  WebSocket     wss://lava-sim-ws.$BASE_DOMAIN/ws
  every port    $NAME.$NAMESPACE.svc.cluster.local
END
