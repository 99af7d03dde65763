"""The faults that are aimed at a slot move. Each does its damage, holds it, and repairs it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from .. import faults, storm
from ..faults import Round
from ..group import Group

# The round's own group is the move's source. The other one is its target.
MoveFault = Callable[[Round, Group], Awaitable[None]]


def _at_source(fault: faults.Fault) -> MoveFault:
    return lambda turn, _target: fault(turn)


def _at_target(fault: faults.Fault) -> MoveFault:
    return lambda turn, target: fault(replace(turn, group=target))


async def _kill_both(turn: Round, target: Group) -> None:
    await asyncio.gather(
        faults.kill_primary(turn), faults.kill_primary(replace(turn, group=target))
    )
    turn.episode.detail = "both primaries killed"


async def _split(turn: Round, target: Group) -> None:
    """Both groups keep their primaries and their clients."""
    out = [(a, b) for a in turn.group.member_sites() for b in target.member_sites()]
    back = [(b, a) for a, b in out]
    links, direction = turn.random.choice([(out + back, "from or to"), (out, "to"), (back, "from")])
    await target.network.cut(links)
    await turn.hold(f"the source exchanges no packets {direction} the target")
    await target.network.heal()


def _either_side(*each: faults.Fault) -> tuple[MoveFault, ...]:
    return tuple(side(fault) for fault in each for side in (_at_source, _at_target))


KILLS = (*_either_side(faults.kill_primary, faults.kill_all), _kill_both)
PARTITIONS = (*_either_side(faults.isolate, faults.one_way), _split, _split)
OTHERS = (
    *_either_side(faults.quick_restart, faults.pause, faults.hand_over, faults.wipe_disk),
    *_either_side(faults.busy_replica, storm.second_fault),
    _at_source(faults.delay),  # It slows the whole network.
)
