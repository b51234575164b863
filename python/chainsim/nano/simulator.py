"""The simulator that tests drive. Calls, balances, events and snapshots are its native base's."""

import os
from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from chainsim._native import Runtime
from chainsim.nano.actions import (
    NCAcquireAuthorityAction,
    NCAction,
    NCDepositAction,
    NCFee,
    NCGrantAuthorityAction,
    NCWithdrawalAction,
)
from chainsim.nano.blueprint import Blueprint
from chainsim.nano.handle import Contract
from chainsim.nano.types import BlueprintId, CallerId, ContractId, NCRawArgs, TokenUid, TokenVersion

if TYPE_CHECKING:
    from datetime import datetime, timedelta

DEFAULT_FUEL = 1_000_000

Source: TypeAlias = type[Blueprint] | str | os.PathLike[str]
"""A blueprint's class, or the path of its file."""


def load_blueprint(path: str | os.PathLike[str]) -> ModuleType:
    """Loads a blueprint file under the chain's language rules, and gives its classes and exceptions."""
    from chainsim.nano import loader

    return loader.load_file(path)


def _seconds(time: "float | timedelta | datetime") -> int:
    """A length of time, or a Unix time."""
    if getattr(time, "tzinfo", True) is None:
        raise ValueError(f"{time} has no time zone, and would differ between machines")
    convert = getattr(time, "total_seconds", None) or getattr(time, "timestamp", None)
    seconds = convert() if convert else time
    if not isinstance(seconds, int | float):
        raise TypeError(f"a time is a number of seconds, a timedelta or a datetime, not {time!r}")
    if seconds % 1:
        raise ValueError(f"a block's time is in whole seconds, not {seconds}")
    return int(seconds)


class Simulator(Runtime):
    """A chain in memory. Time and blocks move only when told, and a failed call changes nothing."""

    def __new__(cls, *args: Any, fuel: int | None = DEFAULT_FUEL, **kwargs: Any) -> Self:
        return super().__new__(cls, fuel=fuel)

    def __init__(
        self, *, seed: bytes = b"", timestamp: "int | datetime | None" = None, fuel: int | None = DEFAULT_FUEL
    ) -> None:
        """`fuel` bounds the work of each transaction or view; `None` lifts the bound."""
        self._ids: dict[type, BlueprintId] = {}
        self._set_seed(seed)
        if timestamp is not None:
            self._move_to(_seconds(timestamp), 0)

    def register_blueprint(self, blueprint: Source, blueprint_id: bytes | None = None) -> BlueprintId:
        """The id is the SHA-256 of the class name, unless given. Other code under a taken id is refused."""
        # Not at the top: `ast` and `inspect` would triple the time that importing the package takes.
        from chainsim.nano import compiler, loader

        if blueprint_id is not None and len(blueprint_id) != 32:
            raise ValueError(f"a blueprint id has 32 bytes, got {len(blueprint_id)}")
        cls = loader.exported(loader.load_file(blueprint)) if isinstance(blueprint, str | os.PathLike) else blueprint
        if isinstance(cls, type):
            loader.check_origin(cls)
        registered = self._register(compiler.compile_class(cls), blueprint_id or self._ids.get(cls))
        self._ids.setdefault(cls, registered)
        return registered

    def create_contract(
        self,
        blueprint: Source | bytes,
        *,
        caller: CallerId | str,
        args: Sequence[Any] | NCRawArgs = (),
        kwargs: dict[str, Any] | None = None,
        actions: Sequence[NCAction] | None = None,
        fees: Sequence[NCFee] | None = None,
    ) -> ContractId:
        """Runs `initialize` for a new contract. A class or a path is registered first."""
        blueprint_id = blueprint if isinstance(blueprint, bytes) else self.register_blueprint(blueprint)
        return self._create(blueprint_id, caller, args, kwargs, actions, fees)

    def deploy(
        self,
        blueprint: Source | bytes,
        /,
        *args: Any,
        caller: CallerId | str,
        actions: Sequence[NCAction] | None = None,
        fees: Sequence[NCFee] | None = None,
        **kwargs: Any,
    ) -> Contract:
        """Like `create_contract`, but takes the arguments directly and gives a handle."""
        created = self.create_contract(blueprint, caller=caller, args=args, kwargs=kwargs, actions=actions, fees=fees)
        return Contract(self, created)

    def get_contract(self, contract_id: ContractId) -> Contract:
        self.get_blueprint_id(contract_id)
        return Contract(self, contract_id)

    def create_token(self, name: str, symbol: str, version: TokenVersion = TokenVersion.DEPOSIT) -> TokenUid:
        """Makes a token known, as if a wallet had created it. Any caller can then deposit it."""
        return self._create_token(name, symbol, version)

    @property
    def timestamp(self) -> int:
        return self.block.timestamp

    @property
    def block_height(self) -> int:
        return self.block.height

    def advance_time(self, seconds: "int | timedelta") -> None:
        """Starts one new block, `seconds` later."""
        self.advance_blocks(1, seconds_each=seconds)

    def advance_blocks(self, count: int = 1, *, seconds_each: "int | timedelta" = 30) -> None:
        seconds_each = _seconds(seconds_each)
        if count < 0 or seconds_each < 0:
            raise ValueError("time and blocks only move forward; restore a snapshot to go back")
        self._move_to(self.timestamp + count * seconds_each, count)

    def set_time(self, timestamp: "int | datetime") -> None:
        """Starts one new block at `timestamp`."""
        self.advance_time(_seconds(timestamp) - self.timestamp)

    @staticmethod
    def deposit(token: bytes, amount: int) -> NCDepositAction:
        return NCDepositAction(token_uid=token, amount=amount)

    @staticmethod
    def withdrawal(token: bytes, amount: int) -> NCWithdrawalAction:
        return NCWithdrawalAction(token_uid=token, amount=amount)

    @staticmethod
    def grant_authority(token: bytes, mint: bool = False, melt: bool = False) -> NCGrantAuthorityAction:
        return NCGrantAuthorityAction(token_uid=token, mint=mint, melt=melt)

    @staticmethod
    def acquire_authority(token: bytes, mint: bool = False, melt: bool = False) -> NCAcquireAuthorityAction:
        return NCAcquireAuthorityAction(token_uid=token, mint=mint, melt=melt)


class SimulatorBuilder:
    """A shared set-up. Each `build` gives a new, independent simulator."""

    def __init__(self) -> None:
        self._options: dict[str, Any] = {}
        self._blueprints: list[tuple[Source, bytes | None]] = []

    def register_blueprint(self, blueprint: Source, blueprint_id: bytes | None = None) -> Self:
        from chainsim.nano import loader

        blueprint = loader.locate(blueprint) if isinstance(blueprint, str | os.PathLike) else blueprint
        self._blueprints.append((blueprint, blueprint_id))
        return self

    def with_seed(self, seed: bytes) -> Self:
        self._options["seed"] = seed
        return self

    def with_timestamp(self, timestamp: "int | datetime") -> Self:
        self._options["timestamp"] = timestamp
        return self

    def with_fuel(self, fuel: int | None) -> Self:
        self._options["fuel"] = fuel
        return self

    def build(self) -> Simulator:
        sim = Simulator(**self._options)
        for blueprint, blueprint_id in self._blueprints:
            sim.register_blueprint(blueprint, blueprint_id)
        return sim
