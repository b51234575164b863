"""The plain types that blueprints and tests share."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple, NoReturn, Self, TypeAlias

from chainsim import _native
from chainsim.nano.errors import NCFail, NCSerializationError


class Address(bytes):
    __slots__ = ()

    @classmethod
    def from_str(cls, encoded_address: str) -> Self:
        return cls(_native.address_from_base58(encoded_address))

    def __str__(self) -> str:
        return _native.address_to_base58(self)

    def __repr__(self) -> str:
        return f"Address.from_str({str(self)!r})"


class VertexId(bytes):
    __slots__ = ()


class BlueprintId(VertexId):
    __slots__ = ()


class ContractId(VertexId):
    __slots__ = ()


class TokenUid(bytes):
    __slots__ = ()


class TxOutputScript(bytes):
    __slots__ = ()


class Amount(int):
    __slots__ = ()


class Timestamp(int):
    __slots__ = ()


CallerId: TypeAlias = Address | ContractId

HATHOR_TOKEN_UID = b"\x00"
HTR = TokenUid(HATHOR_TOKEN_UID)


class TokenVersion(IntEnum):
    NATIVE = 0
    DEPOSIT = 1
    FEE = 2


class Balance(NamedTuple):
    value: int
    can_mint: bool
    can_melt: bool


class BlockData(NamedTuple):
    hash: VertexId
    timestamp: int
    height: int


class VertexData(NamedTuple):
    """The calling transaction. Only its hash is simulated."""

    hash: bytes
    version: int = 1
    nonce: int = 0
    signal_bits: int = 0
    work: int = 1
    inputs: tuple[Any, ...] = ()
    outputs: tuple[Any, ...] = ()
    tokens: tuple[TokenUid, ...] = ()
    parents: tuple[VertexId, ...] = ()
    headers: tuple[Any, ...] = ()


class NanoSettings(NamedTuple):
    fee_per_output: int = 1


class Frozen:
    """A frozen dataclass, without the time that importing `dataclasses` takes."""

    __slots__ = ()
    __match_args__: tuple[str, ...] = ()
    _fields: tuple[str, ...] = ()

    def _values(self) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in self._fields)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"cannot assign to field {name!r}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in self._fields)})"

    def __getstate__(self) -> tuple[object, ...]:
        return self._values()

    def __setstate__(self, values: tuple[object, ...]) -> None:
        for name, value in zip(self._fields, values, strict=True):
            set_field(self, name, value)


set_field: Callable[[object, str, object], None] = object.__setattr__


class NCParsedArgs(Frozen):
    """What a fallback gets from a contract."""

    __slots__ = __match_args__ = _fields = ("args", "kwargs")
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.__setstate__((args, kwargs))


class NCRawArgs(Frozen):
    """What a fallback gets from a transaction: a count, then the encoded values."""

    __slots__ = __match_args__ = _fields = ("args_bytes",)
    args_bytes: bytes

    def __init__(self, args_bytes: bytes) -> None:
        self.__setstate__((args_bytes,))

    @classmethod
    def encode(cls, arg_types: tuple[Any, ...], args: tuple[Any, ...]) -> Self:
        from chainsim.nano.plans import plan

        values = [plan(annotation).encode(arg) for annotation, arg in zip(arg_types, args, strict=True)]
        return cls(b"".join([plan(Amount).encode(len(args)), *values]))

    def try_parse_as(self, arg_types: tuple[Any, ...]) -> tuple[Any, ...] | None:
        from chainsim.nano.plans import plan

        try:
            plans = [plan(annotation) for annotation in arg_types]
        except TypeError:
            return None
        try:
            return _native.Plan.decode_args(plans, self.args_bytes)
        except NCSerializationError:
            return None
        except (TypeError, ValueError) as error:
            # As on the chain, a wrong count or bytes left over fail the call.
            raise NCFail(str(error)) from error

    def __str__(self) -> str:
        return self.args_bytes.hex()


NCArgs: TypeAlias = NCRawArgs | NCParsedArgs
