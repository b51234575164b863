"""`BlueprintTestCase`."""

import random
import re
import unittest
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, ClassVar, TextIO

from chainsim import _native
from chainsim.nano import Address, Blueprint, BlueprintId, Context, ContractId, NCAction, NCFail, TokenUid, loader
from chainsim.nano.compiler import compile_class
from chainsim.nano.handle import instance_of
from chainsim.nano.types import HATHOR_TOKEN_UID, BlockData, TokenVersion, VertexData, VertexId
from chainsim.suite import node
from chainsim.suite.runner import TestRunner

# The node's test runner has no limit at all. This one only keeps an endless loop from hanging the run.
SUITE_FUEL = 20_000_000


class Catalog(dict[bytes, type[Blueprint]]):
    """Blueprints by id. Each of a test's runners sees them all."""

    def __init__(self) -> None:
        self._runners: list[TestRunner] = []

    def serve(self, runner: TestRunner) -> TestRunner:
        self._runners.append(runner)
        self.register_blueprints(dict(self))
        return runner

    def __setitem__(self, blueprint_id: bytes, blueprint: type[Blueprint]) -> None:
        for runner in self._runners:
            runner.runtime._register(compile_class(blueprint), blueprint_id, replace=True)
        super().__setitem__(blueprint_id, blueprint)

    @property
    def blueprints(self) -> "Catalog":
        return self

    def update(self, *args: Any, **kwargs: Any) -> None:
        self.register_blueprints(dict(*args, **kwargs))

    def register_blueprint(
        self, blueprint_id: bytes, blueprint: type[Blueprint], *, strict: bool = False, **_: Any
    ) -> None:
        if strict and blueprint_id in self:
            raise ValueError(f"Blueprint {blueprint_id.hex()} is already registered")
        self[blueprint_id] = blueprint

    def register_blueprints(self, blueprints: Mapping[Any, type[Blueprint]], *, strict: bool = False) -> None:
        for blueprint_id, blueprint in blueprints.items():
            self.register_blueprint(blueprint_id, blueprint, strict=strict)

    def get_blueprint_class(self, blueprint_id: bytes) -> type[Blueprint]:
        return self[blueprint_id]


class BlueprintTestCase(unittest.TestCase):
    fuel: ClassVar[int | None] = SUITE_FUEL

    def setUp(self) -> None:
        super().setUp()
        # Seeded by the test's name, so that it draws the same ids alone as in any run.
        node.KeyPair.test = f"{type(self).__name__}.{self._testMethodName}"
        self.rng = random.Random(node.KeyPair.test)
        self.clock = self.reactor = node.Clock()
        self.now = int(self.clock.seconds())
        self.log = node.Log()
        self.htr_token_uid = HATHOR_TOKEN_UID
        self.nc_catalog = self.blueprint_service = Catalog()
        self._settings = node.Settings()
        self._token_index = 1
        self.manager = self.build_manager()
        self.runner = self.build_runner()

    def build_manager(self) -> SimpleNamespace:
        storage: Any = node.TxStorage()
        storage.nc_catalog = self.nc_catalog
        return SimpleNamespace(
            tx_storage=storage, rng=self.rng, reactor=self.reactor, blueprint_service=self.nc_catalog
        )

    def build_runner(self) -> TestRunner:
        return self.nc_catalog.serve(TestRunner(self.fuel))

    def _register_blueprint_class(
        self, blueprint_class: type[Blueprint], blueprint_id: BlueprintId | None = None
    ) -> BlueprintId:
        blueprint_id = blueprint_id or self.gen_random_blueprint_id()
        self.nc_catalog.register_blueprint(blueprint_id, blueprint_class, strict=True)
        return blueprint_id

    def register_blueprint_file(self, path: str, blueprint_id: BlueprintId | None = None) -> BlueprintId:
        return self._register_blueprint_class(loader.exported(loader.load_file(path)), blueprint_id)

    def _register_blueprint_contents(
        self,
        contents: TextIO,
        blueprint_id: BlueprintId | None = None,
        *,
        skip_verification: bool = False,
        inject_in_class: dict[str, object] | None = None,
    ) -> BlueprintId:
        file = getattr(contents, "name", "<blueprint>")
        cls = loader.exported(loader.run_source(contents.read(), file, enforce_rules=not skip_verification))
        for name, value in (inject_in_class or {}).items():
            setattr(cls, name, value)
        return self._register_blueprint_class(cls, blueprint_id)

    def get_readonly_contract(self, contract_id: ContractId) -> Any:
        return instance_of(self.runner.runtime, contract_id)

    def get_readwrite_contract(self, contract_id: ContractId) -> Any:
        return instance_of(self.runner.runtime, contract_id, writable=True)

    def gen_random_token_uid(self) -> TokenUid:
        self._token_index += 1
        return TokenUid((self._token_index - 1).to_bytes(32))

    def gen_random_address(self) -> Address:
        return Address(_native.address_of_key(self.rng.randbytes(33)))

    def gen_random_address_with_key(self) -> tuple[Address, node.KeyPair]:
        key = node.KeyPair(self.rng.randbytes(16).hex())
        return Address.from_str(key.address), key

    def gen_random_contract_id(self) -> ContractId:
        return ContractId(self.rng.randbytes(32))

    def gen_random_blueprint_id(self) -> BlueprintId:
        return BlueprintId(self.rng.randbytes(32))

    def get_address(self, index: int) -> str:
        return node.KeyPair(f"account:{index}").address

    def get_genesis_tx(self) -> node.BaseTransaction:
        return node.Transaction(node.Settings.GENESIS_TX1_HASH)

    def create_context(
        self,
        actions: Sequence[NCAction] | None = None,
        vertex: node.BaseTransaction | None = None,
        caller_id: bytes | None = None,
        timestamp: int | None = None,
    ) -> Context:
        Context._check_actions(actions or ())
        return Context(
            caller_id=caller_id or self.gen_random_address(),
            vertex_data=VertexData((vertex or self.get_genesis_tx()).hash),
            block_data=BlockData(VertexId(), timestamp or 0, 0),
            actions=Context.__group_actions__(actions or ()),
        )

    def create_token(
        self, token_uid: TokenUid, token_name: str, token_symbol: str, token_version: TokenVersion
    ) -> None:
        self.runner.create_token(token_uid, token_name, token_symbol, token_version)

    @contextmanager
    def assertNCFail(self, class_name: str, pattern: str | re.Pattern[str] | None = None) -> Iterator[Any]:
        with self.assertRaises(NCFail) as caught:
            yield caught
        self.assertEqual(type(caught.exception).__name__, class_name)
        if isinstance(pattern, str):
            self.assertEqual(str(caught.exception), pattern)
        elif pattern:
            self.assertTrue(pattern.match(str(caught.exception)), f"{caught.exception!r} does not match {pattern}")

    def assertSubstring(self, substring: str, astring: str, msg: str | None = None) -> None:
        self.assertIn(substring, astring, msg)

    def assertNotSubstring(self, substring: str, astring: str, msg: str | None = None) -> None:
        self.assertNotIn(substring, astring, msg)
