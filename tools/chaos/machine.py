"""How busy the machine was, without which no time in a report can be judged."""

import asyncio
import os
import statistics
from bisect import bisect_left
from dataclasses import dataclass, field
from pathlib import Path

from .history import History

_INTERVAL = 0.1
# Timers are this coarse on an idle machine too.
_ON_TIME = 0.005


@dataclass(frozen=True, slots=True)
class Tick:
    time: float
    late: float  # Seconds by which the tool woke after it had asked to.
    demand: float  # Runnable threads per core, on the whole machine.


@dataclass
class MachineLoad:
    ticks: list[Tick] = field(default_factory=list)

    async def watch(self, history: History) -> None:
        cores = os.cpu_count() or 1
        while True:
            due = history.now() + _INTERVAL
            await asyncio.sleep(_INTERVAL)
            runnable = int(Path("/proc/loadavg").read_text().split()[3].split("/")[0])
            now = history.now()
            self.ticks.append(Tick(now, now - due, (runnable - 1) / cores))  # Less this reader.

    def lateness(self, start: float, end: float) -> float:
        """For how much of this time the tool could not run, and so could notice nothing."""
        return sum(
            max(0, min(tick.time, end) - max(tick.time - tick.late, start))
            for tick in self._during(start, end)
            if tick.late > _ON_TIME
        )

    def stretch(self, limit: float, start: float, end: float) -> float:
        """What a limit that is meant for an idle machine comes to, under the load of this time."""
        demand = statistics.fmean([tick.demand for tick in self._during(start, end)] or [0])
        return limit * max(demand, 1) + self.lateness(start, end)

    def summary(self) -> str:
        demand = statistics.fmean([tick.demand for tick in self.ticks] or [0])
        latest = max((tick.late for tick in self.ticks), default=0)
        return (
            f"machine: {demand:.1f} runnable threads per core on average; "
            f"the tool's own timer ran at most {latest * 1000:.0f} ms late"
        )

    def _during(self, start: float, end: float) -> list[Tick]:
        """With the first tick after the end, which tells of the last moments."""
        first, last = (bisect_left(self.ticks, at, key=lambda t: t.time) for at in (start, end))
        return self.ticks[first : last + 1]
