"""Rows in which one client waits for each reply before it sends its next write."""

import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import median

from benchmark import loads
from benchmark.measure import Setup, measure_speed, run_load, started
from benchmark.rows import Row
from benchmark.servers import Contender

PING = loads.unpipelined(loads.one("PING", "+PONG"))
SECTOR_BYTES = 4096
SECTORS = 256


def measure_one_client(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    return measure_speed(replace(setup, connections=1), row, contender)


def commit_trials(
    setup: Setup, row: Row, contenders: list[Contender]
) -> dict[str, Callable[[], dict[str, float]]]:
    """The peers take no part, since they answer before a replica has the write."""
    alone = replace(setup, connections=1)
    for contender in contenders:
        if contender.name == "holdfast":
            return {
                contender.name: partial(_commit, alone, row, contender),
                "a sync and a round trip": partial(_yardstick, alone, row, contender),
            }
    return {}


def _commit(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    with started(setup, row, contender) as group:
        run_load(replace(setup, seconds=setup.settle_seconds), group, row.load)
        write_us = run_load(setup, group, row.load)["median_us"]
        return _figures(write_us, run_load(setup, group, PING)["median_us"])


def _yardstick(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    with started(setup, row, contender) as group:
        round_trip_us = run_load(setup, group, PING)["median_us"]
    return _figures(_sync_us(setup) + round_trip_us, round_trip_us)


def _figures(total_us: float, round_trip_us: float) -> dict[str, float]:
    return {"p50 µs": total_us, "of which the client's round trip": round_trip_us}


def _sync_us(setup: Setup) -> float:
    """The fastest kind, on the server's cores: of one sector that the file has already."""
    own_cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, setup.server_cores)
    sector = b"x" * SECTOR_BYTES
    times: list[float] = []
    with tempfile.TemporaryFile(dir=setup.disk, buffering=0) as file:
        for _ in range(SECTORS):
            file.write(sector)
        os.fsync(file.fileno())
        end = time.perf_counter() + setup.seconds
        while (start := time.perf_counter()) < end or not times:
            os.pwrite(file.fileno(), sector, len(times) % SECTORS * SECTOR_BYTES)
            os.fdatasync(file.fileno())
            times.append(time.perf_counter() - start)
    os.sched_setaffinity(0, own_cores)
    return 1e6 * median(times)
