"""What a new user tries either works, or gets a message that names the cause."""

from datetime import UTC, datetime, timedelta

import pytest

from chainsim.nano import Blueprint, Context, NCFail, Simulator, SimulatorBuilder, load_blueprint, public


def test_a_mistyped_address_is_no_name(nano, blueprints):
    counter, address = nano.deploy(blueprints / "counter.py", caller="alice"), str(nano.create_address("bob"))
    assert str(nano.create_address(address)) == address
    for mistyped in (address[:-1], address + "x", address + "\n", address[:9] + "0" + address[10:], address.swapcase()):
        with pytest.raises(ValueError, match="valid checksum"):
            nano.create_address(mistyped)
        with pytest.raises(ValueError, match="valid checksum"):
            counter.increment(caller=mistyped)
    assert nano.create_address("a" * 34) != nano.create_address("A wallet with a rather long name 1")


def test_time_takes_pythons_own_types():
    start = datetime(2030, 1, 1, tzinfo=UTC)
    sim = Simulator(timestamp=start)
    sim.advance_time(timedelta(days=1))
    sim.advance_blocks(2, seconds_each=timedelta(minutes=1))
    assert sim.timestamp == start.timestamp() + 86_520
    sim.set_time(start + timedelta(days=2))
    for mistake, cause in [
        (timedelta(milliseconds=1), "whole seconds"),
        ("1h", "a timedelta"),
        (float("inf"), "whole"),
    ]:
        with pytest.raises((ValueError, TypeError), match=cause):
            sim.advance_time(mistake)
    with pytest.raises(ValueError, match="no time zone"):
        sim.set_time(datetime(2031, 1, 1))
    assert (sim.timestamp, sim.block_height) == (start.timestamp() + 172_800, 5)


def test_a_forgotten_caller_is_named(nano, blueprints):
    with pytest.raises(TypeError, match=r"^Counter.increment\(\) is public, and needs a caller"):
        nano.deploy(blueprints / "counter.py", caller="alice").increment()


def test_a_failure_keeps_the_message_of_its_cause(nano):
    class Queue(Blueprint):
        items: list[int]

        @public
        def initialize(self, ctx: Context, as_text: bool) -> None:
            self.items = [1]
            self.items.append("2" if as_text else self.items[:1])

    with pytest.raises(NCFail, match="^TypeError: 'slice' object cannot be interpreted as an integer"):
        nano.deploy(Queue, False, caller="alice")
    with pytest.raises(NCFail, match='^TypeError: field `items`: expected int, got "2"'):
        nano.deploy(Queue, True, caller="alice")


def test_a_path_is_in_the_working_directory_or_else_beside_the_test(nano, blueprints, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert nano.deploy("blueprints/counter.py", caller="alice").get_count() == 0
    assert SimulatorBuilder().register_blueprint("blueprints/vault.py").build()
    write("blueprints/counter.py", (blueprints / "counter.py").read_text() + "HERE = True\n")
    assert load_blueprint("blueprints/counter.py").HERE
    with pytest.raises(FileNotFoundError, match=f"{tmp_path}/none.py or {blueprints.parent}/none.py"):
        nano.deploy("none.py", caller="alice")
