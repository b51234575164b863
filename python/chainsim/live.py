"""A `Simulator` whose contracts live on a world's Hathor chain, where its providers serve them."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from chainsim import _native
from chainsim.nano.actions import NCAction, NCFee
from chainsim.nano.handle import Contract
from chainsim.nano.simulator import Simulator, Source
from chainsim.nano.types import Address, BlockData, BlueprintId, CallerId, ContractId, NCRawArgs, TokenUid, TokenVersion

if TYPE_CHECKING:
    from chainsim.world import World

Method = TypeVar("Method", bound=Callable[..., Any])


def _current(method: Method) -> Method:
    """The same method, on the chain's state as it is now."""

    @wraps(method)
    def synced(self: "LiveSimulator", /, *args: Any, **kwargs: Any) -> Any:
        self._bridge.sync(self)
        return method(self, *args, **kwargs)

    return cast(Method, synced)


class LiveSimulator(Simulator):
    """Each `create_contract` and `call_public` is a transaction, mined at once in a block of its own.

    It reads a copy of the chain's state. Each change is a command to the world, so a recording replays.
    """

    def __init__(self, world: "World", chain: str) -> None:
        self._ids = {}
        self._world, self._chain = world, chain
        self._bridge = _native.Bridge(world._served, chain)
        self._bridge.sync(self)

    call_view = _current(Simulator.call_view)
    contract_exists = _current(Simulator.contract_exists)
    get_all_balances = _current(Simulator.get_all_balances)
    get_all_contracts = _current(Simulator.get_all_contracts)
    get_all_tokens = _current(Simulator.get_all_tokens)
    get_balance = _current(Simulator.get_balance)
    get_blueprint_id = _current(Simulator.get_blueprint_id)
    get_events = _current(Simulator.get_events)
    get_logs = _current(Simulator.get_logs)

    def register_blueprint(self, blueprint: Source, blueprint_id: bytes | None = None) -> BlueprintId:
        """Also takes a name that `create` knows, such as `"counter"`."""
        is_name = isinstance(blueprint, str) and not blueprint.endswith(".py") and blueprint_id is None
        known = self._bridge.blueprint(str(blueprint)) if is_name else None
        return known or super().register_blueprint(blueprint, blueprint_id)

    def create_address(self, name: str) -> Address:
        address = super().create_address(name)
        if str(address) != name:
            self.label(address, name)
        return address

    def label(self, id: bytes, name: str) -> None:
        if self._bridge.label_of(id) != name:
            self._world.command("label", chain=self._chain, id=id, name=name)

    @_current
    def snapshot(self) -> _native.Snapshot:
        # The chain's state has no clock of its own, so it takes that of the newest block.
        own, head = super().block, self.block
        super()._move_to(max(head.timestamp, own.timestamp), max(head.height - own.height, 1))
        return super().snapshot()

    def get_contract(self, contract_id: ContractId | str) -> Contract:
        """Also takes the name that a scenario gave the contract."""
        return super().get_contract(self._bridge.contract(contract_id) if isinstance(contract_id, str) else contract_id)

    def call_public(
        self,
        contract_id: bytes,
        method_name: str,
        *,
        caller: CallerId | str,
        args: Sequence[Any] | NCRawArgs = (),
        kwargs: dict[str, Any] | None = None,
        actions: Sequence[NCAction] | None = None,
        fees: Sequence[NCFee] | None = None,
    ) -> Any:
        return self._bridge.send(self, contract_id, method_name, caller, args, kwargs, actions, fees)

    @_current
    def restore(self, snapshot: _native.Snapshot) -> None:
        """Makes another simulator's contracts the ones that the chain began with. No call may have been sent yet."""
        super().restore(snapshot)
        saved = super().block.timestamp
        self._world.command("restore", chain=self._chain, snapshot=snapshot._text())
        if saved > self.timestamp:
            self.set_time(saved)

    @property
    def block(self) -> BlockData:
        """The chain's newest block."""
        return self._bridge.head()

    @_current
    def _register(self, compiled: _native.Compiled, id: bytes | None, replace: bool = False) -> BlueprintId:
        from chainsim.nano import loader

        registered = super()._register(compiled, id, replace)
        self._bridge.register(registered, compiled, loader.file_of(self._class(registered)))
        return registered

    def _scope(self, contract: bytes, writable: bool, refresh: Callable[[], object] | None = None) -> _native.Scope:
        return super()._scope(contract, writable, partial(self._bridge.sync, self))

    def _create(
        self,
        blueprint: bytes,
        caller: CallerId | str,
        args: Sequence[Any] | NCRawArgs,
        kwargs: dict[str, Any] | None,
        actions: Sequence[NCAction] | None,
        fees: Sequence[NCFee] | None,
    ) -> ContractId:
        return cast(ContractId, self._bridge.send(self, blueprint, None, caller, args, kwargs, actions, fees))

    @_current
    def _create_token(self, name: str, symbol: str, version: int) -> TokenUid:
        uid = super()._create_token(name, symbol, version)
        kind = TokenVersion(version).name.lower()
        self._world.command("token", chain=self._chain, name=name, symbol=symbol, version=kind)
        return uid

    def _move_to(self, timestamp: int, blocks: int) -> None:
        if self._world.clock != "manual":
            raise RuntimeError("the wall clock cannot be moved: start the world with clock='manual'")
        wanted = self.block_height + blocks
        # Blocks that are added at once lie a second apart, and the last is to be at the time that was asked for.
        self._world.advance_time(max(timestamp - max(blocks - 1, 0) - self._world.timestamp, 0))
        self._world.advance_blocks(max(wanted - self.block_height, 0), chain=self._chain)
        self._world.advance_time(max(timestamp - self._world.timestamp, 0))
