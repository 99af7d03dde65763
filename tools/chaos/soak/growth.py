"""Measures what a node takes of the machine, and judges whether that grows."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..history import Violation

# In a shorter run, the first third is not enough to fill the keys and the allocator's caches.
SHORTEST_JUDGED = 180
_FEWEST_SAMPLES = 5
_MB = 1e6


@dataclass(frozen=True)
class Sample:
    time: float
    node: str
    role: str
    memory: int
    disk: int
    descriptors: int


@dataclass(frozen=True)
class Resource:
    name: str  # Of its field in a sample.
    unit: str
    scale: float
    allowance: float
    # A restart gives it back, so only a process that has lived throughout can show a leak.
    ends_with_process: bool


RESOURCES = (
    Resource("memory", " MB", _MB, 4 * _MB, ends_with_process=True),
    Resource("disk", " MB", _MB, 4 * _MB, ends_with_process=False),
    # Links between nodes open when first needed, and outlast a fault by some seconds.
    Resource("descriptors", "", 1, 8, ends_with_process=True),
)


@dataclass(frozen=True)
class Trend:
    """One resource of one node in one role, in the middle and in the last third of a run."""

    resource: Resource
    node: str
    role: str
    before: int
    after: int

    @property
    def grows(self) -> bool:
        return self.after > self.before + self.resource.allowance

    def __str__(self) -> str:
        before, after = (round(n / self.resource.scale, 1) for n in (self.before, self.after))
        return f"{self.node} as {self.role} {before:g} to {after:g}{self.resource.unit}"


def measure(pid: int, disk: Path) -> tuple[int, int, int]:
    """Memory, disk and descriptors. All of the file system counts, and so do deleted open files."""
    process = Path(f"/proc/{pid}")
    pages = int((process / "statm").read_text().split()[1])
    descriptors = len(os.listdir(process / "fd"))
    return pages * os.sysconf("SC_PAGE_SIZE"), shutil.disk_usage(disk).used, descriptors


def trends(samples: Sequence[Sample], resource: Resource, node: str) -> Iterator[Trend]:
    """Snapshots, faults and clients raise each figure for a while, and a leak raises its floor.

    A primary has clients and a replica has none, so each role is compared with itself.
    """
    if not samples:
        return
    start, third = samples[0].time, (samples[-1].time - samples[0].time) / 3
    for role in ("primary", "replica"):
        own = [each for each in samples if (each.node, each.role) == (node, role)]
        middle = [each for each in own if start + third <= each.time < start + 2 * third]
        last = [each for each in own if start + 2 * third <= each.time]
        if min(len(middle), len(last)) >= _FEWEST_SAMPLES:
            yield Trend(resource, node, role, _floor(middle, resource), _floor(last, resource))


def _floor(samples: list[Sample], resource: Resource) -> int:
    values: list[int] = sorted(getattr(sample, resource.name) for sample in samples)
    return values[len(values) // 10]


def check(found: Sequence[Trend], now: float) -> list[Violation]:
    if not found:
        return [Violation(now, "no node kept a role for long enough to be judged")]
    return [Violation(now, f"it grew on {trend}") for trend in found if trend.grows]
