"""Where the CPU time of each small Ethereum call goes, by `perf`, beside the most that twice anvil's rate allows."""

import re
import signal
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial

from ethereum import SCENARIO, fill_like, requests, ws_calls
from harness import Server, anvil, chainsim, heading, per_cpu_second, row, wrk

# A sample belongs to the first of these that its function's name matches. What is inlined counts for its caller.
OWNERS = {
    "The kernel": r"^\[k\]|__(libc_|GI___pthread_\w+_async)?(send|recv|cancel)|epoll_wait",
    "hyper, tungstenite and tokio": r"^\[\.\] [<&]*(mut )?"
    r"(hyper|http|tungstenite|tokio|mio|bytes|atomic_waker|futures_(core|channel)|std::(os|net|sys))",
    "Allocating and copying": r"\b_?mi_|mimalloc|__mem|alloc::raw_vec",
    "JSON and the model": "",
}


def shares(server: Server, load: Callable[[], int]) -> list[float]:
    with tempfile.NamedTemporaryFile() as data:
        record = ["perf", "record", "--quiet", "--freq=5000", f"--output={data.name}", f"--pid={server.process.pid}"]
        with subprocess.Popen(record) as perf:
            load()
            perf.send_signal(signal.SIGINT)
        report = ["perf", "report", "--quiet", "--sort=symbol", "--fields=sample,symbol", f"--input={data.name}"]
        lines = subprocess.check_output(report, text=True).strip().splitlines()
    samples: Counter[str] = Counter()
    for count, symbol in (line.split(maxsplit=1) for line in lines):
        samples[next(owner for owner, names in OWNERS.items() if re.search(names, symbol))] += int(count)
    if not samples["The kernel"]:
        raise RuntimeError("perf sees no kernel: run as root, or set kernel.perf_event_paranoid to 1")
    return [samples[owner] / samples.total() for owner in OWNERS]


def main() -> None:
    with chainsim(SCENARIO) as ours, anvil() as theirs:
        fill_like(ours, theirs)
        loads = {
            name: (partial(wrk, ours.url, mine), partial(wrk, theirs.url, other))
            for (name, mine), other in zip(requests(ours).items(), requests(theirs).values(), strict=True)
        }
        our_ws, their_ws = ours.providers["eth:1"]["ws_url"], theirs.url.replace("http", "ws")
        loads["WebSocket calls"] = partial(ws_calls, our_ws), partial(ws_calls, their_ws)
        heading("Microseconds of CPU for a call under 2x", *OWNERS, "In all", "Half of anvil's")
        for name, (mine, other) in loads.items():
            our_us, their_us = (1e6 / rate for rate in per_cpu_second((ours, mine), (theirs, other)))
            if their_us < 2 * our_us:
                row(
                    name,
                    [f"{us:.1f}" for us in [*(our_us * share for share in shares(ours, mine)), our_us, their_us / 2]],
                )


if __name__ == "__main__":
    main()
