"""What is measured. Every row starts each server afresh and fills it first."""

from dataclasses import dataclass

IN_MEMORY = ("--appendonly", "no", "--save", "")
DURABLE = ("--appendonly", "yes", "--appendfsync", "always", "--save", "")
EVERY_SECOND = ("--appendonly", "yes", "--appendfsync", "everysec", "--save", "")


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    flags: tuple[str, ...]
    load: str | None  # For holdfast-load; None measures memory instead.
    pipeline: int = 32
    nodes: int = 1  # For the lock rows.


ROWS = (
    Row("get", "GET, pipeline 32, no persistence", IN_MEMORY, "get"),
    Row("set", "SET, pipeline 32, no persistence", IN_MEMORY, "set"),
    Row("get-1", "GET, no pipeline, no persistence", IN_MEMORY, "get", pipeline=1),
    Row("durable-set", "SET, pipeline 32, synced before the reply", DURABLE, "set"),
    Row("durable-set-1", "SET, no pipeline, synced before the reply", DURABLE, "set", pipeline=1),
    Row("memory", "Resident memory, no persistence", IN_MEMORY, None),
)

# These take minutes on Redis, and so run only when named. See moves.py.
MOVE_ROWS = (
    Row("move", "Moving a third of the slots, synced every second", EVERY_SECOND, "move"),
    Row("durable-move", "Moving a third of the slots, synced before the reply", DURABLE, "move"),
)

# These need etcd, and so run only when named. See locks.py.
LOCK_ROWS = (
    Row("lock", "One contended lock, 1 node, synced before the reply", DURABLE, "lock"),
    Row("lock-3", "One contended lock, 3 nodes, synced on 2", DURABLE, "lock", nodes=3),
)
