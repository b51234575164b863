"""Contract calls on chainsim and on hathorlib, side by side."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hathorlib.nanocontracts.simulator import NanoSimulatorBuilder

from chainsim.nano import HTR, Simulator

BLUEPRINT = """
from hathor import Address, Blueprint, Context, ContractId, export, public, view

@export
class Bench(Blueprint):
    count: int
    balances: dict[Address, int]
    table: dict[str, dict[int, list[int]]]
    keys: dict[int, int]

    @public
    def initialize(self, ctx: Context) -> None:
        self.count = 0
        self.balances = {}
        self.table = {}
        self.keys = {}

    @public
    def increment(self, ctx: Context) -> None:
        self.count += 1

    @view
    def get_count(self) -> int:
        return self.count

    @public(allow_deposit=True)
    def deposit(self, ctx: Context) -> None:
        amount = ctx.get_single_action(b"\\x00").amount
        self.balances[ctx.caller_id] = self.balances.get(ctx.caller_id, 0) + amount

    @public
    def forward(self, ctx: Context, to: ContractId) -> None:
        self.syscall.get_contract(to, blueprint_id=None).public().increment()

    @public
    def nest(self, ctx: Context, row: str, column: int) -> int:
        cell = self.table.get(row).get(column)
        cell.append(column)
        return len(cell) + cell[0]

    @public
    def fill(self, ctx: Context, count: int) -> None:
        for key in range(count):
            self.keys[key] = key
"""


class Ours:
    def __init__(self, path):
        self.sim = Simulator()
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


def snapshot_and_restore_at_10000_keys(sim, alice, create):
    sim.call_public(create(), "fill", caller=alice, args=(10_000,))
    return lambda n: sim.restore(sim.snapshot())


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


def in_new_process(code):
    return float(
        subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "PYTHONDONTWRITEBYTECODE": ""})
    )


def import_ms(module):
    code = f"import time; start = time.process_time(); import {module}; print(time.process_time() - start)"
    return statistics.median(in_new_process(code) for _ in range(7)) * 1e3


def megabytes_after_a_million_calls(path):
    return in_new_process(f"""
from resource import getpagesize
from chainsim.nano import Simulator
resident = lambda: int(open("/proc/self/statm").read().split()[1]) * getpagesize()
sim = Simulator()
contract = sim.create_contract({str(path)!r}, caller="alice")
before = resident()
for _ in range(1_000_000):
    sim.call_public(contract, "increment", caller="alice")
print((resident() - before) / 1e6)
""")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dozer", type=Path, help="dozer_pool_manager.py from HathorNetwork/community-blueprints")
    dozer = parser.parse_args().dozer
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "bench.py")
        path.write_text(BLUEPRINT)
        print("| Operation | chainsim | hathorlib | Ratio |\n|---|---|---|---|")
        for workload in counter_call, view, deposit, cross_contract_call, nested_containers:
            compare(workload, path)
        if dozer:
            compare(dozer_swap, dozer)
        compare(snapshot_and_restore_at_10000_keys, path)
        ours, official = import_ms("chainsim.nano"), import_ms("hathorlib.nanocontracts.simulator")
        print(f"| import | {ours:.0f} ms | {official:.0f} ms | {official / ours:.0f}x |")
        print(f"\nA million counter calls add {megabytes_after_a_million_calls(path):.1f} MB.")


if __name__ == "__main__":
    main()
