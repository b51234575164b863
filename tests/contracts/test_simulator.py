"""The simulator's API: ids, time, events, logs, handles, failures and what the chain refuses."""

import hashlib
import os
import signal

import pytest

from chainsim import nano as api
from chainsim.nano import (
    HTR,
    Address,
    Blueprint,
    Context,
    ContractId,
    Key,
    NCFail,
    NCFee,
    NCRawArgs,
    SignedData,
    Simulator,
    SimulatorBuilder,
    TokenVersion,
    TxOutputScript,
    load_blueprint,
    public,
    view,
)


class Probe(Blueprint):
    text: str
    number: int

    @public(allow_deposit=True)
    def initialize(self, ctx: Context) -> None:
        self.text = ""
        self.number = 0

    @public
    def where(self, ctx: Context) -> tuple[bytes, int, int, bytes]:
        return ctx.vertex.hash, ctx.block.timestamp, ctx.block.height, ctx.block.hash

    @public
    def grow(self, ctx: Context, size: int, bits: int) -> None:
        self.text = "x" * size
        self.number = -(2**bits) - 1

    @public
    def interrupt(self, ctx: Context, to: ContractId | None) -> None:
        self.number += 1
        self.syscall.emit_event(b"lost")
        if to:
            self.syscall.get_contract(to, blueprint_id=None).public().interrupt(None)
        os.kill(os.getpid(), signal.SIGINT)
        while True:
            pass

    @public
    def swallow(self, ctx: Context, to: ContractId) -> None:
        try:
            self.syscall.get_contract(to, blueprint_id=None).public().grow(1, 300)
        except NCFail:
            self.number = 1

    @public
    def complain(self, ctx: Context, fail: bool) -> None:
        self.log.warn("look", data=b"\x01", number=7)
        assert not fail

    @view
    def signed_by(self, signed: SignedData[str], script: TxOutputScript) -> bool:
        return signed.checksig(self.syscall.get_contract_id(), script)

    @view
    def with_default(self, number: int = 1) -> int:
        return number


def sha256(text):
    return hashlib.sha256(text.encode()).digest()


def test_ids_follow_their_formulas():
    sim = SimulatorBuilder().register_blueprint(Probe).with_seed(b"seed").with_timestamp(1700000000).build()
    alice = sim.create_address("alice")
    contract = sim.create_contract(Probe, caller=alice)
    assert sim.register_blueprint(Probe) == sha256("Probe")
    assert contract == sha256("contract:1:1700000000")
    assert sim.call_public(contract, "where", caller=alice)[0] == sha256("tx:3:1700000000")
    assert alice[:21] == b"\x28" + sha256("test_address:alice")[:20]
    assert alice[21:] == hashlib.sha256(hashlib.sha256(alice[:21]).digest()).digest()[:4]
    assert sim.create_address(str(alice)) == Address.from_str(str(alice)) == alice
    assert sim.get_all_contracts() == [contract]
    assert sim.contract_exists(contract) and not sim.contract_exists(bytes(32))


def test_time_and_blocks_move_only_when_told(nano):
    probe = nano.deploy(Probe, caller="alice")
    first = probe.where(caller="alice")[1:]
    with pytest.raises(NCFail):
        probe.complain(True, caller="alice")
    assert probe.where(caller="alice")[1:] == first
    assert first[:2] == (1_704_067_200, 1)
    nano.advance_time(100)
    nano.advance_blocks(2)
    assert probe.where(caller="alice")[1:3] == (1_704_067_360, 4) == (nano.timestamp, nano.block_height)
    for seconds in (-1, 2**32, 0.5):
        with pytest.raises(ValueError):
            nano.advance_time(seconds)
    assert nano.block_height == 4


def test_a_handle_calls_methods_and_reads_fields(nano, blueprints):
    counter = nano.deploy(blueprints / "counter.py", caller="alice")
    fields = counter.fields
    assert counter.add(amount=4, caller="bob") == 4
    assert counter.get_count() == fields.count == nano.get_contract(counter.contract_id).fields.count == 4
    with pytest.raises(RuntimeError, match="read-only"):
        fields.count = 5
    with pytest.raises(AttributeError, match="Counter has no public or view method `ad`"):
        counter.ad(1, caller="bob")
    with pytest.raises(load_blueprint(blueprints / "counter.py").TooLarge):
        counter.add(10**10, caller="bob")


def test_balances_follow_actions(nano, blueprints):
    token = nano.create_token("Gold", "GLD")
    agent = nano.deploy(blueprints / "agent.py", 0, caller="alice", actions=[nano.deposit(HTR, 1000)])
    agent.accept(token, caller="alice", actions=[nano.withdrawal(HTR, 50), nano.grant_authority(token, mint=True)])
    assert nano.get_all_balances(agent.contract_id) == {HTR: (950, False, False), token: (0, True, False)}
    assert nano.get_balance(agent.contract_id).value == 950


