"""What to run, and the error for a run that cannot be set up."""

from dataclasses import dataclass
from pathlib import Path


class SetupError(Exception):
    """The run could not take place, so it says nothing about the servers' promises."""


@dataclass(frozen=True)
class Latency:
    """Of a round trip, in milliseconds. The jitter is the most that chance adds."""

    delay: int = 0
    jitter: int = 0

    def __bool__(self) -> bool:
        return bool(self.delay or self.jitter)

    def __add__(self, other: "Latency") -> "Latency":
        return Latency(self.delay + other.delay, self.jitter + other.jitter)

    def __str__(self) -> str:
        return f"{self.delay}{f' to {self.delay + self.jitter}' if self.jitter else ''} ms"


@dataclass(frozen=True)
class Plan:
    """One scenario's run. Times are in seconds."""

    scenario: str
    against: str
    server: Path
    server_args: tuple[str, ...]
    directory: Path
    seed: int
    duration: float
    rate: int
    nodes: int
    threads: int
    keys: int
    burn: int
    max_outage: float
    max_recovery: float = 0
    cache_keys: int = 0
    cache_rate: int = 0
    latency: Latency = Latency()

    @property
    def millions_of_keys(self) -> float:
        """Loading, copying and saving the data take time in proportion to this."""
        return (self.keys + self.cache_keys) / 1e6
