"""Stand-ins for the builtins that can work without end inside a single call."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

from chainsim._native import burn, operate
from chainsim.nano import ordered

_CHUNK = 64


class _RangeType(type):
    def __instancecheck__(cls, value: object) -> bool:
        return type(value) in (range, cls)


class Range(metaclass=_RangeType):
    """A range that burns fuel as it is consumed. A short one is a plain range."""

    __slots__ = ("_range",)
    _range: range

    def __new__(cls, *args: int) -> Any:
        plain = range(*args)
        if not plain[_CHUNK:]:
            return plain
        metered = super().__new__(cls)
        metered._range = plain
        return metered

    def _chunks(self) -> Iterator[range]:
        rest = self._range
        while rest:
            burn(_CHUNK)
            yield rest[:_CHUNK]
            rest = rest[_CHUNK:]

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(self._chunks())

    def __reversed__(self) -> Iterator[int]:
        backwards: Range = self[::-1]
        return iter(backwards)

    def __getitem__(self, index: Any) -> Any:
        item = self._range[index]
        return Range(item.start, item.stop, item.step) if isinstance(item, range) else item

    def __len__(self) -> int:
        return len(self._range)

    def __bool__(self) -> bool:
        return True

    def __contains__(self, value: object) -> bool:
        return isinstance(value, int) and int(value) in self._range

    def __eq__(self, other: object) -> bool:
        return self._range == getattr(other, "_range", other)

    def __hash__(self) -> int:
        return hash(self._range)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._range, name)

    def __repr__(self) -> str:
        return repr(self._range)


Sequence.register(Range)


def _iter(source: Any, *sentinel: object) -> Any:
    def step() -> object:
        burn(1)
        return source()

    return iter(step, *sentinel) if sentinel else iter(source)


def _pow(base: Any, exp: Any, mod: Any = None) -> Any:
    if mod is None:
        return operate("**", base, exp)
    if isinstance(exp, int) and isinstance(mod, int):
        # A product of the modulus's size for each bit of the exponent, or all of an inverse's.
        burn(min((mod.bit_length() // 512) ** 2 * max(exp.bit_length(), 64), 1 << 62))
        base = operate("%", base, mod) if mod else base
    return pow(base, exp, mod)


def _divmod(dividend: Any, divisor: Any, /) -> Any:
    return operate("//", dividend, divisor), operate("%", dividend, divisor)


REPLACED: dict[str, Callable[..., Any]] = {
    "divmod": _divmod,
    "frozenset": ordered.FrozenSet,
    "hash": ordered.stable_hash,
    "iter": _iter,
    "pow": _pow,
    "range": Range,
    "set": ordered.Set,
}


def alias(name: str) -> str:
    """The name that rewritten code uses. No blueprint file can spell it."""
    return f"__nano_{name}__"


HELPERS = {
    alias(name): helper for name, helper in {**REPLACED, "burn": burn, "operate": operate, "view": ordered.view}.items()
}
