"""Ten minutes of load on every surface, on loopback, while faults change and clients misbehave.

The first provider of each pool meets only faults that leave its connections open, so that it must count every call
that was sent. The second meets them all. SOAK_SECONDS makes it shorter.
"""

import json
import os
import random
import socket
import statistics
import struct
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from harness import CHAINSIM, Server, chainsim, fetch, heading, row, rpc

SECONDS = int(os.environ.get("SOAK_SECONDS", "600"))
SAMPLES = 600
BLOCK = {"method": "eth_getBlockByNumber", "params": ["latest", True]}
# Each pool's kind of chain, its interface, and a call.
POOLS: dict[str, tuple[str, str, Any]] = {
    "eth": ("eth", "jsonrpc", BLOCK),
    "btc": ("btc", "jsonrpc", {"method": "getblockchaininfo"}),
    "ln": ("ln", "jsonrpc", {"method": "getinfo"}),
    "solana": ("solana", "jsonrpc", {"method": "getLatestBlockhash"}),
    "rest": ("lava", "rest", {"get": "/cosmos/base/tendermint/v1beta1/blocks/latest"}),
    "tendermint": ("lava", "tendermintrpc", {"method": "status"}),
    "grpc": ("lava", "grpc", {"method": "GetLatestBlock"}),
    "sui": ("sui", "graphql", {"query": "{ checkpoint { sequenceNumber } }"}),
    "hathor": ("hathor", "rest", {"get": "/v1a/status"}),
}
GENTLE = [{"mode": "error"}, {"mode": "rate_limit"}, {"latency_ms": 30}, {"corruption_mode": "truncated"}]
GENTLE += [{"blocks_behind": 3}, {"backends": [{"stalled": True}, {"fork_depth": 2}]}, {"error_probability": 0.5}]
ROUGH = [{"mode": "port_closed"}, {"mode": "down"}, {"mode": "hang", "hang_ms": 2000}, {"partitioned": True}]
ROUGH += [{"mode": "drop_connection", "drop_at": "mid_body", "drop_with": "reset"}, {"idle_close_ms": 5}, {}]
UPGRADE = (
    b"GET /ws HTTP/1.1\r\nHost: sim\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)


def world() -> dict[str, Any]:
    return {
        "chains": {kind: {"kind": kind, "block_time": "200ms"} for kind, _, _ in POOLS.values()},
        "pools": {name: {"chain": kind, "interface": on, "providers": 2} for name, (kind, on, _) in POOLS.items()},
    }


def load(server: Server) -> dict[str, Any]:
    """A scenario whose clients call the server as if it were a router. Each is named for the provider that it calls."""
    clients: dict[str, Any] = {}
    for key, urls in server.providers.items():
        _, interface, call = POOLS[key.split(":")[0]]
        timeout = "30s" if key.endswith(":1") else "1s"
        clients[key] = {"url": urls["url"], "interface": interface, "call": call, "every": "10ms", "timeout": timeout}
    for key in ("eth:1", "eth:2"):
        clients[f"{key} ws"] = clients[key] | {"url": server.providers[key]["ws_url"]}
    heads = {"method": "eth_subscribe", "params": ["newHeads"]}
    clients["eth:2 heads"] = {"url": server.providers["eth:2"]["ws_url"], "subscribe": heads}
    return world() | {"duration": f"{SECONDS}s", "clients": clients}


def change_faults(server: Server, stop: threading.Event) -> None:
    chance = random.Random(1)
    while not stop.wait(0.05):
        pool = chance.choice(list(POOLS))
        blocks = {f"{pool}:1": chance.choice(GENTLE), f"{pool}:2": chance.choice(ROUGH)}
        fetch(server.control_url + "/reset", {"pool": pool})
        fetch(server.control_url + "/scenario", {"providers": blocks})
        fetch(server.control_url + "/reorg", {"depth": 2})
        fetch(server.control_url + "/history?last=5")


def misbehave(server: Server, stop: threading.Event) -> None:
    """Sends junk, half a request, or many requests, reads nothing, and vanishes with a reset."""
    chance, held = random.Random(2), []
    body = json.dumps(rpc("eth_getBlockByNumber", "latest", True)).encode()
    post = b"POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
    subscribe = json.dumps(rpc("eth_subscribe", "newHeads")).encode()
    frame = bytes([0x81, 0x80 | len(subscribe), 0, 0, 0, 0]) + subscribe
    urls = [url for key, both in server.providers.items() for url in both.values() if url and key.endswith(":2")]
    while not stop.wait(0.02):
        with suppress(OSError):
            held.append(socket.create_connection(("127.0.0.1", urlsplit(chance.choice(urls)).port), timeout=1))
            held[-1].setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            held[-1].sendall(chance.choice([chance.randbytes(300), post[:-9], post * 100, UPGRADE + frame, b""]))
        if len(held) > 200:
            held.pop(chance.randrange(len(held))).close()
    for connection in held:
        connection.close()


def main() -> None:
    with tempfile.TemporaryFile() as log, chainsim(world(), stderr=log) as server:
        descriptors, samples, stop = server.process.num_fds(), [], threading.Event()
        threads = [threading.Thread(target=work, args=(server, stop)) for work in (change_faults, misbehave)]
        with tempfile.NamedTemporaryFile("w") as file:
            json.dump(load(server), file)
            file.flush()
            command = [CHAINSIM, "run", file.name, "--real", "--free-ports", "--json"]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
                for thread in threads:
                    thread.start()
                for _ in range(SAMPLES):
                    time.sleep(SECONDS / SAMPLES)
                    samples.append((round(server.megabytes()), server.process.num_fds()))
                assert all(thread.is_alive() for thread in threads)
                stop.set()
                clients = json.loads(run.communicate()[0])["clients"]
        for thread in threads:
            thread.join()
        fetch(server.control_url + "/reset", {})
        time.sleep(3)
        stats = json.loads(fetch(server.control_url + "/stats"))["providers"]
        counted = sum(own["total_calls"] for key, own in stats.items() if key.endswith(":1"))
        sent = sum(client["calls"] for name, client in clients.items() if ":1" in name)
        time.sleep(0.5)
        left = server.process.num_fds()
        log.seek(0)
        panics = log.read().count(b"panicked")
        heading(f"A soak of {SECONDS} s", "")
        row("Calls received", [f"{sum(own['total_calls'] for own in stats.values()):,}"])
        row("Sent to the first providers, and counted by them", [f"{sent:,} and {counted:,}"])
        row("Descriptors before and after", [f"{descriptors} and {left}"])
        tenths = (samples[first : first + SAMPLES // 10] for first in range(0, SAMPLES, SAMPLES // 10))
        medians = (statistics.median_low(megabytes for megabytes, _ in tenth) for tenth in tenths)
        row("Megabytes: the median of each tenth", [", ".join(map(str, medians))])
        row("The most megabytes, and the descriptors then", ["{} and {}".format(*max(samples))])
        row("Panics", [panics])
        assert (sent, descriptors, panics) == (counted, left, 0)


if __name__ == "__main__":
    main()
