"""The cluster scenarios' own checks accept what a correct cluster may do, and nothing else."""

import itertools
from random import Random

import pytest

from chaos.cluster import ownership
from chaos.cluster.move import PHASES
from chaos.cluster.routing import slot_of
from chaos.cluster.run import deal
from chaos.history import History, Operation, Outcome
from chaos.load import filler
from harness import Redis


def count(number, start, end, node, kind="count", outcome=Outcome.OK):
    return Operation(kind, "c", str(number), start, end, outcome, node, wrote=kind == "count")


@pytest.mark.parametrize(
    ("later", "complaints"),
    [
        (count(6, 2, 3, "n4"), []),
        (count(9, 2, 3, "n4"), []),
        (count(4, 0.5, 3, "n4"), []),
        (count(5, 2, 3, "n4", "read-count"), []),
        (count(0, 2, 3, "n4", "read-count", Outcome.REFUSED), []),
        (count(5, 0, 1, "n4"), ["n1 and n4 both counted c up to 5"]),
        (count(1, 2, 3, "n4"), ["n4 had c at 1, after n1 had it at 5"]),
        (count(4, 2, 3, "n4", "read-count"), ["n4 had c at 4, after n1 had it at 5"]),
    ],
)
def test_two_owners_show_in_a_count_that_repeats_or_goes_back(later, complaints):
    found = ownership.check(History([count(5, 0, 1, "n1"), later]), {})
    assert [violation.message for violation in found] == complaints


@pytest.mark.parametrize(
    ("second", "complaints"),
    [
        ([filler(1)], []),
        ([], ["filler:1 is lost or changed"]),
        ([("filler:1", "other")], ["filler:1 is lost or changed"]),
        ([filler(0), filler(1)], ["filler:0 is on n1 and n4"]),
    ],
)
def test_each_key_must_be_in_exactly_one_group(second, complaints):
    found = ownership.check_keys({"n1": dict([filler(0)]), "n4": dict(second)}, 2, 0)
    assert [violation.message for violation in found] == complaints


def test_every_phase_meets_every_fault():
    cards = list(itertools.islice(deal(("a", "b", "c"), Random(1)), 3 * len(PHASES)))
    assert sorted(cards) == sorted(itertools.product(PHASES, "abc"))
    assert {phase for phase, _ in cards[: len(PHASES)]} == set(PHASES)


def test_slots_are_those_of_redis(start_server):
    client = start_server("--cluster-enabled", "yes", kind=Redis).client()
    for key in ("a", "{a}b", "x{a}{b}", "{}{a}", "{{a}}", "{a", "}a{b}"):
        assert slot_of(key) == client("CLUSTER", "KEYSLOT", key)
