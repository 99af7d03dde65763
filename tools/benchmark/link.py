"""The few requests that set a round up and watch it."""

import socket
import time
from collections.abc import Callable, Iterable

_PATIENCE = 3600
_NULL = "$-1"


class Link:
    """For requests in the inline form. An array is read as its header, and then each element."""

    def __init__(self, port: int) -> None:
        self.address = f"127.0.0.1:{port}"
        with socket.create_connection(("127.0.0.1", port), _PATIENCE) as connection:
            self.stream = connection.makefile("rwb")

    def __enter__(self) -> "Link":
        return self

    def __exit__(self, *_: object) -> None:
        self.stream.close()

    def send(self, request: str) -> str:
        self.post([request])
        return self.read()

    def post(self, requests: Iterable[str]) -> None:
        self.stream.write("".join(f"{request}\r\n" for request in requests).encode())
        self.stream.flush()

    def read(self) -> str:
        line = self.stream.readline().decode().strip()
        if line[:1] != "$" or line == _NULL:
            return line
        return self.stream.read(int(line[1:]) + 2).decode().strip()

    def must(self, request: str) -> str:
        reply = self.send(request)
        if not reply or reply.startswith("-"):
            raise SystemExit(f"{request}: {reply or 'the connection closed'}")
        return reply

    def store(self, key: str, value: bytes) -> None:
        """For a value that is too long for the inline form."""
        header = f"*3\r\n$3\r\nSET\r\n${len(key)}\r\n{key}\r\n${len(value)}\r\n"
        self.stream.writelines([header.encode(), value])
        self.must("")

    def missing(self, keys: list[str]) -> list[str]:
        """Reads the keys, and gives those that have no value."""
        self.must(f"MGET {' '.join(keys)}")
        return [key for key in keys if self.read() == _NULL]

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
