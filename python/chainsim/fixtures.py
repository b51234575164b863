"""The pytest plugin that installing the wheel adds."""

import pytest

from chainsim.nano import Simulator


@pytest.fixture
def nano() -> Simulator:
    """A new contract simulator."""
    return Simulator()
