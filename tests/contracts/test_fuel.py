import pytest

from chainsim.nano import Blueprint, Context, NCOutOfFuel, Simulator, public

RUNAWAY = """
from hathor import Blueprint, Context, export, public

def helper():
    while True:
        pass

@export
class Runaway(Blueprint):
    items: list[int]

    @public
    def initialize(self, ctx: Context) -> None:
        self.items = [1]

    @public
    def run(self, ctx: Context) -> None:
        self.items.append(2)
        BODY
"""

BODIES = [
    "while True: pass",
    "helper()",
    "sum(range(10**12))",
    "max(reversed(range(10**12)))",
    "list(range(10**7))",
    "[each for each in range(10**12) if not each]",
    "sum(iter(int, 1))",
    "self.items.extend(iter(int, 1))",
    "while True: self.items.append(1)",
    "(lambda f: f(f, 80))(lambda f, n: n and f(f, n - 1) + f(f, n - 1))",
    "10 ** 10 ** 10",
    "1 << 10 ** 12",
    "number = 3; number **= 10**10",
]


@pytest.mark.parametrize("body", BODIES)
def test_a_file_cannot_run_away(write, body):
    contract = Simulator(fuel=20_000).deploy(write("runaway.py", RUNAWAY.replace("BODY", body)), caller="alice")
    with pytest.raises(NCOutOfFuel, match="used all its 20000 units"):
        contract.run(caller="alice")
    assert contract.fields.items == [1]


def spin():
    while True:
        pass


class Stubborn(Blueprint):
    @public
    def initialize(self, ctx: Context) -> None:
        pass

    @public
    def run(self, ctx: Context, way: int) -> int:
        while way == 0:
            try:
                spin()
            except BaseException:
                pass
        try:
            return sum(range(10**12))
        except BaseException:
            if way == 1:
                return 0
            raise KeyError from None

    @public
    def passes(self, ctx: Context, count: int) -> int:
        total = 0
        for number in range(count):
            total += number
        return total

    @public
    def grow(self, ctx: Context) -> None:
        number = 3
        while True:
            number *= number


@pytest.mark.parametrize("way", range(3))
def test_no_except_in_a_class_swallows_it(way):
    with pytest.raises(NCOutOfFuel):
        Simulator(fuel=20_000).deploy(Stubborn, caller="alice").run(way, caller="alice")


def test_each_call_has_its_own_fuel_and_the_default_stops_five_million_passes(nano):
    contract = nano.deploy(Stubborn, caller="alice")
    with pytest.raises(NCOutOfFuel):
        contract.passes(5_000_000, caller="alice")
    for _ in range(6):
        assert contract.passes(100_000, caller="alice") == 4_999_950_000


def test_the_limit_can_be_lifted():
    assert Simulator(fuel=None).deploy(Stubborn, caller="alice").passes(600_000, caller="alice") == 179_999_700_000


def test_few_but_huge_operations_run_out_of_time(nano):
    with pytest.raises(NCOutOfFuel, match="CPU time"):
        nano.deploy(Stubborn, caller="alice").grow(caller="alice")


@pytest.mark.parametrize(
    "body",
    ["sum(range(10**12))", "while True: pass", "while True:\n            try: helper()\n            except: pass"],
)
def test_a_class_with_no_source_cannot_run_away(python, body):
    script = RUNAWAY.replace("hathor", "chainsim.nano").replace("BODY", body)
    script += "from chainsim.nano import Simulator\nSimulator(fuel=20_000).deploy(Runaway, caller='a').run(caller='a')"
    assert "NCOutOfFuel: out of fuel" in python("-", stdin=script).stderr
