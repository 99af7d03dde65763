"""BullMQ's jobs, added and worked off by a Node.js process with its own queue on each core."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmark.measure import GENERATOR, Setup, started
from benchmark.rows import Row
from benchmark.servers import Contender, pinned

_PROGRAM = Path(__file__).resolve().parents[2] / "tests/clients/workloads/bullmq_speed.js"
# Its scripts run one at a time on every server, and these are enough to keep that thread busy.
_MOST_PROCESSES = 8


def measure_jobs(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    jobs = max(setup.keys // 25, 1)
    cores = setup.load_cores[-_MOST_PROCESSES:]
    with started(setup, row, contender) as server, ThreadPoolExecutor(len(cores)) as pool:

        def work(core: int) -> dict[str, float]:
            arguments = [str(server.port), str(jobs), f"speed{core}"]
            command = [*pinned([core]), "node", str(_PROGRAM), *arguments]
            return dict(json.loads(subprocess.check_output(command)))

        cpu_before = server.cpu_seconds()
        reports = list(pool.map(work, cores))
        cpu = max(server.cpu_seconds() - cpu_before, 0.01)
    return {
        "jobs/s": len(cores) * jobs / max(report["seconds"] for report in reports),
        "jobs per server CPU-second": len(cores) * jobs / cpu,
        GENERATOR: 100 * max(report["cpu_seconds"] / report["seconds"] for report in reports),
    }
