"""The same seeded calls, valid and not, on hathorlib's runner and on ours."""

import random
import sys
from collections import Counter

import pytest
from hathorlib.nanocontracts import exception, types, vertex_data
from hathorlib.nanocontracts.simulator import NanoSimulatorBuilder
from hathorlib.token_info import TokenVersion

from chainsim import nano
from chainsim.nano.types import BlockData, VertexData
from chainsim.suite.runner import TestRunner

SEED = b"x" * 32
HTR = b"\x00"
ALICE = bytes(nano.Simulator().create_address("alice"))
NOBODY = b"\xee" * 32
ACTIONS = ["NCDepositAction", "NCWithdrawalAction", "NCGrantAuthorityAction", "NCAcquireAuthorityAction"]
BLUEPRINTS = {"Store": "store.py", "Agent": "agent.py", "Counter": "counter.py", "Twin": "agent.py"}


class Official:
    api, failure = types, exception.NCFail

    def __init__(self, folder):
        self.sim = NanoSimulatorBuilder().build()
        self.ids = {}
        for name, file in BLUEPRINTS.items():
            cls = self.sim._blueprint_service.get_blueprint_class(self.sim.register_blueprint(folder / file))
            self.ids[name] = name.encode().ljust(32)
            self.sim._blueprint_service.register_blueprint(self.ids[name], cls)
        self.tokens = {self.sim.create_token(kind.name, "T", kind): kind for kind in list(TokenVersion)[1:]}
        self.runner = self.sim._runner_factory.create(
            runtime_version=self.sim._runtime_version, block_storage=self.sim._current_block_storage, seed=SEED
        )

    def send(self, contract, target, actions, args, kwargs):
        block = vertex_data.BlockData(hash=types.VertexId(SEED), timestamp=77, height=3)
        ctx = self.sim._ctx_factory.create_context(caller=types.Address(ALICE), block_data=block, actions=actions)
        run = self.runner.call_public_method if isinstance(target, str) else self.runner.create_contract
        result = run(types.ContractId(contract), target, ctx, *args, **kwargs)
        self.runner.commit_pending_changes()
        self.runner.commit()
        logger = self.runner.get_last_call_info().nc_logger
        return result, logger.__events__, logger.__entries__

    def view(self, contract, method, args, kwargs):
        return self.runner.call_view_method(types.ContractId(contract), method, *args, **kwargs)

    def balance(self, contract, token):
        balance = self.runner.get_storage(contract).get_balance(token)
        return balance.value, balance.can_mint, balance.can_melt


class Ours:
    api, failure = nano, nano.NCFail

    def __init__(self, folder, official):
        from chainsim.nano.loader import compile_file

        self.runner = TestRunner(fuel=1_000_000, seed=SEED)
        for name, file in BLUEPRINTS.items():
            self.runner.runtime._register(compile_file(folder / file), official.ids[name])
        for uid, kind in official.tokens.items():
            self.runner.runtime._add_token(uid, kind.name, "T", kind)

    def send(self, contract, target, actions, args, kwargs):
        ctx = nano.Context(
            caller_id=ALICE,
            vertex_data=VertexData(SEED),
            block_data=BlockData(SEED, 77, 3),
            actions=nano.Context.__group_actions__(actions),
        )
        run = self.runner.call_public_method if isinstance(target, str) else self.runner.create_contract
        result = run(contract, target, ctx, *args, **kwargs)
        return result, self.runner.runtime.last_call.events, self.runner.runtime.last_call.logs

    def view(self, contract, method, args, kwargs):
        return self.runner.call_view_method(contract, method, *args, **kwargs)

    def balance(self, contract, token):
        return tuple(self.runner.get_current_balance(contract, token))


def typed(value):
    """A value with the name of each class in it, since the two sides have classes of their own."""
    name = type(value).__name__.lower()
    # As on the node, these two keep their class; hathorlib 0.15.0 gives a plain int.
    name = "int" if name in ("amount", "timestamp") else name
    if isinstance(value, dict):
        return name, [(typed(key), typed(item)) for key, item in value.items()]
    if isinstance(value, set | frozenset):
        return name, sorted(map(typed, value))
    if isinstance(value, list | tuple):
        return name, [typed(item) for item in value]
    return name, bytes(value) if isinstance(value, bytes) else value


