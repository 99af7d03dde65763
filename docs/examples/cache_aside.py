#!/usr/bin/env python3
"""Provokes the four failures of a cache in front of SQLite, with GET/SET and with CACHE.*.

Needs redis-py and a running Holdfast. It uses keys that start with "example:", and deletes them.
"""

import argparse
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import redis  # type: ignore[import]

ROWS = 100
MINUTE_MS = 60_000


class Shop:
    """A table of prices with a cache in front. Any thread may call it."""

    def __init__(self, cache: Any) -> None:
        self.cache = cache
        self.prefix = f"example:{uuid.uuid4().hex}:"
        self.ttl_ms = MINUTE_MS
        self.queries = 0
        # Runs between a query and its caller's next step: what happens while a reader is slow.
        self.meanwhile: Callable[[int], None] = lambda item: None
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute("CREATE TABLE prices (item INTEGER PRIMARY KEY, price TEXT)")
        self._db.executemany("INSERT INTO prices VALUES (?, '10')", [(i,) for i in range(ROWS)])

    def key(self, item: int) -> str:
        return f"{self.prefix}{item}"

    def query(self, item: int) -> str | None:
        with self._lock:
            self.queries += 1
            row = self._db.execute("SELECT price FROM prices WHERE item = ?", (item,)).fetchone()
        self.meanwhile(item)
        return row[0] if row else None

    def update(self, item: int, price: str) -> None:
        with self._lock, self._db:
            self._db.execute("UPDATE prices SET price = ? WHERE item = ?", (price, item))
        self.cache.delete(self.key(item))

    def stale_entries(self) -> int:
        rows = self._db.execute("SELECT item, price FROM prices").fetchall()
        return sum(self.cache.get(self.key(item)) not in (None, price) for item, price in rows)

    def close(self) -> None:
        self.cache.delete(*(self.key(item) for item in range(2 * ROWS)))
        self._db.close()


Reader = Callable[[Shop, int], str | None]


def read_plainly(shop: Shop, item: int) -> str | None:
    price: str | None = shop.cache.get(shop.key(item))
    if price is None and (price := shop.query(item)) is not None:
        shop.cache.set(shop.key(item), price, px=shop.ttl_ms)
    return price


def read_with_lease(shop: Shop, item: int) -> str | None:
    send, key = shop.cache.execute_command, shop.key(item)
    price: str | None
    state, price, token = send("CACHE.GET", key, "WAIT", 10_000)
    if token is None:
        return shop.query(item) if state == "miss" else price
    price = shop.query(item)
    if price is None:
        send("CACHE.ABSENT", key, token, "PX", shop.ttl_ms)
    else:
        # So wide a jitter is for a short run. A tenth of the TTL is usual.
        send("CACHE.FILL", key, token, price, "PX", shop.ttl_ms, "JITTER", 10 * shop.ttl_ms)
    return price


def breakdown(shop: Shop, read: Reader) -> None:
    """50 readers want a hot key that has expired, and the query takes 300 ms."""
    readers = 50
    shop.meanwhile = lambda item: time.sleep(0.3)
    together = threading.Barrier(readers)

    def visit(_: int) -> str | None:
        together.wait()
        return read(shop, 0)

    with ThreadPoolExecutor(readers) as pool:
        assert set(pool.map(visit, range(readers))) == {"10"}


def penetration(shop: Shop, read: Reader) -> None:
    """200 reads ask for 5 rows that do not exist."""
    for number in range(200):
        assert read(shop, ROWS + number % 5) is None


def avalanche(shop: Shop, read: Reader) -> None:
    """100 keys were cached together, and each is read just after their TTL."""
    shop.ttl_ms = 500
    for item in range(ROWS):
        read(shop, item)
    time.sleep(0.51)
    shop.queries = 0
    for item in range(ROWS):
        read(shop, item)


def stale_write(shop: Shop, read: Reader) -> None:
    """20 rows are updated and invalidated while a slow reader holds their old value."""
    shop.meanwhile = lambda item: shop.update(item, "12")
    for item in range(20):
        read(shop, item)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?", default="redis://127.0.0.1:6379")
    cache = redis.Redis.from_url(parser.parse_args().url, decode_responses=True)
    for failure in (breakdown, penetration, avalanche, stale_write):
        print(f"{failure.__name__.replace('_', ' ')}: {failure.__doc__}")
        for name, read in (("GET/SET", read_plainly), ("CACHE.*", read_with_lease)):
            shop = Shop(cache)
            failure(shop, read)
            stale = shop.stale_entries()
            print(f"  {name}  database queries: {shop.queries:3}  stale entries: {stale:2}")
            shop.close()


if __name__ == "__main__":
    main()
