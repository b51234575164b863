import json

import pytest

from chainsim.nano import HTR, Simulator, Snapshot, SnapshotError


def play(sim, agent):
    """Touches all that a snapshot must rewind."""
    rolls = agent.roll(10**30, caller="alice")
    agent.accept(HTR, caller="alice", actions=[sim.deposit(HTR, 500)])
    sim.advance_time(60)
    token = agent.issue(0, f"T{sim.block_height}", 100, HTR, caller="alice")
    child = agent.spawn(sim.get_blueprint_id(agent.contract_id), token, 1, caller="alice")
    created = sim.create_contract(sim.get_blueprint_id(agent.contract_id), caller="bob", args=[1])
    balances = sim.get_all_balances(agent.contract_id)
    return rolls, child, created, sim.block, balances, sim.get_events(), sim.get_logs(), sim.get_all_contracts()


@pytest.fixture
def agent(nano, blueprints):
    agent = nano.deploy(blueprints / "agent.py", 0, caller="alice")
    play(nano, agent)
    return agent


def test_a_restore_rewinds_everything_any_number_of_times(nano, agent):
    snapshot = nano.snapshot()
    expected = play(nano, agent)
    for _ in range(2):
        agent.get_count()
        nano.restore(snapshot)
        agent.get_count()
        assert play(nano, agent) == expected


def test_draws_follow_the_seed_and_differ_between_calls(blueprints):
    def rolls(seed):
        agent = Simulator(seed=seed).deploy(blueprints / "agent.py", 0, caller="alice")
        return [agent.roll(10**30, caller="alice") for _ in range(2)]

    first, second = rolls(b"a")
    assert rolls(b"a") == [first, second] != rolls(b"b")
    assert first != second


def test_a_saved_snapshot_continues_in_another_simulator(nano, agent, blueprints, tmp_path):
    nano.snapshot().save(tmp_path / "state.json")
    nano.snapshot().save(tmp_path / "state.json")
    assert [path.name for path in tmp_path.iterdir()] == ["state.json"]
    other = Simulator()
    with pytest.raises(SnapshotError, match=r"needs the blueprint Agent\(count: int\), but it is not registered"):
        other.restore(Snapshot.load(tmp_path / "state.json"))
    other.register_blueprint(blueprints / "agent.py")
    other.restore(Snapshot.load(tmp_path / "state.json"))
    assert play(other, other.get_contract(agent.contract_id)) == play(nano, agent)


def test_a_blueprint_with_other_fields_is_refused(nano, agent, blueprints, write):
    other = Simulator()
    other.register_blueprint(
        write("agent.py", (blueprints / "agent.py").read_text().replace("    count: int\n", "    count: str\n"))
    )
    with pytest.raises(SnapshotError, match=r"the registered one is Agent\(count: str\)"):
        other.restore(nano.snapshot())
    assert other.get_all_contracts() == []


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: b"", "truncated"),
        (lambda text: b"\x80\x04pickle", "not a chainsim contract snapshot"),
        (lambda text: b'{"format": "other", "version": 1}', "not a chainsim contract snapshot"),
        (lambda text: text.replace(b'"version":1', b'"version":2', 1), "format version 2"),
        (lambda text: text.replace(b'"storage"', b'"stowage"'), "damaged"),
        (lambda text: json.dumps({**json.loads(text), "blueprints": {}}).encode(), "damaged"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(nano, agent, tmp_path, damage, message):
    path = tmp_path / "state.json"
    nano.snapshot().save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(SnapshotError, match=message):
        Snapshot.load(path)
