"""The check of LOCK.* accepts what a correct server may answer, and reports what it may not."""

import pytest

from chaos.history import History, Operation, Outcome
from chaos.workloads.quorum_lock_checks import check
from chaos.workloads.quorum_locks import NAMES, TIME_TO_LIVE, resource_of

assert TIME_TO_LIVE == 1.5  # The times below count on it.


def op(kind, value, start, outcome=Outcome.OK, wrote=False):
    return Operation(kind, NAMES[0], value, start, start + 0.1, outcome, wrote=wrote)


def grant(token, owner, start, mode="exclusive"):
    return op("lock", f"0 {owner} {mode} 0 {token}", start)


def write(token, start, wrote):
    return op("guarded-write", f"{token} w", start, wrote=wrote)


A = grant(5, "a", 0)
OVERLAP = "token 6 of b was granted before the end of token 5 of a"


@pytest.mark.parametrize(
    ("operations", "stored", "complaint"),
    [
        ([A, grant(6, "b", 1.5)], [], ""),
        ([A, grant(6, "b", 1)], [], OVERLAP),
        ([A, grant(6, "b", 1, "shared")], [], OVERLAP),
        ([grant(5, "a", 0, "shared"), grant(6, "b", 1)], [], OVERLAP),
        ([grant(5, "a", 0, "shared"), grant(6, "b", 1, "shared")], [], ""),
        ([A, op("unlock", "5 a exclusive 0", 0.5, Outcome.UNKNOWN), grant(6, "b", 1)], [], ""),
        ([A, op("unlock", "5 a exclusive 1 1", 0.5), grant(6, "b", 1)], [], OVERLAP),
        ([A, op("renew", "5 a exclusive 1 OK", 1), grant(6, "b", 2)], [], OVERLAP),
        ([A, op("renew", "5 a exclusive 1", 1, Outcome.UNKNOWN), grant(6, "b", 2)], [], ""),
        ([A, op("ping", "5", 1), grant(6, "b", 2)], [], OVERLAP),
        ([A, op("ping", "5", 1.6), grant(6, "b", 2)], [], ""),
        ([A, op("renew", "5 a exclusive 1 lost", 1)], [], "lost the lock within its lease"),
        ([A, op("renew", "5 a exclusive 1 lost", 2)], [], ""),
        ([A, op("lock", "5 a exclusive 1 None", 1)], [], "lost the lock within its lease"),
        ([A, op("unlock", "5 a exclusive 1 0", 1)], [], "has 0 holds left, and not 1"),
        ([A, grant(5, "b", 9)], [], "token 5 of a also went to b"),
        ([grant(5, "a", 0, "shared"), grant(4, "b", 9, "shared")], [], "is below the earlier"),
        ([A, write(5, 9, True)], ["5 w"], ""),
        ([A, grant(6, "b", 2), write(5, 3, False)], [], ""),
        ([A, grant(6, "b", 2), write(5, 3, True)], ["5 w"], "wrote after the grant of token 6"),
        ([A, write(5, 1, False)], [], "could not write within its lease"),
        ([A, write(5, 2, False)], ["5 w"], "was refused and is stored"),
        ([A, write(5, 1, True)], [], "was acknowledged and is lost"),
        ([], ["6 w", "5 w"], "token 5 wrote to the resource after token 6"),
    ],
)
def test_the_check(operations, stored, complaint):
    found = check(History(operations), {resource_of(NAMES[0]): stored})
    assert [complaint in each.message for each in found] == ([True] if complaint else [])
