"""Contract calls on chainsim and on hathorlib, side by side."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
from hathorlib.nanocontracts.simulator import NanoSimulatorBuilder

from chainsim.nano import HTR, Simulator, Snapshot

BLUEPRINT = Path(__file__).parent / "blueprints" / "bench.py"


class Ours:
    def __init__(self, path, **options):
        self.sim = Simulator(**options)
        self.blueprint = self.sim.register_blueprint(path)
        self.alice = self.sim.create_address("alice")

    def create(self):
        return self.sim.create_contract(self.blueprint, caller=self.alice)


class Official:
    def __init__(self, path):
        self.sim = NanoSimulatorBuilder().build()
        self.blueprint = self.sim.register_blueprint(path)
        self.alice = self.sim.create_address("alice")

    def create(self):
        return self.sim.create_contract_raw(self.blueprint, caller=self.alice).contract_id


def counter_call(sim, alice, create):
    contract = create()
    return lambda n: sim.call_public(contract, "increment", caller=alice)


def view(sim, alice, create):
    contract = create()
    return lambda n: sim.call_view(contract, "get_count")


def deposit(sim, alice, create):
    contract = create()
    return lambda n: sim.call_public(contract, "deposit", caller=alice, actions=[sim.deposit(HTR, n + 1)])


def cross_contract_call(sim, alice, create):
    contract, other = create(), create()
    return lambda n: sim.call_public(contract, "forward", caller=alice, args=(other,))


def nested_containers(sim, alice, create):
    contract = create()
    return lambda n: sim.call_public(contract, "nest", caller=alice, args=("abc"[n % 3], n % 7))


def dozer_swap(sim, alice, create):
    contract, token = create(), sim.create_token("Token", "TKN")
    reserves = [sim.deposit(HTR, 10**12), sim.deposit(token, 10**12)]
    sim.call_public(contract, "create_pool", caller=alice, args=(3,), actions=reserves)

    def swap(n):
        sold, bought = (HTR, token) if n % 2 else (token, HTR)
        actions = [sim.deposit(sold, 10_000), sim.withdrawal(bought, 9_000)]
        sim.call_public(contract, "swap_exact_tokens_for_tokens", caller=alice, args=(3, 2**32 - 1), actions=actions)

    return swap


def microseconds(step):
    """CPU time of one step, over a batch of about 0.2 s."""
    count, size, start = 0, 1, time.process_time()
    while (spent := time.process_time() - start) < 0.2:
        for n in range(count, count + size):
            step(n)
        count, size = count + size, min(size * 2, 1000, 1 + count // 4)
    return spent / count * 1e6


def compare(workload, path):
    sides = [side(path) for side in (Ours, Official)]
    steps = [workload(side.sim, side.alice, side.create) for side in sides]
    rounds = [[microseconds(step) for step in steps] for _ in range(5)]
    ours, official = map(statistics.median, zip(*rounds, strict=True))
    print(f"| {workload.__name__.replace('_', ' ')} | {ours:,.2f} µs | {official:,.0f} µs | {official / ours:,.0f}x |")


def large_state(side, keys):
    """Microseconds for each operation, on a dict and a list of so many keys and items."""
    sim, alice, contract, lists = side.sim, side.alice, side.create(), side.create()
    start = time.process_time()
    for _ in range(keys // 10_000):
        sim.call_public(contract, "fill", caller=alice, args=(10_000,))
    times = {"Fill, for each key": (time.process_time() - start) * 1e6 / keys}

    def touch(n):
        sim.call_public(contract, "touch", caller=alice)

    def touch_and_undo(n):
        snapshot = sim.snapshot()
        touch(n)
        sim.restore(snapshot)

    times["A call that writes one key"] = microseconds(touch)
    times["A view that reads one"] = microseconds(lambda n: sim.call_view(contract, "look_up", n))
    times["Snapshot, that call, and restore"] = microseconds(touch_and_undo)
    if isinstance(side, Ours):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "snapshot.json")
            times["Save a snapshot, for each key"] = microseconds(lambda n: sim.snapshot().save(file)) / keys
            times["Load it, for each key"] = microseconds(lambda n: Snapshot.load(file)) / keys
    sim.call_public(lists, "extend", caller=alice, args=(keys,))
    times["Iterate over a list, for each item"] = microseconds(lambda n: sim.call_view(lists, "total")) / keys
    return times


def compare_large_states():
    sides = [
        (Ours(BLUEPRINT, fuel=None), 10_000),
        (Ours(BLUEPRINT, fuel=None), 1_000_000),
        (Official(BLUEPRINT), 10_000),
    ]
    columns = [large_state(*side) for side in sides]
    harness.heading("Large state, µs", "10,000 keys", "1,000,000 keys", "hathorlib, 10,000 keys")
    for name in columns[0]:
        harness.row(name, [column.get(name, "") for column in columns])


def in_new_process(code):
    return float(
        subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "PYTHONDONTWRITEBYTECODE": ""})
    )


def import_ms(module):
    code = f"import time; start = time.process_time(); import {module}; print(time.process_time() - start)"
    return statistics.median(in_new_process(code) for _ in range(7)) * 1e3


def megabytes_after(calls, method, *args):
    return in_new_process(f"""
from resource import getpagesize
from chainsim.nano import Simulator
resident = lambda: int(open("/proc/self/statm").read().split()[1]) * getpagesize()
sim = Simulator()
contract = sim.create_contract({str(BLUEPRINT)!r}, caller="alice")
before = resident()
for _ in range({calls}):
    sim.call_public(contract, {method!r}, caller="alice", args={args})
print((resident() - before) / 1e6)
""")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dozer", type=Path, help="dozer_pool_manager.py from HathorNetwork/community-blueprints")
    dozer = parser.parse_args().dozer
    print("| Operation | chainsim | hathorlib | Ratio |\n|---|---|---|---|")
    for workload in counter_call, view, deposit, cross_contract_call, nested_containers:
        compare(workload, BLUEPRINT)
    if dozer:
        compare(dozer_swap, dozer)
    ours, official = import_ms("chainsim.nano"), import_ms("hathorlib.nanocontracts.simulator")
    print(f"| import | {ours:.0f} ms | {official:.0f} ms | {official / ours:.0f}x |")
    compare_large_states()
    calls, keys = megabytes_after(1_000_000, "increment"), megabytes_after(100, "fill", 10_000)
    print(f"\nA million counter calls add {calls:.1f} MB, and a million keys {keys:.0f} MB.")


if __name__ == "__main__":
    main()
