"""A small RESP2 client. Each failure of the connection, a timeout included, is an OSError."""

import asyncio
import socket
import struct
from collections.abc import Sequence
from typing import Any, Self

from .network import Site

DATA_PORT = 6379
SENTINEL_PORT = 26379
GROUP_NAME = "mymaster"

Command = Sequence[str | int]


class ReplyError(Exception):
    """The server answered with an error."""


def _encode(command: Command) -> bytes:
    words = [str(word).encode() for word in command]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


class Connection:
    def __init__(self, site: Site, reader: asyncio.StreamReader, writer: asyncio.StreamWriter):
        self.site = site
        self._reader = reader
        self._writer = writer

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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def closed(self) -> bool:
        return self._writer.is_closing() or self._reader.at_eof()

    def close(self) -> None:
        self._writer.transport.abort()

    async def call(self, *commands: Command, timeout: float) -> Any:
        """Sends the commands as one pipeline. Returns the last reply or raises the first error."""
        replies = await self.pipeline(commands, timeout)
        for reply in replies:
            if isinstance(reply, ReplyError):
                raise reply
        return replies[-1]

    async def pipeline(self, commands: Sequence[Command], timeout: float) -> list[Any]:
        """Returns every reply, errors included."""
        if self.closed:
            raise ConnectionResetError("connection closed")
        try:
            self._writer.write(b"".join(map(_encode, commands)))
            async with asyncio.timeout(timeout):
                return [await self.receive() for _ in commands]
        except BaseException:
            self.close()
            raise

    async def receive(self) -> Any:
        try:
            line = await self._reader.readuntil(b"\r\n")
            kind, text = line[:1], line[1:-2].decode(errors="replace")
            match kind:
                case b"+":
                    return text
                case b"-":
                    return ReplyError(text)
                case b":":
                    return int(text)
                case b"$" | b"*" if text == "-1":
                    return None
                case b"$":
                    bulk = await self._reader.readexactly(int(text) + 2)
                    return bulk[:-2].decode(errors="replace")
                case b"*":
                    return [await self.receive() for _ in range(int(text))]
        except asyncio.IncompleteReadError as error:
            raise ConnectionResetError("connection closed") from error
        raise ConnectionError(f"not a RESP2 reply: {line[:40]!r}")


async def ask(site: Site, command: Command, port: int = DATA_PORT, timeout: float = 2) -> Any:
    """Sends one command to a node from its own site, which no partition cuts off from it."""
    with await Connection.open(site, site, port, timeout) as connection:
        return await connection.call(command, timeout=timeout)


def parse_info(text: str) -> dict[str, str]:
    return dict(line.split(":", 1) for line in text.splitlines() if ":" in line)
