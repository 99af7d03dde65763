"""What taking a snapshot costs the clients, and how soon a restart has loaded one."""

import contextlib
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from benchmark.link import Link, wait_for
from benchmark.measure import OPERATIONS, Setup, fill, run_load, started
from benchmark.rows import Row
from benchmark.servers import Contender, Running, free_ports, launched, node_flags, takes_writes


def measure_snapshot(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """Snapshots follow one another. Memory gets a run of its own, as reading it slows a server."""
    with started(setup, row, contender) as server, Link(server.port) as link:

        def under_snapshots(watch: Callable[[], None]) -> dict[str, float]:
            with ThreadPoolExecutor() as pool:
                load = pool.submit(run_load, setup, server, row.load)
                while not load.done():
                    if link.is_idle():
                        link.must("BGSAVE")
                    watch()
                    time.sleep(0.02)
            wait_for(link.is_idle, "the last snapshot")
            return load.result()

        fill(setup, server, row.load)
        run_load(replace(setup, seconds=setup.settle_seconds), server, row.load)
        sizes = [_bytes_with_children(server)]
        report = under_snapshots(lambda: None)
        under_snapshots(lambda: sizes.append(_bytes_with_children(server)))
    return {
        "p99.9 µs": report["p999_us"],
        OPERATIONS: report["operations"] / report["seconds"],
        "extra memory %": 100 * (max(sizes) / sizes[0] - 1),
    }


def _bytes_with_children(server: Running) -> int:
    """A page that a fork still shares counts once."""
    (pid,) = server.pids
    total = 0
    for each in [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]:
        with contextlib.suppress(OSError):
            lines = Path(f"/proc/{each}/smaps_rollup").read_text().splitlines()
            total += sum(1024 * int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return total


def measure_restart(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """The snapshot is still in the page cache."""
    setup = replace(setup, keys=10 * setup.keys)
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory("", "bench-", setup.disk) as folder:
        flags = [*node_flags(contender, port, Path(folder), setup.server_cores), *row.flags]
        with launched(contender, flags, setup.server_cores) as server:
            server.wait_until(lambda: takes_writes(port))
            fill(setup, Running([server.process.pid], port), row.load)
            with Link(port) as link:
                link.must("SAVE")
        began = time.monotonic()
        with launched(contender, flags, setup.server_cores) as server:
            server.wait_until(lambda: takes_writes(port))
            seconds = time.monotonic() - began
            with Link(port) as link:
                if link.keys() != setup.keys:
                    raise SystemExit(f"{contender.name} lost keys in a restart")
    return {"keys/s": setup.keys / seconds, "ms in all": 1000 * seconds}
