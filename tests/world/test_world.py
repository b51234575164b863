"""The providers from Python."""

import json
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest

from chainsim.faults import Faults
from chainsim.nano import HTR, NCFail, Simulator, load_blueprint
from chainsim.world import World, WorldError

RAFFLE = Path(__file__).parent / "raffle.py"
COUNTER, VAULT = (RAFFLE.parents[1] / "contracts" / "blueprints" / name for name in ("counter.py", "vault.py"))
hathor = pytest.mark.chainsim(pools={"hathor": 2}, clock="manual")


def fetch(url, body=None):
    try:
        with urllib.request.urlopen(url, body and json.dumps(body).encode(), timeout=30) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as refusal:
        with refusal:
            return refusal.code


def height(world, provider):
    reply = fetch(world.url(provider), {"jsonrpc": "2.0", "id": 1, "method": "eth_blockNumber"})
    return int(reply["result"], 16) if isinstance(reply, dict) else reply


def state(world, provider, contract, query):
    return fetch(f"{world.url(provider)}/v1a/nano_contract/state?id={contract.contract_id.hex()}&{query}")


def count(world, provider, counter):
    return state(world, provider, counter, "calls[]=get_count()")["calls"]["get_count()"]["value"]


def test_every_field_of_every_provider_has_a_type(world):
    fields = {field for provider in world.providers for field in world.settings(provider)}
    assert fields == set(Faults.__annotations__)


@pytest.mark.chainsim(pools={"eth": 2})
def test_a_block_lifts_its_own_fault_and_no_other(world):
    head = world.head()
    world.set("eth:1", blocks_behind=3)
    with pytest.raises(KeyError), world.fault("eth:1", blocks_behind=10):
        with world.fault("eth:1", mode="rate_limit"):
            assert (height(world, "eth:1"), height(world, "eth:2")) == (429, head)
        assert height(world, "eth:1") == head - 10
        raise KeyError
    assert height(world, "eth:1") == head - 3
    assert [row["status"] for row in world.history("eth:1")] == ["rate_limit", "success", "success"]
    assert len(world.history(status="success", method="eth_blockNumber")) == 3
    world.lift("eth:1")
    assert world.advance_blocks(5) == height(world, "eth:1") == head + 5
    world.reset()
    assert (world.head(), world.history()) == (head, [])


def test_mistakes_are_refused_with_their_cause(start_world):
    world = start_world(pools={"eth": 1})
    for mistake, cause in [
        (lambda: world.set("eth:1", mode="dwon"), "did you mean 'down'"),
        (lambda: world.set("eth:1", latency=5), "did you mean 'latency_ms'"),
        (lambda: world.lift("eth:1", "latency"), "no field 'latency'"),
        (lambda: world.url("eth:2"), "no provider '2'"),
        (lambda: world.history("eth"), "not a provider"),
        (lambda: world.reorg(-1), "depth"),
        (lambda: world.nano, "no Hathor chain"),
        (lambda: start_world(pools={"ethh": 1}), "did you mean 'eth'"),
        (lambda: start_world("missing.yaml"), "missing.yaml"),
    ]:
        with pytest.raises(WorldError, match=cause):
            mistake()


def test_a_manual_clock_makes_blocks_and_ends_a_hold_at_once(start_world):
    layout = {
        "chains": {"eth": {"kind": "eth", "block_time": "12s"}},
        "pools": {"eth": {"chain": "eth", "providers": 1}},
    }
    world = start_world(layout, clock="manual")
    head = world.head()
    with world.fault("eth:1", latency_ms=240_000), ThreadPoolExecutor() as pool:
        held = pool.submit(height, world, "eth:1")
        while not world.history(status="success"):
            assert not held.done()
        world.advance_time(timedelta(minutes=4))
        assert held.result() == head
    assert (world.now, world.head()) == (240, head + 20)


def test_closing_a_world_closes_its_ports():
    with World(pools={"eth": 1}) as world:
        port = int(world.url("eth:1").rpartition(":")[2])
        connection = socket.create_connection(("127.0.0.1", port), timeout=10)
        assert height(world, "eth:1") == world.head()
    with connection:
        assert connection.recv(1) == b""
    with pytest.raises(WorldError, match="closed"):
        world.head()


