"""Measures what stock Sentinel clients see of a killed primary and of a handover."""

import argparse
import contextlib
import itertools
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from clients.redis_sentinels import WatchedRedis
from clients.sentinel_writers import LIBRARIES, Writer, writer_command
from harness import Client, Group, Server, wait_until

SERVERS = ("holdfast", "redis")
FAULTS = ("kill", "handover")


@dataclass(frozen=True)
class Outage:
    seconds: float
    errors: int
    lost: int


def longest_gap(times, since):
    """Between two acknowledgements, of which the later came after `since`."""
    return max(later - earlier for earlier, later in itertools.pairwise(times) if later > since)


def deploy(server, options, folder, cleanup):
    """Three nodes, and the port of the Sentinel that goes with each."""
    numbers = itertools.count()

    def make_server(*flags, kind=Server):
        made = kind(folder / str(next(numbers)), *flags)
        cleanup.callback(made.close)
        return made

    if server == "redis":
        group = WatchedRedis(make_server, options.down_after)
        return group, [sentinel.port for sentinel in group.sentinels]
    group = Group([make_server("--threads", 2) for _ in range(3)]).start()
    client = group.primary().client()
    wait_until(lambda: client.info("replication")["connected_slaves"] == "2")
    return group, [node.port + 20000 for node in group.nodes]


def run_round(server, fault, place, commands, options):
    """On new servers. The primary's Sentinel has that `place` in the clients' lists."""
    with contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="outages-")))
        group, ports = deploy(server, options, folder, cleanup)
        old = group.primary()
        ports.insert(place, ports.pop(group.nodes.index(old)))
        writers = [Writer(*each, ports, folder, cleanup) for each in commands.items()]
        for writer in writers:
            writer.await_writes_on(old)

        began = time.time()
        if fault == "kill":
            old.kill()
            if server == "redis" and options.kill_sentinel:
                group.sentinels[group.nodes.index(old)].kill()
        else:
            with Client(ports[0]) as sentinel:
                sentinel.must("SENTINEL", "FAILOVER", "mymaster")
        new = group.primary(among=[node for node in group.nodes if node is not old])
        for writer in writers:
            writer.await_writes_on(new)
        return {
            f"{writer.library} {writer.version()}": Outage(
                longest_gap(writer.acknowledged().values(), began),
                len(writer.errors()),
                len(writer.lost(new)),
            )
            for writer in writers
        }


def cell(outages):
    seconds = [outage.seconds for outage in outages]
    text = f"{statistics.median(seconds):.2f} ({max(seconds):.2f})"
    for name in ("errors", "lost"):
        if count := max(getattr(outage, name) for outage in outages):
            text += f", {count:,} {'error' if (name, count) == ('errors', 1) else name}"
    return text


def parse_options():
    parser = argparse.ArgumentParser(
        prog="tools/outages",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--servers", nargs="+", choices=SERVERS, default=SERVERS, help="what to measure")
    add("--faults", nargs="+", choices=FAULTS, default=FAULTS, help="after what")
    add("--clients", nargs="+", choices=LIBRARIES, default=LIBRARIES, help="with what")
    add("--rounds", type=int, default=6, help="for each server and fault")
    add("--down-after", type=int, default=500, help="Sentinel's down-after-milliseconds")
    add("--kill-sentinel", action="store_true", help="with Redis's primary, as if on one machine")
    options = parser.parse_args()
    if min(options.rounds, options.down_after) < 1:
        parser.error("--rounds and --down-after must be positive")
    return options


def main():
    options = parse_options()
    columns = list(itertools.product(options.faults, options.servers))
    rows = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        commands = {name: writer_command(name, Path(folder)) for name in options.clients}
        for number, (fault, server) in itertools.product(range(options.rounds), columns):
            for name, outage in run_round(server, fault, number % 3, commands, options).items():
                rows[name][fault, server].append(outage)
                print(f"{number + 1} {server} {fault}, {name}: {outage}", file=sys.stderr)
    print("Seconds without an acknowledged write: median (worst). Counts are the worst round's.\n")
    titles = [f"{fault.capitalize()}: {server.capitalize()}" for fault, server in columns]
    print(f"| Client | {' | '.join(titles)} |\n|---|{'---|' * len(columns)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(cell(row[column]) for column in columns)} |")


if __name__ == "__main__":
    main()
