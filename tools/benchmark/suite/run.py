"""Runs workloads on all servers in turn, and gives Holdfast's ratios to the faster peer."""

import itertools
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from statistics import median

from benchmark.measure import Setup
from benchmark.rows import DURABLE, IN_MEMORY
from benchmark.servers import Contender
from benchmark.suite.host import Host, hosted
from benchmark.suite.ratios import SHARDS, Ratios, column
from benchmark.suite.workloads import Workload

# Whether it has a pipeline, and the servers' flags.
MODES = {
    "pipelined": (True, IN_MEMORY),
    "unpipelined": (False, IN_MEMORY),
    "pipelined-synced": (True, DURABLE),
    "unpipelined-synced": (False, DURABLE),
}
# Fresh servers after so many, so that their logs stay short.
_AT_ONCE = 25


def _runs(workloads: Sequence[Workload]) -> Iterator[list[Workload]]:
    for _, group in itertools.groupby(workloads, lambda workload: workload.server):
        while run := list(itertools.islice(group, _AT_ONCE)):
            yield run


def _rates(hosts: dict[str, Host], workload: Workload, mode: str, rounds: int) -> dict[str, float]:
    rates: dict[str, list[float]] = {}
    for _, (name, host) in itertools.product(range(rounds), hosts.items()):
        if (rate := host.rate(workload, MODES[mode][0])) is not None:
            rates.setdefault(name, []).append(rate)
    return {name: median(own) for name, own in rates.items()}


def run_suite(
    setup: Setup,
    contenders: list[Contender],
    workloads: Sequence[Workload],
    modes: Sequence[str],
    rounds: int,
) -> Ratios:
    ratios: Ratios = {}
    for mode, run in itertools.product(modes, list(_runs(workloads))):
        ours: dict[str, tuple[str, ...]] = {
            column(mode, shards): ("--threads", str(shards)) for shards in SHARDS
        }
        with ExitStack() as stack:
            hosts = {
                name: stack.enter_context(hosted(setup, each, MODES[mode][1] + own, run[0].server))
                for each in contenders
                for name, own in (ours if each.name == "holdfast" else {each.name: ()}).items()
            }
            for workload in run:
                rates = _rates(hosts, workload, mode, rounds)
                if "holdfast" in (each.name for each in contenders) and ours.keys() - rates.keys():
                    raise SystemExit(f"{workload.name}: Holdfast lacks a command")
                shown = ", ".join(f"{name} {rate:,.0f}" for name, rate in rates.items())
                print(f"{workload.name}: {shown}", file=sys.stderr)
                if best := max((rates[name] for name in rates.keys() - ours), default=0):
                    own_ratios = {name: rates[name] / best for name in ours if name in rates}
                    ratios.setdefault(workload.name, {}).update(own_ratios)
    return ratios
