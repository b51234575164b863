"""What a test would get wrong in silence."""

import pytest

from chainsim.nano import Simulator
from chainsim.world import WorldError


@pytest.mark.chainsim(pools={"hathor": 1}, clock="manual")
def test_snapshots_carry_the_clock_to_and_from_a_chain(world):
    earlier = Simulator()
    earlier.advance_time(3600)
    world.nano.restore(earlier.snapshot())
    assert world.nano.timestamp == earlier.timestamp
    world.nano.advance_blocks(10)
    assert world.nano.timestamp == world.timestamp == earlier.timestamp + 300
    later = Simulator()
    later.restore(world.nano.snapshot())
    assert (later.timestamp, later.block_height) == (world.nano.timestamp, world.nano.block_height)


@pytest.mark.chainsim(pools={"eth": 1})
def test_a_blocks_mode_holds_whatever_was_counted_before(world):
    world.set("eth:1", mode="down", fail_first_n=1)
    with world.fault("eth:1", mode="rate_limit"):
        assert world.settings("eth:1")["then_mode"] == "rate_limit"
    assert (world.settings("eth:1")["mode"], world.settings("eth:1")["then_mode"]) == ("down", "success")


@pytest.mark.chainsim(pools={"eth": 1})
def test_a_rate_adds_no_block_and_a_misspelt_pool_is_no_empty_history(world):
    assert world.advance_blocks(per_second=0) == 20_000_000
    assert world.advance_blocks() == 20_000_001
    with pytest.raises(WorldError, match="no pool 'et'"):
        world.history(pool="et")
