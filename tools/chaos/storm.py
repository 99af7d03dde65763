"""Faults that overlap, and so strike during elections, loads and catch-ups."""

import asyncio
import signal
from contextlib import suppress
from random import Random

from testbed.resp import ReplyError

from .faults import Round
from .group import Group
from .node import Node
from .programs import ProgramError

_SECONDS = 8


async def storm(turn: Round) -> None:
    """No disk is wiped, so nothing acknowledged may be lost, however many nodes are down."""
    group = turn.group
    turn.mark("kills, pauses, stalls, handovers and cut links, overlapping")
    until = group.history.now() + _SECONDS
    await asyncio.gather(
        _rewire(group, Random(turn.random.random()), until),
        *(_harass(group, node, Random(turn.random.random()), until) for node in group.members),
    )
    turn.episode.end = group.history.now()


async def second_fault(turn: Round) -> None:
    """At most one disk is wiped, so nothing acknowledged may be lost here either."""
    group, random, first = turn.group, turn.random, turn.any_member()
    harm = random.choice(("killed", "wiped", "paused"))
    if harm == "paused":
        first.send_signal(signal.SIGSTOP)
        await turn.hold(f"{first.name} paused", first)
        first.send_signal(signal.SIGCONT)
    else:
        await first.stop()
        if harm == "wiped":
            await first.wipe()
        await turn.hold(f"{first.name} {harm}", first)
        group.start(first)
    # About as long as it takes to load or copy the data.
    pause = random.uniform(0, 0.3 + turn.plan.millions_of_keys)
    await asyncio.sleep(pause)
    others = [member for member in group.members if member is not first]
    source = next((node for node in others if group.role_of(node) == "primary"), others[0])
    second, seconds = random.choice((first, source, source)), random.uniform(0.5, 2)
    blow, name = random.choice(((_kill, "killed"), (_pause, "paused"), (_cut_off, "cut off")))
    turn.episode.detail += f"; {pause:.2f} s into its recovery, {second.name} {name}"
    second.note(f"{name} for {seconds:.2f} s")
    await blow(group, second, seconds)
    turn.episode.end = group.history.now()


async def _cut_off(group: Group, node: Node, seconds: float) -> None:
    links = [(node.site, other) for other in group.network.sites if other is not node.site]
    await group.network.cut(links + [(b, a) for a, b in links])
    await asyncio.sleep(seconds)
    await group.network.heal()


async def _rewire(group: Group, random: Random, until: float) -> None:
    sites = group.member_sites()
    links = [(a, b) for a in sites for b in sites if a is not b]
    while group.history.now() < until:
        cut = random.sample(links, random.randint(0, len(links) // 3))
        group.members[0].note("cut: " + ", ".join(f"{a.name} to {b.name}" for a, b in cut))
        await group.network.cut(cut)
        await asyncio.sleep(random.uniform(0.2, 2))
    await group.network.heal()


async def _harass(group: Group, node: Node, random: Random, until: float) -> None:
    while group.history.now() < until:
        await asyncio.sleep(random.uniform(0, 3))
        blow, seconds = random.choice((_kill, _pause, _stall, _hand_over)), random.uniform(0, 1.5)
        node.note(f"{blow.__name__.strip('_')} for {seconds:.2f} s")
        await blow(group, node, seconds)


async def _kill(group: Group, node: Node, seconds: float) -> None:
    await node.stop()
    await asyncio.sleep(seconds)
    group.start(node)


async def _pause(_group: Group, node: Node, seconds: float) -> None:
    node.send_signal(signal.SIGSTOP)
    await asyncio.sleep(seconds)
    node.send_signal(signal.SIGCONT)


async def _stall(_group: Group, node: Node, seconds: float) -> None:
    node.shim.stall_disk(True)
    await asyncio.sleep(seconds)
    node.shim.stall_disk(False)


async def _hand_over(group: Group, node: Node, seconds: float) -> None:
    with suppress(OSError, ProgramError, ReplyError):
        async with asyncio.timeout(seconds):
            await group.system.hand_over(node)
