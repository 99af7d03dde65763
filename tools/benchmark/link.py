"""The few requests that set a round up and watch it."""

import socket
import time
from collections.abc import Callable

_PATIENCE = 3600


class Link:
    """For requests in the inline form and whose reply is not an array."""

    def __init__(self, port: int) -> None:
        self.address = f"127.0.0.1:{port}"
        with socket.create_connection(("127.0.0.1", port), _PATIENCE) as connection:
            self.stream = connection.makefile("rwb")

    def __enter__(self) -> "Link":
        return self

    def __exit__(self, *_: object) -> None:
        self.stream.close()

    def send(self, request: str) -> str:
        self.stream.write(f"{request}\r\n".encode())
        self.stream.flush()
        line = self.stream.readline().decode().strip()
        return self.stream.read(int(line[1:]) + 2).decode().strip() if line[:1] == "$" else line

    def must(self, request: str) -> str:
        reply = self.send(request)
        if not reply or reply.startswith("-"):
            raise SystemExit(f"{request}: {reply or 'the connection closed'}")
        return reply

    def keys(self) -> int:
        return int(self.must("DBSIZE")[1:])

    def is_idle(self) -> bool:
        return "_in_progress:1" not in self.must("INFO persistence")


def wait_for(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"waited in vain for {what}")
        time.sleep(0.005)
