"""The faults. Each starts on a settled group, does its damage, holds it, and repairs it."""

import asyncio
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from random import Random

from testbed.resp import ReplyError

from .access import Access
from .connection import ask
from .group import Group, UnsettledError
from .history import Episode, OutageKind
from .node import Node
from .plan import Latency, Plan

_BAD_DISK_SECONDS = 10
_BUSY_SECONDS = 4
_LATENCIES = (Latency(20, 10), Latency(80, 20), Latency(40, 160), Latency(200, 50))
_CLOCK_JUMPS = (-86400, -3600, -5, 5, 3600, 86400)


@dataclass
class Round:
    """One injection of one fault."""

    group: Group
    random: Random
    episode: Episode
    plan: Plan
    access: Access = field(default_factory=Access)

    def any_member(self) -> Node:
        """The primary half of the time."""
        return self.group.primary if self.random.random() < 0.5 else self.any_replica()

    def any_replica(self) -> Node:
        return self.random.choice(self.group.replicas)

    async def hold(self, detail: str, disabled: Node | None = None) -> None:
        """Leaves the damage for a few seconds; if it disables the primary, from the failover on."""
        self.mark(detail, disabled)
        if disabled is self.group.primary:
            await self.group.await_successor(disabled, self.plan.max_outage)
        await self.linger()

    async def linger(self) -> None:
        await asyncio.sleep(self.random.uniform(1, 3))
        self.episode.end = self.group.history.now()

    def mark(self, detail: str, disabled: Node | None = None) -> None:
        """Records that the damage is done. Without a hold, its repair starts at once."""
        self.episode.in_force = self.episode.end = self.group.history.now()
        self.episode.detail = detail
        if disabled is self.group.primary:
            self.episode.blow = OutageKind.FAILOVER
        for node in self.group.members:
            node.note(f"{self.episode.fault} at {self.episode.start:.3f} s: {detail}")


Fault = Callable[[Round], Awaitable[None]]


async def kill_primary(turn: Round) -> None:
    await kill(turn, turn.group.primary)


async def kill_replica(turn: Round) -> None:
    await kill(turn, turn.any_replica())


async def kill(turn: Round, node: Node) -> None:
    await node.stop()
    await turn.hold(f"{node.name} killed", node)
    turn.group.start(node)


async def kill_all(turn: Round) -> None:
    await asyncio.gather(*(member.stop() for member in turn.group.members))
    await turn.hold("all killed")
    for member in turn.random.sample(turn.group.members, len(turn.group.members)):
        turn.group.start(member)


async def quick_restart(turn: Round) -> None:
    node = turn.group.primary
    await node.stop()
    turn.mark(f"{node.name} killed and started at once", node)
    turn.group.start(node)


async def pause(turn: Round) -> None:
    node = turn.group.primary
    node.send_signal(signal.SIGSTOP)
    await turn.hold(f"{node.name} paused", node)
    node.send_signal(signal.SIGCONT)


async def pause_replica(turn: Round) -> None:
    """For long enough that the primary gives up on it."""
    node = turn.any_replica()
    node.send_signal(signal.SIGSTOP)
    turn.mark(f"{node.name} paused")
    await asyncio.sleep(2)
    await turn.linger()
    node.send_signal(signal.SIGCONT)


async def isolate(turn: Round) -> None:
    await _cut_off_primary(turn, "from and to", inbound=True, outbound=True)


async def one_way(turn: Round) -> None:
    inbound = turn.random.random() < 0.5
    await _cut_off_primary(turn, "to" if inbound else "from", inbound, not inbound)


async def _cut_off_primary(turn: Round, direction: str, inbound: bool, outbound: bool) -> None:
    network, node = turn.group.network, turn.group.primary
    others = [site for site in network.sites if site is not node.site]
    await network.cut(
        [(other, node.site) for other in others if inbound]
        + [(node.site, other) for other in others if outbound]
    )
    await turn.hold(f"no packets {direction} {node.name} and its clients", node)
    await network.heal()


async def bridge(turn: Round) -> None:
    replicas = turn.random.sample(turn.group.replicas, len(turn.group.replicas))
    half = len(replicas) // 2
    middle, left, right = replicas[0], [turn.group.primary, *replicas[1:half]], replicas[half:]
    links = [(a.site, b.site) for a in left for b in right]
    await turn.group.network.cut(links + [(b, a) for a, b in links])
    await turn.hold(f"only {middle.name} reaches both halves")
    await turn.group.network.heal()


async def packet_loss(turn: Round) -> None:
    percent = turn.random.choice((2, 10, 30))
    await turn.group.network.lose(percent)
    await turn.hold(f"{percent}% of packets lost")
    await turn.group.network.heal()


async def delay(turn: Round) -> None:
    more = turn.random.choice(_LATENCIES)
    await turn.group.network.slow_down(more)
    await turn.hold(f"round trips between sites take {more} longer")
    await turn.group.network.slow_down(Latency())


