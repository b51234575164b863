"""The part of Python that the chain lets a blueprint file use."""

import ast
import builtins
import zlib
from collections.abc import Iterator

from chainsim.nano.hathor_module import NAMES

MAX_BYTES = 240_000
MAX_COMPRESSED_BYTES = 24_000

IMPORTS = {
    "hathor": NAMES,
    "math": ("ceil", "floor"),
    "typing": ("NamedTuple", "Optional", "TypeAlias", "Union"),
    "collections": ("OrderedDict",),
}

BANNED_NAMES = frozenset(
    """aiter anext ascii breakpoint compile complex copyright credits delattr dir eval exec exit float getattr globals
    hasattr help id input issubclass license locals memoryview object open print property quit repr setattr super type
    vars BaseException GeneratorExit KeyboardInterrupt SystemExit""".split()
)

BUILTINS = frozenset(
    """abs all any bin bool bytearray bytes callable chr classmethod dict divmod enumerate filter format frozenset hash
    hex int isinstance iter len list map max min next oct ord pow range reversed round set slice sorted staticmethod
    str sum tuple zip""".split()
) | {name for name, value in vars(builtins).items() if isinstance(value, type) and issubclass(value, Exception)}

_BANNED_SYNTAX = {
    ast.Import: "`import` is not allowed: use `from ... import ...`",
    ast.Try: "`try` is not allowed",
    ast.TryStar: "`try` is not allowed",
    ast.AsyncFunctionDef: "`async` is not allowed",
    ast.AsyncFor: "`async` is not allowed",
    ast.AsyncWith: "`async` is not allowed",
    ast.Await: "`await` is not allowed",
}


def _fault(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name) if name in BANNED_NAMES:
            return f"the name `{name}` is not allowed"
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.FunctionDef(name=name) if "__" in name:
            return "two underscores in a row are not allowed"
        case ast.Constant(value=float() | complex()):
            return "float and complex literals are not allowed"
        case ast.BinOp(op=ast.Div()) | ast.AugAssign(op=ast.Div()):
            return "`/` gives a float, and is not allowed: use `//`"
        case ast.ImportFrom(module=module) if node.level or module not in IMPORTS:
            return f"importing from `{'.' * node.level}{module or ''}` is not allowed"
        case ast.ImportFrom(module=str(module), names=names):
            refused = [alias.name for alias in names if alias.name not in IMPORTS[module]]
            return f"importing `{refused[0]}` from `{module}` is not allowed" if refused else None
    return _BANNED_SYNTAX.get(type(node))


def language_faults(source: str, tree: ast.Module) -> list[tuple[int, str]]:
    """Each broken rule, with its line."""
    faults = {(getattr(node, "lineno", 1), fault) for node in ast.walk(tree) if (fault := _fault(node))}
    dunders = {number for number, line in enumerate(source.split("\n"), 1) if "__" in line}
    return sorted(faults | {(number, "two underscores in a row are not allowed") for number in dunders})


def size_faults(source: bytes) -> Iterator[str]:
    if len(source) > MAX_BYTES:
        yield f"the source takes {len(source):,} bytes, over the limit of {MAX_BYTES:,}"
    if (compressed := len(zlib.compress(source, 9))) > MAX_COMPRESSED_BYTES:
        yield f"the source takes {compressed:,} bytes after zlib, over the limit of {MAX_COMPRESSED_BYTES:,}"
