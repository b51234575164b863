"""chainsim at ten times the usual size, and more: start-up, memory, and the largest things that users ask of it."""

import json
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harness import BENCH, CHAINSIM, Server, chainsim, fetch, heading, result, row, rpc, started, wrk


def pool(providers: int, **chain: Any) -> dict[str, Any]:
    return {"chains": {"eth": {"kind": "eth", **chain}}, "pools": {"eth": {"chain": "eth", "providers": providers}}}


def timed(name: str, act: Callable[[], object], times: int = 5) -> None:
    took = []
    for _ in range(times):
        start = time.perf_counter()
        act()
        took.append(time.perf_counter() - start)
    row(name, [f"{float(f'{1000 * statistics.median(took):.3g}'):,g} ms"])


def ready(scenario: dict[str, Any] | None) -> None:
    with chainsim(scenario) as server:
        fetch(server.control_url + "/ready")


def starting() -> None:
    timed("`serve` starts, answers `/ready` and stops: the built-in topology", lambda: ready(None), 11)
    timed("The same with 1,000 providers", lambda: ready(pool(1000)))
    with chainsim(pool(1000)) as server:
        for mode in ("hang", "port_closed"):
            blocks = {"providers": dict.fromkeys(server.providers, {"mode": mode})}

            def set_and_reset(blocks: Any = blocks) -> None:
                fetch(server.control_url + "/scenario", blocks)
                fetch(server.control_url + "/reset", {})

            timed(f"`{mode}` on 1,000 providers, and `/reset`", set_and_reset)
        timed("`GET /scenario` of 1,000 providers", lambda: fetch(server.control_url + "/scenario"))


def memory() -> None:
    with chainsim(pool(3, block_time="100ms")) as server:
        call = rpc("eth_getBlockByNumber", "latest", False)
        served = wrk(server.url, call)
        early = f"{server.megabytes():.0f} MB after {served:,}"
        while served < 5_000_000:
            served += wrk(server.url, call, seconds=5)
        row("Memory over requests, on a moving chain", [f"{early}, {server.megabytes():.0f} MB after {served:,}"])
        for height in range(0, 1_000_000, 100):
            fetch(server.control_url + "/advance", {"blocks": 100})
            result(server.url, "eth_getBlockByNumber", hex(20_000_000 + height), True)
        row("Then 10,000 advances, by a million blocks in all", [f"{server.megabytes():.0f} MB"])


def history() -> None:
    with chainsim(pool(174)) as server:
        for provider in server.providers.values():
            fetch(provider["url"], [rpc("eth_chainId") | {"id": n} for n in range(2000)])
        row("Memory with 174 full rings, 348,000 rows", [f"{server.megabytes():.0f} MB"])
        for query in ("", "?last=10", "?pid=7", "?request_id=7"):
            timed(f"`GET /history{query}` of those", lambda query=query: fetch(f"{server.control_url}/history{query}"))


def answers() -> None:
    with chainsim(pool(1)) as server:
        span = {"fromBlock": hex(20_000_000 - 9_999), "toBlock": "latest"}
        logs = len(result(server.url, "eth_getLogs", span))
        timed(f"`eth_getLogs` over 10,000 blocks: {logs:,} logs", lambda: fetch(server.url, rpc("eth_getLogs", span)))
        rare = span | {"address": "0x" + "ab" * 20}
        timed("The same for an address that has none", lambda: fetch(server.url, rpc("eth_getLogs", rare)))
        batch = [rpc("eth_getBlockByNumber", hex(n), False) for n in range(10_000)]
        timed("A batch of 10,000 different blocks", lambda: fetch(server.url, batch))
    with chainsim(pool(1, token_transfers_per_block=150, ether_transfers_per_block=50)) as server:
        heights = iter(range(1000, 2000))
        block = "A full block of 200 transactions, never asked for before"
        timed(block, lambda: fetch(server.url, rpc("eth_getBlockByNumber", hex(next(heights)), True)), 51)
    with chainsim(pool(1, token_transfers_per_block=500, ether_transfers_per_block=500)) as server:
        counts = [rpc("eth_getBlockTransactionCountByNumber", hex(n)) for n in range(1, 10_001)]
        timed("A batch that reaches the limit of 5 million transactions", lambda: fetch(server.url, counts), 1)


