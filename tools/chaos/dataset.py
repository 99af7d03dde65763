"""Reads all of a node's data, and compares the copies of several nodes."""

from collections.abc import Mapping

from testbed.connections import Command
from testbed.resp import ReplyError

from .connection import DATA_PORT, Connection
from .history import Violation
from .network import Site

Dataset = dict[str, str | list[str]]

_TIMEOUT = 30
_READERS: dict[str, Command] = {
    "list": ("LRANGE", 0, -1),
    "hash": ("HGETALL",),
    "set": ("SMEMBERS",),
    "zset": ("ZRANGE", 0, -1, "WITHSCORES"),
    "stream": ("XRANGE", "-", "+"),
    "MBbloom--": ("BF.INFO",),
    "none": ("EXISTS",),  # It has just expired.
}


async def read_dataset(site: Site, in_cluster: bool, pattern: str = "*") -> Dataset:
    """A value that is neither a string nor a list is given as a text that describes it."""
    data: Dataset = {}
    with await Connection.open(site, site, DATA_PORT, _TIMEOUT) as connection:
        if in_cluster:
            await connection.call(("READONLY",), timeout=_TIMEOUT)
        cursor = "0"
        while True:
            scan = "SCAN", cursor, "MATCH", pattern, "COUNT", 10_000
            cursor, keys = await connection.call(scan, timeout=_TIMEOUT)
            strings = await connection.pipeline([("GET", key) for key in keys], _TIMEOUT)
            for key, string in zip(keys, strings, strict=True):
                if isinstance(string, ReplyError):
                    data[key] = await _read_collection(connection, key)
                elif string is not None:
                    data[key] = string
            if cursor == "0":
                return data


async def _read_collection(connection: Connection, key: str) -> str | list[str]:
    kind = await connection.call(("TYPE", key), timeout=_TIMEOUT)
    name, *arguments = _READERS[kind]
    reply = await connection.call((name, key, *arguments), timeout=_TIMEOUT)
    if kind == "list":
        return list(reply)
    if kind == "hash":
        reply = list(zip(reply[::2], reply[1::2], strict=True))
    return repr(sorted(reply) if kind in ("hash", "set") else reply)


def check_copies(copies: Mapping[str, Dataset], primary: str, now: float) -> list[Violation]:
    expected = copies[primary]
    return [
        Violation(
            now,
            f"{key} is {copy.get(key)!r:.60} on {node}, "
            f"but {expected.get(key)!r:.60} on the primary, {primary}",
        )
        for node, copy in copies.items()
        for key in sorted(copy.keys() | expected.keys())
        if copy.get(key) != expected.get(key)
    ]
