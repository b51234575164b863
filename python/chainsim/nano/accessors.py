"""How a contract calls other contracts and blueprints."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeAlias

from chainsim._native import Scope
from chainsim.nano.actions import NCAction, NCFee
from chainsim.nano.errors import NCFail
from chainsim.nano.types import Amount, BlueprintId, ContractId, NCArgs, NCRawArgs, TokenUid

Attached: TypeAlias = tuple[Sequence[NCAction], Sequence[NCFee] | None, bool]
"""Actions, fees, and whether a fallback is forbidden. A view has `None` in its place."""

Send: TypeAlias = Callable[[str, Any, dict[str, Any], Attached | None], Any]


def _used(what: str) -> NCFail:
    return NCFail(f"{what} was already used: it carries its actions once, so make another to call again")


class MethodAccessor:
    __slots__ = ("_send", "_name", "_attached", "_spent")

    def __init__(self, send: Send, name: str, attached: Attached | None) -> None:
        self._send, self._name, self._attached, self._spent = send, name, attached, False

    def _spend(self) -> None:
        if self._spent:
            raise _used(f"accessor for public method `{self._name}`")
        self._spent = self._attached is not None

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        self._spend()
        return self._send(self._name, args, kwargs, self._attached)

    __call__ = call

    def call_with_nc_args(self, nc_args: NCArgs) -> Any:
        self._spend()
        args, kwargs = (nc_args, {}) if isinstance(nc_args, NCRawArgs) else (nc_args.args, nc_args.kwargs)
        return self._send(self._name, args, kwargs, self._attached)


class PreparedCall:
    """Each attribute is a method of the other side."""

    __slots__ = ("__send", "__attached", "__spent")

    def __init__(self, send: Send, attached: Attached | None) -> None:
        self.__send, self.__attached, self.__spent = send, attached, False

    def __getattr__(self, name: str) -> MethodAccessor:
        if self.__spent:
            raise _used("prepared public method")
        self.__spent = self.__attached is not None
        return MethodAccessor(self.__send, name, self.__attached)


class _Accessor:
    __slots__ = ()

    def _send(self, name: str, args: Any, kwargs: dict[str, Any], attached: Attached | None) -> Any:
        raise NotImplementedError

    def view(self) -> Any:
        return PreparedCall(self._send, None)

    def public(self, *actions: NCAction, fees: Sequence[NCFee] | None = None, forbid_fallback: bool = False) -> Any:
        return PreparedCall(self._send, (actions, fees, bool(forbid_fallback)))

    def get_view_method(self, method_name: str) -> MethodAccessor:
        return MethodAccessor(self._send, method_name, None)

    def get_public_method(
        self, method_name: str, *actions: NCAction, fees: Sequence[NCFee] | None = None, forbid_fallback: bool = False
    ) -> MethodAccessor:
        return MethodAccessor(self._send, method_name, (actions, fees, bool(forbid_fallback)))


class ContractAccessor(_Accessor):
    __slots__ = ("_scope", "_id", "_expected")

    def __init__(self, scope: Scope, contract_id: ContractId, expected: Collection[BlueprintId] | None) -> None:
        self._scope, self._id, self._expected = scope, contract_id, expected

    def _send(self, name: str, args: Any, kwargs: dict[str, Any], attached: Attached | None) -> Any:
        if self._expected is not None and (actual := self.get_blueprint_id()) not in self._expected:
            expected = tuple(sorted(blueprint.hex() for blueprint in self._expected))
            raise NCFail(
                f"expected blueprint to be one of `{expected}`, got `{actual.hex()}` for contract `{self._id.hex()}`"
            )
        return self._scope.call(self._id, False, name, args, kwargs, attached)

    def get_contract_id(self) -> ContractId:
        return self._id

    def get_blueprint_id(self) -> BlueprintId:
        return self._scope.blueprint_of(self._id)

    def get_current_balance(self, token_uid: TokenUid | None = None) -> Amount:
        return Amount(self._scope.balance(token_uid, self._id).value)

    def can_mint(self, token_uid: TokenUid) -> bool:
        return self._scope.balance(token_uid, self._id).can_mint

    def can_melt(self, token_uid: TokenUid) -> bool:
        return self._scope.balance(token_uid, self._id).can_melt


class ProxyAccessor(_Accessor):
    """Runs another blueprint's code on this contract's storage."""

    __slots__ = ("_scope", "_id")

    def __init__(self, scope: Scope, blueprint_id: BlueprintId) -> None:
        self._scope, self._id = scope, blueprint_id

    def _send(self, name: str, args: Any, kwargs: dict[str, Any], attached: Attached | None) -> Any:
        return self._scope.call(self._id, True, name, args, kwargs, attached)

    def get_blueprint_id(self) -> BlueprintId:
        return self._id


class NewContract:
    __slots__ = ("_scope", "_blueprint", "_salt", "_attached", "_spent")

    def __init__(self, scope: Scope, blueprint_id: BlueprintId, salt: bytes, attached: Attached) -> None:
        self._scope, self._blueprint, self._salt, self._attached = scope, blueprint_id, salt, attached
        self._spent = False

    def initialize(self, /, *args: Any, **kwargs: Any) -> tuple[ContractId, Any]:
        """Creates the contract, and gives its id and what `initialize` returned."""
        if self._spent:
            raise _used("accessor for initialize method")
        self._spent = True
        return self._scope.create_contract(self._blueprint, self._salt, args, kwargs, self._attached)
