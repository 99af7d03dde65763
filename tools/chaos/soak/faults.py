"""The soak's faults. They end only the last member's process, and wipe no disk."""

import signal

from .. import faults
from ..faults import Fault, Round


async def _kill_last(turn: Round) -> None:
    await faults.kill(turn, turn.group.members[-1])


async def _terminate_last(turn: Round) -> None:
    node = turn.group.members[-1]
    await node.stop(signal.SIGTERM)
    await turn.hold(f"SIGTERM to {node.name}")
    turn.group.start(node)


DECK: tuple[tuple[str, Fault], ...] = (
    ("kill", _kill_last),
    ("terminate", _terminate_last),
    ("pause", faults.pause),
    ("isolate", faults.isolate),
    ("one-way", faults.one_way),
    ("bridge", faults.bridge),
    ("packet-loss", faults.packet_loss),
    ("stalled-disk", faults.stall_disk),
    ("full-disk", faults.fill_disk),
    ("clock-jump", faults.jump_clocks),
    ("handover", faults.hand_over),
)