def received(server: Server) -> int:
    return int(json.loads(fetch(server.control_url + "/stats"))["providers"]["eth:1"]["total_calls"])


def hanging() -> None:
    with chainsim(pool(2)) as server:
        fetch(server.control_url + "/scenario", {"providers": {"eth:1": {"mode": "hang", "hang_ms": 600_000}}})
        body = json.dumps(rpc("eth_blockNumber"))
        held = [socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) for _ in range(10_000)]
        for connection in held:
            connection.sendall(f"POST / HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        while received(server) < len(held):
            time.sleep(0.05)
        row("10,000 connections held by `hang`", [f"{server.megabytes():.0f} MB, {server.cpu_seconds():.2f} s of CPU"])
        other = server.providers["eth:2"]["url"]
        timed("A call to another provider meanwhile", lambda: result(other, "eth_blockNumber"), 51)
        close = {"providers": {"eth:1": {"mode": "port_closed"}}}
        timed("`port_closed` cuts them all", lambda: fetch(server.control_url + "/scenario", close), 1)
        for connection in held:
            connection.close()


def subscribers() -> None:
    with chainsim(pool(1)) as server:
        url = server.providers["eth:1"]["ws_url"]
        with started(BENCH, "ws-pushes", url, "1000", "1000") as load:
            assert load.stdout and load.stdout.readline()
            advance = partial(fetch, server.control_url + "/advance", {"blocks": 1000})
            timed("`/advance` by 1,000 blocks, with 1,000 subscribers", advance, 1)
            timed("They read the rest of their million pushes", load.communicate, 1)
        row("Memory after that", [f"{server.megabytes():.0f} MB"])
        with started(BENCH, "ws-pushes", url, "10000", "1") as load:
            assert load.stdout and load.stdout.readline()

            def leave() -> None:
                load.kill()
                while json.loads(fetch(server.control_url + "/ws/subscriptions"))["subscriptions"]:
                    time.sleep(0.05)

            timed("10,000 subscribers vanish", leave, 1)


def runs() -> None:
    def command(*arguments: str | Path) -> Callable[[], object]:
        return lambda: subprocess.run([CHAINSIM, *arguments], check=True, stdout=subprocess.DEVNULL)

    failover = Path(__file__).parents[1] / "scenarios" / "examples" / "failover.yaml"
    timed("`run` of the failover example: 10 virtual minutes", command("run", failover), 11)
    reader = {"pool": "eth", "call": {"method": "eth_blockNumber"}, "attempts": 3, "rotate": True}
    steps = [
        {"at": f"{n}s", "for": "500ms", "scenario": {f"eth:{n % 3 + 1}": {"mode": "error"}}} for n in range(50_000)
    ]
    with tempfile.TemporaryDirectory() as folder:
        file, trace = Path(folder, "scenario.json"), Path(folder, "trace.jsonl")
        for name, scenario in [
            ("50,000 steps and as many calls", pool(3) | {"duration": "50000s", "timeline": steps}),
            ("10,000 calls around 1,000 providers", pool(1000) | {"duration": "10000s"}),
            ("500,000 calls: a million events", pool(3) | {"duration": "500000s"}),
        ]:
            file.write_text(json.dumps(scenario | {"clients": {"reader": reader}}))
            timed(f"`run --trace` of {name}", command("run", file, "--trace", trace), 1)
        timed(f"`replay` of that trace, {trace.stat().st_size / 1e6:.0f} MB", command("replay", trace), 1)


if __name__ == "__main__":
    heading("At scale, in wall time", "")
    for part in (starting, memory, history, answers, hanging, subscribers, runs):
        part()
