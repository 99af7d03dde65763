"""Measures the time without a primary, at the clients."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from .history import Episode, History, Operation, OutageKind, Violation
from .machine import MachineLoad


@dataclass(frozen=True)
class Outage:
    fault: str
    blow: OutageKind
    start: float
    seconds: float  # Infinite if no write was acknowledged again.


def measure_outages(history: History) -> list[Outage]:
    writes = sorted((o for o in history.operations if o.wrote), key=lambda o: o.end)
    outages = []
    for episode in history.episodes:
        if episode.blow:
            first = bisect_left(writes, episode.start, key=lambda write: write.end)
            measure = _until_replaced if episode.blow is OutageKind.FAILOVER else _longest_gap
            seconds = measure(episode, (writes[index] for index in range(first, len(writes))))
            outages.append(Outage(episode.fault, episode.blow, episode.start, seconds))
    return outages


def _until_replaced(episode: Episode, writes: Iterable[Operation]) -> float:
    """From losing the primary to a write on another node, or on the same once it is repaired."""
    lost = episode.start
    for write in writes:
        if write.node != episode.primary or write.start >= episode.end:
            return write.end - lost
        if write.end <= episode.in_force:  # The fault had not taken hold yet.
            lost = write.end
    return math.inf


def _longest_gap(episode: Episode, writes: Iterable[Operation]) -> float:
    """For a primary that may rightly go on for a while: up to its successor's first write."""
    last, longest = episode.start, 0.0
    for write in writes:
        last, longest = write.end, max(longest, write.end - last)
        recovered = episode.blow is OutageKind.DISK and write.start >= episode.end
        if write.node != episode.primary or recovered:
            return longest
    return math.inf


def check_outages(
    history: History, outages: list[Outage], limit: float, machine: MachineLoad
) -> list[Violation]:
    slow = [
        Violation(outage.start, f"no primary for {outage.seconds:.1f} s after {outage.fault}")
        for outage in outages
        if outage.seconds > machine.stretch(limit, outage.start, outage.start + outage.seconds)
    ]
    return slow + list(_silences(history, limit, machine))


def _silences(history: History, limit: float, machine: MachineLoad) -> Iterator[Violation]:
    """Stretches without any acknowledged write, counted from the last repair."""
    repairs = [episode.repaired for episode in history.episodes]
    ends = sorted(operation.end for operation in history.operations if operation.wrote)
    if not ends:
        yield Violation(0, "no write was acknowledged")
    for last, following in pairwise(ends):
        repaired = bisect_right(repairs, following)
        since = max(last, repairs[repaired - 1]) if repaired else last
        if following - since > limit and following - since > machine.stretch(
            limit, since, following
        ):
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
