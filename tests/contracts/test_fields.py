"""A test can list stored containers. A blueprint, as on the chain, cannot."""

import pytest

from chainsim.nano import Address, Blueprint, Context, NCFail, public, view


class Club(Blueprint):
    members: set[Address]
    scores: dict[str, dict[int, list[int]]]
    scores_before: dict[str, int]

    @public
    def initialize(self, ctx: Context) -> None:
        self.members = set()
        self.scores = {"b": {2: [5, 6], -1: []}, "a": {}, "a:": {}}
        self.scores_before = {"c": 1}

    @public
    def join(self, ctx: Context) -> None:
        self.members.add(ctx.caller_id)

    @view
    def names(self) -> list[str]:
        return list(self.scores.keys())

    @view
    def is_deserted(self) -> bool:
        return self.members == set()


def test_a_dict_lists_its_own_entries_in_order(nano):
    scores = nano.deploy(Club, caller="alice").fields.scores
    assert list(scores) == list(scores.keys()) == ["a", "a:", "b"]
    assert list(scores["b"].items()) == [(-1, []), (2, [5, 6])]
    assert scores.get("z", "absent") == "absent"
    assert sum(map(len, scores.values())) == 2
    assert repr(scores) == "{'a': {}, 'a:': {}, 'b': {-1: [], 2: [5, 6]}}"


def test_a_set_compares_by_its_current_members(nano):
    club, other = (nano.deploy(Club, caller="alice") for _ in range(2))
    members, bob = club.fields.members, nano.create_address("bob")
    assert members == other.fields.members == set()
    club.join(caller="bob")
    assert members == {bob} != other.fields.members
    assert list(members) == [bob]
    assert repr(members) == repr({bob})


def test_a_blueprint_still_cannot(nano):
    club = nano.deploy(Club, caller="alice")
    with pytest.raises(NCFail, match="the chain cannot iterate over the stored `scores`"):
        club.names()
    assert not club.is_deserted()
