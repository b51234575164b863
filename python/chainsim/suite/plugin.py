"""The pytest plugin that `chainsim test` switches on."""

import sys
from pathlib import Path

import pytest

from chainsim.nano import NCFail
from chainsim.nano.failures import note_call_stack
from chainsim.suite import case
from chainsim.suite.modules import NodeModules

# Installed on import, since a conftest.py may need the modules before pytest is configured.
_finder = NodeModules([Path.cwd()])
sys.meta_path.insert(0, _finder)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("chainsim")
    group.addoption(
        "--blueprints",
        metavar="DIR",
        type=Path,
        action="append",
        default=[],
        help="where hathor.nanocontracts.blueprints.<name> is found (default: beside the test, then under the root)",
    )
    group.addoption("--fuel", type=int, default=case.SUITE_FUEL, help="the fuel of each call; 0 for no limit")


def _named_folders(config: pytest.Config) -> list[Path]:
    return [config.invocation_params.dir / folder for folder in config.getoption("blueprints")]


def pytest_configure(config: pytest.Config) -> None:
    for folder in _named_folders(config):
        if not folder.is_dir():
            raise pytest.UsageError(f"--blueprints: {folder} is not a folder")
    case.BlueprintTestCase.fuel = max(config.getoption("fuel"), 0) or None


def pytest_collectstart(collector: pytest.Collector) -> None:
    if not isinstance(collector, pytest.Module):
        return
    config, folder = collector.config, collector.path.parent
    named, start = _named_folders(config), config.invocation_params.dir
    project = next((parent for parent in collector.path.parents if (parent / ".git").exists()), config.rootpath)
    around = [parent for parent in collector.path.parents if parent.is_relative_to(project)] or [folder]
    # A suite in tests/ often has its blueprint one folder up.
    _finder.folders = [*named, *around, *([folder.parent] if folder.name in ("test", "tests") else []), start]
    # Suites also import their blueprints by plain name, or by a path from the top of their project.
    sys.path += [str(path) for path in dict.fromkeys(_finder.folders) if str(path) not in sys.path]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    # For a unittest case, pytest keeps the exception aside until its own hook has run.
    for caught in (call.excinfo, *(getattr(item, "_excinfo", None) or ())):
        if caught and isinstance(caught.value, NCFail):
            note_call_stack(caught.value)
