"""What ten times the keys do to the cost of one."""

import time
from dataclasses import replace

from benchmark.loads import GET, SET, Load
from benchmark.measure import Setup, fill, run_load, started
from benchmark.rows import Row
from benchmark.servers import Contender

# The machine drifts by more than the difference, so a small and a big server take turns.
TURNS = 10


def measure_growth(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """Times are of the server's CPU, for as many GETs as SETs."""
    mix = Load(GET.exchanges + SET.exchanges)
    turn = replace(setup, seconds=setup.seconds / TURNS)
    with started(setup, row, contender) as small, started(setup, row, contender) as big:
        pair = [(small, turn), (big, replace(turn, keys=10 * setup.keys))]
        key_bytes = []
        for server, size in pair:
            empty = server.resident_bytes()
            fill(size, server, SET)
            run_load(replace(size, seconds=setup.settle_seconds), server, mix)
            time.sleep(setup.settle_seconds)
            key_bytes.append((server.resident_bytes() - empty) / size.keys)
        before = [server.cpu_seconds() for server, _ in pair]
        operations = [0.0, 0.0]
        for _ in range(TURNS):
            for i, (server, size) in enumerate(pair):
                operations[i] += run_load(size, server, mix)["operations"]
        nanoseconds = [
            1e9 * max(server.cpu_seconds() - before[i], 0.01) / operations[i]
            for i, (server, _) in enumerate(pair)
        ]
    return {
        "time after, as % of before": 100 * nanoseconds[1] / nanoseconds[0],
        "ns before": nanoseconds[0],
        "ns after": nanoseconds[1],
        "bytes/key before": key_bytes[0],
        "bytes/key after": key_bytes[1],
    }
