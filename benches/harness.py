"""Starts servers on loopback, loads them, and counts the CPU time that they spend."""

import json
import os
import re
import socket
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import psutil

RELEASE = Path(__file__).parents[1] / "target" / "release"
CHAINSIM = str(RELEASE / "chainsim")
BENCH = str(RELEASE / "bench")
SECONDS = int(os.environ.get("BENCH_SECONDS", "2"))
ROUNDS = int(os.environ.get("BENCH_ROUNDS", "3"))
CONNECTIONS = 64


@dataclass
class Server:
    process: psutil.Process
    url: str
    control_url: str = ""
    providers: dict[str, dict[str, str]] = field(default_factory=dict)

    def cpu_seconds(self) -> float:
        times = self.process.cpu_times()
        return float(times.user + times.system)

    def megabytes(self) -> float:
        return float(self.process.memory_info().rss / 1e6)


@contextmanager
def started(*arguments: str, stderr: IO[bytes] | None = None) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=stderr) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def chainsim(scenario: dict[str, Any] | None = None, *flags: str, stderr: IO[bytes] | None = None) -> Iterator[Server]:
    """`serve` with its default settings, history included. `url` is the first provider's."""
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(scenario or {}, file)
        file.flush()
        with started(CHAINSIM, "serve", "--free-ports", "--json", *flags, file.name, stderr=stderr) as process:
            assert process.stdout
            ready = json.loads(process.stdout.readline())
            first = next(iter(ready["providers"].values()))
            yield Server(psutil.Process(process.pid), first["url"], ready["control_url"], ready["providers"])


@contextmanager
def listening(*arguments: str) -> Iterator[Server]:
    """Any other server. It is given a free port as its last argument."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with started(*arguments, str(port)) as process:
        for _ in range(1000):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.01)
        yield Server(psutil.Process(process.pid), f"http://127.0.0.1:{port}")


def anvil() -> Any:
    return listening(os.environ["ANVIL"], "--quiet", "--no-mining", "--host", "127.0.0.1", "--port")


def rpc(method: str, *params: Any) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def fetch(url: str, body: Any = None) -> bytes:
    """A POST of JSON, or with no body a GET."""
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(urllib.request.Request(url, data, {"Content-Type": "application/json"})) as reply:
        return bytes(reply.read())


def result(url: str, method: str, *params: Any) -> Any:
    reply = json.loads(fetch(url, rpc(method, *params)))
    if "error" in reply:
        raise RuntimeError(f"{method}: {reply['error']}")
    return reply["result"]


def wrk(url: str, body: Any = None, seconds: int = SECONDS, connections: int = CONNECTIONS) -> int:
    """How many requests were answered."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        if body is not None:
            script.write(f'wrk.method = "POST"\nwrk.body = [==[{json.dumps(body)}]==]\n')
            script.write('wrk.headers["Content-Type"] = "application/json"\n')
            script.flush()
        load = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", "-s", script.name, url]
        printed = subprocess.run(load, check=True, capture_output=True, text=True).stdout
    answered = re.search(r"(\d+) requests in", printed)
    if not answered or "Non-2xx" in printed:
        raise RuntimeError(printed)
    return int(answered[1])


def per_cpu_second(*contenders: tuple[Server, Callable[[], int]]) -> list[float]:
    """For each server, the median of what its load got for each second of its CPU. They take turns."""
    rates: list[list[float]] = [[] for _ in contenders]
    for _ in range(ROUNDS):
        for own, (server, load) in zip(rates, contenders, strict=True):
            before = server.cpu_seconds()
            own.append(load() / max(server.cpu_seconds() - before, 0.01))
    return [statistics.median(own) for own in rates]


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}", flush=True)


def row(name: str, cells: Sequence[float | str]) -> None:
    shown = [cell if isinstance(cell, str) else f"{float(f'{cell:.3g}'):,.10g}" for cell in cells]
    print(f"| {name} | {' | '.join(shown)} |", flush=True)
