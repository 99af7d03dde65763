"""Compares Holdfast with Redis and Valkey. Tables go to standard output, progress to error."""

import argparse
import os
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmark.clients import measure_big_value, measure_connections, measure_slow_readers
from benchmark.growth import measure_growth
from benchmark.jobs import measure_jobs
from benchmark.limits import measure_churn, measure_misses, measure_release
from benchmark.locks import measure_locks, takes_part
from benchmark.measure import Setup, is_saturated, measure_idle, measure_memory, measure_speed
from benchmark.moves import METHODS, measure_move
from benchmark.one_client import commit_trials, measure_one_client
from benchmark.report import table
from benchmark.rows import ROWS, SLOW_ROWS, Row
from benchmark.scaling import IN_PROCESS
from benchmark.servers import Contender, find_contender
from benchmark.snapshots import measure_restart, measure_snapshot
from benchmark.stalls import (
    measure_huge_stall,
    measure_key_stall,
    measure_shrink_stall,
    measure_stall,
)
from benchmark.suite import ratios
from benchmark.suite.run import MODES, run_suite
from benchmark.suite.workloads import WORKLOADS

SERVERS = ("holdfast", "redis", "valkey", "etcd")
BUILD = Path(os.environ.get("HOLDFAST_BUILD_DIR", Path(__file__).resolve().parents[2] / "build"))
MOST_CONNECTIONS = 9000  # The servers take 10,000 clients.
MEASURES = {
    "speed": measure_speed,
    "memory": measure_memory,
    "idle": measure_idle,
    "snapshot": measure_snapshot,
    "restart": measure_restart,
    "growth": measure_growth,
    "stall": measure_stall,
    "key-stall": measure_key_stall,
    "shrink-stall": measure_shrink_stall,
    "huge-stall": measure_huge_stall,
    "connections": measure_connections,
    "big-value": measure_big_value,
    "slow-readers": measure_slow_readers,
    "churn": measure_churn,
    "release": measure_release,
    "misses": measure_misses,
    "jobs": measure_jobs,
    "one-client": measure_one_client,
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/bench",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    names = [row.name for row in ROWS]
    choices = names + [row.name for row in SLOW_ROWS]
    add("--rows", nargs="+", choices=choices, default=names, metavar="ROW", help="what to measure")
    add("--workloads", metavar="REGEX", help="run these of the suite, and no rows")
    add("--modes", nargs="+", choices=MODES, default=list(MODES), metavar="MODE", help="of those")
    add("--ratios", type=argparse.FileType("w"), metavar="FILE", help="to save their results in")
    add("--servers", nargs="+", choices=SERVERS, default=SERVERS, metavar="NAME", help="on what")
    add("--rounds", type=positive, default=5, help="for each row and server")
    add("--seconds", type=float, default=3, help="of each round")
    add("--threads", type=positive, default=1, help="server cores; --io-threads for the peers")
    add("--keys", type=positive, default=1_000_000, help="of 14 bytes, chosen uniformly")
    add("--value-size", type=positive, default=64, help="bytes")
    add("--connections", type=positive, default=50, help="for each server core")
    add("--disk", type=Path, default=BUILD, help="a folder on the disk that durable rows write to")
    options = parser.parse_args()
    if options.threads >= len(os.sched_getaffinity(0)):
        parser.error(f"it takes {options.threads + 1} cores to keep the load off the server's")
    if options.keys % 10 != 0:
        parser.error("--keys must be a multiple of 10, the size of a collection")
    if not options.disk.is_dir():
        parser.error(f"{options.disk} is not a folder")
    return options


def cores_beside(taken: list[int], free: list[int]) -> list[int]:
    """The free ones, but for hyperthreads of the taken ones if that leaves any."""

    def siblings(core: int) -> str:
        listing = Path(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list")
        return listing.read_text() if listing.exists() else str(core)

    shared = set(map(siblings, taken))
    return [core for core in free if siblings(core) not in shared] or free


def trials(
    setup: Setup, row: Row, contenders: list[Contender]
) -> dict[str, Callable[[], dict[str, float]]]:
    """What measures one round of each line of the row's table."""
    if row.kind in IN_PROCESS:
        return IN_PROCESS[row.kind](setup, row)
    if row.kind == "commit":
        return commit_trials(setup, row, contenders)
    if row.kind == "lock":
        lockers = [each for each in contenders if takes_part(row, each)]
        return {each.name: partial(measure_locks, setup, row, each) for each in lockers}
    contenders = [each for each in contenders if each.name != "etcd"]
    if row.kind != "move":
        return {each.name: partial(MEASURES[row.kind], setup, row, each) for each in contenders}
    return {
        method.name: partial(measure_move, setup, row, contender, method)
        for contender in contenders
        for method in METHODS
        if method.suits(contender)
    }


def run_row(setup: Setup, row: Row, contenders: list[Contender], count: int) -> str:
    lines = list(trials(setup, row, contenders).items())
    if not lines:
        raise SystemExit(f"none of these servers takes part in the row {row.name}")
    rounds: dict[str, list[dict[str, float]]] = {name: [] for name, _ in lines}
    for number in range(count):
        # Taking turns, in an order that rotates, spreads the machine's drift over all servers.
        first = number % len(lines)
        for name, trial in lines[first:] + lines[:first]:
            figures = trial()
            rounds[name].append(figures)
            unit, value = next(iter(figures.items()))
            flag = " (generator saturated)" if is_saturated(figures) else ""
            progress = f"{row.name} {number + 1}/{count} {name}"
            print(f"{progress}: {value:,.0f} {unit}{flag}", file=sys.stderr)
    return table(row, rounds)


def run_workloads(setup: Setup, contenders: list[Contender], options: argparse.Namespace) -> None:
    workloads = [each for each in WORKLOADS if re.search(options.workloads, each.name)]
    if not workloads:
        raise SystemExit("no workload has such a name")
    caches = [each for each in contenders if each.name != "etcd"]
    results = run_suite(setup, caches, workloads, options.modes, options.rounds)
    if options.ratios:
        with options.ratios:
            ratios.write(results, options.ratios)
    print(f"\n{ratios.summary(results)}", end="")


def main() -> None:
    options = parse_options()
    found = {name: find_contender(name, BUILD) for name in options.servers}
    contenders = [contender for contender in found.values() if contender]
    if not contenders:
        raise SystemExit("none of these servers is installed")
    cores = sorted(os.sched_getaffinity(0))
    setup = Setup(
        build=BUILD.resolve(),
        disk=options.disk.resolve(),
        server_cores=cores[: options.threads],
        load_cores=cores_beside(cores[: options.threads], cores[options.threads :]),
        keys=options.keys,
        value_size=options.value_size,
        connections=min(options.connections * options.threads, MOST_CONNECTIONS),
        seconds=options.seconds,
    )
    os.sched_setaffinity(0, setup.load_cores)
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(", ".join(f"{n} {c.version() if c else 'is not installed'}" for n, c in found.items()))
    print(f"{model[0] if model else os.uname().machine}, Linux {os.uname().release}")
    print(f"Server on cores {setup.server_cores}, load on cores {setup.load_cores}")
    print(f"{setup.keys:,} keys, {setup.value_size}-byte values, {setup.connections} connections")
    print(f"Medians of {options.rounds} rounds of {setup.seconds:g} s", flush=True)
    if options.workloads:
        run_workloads(setup, contenders, options)
        return
    for row in ROWS + SLOW_ROWS:
        if row.name in options.rows:
            print(run_row(setup, row, contenders, options.rounds), end="", flush=True)


main()
