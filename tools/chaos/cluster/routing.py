"""Clients that route by slot, as Cluster clients do."""

import binascii
import itertools
import re
from collections.abc import Iterable, Sequence
from random import Random
from typing import Any

from testbed.connections import Command
from testbed.resp import ReplyError

from ..client import BRIEF, TIMEOUT, Client
from ..connection import DATA_PORT, Connection
from ..group import Group
from ..network import Network, Site

SLOTS = 16384


def slot_of(key: str) -> int:
    tag = re.match(r"[^{]*\{([^}]+)\}", key)
    return binascii.crc_hqx((tag[1] if tag else key).encode(), 0) % SLOTS


class Routes:
    """The slot map of all clients of one site. It learns only from failures."""

    def __init__(self, site: Site, network: Network) -> None:
        self.site = site
        self.owners: dict[int, Site] = {}  # Of the slots that the clients have used.
        self._network = network
        self._ranges: list[Any] = []
        self._informants = itertools.cycle(sorted(network.sites, key=lambda s: s is not site))

    async def owner(self, slot: int) -> Site:
        if slot not in self.owners:
            if not self._ranges:
                informant = next(self._informants)
                with await Connection.open(self.site, informant, DATA_PORT, BRIEF) as connection:
                    self._ranges = await connection.call(("CLUSTER", "SLOTS"), timeout=BRIEF)
            for first, last, (host, *_), *_ in self._ranges:
                if first <= slot <= last:
                    self._learn(slot, host)
        if slot not in self.owners:
            raise ReplyError("CLUSTERDOWN the map names no owner")
        return self.owners[slot]

    def failed(self, slot: int, error: Exception) -> None:
        if str(error).startswith("MOVED "):
            self._learn(slot, str(error).split()[2].rpartition(":")[0])
        else:
            self.owners.pop(slot, None)
            self._ranges = []

    def _learn(self, slot: int, host: str) -> None:
        site = self._network.site_of(host)
        assert site is not None, f"a node named the unknown host {host!r}"
        self.owners[slot] = site


class ClusterClient(Client):
    """A redirect ends an operation, as refused. The next one goes to the new owner."""

    before_replica_read = (("READONLY",),)

    def __init__(self, name: str, routes: Routes, groups: Sequence[Group], random: Random) -> None:
        super().__init__(name, routes.site, groups, random)
        self._routes = routes
        self._connections: dict[str, Connection] = {}
        self._watching: Connection | None = None
        self._slot = 0

    def primaries(self) -> list[Site]:
        """Each group's, as of before the current fault."""
        return [group.primary.site for group in self.groups]

    async def connect(self) -> None:
        """Each call connects to its own key's owner."""

    async def call(self, *commands: Command) -> Any:
        self._slot = next((slot_of(str(c[1])) for c in commands if len(c) > 1), self._slot)
        connection, self._watching = self._watching, None
        try:
            connection = connection or await self._link(await self._routes.owner(self._slot))
            self.node = connection.site.name
            reply = await connection.call(*commands, timeout=TIMEOUT)
        except (OSError, ReplyError) as error:
            self._routes.failed(self._slot, error)
            if connection and _watches(commands):
                connection.close()
            raise
        self._watching = connection if _watches(commands) else None
        return reply

    async def call_node(self, site: Site, command: Command) -> Any:
        """Whatever the map says."""
        self.node = site.name
        return await (await self._link(site)).call(command, timeout=BRIEF)

    async def _link(self, site: Site) -> Connection:
        connection = self._connections.get(site.name)
        if connection is None or connection.closed:
            connection = await Connection.open(self.site, site, DATA_PORT, BRIEF)
            self._connections[site.name] = connection
        return connection


def _watches(commands: Iterable[Command]) -> bool:
    return any(command[0] in ("WATCH", "LOCK.GUARD") for command in commands)
