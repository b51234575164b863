"""Functions that a blueprint may import."""

from typing import Any


def sha3(data: bytes) -> bytes:
    """SHA3-256."""
    import hashlib

    return hashlib.sha3_256(data).digest()


def json_dumps(
    obj: object,
    *,
    ensure_ascii: bool = True,
    indent: int | str | None = None,
    separators: tuple[str, str] | None = (",", ":"),
    sort_keys: bool = False,
) -> str:
    """Compact JSON, with bytes in hex."""
    import json

    return json.dumps(
        obj, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys, default=_as_hex
    )


def _as_hex(value: Any) -> str:
    if not isinstance(value, bytes):
        raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")
    return value.hex()
