"""Lava on real ports: REST and Tendermint RPC beside bare hyper, and gRPC beside bare tonic."""

import subprocess
from functools import partial

from harness import BENCH, CONNECTIONS, SECONDS, chainsim, fetch, heading, listening, per_cpu_second, row, rpc, wrk

INTERFACES = ("rest", "tendermintrpc", "grpc")
SCENARIO = {
    "chains": {"lava": {"kind": "lava"}},
    "pools": {name: {"chain": "lava", "interface": name, "providers": 1} for name in INTERFACES},
}
SERVICE = "/cosmos.base.tendermint.v1beta1.Service/"


def grpc(url: str, height: int, seconds: int = SECONDS) -> tuple[int, int]:
    """How many calls were answered, and the size of a reply."""
    printed = subprocess.check_output([BENCH, "grpc-calls", url, str(height), str(CONNECTIONS), str(seconds)])
    answered, size = printed.split()
    return int(answered), int(size)


def grpc_calls(url: str, height: int) -> int:
    return grpc(url, height)[0]


def main() -> None:
    with chainsim(SCENARIO) as ours, listening(BENCH, "hyper-floor") as hyper:
        rest, tendermint, grpc_url = (ours.providers[f"{name}:1"]["url"] for name in INTERFACES)
        heading("Lava, per CPU-second", "chainsim", "Bare server", "Share", "Reply bytes")
        for name, url, body in [
            ("REST `blocks/latest`", f"{rest}/cosmos/base/tendermint/v1beta1/blocks/latest", None),
            ("Tendermint `status`", tendermint, rpc("status")),
            ("Tendermint `GET /block`", f"{tendermint}/block?height=1000", None),
        ]:
            own, bare = per_cpu_second((ours, partial(wrk, url, body)), (hyper, partial(wrk, hyper.url, body)))
            row(name, [own, bare, f"{own / bare:.0%}", f"{len(fetch(url, body)):,}"])

        for name, method, height in [
            ("gRPC `GetNodeInfo`", "GetNodeInfo", 0),
            ("gRPC `GetLatestBlock`", "GetLatestBlock", 0),
            ("gRPC `GetBlockByHeight`, each block once", "GetBlockByHeight", 5_000_000),
        ]:
            url = grpc_url + SERVICE + method
            _, size = grpc(url, height, seconds=1)
            with listening(BENCH, "tonic-floor", str(size)) as tonic:
                own, bare = per_cpu_second(
                    (ours, partial(grpc_calls, url, height)),
                    (tonic, partial(grpc_calls, tonic.url + SERVICE + method, height)),
                )
            row(name, [own, bare, f"{own / bare:.0%}", f"{size:,}"])


if __name__ == "__main__":
    main()
