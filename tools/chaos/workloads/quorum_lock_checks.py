"""Judges what the clients of quorum_locks.py were told. No clock jump excuses anything."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ..dataset import Dataset
from ..history import History, Operation, Outcome, Violation
from .quorum_locks import LOST, NAMES, TIME_TO_LIVE, resource_of

_KINDS = "lock", "renew", "ping", "unlock", "guarded-write"


@dataclass
class _Hold:
    token: int
    owner: str
    shared: bool
    asked: float  # The owner's first request.
    granted: float
    leased: float  # The server has promised the lock until then,
    given_up: float = math.inf  # unless the holder began to release it.

    @property
    def end(self) -> float:
        return min(self.leased, self.given_up)

    def __str__(self) -> str:
        return f"token {self.token} of {self.owner}"


def check(history: History, final: Dataset) -> list[Violation]:
    violations: list[Violation] = []
    for name in NAMES:
        operations = [each for each in history.of_kind(*_KINDS) if each.key == name]
        holds: dict[int, _Hold] = {}
        found = list(_read_holds(operations, holds))
        in_order = [holds[token] for token in sorted(holds)]
        found += _check_exclusion(in_order)
        found += _check_growth(in_order)
        writes = [each for each in operations if each.kind == "guarded-write"]
        found += _check_guards(writes, in_order)
        found += _check_resource(writes, list(final.get(resource_of(name), [])), history.now())
        violations += (Violation(each.time, f"{name}: {each.message}") for each in found)
    return violations


def _read_holds(operations: list[Operation], holds: dict[int, _Hold]) -> Iterator[Violation]:
    """Fills `holds`, and checks each answer against its own holder's state."""
    asked: dict[str, float] = {}
    for operation in operations:
        words = str(operation.value).split()
        hold = holds.get(int(words[0]))
        leased = operation.start + TIME_TO_LIVE
        if operation.kind == "ping" and hold and operation.end < hold.leased:
            hold.leased = max(hold.leased, leased)
        if operation.kind in ("ping", "guarded-write"):
            continue
        owner, mode, count, answer = [*words[1:], ""][:4]
        asked.setdefault(owner, operation.start)
        if hold and operation.kind == "unlock" and count == "0":
            hold.given_up = min(hold.given_up, operation.start)
        if not answer:
            continue
        lost = answer in (LOST, "None") or (operation.kind == "lock" and answer != words[0])
        if hold and lost and operation.end < hold.end:
            yield Violation(operation.end, f"{hold} lost the lock within its lease")
        if operation.kind == "lock" and answer.isdigit():
            new = _Hold(int(answer), owner, mode == "shared", asked[owner], operation.end, leased)
            hold = holds.setdefault(new.token, new)
            hold.leased = max(hold.leased, leased)
            if hold.owner != owner:
                yield Violation(operation.end, f"{hold} also went to {owner}")
        elif hold and operation.kind == "renew" and not lost:
            hold.leased = max(hold.leased, leased)
        elif operation.kind == "unlock" and not lost and answer != count:
            yield Violation(operation.end, f"{hold} has {answer} holds left, and not {count}")


def _check_exclusion(in_order: list[_Hold]) -> Iterator[Violation]:
    """Each grant comes after the end of all conflicting holds with lower tokens."""
    last: _Hold | None = None
    last_exclusive: _Hold | None = None
    for hold in in_order:
        rival = last_exclusive if hold.shared else last
        if rival and hold.granted < rival.end:
            yield Violation(hold.granted, f"{hold} was granted before the end of {rival}")
        if not last or hold.end > last.end:
            last = hold
        if not hold.shared and (not last_exclusive or hold.end > last_exclusive.end):
            last_exclusive = hold


def _first_above(in_order: list[_Hold]) -> Iterator[tuple[_Hold, _Hold]]:
    """Pairs each hold with the one that was granted first of those with higher tokens."""
    first = None
    for hold in reversed(in_order):
        if first:
            yield hold, first
        if not first or hold.granted < first.granted:
            first = hold


def _check_growth(in_order: list[_Hold]) -> Iterator[Violation]:
    for hold, higher in _first_above(in_order):
        if higher.granted < hold.asked:
            yield Violation(hold.granted, f"{hold} is below the earlier {higher}")


def _check_guards(writes: list[Operation], in_order: list[_Hold]) -> Iterator[Violation]:
    successors = {hold.token: higher for hold, higher in _first_above(in_order)}
    holds = {hold.token: hold for hold in in_order}
    for write in writes:
        token = int(str(write.value).split()[0])
        successor = successors.get(token)
        if write.wrote and successor and successor.granted < write.start:
            yield Violation(write.end, f"{holds[token]} wrote after the grant of {successor}")
        if write.outcome is Outcome.OK and not write.wrote and write.end < holds[token].end:
            yield Violation(write.end, f"{holds[token]} could not write within its lease")


def _check_resource(writes: list[Operation], stored: list[str], now: float) -> Iterator[Violation]:
    copies = Counter(stored)
    for write in writes:
        if write.outcome is not Outcome.UNKNOWN and copies[str(write.value)] != write.wrote:
            problem = "was acknowledged and is lost" if write.wrote else "was refused and is stored"
            yield Violation(write.end, f"the guarded write {write.value} {problem}")
    for earlier, later in itertools.pairwise(int(value.split()[0]) for value in stored):
        if later < earlier:
            yield Violation(now, f"token {later} wrote to the resource after token {earlier}")
