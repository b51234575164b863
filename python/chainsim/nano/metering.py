"""Rewrites blueprint code to burn fuel and to order its sets. Files and line numbers stay as they are."""

import ast
import copy
import dis
import functools
import linecache
import os
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

from chainsim.nano.metered_builtins import HELPERS, REPLACED, alias

_LIBRARIES = (*(sysconfig.get_path(name) for name in ("stdlib", "purelib")), os.path.dirname(__file__), "<frozen")


_COSTLY: dict[type, str] = {ast.Mult: "*", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**", ast.LShift: "<<"}


def _call(helper: str, at: ast.AST, *args: ast.expr) -> ast.Call:
    return ast.copy_location(ast.Call(ast.copy_location(ast.Name(alias(helper), ast.Load()), at), list(args), []), at)


def _burn(cost: int, at: ast.AST) -> ast.Call:
    return _call("burn", at, ast.copy_location(ast.Constant(cost), at))


def _operate(operator: str, at: ast.AST, left: ast.expr, right: ast.expr) -> ast.Call:
    return _call("operate", at, ast.copy_location(ast.Constant(operator), at), left, right)


def _costly(operator: ast.operator, left: ast.expr, right: ast.expr) -> str | None:
    """The operator's symbol, unless literals show that it takes no longer than to read its operands."""
    is_small = isinstance(right, ast.Constant) and right.value in range(257)
    match operator:
        case ast.FloorDiv() | ast.Mod() if isinstance(right, ast.Constant):
            return None
        case _ if is_small and (isinstance(left, ast.Constant) or isinstance(operator, ast.LShift)):
            return None
    return _COSTLY.get(type(operator))


class _Rewriter(ast.NodeTransformer):
    def _block(self, node: ast.FunctionDef | ast.For | ast.While) -> ast.AST:
        """Each entry or pass costs a unit for each statement directly in the body."""
        statements = len(node.body)
        self.generic_visit(node)
        start = int(isinstance(node, ast.FunctionDef) and ast.get_docstring(node, clean=False) is not None)
        # On the first statement's line, so that debuggers and coverage see no extra step.
        first = node.body[min(start, len(node.body) - 1)]
        at = ast.Pass(lineno=first.lineno, col_offset=0, end_lineno=first.lineno, end_col_offset=0)
        node.body.insert(start, ast.copy_location(ast.Expr(_burn(statements - start, at)), at))
        return node

    visit_FunctionDef = visit_For = visit_While = _block

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        self.generic_visit(node)
        node.body = ast.copy_location(ast.BoolOp(ast.Or(), [_burn(1, node.body), node.body]), node.body)
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        node.ifs.insert(0, ast.copy_location(ast.UnaryOp(ast.Not(), _burn(1, node.target)), node.target))
        return node

    def _set(self, node: ast.Set | ast.SetComp) -> ast.AST:
        self.generic_visit(node)
        return _call("set", node, node)

    visit_Set = visit_SetComp = _set

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        is_view = isinstance(node.func, ast.Attribute) and node.func.attr in ("keys", "items")
        return _call("view", node, node) if is_view else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        operator = _costly(node.op, node.left, node.right)
        return _operate(operator, node, node.left, node.right) if operator else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST | list[ast.AST]:
        self.generic_visit(node)
        target, operator = node.target, _costly(node.op, node.target, node.value)
        if not operator:
            return node
        # The object and the key of a target must be evaluated only once.
        steps: list[ast.AST] = []
        for part in ("value", "slice"):
            if hasattr(target, part):
                steps.append(ast.Assign([ast.Name(alias(part), ast.Store())], getattr(target, part)))
                setattr(target, part, ast.copy_location(ast.Name(alias(part), ast.Load()), target))
        old = copy.copy(target)
        old.ctx = ast.Load()
        steps.append(ast.Assign([target], _operate("*=" if operator == "*" else operator, node, old, node.value)))
        return [ast.fix_missing_locations(ast.copy_location(step, node)) for step in steps]

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return node


def compile_metered(tree: ast.Module, file: str) -> CodeType:
    return compile(_Rewriter().visit(tree), file, "exec", dont_inherit=True, optimize=0)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _identity(code: CodeType) -> tuple[object, ...]:
    return code.co_qualname, code.co_firstlineno, code.co_freevars, code.co_varnames[: code.co_argcount]


@functools.lru_cache(maxsize=32)
def _metered_functions(file: str, source: str) -> dict[tuple[object, ...], CodeType | None]:
    functions: dict[tuple[object, ...], CodeType | None] = {}
    with suppress(SyntaxError):
        for code in _nested(compile_metered(ast.parse(source), file)):
            # Two lambdas on one line cannot be told apart.
            functions[_identity(code)] = None if _identity(code) in functions else code
    return functions


def _with_replaced_builtins(code: CodeType, shadowed: dict[str, Any]) -> CodeType:
    """Points the code at our builtins, without touching what the rest of its module sees."""
    names = {name for name in code.co_names if name in REPLACED and name not in shadowed}
    if names:
        names -= {
            op.argval for op in dis.get_instructions(code) if op.opcode in dis.hasname and op.opname != "LOAD_GLOBAL"
        }
    return code.replace(
        co_names=tuple(alias(name) if name in names else name for name in code.co_names),
        co_consts=tuple(_with_replaced_builtins(c, shadowed) if isinstance(c, CodeType) else c for c in code.co_consts),
    )


def _reachable(cls: type) -> Iterator[FunctionType]:
    """The class's functions and the helpers that they name, short of libraries."""
    own_files = {member.__code__.co_filename for member in vars(cls).values() if isinstance(member, FunctionType)}
    pending: list[object] = [cls]
    seen: dict[int, object] = {}
    while pending:
        item = pending.pop()
        if id(item) in seen:
            continue
        seen[id(item)] = item
        if isinstance(item, type):
            pending += [*vars(item).values(), *item.__bases__]
        elif isinstance(item, staticmethod | classmethod):
            pending.append(item.__func__)
        elif isinstance(item, property):
            pending.append(item.fget)
        elif isinstance(item, FunctionType) and "__nano_metered__" not in item.__globals__:
            file = item.__code__.co_filename
            generated = file == "<string>" and file not in own_files and item.__globals__.get("__name__") != "__main__"
            if file in own_files or not (file.startswith(_LIBRARIES) or generated):
                pending += [item.__globals__.get(name) for code in _nested(item.__code__) for name in code.co_names]
                for cell in item.__closure__ or ():
                    with suppress(ValueError):
                        pending.append(cell.cell_contents)
                yield item


def meter_class(cls: type) -> bool:
    """Swaps metered code into a class that Python has already compiled. False if some of it had no source."""
    complete = True
    sources: dict[str, str] = {}
    for function in list(_reachable(cls)):
        code, module = function.__code__, function.__globals__
        if alias("burn") in code.co_names:
            continue
        file = code.co_filename
        if file not in sources:
            linecache.checkcache(file)
            sources[file] = "".join(linecache.getlines(file, module))
        metered = _metered_functions(file, sources[file]).get(_identity(code))
        complete = complete and metered is not None
        module.update(HELPERS)
        function.__code__ = _with_replaced_builtins(metered or code, module)
    return complete
