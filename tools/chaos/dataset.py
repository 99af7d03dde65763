"""Reads all of a node's data, and compares the copies of several nodes."""

from collections.abc import Mapping

from .history import Violation
from .network import Site
from .resp import DATA_PORT, Connection, ReplyError

Dataset = dict[str, str | list[str]]

_TIMEOUT = 30


async def read_dataset(site: Site, in_cluster: bool) -> Dataset:
    """The workloads use strings and lists only; a key of another type is an error."""
    data: Dataset = {}
    with await Connection.open(site, site, DATA_PORT, _TIMEOUT) as connection:
        if in_cluster:
            await connection.call(("READONLY",), timeout=_TIMEOUT)
        cursor = "0"
        while True:
            cursor, keys = await connection.call(("SCAN", cursor, "COUNT", 1000), timeout=_TIMEOUT)
            strings = await connection.pipeline([("GET", key) for key in keys], _TIMEOUT)
            for key, string in zip(keys, strings, strict=True):
                if isinstance(string, ReplyError):
                    data[key] = await connection.call(("LRANGE", key, 0, -1), timeout=_TIMEOUT)
                elif string is not None:
                    data[key] = string
            if cursor == "0":
                return data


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
