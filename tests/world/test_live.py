"""`world.nano` is as good as a simulator of its own, and what it does can be replayed."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from chainsim.nano import HTR, Blueprint, Context, NCFail, NCFee, Simulator, TokenVersion, public
from chainsim.world import World, WorldError

BLUEPRINTS = Path(__file__).parents[1] / "contracts" / "blueprints"
pytestmark = pytest.mark.chainsim(pools={"hathor": 1}, clock="manual")


def chainsim(*args):
    done = subprocess.run([sys.executable, "-m", "chainsim", *map(str, args)], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_a_built_in_blueprint_has_a_handle(world):
    sim = world.nano
    auction = sim.deploy("auction", sim.timestamp + 100, caller="alice")
    auction.bid(caller="bob", actions=[sim.deposit(HTR, 5)])
    auction.bid(caller="carol", actions=[sim.deposit(HTR, 7)])
    assert (auction.get_highest(), auction.fields.owed[sim.create_address("bob")]) == (7, 5)
    assert "settle" in dir(auction)
    with pytest.raises(NCFail, match="the highest bid is 7") as caught:
        auction.bid(caller="bob", actions=[sim.deposit(HTR, 1)])
    assert caught.value.call_stack.strip().startswith("bob -> Auction#1.bid()")


def test_kept_fields_and_containers_stay_current(world):
    sim = world.nano
    counter, vault = (sim.deploy(BLUEPRINTS / name, caller="alice") for name in ("counter.py", "vault.py"))
    fields, owed, bob = counter.fields, vault.fields.owed, sim.create_address("bob")
    counter.add(2, caller="bob")
    assert fields.count == 2
    deposit = {"type": "deposit", "amount": 9}
    world.command("call", contract=vault.contract_id, method="deposit", caller="bob", actions=[deposit])
    world.advance_blocks()
    assert (len(owed), owed[bob]) == (1, 9)


def test_the_last_call_is_the_chains(world):
    counter = world.nano.deploy(BLUEPRINTS / "counter.py", caller="alice")
    counter.add(2, caller="bob")
    begin, end = world.nano.last_call.logs
    assert (begin.method_name, begin.args, end.timestamp) == ("add", (2,), world.nano.timestamp)
    with pytest.raises(NCFail):
        counter.add(10**10, caller="bob")
    assert "TooLarge" in world.nano.last_call.error_traceback


def test_a_mistyped_address_and_an_unknown_command_are_refused(world):
    auction = world.nano.deploy("auction", 0, caller="alice")
    mistyped = str(world.nano.create_address("alice"))[:-1]
    with pytest.raises(WorldError, match="caller: .* valid checksum"):
        world.command("call", contract=auction.contract_id, method="settle", caller=mistyped)
    with pytest.raises(WorldError, match="`beneficiary`: .* valid checksum"):
        world.command("create", blueprint="vesting", caller="bob", args=[mistyped, 0, 0])
    with pytest.raises(WorldError, match="did you mean 'call'"):
        world.command("cal", chain="hathor", contract=auction.contract_id, method="settle", caller="bob")


def test_a_recording_replays_while_its_files_are_the_same(tmp_path):
    trace, folder = tmp_path / "trace.jsonl", shutil.copytree(BLUEPRINTS, tmp_path / "code")
    earlier = Simulator()
    counter = earlier.deploy(folder / "counter.py", caller="alice").contract_id
    with World(pools={"hathor": 1}, clock="manual", record=trace) as world:
        sim = world.nano
        sim.register_blueprint(folder / "counter.py")
        sim.restore(earlier.snapshot())
        sim.label(counter, "tally")
        sim.get_contract(counter).add(4, caller=sim.create_address("dave"))
        agent, fee = sim.deploy(folder / "agent.py", 1, caller="bob"), sim.create_token("Toll", "TOL", TokenVersion.FEE)
        agent.take(fee, caller="bob", actions=[sim.deposit(fee, 3)], fees=[NCFee(token_uid=HTR, amount=1)])
        agent.roll(1000, caller="carol")
        world.reorg(1)
    status, printed = chainsim("replay", trace)
    assert status == 0, printed
    assert "dave tally.add(4) in block 1001: gives 4" in " ".join(chainsim("replay", trace, "--print")[1].split())
    assert chainsim("report", trace, "-o", tmp_path / "page.html")[0] == 0
    assert chainsim("replay", trace, "--scenario", tmp_path / "cut.yaml")[0] == 0
    status, printed = chainsim("run", tmp_path / "cut.yaml", "--json")
    assert status == 0 and json.loads(printed)["passed"], printed

    source = (folder / "agent.py").read_text()
    (folder / "agent.py").write_text(source + "LIMIT = 1\n")
    status, printed = chainsim("replay", trace)
    assert status == 2 and "agent.py has changed" in printed
    (tmp_path / "agent.py").write_text(source)
    assert chainsim("replay", trace)[0] == 0


def test_a_replay_says_that_it_cannot_load_a_tests_own_class(tmp_path):
    class Own(Blueprint):
        @public
        def initialize(self, ctx: Context) -> None:
            pass

    with World(pools={"hathor": 1}, record=tmp_path / "trace.jsonl") as world:
        world.nano.deploy(Own, caller="alice")
    status, printed = chainsim("replay", tmp_path / "trace.jsonl")
    assert status == 2 and "Own was a class in a test" in printed
