import pytest
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

from chainsim.nano.invariants import InvariantBroken, check_invariants

# The right line, the wrong one, and the fewest steps that show it.
BUGS = {
    "a transfer to oneself mints": ("(0 if to == ctx.caller_id else amount)", "amount", 2),
    "a second lock forgets the first": ("(held + amount, ctx", "(amount, ctx", 3),
    "an unlock keeps the lock": ("        del self.locked[ctx.caller_id]\n", "", 4),
}


@pytest.fixture(autouse=True)
def draws_follow_the_seed_alone(monkeypatch):
    """Hypothesis also draws the literals of whichever local modules happen to be imported."""
    monkeypatch.setattr(providers, "_get_local_constants", Constants)
    providers.CONSTANTS_CACHE.cache.clear()


def books_balance(sim, vault):
    accounts = [sim.create_address(name) for name in ("alice", "bob", "carol")]
    owed = sum(vault.fields.owed.get(each, 0) + vault.fields.locked.get(each, (0, 0))[0] for each in accounts)
    assert owed == sim.get_balance(vault.contract_id).value


def deploying(path):
    def deploy(sim):
        return sim.deploy(path, caller="alice")

    return deploy


def test_a_right_blueprint_passes(blueprints):
    check_invariants(deploying(blueprints / "vault.py"), books_balance, runs=40)


@pytest.mark.parametrize(("right", "wrong", "steps"), BUGS.values(), ids=BUGS)
def test_a_planted_bug_is_found_shrunk_and_printed_as_a_test(blueprints, write, right, wrong, steps):
    deploy = deploying(write("vault.py", (blueprints / "vault.py").read_text().replace(right, wrong)))
    with pytest.raises(InvariantBroken) as caught:
        check_invariants(deploy, books_balance, runs=1000)
    assert len(caught.value.steps) == steps, caught.value.test

    pasted = {"deploy": deploy, "books_balance": books_balance}
    exec(caught.value.test, pasted)
    with pytest.raises(AssertionError):
        pasted["test_books_balance"]()
    pasted["deploy"] = deploying(blueprints / "vault.py")
    pasted["test_books_balance"]()


def test_every_type_and_action_can_be_drawn_and_written_back(blueprints):
    def deploy(sim):
        sim.create_token("Gold", "GLD")
        return sim.deploy(blueprints / "store.py", [], caller="alice"), sim.deploy(
            blueprints / "agent.py", 0, caller="bob"
        )

    def untouched(sim, store, agent):
        return not (
            len(store.fields.entries)
            and any(each.can_mint for each in sim.get_all_balances(agent.contract_id).values())
        )

    with pytest.raises(InvariantBroken) as caught:
        check_invariants(deploy, untouched, arguments={"hops": st.integers(0, 3)}, runs=5000)
    pasted = {"deploy": deploy, "untouched": untouched}
    exec(caught.value.test, pasted)
    with pytest.raises(AssertionError):
        pasted["test_untouched"]()


def test_a_search_that_reaches_nothing_says_so(blueprints, write):
    closed = write("counter.py", (blueprints / "counter.py").read_text().replace("self.count +=", "self.missing +="))
    with pytest.raises(AssertionError, match="every drawn call failed"):
        check_invariants(deploying(closed), lambda sim, counter: True, runs=3)


def test_a_misspelt_argument_is_refused(blueprints):
    with pytest.raises(ValueError, match="'ammount'"):
        check_invariants(deploying(blueprints / "vault.py"), books_balance, arguments={"ammount": st.just(1)})
