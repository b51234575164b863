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
CALL = {"contract": "counter", "method": "increment", "caller": "alice"}


def layout(blueprint: str, block_time: str) -> dict[str, Any]:
    return {
        "chains": {"htr": {"kind": "hathor", "block_time": block_time}},
        "pools": {"nodes": {"chain": "htr", "providers": 1}},
        "timeline": [{"at": "0s", "create": {"contract": "counter", "blueprint": blueprint, "caller": "alice"}}],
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


def timeline(blueprint: str, calls: int, each_block: int) -> tuple[float, float]:
    scenario = layout(blueprint, f"{each_block}s") | {
        "duration": f"{calls + each_block}s",
        "expect": [{"view": {"contract": "counter", "method": "get_count"}, "equals": calls}],
    }
    scenario["timeline"].append({"at": "0s", "every": "1s", "times": calls, "call": CALL})
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(scenario, file)
        file.flush()
        return run(file.name)


def state_route(blueprint: str, queries: list[str]) -> list[float]:
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(layout(blueprint, "30s"), file)
        file.flush()
        with harness.started(*WHEEL, "serve", "--free-ports", "--json", file.name) as process:
            assert process.stdout
            ready = json.loads(process.stdout.readline())
            server = harness.Server(psutil.Process(process.pid), ready["providers"]["nodes:1"]["url"])
            harness.fetch(ready["control_url"] + "/advance", {"blocks": 1})
            urls = [f"{server.url}/v1a/nano_contract/state?id=counter&{query}" for query in queries]
            return harness.per_cpu_second(*((server, partial(harness.wrk, url)) for url in urls))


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

    harness.heading("State route, requests per CPU-second", "A field", "A view")
    for language, blueprint in BLUEPRINTS.items():
        harness.row(language, state_route(blueprint, ["fields[]=count", "calls[]=get_count()"]))

    harness.heading("Task", "CPU ms")
    harness.row(
        "`chainsim run` of the vesting year", [run(ROOT / "scenarios/examples/contracts/vesting.yaml")[0] * 1e3]
    )
    harness.row("Start and close a `World` of 3 providers", [start_and_close(pools={"eth": 3})])
    harness.row("The same for the built-in topology", [start_and_close()])


if __name__ == "__main__":
    main()
