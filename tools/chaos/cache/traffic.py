"""The cache's keys and load, and the check of its hit rate.

The oldest tenth of the keys is hot: read in turn, and written again only after a miss. For each
read there is one new key, which pushes another out. So a node that knows what is in use keeps
every hot key, and one that goes by the time of the last write loses those first.
"""

import asyncio
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from testbed.resp import ReplyError, encode

from ..connection import Connection
from ..discovery import Discovery
from ..history import History, Violation

LOWEST_HIT_RATE = 0.95
# Patterns for SCAN.
OTHER_KEYS, ONE_IN_A_THOUSAND = "[^#]*", "#*000"
# Holds the time at which the newest pipeline was sent.
PROGRESS = "progress"

_HOT_SHARE = 10
_SHORTEST_PIPELINE, _LONGEST_PIPELINE = 100, 1000
_TIMEOUT = 3
# Only keys that expire can be evicted. These outlast any run, and any jump of the clocks.
_LIFETIME = 30 * 86400
_KEY, _VALUE = "#%011d", "%064d"
_SET = (
    encode("SET", _KEY % 1, _VALUE % 2, "EX", _LIFETIME)
    .replace((_KEY % 1).encode(), _KEY.encode())
    .replace((_VALUE % 2).encode(), _VALUE.encode())
)


@dataclass(frozen=True, slots=True)
class Reads:
    """Those of one pipeline."""

    time: float
    count: int
    hits: int
    wrong: int = 0


class Traffic:
    def __init__(self, keys: int, history: History) -> None:
        self.hot_keys = keys // _HOT_SHARE
        self.reads: list[Reads] = []
        self._history = history
        self._written = 0
        self._read = 0

    async def add_keys(self, connection: Connection, count: int, timeout: float) -> None:
        """After a failure, the same keys come next."""
        await connection.send_expecting_ok(
            _sets(range(self._written, self._written + count)), timeout
        )
        self._written += count

    async def read_hot_keys(self, connection: Connection, count: int, timeout: float) -> Reads:
        """Reads the next of them, and stores those that are missing."""
        first, self._read = self._read, self._read + count
        numbers = [number % self.hot_keys for number in range(first, self._read)]
        values = await connection.pipeline([("GET", _KEY % n) for n in numbers], timeout)
        missing, wrong = [], 0
        for number, value in zip(numbers, values, strict=True):
            if isinstance(value, ReplyError):
                raise value
            if value is None:
                missing.append(number)
            elif value != _VALUE % number:
                wrong += 1
        await connection.send_expecting_ok(_sets(missing), timeout)
        return Reads(self._history.now(), len(numbers), len(numbers) - len(missing), wrong)

    async def run(self, discovery: Discovery, rate: float) -> None:
        """One client, of at most `rate` commands a second. Slow replies get longer pipelines."""
        now, reads_per_second = self._history.now, rate / 2
        while True:
            count = _SHORTEST_PIPELINE
            with suppress(OSError, ReplyError), await discovery.connect() as connection:
                while True:
                    start = now()
                    await self._turn(connection, count)
                    took = now() - start
                    await asyncio.sleep(count / reads_per_second - took)
                    count = round(took * reads_per_second)
                    count = min(max(count, _SHORTEST_PIPELINE), _LONGEST_PIPELINE)
            await asyncio.sleep(0.05)

    async def _turn(self, connection: Connection, count: int) -> None:
        # The writes come first, so that a node that is no longer the primary is not read.
        first, self._written = self._written, self._written + count
        progress = encode("SET", PROGRESS, self._history.now())
        await connection.send_expecting_ok(
            [*_sets(range(first, self._written)), progress], _TIMEOUT
        )
        self.reads.append(await self.read_hot_keys(connection, count, _TIMEOUT))


def _sets(numbers: Iterable[int]) -> list[bytes]:
    return [_SET % (number, number) for number in numbers]


def round_after(reads: Sequence[Reads], start: float, hot_keys: int) -> float | None:
    """The hit rate of the first `hot_keys` reads after `start`, if there were as many."""
    count = hits = 0
    for index in range(bisect_left(reads, start, key=lambda each: each.time), len(reads)):
        count, hits = count + reads[index].count, hits + reads[index].hits
        if count >= hot_keys:
            return hits / count
    return None


def check(
    reads: Sequence[Reads], events: Iterable[tuple[str, float]], hot_keys: int
) -> Iterator[Violation]:
    """`events` are the names and times after which a round of reads is judged."""
    for name, time in events:
        rate = round_after(reads, time, hot_keys)
        if rate is None:
            yield Violation(time, f"the hot keys were not all read after {name}")
        elif rate < LOWEST_HIT_RATE:
            yield Violation(time, f"{rate:.2%} of the hot keys were left after {name}")
    for each in reads:
        if each.wrong:
            yield Violation(each.time, f"{each.wrong} hot keys had wrong values")
