"""Compiles annotations into the runtime's types."""

from collections import OrderedDict, deque
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from chainsim._native import Plan
from chainsim.nano import ordered, types
from chainsim.nano.signatures import SignedData

_IDS = (types.Address, types.BlueprintId, types.ContractId, types.TokenUid, types.TxOutputScript, types.VertexId)
_SCALARS = (bool, int, str, bytes, types.Amount, types.Timestamp, *_IDS)
_GENERICS: dict[object, str] = {
    list: "list",
    deque: "list",
    dict: "dict",
    OrderedDict: "dict",
    set: "set",
    ordered.Set: "set",
    frozenset: "frozenset",
    ordered.FrozenSet: "frozenset",
    SignedData: "SignedData",
}


def shape(annotation: Any) -> tuple[str, tuple[Any, ...]]:
    """The name of an annotation's outermost type, and the annotations inside it."""
    origin, args = get_origin(annotation), get_args(annotation)
    if annotation is None or annotation is NoneType:
        return "None", ()
    if annotation in _SCALARS:
        return annotation.__name__, ()
    if origin in _GENERICS:
        return _GENERICS[origin], args
    if annotation is tuple or origin is tuple:
        return ("repeated", args[:-1]) if args[-1:] == (...,) else ("tuple", args)
    if origin in (Union, UnionType) and set(args) == {types.Address, types.ContractId}:
        return "CallerId", ()
    if origin in (Union, UnionType) and len(args) == 2 and NoneType in args:
        return "Optional", tuple(arg for arg in args if arg is not NoneType)
    if isinstance(annotation, type) and issubclass(annotation, tuple) and hasattr(annotation, "_fields"):
        if set(annotation._fields) <= set(annotation.__annotations__):
            return "record", tuple(annotation.__annotations__[name] for name in annotation._fields)
    if isinstance(annotation, type) and annotation in _GENERICS:
        raise TypeError(f"{_GENERICS[annotation]} needs the types of its contents, in brackets")
    if isinstance(annotation, str):
        raise TypeError("string annotations, and so `from __future__ import annotations`, are not supported")
    raise TypeError(f"{display(annotation)} is not a supported type")


def plan(annotation: Any) -> Plan:
    """Raises `TypeError` for a type that the chain does not have."""
    name, args = shape(annotation)
    inner = [plan(arg) for arg in args]
    if name == "record":
        return Plan.record(annotation, list(zip(annotation._fields, inner, strict=True)))
    return Plan(name, *inner)


def display(annotation: Any) -> str:
    return annotation.__name__ if isinstance(annotation, type) else repr(annotation)
