"""What differs between the kinds of server under test."""

from typing import Protocol

from ..node import Node


class System(Protocol):
    title: str
    # Of maxmemory, for a key of cache/traffic.py, rounded up.
    bytes_per_cache_key: int
    # The default of that option, with little data.
    max_recovery: int

    def commands(self, node: Node, members: list[Node], primary: Node) -> list[list[str]]:
        """The processes to start on a node. `primary` is the last one known, or the first node."""

    async def is_ready(self, node: Node, members: list[Node], info: dict[str, str]) -> bool:
        """Whether a linked node could take part in a failover, given its INFO replication."""

    async def hand_over(self, primary: Node) -> None: ...

    async def add_member(self, node: Node, primary: Node) -> None:
        """The node has been started."""

    async def remove_member(self, node: Node, primary: Node, remaining: list[Node]) -> None:
        """The node is still running. It is stopped and wiped afterwards."""
