"""One round of a row on fresh servers. It gives figures by column title, the main one first."""

import json
import subprocess
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from benchmark.link import Link
from benchmark.loads import LOCK_SCRIPT, Load
from benchmark.rows import Row
from benchmark.servers import Contender, Running, pinned, running

# Above this share of its core, the generator may be what limits a round.
SATURATED = 0.9
# Time for a server to finish growing its table, before memory is read or the clock starts.
SETTLE_SECONDS = 1.0

OPERATIONS = "ops/s"
GENERATOR = "generator CPU %"


@dataclass(frozen=True)
class Setup:
    build: Path
    disk: Path
    server_cores: list[int]
    load_cores: list[int]
    keys: int
    value_size: int
    connections: int
    seconds: float

    @property
    def load_core(self) -> int:
        """For a generator that has one thread."""
        return self.load_cores[-1]

    @property
    def settle_seconds(self) -> float:
        return min(SETTLE_SECONDS, self.seconds)


def started(setup: Setup, row: Row, contender: Contender) -> AbstractContextManager[Running]:
    flags = row.flags + (row.holdfast_flags if contender.name == "holdfast" else ())
    return running(contender, flags, setup.server_cores, setup.disk, row.nodes)


def measure_speed(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    with started(setup, row, contender) as server:
        with Link(server.port) as link:
            link.must(f'SCRIPT LOAD "{LOCK_SCRIPT}"')
        fill(setup, server, row.fill or row.load)
        run_load(replace(setup, seconds=setup.settle_seconds), server, row.load)
        cpu_before = server.cpu_seconds()
        report = run_load(setup, server, row.load)
        cpu = max(server.cpu_seconds() - cpu_before, 0.01)
    return {
        OPERATIONS: report["operations"] / report["seconds"],
        "ops per server CPU-second": report["operations"] / cpu,
        "p50 µs": report["median_us"],
        "p99 µs": report["p99_us"],
        "server CPU %": 100 * cpu / report["seconds"],
        GENERATOR: 100 * report["cpu_seconds"] / report["seconds"],
    }


def measure_memory(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    with started(setup, row, contender) as server, Link(server.port) as link:
        empty = server.resident_bytes()
        fill(replace(setup, keys=setup.keys * row.elements), server, row.load)
        time.sleep(setup.settle_seconds)
        full, keys = server.resident_bytes(), link.keys()
    return {"bytes/key": (full - empty) / keys, "bytes/key with the empty process": full / keys}


def measure_idle(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """Of the member that takes most."""
    seconds = 3 * setup.seconds
    with started(setup, row, contender) as group:
        members = [Running([pid], group.port) for pid in group.pids]
        time.sleep(setup.settle_seconds)
        before = [member.cpu_seconds() for member in members]
        time.sleep(seconds)
        used = [member.cpu_seconds() - cpu for member, cpu in zip(members, before, strict=True)]
        return {
            "resident MB": max(member.resident_bytes() for member in members) / 1e6,
            "% of a core": 100 * max(used) / seconds,
        }


def is_saturated(figures: dict[str, float]) -> bool:
    return figures.get(GENERATOR, 0) > 100 * SATURATED


def fill(setup: Setup, server: Running, load: Load) -> None:
    run_load(setup, server, replace(load, order="each", pipeline=32))


def run_load(setup: Setup, server: Running, load: Load) -> dict[str, float]:
    options = {
        "port": server.port,
        "order": load.order,
        "closing": load.closing,
        "items": setup.keys,
        "value-size": setup.value_size,
        "connections": setup.connections,
        "pipeline": load.pipeline,
        "seconds": setup.seconds,
        "threads": len(setup.load_cores),
    }
    command = [*pinned(setup.load_cores), str(setup.build / "holdfast-load")]
    command += [f"--{name}={value}" for name, value in options.items() if value is not None]
    for request, reply in load.exchanges:
        command += [f"--request={request}", *([f"--reply={reply}"] if reply else [])]
    result = subprocess.run([*command, *load.flags], capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(f"holdfast-load: {result.stderr.strip()}")
    return dict(json.loads(result.stdout))
