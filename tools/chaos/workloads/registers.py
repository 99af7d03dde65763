"""Reads and writes single keys, and checks that each key's history is linearizable.

Every written value is unique, so each read names its write. That makes the check exact in
O(n log n), by the zones of Gibbons and Korach.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

from ..client import Client
from ..dataset import Dataset
from ..history import History, Operation, Outcome, Violation

_REGISTERS = [f"register:{number}" for number in range(5)]


async def step(client: Client) -> None:
    key = client.random.choice(_REGISTERS)
    if client.random.random() < 0.4:
        value = client.unique_value()
        with client.record("write", key, value) as operation:
            await client.call(("SET", key, value))
            operation.wrote = True
    else:
        with client.record("read", key) as operation:
            operation.value = await client.call(("GET", key))


@dataclass
class _Zone:
    """A write and the reads of its value, which must be neighbours in any linear order."""

    value: str | None
    written_from: float
    first_end: float
    last_start: float
    last_node: str

    @property
    def forward(self) -> bool:
        """If so, the register must hold this value all the way from first_end to last_start.

        If not, it must hold it at some moment from last_start to first_end.
        """
        return self.first_end < self.last_start


def check(history: History, _final: Dataset) -> list[Violation]:
    return [
        violation
        for key, operations in history.by_key("write", "read").items()
        for violation in _check_register(key, operations)
    ]


def _check_register(key: str, operations: list[Operation]) -> Iterator[Violation]:
    zones = {None: _Zone(None, -math.inf, -math.inf, -math.inf, "")} | {
        write.value: _zone_of(write)
        for write in operations
        if write.kind == "write" and write.outcome is not Outcome.REFUSED
    }
    for read in operations:
        if read.kind != "read" or read.outcome is not Outcome.OK:
            continue
        zone = zones.get(read.value)
        if zone is None or read.end < zone.written_from:
            message = f"{read.node} returned {read.value} for {key}, which nobody had written"
            yield Violation(read.end, message)
            continue
        zone.first_end = min(zone.first_end, read.end)
        if read.start > zone.last_start:
            zone.last_start, zone.last_node = read.start, read.node
    for held, other in _conflicts(list(zones.values())):
        yield Violation(
            held.last_start,
            f"{held.last_node} returned {held.value or 'nil'} for {key}, "
            f"though clients had seen it hold {other.value} at {other.first_end:.3f} s",
        )


def _zone_of(write: Operation) -> _Zone:
    # A write of unknown outcome never ends. Unless it was read, its zone conflicts with none.
    end = write.end if write.outcome is Outcome.OK else math.inf
    return _Zone(write.value, write.start, end, write.start, write.node)


def _conflicts(zones: list[_Zone]) -> Iterator[tuple[_Zone, _Zone]]:
    """Forward zones may not overlap each other, nor enclose a backward zone."""
    disjoint: list[_Zone] = []
    for zone in sorted((z for z in zones if z.forward), key=lambda z: z.first_end):
        if disjoint and zone.first_end < disjoint[-1].last_start:
            yield disjoint[-1], zone
        else:
            disjoint.append(zone)
    for zone in zones:
        if not zone.forward:
            before = bisect_left(disjoint, zone.last_start, key=lambda z: z.first_end)
            if before and zone.first_end < disjoint[before - 1].last_start:
                yield disjoint[before - 1], zone
