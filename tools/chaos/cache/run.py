"""A scenario on one group that is full, and evicts all the time."""

import asyncio
import math
from collections.abc import Coroutine, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

from testbed.resp import parse_info

from ..connection import DATA_PORT, Connection, ask
from ..dataset import Dataset, read_dataset
from ..discovery import Discovery
from ..history import Episode
from ..network import Site
from ..plan import Plan, SetupError
from ..promises import Findings, Promise
from ..report import Curve, describe_times
from ..run import Run
from ..systems import SYSTEMS
from ..workloads import locks
from . import memory, recovery, traffic
from .memory import MB

_KEYS_PER_BATCH = 5000
_FILL_TIMEOUT = 60
_POINTS = 240
_WARM_UP_SECONDS_PER_MILLION = 8


class CacheRun(Run):
    def __init__(self, plan: Plan) -> None:
        self._maxmemory = plan.cache_keys * SYSTEMS[plan.against].bytes_per_cache_key
        # The checked workloads' keys do not expire, so this policy never takes them.
        flags = "--maxmemory", str(self._maxmemory), "--maxmemory-policy", "volatile-lru"
        super().__init__(replace(plan, server_args=(*flags, *plan.server_args)))
        self.workloads = [
            replace(each, step=partial(locks.step, expiring=False))
            if each.step is locks.step
            else each
            for each in self.workloads
        ]
        self._traffic = traffic.Traffic(plan.cache_keys, self._history)
        self._samples: list[memory.Sample] = []
        self._recoveries: list[recovery.Recovery] = []
        self._keys = 0

    def watchers(self) -> Iterator[Coroutine[None, None, None]]:
        yield from super().watchers()
        yield memory.watch(self._groups[0], self._samples)

    async def set_up(self) -> None:
        (group,) = self._groups
        info = parse_info(await ask(group.primary.site, ("INFO", "memory"), timeout=_FILL_TIMEOUT))
        if (
            int(info["maxmemory"]) != self._maxmemory
            or "volatile-l" not in info["maxmemory_policy"]
        ):
            raise SetupError(
                "--cache-keys sets maxmemory itself, and needs the policy volatile-lru or "
                "volatile-lfu, which spare the keys that are checked"
            )
        await super().set_up()
        await group.insist(self._fill)
        await self._warm_up()

    async def _fill(self) -> None:
        """Adds keys, and near the end reads the hot ones too, until the first is evicted."""
        site, load = self._groups[0].primary.site, self._traffic
        with await Connection.open(site, site, DATA_PORT, _FILL_TIMEOUT) as connection:
            while True:
                info = parse_info(await connection.call(("INFO",), timeout=_FILL_TIMEOUT))
                if int(info["evicted_keys"]):
                    self._keys = await connection.call(("DBSIZE",), timeout=_FILL_TIMEOUT)
                    return
                if int(info["used_memory"]) > 0.85 * self._maxmemory:
                    await load.read_hot_keys(connection, _KEYS_PER_BATCH, _FILL_TIMEOUT)
                await load.add_keys(connection, _KEYS_PER_BATCH, _FILL_TIMEOUT)

    async def _warm_up(self) -> None:
        """The promise is for keys in steady use. A crash may lose the news of a first read."""
        (group,), hot_keys = self._groups, self._traffic.hot_keys
        rounds, batches = 2, math.ceil(hot_keys / _KEYS_PER_BATCH)
        rest = _WARM_UP_SECONDS_PER_MILLION * self._plan.millions_of_keys / (rounds * batches)
        for _ in range(rounds * batches):
            await asyncio.gather(group.insist(self._read_batch), asyncio.sleep(rest))

    async def _read_batch(self) -> None:
        site = self._groups[0].primary.site
        with await Connection.open(site, site, DATA_PORT, _FILL_TIMEOUT) as connection:
            await self._traffic.read_hot_keys(connection, _KEYS_PER_BATCH, _FILL_TIMEOUT)

    def client_loops(self) -> Iterator[Coroutine[None, None, None]]:
        yield from super().client_loops()
        (group,), sites = self._groups, self._network.sites
        for site in sites:
            discovery = Discovery(site, self._network, group.member_sites)
            yield discovery.listen()
            yield self._traffic.run(discovery, self._plan.cache_rate / len(sites))

    async def after_repair(self, episode: Episode) -> None:
        self._recoveries += await recovery.time_recoveries(self._groups[0], episode)

    async def inject_faults(self, until: float) -> None:
        """What the last fault did to the cache shows only in a whole round of reads."""
        await super().inject_faults(until)
        await self._await_round(self._events()[-1][1])

    async def _await_round(self, start: float) -> None:
        """Gives up once the reads have stopped."""
        load, now = self._traffic, self._history.now
        last = now()
        while traffic.round_after(load.reads, start, load.hot_keys) is None:
            last = max(last, load.reads[-1].time) if load.reads else last
            if now() - last > self._groups[0].patience:
                return
            await asyncio.sleep(0.5)

    async def read_data(self, site: Site) -> Dataset:
        """Reading every key would take the tool minutes, and gigabytes."""
        data: Dataset = {"the number of keys": str(await ask(site, ("DBSIZE",), timeout=30))}
        for pattern in traffic.OTHER_KEYS, traffic.ONE_IN_A_THOUSAND:
            data |= await read_dataset(site, in_cluster=False, pattern=pattern)
        return data

    def _events(self) -> list[tuple[str, float]]:
        return [(each.fault, each.start) for each in self._history.episodes] or [("the start", 0)]

    def more_checks(self, primaries: dict[str, Dataset]) -> Findings:
        plan, load = self._plan, self._traffic
        # Its bound on memory and its half second are Holdfast's own. Redis promises neither.
        holdfast = plan.against == "holdfast"
        # A write has to reach the primary, commit, and be announced to the member.
        crossing = 3 * (plan.latency.delay + plan.latency.jitter) / 1000
        limits = plan.max_recovery, recovery.DEPOSED_LIMIT + crossing if holdfast else math.inf
        findings = {
            Promise.USEFUL_AGAIN: list(recovery.check(self._recoveries, self._machine, *limits)),
            Promise.WARM: list(traffic.check(load.reads, self._events(), load.hot_keys)),
        }
        if holdfast:
            findings[Promise.MEMORY] = memory.check(self._samples, memory.bound(self._maxmemory))
        return findings

    def more_facts(self) -> list[str]:
        load, reads = self._traffic, self._traffic.reads
        seconds = max(reads[-1].time - reads[0].time, 1) if reads else 1
        rates = (traffic.round_after(reads, time, load.hot_keys) for _, time in self._events())
        peak = max((sample.peak for sample in self._samples), default=0)
        bound = f", of {memory.bound(self._maxmemory) // MB} MB allowed"
        slowest = [
            max(each.useful for each in same) - start
            for start, same in groupby(self._recoveries, lambda each: each.start)
        ]
        deposed = [each.useful - each.deposed for each in self._recoveries if each.deposed]
        facts = {
            "cache": f"{self._keys:,} keys in a maxmemory of {self._maxmemory // MB} MB, "
            f"{2 * sum(each.count for each in reads) / seconds:,.0f} commands a second",
            "lowest hit rate of a round": f"{min(rate or 0 for rate in rates):.2%}",
            "peak resident memory": f"{peak // MB} MB"
            + (bound if self._plan.against == "holdfast" else ""),
            "from a repair until every member is useful": describe_times(slowest),
            "from naming its successor until a deposed primary is": describe_times(deposed),
        }
        return [f"{name}: {value}" for name, value in facts.items() if value]

    def more_curves(self) -> list[Curve]:
        width = max(self._history.now() / _POINTS, 0.5)
        highest, hit_rates = [], []
        for index, samples in groupby(self._samples, lambda each: each.time // width):
            highest.append(((index + 0.5) * width, max(each.resident for each in samples) / MB))
        for index, same in groupby(self._traffic.reads, lambda each: each.time // width):
            hits, count = map(sum, zip(*((each.hits, each.count) for each in same), strict=True))
            hit_rates.append(((index + 0.5) * width, 100 * hits / count))
        bound = memory.bound(self._maxmemory) / MB if self._plan.against == "holdfast" else None
        return [
            Curve("resident MB", highest, bound),
            Curve("hits, %", hit_rates, 100 * traffic.LOWEST_HIT_RATE),
        ]

    def more_records(self) -> dict[str, list[Any]]:
        return {"memory": self._samples, "recoveries": self._recoveries}
