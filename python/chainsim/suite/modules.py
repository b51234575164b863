"""The node's module names, served from chainsim for the length of one run."""

import importlib.util
import os
from collections.abc import Iterator, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from chainsim import nano
from chainsim.nano import actions, errors, hathor_module, logs, plans, signatures, syscalls, types
from chainsim.suite import case, node, runner

_AUTHORS_PACKAGES = (
    "hathor.nanocontracts.blueprints",
    "hathor_tests.nanocontracts.blueprints",
    "hathor_tests.nanocontracts.test_blueprints",
)


def _pick(module: ModuleType, names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names.split()}


def _public(module: ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if not name.startswith("_")}


_API = _pick(nano, " ".join(hathor_module.NAMES))
_TYPES = {**_API, **_public(types), **_public(actions), "NC_HTR_TOKEN_UID": types.HTR}
_SETTINGS = {"HathorSettings": node.Settings, "get_global_settings": node.Settings, "HATHOR_TOKEN_UID": b"\x00"}
_VERTICES = {**_pick(node, "BaseTransaction Block Transaction"), "Vertex": node.BaseTransaction}
_STORAGE = {**_pick(runner, "BalanceKey"), "Balance": types.Balance, "NCContractStorage": runner.ContractStorage}
_ADDRESSES = """decode_address get_address_b58_from_bytes get_address_b58_from_public_key get_address_from_public_key
    get_address_b58_from_public_key_bytes"""

_MODULES: dict[str, dict[str, Any]] = {
    **{package: {} for package in _AUTHORS_PACKAGES},
    "hathor": _API,
    "hathor.conf": _SETTINGS,
    "hathor.conf.get_settings": _SETTINGS,
    "hathor.conf.settings": _SETTINGS,
    "hathor.crypto": {},
    "hathor.crypto.util": {**_pick(node, _ADDRESSES), "get_public_key_bytes_compressed": signatures.compressed},
    "hathor.nanocontracts": {**_API, "Runner": runner.TestRunner},
    "hathor.nanocontracts.blueprint": _pick(nano, "Blueprint"),
    "hathor.nanocontracts.blueprint_env": {"BlueprintEnvironment": syscalls.Syscalls},
    "hathor.nanocontracts.context": _pick(nano, "Context"),
    "hathor.nanocontracts.exception": _public(errors),
    "hathor.nanocontracts.nc_exec_logs": _pick(logs, "NCEvent NCLogLevel"),
    "hathor.nanocontracts.nc_types": {"NCType": list, "make_nc_type_for_arg_type": plans.plan},
    "hathor.nanocontracts.runner": {"Runner": runner.TestRunner},
    "hathor.nanocontracts.storage": _STORAGE,
    "hathor.nanocontracts.storage.contract_storage": _STORAGE,
    "hathor.nanocontracts.types": _TYPES,
    "hathor.nanocontracts.utils": {
        **_pick(nano, "json_dumps sha3 verify_ecdsa"),
        **_pick(node, "derive_child_contract_id derive_child_token_id"),
    },
    "hathor.nanocontracts.vertex_data": _pick(types, "BlockData VertexData"),
    "hathor.transaction": _VERTICES,
    "hathor.transaction.base_transaction": _VERTICES,
    "hathor.transaction.scripts": _pick(node, "P2PKH"),
    "hathor.transaction.scripts.p2pkh": _pick(node, "P2PKH"),
    "hathor.transaction.token_info": {"TokenVersion": types.TokenVersion, **_pick(runner, "TokenDescription")},
    "hathor.transaction.transaction": _VERTICES,
    "hathor.types": _TYPES,
    "hathor.util": _pick(node, "not_none"),
    "hathor.wallet": _pick(node, "KeyPair"),
    "hathor.wallet.keypair": _pick(node, "KeyPair"),
    "hathor_tests": {},
    "hathor_tests.nanocontracts": {},
    "hathor_tests.nanocontracts.blueprints.unittest": _pick(case, "BlueprintTestCase"),
    "hathor_tests.nanocontracts.utils": _pick(runner, "TestRunner"),
    "hathor_tests.token_amount": {"SignedAmount": node.TokenAmount, "UnsignedAmount": node.TokenAmount},
}
# The node takes these classes from hathorlib, so a suite may import them under either name.
_MODULES |= {
    name.replace("hathor", "hathorlib", 1): names
    for name, names in _MODULES.items()
    if name.startswith(("hathor.conf", "hathor.nanocontracts")) and name not in _AUTHORS_PACKAGES
}
_MODULES |= {
    "hathorlib": {},
    "hathorlib.nanocontracts": {**_MODULES["hathor.nanocontracts"], **_pick(nano, "HTR_TOKEN_UID")},
    "hathorlib.simulator": _pick(nano, "Simulator SimulatorBuilder"),
    "hathorlib.token_info": _MODULES["hathor.transaction.token_info"],
}


def _files_named(name: str, folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        skipped = {"node_modules", "site-packages", "__pycache__"}
        folders[:] = sorted(child for child in folders if not child.startswith(".") and child not in skipped)
        if name in files:
            yield Path(parent, name)


class NodeModules(MetaPathFinder, Loader):
    """Serves the table above, and the author's own files where a suite expects them inside the node's tree."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders = list(folders)
        """Where to look for blueprint files, in order."""

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if fullname in _MODULES:
            return ModuleSpec(fullname, self, is_package=True)
        package, _, name = fullname.rpartition(".")
        if package not in _MODULES:
            return None
        if package not in _AUTHORS_PACKAGES:
            raise ModuleNotFoundError(
                f"`chainsim test` stands in for {fullname.split('.')[0]}, and has no {fullname}: "
                "run tests that need the real package with pytest",
                name=fullname,
            )
        for folder in self.folders:
            beside = folder / f"{name}.py"
            found = [beside] if beside.is_file() else list(_files_named(beside.name, folder))
            if len(found) > 1:
                raise ImportError(f"{fullname} could be {' or '.join(map(str, found))}: choose with --blueprints DIR")
            if found:
                return importlib.util.spec_from_file_location(fullname, found[0])
        raise ModuleNotFoundError(
            f"found no {name}.py for {fullname}: name its folder with --blueprints DIR", name=fullname
        )

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(_MODULES[module.__name__])
