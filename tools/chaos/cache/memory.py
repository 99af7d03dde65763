"""Samples the servers' resident memory, and holds its peaks against the documented bound."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from testbed.resp import parse_info

from ..group import Group
from ..history import Violation

MB = 1 << 20

_INTERVAL = 0.25
_CLIENT_BUFFERS = 8 * MB


@dataclass(frozen=True, slots=True)
class Sample:
    time: float
    node: str
    pid: int
    resident: int
    peak: int  # The kernel's record for this process, so no peak falls between two samples.


def bound(maxmemory: int) -> int:
    """That of docs/memory.md."""
    return round(1.2 * maxmemory) + 80 * MB + _CLIENT_BUFFERS


def measure(pid: int) -> tuple[int, int]:
    """Resident memory, now and at its highest."""
    fields = parse_info(Path(f"/proc/{pid}/status").read_text())
    return int(fields["VmRSS"].split()[0]) << 10, int(fields["VmHWM"].split()[0]) << 10


async def watch(group: Group, samples: list[Sample]) -> None:
    while True:
        for node in group.nodes:
            for pid in node.pids[:1]:
                with suppress(KeyError, OSError):  # It has just ended.
                    samples.append(Sample(group.history.now(), node.name, pid, *measure(pid)))
        await asyncio.sleep(_INTERVAL)


def check(samples: Sequence[Sample], limit: int) -> list[Violation]:
    """One for each process, at the time when it first passed the limit."""
    over: dict[tuple[str, int], list[Sample]] = {}
    for sample in samples:
        if sample.peak > limit:
            over.setdefault((sample.node, sample.pid), []).append(sample)
    return [
        Violation(own[0].time, f"{node} went over {limit // MB} MB, up to {own[-1].peak // MB} MB")
        for (node, _), own in over.items()
    ]