def observe(side, contract, target, is_view, actions, arguments):
    try:
        args, kwargs = arguments(side.api)
        if is_view:
            return "ok", typed(side.view(contract, target, args, kwargs))
        built = [getattr(side.api, kind)(**fields) for kind, fields in actions]
        result, events, logs = side.send(contract, target, built, args, kwargs)
    except side.failure as failure:
        return type(failure).__name__, None
    lines = [
        (entry.type, *(getattr(entry, key, None) for key in ("method_name", "message", "key_values"))) for entry in logs
    ]
    return "ok", typed(result), [(event.nc_id, event.data) for event in events], lines


class Script:
    """Draws calls. Each argument is a function of the side's classes."""

    STORE = {
        "set_number": "big",
        "divide": "small",
        "set_scalars": "big big flag text data",
        "set_ids": "contract token data",
        "set_caller": "caller tags",
        "put_entry": "key entry",
        "drop_entry": "key",
        "misassign": "step",
        "use_queue": "step small",
        "use_members": "step smalls",
        "use_table": "step row column",
        "?peek": "row",
        "?entry": "key",
        "?echo": "nested signed",
        "?repeat": "small",
        "?dump": "",
    }
    AGENT = {
        "accept": "token",
        "take": "token",
        "move": "contract step token amount fee payment",
        "issue": "step symbol amount payment",
        "supply": "step token amount payment",
        "spawn": "blueprint salt small",
        "bounce": "contract hops",
        "relay": "contract step blueprint",
        "borrow": "blueprint step",
        "whose_code": "",
        "upgrade": "blueprint step",
        "roll": "big",
        "shout": "step",
        "unknown": "small",
        "?get_count": "",
        "?misbehave": "step contract",
    }
    OFTEN = ["use_queue", "use_table", "use_table", "accept", "move", "move", "supply", "supply", "relay"]

    def __init__(self, seed, official):
        self.random = random.Random(seed)
        self.blueprints = list(official.ids.values())
        self.tokens = [HTR, *map(bytes, official.tokens)]
        self.agents = [bytes([number]) * 32 for number in (1, 2, 3)]
        self.store = b"\x09" * 32

    def pick(self, *choices):
        return self.random.choice(choices)

    def argument(self, kind):
        pick, small = self.pick, lambda: self.random.randint(-3, 8)
        if self.random.random() < 0.02:
            wrong = pick(None, "text", b"\x01\x02", 1.5, [], (1,), {"a": 1})
            return lambda api: wrong
        if kind == "caller":
            name, raw = pick(("Address", ALICE), ("ContractId", NOBODY), ("TokenUid", NOBODY))
            return lambda api: getattr(api, name)(raw)
        if kind == "signed":
            return lambda api: api.SignedData[str]("é", b"\x01")
        value = {
            "big": lambda: pick(0, 63, 64, -64, -65, True, 2**32 - 1, 2**32, 2**127, -(2**223), 2**223, 2**224, 9, 500),
            "small": small,
            "step": lambda: self.random.randrange(10),
            "hops": lambda: pick(0, 1, 2, 2, 3, 3, 4, 5) if self.random.random() < 0.95 else pick(99, 100),
            "column": lambda: pick(0, 1, 2),
            "flag": lambda: pick(True, False, True, 1),
            "text": lambda: pick("", "olá 🙂", "a", "x" * 1001),
            "data": lambda: self.random.randbytes(pick(0, 1, 40)),
            "salt": lambda: pick(b"", b"a", b"b"),
            "tags": lambda: pick(set, list, frozenset)(self.random.choices("abc", k=2)),
            "smalls": lambda: {small() for _ in range(pick(0, 1, 3))},
            "key": lambda: pick(tuple, list)((pick(0, 1), pick("a", "b"))),
            "entry": lambda: (pick(ALICE, ALICE, ALICE, NOBODY), pick((), [1, 2], (3,), (-1,)), pick(None, "note")),
            "nested": lambda: {"b": [1, None, True], "a": pick([], (2,), {3})},
            "row": lambda: pick("a", "b", "c"),
            "symbol": lambda: pick("A", " a ", "B", "C", "D", "htr", "", "SIXSIX"),
            "amount": lambda: pick(1, 99, 100, 101, 250, 250, 1000, 10**9, 0, -1),
            "fee": lambda: pick(0, 0, 0, 0, 1, 1, 2, 100, 150, -1),
            "token": lambda: pick(*self.tokens, *self.tokens, NOBODY),
            "payment": lambda: pick(HTR, HTR, HTR, pick(*self.tokens), pick(*self.tokens, NOBODY)),
            "contract": lambda: pick(*self.agents, *self.agents, NOBODY),
            "blueprint": lambda: pick(*self.blueprints[1:], *self.blueprints[1:], NOBODY),
        }[kind]()
        return lambda api: value

    def actions(self, method):
        chance = 0.9 if method in ("accept", "take") else 0.02
        drawn = []
        for token in self.random.sample(self.tokens, 2):
            kind = self.pick(*ACTIONS, ACTIONS[0], ACTIONS[2])
            flags = dict(zip(("mint", "melt"), self.pick((True, True), (True, False), (False, True)), strict=True))
            fields = {"amount": self.pick(0, 5, 300, 5000, 5000, -1)} if kind in ACTIONS[:2] else flags
            if self.random.random() < chance:
                drawn.append((kind, {"token_uid": token, **fields}))
        return drawn

    def call(self):
        method = self.pick(*self.STORE, *self.AGENT, *self.OFTEN)
        contract = self.store if method in self.STORE else self.pick(*self.agents)
        values = [self.argument(kind) for kind in {**self.STORE, **self.AGENT}[method].split()]
        is_view, method, kwargs = method.startswith("?"), method.lstrip("?"), {}
        match self.random.randrange(120):
            case 0:
                contract = NOBODY
            case 1:
                is_view = not is_view
            case 2:
                method = self.pick("initialize", "fallback", "missing", "count", "queue")
            case 3:
                values = values[:-1]
            case 4:
                values.append(self.argument("small"))
            case 5:
                kwargs = {self.pick("step", "other"): 1}
        return contract, method, is_view, self.actions(method), lambda api: ([value(api) for value in values], kwargs)


