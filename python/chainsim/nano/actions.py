"""Tokens and authorities that travel with a call."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from enum import Enum
from types import MappingProxyType
from typing import Any, ClassVar, TypeAlias

from chainsim.nano.errors import NCInvalidAction
from chainsim.nano.types import HTR, Frozen, TokenUid, set_field


class NCActionType(Enum):
    DEPOSIT = 1
    WITHDRAWAL = 2
    GRANT_AUTHORITY = 3
    ACQUIRE_AUTHORITY = 4

    def __str__(self) -> str:
        return self.name


class BaseAction(Frozen):
    __slots__ = ("token_uid",)
    token_uid: TokenUid
    type: ClassVar[NCActionType]
    name: ClassVar[str]
    _code: ClassVar[int]

    def __init_subclass__(cls, kind: NCActionType | None = None) -> None:
        if kind is not None:
            cls.type, cls.name, cls._code = kind, kind.name, kind.value

    def to_json(self) -> dict[str, Any]:
        fields = dict(zip(self._fields, self._values(), strict=True))
        return {"type": self.name.lower(), **fields, "token_uid": self.token_uid.hex()}


class BaseTokenAction(BaseAction):
    __slots__ = ("amount",)
    _fields = ("token_uid", "amount")
    amount: int

    def __init__(self, *, token_uid: bytes, amount: int) -> None:
        set_field(self, "token_uid", token_uid)
        set_field(self, "amount", amount)


class BaseAuthorityAction(BaseAction):
    __slots__ = ("mint", "melt")
    _fields = ("token_uid", "mint", "melt")
    mint: bool
    melt: bool

    def __init__(self, *, token_uid: bytes, mint: bool, melt: bool) -> None:
        if token_uid == HTR:
            raise NCInvalidAction(f"{self.name} action cannot be executed on HTR token")
        self.__setstate__((token_uid, mint, melt))


class NCDepositAction(BaseTokenAction, kind=NCActionType.DEPOSIT):
    __slots__ = ()


class NCWithdrawalAction(BaseTokenAction, kind=NCActionType.WITHDRAWAL):
    __slots__ = ()


class NCGrantAuthorityAction(BaseAuthorityAction, kind=NCActionType.GRANT_AUTHORITY):
    __slots__ = ()


class NCAcquireAuthorityAction(BaseAuthorityAction, kind=NCActionType.ACQUIRE_AUTHORITY):
    __slots__ = ()


NCAction: TypeAlias = NCDepositAction | NCWithdrawalAction | NCGrantAuthorityAction | NCAcquireAuthorityAction


class NCFee(Frozen):
    """What a caller burns to move fee tokens."""

    __slots__ = _fields = ("token_uid", "amount")
    token_uid: TokenUid
    amount: int

    def __init__(self, *, token_uid: bytes, amount: int) -> None:
        self.__setstate__((token_uid, amount))


def build_action(code: int, token: TokenUid, amount: int, mint: bool = False, melt: bool = False) -> NCAction:
    if code > 2:
        return (NCGrantAuthorityAction if code == 3 else NCAcquireAuthorityAction)(
            token_uid=token, mint=mint, melt=melt
        )
    return (NCDepositAction if code == 1 else NCWithdrawalAction)(token_uid=token, amount=amount)


def group_actions(actions: Iterable[NCAction]) -> Mapping[TokenUid, tuple[NCAction, ...]]:
    # As on the chain, indexing an absent token gives an empty tuple, and adds the key.
    groups: defaultdict[TokenUid, tuple[NCAction, ...]] = defaultdict(tuple)
    for action in actions:
        groups[action.token_uid] += (action,)
    return MappingProxyType(groups)
