"""`chainsim test`, on suites written for the node."""

import pytest

SUITE = """
import os
import pytest
from hathor import NCDepositAction, NCFail, NCWithdrawalAction
from hathor.conf import HathorSettings
from hathor.conf.get_settings import get_global_settings
from hathor.crypto.util import decode_address
from hathor.nanocontracts.blueprints.agent import Agent, Refused
from hathorlib.nanocontracts.exception import NCInvalidAction
from hathor.nanocontracts.types import Address
from hathor.transaction.base_transaction import BaseTransaction
from hathor.transaction.token_info import TokenVersion
from hathor.util import not_none
from hathor.wallet.keypair import KeyPair
from hathor_tests.nanocontracts.blueprints.unittest import BlueprintTestCase

HTR = HathorSettings().HATHOR_TOKEN_UID


class TestAgent(BlueprintTestCase):
    def setUp(self):
        super().setUp()
        self.blueprint, self.contract = self._register_blueprint_class(Agent), self.gen_random_contract_id()
        assert self.runner.create_contract(self.contract, self.blueprint, self.create_context(), count=4) == 5

    def call(self, method, *args, **context):
        return self.runner.call_public_method(self.contract, method, self.create_context(**context), *args)

    def test_contexts(self):
        caller = Address(decode_address(not_none(KeyPair.create(b"password").address)))
        (vertex, _) = [tx for tx in self.manager.tx_storage.get_all_genesis() if tx.is_transaction]
        assert isinstance(vertex, BaseTransaction) and get_global_settings().HATHOR_TOKEN_UID == HTR
        assert self.call("accept", HTR, caller_id=caller, vertex=vertex)[0] == caller
        self.reactor.advance(5)
        assert self.call("shout", 1, timestamp=int(self.clock.seconds()) * 1000) == (self.now + 5) * 1000
        self.log.info("done", value=1)
        with pytest.raises(NCInvalidAction):
            self.create_context([NCDepositAction(token_uid=HTR, amount=1), NCWithdrawalAction(token_uid=HTR, amount=1)])

    def test_only_the_runners_checks_apply(self):
        token, storage = self.gen_random_token_uid(), self.runner.get_storage(self.contract)
        self.call("take", token, actions=[NCDepositAction(token_uid=token, amount=2**70)])
        assert {key.token_uid: each.value for key, each in storage.get_all_balances().items()} == {token: 2**70}
        self.create_token(token, "", "", TokenVersion.DEPOSIT)

    def test_fields(self):
        contract = self.get_readonly_contract(self.contract)
        self.get_readwrite_contract(self.contract).count = 9
        assert isinstance(contract, Agent)
        assert contract.count == self.runner.call_view_method(self.contract, "get_count") == 9

    def test_failures(self):
        self.nc_catalog.blueprints[b"b" * 32] = Agent
        with pytest.raises(Refused, match="^a count cannot be negative$"):
            self.runner.create_contract(b"c" * 32, b"b" * 32, self.create_context(), -1)
        with self.assertNCFail("NCFail") as caught:
            self.call("roll", "six")
        assert caught.exception.__cause__.args == ("expected integer",)
"""


@pytest.fixture
def project(write, blueprints):
    # Floats break the language rules, but the node imports a class as it is.
    write("code/agent.py", (blueprints / "agent.py").read_text() + "\nRATIO = 0.5\n")
    write("one/tests.py", SUITE)
    write("two/tests.py", SUITE)


@pytest.mark.parametrize("options", [[], ["--blueprints", "code", "-n", "2"]])
def test_suites_run_unchanged(project, python, options):
    ran = python("-m", "chainsim", "test", "-q", *options)
    assert (ran.returncode, ran.stdout.splitlines()[-1].split(" in ")[0]) == (0, "8 passed"), ran.stdout


def test_a_failing_test_shows_the_contract_calls(project, write, python):
    write("one/tests.py", SUITE.replace('self.call("shout", 1,', 'self.call("shout", 9,'))
    ran = python("-m", "chainsim", "test", "one/tests.py")
    assert ran.returncode == 1
    assert "-> Agent#1.shout(9) at " in ran.stdout


def test_hathorlibs_names_give_the_simulator(write, python):
    write(
        "test_jar.py",
        """
        from hathorlib.nanocontracts import HTR_TOKEN_UID, Blueprint, Context, NCDepositAction, TokenUid, public, view
        from hathorlib.simulator import Simulator, SimulatorBuilder

        class Jar(Blueprint):
            @public(allow_deposit=True)
            def initialize(self, ctx: Context) -> None:
                pass

        def test_jar():
            sim = SimulatorBuilder().register_blueprint(Jar).build()
            jar = sim.create_contract(Jar, caller=sim.create_address("alice"), actions=[sim.deposit(HTR_TOKEN_UID, 5)])
            assert isinstance(sim, Simulator) and sim.get_balance(jar).value == 5
        """,
    )
    ran = python("-m", "chainsim", "test")
    assert ran.returncode == 0, ran.stdout


def test_a_test_gets_the_same_keys_alone_as_after_others(write, python):
    write(
        "tests.py",
        """
        from hathor.wallet import KeyPair
        from hathor_tests.nanocontracts.blueprints.unittest import BlueprintTestCase

        class TestKeys(BlueprintTestCase):
            def test_first(self):
                print("\\nkeys", KeyPair.create(b"").address, KeyPair.create(b"").address)

            test_second = test_first
        """,
    )

    def keys(*options):
        lines = python("-m", "chainsim", "test", "-s", *options).stdout.splitlines()
        return [key for line in lines if line.startswith("keys ") for key in line.split()[1:]]

    both = keys()
    assert len(set(both)) == 4
    assert keys("-k", "second") == both[2:]


def test_any_other_end_exits_with_2(write, python):
    write("tests.py", "import pytest\ndef test_stop(): pytest.exit('enough', returncode=42)")
    ran = python("-m", "chainsim", "test")
    assert (ran.returncode, ran.stderr) == (2, "")


def test_a_module_that_only_the_real_package_has_is_named(write, python):
    write("tests.py", "from hathorlib.nanocontracts.simulator import NanoSimulatorBuilder")
    ran = python("-m", "chainsim", "test")
    assert "stands in for hathorlib, and has no hathorlib.nanocontracts.simulator" in ran.stdout


def test_a_missing_blueprint_is_named(write, python):
    write("tests.py", SUITE)
    ran = python("-m", "chainsim", "test")
    assert ran.returncode == 2
    assert "found no agent.py" in ran.stdout
