"""Times how long a member takes, after a repair, to show a write that was sent since."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from testbed.resp import ReplyError, parse_info

from ..connection import ask
from ..group import Group
from ..history import Episode, Violation
from ..machine import MachineLoad
from ..node import Node
from .traffic import PROGRESS

DEPOSED_LIMIT = 0.5
# These leave the primary's process and disk alone, so it has no reason to load anything.
_DEPOSING = ("pause", "isolate", "one-way", "clock-isolate", "handover")
_POLL_INTERVAL = 0.05


@dataclass
class Recovery:
    fault: str
    node: str
    start: float  # The repair.
    useful: float = math.inf
    # For a deposed primary that kept running: when it first named a successor that took writes.
    deposed: float | None = None


async def time_recoveries(group: Group, episode: Episode) -> list[Recovery]:
    recoveries = {
        node: Recovery(episode.fault, node.name, episode.repaired) for node in group.members
    }

    async def follow(node: Node, own: Recovery) -> None:
        may_be_deposed = episode.fault in _DEPOSING and node.name == episode.primary
        while True:
            with suppress(OSError, ReplyError):
                # Its time does not run until some member shows that there is a write to see.
                written = any(each.useful < math.inf for each in recoveries.values())
                running = written and own.deposed is not None
                if may_be_deposed and not running and await _names_successor(group, node):
                    own.deposed = group.history.now()
                if float(await ask(node.site, ("GET", PROGRESS)) or 0) >= own.start:
                    own.useful = group.history.now()
                    return
            await asyncio.sleep(_POLL_INTERVAL)

    with suppress(TimeoutError):
        async with asyncio.timeout(group.patience):
            await asyncio.gather(*(follow(node, own) for node, own in recoveries.items()))
    return list(recoveries.values())


async def _names_successor(group: Group, node: Node) -> bool:
    info = parse_info(await ask(node.site, ("INFO", "replication")))
    return group.network.site_of(info.get("master_host", "")) not in (None, node.site)


def check(
    recoveries: Sequence[Recovery], machine: MachineLoad, limit: float, deposed_limit: float
) -> Iterator[Violation]:
    for each in recoveries:
        if each.useful == math.inf:
            yield Violation(each.start, f"{each.node} showed no new write after {each.fault}")
            continue
        spans = [(each.start, limit, f"the repair of {each.fault}")]
        if each.deposed is not None:
            spans.append((each.deposed, deposed_limit, f"naming its successor in {each.fault}"))
        for start, seconds, event in spans:
            took, allowed = each.useful - start, machine.stretch(seconds, start, each.useful)
            if took > allowed:
                message = f"{each.node} was useful {took:.2f} s after {event}"
                yield Violation(start, f"{message}; the machine's load allowed {allowed:.2f} s")
