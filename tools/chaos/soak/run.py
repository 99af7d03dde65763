"""A scenario on one group, whose nodes must not grow."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import Any

from testbed.connections import Command

from .. import load
from ..client import SentinelClient
from ..dataset import Dataset
from ..discovery import Discovery
from ..plan import Plan
from ..promises import Findings, Promise
from ..run import Run
from ..workloads import WORKLOADS, bank, registers
from . import growth, mix

_MIX_CLIENTS_PER_SITE = 4
# Of the rate. A turn of the mix is a pipeline, and costs several times as much as an operation.
_MIX_SHARE = 0.6
_CHECKED_SHARE = 0.1
_SAMPLE_INTERVAL = 0.5
# A client that leaves during a partition keeps its descriptor until a probe finds that out.
_SERVER_ARGS = ("--tcp-keepalive", "3")
_PROMISES = {
    "memory": Promise.STEADY_MEMORY,
    "disk": Promise.STEADY_DISK,
    "descriptors": Promise.STEADY_DESCRIPTORS,
}


class SoakRun(Run):
    # The others keep adding to their data.
    workloads = tuple(each for each in WORKLOADS if each.step in (registers.step, bank.step))

    def __init__(self, plan: Plan) -> None:
        super().__init__(replace(plan, server_args=(*_SERVER_ARGS, *plan.server_args)))
        self._samples: list[growth.Sample] = []

    def setup_commands(self) -> Iterator[Command]:
        yield from super().setup_commands()
        yield from mix.SETUP

    def client_loops(self) -> Iterator[Coroutine[None, None, None]]:
        (group,), plan, sites = self._groups, self._plan, self._network.sites
        checked_rate = max(round(_CHECKED_SHARE * plan.rate), 10)
        yield from load.client_loops(replace(plan, rate=checked_rate), group, self.workloads)
        yield self._take_samples()
        interval = len(sites) * _MIX_CLIENTS_PER_SITE / (_MIX_SHARE * plan.rate)
        for site in sites:
            discovery = Discovery(site, self._network, group.member_sites)
            yield discovery.listen()
            for number in range(_MIX_CLIENTS_PER_SITE):
                name = f"m{site.number}-{number}"
                client = SentinelClient(name, discovery, group, Random(f"{plan.seed} {name}"))
                yield load.work(client, mix.step, interval)

    async def _take_samples(self) -> None:
        (group,) = self._groups
        while True:
            for node in group.members:
                # It may be down, or end at this very moment.
                with suppress(IndexError, OSError):
                    figures = growth.measure(node.pids[0], node.data)
                    self._samples.append(
                        growth.Sample(self._history.now(), node.name, group.role_of(node), *figures)
                    )
            await asyncio.sleep(_SAMPLE_INTERVAL)

    def _trends(self) -> dict[str, list[growth.Trend]]:
        """By resource. The faults restart the last member."""
        if self._plan.duration < growth.SHORTEST_JUDGED:
            return {}
        members = self._groups[0].members
        return {
            resource.name: [
                trend
                for node in (members[:-1] if resource.ends_with_process else members)
                for trend in growth.trends(self._samples, resource, node.name)
            ]
            for resource in growth.RESOURCES
        }

    def more_checks(self, primaries: dict[str, Dataset]) -> Findings:
        return {Promise.MIX_SERVED: mix.check(self._history)} | {
            _PROMISES[name]: growth.check(trends, self._history.now())
            for name, trends in self._trends().items()
        }

    def more_facts(self) -> list[str]:
        facts = [f"{name}: {', '.join(map(str, own))}" for name, own in self._trends().items()]
        return facts or [f"growth is not judged in a run of under {growth.SHORTEST_JUDGED} s"]

    def more_records(self) -> dict[str, list[Any]]:
        return {"usage": self._samples}
