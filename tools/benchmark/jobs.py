"""BullMQ's jobs, added and worked off by one Node.js process."""

import json
import subprocess
from pathlib import Path

from benchmark.measure import GENERATOR, Setup, started
from benchmark.rows import Row
from benchmark.servers import Contender, pinned

_PROGRAM = Path(__file__).resolve().parents[2] / "tests/clients/workloads/bullmq_speed.js"


def measure_jobs(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    jobs = max(setup.keys // 25, 1)
    with started(setup, row, contender) as server:
        command = [*pinned([setup.load_core]), "node", str(_PROGRAM), str(server.port), str(jobs)]
        cpu_before = server.cpu_seconds()
        report = json.loads(subprocess.check_output(command))
        cpu = max(server.cpu_seconds() - cpu_before, 0.01)
    return {
        "jobs/s": jobs / report["seconds"],
        "jobs per server CPU-second": jobs / cpu,
        GENERATOR: 100 * report["cpu_seconds"] / report["seconds"],
    }
