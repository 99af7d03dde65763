"""One round of a lock row: clients contend for one lock on fresh servers.

All of a system's nodes share the server cores and the disk, and all clients talk to its leader.
"""

import contextlib
import http.client
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmark.measure import GENERATOR, Setup
from benchmark.rows import Row
from benchmark.servers import Contender, free_ports, launched, pinned, running

# How each kind of server is locked, for holdfast-lock-load.
LOCKS = {"holdfast": "quorum", "redis": "set-nx", "etcd": "etcd"}


def takes_part(row: Row, contender: Contender) -> bool:
    """Redis answers before its replicas have a lock, so more nodes would not change its figure."""
    return contender.name in LOCKS and (row.nodes == 1 or contender.name != "redis")


def measure_locks(setup: Setup, row: Row, contender: Contender) -> dict[str, float]:
    with _leader(setup, row, contender) as port:
        command = [*pinned([setup.load_core]), str(setup.build / "holdfast-lock-load")]
        command += [f"--port={port}", f"--lock={LOCKS[contender.name]}"]
        command += [f"--connections={setup.connections}", f"--seconds={setup.seconds}"]
        result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(f"holdfast-lock-load: {result.stderr.strip()}")
    report = json.loads(result.stdout)
    fair_share = max(report["grants"], 1) / setup.connections
    return {
        "hand-offs/s": report["hand_offs"] / setup.seconds,
        "grants/s": report["grants"] / setup.seconds,
        "p50 wait µs": report["median_us"],
        "p99 wait µs": report["p99_us"],
        "least served, % of a fair share": 100 * report["fewest_grants"] / fair_share,
        GENERATOR: 100 * report["cpu_seconds"] / setup.seconds,
    }


@contextlib.contextmanager
def _leader(setup: Setup, row: Row, contender: Contender) -> Iterator[int]:
    """Starts the nodes, and gives the client port of the one that leads."""
    if contender.name != "etcd":
        with running(contender, row.flags, setup.server_cores, setup.disk, row.nodes) as group:
            yield group.port
        return
    ports = free_ports(2 * row.nodes)
    ports, peer_ports = ports[: row.nodes], ports[row.nodes :]
    with contextlib.ExitStack() as stack:
        processes = []
        for number, port in enumerate(ports):
            folder = stack.enter_context(tempfile.TemporaryDirectory("", "bench-", setup.disk))
            flags = _etcd_flags(Path(folder), port, peer_ports, number)
            processes.append(stack.enter_context(launched(contender, flags, setup.server_cores)))
        processes[0].wait_until(lambda: any(map(_etcd_leads, ports)))
        yield next(filter(_etcd_leads, ports))


def _etcd_flags(folder: Path, port: int, peer_ports: list[int], number: int) -> list[str]:
    """Its defaults, under which it syncs before it answers."""
    peers = [f"http://127.0.0.1:{each}" for each in peer_ports]
    flags = {
        "name": f"n{number}",
        "data-dir": folder / "data",
        "listen-client-urls": f"http://127.0.0.1:{port}",
        "advertise-client-urls": f"http://127.0.0.1:{port}",
        "listen-peer-urls": peers[number],
        "initial-advertise-peer-urls": peers[number],
        "initial-cluster": ",".join(f"n{index}={url}" for index, url in enumerate(peers)),
    }
    return [f"--{name}={value}" for name, value in flags.items()]


def _etcd_leads(port: int) -> bool:
    link = http.client.HTTPConnection("127.0.0.1", port, timeout=1)
    with contextlib.suppress(OSError), contextlib.closing(link):
        link.request("GET", "/metrics")
        return b"\netcd_server_is_leader 1\n" in link.getresponse().read()
    return False
