"""The `chainsim` command of the wheel."""

import argparse
import signal
import sys
from collections.abc import Sequence

from chainsim import _native


def _test(args: Sequence[str]) -> int:
    import pytest

    # Suites often share a file name, such as tests.py, which only this import mode allows.
    defaults = [
        "-p",
        "chainsim.suite.plugin",
        "--import-mode=importlib",
        "-o",
        "python_files=test*.py *_test.py *_tests.py",
    ]
    status = pytest.main([*defaults, *args])
    return int(status) if status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED) else 2


def _check(args: Sequence[str]) -> int:
    from chainsim.nano.loader import review

    parser = argparse.ArgumentParser(
        "chainsim check", description="Checks that blueprints can be published. It runs each file's top level."
    )
    parser.add_argument("files", metavar="FILE.py", nargs="+")
    status = 0
    for file in parser.parse_args(args).files:
        try:
            faults, warnings = review(file)
        except OSError as error:
            print(f"cannot read {file}: {error.strerror}", file=sys.stderr)
            status = 2
        else:
            print(*warnings, *(faults or [f"{file}: ok"]), sep="\n")
            status = max(status, int(bool(faults)))
    return status


def main() -> int:
    match sys.argv[1:]:
        case ["test", *args]:
            return _test(args)
        case ["check", *args]:
            return _check(args)
    # Python's handler would only set a flag, which the Rust command never reads.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(sys.argv, [sys.executable, "-P", "-m", "chainsim"])
