"""Looks for a slot with two owners, and for keys that a move lost or left behind.

Clients count up, and read the counts, on every group and not only on the one that their map names.
Two owners would each count on from the same number.
"""

import math
from collections.abc import Iterator, Mapping
from itertools import groupby

from ..client import Client
from ..dataset import Dataset
from ..history import History, Operation, Outcome, Violation
from ..load import filler
from .routing import ClusterClient

COUNTERS = [f"counter:{number}" for number in range(4)]


async def step(client: Client) -> None:
    assert isinstance(client, ClusterClient)
    key = client.random.choice(COUNTERS)
    for site in [None, *client.primaries()]:
        kind, verb = client.random.choice([("count", "INCR"), ("read-count", "GET")])
        with client.record(kind, key) as operation:
            reply = await (
                client.call_node(site, (verb, key)) if site else client.call((verb, key))
            )
            operation.value, operation.wrote = str(reply or 0), verb == "INCR"


def check(history: History, _final: Dataset) -> list[Violation]:
    violations: list[Violation] = []
    for operations in history.by_key("count", "read-count").values():
        answered = [each for each in operations if each.outcome is Outcome.OK]
        violations += [*_repeats(answered), *_regressions(answered)]
    return violations


def _number(operation: Operation) -> int:
    return int(operation.value or 0)


def _repeats(operations: list[Operation]) -> Iterator[Violation]:
    counts = sorted((each for each in operations if each.wrote), key=_number)
    for number, same in groupby(counts, _number):
        first, *others = same
        for other in others:
            message = f"{first.node} and {other.node} both counted {first.key} up to {number}"
            yield Violation(max(first.end, other.end), message)


def _regressions(operations: list[Operation]) -> Iterator[Violation]:
    """Goes from the highest count down, and keeps the operation that ended first."""
    earliest, earliest_end = None, math.inf
    for _, same in groupby(sorted(operations, key=_number, reverse=True), _number):
        level = list(same)
        for late in level:
            if earliest and earliest_end < late.start:
                yield Violation(
                    late.end,
                    f"{late.node} had {late.key} at {late.value}, "
                    f"after {earliest.node} had it at {earliest.value}",
                )
        for each in level:
            if each.end < earliest_end:
                earliest, earliest_end = each, each.end


def check_keys(primaries: Mapping[str, Dataset], idle_keys: int, now: float) -> list[Violation]:
    holders: dict[str, list[str]] = {}
    for node, data in primaries.items():
        for key in data:
            holders.setdefault(key, []).append(node)
    problems = [f"{key} is on {' and '.join(on)}" for key, on in holders.items() if len(on) > 1]
    for key, value in map(filler, range(idle_keys)):
        if key not in holders or primaries[holders[key][0]][key] != value:
            problems.append(f"{key} is lost or changed")
    return [Violation(now, problem) for problem in problems]
