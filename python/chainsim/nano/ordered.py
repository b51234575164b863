"""Sets and hashes that do not depend on `PYTHONHASHSEED`. Blueprints get these in place of the builtins."""

from collections.abc import Callable, Iterable, Iterator, KeysView, MappingView
from collections.abc import Set as AbstractSet
from typing import Any

from chainsim._native import burn


def _rank(member: object) -> tuple[int, Any]:
    if isinstance(member, tuple | frozenset):
        return (4 if isinstance(member, tuple) else 5), [_rank(item) for item in member]
    for rank, kind in enumerate((int, str, bytes)):
        if isinstance(member, kind):
            return rank, member
    return 3, repr(member)


def _order(members: Iterable[Any]) -> Any:
    """The sort key. Members of one plain type need none."""
    kinds = set(map(type, members))
    return None if len(kinds) == 1 and issubclass(kinds.pop(), int | str | bytes) else _rank


def _in_order(members: Iterable[Any]) -> Iterator[Any]:
    items = list(members)
    burn(len(items) // 4)
    return iter(sorted(items, key=_order(items)))


class Set(set[Any]):
    """A set that iterates in sorted order."""

    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        return _in_order(set.__iter__(self))

    def pop(self) -> Any:
        if not self:
            raise KeyError("pop from an empty set")
        first = min(set.__iter__(self), key=_order(set.__iter__(self)))
        self.remove(first)
        return first

    def __repr__(self) -> str:
        return f"{{{', '.join(map(repr, self))}}}" if self else "set()"


class FrozenSet(frozenset[Any]):
    """A frozenset that iterates in sorted order."""

    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        return _in_order(frozenset.__iter__(self))

    def __repr__(self) -> str:
        return f"frozenset({{{', '.join(map(repr, self))}}})" if self else "frozenset()"


def _keeping(kind: type, operation: Callable[..., Any]) -> Callable[..., Any]:
    def method(*args: Any) -> Any:
        result = operation(*args)
        return result if result is NotImplemented else kind(result)

    return method


# The builtin operations give a plain set, even for a subclass.
for _kind, _base in ((Set, set), (FrozenSet, frozenset)):
    _operators = [f"__{side}{name}__" for name in ("and", "or", "sub", "xor") for side in ("", "r")]
    for _name in ("copy", "difference", "intersection", "symmetric_difference", "union", *_operators):
        setattr(_kind, _name, _keeping(_kind, getattr(_base, _name)))


class View(MappingView, AbstractSet[Any]):
    """A dict's keys or items, whose set operations give a `Set`."""

    _mapping: KeysView[Any]

    def __init__(self, view: Any) -> None:
        self._mapping = view

    @classmethod
    def _from_iterable(cls, members: Iterable[Any]) -> Set:
        return Set(members)

    def __contains__(self, member: object) -> bool:
        return member in self._mapping

    def __iter__(self) -> Iterator[Any]:
        return iter(self._mapping)

    def __reversed__(self) -> Iterator[Any]:
        return iter(list(self._mapping)[::-1])

    def __repr__(self) -> str:
        return repr(self._mapping)


def view(value: object) -> object:
    return View(value) if isinstance(value, MappingView) and isinstance(value, AbstractSet) else value


def stable_hash(value: object) -> int:
    """`hash`, the same in every process."""
    import zlib

    if isinstance(value, str | bytes):
        return zlib.crc32(value.encode(errors="surrogatepass") if isinstance(value, str) else value)
    if isinstance(value, tuple | frozenset):
        return hash(tuple(map(stable_hash, value)))
    return 0 if value is None else hash(value)
