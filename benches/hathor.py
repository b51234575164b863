"""Contract calls on the timeline, and the state route, with a blueprint in Rust and one in Python."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import harness
import psutil

from chainsim.world import World

ROOT = Path(__file__).parents[1]
WHEEL = (sys.executable, "-m", "chainsim")
BLUEPRINTS = {"Rust": "counter", "Python": str(ROOT / "tests" / "contracts" / "blueprints" / "counter.py")}
BENCH = str(ROOT / "benches" / "blueprints" / "bench.py")
CALL = {"contract": "counter", "method": "increment", "caller": "alice"}


def layout(blueprint: str, block_time: str, keys: int = 0) -> dict[str, Any]:
    create = {"at": "0s", "create": {"contract": "counter", "blueprint": blueprint, "caller": "alice"}}
    fill = {"at": "0s", "call": CALL | {"method": "fill", "args": [10_000]}}
    return {
        "chains": {"htr": {"kind": "hathor", "block_time": block_time}},
        "pools": {"nodes": {"chain": "htr", "providers": 1}},
        "timeline": [create, *[fill] * (keys // 10_000)],
    }


def run(file: str | Path) -> tuple[float, float]:
    """The median CPU seconds of `chainsim run`, start-up included, and its peak megabytes."""
    usages = []
    for _ in range(harness.ROUNDS):
        _, status, usage = os.wait4(subprocess.Popen([*WHEEL, "run", file], stdout=subprocess.DEVNULL).pid, 0)
        if status != 0:
            raise RuntimeError(f"{file} did not pass")
        usages.append(usage)
    return statistics.median(usage.ru_utime + usage.ru_stime for usage in usages), usages[0].ru_maxrss / 1e3


def timeline(blueprint: str, calls: int, each_block: int, keys: int = 0) -> tuple[float, float]:
    scenario = layout(blueprint, f"{each_block}s", keys) | {
        "duration": f"{calls + each_block}s",
        "expect": [{"view": {"contract": "counter", "method": "get_count"}, "equals": calls}],
    }
    call = CALL | {"method": "touch"} if keys else CALL
    scenario["timeline"].append({"at": "0s", "every": "1s", "times": calls, "call": call})
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(scenario, file)
        file.flush()
        return run(file.name)


def state_route(blueprint: str, queries: list[str], keys: int = 0) -> list[float]:
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(layout(blueprint, "30s", keys), file)
        file.flush()
        with harness.started(*WHEEL, "serve", "--free-ports", "--json", file.name) as process:
            assert process.stdout
            ready = json.loads(process.stdout.readline())
            server = harness.Server(psutil.Process(process.pid), ready["providers"]["nodes:1"]["url"])
            harness.fetch(ready["control_url"] + "/advance", {"blocks": 1})
            urls = [f"{server.url}/v1a/nano_contract/state?id=counter&{query}" for query in queries]
            return harness.per_cpu_second(*((server, partial(harness.wrk, url)) for url in urls))


def stall(way: int) -> float:
    """How long a view that never ends keeps the world waiting."""
    with World(layout(BENCH, "30s", 10_000)) as world:
        world.advance_blocks()
        before = time.process_time()
        reply = harness.fetch(f"{world.url('nodes:1')}/v1a/nano_contract/state?id=counter&calls[]=spin({way})")
        if b"NCOutOfFuel" not in reply:
            raise RuntimeError(reply)
        return (time.process_time() - before) * 1e3


def start_and_close(**options: Any) -> float:
    def once() -> float:
        before = time.process_time()
        World(**options).close()
        return (time.process_time() - before) * 1e3

    return statistics.median(once() for _ in range(20))


def main() -> None:
    harness.heading("200,000 calls on the timeline", "Calls per CPU-second", "Peak MB")
    for language, blueprint in BLUEPRINTS.items():
        for each_block in (1, 100):
            seconds, megabytes = timeline(blueprint, 200_000, each_block)
            harness.row(f"{language}, {each_block} in each block", [200_000 / seconds, megabytes])
    for keys in (10_000, 1_000_000):
        seconds, megabytes = timeline(BENCH, 200_000, 100, keys)
        harness.row(f"The same, each writing one of {keys:,} keys", [200_000 / seconds, megabytes])

    harness.heading("State route, requests per CPU-second", "A field", "A view")
    for language, blueprint in BLUEPRINTS.items():
        harness.row(language, state_route(blueprint, ["fields[]=count", "calls[]=get_count()"]))
    for keys in (10_000, 1_000_000):
        harness.row(f"Python, {keys:,} keys", state_route(BENCH, ["fields[]=count", "calls[]=look_up(5)"], keys))

    harness.heading("Task", "CPU ms")
    harness.row(
        "`chainsim run` of the vesting year", [run(ROOT / "scenarios/examples/contracts/vesting.yaml")[0] * 1e3]
    )
    harness.row("Start and close a `World` of 3 providers", [start_and_close(pools={"eth": 3})])
    harness.row("The same for the built-in topology", [start_and_close()])
    for way, work in enumerate(("plain steps", "reads", "huge products", "copies of a long text")):
        harness.row(f"A view that runs out of fuel in {work}", [stall(way)])


if __name__ == "__main__":
    main()
