"""Input past each limit on size, given to a process that has 2 GiB of memory and 10 s of CPU. Linux only."""

import json
import os
import resource
import socket
import struct
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harness import CHAINSIM, Server, chainsim, heading, row, rpc
from soak import UPGRADE

MIB = 1 << 20
# The allocator reserves half of this as it starts.
CAPS = {resource.RLIMIT_DATA: 2048 * MIB, resource.RLIMIT_CPU: 10}
BUSY = {
    "chains": {"eth": {"kind": "eth", "token_transfers_per_block": 500, "ether_transfers_per_block": 500}},
    "pools": {"eth": {"chain": "eth", "providers": 1}},
}


def cap(pid: int = 0) -> None:
    for what, most in CAPS.items():
        resource.prlimit(pid, what, (most, most))


def exchange(url: str, *parts: bytes) -> bytes:
    """Sends each part once the one before it is answered, and gives all that comes after the last."""
    with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as connection:
        for part in parts[:-1]:
            connection.sendall(part)
            connection.recv(MIB)
        connection.sendall(parts[-1])
        return connection.makefile("rb").read()


def post(body: Any, server: Server) -> bytes:
    text = body if isinstance(body, bytes) else json.dumps(body).encode()
    return exchange(
        server.url, b"POST / HTTP/1.1\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%b" % (len(text), text)
    )


def frame(size: int, server: Server) -> bytes:
    return exchange(server.providers["eth:1"]["ws_url"], UPGRADE, struct.pack(">BBQ4x", 0x81, 0xFF, size) + b" " * size)


def each_block(method: str, *more: Any) -> list[Any]:
    return [rpc(method, hex(height), *more) for height in range(1, 10_001)]


def request(name: str, ask: Callable[[Server], bytes], refusal: str) -> None:
    with chainsim(BUSY) as server:
        cap(server.process.pid)
        assert refusal.encode() in ask(server), name
        peak_kb = Path(f"/proc/{server.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
        row(name, [f"{server.cpu_seconds():.2f}", int(peak_kb) // 1000])


def file(name: str, text: str, refusal: str) -> None:
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as scenario:
        scenario.write(text)
        scenario.flush()
        # Through GNU time, since a child of Python's own starts with Python's peak of memory.
        command = ["time", "--format=%U %S %M", CHAINSIM, "run", scenario.name]
        ended = subprocess.run(
            command, capture_output=True, text=True, preexec_fn=cap, env=os.environ | {"NO_COLOR": "1"}
        )
    assert ended.returncode == 2 and refusal in " ".join(ended.stderr.split()), ended.stderr[:1000]
    user, system, peak_kb = ended.stderr.split()[-3:]
    row(name, [f"{float(user) + float(system):.2f}", int(peak_kb) // 1000])


def main() -> None:
    heading("Refused", "Seconds of CPU", "Peak megabytes")
    logs = {"fromBlock": "0x1", "toBlock": hex(100_000)}
    request("A body of 160 MiB", partial(post, b" " * 160 * MIB), "at most 16 MiB")
    request("A WebSocket frame of 160 MiB", partial(frame, 160 * MIB), "at most 16 MiB")
    request("A call of 5 million values", partial(post, rpc("a", *[0] * 5_000_000)), "a million JSON values")
    request("A call nested 900,000 deep", partial(post, b'{"params":' + b"[" * 900_000), "parse error")
    request("A batch of 400,000", partial(post, [{}] * 400_000), "at most 10000 calls")
    request(
        "A batch of 10,000 blocks of 1,000 transactions",
        partial(post, each_block("eth_getBlockByNumber", True)),
        "response too large",
    )
    request(
        "The same, only to count them",
        partial(post, each_block("eth_getBlockTransactionCountByNumber")),
        "request timed out",
    )
    request("50 million logs", partial(post, rpc("eth_getLogs", logs)), "more than 50000 results")
    request(
        "Logs over 20 million blocks", partial(post, rpc("eth_getLogs", logs | {"toBlock": "latest"})), "exceeds limit"
    )
    file("A scenario of 33 MiB", "#" * 33 * MIB, "limit of 32 MiB")
    file("Of 8 million nodes", "seed: [" + "0," * 8_000_000 + "]", "nodes")
    file("Nested 100,000 deep", "seed: " + "[" * 100_000, "at most 32 levels")
    doubling = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]\n" for n in range(9))
    file("With aliases that repeat a billion nodes", "a0: &a0 x\n" + "".join(doubling), "alias")


if __name__ == "__main__":
    main()
