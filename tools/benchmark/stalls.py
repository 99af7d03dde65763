"""How long a bystander's read waits, at worst, while the server does something big."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from benchmark.link import Link, wait_for
from benchmark.loads import BIG_HSET, SET, one, unpipelined
from benchmark.measure import Setup, fill, run_load, started
from benchmark.rows import Row
from benchmark.servers import Contender


def measure_stall(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """The table and the hash have five times the keys. The load is light, so as not to queue."""
    big = replace(setup, keys=5 * setup.keys, connections=1)
    with started(setup, row, contender) as server, Link(server.port) as link:

        def expire() -> None:
            time.sleep(max(deadline - time.time(), 0))
            wait_for(lambda: "db0:" not in link.must("INFO keyspace"), "the keys to expire")

        def write_during_snapshot() -> None:
            link.must("BGSAVE")
            while not link.is_idle():
                run_load(replace(big, seconds=0.2), server, unpipelined(BIG_HSET))

        def delete() -> None:
            link.must("DEL big")
            time.sleep(setup.seconds)

        waits = {"table grows": _longest_wait(server.port, lambda: fill(big, server, SET))}
        link.must("FLUSHALL SYNC")
        deadline = time.time() + setup.seconds + setup.keys / 300_000
        fill(setup, server, one(f"SET key:{{0}} {{0=}} PXAT {1000 * deadline:.0f}", "+OK"))
        waits["keys expire together"] = _longest_wait(server.port, expire)
        fill(big, server, BIG_HSET)
        waits["hash written in a snapshot"] = _longest_wait(server.port, write_during_snapshot)
        waits["hash deleted"] = _longest_wait(server.port, delete)
    return {"worst ms": max(waits.values()), **waits}


def _longest_wait(port: int, action: Callable[[], None]) -> float:
    done = threading.Event()

    def probe() -> float:
        longest = 0.0
        with Link(port) as link:
            while not done.wait(0.001):
                began = time.monotonic()
                link.must("EXISTS bystander")
                longest = max(longest, time.monotonic() - began)
        return 1000 * longest

    with ThreadPoolExecutor() as pool:
        longest = pool.submit(probe)
        try:
            action()
        finally:
            done.set()
        return longest.result()
