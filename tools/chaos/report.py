"""The outcome of one run, and its form on the terminal."""

import statistics
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from .availability import Outage
from .history import Episode, History, OutageKind, Outcome, RoleChange
from .machine import MachineLoad
from .plan import Plan
from .promises import Findings
from .scenarios import SCENARIOS
from .systems import SYSTEMS

_BUCKETS = 240
_EXAMPLES = 3
# The share of an outage from which the tool's own lateness is worth a mention.
_NOTABLE = 0.1


@dataclass(frozen=True)
class Bucket:
    """The operations that ended in one slice of the run. Rates are per second."""

    time: float
    succeeded: float
    failed: float
    median_ms: float | None
    worst_ms: float | None


@dataclass(frozen=True)
class Curve:
    unit: str
    points: list[tuple[float, float]]  # Times and values.
    limit: float | None = None


@dataclass(frozen=True)
class Invocation:
    """What a reader needs to repeat the runs."""

    command: str
    version: str  # As the server prints it.
    date: str
    scenarios: Sequence[str]  # All that were asked for.


def describe_times(seconds: Sequence[float]) -> str:
    if not seconds:
        return ""
    median, worst = statistics.median(seconds) * 1000, max(seconds) * 1000
    return f"median {median:.0f} ms, worst {worst:.0f} ms of {len(seconds)}"


@dataclass(frozen=True)
class Report:
    plan: Plan
    seconds: float
    checks: Findings
    outages: list[Outage]
    episodes: list[Episode]
    roles: list[RoleChange]
    buckets: list[Bucket]
    operations: int
    acknowledged_writes: int
    errors: Counter[str]
    machine: MachineLoad
    more_facts: Sequence[str] = ()
    curves: Sequence[Curve] = ()

    @property
    def clean(self) -> bool:
        return not any(self.checks.values())

    @property
    def verdict(self) -> str:
        return "PASS" if self.clean else "FAIL"

    def title(self) -> str:
        return f"{self.plan.scenario} on {self.plan.against}, seed {self.plan.seed}"

    def sentence(self) -> str:
        """What was done."""
        plan, scenario = self.plan, SCENARIOS[self.plan.scenario]
        nodes = f"{'Three groups' if scenario.move_faults else 'A group'} of {plan.nodes} nodes"
        apart = f", {plan.latency} apart," if plan.latency else ""
        cache = f" as a full cache of {plan.cache_keys:,} keys" if plan.cache_keys else ""
        count = len(self.episodes)
        faults = f"{count} faults" if count > 1 else "one fault" if count else "no fault"
        kinds = "of all kinds, shuffled" if scenario.mixed else scenario.summary
        return (
            f"{nodes} of {SYSTEMS[plan.against].title}{apart} ran for {self.seconds:.0f} s{cache} "
            f"and met {faults} ({kinds}), "
            f"while clients recorded {self.operations:,} operations to be checked."
        )

    def outage_summary(self, blow: OutageKind) -> str:
        outages = [outage for outage in self.outages if outage.blow is blow]
        if not outages:
            return ""
        worst = max(outages, key=lambda outage: outage.seconds)
        late = self.machine.lateness(worst.start, worst.start + worst.seconds)
        caveat = f" (in the worst, the tool itself could not run for {late * 1000:.0f} ms)"
        summary = describe_times([outage.seconds for outage in outages])
        return summary + (caveat if late > _NOTABLE * worst.seconds else "")

    def facts(self) -> list[str]:
        facts = [
            f"faults: {len(self.episodes)}, acknowledged writes: {self.acknowledged_writes:,}",
            self.machine.summary(),
            *self.more_facts,
        ]
        outages = {blow: self.outage_summary(blow) for blow in OutageKind}
        return facts + [f"{blow}: {summary}" for blow, summary in outages.items() if summary]

    def text(self) -> str:
        lines = [f"{self.verdict} {self.title()}", *_wrap(self.sentence(), indent=2)]
        lines += [f"  {fact}" for fact in self.facts()]
        for promise, violations in self.checks.items():
            if not violations:
                lines.append(f"  ok      {promise.title}")
                continue
            lines.append(f"  BROKEN  {promise.title} (violations: {len(violations)})")
            lines += _wrap(promise.meaning, indent=10)
            for violation in violations[:_EXAMPLES]:
                # Messages quote what servers sent, which must not steer the terminal.
                message = violation.message.encode("unicode_escape").decode()
                lines.append(f"          {violation.time:.3f} s: {message}")
        return "\n".join(lines)


def _wrap(text: str, indent: int) -> list[str]:
    return [" " * indent + line for line in textwrap.wrap(text, 100 - indent)]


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
