"""The outcome of one run, and its form on the terminal."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from .availability import Outage
from .history import Episode, History, OutageKind, Outcome, RoleChange, Violation
from .machine import MachineLoad
from .plan import Plan

_BUCKETS = 240
_EXAMPLES = 3


@dataclass(frozen=True)
class Bucket:
    """The operations that ended in one slice of the run. Rates are per second."""

    time: float
    succeeded: float
    failed: float
    median_ms: float | None
    worst_ms: float | None


@dataclass(frozen=True)
class Report:
    plan: Plan
    seconds: float
    checks: dict[str, list[Violation]]
    outages: list[Outage]
    episodes: list[Episode]
    roles: list[RoleChange]
    buckets: list[Bucket]
    operations: int
    acknowledged_writes: int
    errors: Counter[str]
    machine: MachineLoad
    more_facts: Sequence[str] = ()

    @property
    def clean(self) -> bool:
        return not any(self.checks.values())

    @property
    def verdict(self) -> str:
        return "PASS" if self.clean else "FAIL"

    def title(self) -> str:
        return f"{self.plan.scenario} on {self.plan.against}, seed {self.plan.seed}"

    def outage_summary(self, blow: OutageKind) -> str:
        times = [outage.seconds * 1000 for outage in self.outages if outage.blow is blow]
        if not times:
            return ""
        return (
            f"median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms of {len(times)}"
        )

    def facts(self) -> list[str]:
        facts = [
            f"{self.seconds:.0f} s, faults: {len(self.episodes)}, operations: {self.operations}, "
            f"acknowledged writes: {self.acknowledged_writes}",
            self.machine.summary(),
            *self.more_facts,
        ]
        outages = {blow: self.outage_summary(blow) for blow in OutageKind}
        return facts + [f"{blow}: {summary}" for blow, summary in outages.items() if summary]

    def text(self) -> str:
        lines = [f"{self.verdict} {self.title()}", *(f"  {fact}" for fact in self.facts())]
        for promise, violations in self.checks.items():
            if not violations:
                lines.append(f"  ok      {promise}")
                continue
            lines.append(f"  BROKEN  {promise} (violations: {len(violations)})")
            for violation in violations[:_EXAMPLES]:
                # Messages quote what servers sent, which must not steer the terminal.
                message = violation.message.encode("unicode_escape").decode()
                lines.append(f"          {violation.time:.3f} s: {message}")
        return "\n".join(lines)


def fill_buckets(history: History, seconds: float) -> list[Bucket]:
    width = max(seconds / _BUCKETS, 0.2)
    latencies: list[list[float]] = [[] for _ in range(int(seconds / width) + 1)]
    failures = [0] * len(latencies)
    for operation in history.operations:
        index = int(min(operation.end, seconds) / width)
        if operation.outcome is Outcome.OK:
            latencies[index].append((operation.end - operation.start) * 1000)
        else:
            failures[index] += 1
    return [
        Bucket(
            time=(index + 0.5) * width,
            succeeded=len(times) / width,
            failed=failures[index] / width,
            median_ms=statistics.median(times) if times else None,
            worst_ms=max(times, default=None),
        )
        for index, times in enumerate(latencies)
    ]
