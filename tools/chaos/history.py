"""What happened in a run. Times are seconds since its start, on the monotonic clock."""

import math
import time
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum


class Outcome(StrEnum):
    OK = "ok"
    REFUSED = "refused"  # Certainly had no effect.
    UNKNOWN = "unknown"  # May take effect at any time after its start, or never.


@dataclass(slots=True)
class Operation:
    kind: str
    key: str
    value: str | None
    start: float
    end: float = math.inf
    outcome: Outcome = Outcome.UNKNOWN
    node: str = ""
    client: str = ""
    wrote: bool = False  # The node acknowledged a change.


class OutageKind(StrEnum):
    """What a fault does to the primary, named after the outage that follows."""

    FAILOVER = "failover"
    HANDOVER = "handover"
    DISK = "bad disk"


@dataclass
class Episode:
    """One fault. It took hold from `start` to `in_force`, and let go from `end` to `repaired`."""

    fault: str
    start: float
    in_force: float = math.inf
    end: float = math.inf
    repaired: float = math.inf
    detail: str = ""
    primary: str = ""  # At the start.
    blow: OutageKind | None = None
    skews_clocks: bool = False


@dataclass(frozen=True)
class RoleChange:
    time: float
    node: str
    role: str  # "primary", "replica", "unlinked" (knows no primary) or "down"
    term: int


@dataclass
class Subscription:
    """One connection of a subscriber."""

    node: str
    start: float
    closed: float = math.inf  # By the node.
    messages: list[str] = field(default_factory=list)
    reads: int = 0
    # The messages after which a read lacked their write, with the time of that read.
    early: list[tuple[float, str]] = field(default_factory=list)

    @property
    def open(self) -> bool:
        return self.closed == math.inf


@dataclass(frozen=True)
class Violation:
    time: float
    message: str


@dataclass
class History:
    operations: list[Operation] = field(default_factory=list)
    episodes: list[Episode] = field(default_factory=list)
    roles: list[RoleChange] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    subscriptions: list[Subscription] = field(default_factory=list)
    groups: dict[str, int] = field(default_factory=dict)  # The number of each node's group.
    origin: float = field(default_factory=time.monotonic)

    def now(self) -> float:
        return time.monotonic() - self.origin

    def of_kind(self, *kinds: str) -> list[Operation]:
        return [operation for operation in self.operations if operation.kind in kinds]

    def by_key(self, *kinds: str) -> dict[str, list[Operation]]:
        grouped: dict[str, list[Operation]] = {}
        for operation in self.of_kind(*kinds):
            grouped.setdefault(operation.key, []).append(operation)
        return grouped
