"""Describes a class to the runtime."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from chainsim._native import Compiled, Field, Plan
from chainsim.nano import metering
from chainsim.nano.blueprint import Blueprint, Role, role_of
from chainsim.nano.plans import plan


class Signature(NamedTuple):
    name: str
    kind: str
    params: list[tuple[str, Plan]]
    returns: Plan
    actions: list[int]
    reentrant: bool
    doc: str | None
    defect: str | None
    """Why the chain, which loads the method, cannot call it."""


def _members(cls: type) -> dict[str, Any]:
    return {name: member for ancestor in reversed(cls.__mro__) for name, member in vars(ancestor).items()}


def methods_of(cls: type) -> dict[str, tuple[Callable[..., Any], Role]]:
    return {name: (member, role) for name, member in _members(cls).items() if (role := role_of(member))}


def arguments_of(function: Callable[..., Any], role: Role) -> list[inspect.Parameter]:
    """The parameters that a caller fills."""
    params = list(inspect.signature(function).parameters.values())
    return {"view": params[1:], "public": params[2:], "fallback": []}[role.kind]


def _param(param: inspect.Parameter) -> tuple[str, Plan]:
    if param.kind not in (param.POSITIONAL_ONLY, param.POSITIONAL_OR_KEYWORD):
        raise TypeError(f"{param.kind.description} arguments are not supported")
    if param.default is not param.empty:
        raise TypeError("default values are not supported")
    return param.name, plan(param.annotation)


def signature(name: str, function: Callable[..., Any], role: Role) -> Signature:
    actions = [action.value for action in role.actions]
    bare = Signature(name, role.kind, [], plan(None), actions, role.reentrant, inspect.getdoc(function), None)
    try:
        params = [_param(param) for param in arguments_of(function, role)]
        return bare._replace(params=params, returns=plan(function.__annotations__["return"]))
    except TypeError as defect:
        return bare._replace(defect=str(defect))


def compile_class(cls: type) -> Compiled:
    """Compiles a class once, however many simulators register it."""
    if not (isinstance(cls, type) and issubclass(cls, Blueprint) and cls is not Blueprint):
        raise TypeError(f"{cls!r} is not a subclass of chainsim.nano.Blueprint")
    if "__compiled__" not in vars(cls):
        members = _members(cls)
        fields = [(name, member.plan) for name, member in members.items() if isinstance(member, Field)]
        methods = [signature(name, *method) for name, method in methods_of(cls).items()]
        compiled = Compiled(cls, fields, methods, list(members), traced=not metering.meter_class(cls))
        cls.__compiled__ = compiled  # type: ignore[attr-defined]
    result: Compiled = vars(cls)["__compiled__"]
    return result
