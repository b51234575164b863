import pytest
from hypothesis import strategies as st

from chainsim.nano.invariants import InvariantBroken, check_invariants

# The right line, the wrong one, and the fewest steps that show it.
BUGS = {
    "a transfer to oneself mints": ("(0 if to == ctx.caller_id else amount)", "amount", 2),
    "a second lock forgets the first": ("(held + amount, ctx", "(amount, ctx", 3),
    "an unlock keeps the lock": ("        del self.locked[ctx.caller_id]\n", "", 4),
}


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
    # With one caller, about one run in 50 meets the rarest bug. So it is found whatever Hypothesis draws.
    with pytest.raises(InvariantBroken) as caught:
        check_invariants(deploy, books_balance, callers=["alice"], runs=2000)
    assert len(caught.value.steps) == steps, caught.value.test

    pasted = {"deploy": deploy, "books_balance": books_balance}
    exec(caught.value.test, pasted)
    with pytest.raises(AssertionError):
        pasted["test_books_balance"]()
    pasted["deploy"] = deploying(blueprints / "vault.py")
    pasted["test_books_balance"]()


@pytest.mark.parametrize(
    "is_touched",
    [
        lambda sim, store, agent: len(store.fields.entries),
        lambda sim, store, agent: store.fields.ids,
        lambda sim, store, agent: any(each.can_mint for each in sim.get_all_balances(agent.contract_id).values()),
    ],
)
def test_types_and_actions_can_be_drawn_and_written_back(blueprints, is_touched):
    def deploy(sim):
        sim.create_token("Gold", "GLD")
        return sim.deploy(blueprints / "store.py", [], caller="alice"), sim.deploy(
            blueprints / "agent.py", 0, caller="bob"
        )

    def untouched(sim, store, agent):
        return not is_touched(sim, store, agent)

    with pytest.raises(InvariantBroken) as caught:
        check_invariants(deploy, untouched, arguments={"hops": st.integers(0, 3)}, runs=5000)
    pasted = {"deploy": deploy, "untouched": untouched}
    exec(caught.value.test, pasted)
    with pytest.raises(AssertionError):
        pasted["test_untouched"]()


def test_lambdas_are_written_back_as_they_are(blueprints):
    path = blueprints / "counter.py"
    with pytest.raises(InvariantBroken, match="`lambda sim, it: it.get_count\\(\\) == 0` does not hold") as caught:
        check_invariants(
            lambda s: s.deploy(path, caller="a"), lambda sim, it: True, lambda sim, it: it.get_count() == 0
        )
    pasted = {"path": path}
    exec(caught.value.test, pasted)
    with pytest.raises(AssertionError):
        pasted["test_invariant"]()


def test_the_pasted_test_hides_no_name_that_it_needs(blueprints):
    def counter(sim):
        return sim.deploy(blueprints / "counter.py", caller="alice")

    with pytest.raises(InvariantBroken) as caught:
        check_invariants(counter, lambda sim, it: it.get_count() == 0)
    pasted = {"counter": counter}
    exec(caught.value.test, pasted)
    with pytest.raises(AssertionError):
        pasted["test_invariant"]()


def test_an_invariant_of_the_wrong_arity_is_refused(blueprints):
    with pytest.raises(TypeError, match=r"`lambda vault: True` must take \(sim, vault\)"):
        check_invariants(deploying(blueprints / "vault.py"), lambda vault: True)


def test_a_search_that_reaches_nothing_says_so(blueprints, write):
    closed = write("counter.py", (blueprints / "counter.py").read_text().replace("self.count +=", "self.missing +="))
    with pytest.raises(AssertionError, match="every drawn call failed"):
        check_invariants(deploying(closed), lambda sim, counter: True, runs=3)


def test_a_misspelt_argument_is_refused(blueprints):
    with pytest.raises(ValueError, match="'ammount'"):
        check_invariants(deploying(blueprints / "vault.py"), books_balance, arguments={"ammount": st.just(1)})
