"""Names a user's function in source, for a message or a test to paste."""

import ast
import inspect
from collections.abc import Callable
from contextlib import suppress
from types import CodeType


def spell_function(function: Callable[..., object]) -> str:
    """Its name, or a lambda's own text."""
    name: str = getattr(function, "__name__", repr(function))
    if name == "<lambda>":
        with suppress(OSError, SyntaxError, ValueError):
            tree = ast.parse("".join(inspect.findsource(function)[0]))
            lambdas = (node for node in ast.walk(tree) if isinstance(node, ast.Lambda))
            source, *_ = (node for node in lambdas if _is_source(node, function.__code__))
            return ast.unparse(source)
    return name


def _is_source(node: ast.Lambda, code: CodeType) -> bool:
    """A line may have several lambdas, so their columns decide."""
    parts = (part for part in ast.walk(node.body) if isinstance(part, ast.expr))
    spans = {(part.lineno, part.end_lineno, part.col_offset, part.end_col_offset) for part in parts}
    return node.lineno == code.co_firstlineno and not spans.isdisjoint(code.co_positions())
