"""One scenario from start to verdict. Runs inside the sandbox only."""

import asyncio
import dataclasses
import gc
import json
import shutil
from collections.abc import AsyncIterator, Coroutine, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from testbed.connections import Command
from testbed.resp import ReplyError

from . import access, availability, load
from .connection import DATA_PORT, Connection, ask
from .dataset import Dataset, check_copies, read_dataset
from .faults import Round
from .group import Group, UnsettledError
from .history import Episode, History, Violation
from .machine import MachineLoad
from .network import Network, Site
from .node import Node
from .plan import Plan, SetupError
from .promises import Findings, Promise
from .report import Curve, Report, describe_times, fill_buckets
from .scenarios import SCENARIOS, schedule
from .systems import SYSTEMS
from .workloads import WORKLOADS, workloads_for
from .workloads.workload import Workload

_CONVERGENCE_PATIENCE = 60
_DELIVERY_PATIENCE = 10


@asynccontextmanager
async def _beside(loops: Iterable[Coroutine[None, None, None]]) -> AsyncIterator[None]:
    """Runs endless loops for the length of a block. If one of them raises, so does the block."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(loop) for loop in loops]
            yield
            for task in tasks:
                task.cancel()
    except* SetupError as errors:
        raise errors.exceptions[0] from None


async def _ask_primary(group: Group, command: Command) -> None:
    await ask(group.primary.site, command, timeout=30)


class Run:
    """Of one replica group. A cluster's run, a cache's and the soak override the public steps."""

    group_count = 1
    in_cluster = False
    workloads: Sequence[Workload] = WORKLOADS

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        if plan.against != "holdfast":
            self.workloads = workloads_for(plan.against)
        self._scenario = SCENARIOS[plan.scenario]
        self._history = History()
        self._group_size = plan.nodes + self._scenario.needs_spare_node
        self._network = Network(self.group_count * self._group_size, plan.directory, plan.latency)
        self._groups: list[Group] = []
        self._not_whole: list[Violation] = []
        self._access = access.Access()
        self._machine = MachineLoad()
        self._facts: list[str] = []

    def perform(self) -> Report:
        # A full collection walks the whole history, and would show as a pause of every client.
        gc.set_threshold(700, 10, 1 << 30)
        return asyncio.run(self._execute())

    async def _execute(self) -> Report:
        nodes = await self._create_groups()
        async with _beside(self.watchers()):
            formed = await self._start()
            async with _beside(self._listeners()):
                async with _beside([*self.client_loops(), *self._background()]):
                    await self._endure()
                ended = self._history.now()
                copies = [await self._read_copies(group) for group in self._groups]
                await self._await_delivery()
        for node in nodes:
            await node.stop()
        report = self._judge(copies, formed, ended)
        await self._keep_evidence(nodes, report)
        return report

    async def _create_groups(self) -> list[Node]:
        plan = self._plan
        await self._network.create()
        nodes = [Node(s, plan.directory, self._scenario.needs_shim) for s in self._network.sites]
        if self._scenario.needs_resizable_disks:
            for node in nodes:
                await node.mount_resizable_disk()
        system = SYSTEMS[plan.against](plan)
        for first in range(0, len(nodes), self._group_size):
            own = nodes[first : first + self._group_size]
            self._history.groups |= {node.name: len(self._groups) for node in own}
            self._groups.append(Group(system, self._network, own, plan, self._history))
        return nodes

    async def _start(self) -> float:
        """Forms the groups and fills them. Returns when they were formed."""
        try:
            await asyncio.gather(*(group.form() for group in self._groups))
            formed = self._history.now()
            if self._plan.latency:
                await self._groups[0].insist(self._measure_round_trip)
            await self.set_up()
            for group in self._groups:
                await self._read_copies(group)
        except UnsettledError as error:
            message = f"the group did not start ({error}); see the logs in {self._plan.directory}"
            raise SetupError(message) from error
        return formed

    async def _measure_round_trip(self) -> None:
        near, far = self._network.sites[:2]
        times = []
        with await Connection.open(near, far, DATA_PORT, 5) as connection:
            for _ in range(5):
                start = self._history.now()
                await connection.call(("PING",), timeout=5)
                times.append(self._history.now() - start)
        self._facts.append(f"PING between two sites: {describe_times(times)}")

    def watchers(self) -> Iterator[Coroutine[None, None, None]]:
        """They run from before the servers start."""
        yield self._machine.watch(self._history)
        yield from (group.watch(node) for group in self._groups for node in group.nodes)

    async def set_up(self) -> None:
        (group,) = self._groups
        for command in self.setup_commands():
            await group.insist(partial(_ask_primary, group, command))

    def setup_commands(self) -> Iterable[Command]:
        return load.setup_commands(self._plan, self.workloads)

    def client_loops(self) -> Iterable[Coroutine[None, None, None]]:
        return load.client_loops(self._plan, self._groups[0], self.workloads)

    async def inject_faults(self, until: float) -> None:
        (group,), history = self._groups, self._history
        for name, fault, random in schedule(self._plan.scenario, self._plan.seed):
            await group.settle()
            episode = Episode(name, history.now(), primary=group.primary.name)
            history.episodes.append(episode)
            await fault(Round(group, random, episode, self._plan, self._access))
            episode.repaired = history.now()
            await self.after_repair(episode)
            await group.settle()
            await self._access.check(group)
            await asyncio.sleep(random.uniform(0.5, 1.5))
            if history.now() >= until:
                break

    async def after_repair(self, episode: Episode) -> None:
        """The group need not be whole yet."""

    async def read_data(self, site: Site) -> Dataset:
        return await read_dataset(site, self.in_cluster)

    def more_checks(self, primaries: dict[str, Dataset]) -> Findings:
        """`primaries` has the data of each group's primary, by its name."""
        return {}

    def more_facts(self) -> list[str]:
        return []

    def more_curves(self) -> list[Curve]:
        return []

    def more_records(self) -> dict[str, list[Any]]:
        """Rows to keep, by the name of their file."""
        return {}

    def _listeners(self) -> Iterator[Coroutine[None, None, None]]:
        for listen in filter(None, (each.listen for each in self.workloads)):
            yield from (listen(group, node) for group in self._groups for node in group.nodes)

    def _background(self) -> list[Coroutine[None, None, None]]:
        loops = [load.burn_core() for _ in range(self._plan.burn)]
        if self._scenario.snapshots:
            loops += [load.take_snapshots(each, self._plan) for each in self._groups]
        return loops

    async def _endure(self) -> None:
        await asyncio.sleep(1)
        until = self._history.now() + self._plan.duration
        try:
            await self.inject_faults(until)
            await asyncio.sleep(until - self._history.now())
            for group in self._groups:
                await group.settle()
            await self._await_write()
        except UnsettledError as error:
            self._not_whole.append(Violation(self._history.now(), str(error)))

    async def _await_write(self) -> None:
        operations, limit = self._history.operations, self._plan.max_outage
        first, deadline = len(operations), self._history.now() + limit
        while not any(operation.wrote for operation in operations[first:]):
            if self._history.now() > deadline:
                raise UnsettledError(f"the repaired group acknowledged no write in {limit} s")
            await asyncio.sleep(0.1)

    async def _await_delivery(self) -> None:
        start, now = self._history.now(), self._history.now
        while not all(each.heard_all(self._history) for each in self.workloads):
            if now() - start > self._machine.stretch(_DELIVERY_PATIENCE, start, now()):
                return
            await asyncio.sleep(0.5)

    async def _read_copies(self, group: Group) -> dict[str, Dataset]:
        """Reads every member's data until all agree, or for as long as catching up may take."""
        deadline = self._history.now() + _CONVERGENCE_PATIENCE
        while True:
            copies, failures = {}, []
            for member in group.members:
                try:
                    copies[member.name] = await self.read_data(member.site)
                except (OSError, ReplyError) as error:
                    message = f"{member.name} cannot be read: {error!r}"
                    failures.append(Violation(self._history.now(), message))
            agree = not failures and all(c == copies[group.primary.name] for c in copies.values())
            if agree or self._history.now() > deadline:
                self._not_whole += failures
                return copies
            await asyncio.sleep(1)

    def _check_data(self, copies: list[dict[str, Dataset]], ended: float) -> Findings:
        primaries, differences = {}, []
        for group, own in zip(self._groups, copies, strict=True):
            if group.primary.name not in own:  # The run has failed already.
                return {}
            primaries[group.primary.name] = own[group.primary.name]
            differences += check_copies(own, group.primary.name, ended)
        final = {key: value for data in primaries.values() for key, value in data.items()}
        checks = {
            promise: check(self._history, final)
            for each in self.workloads
            for promise, check in each.checks.items()
        }
        self._facts += [each.fact(self._history, final) for each in self.workloads if each.fact]
        return checks | self.more_checks(primaries) | {Promise.IDENTICAL: differences}

    def _judge(self, copies: list[dict[str, Dataset]], formed: float, ended: float) -> Report:
        history = self._history
        outages = availability.measure_outages(history)
        checks = self._check_data(copies, ended)
        if self._access.changes:
            checks[Promise.ACCESS] = self._access.violations
        checks[Promise.WHOLE] = self._not_whole
        checks[Promise.NO_CRASH] = [crash for group in self._groups for crash in group.crashes]
        checks[Promise.AVAILABLE] = availability.check_outages(
            history, outages, self._plan.max_outage, self._machine
        )
        if not history.episodes:
            checks[Promise.NO_ELECTION] = availability.check_no_election(history, formed)
        return Report(
            plan=self._plan,
            seconds=ended,
            checks={p: sorted(checks[p], key=lambda v: v.time) for p in Promise if p in checks},
            outages=outages,
            episodes=history.episodes,
            roles=history.roles,
            buckets=fill_buckets(history, ended),
            operations=len(history.operations),
            acknowledged_writes=sum(operation.wrote for operation in history.operations),
            errors=history.errors,
            machine=self._machine,
            more_facts=[*self._facts, *self.more_facts()],
            curves=self.more_curves(),
        )

    async def _keep_evidence(self, nodes: list[Node], report: Report) -> None:
        """Logs and the timeline always stay; operations and data only after a violation."""
        records: dict[str, list[Any]] = {
            "faults": report.episodes,
            "roles": report.roles,
            "outages": report.outages,
            "violations": [found for check in report.checks.values() for found in check],
            "operations": [] if report.clean else self._history.operations,
            "subscriptions": [] if report.clean else self._history.subscriptions,
            **self.more_records(),
        }
        for name, rows in records.items():
            if rows:
                with (self._plan.directory / f"{name}.jsonl").open("w") as file:
                    file.writelines(json.dumps(dataclasses.asdict(row)) + "\n" for row in rows)
        for node in nodes:
            if report.clean:
                await node.wipe()
            elif self._scenario.needs_resizable_disks:  # Those disks vanish with the sandbox.
                shutil.copytree(node.data, node.directory / "data-copy")
