"""Turns the runtime's failures into exceptions, and a blueprint's exceptions into failures."""

import builtins
import os
from types import TracebackType

from chainsim.nano import errors

_OUR_FOLDER = os.path.dirname(__file__) + os.sep
_ACCESSORS = _OUR_FOLDER + "accessors.py"
_HEADING = "Contract calls, outermost first:\n"


def build(name: str, message: str, cause: tuple[str, str] | None) -> BaseException:
    """A wrong value raises what the node raises, with our fuller message beside it."""
    exception: BaseException = (getattr(errors, name, None) or getattr(builtins, name))(message)
    if cause is None:
        return exception
    terse: BaseException = getattr(builtins, cause[0])(cause[1])
    if cause[0] == name:
        terse.add_note(message)
        vars(terse)["_in_full"] = message
        return terse
    exception.__cause__ = terse
    return exception


def describe(error: Exception, traceback: TracebackType | None) -> tuple[Exception, list[str], str, str | None]:
    """Gives the `NCFail` for what a method raised, its class names, its message, and the line of that method's call."""
    failure = error.with_traceback(traceback)
    if not isinstance(failure, errors.NCFail):
        detail = vars(error).get("_in_full") or "; ".join([str(error), *getattr(error, "__notes__", ())])
        failure = errors.NCFail(f"{type(error).__name__}: {detail}".removesuffix(": "))
        failure.__cause__ = error
    location = None
    # Frames past an accessor belong to the next contract.
    while traceback and (file := traceback.tb_frame.f_code.co_filename) != _ACCESSORS:
        if not file.startswith(_OUR_FOLDER):
            location = f"{file}:{traceback.tb_lineno}"
        traceback = traceback.tb_next
    return failure, [ancestor.__name__ for ancestor in type(failure).__mro__], str(failure), location


def explain(error: BaseException, call_stack: str, add_note: bool) -> None:
    if isinstance(error, errors.NCFail):
        error.call_stack = call_stack
        if add_note:
            note_call_stack(error)


def note_call_stack(error: errors.NCFail) -> None:
    # A blueprint may raise one instance again and again.
    notes = [note for note in getattr(error, "__notes__", ()) if not note.startswith(_HEADING)]
    if error.call_stack:
        error.__notes__ = [*notes, _HEADING + error.call_stack]
