"""Takes locks with SET NX PX. No two clients may have the right to the same one at once."""

import asyncio
import math
from dataclasses import dataclass

from testbed.connections import Command

from ..client import Client
from ..dataset import Dataset
from ..history import History, Outcome, Violation

TIME_TO_LIVE = 10.0
# Servers keep time in whole milliseconds, and may read the clock once for a batch of requests.
_CLOCK_MARGIN = 0.1
_LOCKS = 4
# A clock that jumps back can leave a lock taken for hours, so the names change now and then.
_NAME_LIFETIME = 30


async def step(client: Client, expiring: bool = True) -> None:
    """A key that expires may be evicted too, so a full cache gets locks without PX."""
    expiry: Command = ["PX", int(TIME_TO_LIVE * 1000)] if expiring else []
    key = f"lock:{client.history.now() // _NAME_LIFETIME:.0f}:{client.random.randrange(_LOCKS)}"
    token = client.unique_value()
    with client.record("acquire", key, token) as acquire:
        reply = await client.call(("SET", key, token, "NX", *expiry))
        acquire.wrote = reply == "OK"
    if acquire.wrote:
        # Some holders stay long enough to sit through a failover.
        await asyncio.sleep(2 if client.random.random() < 0.03 else 0.03)
    if acquire.wrote or acquire.outcome is Outcome.UNKNOWN:
        while not await _release(client, key, token):
            await asyncio.sleep(0.05)


async def _release(client: Client, key: str, token: str) -> bool:
    await client.connect()
    with client.record("release", key, token) as release:
        if await client.call(("WATCH", key), ("GET", key)) == token:
            release.wrote = await client.call(("MULTI",), ("DEL", key), ("EXEC",)) == [1]
        else:
            await client.call(("UNWATCH",))
    return release.outcome is Outcome.OK


@dataclass(frozen=True)
class _Hold:
    start: float
    end: float
    asked: float
    holder: str


def check(history: History, _final: Dataset) -> list[Violation]:
    violations = []
    for key, holds in _holds(history).items():
        current: list[_Hold] = []
        for hold in sorted(holds, key=lambda h: h.start):
            current = [earlier for earlier in current if hold.start < earlier.end]
            rivals = [rival for rival in current if not _clocks_moved(history, rival, hold)]
            if rivals:
                message = f"{key} went to {hold.holder} while {rivals[0].holder} held it"
                violations.append(Violation(hold.start, message))
            current.append(hold)
    return violations


def _holds(history: History) -> dict[str, list[_Hold]]:
    """A client holds a lock from the grant until it starts to release it or it may expire."""
    released = {release.value: release.start for release in reversed(history.of_kind("release"))}
    holds: dict[str, list[_Hold]] = {}
    for grant in history.of_kind("acquire"):
        expiry = grant.start + TIME_TO_LIVE - _CLOCK_MARGIN
        end = min(released.get(grant.value, math.inf), expiry)
        if grant.wrote and grant.end < end:
            hold = _Hold(grant.end, end, grant.start, f"{grant.value} (from {grant.node})")
            holds.setdefault(grant.key, []).append(hold)
    return holds


def _clocks_moved(history: History, first: _Hold, second: _Hold) -> bool:
    """PX is a time on the wall clock, so a key may rightly expire early while clocks are wrong."""
    since = min(first.asked, second.asked)
    return any(
        episode.skews_clocks and episode.start <= second.start and since <= episode.repaired
        for episode in history.episodes
    )