def test_events_are_filed_under_the_called_contract(nano, blueprints):
    first, second = (nano.deploy(blueprints / "agent.py", 0, caller="alice") for _ in range(2))
    first.relay(second.contract_id, 3, bytes(32), caller="alice")
    events = [(event.data, event.emitter) for event in nano.get_events(first.contract_id)]
    assert events == [(b"relay", first.contract_id), (b"unknown", second.contract_id)]
    assert nano.get_events(second.contract_id) == []


def test_logs_survive_a_failure(nano):
    probe = nano.deploy(Probe, caller="alice")
    with pytest.raises(NCFail):
        probe.complain(True, caller="alice")
    (log,) = nano.get_logs()
    assert log == nano.last_call
    assert [(line.level.name, line.message, line.key_values) for line in log.lines] == [
        ("WARN", "look", {"data": "01", "number": "7"})
    ]
    assert "AssertionError" in log.error_traceback


def test_a_failure_shows_the_calls_with_names_and_lines(nano, blueprints):
    path = blueprints / "agent.py"
    first, second = (nano.deploy(path, 0, caller="alice") for _ in range(2))
    nano.label(second.contract_id, "bank")
    with pytest.raises(api.NCForbiddenReentrancy) as caught:
        first.relay(second.contract_id, 0, nano.register_blueprint(path), caller="alice")
    line = path.read_text().splitlines().index("            return other.public().relay(me, 0, blueprint)") + 1
    assert caught.value.call_stack.splitlines() == [
        f"  alice -> Agent#1.relay(bank, 0, Agent) at {path}:{line}",
        f"  Agent#1 -> bank.relay(Agent#1, 0, Agent) at {path}:{line}",
        "  bank -> Agent#1.relay(bank, 0, Agent)",
    ]
    assert caught.value.call_stack in caught.value.__notes__[0]


def test_division_by_zero_is_named(nano, blueprints):
    store = nano.deploy(blueprints / "store.py", [], caller="alice")
    with pytest.raises(NCFail, match=r"ZeroDivisionError.*\n.*\n  alice -> Store#1.divide\(0\) at .*store.py:\d+"):
        store.divide(0, caller="alice")


def test_calls_nest_100_deep_and_no_deeper(nano, blueprints):
    first, second = (nano.deploy(blueprints / "agent.py", 0, caller="alice") for _ in range(2))
    with pytest.raises(api.NCRecursionError) as caught:
        first.bounce(second.contract_id, 100, caller="alice")
    assert len(caught.value.call_stack.splitlines()) == 101
    assert first.get_count() == second.get_count() == 0
    assert first.bounce(second.contract_id, 99, caller="alice") == 2


def test_ctrl_c_in_a_nested_call_undoes_the_transaction(nano, request):
    # A shell starts a background job with SIGINT ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    first, second = (nano.deploy(Probe, caller="alice") for _ in range(2))
    with pytest.raises(KeyboardInterrupt):
        first.interrupt(second.contract_id, caller="alice")
    assert (first.fields.number, second.fields.number, nano.get_events()) == (0, 0, [])
    first.grow(1, 1, caller="alice")
    assert first.fields.text == "x"


def test_no_except_keeps_a_transaction_alive(nano):
    first, second = (nano.deploy(Probe, caller="alice") for _ in range(2))
    with pytest.raises(NCFail, match="field `number`"):
        first.swallow(second.contract_id, caller="alice")
    assert (first.fields.number, second.fields.text) == (0, "")


def _holding_itself():
    items = []
    items += [items, items]
    return items


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("1", 'argument `amount`: expected int, got "1"'),
        (1.5, "expected int, got a value of type float"),
        (2**223, "out of range for int"),
        (2**9999, "an int of over 255 bits"),
        ("\ud800", "not valid Unicode"),
        (_holding_itself(), "may nest 32 deep"),
    ],
    ids=range(6),
)
def test_a_wrong_argument_is_named_and_changes_nothing(nano, blueprints, tmp_path, argument, message):
    counter = nano.deploy(blueprints / "counter.py", caller="alice")
    nano.snapshot().save(tmp_path / "before")
    with pytest.raises(NCFail, match=message):
        counter.add(argument, caller="alice")
    nano.snapshot().save(tmp_path / "after")
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()


