"""A cache that is full: how much memory it takes, and how well it chooses what to keep."""

import random
import time
from dataclasses import replace

from benchmark.link import Link, wait_for
from benchmark.loads import SET, Load, one
from benchmark.measure import Setup, fill, run_load, started
from benchmark.rows import Row
from benchmark.servers import Contender, Running
from benchmark.stalls import longest_wait

# Each leaves holes that are of no use to the next.
VALUE_SIZES = (64, 1000, 200, 4000, 20_000, 100, 600_000, 500, 100_000, 30)
LEAST_LIMIT = 4_000_000
READS_AT_ONCE = 100


def measure_churn(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """New values of each size in turn, as many bytes of each as the limit, which is 256 a key."""
    limit = max(256 * setup.keys, LEAST_LIMIT)
    [(request, reply)] = row.load.exchanges
    with started(setup, row, contender) as server, Link(server.port) as link:
        link.must(f"CONFIG SET maxmemory {limit}")
        link.ask("CONFIG SET activedefrag yes")  # For a peer that has it.
        link.ask("CONFIG SET lazyfree-lazy-eviction no")  # Or Valkey refuses writes meanwhile.

        def write() -> None:
            for size in VALUE_SIZES:
                writes = replace(setup, keys=limit // (size + 50), value_size=size, connections=8)
                load = one(request.replace("SIZE", str(size)), reply)
                pipeline = max(1, min(32, 65_536 // size))
                run_load(writes, server, replace(load, order="each", pipeline=pipeline))

        began = time.monotonic()
        wait = longest_wait(server.port, write)
        seconds = time.monotonic() - began
        peak, last = server.peak_resident_bytes(), server.resident_bytes()
        link.must("FLUSHALL")
        time.sleep(setup.seconds)
        return {
            "peak resident MB": peak / 1e6,
            "maxmemory MB": limit / 1e6,
            "MB at the end": last / 1e6,
            "MB after FLUSHALL": server.resident_bytes() / 1e6,
            "seconds": seconds,
            "longest wait, ms": wait,
        }


def measure_release(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """Ten times the keys are flushed. Of as many again, a random four in five expire together."""
    big = replace(setup, keys=10 * setup.keys)
    with started(setup, row, contender) as server, Link(server.port) as link:

        def flush() -> None:
            link.must("FLUSHALL ASYNC")
            _wait_until_settled(setup, server)

        def expire() -> None:
            time.sleep(max(deadline - time.time(), 0))
            wait_for(lambda: "expires=0" in link.must("INFO keyspace"), "the keys to expire")
            _wait_until_settled(setup, server)

        link.ask("CONFIG SET activedefrag yes")
        began = time.monotonic()
        fill(big, server, SET)
        fill_seconds = time.monotonic() - began
        full = server.resident_bytes()
        flush_wait = longest_wait(server.port, flush)
        flushed = server.resident_bytes()

        deadline = time.time() + 1.5 * fill_seconds + setup.settle_seconds
        expiring = one(f"SET key:{{0}} {{0=}} PXAT {1000 * deadline:.0f}", "+OK")
        fill(big, server, Load(4 * expiring.exchanges + SET.exchanges))
        expiry_wait = longest_wait(server.port, expire)
        return {
            "resident MB after expiry": server.resident_bytes() / 1e6,
            "when full": full / 1e6,
            "after the flush": flushed / 1e6,
            "longest wait in the flush, ms": flush_wait,
            "in the expiry": expiry_wait,
        }


def _wait_until_settled(setup: Setup, server: Running) -> None:
    """Until the server has been all but idle for a while."""

    def is_idle() -> bool:
        before = server.cpu_seconds()
        time.sleep(setup.seconds)
        return server.cpu_seconds() - before < 0.1

    wait_for(is_idle, "the server to finish freeing")


def measure_misses(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """A client reads and fills what it misses. About a tenth of the keys fit.

    Every server gets the same trace, in which a key's share is inverse to its rank, and at the same
    pace, since recency is measured by the clock. The first half only warms the cache.
    """
    limit = max(setup.keys * (setup.value_size + 50) // 10, LEAST_LIMIT)
    draws = random.Random(1)
    steps = 4 * setup.keys // READS_AT_ONCE
    value = "v" * setup.value_size
    misses = 0
    with started(setup, row, contender) as server, Link(server.port) as link:
        link.must(f"CONFIG SET maxmemory {limit}")
        began = time.monotonic()
        for step in range(steps):
            time.sleep(max(began + 10 * setup.seconds * step / steps - time.monotonic(), 0))
            keys = [f"key:{int(setup.keys ** draws.random()):010}" for _ in range(READS_AT_ONCE)]
            if missing := link.missing(keys):
                link.must("MSET " + " ".join(f"{key} {value}" for key in missing))
            misses += len(missing) if step >= steps // 2 else 0
        return {
            "misses in 1,000 reads": 1000 * misses / (READS_AT_ONCE * (steps - steps // 2)),
            "keys kept": link.keys(),
        }