@pytest.fixture
def sides(blueprints):
    official = Official(blueprints)
    # The official runner needs more than Python's default stack to reach its own limit of 100 calls.
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(5000)
    yield official, Ours(blueprints, official)
    sys.setrecursionlimit(limit)


def play(seed, official, ours, calls):
    script, outcomes = Script(seed, official), Counter()

    def both(contract, target, *rest):
        expected = observe(official, contract, target, *rest)
        assert observe(ours, contract, target, *rest) == expected, (target, rest[1], rest[2](nano))
        outcomes[expected[0]] += 1
        return expected

    both(script.store, official.ids["Store"], False, [], lambda api: ([[1, 2]], {}))
    funds = [(ACTIONS[0], {"token_uid": token, "amount": 2000}) for token in script.tokens]
    for agent in (*script.agents, script.agents[0]):
        both(agent, official.ids["Agent"], False, funds, lambda api: ([0], {}))

    for _ in range(calls):
        contract, method, *rest = script.call()
        outcome = both(contract, method, *rest)
        if (method, outcome[0]) == ("issue", "ok"):
            script.tokens.append(outcome[1][1])
        if (method, outcome[0]) == ("upgrade", "ok") and outcome[1][1] == official.ids["Counter"]:
            # It is no agent any more, so another takes its place.
            both(contract, "increment", False, [], lambda api: ([], {}))
            script.agents[script.agents.index(contract)] = successor = script.random.randbytes(32)
            both(successor, official.ids["Agent"], False, funds, lambda api: ([0], {}))
        if contract == script.store:
            both(contract, "dump", True, [], lambda api: ([], {}))
        elif outcome[0] != "ok" or method not in ("get_count", "misbehave"):
            for agent in script.agents:
                for token in (HTR, *script.random.sample(script.tokens, 2)):
                    assert ours.balance(agent, token) == official.balance(agent, token)
    return outcomes


@pytest.mark.parametrize("seed", range(4))
def test_results_failures_events_and_balances_equal_the_official_ones(sides, seed):
    outcomes = play(seed, *sides, calls=1500)
    assert outcomes["ok"] > 600
    assert len(outcomes) >= 20, outcomes
