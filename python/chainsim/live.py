"""A `Simulator` whose contracts live on a world's Hathor chain, where its providers serve them."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from chainsim import _native
from chainsim.nano.actions import NCAction, NCFee
from chainsim.nano.handle import Contract
from chainsim.nano.simulator import Simulator
from chainsim.nano.types import BlockData, BlueprintId, CallerId, ContractId, NCRawArgs, TokenUid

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
    """Each `create_contract` and `call_public` is a transaction, mined at once in a block of its own."""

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

    def restore(self, snapshot: _native.Snapshot) -> None:
        """Makes another simulator's contracts the ones that the chain began with. No call may have been sent yet."""
        self._bridge.start_from(self, snapshot)
        if (saved := super().block.timestamp) > self.timestamp:
            self.set_time(saved)

    @property
    def block(self) -> BlockData:
        """The chain's newest block."""
        return self._bridge.head()

    def _register(self, compiled: _native.Compiled, id: bytes | None, replace: bool = False) -> BlueprintId:
        registered = super()._register(compiled, id, replace)
        self._bridge.sync(self)
        return registered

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

    def _create_token(self, name: str, symbol: str, version: int) -> TokenUid:
        return self._bridge.create_token(name, symbol, version)

    def _move_to(self, timestamp: int, blocks: int) -> None:
        if self._world.clock != "manual":
            raise RuntimeError("the wall clock cannot be moved: start the world with clock='manual'")
        wanted = self.block_height + blocks
        # Blocks that are added at once lie a second apart, and the last is to be at the time that was asked for.
        self._world.advance_time(max(timestamp - max(blocks - 1, 0) - self._world.timestamp, 0))
        self._world.advance_blocks(max(wanted - self.block_height, 0), chain=self._chain)
        self._world.advance_time(max(timestamp - self._world.timestamp, 0))
