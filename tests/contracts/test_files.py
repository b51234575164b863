"""Blueprint files: the language rules, `chainsim check`, imports, and Python's own tools."""

import json
import random
import re

import pytest

from chainsim.nano import BlueprintSyntaxError, OCBInvalidScript, load_blueprint

TEMPLATE = """from hathor import Blueprint, Context, export, public, view
TOP
@export
class Sample(Blueprint):
    MEMBER
    @public
    def initialize(self, ctx: Context) -> None:
        pass
"""


def sample(top="", member=""):
    return TEMPLATE.replace("TOP", top).replace("MEMBER", member)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("import os", "`import` is not allowed"),
        ("from os import path", "importing from `os`"),
        ("from .math import ceil", "importing from `.math`"),
        ("from math import sqrt", "importing `sqrt` from `math`"),
        ("try: pass\nfinally: pass", "`try`"),
        ("async def wait(): pass", "`async`"),
        ("x = 1.5", "float"),
        ("x = 1 / 2", "`/`"),
        ("x = type(1)", "the name `type`"),
        ("id = 1", "the name `id`"),
        ("# a__b", "two underscores"),
        ("def (", "not valid Python 3.11"),
        ("x = missing", "NameError"),
        ("while True: pass", "out of fuel"),
    ],
)
def test_a_broken_rule_is_reported_with_its_line(write, line, message):
    path = write("sample.py", sample(top=line))
    with pytest.raises(OCBInvalidScript, match=f"{re.escape(str(path))}:2: .*{message}"):
        load_blueprint(path)


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ("x: int = 1", "default values"),
        ("_x: int", "underscore"),
        ("log: int", "forbidden"),
        ("x: int | str", "unsupported field type"),
        ("x: dict", "unsupported field type: `x: dict`: dict needs the types of its contents"),
        ("x: tuple[list[int]]", "unsupported field type.* can only be a field"),
        ("x: dict[list[int], int]", "unsupported field type"),
        ("@view\n    def f(self): pass", "missing return type"),
        ("@view\n    def f(self, a) -> None: pass", "`a` must be typed"),
        ("@view\n    def f(self, ctx: Context) -> None: pass", "cannot have arg with type `Context`"),
        ("@public\n    def f(self) -> None: pass", "must take `ctx: Context`"),
        ("@view\n    @view\n    def f(self) -> None: pass", "at most one"),
        ("def fallback(self): pass", "@fallback"),
    ],
)
def test_a_malformed_class_is_refused(write, member, message):
    with pytest.raises(BlueprintSyntaxError, match=rf"sample.py:\d+: .*{message}"):
        load_blueprint(write("sample.py", sample(member=member)))


def test_a_file_must_export_a_blueprint(write):
    with pytest.raises(OCBInvalidScript, match="@export"):
        load_blueprint(write("sample.py", sample().replace("@export\n", "")))


def test_a_bom_and_crlf_run_the_same_and_check_warns_of_the_bom(nano, blueprints, tmp_path, python):
    path = tmp_path / "counter.py"
    path.write_bytes(b"\xef\xbb\xbf" + (blueprints / "counter.py").read_bytes().replace(b"\n", b"\r\n"))
    assert nano.deploy(path, caller="alice").add(2, caller="alice") == 2
    checked = python("-m", "chainsim", "check", path)
    assert checked.returncode == 0
    assert re.fullmatch(r".*:1: warning: the chain refuses a byte order mark.*\n.*: ok\n", checked.stdout)


def test_only_check_minds_the_size(nano, write, python, blueprints):
    path = write("large.py", sample(top=f"# {random.Random(1).randbytes(130_000).hex()}"))
    nano.deploy(path, caller="alice")
    checked = python("-m", "chainsim", "check", path, blueprints / "agent.py")
    assert checked.returncode == 1
    assert re.fullmatch(r".*limit of 240,000\n.*after zlib, over the limit of 24,000\n.*agent.py: ok\n", checked.stdout)


