"""Connections between the sites of the private network."""

import asyncio
import socket
import struct
from typing import Any, Self

from testbed.connections import AsyncConnection, Command
from testbed.resp import ReplyError

from .network import Site

DATA_PORT = 6379
SENTINEL_PORT = 26379
GROUP_NAME = "mymaster"

_OK = b"+OK\r\n"


class Connection(AsyncConnection):
    def __init__(self, site: Site, reader: asyncio.StreamReader, writer: asyncio.StreamWriter):
        super().__init__(reader, writer)
        self.site = site

    @classmethod
    async def open(cls, source: Site, target: Site, port: int, timeout: float) -> Self:
        """Connects a client at `source` to the node at `target`."""
        async with asyncio.timeout(timeout):
            reader, writer = await asyncio.open_connection(
                target.node_ip, port, local_addr=(source.client_ip, 0)
            )
        # Closing resets the connection, so that reconnecting often does not use up the ports.
        linger = struct.pack("ii", 1, 0)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        return cls(target, reader, writer)

    async def send_expecting_ok(self, requests: list[bytes], timeout: float) -> None:
        """Costs a fraction of `pipeline`. After any other reply, the connection is closed."""
        try:
            self._writer.write(b"".join(requests))
            async with asyncio.timeout(timeout):
                replies = await self._reader.readexactly(len(requests) * len(_OK))
            if replies != _OK * len(requests):
                first = replies.replace(_OK, b"").splitlines()[0]
                raise ReplyError(first[1:].decode(errors="replace"))
        except BaseException as error:
            self.close()
            if isinstance(error, EOFError):
                raise ConnectionResetError from error
            raise


async def ask(site: Site, command: Command, port: int = DATA_PORT, timeout: float = 2) -> Any:
    """Sends one command to a node from its own site, which no partition cuts off from it."""
    with await Connection.open(site, site, port, timeout) as connection:
        return await connection.call(command, timeout=timeout)
