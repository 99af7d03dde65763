"""How busy the machine was, without which no time in a report can be judged."""

import asyncio
import os
import statistics
import time
from dataclasses import dataclass, field

_INTERVAL = 0.1


@dataclass
class MachineLoad:
    averages: list[float] = field(default_factory=lambda: [os.getloadavg()[0]])
    # How late this process woke at worst. The servers were probably held up as long.
    longest_delay: float = 0

    async def watch(self) -> None:
        while True:
            due = time.monotonic() + _INTERVAL
            await asyncio.sleep(_INTERVAL)
            self.longest_delay = max(self.longest_delay, time.monotonic() - due)
            self.averages.append(os.getloadavg()[0])

    def summary(self) -> str:
        return (
            f"load average {statistics.mean(self.averages):.1f}, at most {max(self.averages):.1f}; "
            f"clients were held up for at most {self.longest_delay * 1000:.0f} ms"
        )
