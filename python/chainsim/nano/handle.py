"""A contract as an object, with one method for each of its blueprint's."""

from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

from chainsim._native import Field, Instance, Plan, Runtime
from chainsim.nano.actions import NCAction, NCFee
from chainsim.nano.blueprint import Role, role_of
from chainsim.nano.types import CallerId, ContractId


def instance_of(runtime: Runtime, contract_id: bytes, *, writable: bool = False) -> Any:
    """An instance of the contract's class whose fields are read straight from storage."""
    return runtime._class(runtime.get_blueprint_id(contract_id))(runtime._scope(contract_id, writable))


def stand_in(name: str, fields: list[tuple[str, Plan]], methods: list[tuple[str, str]]) -> type:
    """The class of a blueprint in Rust: its fields, and the kind of each method."""
    members: dict[str, object] = {field: Field(field, plan) for field, plan in fields}
    members |= {method: SimpleNamespace(__nano_role__=Role(kind)) for method, kind in methods}
    return type(name, (Instance,), {**members, "__slots__": ()})


class Contract:
    """Views take their arguments. Public methods also take `caller=`, and may take `actions=` and `fees=`."""

    __slots__ = ("_sim", "contract_id")

    def __init__(self, sim: Runtime, contract_id: ContractId) -> None:
        self._sim = sim
        self.contract_id = contract_id

    @property
    def fields(self) -> Any:
        """The contract's fields, read-only and always current."""
        return instance_of(self._sim, self.contract_id)

    def _blueprint(self) -> type:
        return self._sim._class(self._sim.get_blueprint_id(self.contract_id))

    def _send(
        self,
        name: str,
        /,
        *args: Any,
        caller: CallerId | str | None = None,
        actions: Sequence[NCAction] | None = None,
        fees: Sequence[NCFee] | None = None,
        **kwargs: Any,
    ) -> Any:
        if caller is None:
            raise TypeError(
                f'{self._blueprint().__name__}.{name}() is public, and needs a caller, as in caller="alice"'
            )
        return self._sim.call_public(
            self.contract_id, name, caller=caller, args=args, kwargs=kwargs, actions=actions, fees=fees
        )

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("__") or name in self.__slots__:
            raise AttributeError(name)
        role = role_of(getattr(self._blueprint(), name, None))
        if role is None:
            raise AttributeError(f"{self._blueprint().__name__} has no public or view method `{name}`")
        return (
            partial(self._sim.call_view, self.contract_id, name) if role.kind == "view" else partial(self._send, name)
        )

    def __dir__(self) -> list[str]:
        cls = self._blueprint()
        return ["contract_id", "fields", *(name for name in dir(cls) if role_of(getattr(cls, name, None)))]

    def __repr__(self) -> str:
        return f"<contract {self._sim._describe(self.contract_id)}>"
