"""Providers on free loopback ports, for tests written in Python."""

import atexit
import json
import os
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from typing import Any, Literal, Self, TypedDict, Unpack, cast

from chainsim import _native
from chainsim.faults import Faults
from chainsim.live import LiveSimulator


class WorldError(ValueError):
    """The world refused a scenario or a command, and nothing has changed."""


class Options(TypedDict, total=False):
    """The keywords of `World`."""

    pools: Mapping[str, int]
    seed: int
    clock: Literal["wall", "manual"]
    classic: bool
    record: str | os.PathLike[str]


class HistoryFilters(TypedDict, total=False):
    pool: str
    interface: str
    transport: str
    method: str
    status: str
    request_id: str | int
    cause: str
    port: int
    last: int


class World:
    """Providers are named `pool:pid`, such as `eth:1`. They run on threads of their own until `close`."""

    def __init__(
        self,
        scenario: str | os.PathLike[str] | Mapping[str, Any] | None = None,
        *,
        pools: Mapping[str, int] | None = None,
        seed: int | None = None,
        clock: Literal["wall", "manual"] = "wall",
        classic: bool = False,
        record: str | os.PathLike[str] | None = None,
    ) -> None:
        """`scenario` is a file's path or its content as a dict; by default the built-in topology.

        `pools={"eth": 3}` is short for one chain of each kind, named as the kind, with so many providers.
        """
        if clock not in ("wall", "manual"):
            raise WorldError(f"clock is 'wall' or 'manual', not {clock!r}")
        if pools is not None:
            if scenario is not None:
                raise WorldError("give a scenario or pools, not both")
            scenario = {
                "chains": {kind: {"kind": kind} for kind in pools},
                "pools": {kind: {"chain": kind, "providers": count} for kind, count in pools.items()},
            }
        file, content = (scenario, {}) if isinstance(scenario, str | os.PathLike) else (None, dict(scenario or {}))
        self.clock = clock
        self._served = _native.Served(file, _encode(content), seed, clock == "manual", classic, record)
        # No blueprint may run while Python shuts down. The collector must not close a world, since it can run on one
        # of that world's own threads.
        atexit.register(self._served.close)
        layout = json.loads(self._served.layout())
        self.seed: int = layout["seed"]
        self.control_url: str = layout["control_url"]
        self.providers: list[str] = layout["providers"]
        self.chains: dict[str, str] = dict(layout["chains"])
        """The kind of each chain, by its name."""

    def close(self) -> None:
        """Closes every port."""
        atexit.unregister(self._served.close)
        self._served.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def url(self, provider: str) -> str:
        return self._served.url(provider, False)

    def ws_url(self, provider: str) -> str:
        return self._served.url(provider, True)

    def urls(self, pool: str) -> list[str]:
        """The URL of each provider of a pool."""
        return self._served.urls(pool)

    def set(self, provider: str, /, **fields: Unpack[Faults]) -> None:
        """Sets fields of a provider until they are lifted. The others keep their values."""
        self._apply("scenario", providers={provider: fields})

    def lift(self, provider: str, /, *fields: str) -> None:
        """Returns these fields of a provider, or with none named all of them, to their defaults."""
        if unknown := [field for field in fields if field not in self.settings(provider)]:
            raise WorldError(f"{provider} has no field {unknown[0]!r}")
        self._apply("lift", **{provider: list(fields or self._set_fields(provider))})

    @contextmanager
    def fault(self, provider: str, /, **fields: Unpack[Faults]) -> Iterator[None]:
        """Sets fields for the length of a `with` block. Then each is as it was before, however the block ends."""
        stored = self._set_fields(provider)
        if "mode" in fields and stored.get("fail_first_n") and fields.keys().isdisjoint({"fail_first_n", "then_mode"}):
            # An earlier count may have run out, and the mode would then never be met.
            fields["then_mode"] = fields["mode"]
        before = {field: value for field, value in stored.items() if field in fields}
        self.set(provider, **fields)
        try:
            yield
        finally:
            self._apply("lift", **{provider: list(fields)})
            if before:
                self._apply("scenario", providers={provider: before})

    def settings(self, provider: str) -> Faults:
        """Every field of a provider, defaults included."""
        return cast(Faults, json.loads(self._served.fields(provider, True)))

    def reset(self) -> None:
        """Lifts every fault, clears the history, and returns each chain to its start."""
        self._apply("reset", faults=True, chains=True, history=True)

    @property
    def now(self) -> float:
        """The seconds since the world began."""
        return self._served.time()[0]

    @property
    def timestamp(self) -> float:
        """The world's Unix time."""
        return sum(self._served.time())

    def advance_time(self, by: float | timedelta) -> None:
        """Lets seconds pass, with all that falls due: at once on a manual clock, and really on the wall clock."""
        seconds = by.total_seconds() if isinstance(by, timedelta) else by
        if seconds < 0:
            raise WorldError("time only moves forward")
        if self.clock == "wall":
            time.sleep(seconds)
        self._served.advance_time(round(seconds * 1000) if self.clock == "manual" else 0)

    def head(self, chain: str | None = None) -> int:
        """A chain's true height. Here and below, the chain is by default the only one, or `eth`."""
        return self._served.head(chain)

    def advance_blocks(
        self, count: int | None = None, *, chain: str | None = None, per_second: float | None = None
    ) -> int:
        """Adds blocks at once, and gives the new height. `per_second` sets a steady rate; 0 stops the chain.

        By default it adds one block, or with `per_second` none.
        """
        count = int(per_second is None) if count is None else count
        self._apply("advance", chain=chain, blocks=count, per_second=per_second)
        return self.head(chain)

    def reorg(self, depth: int, *, chain: str | None = None, blocks: int = 0) -> None:
        """Replaces the newest `depth` blocks with a branch that is `blocks` longer."""
        self._apply("reorg", chain=chain, depth=depth, blocks=blocks)

    def history(self, provider: str | None = None, **filters: Unpack[HistoryFilters]) -> list[dict[str, Any]]:
        """The rows of `GET /history`, oldest first."""
        query = {name: str(value) for name, value in filters.items() if value is not None}
        if "pool" in query:
            # A misspelt pool is an error, and not an empty history.
            self.urls(query["pool"])
        if provider is not None:
            self._set_fields(provider)
            query["pool"], query["pid"] = provider.split(":")
        return cast(list[dict[str, Any]], json.loads(self._served.history(list(query.items()))))

    def clear_history(self) -> None:
        self._apply("reset", history=True)

    def command(self, verb: str, /, **body: Any) -> dict[str, Any]:
        """One of a chain's own commands, such as `call`, with the body of its timeline step."""
        return self._apply("chain", verb=verb, body=body)

    @cached_property
    def nano(self) -> LiveSimulator:
        """The contracts of the only Hathor chain, behind the API of `chainsim.nano.Simulator`."""
        chains = [name for name, kind in self.chains.items() if kind == "hathor"]
        if not chains:
            raise WorldError("this world has no Hathor chain; give it one, as with pools={'hathor': 2}")
        if len(chains) > 1:
            raise WorldError("this world has several Hathor chains; use LiveSimulator(world, chain)")
        return LiveSimulator(self, chains[0])

    def _set_fields(self, provider: str) -> dict[str, Any]:
        return cast(dict[str, Any], json.loads(self._served.fields(provider, False)))

    def _apply(self, command: str, /, **body: Any) -> dict[str, Any]:
        reply, notes = self._served.apply(_encode({command: body}))
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return cast(dict[str, Any], json.loads(reply))


def _as_text(value: bytes | os.PathLike[str]) -> str:
    return value.hex() if isinstance(value, bytes) else os.fspath(value)


def _encode(value: object) -> str:
    return json.dumps(value, default=_as_text, allow_nan=False, ensure_ascii=False)
