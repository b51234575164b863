"""Draws callers, arguments and actions from a blueprint's signatures, and writes them back as source."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

from hypothesis import strategies as st

from chainsim.nano.actions import BaseAuthorityAction, BaseTokenAction, NCAction, NCActionType, NCFee, build_action
from chainsim.nano.handle import Contract
from chainsim.nano.plans import shape
from chainsim.nano.signatures import SignedData, output_script
from chainsim.nano.simulator import Simulator
from chainsim.nano.types import HTR, Address, ContractId, TokenVersion

Draws: TypeAlias = st.SearchStrategy[Any]

# Mostly small, so that separate calls often meet on the same number.
_AMOUNTS = st.integers(1, 4) | st.integers(1, 200) | st.integers(1, 10**12)
_NUMBERS = st.integers(0, 4) | _AMOUNTS | st.integers(0, 2**200)


class Cast:
    """The addresses, tokens and contracts that a search draws from."""

    def __init__(self, sim: Simulator, callers: Sequence[str]) -> None:
        self._sim, self._callers = sim, list(callers)
        self._tokens = [HTR, *sim.get_all_tokens()]
        self._spellings: dict[bytes, str] = {
            sim.create_address(name): f"sim.create_address({name!r})" for name in callers
        }
        self._addresses = list(self._spellings)
        self.imports = {"Simulator"}
        """The names that the source written so far uses."""

    def name_contracts(self, contracts: Mapping[str, Contract]) -> None:
        self._spellings |= {contract.contract_id: f"{name}.contract_id" for name, contract in contracts.items()}

    def values(self, annotation: Any) -> Draws:
        name, inner = shape(annotation)
        parts, contracts = [self.values(part) for part in inner], self._sim.get_all_contracts()
        match name:
            case "tuple" | "record":
                return st.tuples(*parts)
            case "repeated" | "list" | "set" | "frozenset":
                return st.lists(parts[0], max_size=4)
            case "dict":
                keys = parts[0].map(_hashable)
                return st.dictionaries(keys, parts[1], max_size=4)
            case "Optional":
                return st.none() | parts[0]
            case "SignedData":
                return parts[0].map(lambda data: SignedData(data, b""))
        now = self._sim.timestamp
        scalars: dict[str, Draws] = {
            "None": st.none(),
            "bool": st.booleans(),
            "int": _NUMBERS | st.integers(-200, -1) | st.integers(now, now + 10**7),
            "Amount": _NUMBERS,
            "Timestamp": st.integers(now, min(now + 10**8, 2**32 - 1)) | st.integers(0, 2**32 - 1),
            "str": st.sampled_from(["a", "b", ""]) | st.text(max_size=8),
            "bytes": st.sampled_from([b"a", b"b", b""]) | st.binary(max_size=32),
            "Address": st.sampled_from(self._addresses),
            "CallerId": st.sampled_from(self._addresses + list(contracts)),
            "TxOutputScript": st.sampled_from(self._addresses).map(output_script),
            "TokenUid": st.sampled_from(self._tokens),
            "BlueprintId": st.sampled_from([self._sim.get_blueprint_id(contract) for contract in contracts]),
        }
        return scalars[name] if name in scalars else st.sampled_from(contracts)

    def calls(self, params: Sequence[tuple[Any, Draws | None]], allowed: Collection[NCActionType]) -> Draws:
        """Callers, arguments, actions and fees. Each parameter is its annotation, and what to draw in its place."""
        free = [self.values(annotation) if given is None else given for annotation, given in params]
        is_amount = [given is None and shape(annotation)[0] in ("int", "Amount") for annotation, given in params]
        kinds = sorted(kind.value for kind in allowed)
        one = st.builds(
            _action, st.sampled_from(kinds or [0]), st.sampled_from(self._tokens), _AMOUNTS, st.integers(1, 3)
        )
        some = st.tuples(one) | st.lists(one, max_size=3, unique_by=lambda action: action.token_uid)
        callers = st.sampled_from(self._callers)

        @st.composite
        def call(draw: st.DrawFn) -> tuple[Any, ...]:
            actions = list(draw(some)) if kinds else []
            moved = [action for action in actions if isinstance(action, BaseTokenAction)]
            # A method often demands that an argument equal the amount of an action.
            amounts = st.sampled_from([action.amount for action in moved]) if moved else st.nothing()
            args = tuple(draw(amounts | each if tied else each) for each, tied in zip(free, is_amount, strict=True))
            due = sum(self._is_fee_token(action.token_uid) for action in moved)
            return draw(callers), args, actions, [NCFee(token_uid=HTR, amount=due)] if due else []

        return call()

    def _is_fee_token(self, uid: bytes) -> bool:
        token = self._sim._token(uid)
        return token is not None and token[2] == TokenVersion.FEE

    def spell_call(self, caller: str, args: Sequence[Any], actions: list[NCAction], fees: list[NCFee]) -> str:
        attached = [f"{name}={self._spell(items)}" for name, items in (("actions", actions), ("fees", fees)) if items]
        return ", ".join([*map(self._spell, args), f"caller={caller!r}", *attached])

    def _use(self, name: str) -> str:
        self.imports.add(name)
        return name

    def _spell(self, value: Any) -> str:
        match value:
            case bytes() if value in self._spellings:
                return self._spellings[value]
            case bytes() if value is HTR:
                return self._use("HTR")
            case Address() | ContractId():
                return f"{self._use(type(value).__name__)}.fromhex({value.hex()!r})"
            case bytes() if len(value) >= 20:
                return f"bytes.fromhex({value.hex()!r})"
            case BaseTokenAction():
                return f"sim.{value.name.lower()}({self._spell(value.token_uid)}, {value.amount})"
            case BaseAuthorityAction():
                return f"sim.{value.name.lower()}({self._spell(value.token_uid)}, mint={value.mint}, melt={value.melt})"
            case NCFee():
                return f"{self._use('NCFee')}(token_uid={self._spell(value.token_uid)}, amount={value.amount})"
            case SignedData():
                return f"{self._use('SignedData')}({self._spell(value.data)}, {value.script_input!r})"
            case list():
                return f"[{', '.join(map(self._spell, value))}]"
            case tuple():
                return f"({', '.join(map(self._spell, value))}{',' * (len(value) == 1)})"
            case dict():
                return f"{{{', '.join(f'{self._spell(key)}: {self._spell(item)}' for key, item in value.items())}}}"
        return repr(value)


def _action(code: int, token: Any, amount: int, authorities: int) -> NCAction:
    # HTR has no authorities, so the same draw moves it in the same direction.
    return build_action(
        code - 2 if code > 2 and token == HTR else code, token, amount, authorities != 2, authorities > 1
    )


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value
