"""How long a bystander's read waits, at worst, while the server does something big."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from benchmark.link import Link, wait_for
from benchmark.loads import SET, one, unpipelined
from benchmark.measure import Setup, fill, run_load, started
from benchmark.rows import Row
from benchmark.servers import Contender, Running


def measure_stall(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """The table grows to five times the keys. The load is light, so as not to queue."""
    big = replace(setup, keys=5 * setup.keys, connections=1)
    with started(setup, row, contender) as server, Link(server.port) as link:

        def expire() -> None:
            time.sleep(max(deadline - time.time(), 0))
            wait_for(lambda: "db0:" not in link.must("INFO keyspace"), "the keys to expire")

        waits = {"table grows": longest_wait(server.port, lambda: fill(big, server, SET))}
        waits["it is flushed"] = _wait_behind(setup, server, "FLUSHALL ASYNC")
        deadline = time.time() + setup.settle_seconds + setup.keys / 300_000
        fill(setup, server, one(f"SET key:{{0}} {{0=}} PXAT {1000 * deadline:.0f}", "+OK"))
        waits["keys expire together"] = longest_wait(server.port, expire)
    return {"worst ms": max(waits.values()), **waits}


def measure_key_stall(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """One key has five times as many elements as there are keys in other rows."""
    big = replace(setup, keys=5 * setup.keys)
    with started(setup, row, contender) as server, Link(server.port) as link:

        def write_during_snapshot() -> None:
            link.must("BGSAVE")
            while not link.is_idle():
                run_load(replace(big, seconds=0.2, connections=1), server, unpipelined(row.load))

        fill(big, server, row.load)
        waits = {"written in a snapshot": longest_wait(server.port, write_during_snapshot)}
        waits["deleted"] = _wait_behind(setup, server, "DEL big")
    return {"worst ms": max(waits.values()), **waits}


def _wait_behind(setup: Setup, server: Running, request: str) -> float:
    def send() -> None:
        with Link(server.port) as link:
            link.must(request)
        time.sleep(setup.seconds)

    return longest_wait(server.port, send)


def longest_wait(port: int, action: Callable[[], None]) -> float:
    """In milliseconds, of a read that another client sends about once a millisecond."""
    done = threading.Event()

    def probe() -> float:
        longest = 0.0
        while not done.wait(0.001):
            began = time.monotonic()
            link.must("EXISTS bystander")
            longest = max(longest, time.monotonic() - began)
        return 1000 * longest

    with Link(port) as link, ThreadPoolExecutor() as pool:
        longest = pool.submit(probe)
        try:
            action()
        finally:
            done.set()
        return longest.result()
