"""Measures the time without a primary, as the clients felt it."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from .history import Episode, History, Operation, Violation


@dataclass(frozen=True)
class Outage:
    fault: str
    planned: bool
    start: float
    seconds: float  # Infinite if no write was acknowledged again.


def measure_outages(history: History) -> list[Outage]:
    writes = sorted((o for o in history.operations if o.wrote), key=lambda o: o.end)
    return [
        outage
        for episode in history.episodes
        if (outage := _failover(episode, writes) or _handover(episode, writes))
    ]


def _first_after(time: float, writes: list[Operation]) -> int:
    return bisect_left(writes, time, key=lambda write: write.end)


def _failover(episode: Episode, writes: list[Operation]) -> Outage | None:
    """From losing the primary to a write on another node, or on the same once it is repaired."""
    if episode.lost_primary is None:
        return None
    lost = episode.start
    for index in range(_first_after(episode.start, writes), len(writes)):
        write = writes[index]
        if write.node != episode.lost_primary or write.start >= episode.end:
            return Outage(episode.fault, False, lost, write.end - lost)
        if write.end <= episode.in_force:  # The fault had not taken hold yet.
            lost = write.end
    return Outage(episode.fault, False, lost, math.inf)


def _handover(episode: Episode, writes: list[Operation]) -> Outage | None:
    """From the old primary's last write to the first write on another node."""
    if episode.handed_over_by is None:
        return None
    last = episode.start
    for index in range(max(_first_after(episode.start, writes) - 1, 0), len(writes)):
        write = writes[index]
        if write.node != episode.handed_over_by and write.end >= episode.start:
            return Outage(episode.fault, True, last, write.end - last)
        last = write.end
    return Outage(episode.fault, True, last, math.inf)


def check_outages(history: History, outages: list[Outage], limit: float) -> list[Violation]:
    slow = [
        Violation(outage.start, f"no primary for {outage.seconds:.1f} s after {outage.fault}")
        for outage in outages
        if outage.seconds > limit
    ]
    return slow + list(_silences(history, limit))


def _silences(history: History, limit: float) -> Iterator[Violation]:
    """Stretches without any acknowledged write, counted from the last repair."""
    repairs = [episode.repaired for episode in history.episodes]
    ends = sorted(operation.end for operation in history.operations if operation.wrote)
    if not ends:
        yield Violation(0, "no write was acknowledged")
    for last, following in pairwise(ends):
        repaired = bisect_right(repairs, following)
        since = max(last, repairs[repaired - 1]) if repaired else last
        if following - since > limit:
            yield Violation(since, f"no write was acknowledged for {following - since:.1f} s")


def check_no_election(history: History, since: float) -> list[Violation]:
    """For a run without faults: the first primary must stay, and so must its term."""
    before = [change for change in history.roles if change.time <= since]
    term = max(change.term for change in before)
    primary = next(change.node for change in reversed(before) if change.role == "primary")
    violations = []
    for change in history.roles[len(before) :]:
        if change.term > term or (change.role == "primary" and change.node != primary):
            violations.append(Violation(change.time, f"{change.node} saw an election"))
            term = change.term
            primary = change.node if change.role == "primary" else primary
    return violations
