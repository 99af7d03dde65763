"""One application thread: it sends one request at a time and records what became of each."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from random import Random
from typing import Any

from testbed.connections import Command
from testbed.resp import ReplyError

from .connection import DATA_PORT, Connection
from .discovery import Discovery
from .group import Group
from .history import Operation, Outcome
from .network import Site

TIMEOUT = 3.0
# For a node that may well be cut off.
BRIEF = 0.5
# Errors that promise that the command did not run. After any other, it may have.
_REFUSALS = (
    *("READONLY", "LOADING", "MASTERDOWN", "NOREPLICAS", "MISCONF", "OOM", "EXECABORT"),
    *("MOVED", "CLUSTERDOWN", "TRYAGAIN", "BUSY"),
)


class Client(ABC):
    before_replica_read: tuple[Command, ...] = ()

    def __init__(self, name: str, site: Site, groups: Sequence[Group], random: Random) -> None:
        self.name = name
        self.site = site
        self.history = groups[0].history
        self.groups = groups
        self.random = random
        self.node = ""  # Where its last request went.
        self._serial = itertools.count()
        self._readers: dict[str, Connection] = {}

    def unique_value(self) -> str:
        return f"{self.name}.{next(self._serial)}"

    @abstractmethod
    async def connect(self) -> None:
        """Comes before each operation that may follow a failed one."""

    @abstractmethod
    async def call(self, *commands: Command) -> Any:
        """A WATCH and its EXEC share a connection."""

    async def read_locally(self, command: Command) -> Any:
        """From the node of its own site, which may be a replica."""
        return await self.read_on(self.site, command)

    async def read_on(self, site: Site, command: Command) -> Any:
        """From any node, over a connection that is kept for such reads."""
        if not self.has_reader(site):
            self._readers[site.name] = await Connection.open(self.site, site, DATA_PORT, BRIEF)
        reader = self._readers[site.name]
        return await reader.call(*self.before_replica_read, command, timeout=BRIEF)

    def has_reader(self, site: Site) -> bool:
        return site.name in self._readers and not self._readers[site.name].closed

    def peers(self) -> list[Site]:
        """The other members of the group to which its last request went."""
        group = self.groups[self.history.groups.get(self.node, 0)]
        return [site for site in group.member_sites() if site.name != self.node]

    def most_followers(self) -> int:
        """How many nodes could be following one primary, with any that joins or leaves."""
        return max(
            sum(node in group.members or bool(node.pids) for node in group.nodes) - 1
            for group in self.groups
        )

    @contextmanager
    def record(self, kind: str, key: str, value: str | None = None) -> Iterator[Operation]:
        """Times the calls in the block as one operation. A failed call ends the block quietly."""
        operation = Operation(kind, key, value, self.history.now(), client=self.name)
        self.history.operations.append(operation)
        try:
            yield operation
            operation.outcome = Outcome.OK
        except ReplyError as error:
            self.history.errors["MOVED" if str(error).startswith("MOVED") else str(error)] += 1
            if str(error).startswith(_REFUSALS):
                operation.outcome = Outcome.REFUSED
        except OSError as error:
            self.history.errors[type(error).__name__] += 1
        finally:
            operation.end = self.history.now()
            operation.node = operation.node or self.node


class SentinelClient(Client):
    def __init__(self, name: str, discovery: Discovery, group: Group, random: Random) -> None:
        super().__init__(name, discovery.site, [group], random)
        self._discovery = discovery
        self._connection: Connection | None = None

    async def connect(self) -> None:
        if self._connection is None or self._connection.closed:
            self._connection = await self._discovery.connect()
            self.node = self._connection.site.name

    def disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()

    async def call(self, *commands: Command) -> Any:
        assert self._connection is not None
        try:
            return await self._connection.call(*commands, timeout=TIMEOUT)
        except ReplyError:
            self._connection.close()
            raise
