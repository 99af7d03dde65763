"""The memory that clients cost: very many of them, huge values, and those that do not read."""

import contextlib
import resource
import time
from collections.abc import Iterator
from dataclasses import replace

from benchmark.link import Link
from benchmark.loads import GET, SET
from benchmark.measure import Setup, fill, run_load, started
from benchmark.rows import Row
from benchmark.servers import Contender, Running

# The peers, too, take this long to notice that a connection is idle.
IDLE_SECONDS = 4.0


def _rest(setup: Setup) -> None:
    time.sleep(IDLE_SECONDS * setup.settle_seconds)


@contextlib.contextmanager
def _links(server: Running, count: int) -> Iterator[list[Link]]:
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(Link(server.port)) for _ in range(count)]


def measure_connections(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """One connection for 100 keys. Each sends a PING, and later 100 KB of writes and reads."""
    count = setup.keys // 100
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    burst = 100 * [f"SET key {'v' * 1000}"] + 10 * ["GET key"]
    with started(setup, row, contender) as server:
        with Link(server.port) as link:
            link.must(f"CONFIG SET maxclients {count + 10}")
        empty = server.resident_bytes()
        with _links(server, count) as links:
            for link in links:
                link.must("PING")
            fresh = server.resident_bytes()
            for link in links:
                link.post(burst)
                for _ in burst:
                    link.read()
            _rest(setup)
            idle = server.resident_bytes()
        return {
            "bytes/connection, idle after the burst": (idle - empty) / count,
            "before it": (fresh - empty) / count,
            "at the peak": (server.peak_resident_bytes() - empty) / count,
        }


def measure_big_value(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """Growth of resident memory for a value of 100 bytes a key, which ten clients then read."""
    value = b"v" * (100 * setup.keys)
    with started(setup, row, contender) as server, _links(server, 10) as links:
        empty = server.resident_bytes()
        links[0].store("big", value)
        written = server.peak_resident_bytes()
        _rest(setup)
        stored = server.resident_bytes()
        server.forget_peak()
        for link in links:
            link.post(["GET big"])
        if any(len(link.read()) != len(value) for link in links):
            raise SystemExit(f"{contender.name} gave back another value")
        return {
            "peak MB while it is written": (written - empty) / 1e6,
            "at rest": (stored - empty) / 1e6,
            "while it is read": (server.peak_resident_bytes() - empty) / 1e6,
        }


def measure_slow_readers(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """Each asks for 40 bytes a key, in replies of 4 KB, and reads none. Others go on."""
    requests = setup.keys // 100 * ["GET page"]
    others = replace(setup, keys=1000)
    with started(setup, row, contender) as server, _links(server, setup.connections) as links:
        links[0].store("page", b"v" * 4000)
        fill(others, server, SET)
        empty = server.resident_bytes()
        for link in links:
            link.post(requests)
        run_load(others, server, GET)
        return {"KB/reader": (server.peak_resident_bytes() - empty) / len(links) / 1000}
