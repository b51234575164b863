"""Loads blueprint files as the chain would."""

import ast
import builtins
import codecs
import importlib.machinery
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from chainsim import _native
from chainsim.nano import compiler, hathor_module, metering, rules
from chainsim.nano.blueprint import Blueprint
from chainsim.nano.errors import BlueprintSyntaxError, OCBInvalidScript
from chainsim.nano.metered_builtins import HELPERS, REPLACED

_PACKAGE = Path(__file__).parents[1]
_LOAD_FUEL = 100_000
_HATHOR = hathor_module.build()
_loaded: dict[Path, tuple[str, ModuleType]] = {}


def _import(name: str, *args: Any) -> ModuleType:
    return _HATHOR if name == "hathor" else builtins.__import__(name, *args)


_BUILTINS = {
    **{name: getattr(builtins, name) for name in (*rules.BUILTINS, "__build_class__")},
    **REPLACED,
    **HELPERS,
    "__import__": _import,
}


def read_source(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise OCBInvalidScript(f"{path}: the file is not UTF-8 text ({error.reason} at byte {error.start})") from None


def parse(source: str, file: str, *, enforce_rules: bool = True) -> ast.Module:
    try:
        tree = ast.parse(source, file, feature_version=(3, 11))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line, message = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
        raise OCBInvalidScript(f"{file}:{line}: not valid Python 3.11: {message}") from None
    if enforce_rules and (faults := rules.language_faults(source, tree)):
        raise OCBInvalidScript("\n".join(f"{file}:{line}: {fault}" for line, fault in faults))
    return tree


def run_source(source: str, file: str, *, enforce_rules: bool = True) -> ModuleType:
    tree = parse(source, file, enforce_rules=enforce_rules)
    module = ModuleType(Path(file).stem)
    vars(module).update(__file__=file, __builtins__=_BUILTINS, __nano_metered__=True)
    try:
        code = metering.compile_metered(tree, file)
        _native.run_metered(lambda: exec(code, vars(module)), _LOAD_FUEL)
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        where = f"{file}:{lines[-1] if lines else getattr(error, 'lineno', 1)}"
        if isinstance(error, BlueprintSyntaxError):
            raise BlueprintSyntaxError(f"{where}: {error}") from error
        raise OCBInvalidScript(f"{where}: {type(error).__name__}: {error}") from error
    exported(module)
    return module


def exported(module: ModuleType) -> type[Blueprint]:
    cls = getattr(module, "__blueprint__", None)
    if not (isinstance(cls, type) and issubclass(cls, Blueprint)):
        raise OCBInvalidScript(f"{module.__file__}:1: no subclass of Blueprint is marked with @export")
    return cls


def locate(file: str | os.PathLike[str]) -> Path:
    """A relative path is looked for in the working directory, and then beside the code that names it."""
    frames = (Path(frame.f_code.co_filename) for frame, _ in traceback.walk_stack(sys._getframe()))
    asking = next((path for path in frames if not path.is_relative_to(_PACKAGE)), Path())
    places = dict.fromkeys((folder / file).resolve() for folder in (Path(), asking.parent))
    for path in places:
        if path.exists():
            return path
    raise FileNotFoundError(f"there is no blueprint file {' or '.join(map(str, places))}")


def file_of(cls: type) -> Path | None:
    """The blueprint file that exports the class."""
    return next((path for path, (_, module) in _loaded.items() if exported(module) is cls), None)


def load_file(file: str | os.PathLike[str]) -> ModuleType:
    """One module for each version of a file, shared with `import`, so that its exception classes are the same."""
    path = locate(file)
    source = read_source(path)
    if path in _loaded and _loaded[path][0] == source:
        return _loaded[path][1]
    module = _imported(path) if path not in _loaded else None
    if module:
        parse(source, str(path))
        exported(module)
    else:
        module = run_source(source, str(path))
        spec = importlib.machinery.PathFinder.find_spec(path.stem)
        if spec and spec.origin and Path(spec.origin).resolve() == path:
            sys.modules.setdefault(path.stem, module)
    _loaded[path] = source, module
    return module


def _imported(path: Path) -> ModuleType | None:
    for name, module in list(sys.modules.items()):
        if name.rpartition(".")[2] == path.stem and Path(getattr(module, "__file__", None) or "").resolve() == path:
            return module
    return None


def check_origin(cls: type) -> None:
    """Holds a class to the language rules if it came from a blueprint file by plain `import`."""
    module = sys.modules.get(cls.__module__)
    file = getattr(module, "__file__", None) or ""
    if "__compiled__" in vars(cls) or getattr(module, "__blueprint__", None) is not cls or not os.path.isfile(file):
        return
    imports = {node.module for node in ast.parse(read_source(Path(file))).body if isinstance(node, ast.ImportFrom)}
    if "hathor" in imports and not any(name and name.startswith("chainsim") for name in imports):
        load_file(file)


def compile_file(file: str | os.PathLike[str]) -> _native.Compiled:
    return compiler.compile_class(exported(load_file(file)))


def review(file: str) -> tuple[list[str], list[str]]:
    """What keeps a file from working on the chain, and warnings of what may."""
    path = Path(file)
    content = path.read_bytes()
    faults = [f"{file}: {fault}" for fault in rules.size_faults(content)]
    warnings: list[str] = []
    # Only a warning, since the tool that publishes the file may drop the mark.
    if content.startswith(codecs.BOM_UTF8):
        warnings.append(f"{file}:1: warning: the chain refuses a byte order mark: save the file as UTF-8 without one")
    try:
        cls = exported(run_source(read_source(path), file))
    except (OCBInvalidScript, BlueprintSyntaxError) as error:
        return faults + str(error).splitlines(), warnings
    for name, (function, role) in compiler.methods_of(cls).items():
        if defect := compiler.signature(name, function, role).defect:
            found, label = (faults, "") if name == "initialize" else (warnings, "warning: ")
            found.append(f"{file}:{function.__code__.co_firstlineno}: {label}`{name}` cannot be called: {defect}")
    return faults, warnings
