"""The wheel's command, with blueprints in Python."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
LAYOUT = """
duration: 2h
chains:
  htr: { kind: hathor, block_time: 30s }
pools:
  nodes: { chain: htr, providers: 2 }
timeline:
  - { at: 0s, create: { contract: counter, blueprint: counter.py, caller: alice, args: [] } }
"""
COUNTER = f"""{LAYOUT}
  - {{ at: 1h, call: {{ contract: counter, method: increment, caller: alice }} }}
expect:
  - {{ view: {{ contract: counter, method: get_count }}, equals: 1 }}
"""
RAFFLE = f"""{LAYOUT}
  - {{ at: 0s, create: {{ contract: raffle, blueprint: raffle.py, caller: alice }} }}
  - {{ at: 1m, call: {{ contract: raffle, method: shuffle, caller: bob }} }}
  - {{ at: 2m, call: {{ contract: raffle, method: roll, caller: bob }} }}
  - {{ at: 3m, call: {{ contract: raffle, method: tally, caller: bob, args: [counter, 5] }} }}
  - {{ at: 4m, call: {{ contract: raffle, method: tally, caller: bob, args: [counter, 2000000000], fails: TooLarge }} }}
"""


def chainsim(*args, cwd=None, **env):
    command = [sys.executable, "-m", "chainsim", *map(str, args)]
    done = subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture
def project(tmp_path):
    def write(text, name="project"):
        folder = tmp_path / name
        folder.mkdir()
        shutil.copy(HERE / "raffle.py", folder)
        shutil.copy(HERE.parent / "contracts" / "blueprints" / "counter.py", folder)
        (folder / "run.yaml").write_text(text)
        return folder / "run.yaml"

    return write


def test_the_digest_depends_neither_on_the_hash_seed_nor_on_the_folder(project):
    runs = [chainsim("run", project(RAFFLE, seed), "--json", PYTHONHASHSEED=seed) for seed in ("1", "2", "3")]
    assert [status for status, _ in runs] == [0, 0, 0], runs
    assert len({json.loads(printed)["digest"] for _, printed in runs}) == 1


def test_the_story_shows_nested_calls_and_where_they_failed(project, tmp_path):
    chainsim("run", project(RAFFLE), "--trace", tmp_path / "trace.jsonl")
    story = [" ".join(line.split()) for line in chainsim("replay", tmp_path / "trace.jsonl", "--print")[1].splitlines()]
    assert story[-4:-1] == [
        "270.000s bob raffle.tally(counter, 2000000000) in block 1009:"
        " fails with TooLarge: the count is too large (counter.py:24)",
        "logs tallying amount=2000000000",
        "-> counter.add(2000000000)",
    ]
    assert chainsim("report", tmp_path / "trace.jsonl", "-o", tmp_path / "page.html")[0] == 0


def test_a_trace_replays_from_another_folder_while_its_blueprints_are_the_same(project, tmp_path):
    folder, trace = project(RAFFLE).parent, tmp_path / "trace.jsonl"
    assert chainsim("run", "run.yaml", "--trace", trace, cwd=folder)[0] == 0
    raffle = folder / "raffle.py"
    source = raffle.read_bytes()
    raffle.write_bytes(b"\xef\xbb\xbf" + source.replace(b"\n", b"\r\n"))
    assert chainsim("replay", trace, cwd=HERE)[0] == 0
    assert chainsim("replay", trace, "--scenario", tmp_path / "cut.yaml")[0] == 0
    assert chainsim("run", tmp_path / "cut.yaml")[0] == 0

    raffle.write_bytes(source.replace(b"2**60", b"2**61"))
    status, printed = chainsim("replay", trace)
    assert status == 2 and "raffle.py has changed since the trace was written" in printed
    raffle.unlink()
    status, printed = chainsim("replay", trace)
    assert status == 2 and "raffle.py cannot be read" in printed

    (tmp_path / "raffle.py").write_bytes(source)
    shutil.move(folder / "counter.py", tmp_path)
    assert chainsim("replay", trace)[0] == 0


def test_a_blueprint_that_the_chain_would_refuse_is_bad_input(project):
    file = project(COUNTER)
    (file.parent / "counter.py").write_text("import os\n")
    status, printed = chainsim("run", file)
    assert status == 2 and "counter.py:1" in printed and "run.yaml" in printed


def test_processes_explore_alike_and_write_a_failure_that_runs_from_its_own_folder(project, tmp_path):
    reader = """
  - { client: dapp, success_rate: { min: 1.0 } }
clients:
  dapp: { pool: nodes, start: 1m, every: 1m, call: { get: "/v1a/nano_contract/state?id=counter" } }
"""
    file = project((COUNTER + reader).replace("2h", "6m").replace("1h", "1m"))
    explore = ("explore", file, "--seeds", "0..20", "--shard", "2/2", "--json", "--out", tmp_path / "found")
    status, printed = chainsim(*explore, "--threads", "1")
    assert status == 1 and any(len(failure["seeds"]) > 1 for failure in json.loads(printed)["failures"]), printed
    assert chainsim(*explore, "--threads", "3") == (status, printed)
    status, printed = chainsim("run", min((tmp_path / "found").glob("*.yaml")))
    assert status == 1 and "FAIL dapp: success rate" in printed, printed
