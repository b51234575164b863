import pytest

from chainsim.nano import Blueprint, Context, NCFail, NCOutOfFuel, Simulator, public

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
    "number = 3\n        while True: number *= number",
    "number = 3\n        while True: number = number**2",
    "numbers = [3]\n        while True: numbers[len(numbers) - 1] *= numbers[0]",
    "huge = int.from_bytes(b'x' * 10**6); huge // (huge >> 4_000_000)",
    "huge = int.from_bytes(b'x' * 10**5); divmod(huge, huge >> 400_000)",
    "huge = int.from_bytes(b'x' * 10**4); pow(3, huge, huge)",
    "'x' * 10**10",
    "[0] * 10**9",
]


@pytest.mark.parametrize("body", BODIES)
def test_a_file_cannot_run_away(write, body):
    contract = Simulator(fuel=20_000).deploy(write("runaway.py", RUNAWAY.replace("BODY", body)), caller="alice")
    with pytest.raises(NCOutOfFuel, match="used all its 20000 units"):
        contract.run(caller="alice")
    assert contract.fields.items == [1]


@pytest.mark.parametrize(
    "body",
    [
        "bytes(10**10)",
        "'x'.ljust(10**10)",
        "f'{1:>{10**10}}'",
        "(1).to_bytes(10**10)",
        "''.join(['x' * 10**5] * 10**5)",
        "text = 'x'\n        while True: text += text",
        "[bytes(10**8) for each in range(9)]",
    ],
)
def test_a_call_cannot_hold_much_memory(nano, write, body):
    contract = nano.deploy(write("runaway.py", RUNAWAY.replace("BODY", body)), caller="alice")
    with pytest.raises(NCOutOfFuel, match="at most 256 MB") as caught:
        contract.run(caller="alice")
    assert contract.fields.items == [1]
    assert "runaway.py:" in caught.value.call_stack
    assert len(bytes(10**9)) == 10**9


def test_memory_that_was_freed_does_not_count(nano, write):
    body = "self.items.append(sum(len(bytes(10**8)) for each in range(9)))"
    contract = nano.deploy(write("runaway.py", RUNAWAY.replace("BODY", body)), caller="alice")
    contract.run(caller="alice")
    assert contract.fields.items[-1] == 9 * 10**8


def test_metered_operators_mean_what_they_did(nano, write):
    body = """row = same = [1]; row *= 2; row[:1] *= 2; row[row.pop() - 1] <<= 300; row[0] //= 2 ** row[1]
        row[-1] **= -1 % 3; self.items[0] *= -7 // row[1]
        self.items.extend([len(same), row[0] >> 297, len("%s" % row[1])])"""
    contract = nano.deploy(write("runaway.py", RUNAWAY.replace("BODY", body)), caller="alice")
    contract.run(caller="alice")
    assert list(contract.fields.items) == [-7, 2, 2, 4, 1]


def spin():
    while True:
        pass


class Stubborn(Blueprint):
    text: str

    @public
    def initialize(self, ctx: Context) -> None:
        self.text = ""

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
    def copy(self, ctx: Context) -> None:
        text = "x" * 1_000_000
        while True:
            text = text.swapcase()

    @public
    def hoard(self, ctx: Context) -> None:
        for _ in range(2000):
            self.text = "x".ljust(60_000)

    @public
    def repeat(self, ctx: Context) -> list[str]:
        return ["x" * 1_000_000] * 100_000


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
        nano.deploy(Stubborn, caller="alice").copy(caller="alice")


def test_what_leaves_python_is_bounded_by_its_size(nano):
    contract = nano.deploy(Stubborn, caller="alice")
    with pytest.raises(NCOutOfFuel, match="all its"):
        contract.hoard(caller="alice")
    with pytest.raises(NCFail, match="a value may"):
        contract.repeat(caller="alice")


@pytest.mark.parametrize(
    "body",
    ["sum(range(10**12))", "while True: pass", "while True:\n            try: helper()\n            except: pass"],
)
def test_a_class_with_no_source_cannot_run_away(python, body):
    script = RUNAWAY.replace("hathor", "chainsim.nano").replace("BODY", body)
    script += "from chainsim.nano import Simulator\nSimulator(fuel=20_000).deploy(Runaway, caller='a').run(caller='a')"
    assert "NCOutOfFuel: out of fuel" in python("-", stdin=script).stderr
