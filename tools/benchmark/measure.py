"""One round: one row on one fresh server."""

import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from benchmark.rows import Row
from benchmark.servers import Contender, Running, pinned, running

# Above this share of its core, the generator may be what limits a round.
SATURATED = 0.9
# Time for a server to finish growing its table, before memory is read or the clock starts.
SETTLE_SECONDS = 1.0

OPERATIONS = "ops/s"
BYTES = "bytes/key"
GENERATOR = "generator CPU %"


@dataclass(frozen=True)
class Setup:
    build: Path
    disk: Path
    server_cores: list[int]
    load_core: int
    keys: int
    value_size: int
    connections: int
    seconds: float


def measure(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """The round's figures by their column's title, the main one first."""
    with running(contender, row.flags, setup.server_cores, setup.disk) as server:
        empty = server.resident_bytes()
        run_load(setup, server, "fill", 32, setup.seconds)
        settle = min(SETTLE_SECONDS, setup.seconds)
        if row.load is None:
            time.sleep(settle)
            full = server.resident_bytes()
            return {
                BYTES: (full - empty) / setup.keys,
                "bytes/key with the empty process": full / setup.keys,
            }
        run_load(setup, server, row.load, row.pipeline, settle)
        cpu_before = server.cpu_seconds()
        report = run_load(setup, server, row.load, row.pipeline, setup.seconds)
        cpu = max(server.cpu_seconds() - cpu_before, 0.01)
    return {
        OPERATIONS: report["operations"] / report["seconds"],
        "ops per server CPU-second": report["operations"] / cpu,
        "p50 µs": report["median_us"],
        "p99 µs": report["p99_us"],
        "server CPU %": 100 * cpu / report["seconds"],
        GENERATOR: 100 * report["cpu_seconds"] / report["seconds"],
    }


def is_saturated(figures: dict[str, float]) -> bool:
    return figures.get(GENERATOR, 0) > 100 * SATURATED


def run_load(
    setup: Setup, server: Running, kind: str, pipeline: int, seconds: float
) -> dict[str, float]:
    options = {
        "port": server.port,
        "load": kind,
        "keys": setup.keys,
        "value-size": setup.value_size,
        "connections": setup.connections,
        "pipeline": pipeline,
        "seconds": seconds,
    }
    command = [*pinned([setup.load_core]), str(setup.build / "holdfast-load")]
    command += [f"--{name}={value}" for name, value in options.items()]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(f"holdfast-load: {result.stderr.strip()}")
    return dict(json.loads(result.stdout))
