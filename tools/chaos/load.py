"""The paced clients, and the background work that goes on beside them."""

import asyncio
import subprocess
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import TypeVar

from testbed.connections import Command
from testbed.resp import ReplyError

from .client import Client, SentinelClient
from .connection import ask
from .discovery import Discovery
from .group import Group
from .plan import Plan
from .workloads.workload import Workload

_CLIENTS_PER_SITE_AND_WORKLOAD = 2
_KEYS_PER_BATCH = 1000

_Client = TypeVar("_Client", bound=Client)


def filler(number: int) -> tuple[str, str]:
    """An idle key and its value."""
    return f"filler:{number}", f"{number:064}"


def setup_commands(plan: Plan, workloads: Sequence[Workload]) -> Iterator[Command]:
    """The workloads' own, and keys that only give snapshots and full syncs something to do."""
    for first in range(0, plan.keys, _KEYS_PER_BATCH):
        numbers = range(first, min(first + _KEYS_PER_BATCH, plan.keys))
        yield "MSET", *(word for number in numbers for word in filler(number))
    for workload in workloads:
        yield from workload.setup


def client_loops(
    plan: Plan, group: Group, workloads: Sequence[Workload]
) -> Iterator[Coroutine[None, None, None]]:
    sites = group.network.sites
    interval = len(sites) * len(workloads) * _CLIENTS_PER_SITE_AND_WORKLOAD / plan.rate
    for site in sites:
        discovery = Discovery(site, group.network, group.member_sites)
        yield discovery.listen()
        for number, workload in enumerate(list(workloads) * _CLIENTS_PER_SITE_AND_WORKLOAD):
            name = f"c{site.number}-{number}"
            client = SentinelClient(name, discovery, group, Random(f"{plan.seed} {name}"))
            yield work(client, workload.step, interval)


async def work(
    client: _Client, step: Callable[[_Client], Awaitable[None]], interval: float
) -> None:
    while True:
        await client.connect()
        due = client.history.now() + client.random.uniform(0, 2 * interval)
        await step(client)
        await asyncio.sleep(due - client.history.now())


async def take_snapshots(group: Group, plan: Plan) -> None:
    """The more data, the fewer, or the nodes would do nothing else."""
    random = Random(plan.seed)
    while True:
        await asyncio.sleep(random.uniform(0, 2 + 10 * plan.millions_of_keys))
        with suppress(OSError, ReplyError):
            await ask(random.choice(group.members).site, ("BGSAVE",))


async def burn_core() -> None:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as burner:
        try:
            await asyncio.Future()
        finally:
            burner.kill()
