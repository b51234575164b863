"""`chainsim report` and its page in Chromium, up to a million events; and what a look at the live view costs."""

import json
import resource
import shutil
import statistics
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

from harness import CHAINSIM, ROUNDS, chainsim, fetch, heading, row, rpc, wrk
from playwright.sync_api import Browser, sync_playwright

POOL = {"chains": {"eth": {"kind": "eth", "block_time": "12s"}}, "pools": {"eth": {"chain": "eth", "providers": 5}}}
# Presses a key, and waits for the end of the frame that it causes.
PRESS = """async (key) => {
  dispatchEvent(new KeyboardEvent("keydown", { key }));
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
}"""


def scenario(events: int) -> dict[str, Any]:
    """Four clients at ten calls a second, under faults that come and go. A call makes two events or more."""
    client = {"pool": "eth", "every": "100ms", "rotate": True, "attempts": 2, "timeout": "1s"}
    calls = [
        rpc("eth_blockNumber"),
        rpc("eth_chainId"),
        rpc("eth_gasPrice"),
        rpc("eth_getBlockByNumber", "latest", False),
    ]
    faults = [{"mode": "hang"}, {"error_probability": 0.2}, {"blocks_behind": 5}]
    return POOL | {
        "duration": f"{events // 80}s",
        "network": {"latency": "5ms..40ms"},
        "clients": {c["method"]: client | {"call": {"method": c["method"], "params": c["params"]}} for c in calls},
        "timeline": [
            {"at": f"{10 * n}s", "every": "5m", "for": "40s", "scenario": {f"eth:{n}": fault}}
            for n, fault in enumerate(faults, 1)
        ],
        "expect": [{"client": "eth_blockNumber", "success_rate": {"min": 1}}],
    }


def cpu_seconds(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def in_browser(browser: Browser, file: Path) -> tuple[float, float, float]:
    """The tab's CPU ms to the first picture, and for the median and the slowest step of a zoom in and out."""
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    page.goto(file.as_uri())
    page.wait_for_selector("body[aria-busy=false]")
    tools = browser.new_browser_cdp_session()

    def spent() -> float:
        processes = tools.send("SystemInfo.getProcessInfo")["processInfo"]
        return float(1000 * max(process["cpuTime"] for process in processes if process["type"] == "renderer"))

    readings = [spent()]
    for key in "+" * 12 + "-" * 12:
        page.evaluate(PRESS, key)
        readings.append(spent())
    page.close()
    steps = [after - before for before, after in pairwise(readings)]
    return readings[0], statistics.median(steps), max(steps)


def recorded(browser: Browser, folder: Path) -> None:
    heading("Events", "Trace, MB", "Page, MB", "`report`, CPU s", "Load, CPU ms", "Zoom step, CPU ms", "Slowest step")
    file, trace, page = folder / "scenario.json", folder / "trace.jsonl", folder / "report.html"
    for events in (10_000, 1_000_000):
        file.write_text(json.dumps(scenario(events)))
        subprocess.run([CHAINSIM, "run", file, "--trace", trace], stdout=subprocess.DEVNULL)
        cpu = statistics.median(cpu_seconds(CHAINSIM, "report", trace, "-o", page) for _ in range(ROUNDS))
        times = map(statistics.median, zip(*(in_browser(browser, page) for _ in range(ROUNDS)), strict=True))
        count = trace.read_bytes().count(b"\n") - 1
        row(f"{count:,}", [trace.stat().st_size / 1e6, page.stat().st_size / 1e6, cpu, *times])


def live() -> None:
    heading("Live view", "Refresh, server's CPU ms", "Refresh, kB")
    with chainsim(POOL) as server:
        for provider in server.providers.values():
            wrk(provider["url"], rpc("eth_blockNumber"), seconds=1)
        before = server.cpu_seconds()
        sizes = [len(fetch(server.control_url + "/chart")) for _ in range(20)]
        row("5 providers with full histories", [(server.cpu_seconds() - before) / 20 * 1000, sizes[-1] / 1000])


if __name__ == "__main__":
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        recorded(chromium, Path(scratch))
    live()