@hathor
def test_providers_serve_what_the_simulator_did(world):
    counter = world.nano.deploy(COUNTER, caller="alice")
    assert [counter.add(2, caller="bob"), counter.add(amount=3, caller="bob")] == [2, 5]
    with pytest.raises(load_blueprint(COUNTER).TooLarge):
        counter.add(10**10, caller="bob")
    with pytest.raises(NCFail, match="amount"):
        counter.add("one", caller="bob")
    with world.fault("hathor:2", blocks_behind=2):
        assert (count(world, "hathor:1", counter), count(world, "hathor:2", counter)) == (5, 2)

    body = {"contract": counter.contract_id.hex(), "method": "increment", "caller": "carol"}
    assert fetch(world.control_url + "/call", body)["status"] == "ok"
    assert counter.get_count() == 5
    world.advance_blocks()
    assert counter.get_count() == counter.fields.count == 6


@hathor
def test_tokens_and_time_are_the_chains(world):
    sim = world.nano
    vault, gold = sim.deploy(VAULT, caller="alice"), sim.create_token("Gold", "GOLD")
    vault.deposit(caller="bob", actions=[sim.deposit(HTR, 100)])
    assert state(world, "hathor:1", vault, "balances[]=__all__")["balances"]["00"]["value"] == "100"
    assert (sim.get_balance(vault.contract_id).value, sim.get_all_tokens()) == (100, [gold])
    before = sim.block
    sim.advance_time(3600)
    assert (sim.timestamp, sim.block_height) == (before.timestamp + 3600, before.height + 1)
    assert fetch(world.url("hathor:1") + "/v1a/status")["dag"]["best_block"]["hash"] == sim.block.hash.hex()


@hathor
def test_a_reorg_draws_again(world):
    raffle = world.nano.deploy(RAFFLE, caller="alice")
    first = raffle.roll(caller="bob")
    world.set("hathor:2", stalled=True)
    world.reorg(1)
    drawn = [state(world, f"hathor:{n}", raffle, "fields[]=draw")["fields"]["draw"]["value"] for n in (1, 2)]
    assert drawn == [raffle.get_draw(), first] and drawn[0] != first
    blueprint = world.nano.get_blueprint_id(raffle.contract_id).hex()
    info = fetch(f"{world.url('hathor:1')}/v1a/nano_contract/blueprint/info?blueprint_id={blueprint}")
    assert (info["docstring"], info["attributes"]["winner"]) == ("Draws a winner.\n\nAnyone may draw.", "Address?")


@hathor
def test_snapshots_pass_between_a_simulator_and_a_world(world, nano):
    made = nano.deploy(COUNTER, caller="alice")
    made.add(7, caller="alice")
    world.nano.register_blueprint(COUNTER)
    world.nano.restore(nano.snapshot())
    assert count(world, "hathor:1", made) == 7
    world.nano.get_contract(made.contract_id).increment(caller="bob")
    with pytest.raises(WorldError, match="already"):
        world.nano.restore(nano.snapshot())
    copy = Simulator()
    copy.register_blueprint(COUNTER)
    copy.restore(world.nano.snapshot())
    assert (copy.call_view(made.contract_id, "get_count"), made.get_count()) == (8, 7)


def test_blueprints_run_on_the_wall_clock_while_python_drives_the_world(start_world):
    call = {"contract": "counter", "method": "increment", "caller": "bob"}
    world = start_world(
        {
            "chains": {"htr": {"kind": "hathor", "block_time": "2ms"}},
            "pools": {"nodes": {"chain": "htr", "providers": 1}},
            "timeline": [
                {"at": "0s", "create": {"contract": "counter", "blueprint": COUNTER, "caller": "alice"}},
                {"at": "0s", "every": "2ms", "times": 100, "call": call},
            ],
        }
    )
    world.advance_time(0.01)
    counter = world.nano.get_contract("counter")
    with ThreadPoolExecutor(4) as pool:
        reads = [pool.submit(count, world, "nodes:1", counter) for _ in range(100)]
        for _ in range(100):
            counter.increment(caller="carol")
        assert all(0 < read.result() <= 200 for read in reads)
    world.advance_time(0.25)
    assert counter.get_count() == 200


def test_importing_the_simulator_leaves_the_world_out():
    code = "import sys, chainsim.nano; assert not {'chainsim.world', 'json', 'pytest'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
