"""One application thread: it sends one request at a time and records what became of each."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random
from typing import Any

from .discovery import Discovery
from .history import History, Operation, Outcome
from .resp import Command, Connection, ReplyError

_TIMEOUT = 3.0
# Errors that promise that the command did not run. After any other, it may have.
_REFUSALS = ("READONLY", "LOADING", "MASTERDOWN", "NOREPLICAS", "MISCONF", "OOM", "EXECABORT")


class Client:
    def __init__(self, name: str, discovery: Discovery, history: History, random: Random) -> None:
        self.name = name
        self.site = discovery.site
        self.history = history
        self.random = random
        self._discovery = discovery
        self._connection: Connection | None = None
        self._serial = itertools.count()

    def unique_value(self) -> str:
        return f"{self.name}.{next(self._serial)}"

    async def connect(self) -> None:
        if self._connection is None or self._connection.closed:
            self._connection = await self._discovery.connect()

    async def call(self, *commands: Command) -> Any:
        """Never reconnects, so a WATCH and its EXEC share a connection."""
        assert self._connection is not None
        try:
            return await self._connection.call(*commands, timeout=_TIMEOUT)
        except ReplyError:
            self._connection.close()
            raise

    @contextmanager
    def record(self, kind: str, key: str, value: str | None = None) -> Iterator[Operation]:
        """Times the calls in the block as one operation. A failed call ends the block quietly."""
        assert self._connection is not None
        operation = Operation(kind, key, value, self.history.now())
        operation.node, operation.client = self._connection.site.name, self.name
        self.history.operations.append(operation)
        try:
            yield operation
            operation.outcome = Outcome.OK
        except ReplyError as error:
            self.history.errors[str(error)] += 1
            if str(error).startswith(_REFUSALS):
                operation.outcome = Outcome.REFUSED
        except OSError as error:
            self.history.errors[type(error).__name__] += 1
        finally:
            operation.end = self.history.now()
