"""How long a bystander's read waits, at worst, while the server does something big."""

import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from benchmark.link import Link, wait_for
from benchmark.loads import SET, one, unpipelined
from benchmark.measure import Setup, fill, run_load, started
from benchmark.rows import Row
from benchmark.servers import Contender, Running, free_ports, launched, node_flags, takes_writes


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


def measure_shrink_stall(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """Four times the keys are saved, and loaded with a `maxmemory` of a quarter of their size."""
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory("", "bench-", setup.disk) as folder:
        flags = [*node_flags(contender, port, Path(folder), setup.server_cores), *row.flags]
        flags += row.holdfast_flags if contender.name == "holdfast" else ()
        with launched(contender, flags, setup.server_cores) as server:
            server.wait_until(lambda: takes_writes(port))
            fill(replace(setup, keys=4 * setup.keys), Running([server.process.pid], port), SET)
            with Link(port) as link:
                link.must("SAVE")
                limit = _used(link) // 4
        with launched(contender, [*flags, "--maxmemory", str(limit)], setup.server_cores) as server:
            server.wait_until(lambda: takes_writes(port))
            return _wait_in_eviction(port, b"v", limit)


def measure_huge_stall(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """A cache is full of three times the keys, and gets one value of about a third of its size."""
    with started(setup, row, contender) as server:
        fill(replace(setup, keys=3 * setup.keys), server, SET)
        with Link(server.port) as link:
            limit = _used(link)
            link.must(f"CONFIG SET maxmemory {limit}")
        return _wait_in_eviction(server.port, b"v" * (100 * setup.keys), limit)


def _used(link: Link) -> int:
    return int(link.must("INFO memory").partition("used_memory:")[2].split()[0])


def _wait_in_eviction(port: int, value: bytes, limit: int) -> dict[str, float]:
    """From a SET until the data fits again. A peer counts its clients' buffers too."""
    # Made beforehand, since copying it would hold up the thread that measures.
    request = b"*3\r\n$3\r\nSET\r\n$3\r\nnew\r\n$%d\r\n%b\r\n" % (len(value), value)

    def write() -> None:
        link.send_raw(request)
        link.read()
        wait_for(lambda: _used(link) <= limit + 1_000_000, "the keys to be evicted")

    with Link(port) as link:
        began = time.monotonic()
        wait = longest_wait(port, write)
        return {"worst ms": wait, "seconds of eviction": time.monotonic() - began}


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
