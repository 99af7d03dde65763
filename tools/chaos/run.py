"""One scenario from start to verdict. Runs inside the sandbox only."""

import asyncio
import dataclasses
import gc
import json
import shutil
from collections.abc import AsyncIterator, Coroutine, Iterable
from contextlib import asynccontextmanager
from functools import partial
from random import Random
from typing import Any

from . import availability, load
from .dataset import Dataset, check_copies, read_dataset
from .faults import Round
from .group import Group, UnsettledError
from .history import Episode, History, Violation
from .machine import MachineLoad
from .network import Network
from .node import Node
from .plan import Plan, SetupError
from .report import Report, fill_buckets
from .resp import Command, ReplyError, ask
from .scenarios import SCENARIOS, schedule
from .systems import SYSTEMS
from .workloads import WORKLOADS

_CONVERGENCE_PATIENCE = 60


def run_scenario(plan: Plan) -> Report:
    # A full collection walks the whole history, and would show as a pause of every client.
    gc.set_threshold(700, 10, 1 << 30)
    return asyncio.run(_Run(plan).execute())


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


class _Run:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._scenario = SCENARIOS[plan.scenario]
        self._history = History()
        self._network = Network(plan.nodes + self._scenario.needs_spare_node, plan.directory)
        self._not_whole: list[Violation] = []
        self._machine = MachineLoad()

    async def execute(self) -> Report:
        group = await self._create_group()
        async with _beside([self._machine.watch(), *map(group.watch, group.nodes)]):
            formed = await self._start(group)
            began = self._history.now()
            async with _beside([*load.client_loops(self._plan, group), *self._background(group)]):
                await self._inject_faults(group, until=began + self._plan.duration)
            ended = self._history.now()
            copies = await self._read_copies(group)
        for node in group.nodes:
            await node.stop()
        report = self._judge(group, copies, formed, ended)
        self._keep_evidence(group, report)
        return report

    async def _create_group(self) -> Group:
        plan = self._plan
        await self._network.create()
        nodes = [Node(s, plan.directory, self._scenario.needs_shim) for s in self._network.sites]
        if self._scenario.needs_resizable_disks:
            for node in nodes:
                await node.mount_resizable_disk()
        return Group(SYSTEMS[plan.against](plan), self._network, nodes, plan.nodes, self._history)

    async def _start(self, group: Group) -> float:
        """Forms the group and fills it. Returns when it was formed."""
        try:
            await group.form()
            formed = self._history.now()
            for command in load.setup_commands(self._plan):
                await group.insist(partial(_ask_primary, group, command))
            await self._read_copies(group)
        except UnsettledError as error:
            message = f"the group did not start ({error}); see the logs in {self._plan.directory}"
            raise SetupError(message) from error
        return formed

    def _background(self, group: Group) -> list[Coroutine[None, None, None]]:
        loops = [load.burn_core() for _ in range(self._plan.burn)]
        if self._scenario.snapshots:
            loops.append(load.take_snapshots(group, Random(self._plan.seed)))
        return loops

    async def _inject_faults(self, group: Group, until: float) -> None:
        history = self._history
        await asyncio.sleep(1)
        try:
            for name, fault, random in schedule(self._plan.scenario, self._plan.seed):
                await group.settle()
                episode = Episode(name, history.now(), primary=group.primary.name)
                history.episodes.append(episode)
                await fault(Round(group, random, episode, self._plan.max_outage))
                episode.repaired = history.now()
                await group.settle()
                await asyncio.sleep(random.uniform(0.5, 1.5))
                if history.now() >= until:
                    break
            await asyncio.sleep(until - history.now())
            await group.settle()
            await self._await_write()
        except UnsettledError as error:
            self._not_whole.append(Violation(history.now(), str(error)))

    async def _await_write(self) -> None:
        operations, limit = self._history.operations, self._plan.max_outage
        first, deadline = len(operations), self._history.now() + limit
        while not any(operation.wrote for operation in operations[first:]):
            if self._history.now() > deadline:
                raise UnsettledError(f"the repaired group acknowledged no write in {limit} s")
            await asyncio.sleep(0.1)

    async def _read_copies(self, group: Group) -> dict[str, Dataset]:
        """Reads every member's data until all agree, or for as long as catching up may take."""
        deadline = self._history.now() + _CONVERGENCE_PATIENCE
        while True:
            copies, failures = {}, []
            for member in group.members:
                try:
                    copies[member.name] = await read_dataset(member.site)
                except (OSError, ReplyError) as error:
                    message = f"{member.name} cannot be read: {error!r}"
                    failures.append(Violation(self._history.now(), message))
            agree = not failures and all(c == copies[group.primary.name] for c in copies.values())
            if agree or self._history.now() > deadline:
                self._not_whole += failures
                return copies
            await asyncio.sleep(1)

    def _judge(
        self, group: Group, copies: dict[str, Dataset], formed: float, ended: float
    ) -> Report:
        history, primary = self._history, group.primary.name
        outages = availability.measure_outages(history)
        checks = {}
        if primary in copies:  # Otherwise the run has failed already, and these cannot be judged.
            checks = {each.promise: each.check(history, copies[primary]) for each in WORKLOADS}
            checks["Replicas end up identical"] = check_copies(copies, primary, ended)
        checks["The group is whole after each fault"] = self._not_whole
        checks["No server crashes"] = group.crashes
        limit = self._plan.max_outage
        checks[f"No more than {limit:g} s without a primary"] = availability.check_outages(
            history, outages, limit
        )
        if not history.episodes:
            checks["No needless election"] = availability.check_no_election(history, formed)
        return Report(
            plan=self._plan,
            seconds=ended,
            checks={name: sorted(found, key=lambda v: v.time) for name, found in checks.items()},
            outages=outages,
            episodes=history.episodes,
            roles=history.roles,
            buckets=fill_buckets(history, ended),
            operations=len(history.operations),
            acknowledged_writes=sum(operation.wrote for operation in history.operations),
            errors=history.errors,
            machine=self._machine,
        )

    def _keep_evidence(self, group: Group, report: Report) -> None:
        """Logs and the timeline always stay; operations and data only after a violation."""
        records: dict[str, list[Any]] = {
            "faults": report.episodes,
            "roles": report.roles,
            "outages": report.outages,
            "violations": [found for check in report.checks.values() for found in check],
            "operations": [] if report.clean else self._history.operations,
        }
        for name, rows in records.items():
            if rows:
                with (self._plan.directory / f"{name}.jsonl").open("w") as file:
                    file.writelines(json.dumps(dataclasses.asdict(row)) + "\n" for row in rows)
        for node in group.nodes:
            if report.clean:
                node.wipe()
            elif self._scenario.needs_resizable_disks:  # Those disks vanish with the sandbox.
                shutil.copytree(node.data, node.directory / "data-copy")
