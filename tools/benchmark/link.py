"""The few requests that set a round up and watch it."""

import socket
import time
from collections.abc import Callable, Iterable
from typing import Any

from testbed.connections import BlockingConnection
from testbed.resp import PLAIN, Decoding, ReplyError

_PATIENCE = 3600


class Link(BlockingConnection):
    """For requests in the inline form."""

    def __init__(self, port: int, decoding: Decoding = PLAIN) -> None:
        super().__init__(socket.create_connection(("127.0.0.1", port), _PATIENCE), decoding)
        self.address = f"127.0.0.1:{port}"

    def ask(self, request: str) -> Any:
        self.post([request])
        return self.read()

    def post(self, requests: Iterable[str]) -> None:
        self.send_raw("".join(f"{request}\r\n" for request in requests).encode())

    def must(self, request: str) -> Any:
        self.post([request])
        return self._answer_to(request)

    def call(self, *words: object) -> Any:
        """For what the inline form cannot hold."""
        self.send(*words)
        return self._answer_to(str(words[0]))

    def store(self, key: str, value: bytes) -> None:
        self.call("SET", key, value)

    def missing(self, keys: list[str]) -> list[str]:
        """Reads the keys, and gives those that have no value."""
        values = self.must(f"MGET {' '.join(keys)}")
        return [key for key, value in zip(keys, values, strict=True) if value is None]

    def keys(self) -> int:
        return int(self.must("DBSIZE"))

    def is_idle(self) -> bool:
        return "_in_progress:1" not in self.must("INFO persistence")

    def _answer_to(self, request: str) -> Any:
        try:
            reply = self.read()
        except ConnectionError as error:
            reply = error
        if isinstance(reply, ReplyError | ConnectionError):
            raise SystemExit(f"{request}: {reply}")
        return reply


def wait_for(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"waited in vain for {what}")
        time.sleep(0.005)
