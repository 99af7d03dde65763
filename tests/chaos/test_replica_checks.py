"""The checks of replica reads and of subscribers accept lag, and report what lag cannot explain."""

import math

import pytest

from chaos.history import History, Operation, Outcome, Subscription
from chaos.workloads import replica_reads, subscribers
from chaos.workloads.replica_reads import AFTER_WAIT, AFTER_WRITE

LIST = "replicated:0"
FINAL = {LIST: ["a", "b", "c", "d", "e"]}


def messages(violations):
    return " | ".join(violation.message for violation in violations)


def read(kind, written, shown, outcome=Outcome.OK):
    return History([Operation(kind, LIST, f"{written} {shown}", 0, 1, outcome, "n2")])


@pytest.mark.parametrize(
    ("kind", "written", "shown", "stale"),
    [
        pytest.param(AFTER_WAIT, "d", "b c d", False, id="the write"),
        pytest.param(AFTER_WAIT, "a", "c d e", False, id="later writes"),
        pytest.param(AFTER_WAIT, "d", "a b c", True, id="one behind"),
        pytest.param(AFTER_WAIT, "a", "", True, id="nothing"),
        pytest.param(AFTER_WRITE, "d", "a b c", False, id="without WAIT"),
    ],
)
def test_a_replica_that_wait_counted_must_show_the_write(kind, written, shown, stale):
    found = messages(replica_reads.check_fresh(read(kind, written, shown), FINAL))
    assert found == (f"n2 lacked {written} in {LIST}, though WAIT counted it" if stale else "")


def test_a_stale_read_without_wait_is_counted():
    fact = replica_reads.fact(read(AFTER_WRITE, "d", "a b c"), FINAL)
    assert fact == "stale replica reads: 0 of 0 after WAIT, 1 of 1 without it"


@pytest.mark.parametrize(
    ("shown", "committed"),
    [
        ("", True),
        ("a b", True),
        ("c d e", True),
        pytest.param("b c x", False, id="a tail that was replaced"),
        pytest.param("b x c", False, id="such a tail, with more on top"),
        pytest.param("a c d", False, id="a hole"),
        pytest.param("d e", False, id="no beginning"),
        pytest.param("c c d", False, id="applied twice"),
    ],
)
def test_a_replica_must_show_a_state_that_the_list_went_through(shown, committed):
    found = replica_reads.check_committed(read(replica_reads.OTHER, "e", shown), FINAL)
    assert len(found) == (0 if committed else 1)


def published(*subscriptions, origins=("n1", "n1", "n1"), second=Outcome.OK):
    """Client c publishes c.1 to c.3 at those seconds. Only n4 is in another group."""
    outcomes = Outcome.OK, second, Outcome.OK
    operations = [
        Operation("publish", "c", f"c.{at}", at, at + 0.1, outcomes[at - 1], origins[at - 1])
        for at in (1, 2, 3)
    ]
    groups = {"n1": 0, "n2": 0, "n4": 1}
    return History(operations, subscriptions=list(subscriptions), groups=groups)


def heard(numbers, start=0, closed=math.inf):
    return Subscription("n2", start, closed, [f"c.{number}" for number in numbers])


@pytest.mark.parametrize(
    ("subscription", "complaint"),
    [
        pytest.param(heard("123"), "", id="all"),
        pytest.param(heard("23", start=1.05), "", id="it came late"),
        pytest.param(heard("1", closed=9), "", id="it was closed instead"),
        pytest.param(heard("13"), "missed messages from c.2 on", id="a gap"),
        pytest.param(heard("13", closed=9), "from c.2 on", id="closed only after the gap"),
        pytest.param(heard("1"), "missed messages from c.2 on", id="silence to the end"),
        pytest.param(heard(""), "missed messages from c.1 on", id="nothing at all"),
        pytest.param(heard("132"), "got c.3 before c.2", id="out of order"),
        pytest.param(heard("1223"), "got c.2 twice", id="twice"),
    ],
)
def test_a_subscriber_gets_every_message_in_order_or_is_closed(subscription, complaint):
    found = subscribers.check_gaps(published(subscription), {})
    assert len(found) == bool(complaint)
    assert complaint in messages(found)


def test_a_message_that_was_not_acknowledged_may_be_missing():
    assert subscribers.check_gaps(published(heard("13"), second=Outcome.UNKNOWN), {}) == []


def test_messages_through_different_groups_have_no_order_but_must_all_come():
    origins = "n1", "n1", "n4"
    assert subscribers.check_gaps(published(heard("132"), origins=origins), {}) == []
    assert len(subscribers.check_gaps(published(heard("13"), origins=origins), {})) == 1


def test_a_run_waits_for_the_last_messages_of_open_subscriptions_only():
    assert not subscribers.heard_all(published(heard("12")))
    assert subscribers.heard_all(published(heard("123"), heard("1", closed=2), heard("", start=4)))


@pytest.mark.parametrize(
    ("circumstances", "complaint"),
    [
        ({}, "n2 delivered c.2, and then lacked the write before it"),
        pytest.param({"second": Outcome.REFUSED}, "", id="the write was refused"),
        pytest.param({"origins": ("n4",) * 3}, "", id="another group took the write"),
    ],
)
def test_a_message_must_not_overtake_its_write(circumstances, complaint):
    subscription = Subscription("n2", 0, early=[(2.05, "c.2")])
    history = published(subscription, **circumstances)
    assert messages(subscribers.check_writes(history, {})) == complaint
