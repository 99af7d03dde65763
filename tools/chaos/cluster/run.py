"""A scenario on three groups, of which the third joins, gets slots, gives them back and leaves."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from random import Random

from testbed.connections import Command
from testbed.resp import ReplyError

from .. import load
from ..connection import DATA_PORT, Connection
from ..dataset import Dataset
from ..faults import Round
from ..group import Group
from ..history import Episode
from ..plan import Plan
from ..programs import run_program
from ..promises import Findings, Promise
from ..run import Run
from ..workloads import WORKLOADS, bank
from ..workloads.workload import Workload
from . import ownership
from .move import PHASES, Move, slots_of
from .move_faults import MoveFault
from .routing import ClusterClient, Routes, slot_of

_MOVES_BETWEEN = 4
_IDLE_SLOTS = 1000
_ACCOUNTS = [f"{{bank}}{account}" for account in bank.ACCOUNTS]


def _in_one_slot(workload: Workload) -> Workload:
    if workload.step is not bank.step:
        return workload
    return replace(
        workload,
        step=partial(bank.step, accounts=_ACCOUNTS),
        checks={Promise.BANK: partial(bank.check, accounts=_ACCOUNTS)},
        setup=(bank.open_accounts(_ACCOUNTS),),
    )


def _address(group: Group) -> str:
    return f"{group.primary.name}:{DATA_PORT}"


def deal(faults: tuple[MoveFault, ...], random: Random) -> Iterator[tuple[str, MoveFault]]:
    """Each phase comes once in seven moves, and meets each fault before any pair comes again."""
    while True:
        hands = {phase: random.sample(faults, len(faults)) for phase in PHASES}
        for turn in range(len(faults)):
            for phase in random.sample(PHASES, len(PHASES)):
                yield phase, hands[phase][turn]


class ClusterRun(Run):
    group_count = 3
    in_cluster = True
    workloads = (
        *map(_in_one_slot, WORKLOADS),
        Workload(ownership.step, {Promise.ONE_OWNER: ownership.check}),
    )

    def __init__(self, plan: Plan) -> None:
        super().__init__(replace(plan, server_args=("--cluster-enabled", "yes", *plan.server_args)))
        self._random = Random(plan.seed)
        self._cards = deal(self._scenario.move_faults, Random(f"{plan.seed} cards"))
        self._routes = [Routes(site, self._network) for site in self._network.sites]

    async def set_up(self) -> None:
        *founders, newcomer = self._groups
        newcomer.hears_all_messages = False  # It keeps leaving the cluster.
        await founders[0].insist(partial(self._holdfast, "create", *map(_address, founders)))
        commands: list[Command] = [("SET", *load.filler(n)) for n in range(self._plan.keys)]
        commands += [command for workload in self.workloads for command in workload.setup]
        for group in founders:
            await group.insist(partial(_fill, group, commands))

    def client_loops(self) -> Iterator[Coroutine[None, None, None]]:
        interval = len(self._routes) * len(self.workloads) / self._plan.rate
        for routes in self._routes:
            for number, workload in enumerate(self.workloads):
                name = f"c{routes.site.number}-{number}"
                random = Random(f"{self._plan.seed} {name}")
                client = ClusterClient(name, routes, self._groups, random)
                yield load.work(client, workload.step, interval)

    async def inject_faults(self, until: float) -> None:
        *founders, newcomer = self._groups
        while True:
            await self._administer("add-group", _address(newcomer))
            await self._strike_move(await self._busy_group(founders), newcomer)
            await self._administer("rebalance")
            for _ in range(_MOVES_BETWEEN):
                if self._history.now() < until:
                    source = await self._busy_group(self._groups)
                    others = [group for group in self._groups if group is not source]
                    await self._strike_move(source, self._random.choice(others))
            await self._strike_move(newcomer, self._random.choice(founders))
            await self._administer("rebalance", "--drain", _address(newcomer))
            await self._administer("remove-group", _address(newcomer))
            await self._administer("check")
            if self._history.now() >= until:
                return

    def more_checks(self, primaries: dict[str, Dataset]) -> Findings:
        found = ownership.check_keys(primaries, self._plan.keys, self._history.now())
        return {Promise.ONE_GROUP: found}

    async def _holdfast(self, *words: str) -> None:
        printed = await run_program(self._plan.server.with_name("holdfast"), "cluster", *words)
        with (self._plan.directory / "holdfast.log").open("a") as log:
            log.write(f"=== {self._history.now():.3f} s: {' '.join(words)}\n{printed}\n")

    async def _administer(self, *words: str) -> None:
        """Runs `holdfast cluster` until it succeeds, through any node that is sure to be in it."""

        async def attempt() -> None:
            node = Random().choice(self._groups[0].members + self._groups[1].members)
            await self._holdfast(*words, "--host", node.name, "--port", str(DATA_PORT))

        await self._groups[0].insist(attempt)

    def _slots_in_use(self) -> set[int]:
        return {slot for routes in self._routes for slot in routes.owners}

    async def _busy_group(self, groups: list[Group]) -> Group:
        """The more of the clients' slots a group has, the likelier it is."""
        used = self._slots_in_use()
        weights = [len(used & set(await slots_of(group))) + 0.01 for group in groups]
        return self._random.choices(groups, weights)[0]

    async def _strike_move(self, source: Group, target: Group) -> None:
        """Moves all the source's slots that clients use, and some more, through one fault."""
        phase, fault = next(self._cards)
        random = Random(self._random.getrandbits(64))
        owned = await slots_of(source)
        if not owned:
            return
        move = Move(source, target, {*owned[-_IDLE_SLOTS:], *self._slots_in_use() & set(owned)})
        await source.insist(partial(move.hold_in, phase))
        route = f"from {source.primary.name} to {target.primary.name}"
        finish = partial(self._administer, "move", move.ranges(), _address(target))
        episode = Episode(phase, self._history.now())
        self._history.episodes.append(episode)

        async def strike() -> None:
            await fault(Round(source, random, episode, self._plan), target)
            episode.repaired = self._history.now()

        async def go_on(racing: bool, persistent: bool) -> None:
            while not racing and episode.in_force > self._history.now():
                await asyncio.sleep(0.02)
            with suppress(OSError, ReplyError):
                await move.let_go()
            if persistent:
                await finish()

        # The move goes on as the fault takes hold, or just after. An operator may start it anew.
        await asyncio.gather(strike(), go_on(random.random() < 0.3, random.random() < 0.5))
        episode.detail = f"move {route}: {episode.detail}"
        episode.blow = None  # Other groups go on, so the time to the next write says nothing.
        await self._settle()
        await source.insist(move.let_go)
        await finish()
        await self._settle()

    async def _settle(self) -> None:
        for group in self._groups:
            await group.settle()


async def _fill(group: Group, commands: list[Command]) -> None:
    owned = set(await slots_of(group))
    own = [command for command in commands if slot_of(str(command[1])) in owned]
    site = group.primary.site
    with await Connection.open(site, site, DATA_PORT, 30) as connection:
        for first in range(0, len(own), 1000):
            await connection.call(*own[first : first + 1000], timeout=30)
