"""What to run, and the error for a run that cannot be set up."""

from dataclasses import dataclass
from pathlib import Path


class SetupError(Exception):
    """The run could not take place, so it says nothing about the servers' promises."""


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