def test_check_warns_of_a_method_that_could_never_be_called(write, python):
    write("sample.py", sample(member="@view\n    def f(self, a: int = 1) -> None: pass"))
    checked = python("-m", "chainsim", "check", "sample.py")
    warning = "sample.py:5: warning: `f` cannot be called: default values are not supported"
    assert (checked.returncode, checked.stdout.splitlines()) == (0, [warning, "sample.py: ok"])
    write("sample.py", sample().replace("ctx: Context)", "ctx: Context, a: int = 1)"))
    assert python("-m", "chainsim", "check", "sample.py").returncode == 1
    assert python("-m", "chainsim", "check", "absent.py").returncode == 2


def test_the_command_hands_the_rest_to_rust(python):
    assert "properties" in json.loads(python("-m", "chainsim", "schema").stdout)
    assert python("-m", "chainsim", "run", "absent.yaml").returncode == 2


@pytest.mark.parametrize("first", ["import counter", "sim.register_blueprint('counter.py')"])
def test_a_test_can_import_a_blueprints_classes(write, python, blueprints, first):
    write("counter.py", (blueprints / "counter.py").read_text())
    script = f"""
from chainsim.nano import Simulator
sim = Simulator()
{first}
from counter import Counter, TooLarge
assert sim.register_blueprint(Counter) == sim.register_blueprint("counter.py")
try:
    sim.deploy("counter.py", caller="alice").add(10**10, caller="alice")
except TooLarge:
    print("caught")
"""
    assert python("-c", script).stdout == "caught\n"


def test_an_imported_file_meets_the_rules_too(write, python):
    write("sample.py", sample(top="x = 1.5"))
    ran = python(
        "-c", "from chainsim.nano import Simulator; import sample; Simulator().register_blueprint(sample.Sample)"
    )
    assert "sample.py:2: float" in ran.stderr


def test_the_wheel_shadows_no_package(write, python, tmp_path):
    assert "No module named 'hathor'" in python("-c", "import chainsim.nano, hathor").stderr
    write("hathor.py", "Blueprint = 'theirs'")
    assert python("-c", "import chainsim.nano; from hathor import Blueprint; print(Blueprint)").stdout == "theirs\n"


def test_results_do_not_depend_on_the_hash_seed(write, python):
    method = """@view
    def mix(self, given: set[str], listed: list[str]) -> str:
        local = {"pear", "fig", "plum", "kiwi"} | {name + "s" for name in given}
        keys = dict.fromkeys(local).keys()
        mixed = {("a", None), ("a", "b"), b"c", "d", frozenset("xyz"), frozenset("uv")}
        orders = [list(local), keys - {"fig"}, set("letters").pop(), [*frozenset(listed)], listed, mixed]
        return str([orders, hash(("a", None))])
    """
    write("sample.py", sample(member=method))
    script = (
        "from chainsim.nano import *; print(Simulator().deploy('sample.py', caller='a').mix({*'abcde'}, {*'vwxyz'}))"
    )
    outputs = {python("-c", script, PYTHONHASHSEED=str(seed)).stdout for seed in range(3)}
    assert len(outputs) == 1
    assert "['as', 'bs', 'cs', 'ds', 'es', 'fig', 'kiwi', 'pear', 'plum']" in outputs.pop()


USE_COUNTER = "from chainsim.nano import Simulator\nSimulator().deploy('counter.py', caller='a').add(7, caller='a')"


def test_coverage_sees_blueprint_lines(write, python, blueprints):
    lines = write("counter.py", (blueprints / "counter.py").read_text()).read_text().splitlines()
    python("-m", "coverage", "run", "--branch", write("use.py", USE_COUNTER))
    report = json.loads(python("-m", "coverage", "json", "-q", "-o", "-", "--include", "counter.py").stdout)
    missed = [lines[number - 1].strip() for number in report["files"]["counter.py"]["missing_lines"]]
    assert missed == ["self.count += 1", 'raise TooLarge("the count is too large")', "return self.count"]


def test_pdb_stops_on_a_blueprint_line(write, python, blueprints):
    lines = write("counter.py", (blueprints / "counter.py").read_text()).read_text().splitlines()
    line = lines.index("        self.count += amount") + 1
    commands = f"break counter.py:{line}\ncontinue\nnext\np amount, self.count\nquit\n"
    assert "(7, 7)" in python("-m", "pdb", write("use.py", USE_COUNTER), stdin=commands).stdout
