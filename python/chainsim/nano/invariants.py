"""Searches for a sequence of calls that breaks a contract's invariant. It needs Hypothesis."""

import inspect
import keyword
import re
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import hypothesis
from hypothesis import stateful
from hypothesis import strategies as st

from chainsim.nano import compiler
from chainsim.nano.actions import NCAction, NCFee
from chainsim.nano.draws import Cast
from chainsim.nano.errors import NCFail
from chainsim.nano.handle import Contract
from chainsim.nano.simulator import Simulator
from chainsim.nano.spelling import spell_function

Setup: TypeAlias = Callable[[Simulator], Contract | tuple[Contract, ...]]
Invariant: TypeAlias = Callable[..., object]

_WAITS = (1, 60, 3_600, 86_400, 30 * 86_400, 365 * 86_400)


class InvariantBroken(AssertionError):
    """Its `test` is the source of a test that breaks the invariant the same way."""

    def __init__(self, name: str, steps: Sequence[str], test: str) -> None:
        super().__init__(f"`{name}` does not hold. To see it again, paste this beside it:\n\n{test}")
        self.steps, self.test = list(steps), test


class _Call(NamedTuple):
    caller: str
    args: tuple[Any, ...]
    actions: list[NCAction]
    fees: list[NCFee]


def check_invariants(
    setup: Setup,
    *invariants: Invariant,
    callers: Sequence[str] = ("alice", "bob", "carol"),
    arguments: Mapping[str, st.SearchStrategy[Any]] | None = None,
    runs: int = 200,
    steps: int = 30,
    seed: int = 0,
) -> None:
    """Raises `InvariantBroken` with the shortest failing sequence that it can find.

    `setup(sim)` deploys and returns the contract, or a tuple of them. Each `invariant(sim, *contracts)` asserts,
    or returns False, after every step. `arguments` replaces what is drawn for `"param"` or `"method.param"`.
    """
    if not invariants:
        raise TypeError("give at least one invariant")
    sim = Simulator()
    deployed = setup(sim)
    contracts = deployed if isinstance(deployed, tuple) else (deployed,)
    if not all(isinstance(contract, Contract) for contract in contracts):
        raise TypeError("`setup` must return what `sim.deploy` gave, or a tuple of those")
    names = _variables(contracts, taken={"sim", *map(spell_function, (setup, *invariants))})
    search = _Search(sim, dict(zip(names, contracts, strict=True)), invariants, Cast(sim, callers))
    search.check_signatures()
    machine = search.machine(dict(arguments or {}))
    settings = hypothesis.settings(
        max_examples=runs,
        stateful_step_count=steps,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    try:
        stateful.run_state_machine_as_test(hypothesis.seed(seed)(machine), settings=settings)
    except _Broken as broken:
        raise search.report(setup, isinstance(deployed, tuple), broken.invariant) from broken.__cause__
    if not search.successes:
        raise AssertionError("every drawn call failed, so nothing was checked: narrow `callers` or `arguments`")


def _variables(contracts: Sequence[Contract], taken: Container[str]) -> list[str]:
    """What the test to paste calls each contract, without hiding a name that it needs."""
    names = [re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", each._blueprint().__name__).lower() for each in contracts]
    return [
        f"{name}_{number}" if names.count(name) > 1 or name in taken or keyword.iskeyword(name) else name
        for number, name in enumerate(names, 1)
    ]


class _Broken(Exception):
    def __init__(self, invariant: Invariant) -> None:
        self.invariant = invariant


class _Search:
    def __init__(
        self, sim: Simulator, contracts: Mapping[str, Contract], invariants: Sequence[Invariant], cast: Cast
    ) -> None:
        self.sim, self.invariants, self.cast = sim, invariants, cast
        self.names, self.contracts = list(contracts), list(contracts.values())
        self.start = sim.snapshot()
        self.successes = 0
        self.history: list[Callable[[], str]] = []
        """The steps of the latest run that changed anything. Hypothesis runs the smallest failure last."""
        cast.name_contracts(contracts)

    def check_signatures(self) -> None:
        for invariant in self.invariants:
            try:
                inspect.signature(invariant).bind(self.sim, *self.contracts)
            except TypeError as error:
                wanted = ", ".join(["sim", *self.names])
                raise TypeError(f"the invariant `{spell_function(invariant)}` must take ({wanted}): {error}") from None

    def machine(self, arguments: dict[str, st.SearchStrategy[Any]]) -> Any:
        def begin(machine: stateful.RuleBasedStateMachine) -> None:
            stateful.RuleBasedStateMachine.__init__(machine)
            self.sim.restore(self.start)
            self.history.clear()

        members: dict[str, Any] = {
            "__init__": begin,
            "check": stateful.invariant()(lambda machine: self.check()),
            "wait": stateful.rule(seconds=st.sampled_from(_WAITS))(lambda machine, seconds: self.wait(seconds)),
        }
        known = set()
        for name, contract in zip(self.names, self.contracts, strict=True):
            for method, (function, role) in compiler.methods_of(contract._blueprint()).items():
                if role.kind != "public" or method == "initialize" or compiler.signature(method, function, role).defect:
                    continue
                params = [(param.name, param.annotation) for param in compiler.arguments_of(function, role)]
                known |= {key for param, _ in params for key in (param, f"{method}.{param}")}
                drawn = [(kind, arguments.get(f"{method}.{param}", arguments.get(param))) for param, kind in params]
                calls = self.cast.calls(drawn, role.actions).map(_Call._make)
                members[f"{name}_{method}"] = self.rule(
                    f"{name}_{method}", calls, partial(self.send, name, contract, method)
                )
        if unknown := sorted(set(arguments) - known):
            raise ValueError(f"`arguments` names {unknown[0]!r}, which no public method takes")
        return type("Contracts", (stateful.RuleBasedStateMachine,), members)

    @staticmethod
    def rule(name: str, calls: st.SearchStrategy[_Call], send: Callable[[_Call], None]) -> Any:
        def step(machine: object, call: _Call) -> None:
            send(call)

        step.__name__ = name
        return stateful.rule(call=calls)(step)

    def send(self, name: str, contract: Contract, method: str, call: _Call) -> None:
        # A failed call changes nothing, so it is no part of any counterexample.
        with suppress(NCFail):
            self.sim.call_public(contract.contract_id, method, **call._asdict())
            self.successes += 1
            self.history.append(lambda: f"{name}.{method}({self.cast.spell_call(*call)})")

    def wait(self, seconds: int) -> None:
        # The clock ends in 2106.
        with suppress(ValueError):
            self.sim.advance_time(seconds)
            self.history.append(lambda: f"sim.advance_time({seconds})")

    def check(self) -> None:
        for invariant in self.invariants:
            try:
                holds = invariant(self.sim, *self.contracts)
            except Exception as error:
                raise _Broken(invariant) from error
            if holds is not None and not holds:
                raise _Broken(invariant)

    def report(self, setup: Setup, is_tuple: bool, invariant: Invariant) -> InvariantBroken:
        name, setup_name = spell_function(invariant), spell_function(setup)
        check, deploy = (each if each.isidentifier() else f"({each})" for each in (name, setup_name))
        steps, handles = [step() for step in self.history], ", ".join(self.names)
        lines = [
            f"from chainsim.nano import {', '.join(sorted(self.cast.imports))}",
            "",
            "sim = Simulator()",
            f"{f'({handles},)' if is_tuple else handles} = {deploy}(sim)",
            *steps,
            f"assert (holds := {check}(sim, {handles})) is None or holds",
        ]
        body = "".join(f"    {line}".rstrip() + "\n" for line in lines)
        return InvariantBroken(name, steps, f"def test_{name if name.isidentifier() else 'invariant'}():\n{body}")
