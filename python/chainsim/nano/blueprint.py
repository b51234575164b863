"""The base class and the decorators, with the rules that the chain holds them to."""

import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar, overload

from chainsim._native import Context, Field, Instance
from chainsim.nano.actions import NCActionType
from chainsim.nano.errors import BlueprintSyntaxError
from chainsim.nano.plans import display, plan
from chainsim.nano.types import NCArgs

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)


class Role(NamedTuple):
    """What a decorator says of a method."""

    kind: str
    actions: frozenset[NCActionType] = frozenset()
    reentrant: bool = False


def role_of(method: object) -> Role | None:
    return getattr(method, "__nano_role__", None)


def parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    return function.__code__.co_varnames[: function.__code__.co_argcount]


def _fault(function: Callable[..., Any], kind: str) -> str | None:
    name, params, annotations = function.__name__, parameters(function), function.__annotations__
    if role_of(function):
        return "method must be annotated with at most one method type"
    if kind == "fallback" and name != "fallback":
        return "@fallback method must be called `fallback`"
    if (kind, name) in {("public", "fallback"), ("view", "fallback"), ("view", "initialize")}:
        return f"`{name}` method cannot be annotated with @{kind}"
    if params[:1] != ("self",) or "self" in annotations:
        return f"@{kind} method must start with an untyped `self` argument"
    if "return" not in annotations:
        return "missing return type on method"
    if untyped := [param for param in params[1:] if param not in annotations]:
        return f"argument `{untyped[0]}` must be typed"
    types = [annotations[param] for param in params[1:]]
    if kind == "view":
        return "@view method cannot have arg with type `Context`" if Context in types else None
    if types[:1] != [Context]:
        hint = ", not a string annotation" if types and isinstance(types[0], str) else ""
        return f"@{kind} method must take `ctx: Context` after `self`{hint}"
    if kind == "fallback" and types[1:3] != [str, NCArgs]:
        return "@fallback method must have these args: `ctx: Context, method_name: str, nc_args: NCArgs`"
    return None


def _mark(function: F, role: Role) -> F:
    if fault := _fault(function, role.kind):
        raise BlueprintSyntaxError(f"{fault}: `{function.__name__}()`")
    function.__nano_role__ = role  # type: ignore[attr-defined]
    return function


class _Decorator:
    """`@public` or `@fallback`. Every action, and reentrancy, is forbidden unless allowed."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    @overload
    def __call__(self, function: F, /) -> F: ...

    @overload
    def __call__(
        self,
        /,
        *,
        allow_deposit: bool | None = None,
        allow_withdrawal: bool | None = None,
        allow_grant_authority: bool | None = None,
        allow_acquire_authority: bool | None = None,
        allow_actions: Iterable[NCActionType] | None = None,
        allow_reentrancy: bool = False,
    ) -> Callable[[F], F]: ...

    def __call__(
        self,
        function: Any = None,
        /,
        *,
        allow_deposit: bool | None = None,
        allow_withdrawal: bool | None = None,
        allow_grant_authority: bool | None = None,
        allow_acquire_authority: bool | None = None,
        allow_actions: Iterable[NCActionType] | None = None,
        allow_reentrancy: bool = False,
    ) -> Any:
        flags = (allow_deposit, allow_withdrawal, allow_grant_authority, allow_acquire_authority)

        def decorate(function: F) -> F:
            if allow_actions is not None and any(flag is not None for flag in flags):
                raise BlueprintSyntaxError(
                    f"use only one of `allow_actions` or per-action flags: `{function.__name__}()`"
                )
            actions = allow_actions or [kind for kind, flag in zip(NCActionType, flags, strict=True) if flag]
            return _mark(function, Role(self._kind, frozenset(actions), bool(allow_reentrancy)))

        return decorate if function is None else decorate(function)


public = _Decorator("public")
fallback = _Decorator("fallback")


def view(function: F) -> F:
    """Marks a method that only reads."""
    return _mark(function, Role("view"))


def export(cls: C) -> C:
    """Marks the one blueprint that a file publishes."""
    module = sys._getframe(1).f_globals
    if "__blueprint__" in module:
        raise TypeError("a file may export only one blueprint")
    module["__blueprint__"] = cls
    return cls


class _BlueprintType(type):
    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> "_BlueprintType":
        # With no instance dict, assigning an undeclared field fails.
        created = super().__new__(cls, name, bases, {**namespace, "__slots__": ()})
        if bases != (Instance,):
            created._check_methods()
            for field, annotation in created.__annotations__.items():
                setattr(created, field, created._field(field, annotation))
        return created

    def _check_methods(cls) -> None:
        if "initialize" not in vars(cls):
            raise BlueprintSyntaxError("blueprints require a method called `initialize`")
        for name, kind in (("initialize", "public"), ("fallback", "fallback")):
            if name in vars(cls) and getattr(role_of(vars(cls)[name]), "kind", None) != kind:
                raise BlueprintSyntaxError(f"`{name}` method must be annotated with @{kind}")

    def _field(cls, name: str, annotation: Any) -> Field:
        if name in ("syscall", "log"):
            raise BlueprintSyntaxError(f"field name is forbidden: `{name}`")
        if name.startswith("_"):
            raise BlueprintSyntaxError(f"field name cannot start with underscore: `{name}`")
        if getattr(cls, name, None) is not None:
            raise BlueprintSyntaxError(f"fields with default values are currently not supported: `{name}`")
        unsupported = f"unsupported field type: `{name}: {display(annotation)}`"
        try:
            compiled = plan(annotation)
        except TypeError as cause:
            raise BlueprintSyntaxError(f"{unsupported}: {cause}") from cause
        if not compiled.fits_field():
            raise BlueprintSyntaxError(
                f"{unsupported}: a list, dict or set can only be a field, a list's item or a dict's value"
            )
        return Field(name, compiled)


class Blueprint(Instance, metaclass=_BlueprintType):
    """A contract's code. Its fields are class annotations, and `initialize` must set each of them."""
