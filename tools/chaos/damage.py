"""Damage to the stored files of one member."""

import asyncio
import os
import signal
from pathlib import Path
from random import Random

from .faults import Round
from .node import Node

# A running node records how far its log has reached within this time.
_RECORDED_WITHIN = 1


async def damage_disk(turn: Round) -> None:
    if turn.random.random() < 0.5:
        await _damage_beside_stale_members(turn)
        return
    node = turn.any_member()
    await node.stop()
    harm = await asyncio.to_thread(_damage, node, turn.random)
    await turn.hold(f"{node.name} killed, {harm}", node)
    turn.group.start(node)


async def _damage_beside_stale_members(turn: Round) -> None:
    """The damaged member and those that missed the last writes are a majority for a while."""
    group, random = turn.group, turn.random
    stale = random.sample(group.replicas, len(group.members) // 2)
    whole = [member for member in group.members if member not in stale]
    victim = whole.pop(random.randrange(len(whole)))
    await asyncio.gather(*(node.stop() for node in stale))
    await asyncio.sleep(random.uniform(1, 2))
    await asyncio.gather(*(node.stop() for node in whole))
    await asyncio.sleep(_RECORDED_WITHIN)
    await victim.stop(random.choice((signal.SIGKILL, signal.SIGTERM)))
    harm = await asyncio.to_thread(_damage, victim, random)
    for node in (victim, *stale):
        group.start(node)
    turn.mark(f"{victim.name} stopped, {harm}, and started beside the stale members alone")
    await asyncio.sleep(1)
    await turn.linger()
    for node in whole:
        group.start(node)


def _damage(node: Node, random: Random) -> str:
    """Mostly to the end of the log, which is the hardest to tell from a crash."""
    logs = sorted(node.data.glob("holdfast-data/log/*.log"))
    if not logs:
        return "with no log to damage"
    others = [*logs, *node.data.glob("holdfast-data/reach.*")]
    for pattern in "*.sst", "MANIFEST-*":
        others += sorted(node.data.glob(f"holdfast-data/snapshots/{pattern}"))
    path = logs[-1] if random.random() < 0.7 else random.choice(others)
    node.may_refuse_to_start = True
    return f"{path.name} {_harm(path, random)}"


def _harm(path: Path, random: Random) -> str:
    used = len(path.read_bytes().rstrip(b"\0"))
    at = int(random.random() * used)
    kind = random.choice(("cut", "cut", "zeroed", "garbled", "deleted"))
    if kind == "deleted":
        path.unlink()
        return kind
    if kind == "cut":
        os.truncate(path, at)
    else:
        with path.open("r+b") as file:
            file.seek(at)
            file.write(bytes(used - at) if kind == "zeroed" else random.randbytes(64))
    return f"{kind} at byte {at} of {used}"