@pytest.mark.parametrize(("size", "bits"), [(65_534, 1), (1, 223)])
def test_an_oversized_field_fails_as_a_contract_failure(nano, size, bits):
    probe = nano.deploy(Probe, caller="alice")
    probe.grow(65_533, 222, caller="alice")
    with pytest.raises(NCFail):
        probe.grow(size, bits, caller="alice")
    assert len(probe.fields.text) == 65_533


def test_initialize_runs_only_once(nano):
    with pytest.raises(api.NCInvalidInitializeMethodCall):
        nano.deploy(Probe, caller="alice").initialize(caller="alice")


def test_a_default_value_loads_but_cannot_be_called(nano):
    with pytest.raises(TypeError, match="Probe.with_default cannot be called: default values"):
        nano.deploy(Probe, caller="alice").with_default(1)


@pytest.mark.parametrize(
    "actions",
    [
        [Simulator.deposit(HTR, 1), Simulator.withdrawal(HTR, 1)],
        [Simulator.deposit(HTR, 1)] * 2,
        [Simulator.deposit(HTR, 1)] * 17,
        [Simulator.deposit(HTR, 0)],
        [Simulator.deposit(HTR, 2**70)],
        [Simulator.deposit(bytes(32), 1)],
        [Simulator.deposit(b"ab", 1)],
    ],
)
def test_actions_that_no_transaction_could_carry_are_refused(nano, actions):
    with pytest.raises(api.NCInvalidAction):
        nano.deploy(Probe, caller="alice", actions=actions)
    assert nano.get_all_contracts() == []


def test_moving_a_fee_token_costs_its_fee(nano):
    token = nano.create_token("Fee", "FEE", TokenVersion.FEE)
    with pytest.raises(api.NCInvalidFee):
        nano.deploy(Probe, caller="alice", actions=[nano.deposit(token, 5)])
    probe = nano.deploy(Probe, caller="alice", actions=[nano.deposit(token, 5)], fees=[NCFee(token_uid=HTR, amount=1)])
    assert nano.get_balance(probe.contract_id, token).value == 5


@pytest.mark.parametrize(
    ("name", "symbol"), [("", "A"), ("x" * 31, "A"), ("A", "SIXSIX"), (" hathor ", "A"), ("A", "htr")]
)
def test_token_names_follow_the_rules(nano, name, symbol):
    with pytest.raises(NCFail, match="Invalid token"):
        nano.create_token(name, symbol)


def test_a_token_deposit_is_exact(nano, blueprints):
    agent = nano.deploy(blueprints / "agent.py", 0, caller="alice", actions=[nano.deposit(HTR, 10**16 + 1)])
    agent.issue(0, "BIG", 10**18 + 1, HTR, caller="alice")
    assert nano.get_balance(agent.contract_id).value == 0


def test_another_class_of_the_same_name_needs_its_own_id(nano, write, blueprints):
    counter = nano.deploy(blueprints / "counter.py", caller="alice")
    other = write("other.py", (blueprints / "counter.py").read_text().replace("+= 1", "+= 2"))
    with pytest.raises(ValueError, match="a different blueprint called Counter"):
        nano.register_blueprint(other)
    nano.register_blueprint(other, b"\x01" * 32)
    doubler = nano.deploy(other, caller="alice")
    counter.increment(caller="alice")
    doubler.increment(caller="alice")
    assert (counter.get_count(), doubler.get_count()) == (1, 2)


def test_a_fallback_takes_raw_arguments(nano, blueprints):
    agent = nano.create_contract(blueprints / "agent.py", caller="alice", kwargs={"count": 0})
    assert nano.call_public(agent, "sum", caller="alice", args=NCRawArgs.encode((int, int), (300, -1))) == 299
    assert nano.call_public(agent, "sum", caller="alice", args=NCRawArgs(b"\x02\x01")) == -1


def test_signatures_are_really_checked(nano):
    probe, other = (nano.deploy(Probe, caller="alice") for _ in range(2))
    oracle = Key("oracle")
    signed = oracle.sign(probe.contract_id, str, "heads")
    assert signed == Key("oracle").sign(probe.contract_id, str, "heads")
    assert probe.signed_by(signed, oracle.script)
    assert not probe.signed_by(signed, Key("mallory").script)
    assert not other.signed_by(signed, oracle.script)
    assert not probe.signed_by(SignedData[str]("tails", signed.script_input), oracle.script)
    assert not probe.signed_by(SignedData[str]("heads", signed.script_input[:-1]), oracle.script)
    assert api.verify_ecdsa(oracle.public_key, b"data", oracle.sign_bytes(b"data"))
    with pytest.raises(NCFail, match="invalid"):
        api.verify_ecdsa(b"\x02" + b"\xff" * 32, b"data", b"")
