"""The pytest plugin that installing the wheel adds."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Any, Protocol, Unpack

import pytest

from chainsim.nano import Simulator
from chainsim.world import Options, World


class StartWorld(Protocol):
    def __call__(
        self, scenario: str | os.PathLike[str] | Mapping[str, Any] | None = None, **options: Unpack[Options]
    ) -> World: ...


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "chainsim(scenario, **options): the arguments of the `world` fixture's World")


@pytest.fixture
def nano() -> Simulator:
    """A new contract simulator."""
    return Simulator()


@pytest.fixture
def start_world(request: pytest.FixtureRequest) -> Iterator[StartWorld]:
    """Starts worlds that close when the test ends. A scenario's path is relative to the test's file."""

    def start(scenario: str | os.PathLike[str] | Mapping[str, Any] | None = None, **options: Unpack[Options]) -> World:
        if isinstance(scenario, str | os.PathLike):
            scenario = request.path.parent / scenario
        if seed := os.environ.get("CHAINSIM_SEED", "").strip():
            options["seed"] = int(seed)
        return worlds.enter_context(World(scenario, **options))

    with ExitStack() as worlds:
        yield start


@pytest.fixture
def world(request: pytest.FixtureRequest, start_world: StartWorld) -> World:
    """A new world on free ports: the built-in topology, or what the nearest `chainsim` marker says."""
    marker = request.node.get_closest_marker("chainsim")
    return start_world(*marker.args, **marker.kwargs) if marker else start_world()