async def busy_replica(turn: Round) -> None:
    """Half of the time the primary dies meanwhile, and the busy replica must not be in the way."""
    group, node, primary = turn.group, turn.any_replica(), turn.group.primary
    detail, lethal = f"{node.name} runs an endless read-only script", turn.random.random() < 0.5
    endless = "EVAL_RO", "while true do end", 0
    script = asyncio.create_task(ask(node.site, endless, timeout=group.patience))
    await asyncio.wait([script], timeout=0.5)
    if lethal:
        turn.episode.start = group.history.now()  # The failover is timed from here.
        await primary.stop()
    turn.mark(f"{detail}, {primary.name} killed" if lethal else detail, primary if lethal else None)
    await asyncio.wait([script], timeout=_BUSY_SECONDS)
    # A closed connection does not end a script, so only the answer to this tells that it is over.
    await group.insist(lambda: _kill_script(node))
    try:
        await script
    except TimeoutError as error:
        raise UnsettledError(f"{node.name} never answered a script that was killed") from error
    except (OSError, ReplyError):
        pass
    if lethal:
        await group.await_successor(primary, turn.plan.max_outage)
        await turn.linger()
        group.start(primary)
    turn.episode.end = group.history.now()


async def _kill_script(node: Node) -> None:
    try:
        await ask(node.site, ("SCRIPT", "KILL"), timeout=10)
    except ReplyError as error:
        if not str(error).startswith("NOTBUSY"):
            raise


async def wipe_disk(turn: Round) -> None:
    node = turn.any_member()
    await node.stop()
    await node.wipe()
    if turn.random.random() < 0.5:
        await turn.hold(f"{node.name} killed and wiped", node)
    else:
        turn.mark(f"{node.name} killed, wiped and started at once", node)
    turn.group.start(node)


async def change_ip(turn: Round) -> None:
    node = turn.any_member()
    await node.stop()
    await turn.group.network.renumber(node.site)
    await turn.hold(f"{node.name} killed and moved to {node.site.node_ip}", node)
    turn.group.start(node)


async def stall_disk(turn: Round) -> None:
    node = turn.any_member()
    node.shim.stall_disk(True)
    await _hold_bad_disk(turn, node, f"syncs hang on {node.name}")
    node.shim.stall_disk(False)


async def fill_disk(turn: Round) -> None:
    node = turn.any_member()
    await node.fill_disk()
    await _hold_bad_disk(turn, node, f"no space on {node.name}")
    await node.free_disk()


async def _hold_bad_disk(turn: Round, node: Node, detail: str) -> None:
    """A primary need not step down, as long as it keeps its promises, but gets the time to."""
    turn.mark(detail)
    if node is turn.group.primary:
        turn.episode.blow = OutageKind.DISK
        await turn.group.await_successor(node, _BAD_DISK_SECONDS)
    await turn.linger()


async def jump_clocks(turn: Round) -> None:
    async with _wrong_clocks(turn):
        await turn.hold("")


async def jump_clocks_and_isolate(turn: Round) -> None:
    """A lease that is measured on the wall clock would outlive the election here."""
    async with _wrong_clocks(turn):
        await isolate(turn)


@asynccontextmanager
async def _wrong_clocks(turn: Round) -> AsyncIterator[None]:
    turn.episode.skews_clocks = True
    jumps = {member: turn.random.choice(_CLOCK_JUMPS) for member in turn.group.members}
    for member, seconds in jumps.items():
        member.shim.shift_clock(seconds)
    yield
    for member in jumps:
        member.shim.shift_clock(0)
    clocks = ", ".join(f"{member.name} {seconds:+} s" for member, seconds in jumps.items())
    turn.episode.detail = f"clocks {clocks} {turn.episode.detail}".strip()


async def replace_member(turn: Round) -> None:
    group = turn.group
    spare = next(node for node in group.nodes if node not in group.members)
    turn.mark(f"{spare.name} joins")
    group.members.append(spare)
    group.start(spare)
    await group.insist(lambda: group.system.add_member(spare, group.primary))
    await group.settle()
    leaver = turn.any_replica()
    group.members.remove(leaver)
    await group.insist(lambda: group.system.remove_member(leaver, group.primary, group.members))
    await leaver.stop()
    await leaver.wipe()
    turn.episode.detail += f", {leaver.name} leaves"
    turn.episode.end = group.history.now()


async def change_access(turn: Round) -> None:
    """A primary that dies right after the replies must have passed the changes on."""
    node = turn.any_member()
    await turn.access.change(turn.group, node)
    await turn.group.primary.stop()
    detail = f"a password and a setting changed on {node.name}, {turn.group.primary.name} killed"
    await turn.hold(detail, turn.group.primary)
    turn.group.start(turn.group.primary)


async def hand_over(turn: Round) -> None:
    group, node = turn.group, turn.group.primary
    turn.episode.blow = OutageKind.HANDOVER
    turn.mark(f"{node.name} is asked to hand over")
    await group.insist(lambda: group.system.hand_over(group.primary))
    await group.await_successor(node, turn.plan.max_outage)


async def terminate(turn: Round) -> None:
    node = turn.group.primary
    turn.episode.blow = OutageKind.HANDOVER
    turn.mark(f"SIGTERM to {node.name}")
    await node.stop(signal.SIGTERM)
    await turn.group.await_successor(node, turn.plan.max_outage)
    turn.episode.end = turn.group.history.now()
    turn.group.start(node)
