"""Holdfast against itself, under a load in its own process that leaves every core to the node."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from benchmark.loads import GET, Load, one
from benchmark.measure import OPERATIONS, Setup
from benchmark.rows import Row
from benchmark.servers import pinned

Trials = dict[str, Callable[[], dict[str, float]]]

_DISTANCE = "ns between cores"
# So few that they stay in the processor's cache, and only the crossing costs anything.
_CROSSING_KEYS = 1000
# A shorter batch takes idle shards instead of going to their threads.
_CROSSING_GETS = replace(GET, pipeline=80)
_CROSSINGS = {
    "take: 1 GET on any shard": (replace(GET, pipeline=1), "spread"),
    "scatter: 80 GETs on another shard": (_CROSSING_GETS, "next"),
    "scatter: 80 GETs on all shards": (_CROSSING_GETS, "spread"),
    "loan: 16 RENAMENXs on all shards": (
        replace(one("RENAMENX key:{0} key:{1}", ":0"), pipeline=16),
        "spread",
    ),
}


@dataclass(frozen=True)
class _Meters:
    operations: int
    seconds: float
    cpu_seconds: float
    log_cpu_seconds: float
    core_distance_ns: float

    def ns_each(self, seconds: float) -> float:
        return 1e9 * seconds / max(self.operations, 1)


def _cores(setup: Setup) -> list[int]:
    return setup.server_cores + setup.load_cores


def _connections(setup: Setup, shards: int) -> int:
    """As many for each shard as the other rows have for each server core."""
    return min(shards * setup.connections // len(setup.server_cores), 10_000)


def _run(setup: Setup, row: Row, shards: int, keys: str, connections: int) -> _Meters:
    ((request, reply),) = row.load.exchanges
    options = {
        "request": request,
        "reply": reply,
        "keys": keys,
        "items": setup.keys,
        "value-size": setup.value_size,
        "connections": connections,
        "pipeline": row.load.pipeline,
        "seconds": setup.seconds,
    }
    command = [*pinned(_cores(setup)), str(setup.build / "holdfast-shard-load")]
    command += [f"--{name}={value}" for name, value in options.items()]
    with tempfile.TemporaryDirectory("", "bench-", setup.disk) as folder:
        command += ["--", "--dir", folder, "--threads", str(shards), *row.flags]
        result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(f"holdfast-shard-load: {(result.stdout + result.stderr).strip()}")
    return _Meters(**json.loads(result.stdout.splitlines()[-1]))


def _measure_shards(setup: Setup, row: Row, shards: int, keys: str) -> dict[str, float]:
    meters = _run(setup, row, shards, keys, _connections(setup, shards))
    return {
        OPERATIONS: meters.operations / meters.seconds,
        "CPU ns per op": meters.ns_each(meters.cpu_seconds),
        "cores used": meters.cpu_seconds / meters.seconds,
        _DISTANCE: meters.core_distance_ns,
    }


def _shard_trials(setup: Setup, row: Row) -> Trials:
    """Up to 8 shards on any machine, and up to one for each core on a bigger one."""
    cores = min(len(_cores(setup)), 256)
    counts = {2**power for power in range(1, 9) if 2**power <= max(cores, 8)} | {cores}
    return {"1 shard": partial(_measure_shards, setup, row, 1, "local")} | {
        f"{shards} shards, {keys} keys": partial(_measure_shards, setup, row, shards, keys)
        for keys in ("local", "spread")
        for shards in sorted(counts)
    }


def _hot_key_trials(setup: Setup, row: Row) -> Trials:
    return {
        f"threads: {shards}": partial(_measure_shards, setup, row, shards, "spread")
        for shards in (1, len(_cores(setup)))
    }


def _measure_crossing(setup: Setup, row: Row, load: Load, keys: str) -> dict[str, float]:
    """What a batch costs beyond the same batch on its own thread's shard."""
    setup, row = replace(setup, keys=_CROSSING_KEYS), replace(row, load=load)
    shards = max(len(setup.server_cores), 2)

    def batch_ns(placement: str) -> tuple[float, float, float]:
        busy = _run(setup, row, shards, placement, _connections(setup, shards))
        alone = _run(setup, row, shards, placement, 1)
        return (
            load.pipeline * busy.ns_each(busy.cpu_seconds),
            load.pipeline * alone.ns_each(alone.seconds),
            busy.core_distance_ns,
        )

    (local_cpu, local_wait, _), (cpu, wait, distance) = batch_ns("local"), batch_ns(keys)
    return {
        "more CPU ns, busy": cpu - local_cpu,
        "more ns of waiting, idle": wait - local_wait,
        "CPU ns if local": local_cpu,
        _DISTANCE: distance,
    }


def _crossing_trials(setup: Setup, row: Row) -> Trials:
    return {name: partial(_measure_crossing, setup, row, *way) for name, way in _CROSSINGS.items()}


def _measure_log(setup: Setup, row: Row) -> dict[str, float]:
    shards = len(setup.server_cores)
    meters = _run(setup, row, shards, "local", _connections(setup, 10 * shards))
    return {
        OPERATIONS: meters.operations / meters.seconds,
        "MB/s of values": meters.operations * setup.value_size / meters.seconds / 1e6,
        "log thread's CPU ns per op": meters.ns_each(meters.log_cpu_seconds),
        "log thread's CPU %": 100 * meters.log_cpu_seconds / meters.seconds,
        "other threads' CPU ns per op": meters.ns_each(meters.cpu_seconds - meters.log_cpu_seconds),
    }


def _log_trials(setup: Setup, row: Row) -> Trials:
    """With values 16 times as long, one shard gives the log as many bytes as many shards would."""
    long = replace(setup, value_size=16 * setup.value_size, keys=max(setup.keys // 16, 1))
    return {
        f"{each.value_size}-byte values": partial(_measure_log, each, row) for each in (setup, long)
    }


IN_PROCESS: dict[str, Callable[[Setup, Row], Trials]] = {
    "shards": _shard_trials,
    "hot-key": _hot_key_trials,
    "crossings": _crossing_trials,
    "log": _log_trials,
}
