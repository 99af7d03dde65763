"""What ten times the keys do to the cost of one."""

import time
from dataclasses import replace

from benchmark.loads import GET, SET, Load
from benchmark.measure import Setup, fill, run_load, started
from benchmark.rows import Row
from benchmark.servers import Contender, Running


def measure_growth(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    """Times are of the server's CPU, for as many GETs as SETs."""
    mix = Load(GET.exchanges + SET.exchanges)
    nanoseconds, key_bytes = [], []
    with started(setup, row, contender) as server:
        empty = server.resident_bytes()
        for size in setup, replace(setup, keys=10 * setup.keys):
            fill(size, server, SET)
            run_load(replace(size, seconds=size.settle_seconds), server, mix)
            nanoseconds.append(_cpu_ns_per_operation(size, server, mix))
            time.sleep(size.settle_seconds)
            key_bytes.append((server.resident_bytes() - empty) / size.keys)
    return {
        "time after, as % of before": 100 * nanoseconds[1] / nanoseconds[0],
        "ns before": nanoseconds[0],
        "ns after": nanoseconds[1],
        "bytes/key before": key_bytes[0],
        "bytes/key after": key_bytes[1],
    }


def _cpu_ns_per_operation(setup: Setup, server: Running, load: Load) -> float:
    before = server.cpu_seconds()
    operations = run_load(setup, server, load)["operations"]
    return 1e9 * max(server.cpu_seconds() - before, 0.01) / operations
