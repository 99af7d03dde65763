"""Writes a key and then publishes. A subscriber on each node listens, and reads the key there.

A message is a client's unique value, whose number rises. The key is a sorted set with the highest
number of each client, so a write that arrives late takes nothing back.
"""

import asyncio
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from testbed.resp import ReplyError, parse_info

from ..client import Client
from ..connection import DATA_PORT, Connection
from ..dataset import Dataset
from ..group import Group, role_in
from ..history import History, Operation, Outcome, Subscription, Violation
from ..node import Node

_KEY, _CHANNEL = "announced", "announcements"
_TIMEOUT = 2
_RETRY_DELAY = 0.1


async def step(client: Client) -> None:
    message = client.unique_value()
    with client.record("publish", client.name, message):
        write = "ZADD", _KEY, "GT", _number(message), client.name
        await client.call(write, ("PUBLISH", _CHANNEL, message))


def _number(message: str) -> int:
    return int(message.rpartition(".")[2])


def _publisher(message: str) -> str:
    return message.rpartition(".")[0]


async def listen(group: Group, node: Node) -> None:
    """From the node's own site, so that no partition hides from it that it was closed."""
    while True:
        if node in group.members and group.hears_all_messages:
            with (
                suppress(OSError, ReplyError),
                await Connection.open(node.site, node.site, DATA_PORT, _TIMEOUT) as channel,
                await Connection.open(node.site, node.site, DATA_PORT, _TIMEOUT) as reader,
            ):
                await _subscribe(group.history, channel, reader)
        await asyncio.sleep(_RETRY_DELAY)


async def _subscribe(history: History, channel: Connection, reader: Connection) -> None:
    # A node that has yet to join its primary cannot have been sent what is published.
    info = parse_info(await channel.call(("INFO", "replication"), timeout=_TIMEOUT))
    if role_in(info) not in ("primary", "replica"):
        return
    await channel.call(("SUBSCRIBE", _CHANNEL), timeout=_TIMEOUT)
    subscription = Subscription(channel.site.name, history.now())
    history.subscriptions.append(subscription)
    reading: asyncio.Task[None] | None = None
    try:
        while True:
            [(_, _, message)] = await channel.receive(1)
            subscription.messages.append(message)
            # Listening never waits for a read, and so some messages get none.
            if reading is None or reading.done():
                reading = asyncio.create_task(_read(history, subscription, reader, message))
    except OSError:
        subscription.closed = history.now()


async def _read(history: History, own: Subscription, reader: Connection, message: str) -> None:
    """Outside a cluster, Redis answers READONLY with an error that does no harm."""
    commands = [("READONLY",), ("ZSCORE", _KEY, _publisher(message))]
    with suppress(OSError):
        _, score = await reader.pipeline(commands, timeout=3600)
        if not isinstance(score, ReplyError):
            own.reads += 1
            if score is None or float(score) < _number(message):
                own.early.append((history.now(), message))


def _published(history: History) -> list[Operation]:
    """A message of any other outcome may have gone out or not, with its write or without."""
    return [each for each in history.of_kind("publish") if each.outcome is Outcome.OK]


def check_writes(history: History, _final: Dataset) -> list[Violation]:
    """Just after a slot has moved, its former group may rightly show the key as it last was."""
    origins = {each.value: history.groups.get(each.node) for each in _published(history)}
    return [
        Violation(time, f"{own.node} delivered {message}, and then lacked the write before it")
        for own in history.subscriptions
        for time, message in own.early
        if message in origins and origins[message] == history.groups.get(own.node)
    ]


def _streams(history: History) -> list[list[Operation]]:
    """Messages have an order if one client sent them through one group."""
    streams: dict[tuple[str, int | None], list[Operation]] = {}
    for each in _published(history):
        streams.setdefault((each.key, history.groups.get(each.node)), []).append(each)
    return list(streams.values())


def check_gaps(history: History, _final: Dataset) -> list[Violation]:
    streams = _streams(history)
    return [found for own in history.subscriptions for found in _gaps(own, streams)]


def _gaps(own: Subscription, streams: list[list[Operation]]) -> Iterator[Violation]:
    who = f"the subscriber on {own.node}"
    places: dict[str | None, int] = {}
    for place, message in enumerate(own.messages):
        if places.setdefault(message, place) != place:
            yield Violation(own.start, f"{who} got {message} twice")
    for stream in streams:
        first, last = (bisect_right(stream, at, key=_start) for at in (own.start, own.closed))
        due = stream[first:last]
        while due and not own.open and due[-1].value not in places:
            due.pop()
        for earlier, later in pairwise(each for each in due if each.value in places):
            if places[later.value] < places[earlier.value]:
                yield Violation(later.end, f"{who} got {later.value} before {earlier.value}")
        for before, each in zip([None, *due], due, strict=False):
            if each.value not in places and (before is None or before.value in places):
                gap = f"from {each.value} on, which {each.node} acknowledged"
                yield Violation(each.end, f"{who} stayed connected, and missed messages {gap}")


def _start(operation: Operation) -> float:
    return operation.start


def heard_all(history: History) -> bool:
    lasts = [stream[-1] for stream in _streams(history)]
    return all(
        last.start <= own.start or last.value in own.messages
        for own in history.subscriptions
        if own.open
        for last in lasts
    )


def fact(history: History, _final: Dataset) -> str:
    all_of = history.subscriptions
    return (
        f"subscribers: {sum(len(own.messages) for own in all_of)} messages heard, "
        f"{sum(own.reads for own in all_of)} followed by a read; "
        f"connections closed: {sum(not own.open for own in all_of)}"
    )
