"""What a workload consists of."""

from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass

from testbed.connections import Command

from ..client import Client
from ..dataset import Dataset
from ..group import Group
from ..history import History, Violation
from ..node import Node
from ..promises import Promise

# Judges the history, and the primary's data after the last fault has been repaired.
Check = Callable[[History, Dataset], list[Violation]]


@dataclass(frozen=True)
class Workload:
    # One turn of one connected client.
    step: Callable[[Client], Awaitable[None]]
    checks: Mapping[Promise, Check]
    # Runs on the primary, and reaches the replicas, before the first step.
    setup: tuple[Command, ...] = ()
    # An endless loop beside each node, which outlasts the clients.
    listen: Callable[[Group, Node], Coroutine[None, None, None]] | None = None
    # Whether those loops have had all that the clients sent.
    heard_all: Callable[[History], bool] = lambda _history: True
    # A line for the report, which says how much the checks had to go by.
    fact: Callable[[History, Dataset], str] | None = None
