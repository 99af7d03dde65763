"""A server that runs one workload after another."""

import contextlib
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace

from benchmark.link import Link, wait_for
from benchmark.loads import Load
from benchmark.measure import Setup, run_load
from benchmark.rows import EVERY_SECOND
from benchmark.servers import Contender, Running, free_ports, running
from benchmark.suite.data import Data, Size, spelt_out
from benchmark.suite.scripts import DIGESTS, LIBRARY, SCRIPTS
from benchmark.suite.workloads import Workload
from testbed.resp import PLAIN, to_bytes

_UNKNOWN = re.compile(r"unknown (redis )?command", re.IGNORECASE)


class Host:
    def __init__(self, setup: Setup, server: Running, link: Link, load_port: int) -> None:
        self._setup, self._server, self._link = setup, server, link
        self._load_port = load_port
        self._holds: tuple[Data, Size] | None = None
        self._writes = {"evalsha", "fcall", *link.must("ACL CAT write")}
        for script in SCRIPTS.values():
            link.call("SCRIPT", "LOAD", script)
        link.call("FUNCTION", "LOAD", LIBRARY)

    def rate(self, workload: Workload, pipelined: bool) -> float | None:
        """Operations for each second of the server's CPU. None if it lacks a command."""
        try:
            return self._rate(workload, pipelined)
        except SystemExit as failure:
            self._holds = None
            if _UNKNOWN.search(str(failure)):
                return None
            raise SystemExit(f"{workload.name}: {failure}") from None

    def _rate(self, workload: Workload, pipelined: bool) -> float:
        size = workload.size
        keys = max(size.keys * self._setup.keys // 1_000_000, min(size.keys, size.connections))
        setup = replace(self._setup, keys=keys * size.elements, value_size=size.value)
        if size.value > 10_000:
            # These wait for the kernel, whose windows and buffers take a while to grow.
            setup = replace(setup, seconds=3 * setup.seconds)
        if self._holds != (workload.data, size):
            self._fill(setup, workload.data, size)
        words = set(" ".join(workload.sequences).lower().split())
        changes = any(write.partition("|")[0] in words for write in self._writes)
        self._holds = None if changes else (workload.data, size)

        known = DIGESTS | self._payloads(words)
        load = Load(
            tuple((spelt_out(each, size, known), None) for each in workload.sequences),
            pipeline=32 if pipelined else 1,
            order=workload.order,
            flags=(*workload.flags, f"--elements={size.elements}", f"--pid={self._server.pids[0]}"),
        )
        server = replace(self._server, port=self._load_port)
        report = run_load(replace(setup, connections=size.connections), server, load)
        if report["blanks"] > report["operations"] / 2:
            raise SystemExit("most of its replies were empty")
        return report["operations"] / report["server_cpu_seconds"]

    def _fill(self, setup: Setup, data: Data, size: Size) -> None:
        self._link.must("FLUSHALL SYNC")
        for requests, elements in ((data.each_element, size.elements), (data.each_key, 1)):
            if requests:
                exchange = (spelt_out(requests, size, {}), None)
                load = Load((exchange,), 2000, "each", flags=(f"--elements={elements}",))
                items = setup.keys // size.elements * elements
                run_load(replace(setup, keys=items, connections=1), self._server, load)

    def _payloads(self, words: set[str]) -> dict[str, str]:
        """Each server has forms of its own."""
        first = "key:0000000000"
        with Link(self._server.port, {**PLAIN, b"$": bytes}) as link:
            if "dumped" in words:
                return {"dumped": _escaped(link.call("DUMP", first))}
            if "first-chunk" in words:
                return {"first-chunk": " ".join(map(_escaped, link.call("BF.SCANDUMP", first, 0)))}
        return {}


def _escaped(value: object) -> str:
    return re.sub(rb"[^\w:]", lambda byte: b"\\%03o" % byte[0][0], to_bytes(value)).decode()


def _tls_flags(port: int, folder: str) -> tuple[str, ...]:
    key, certificate = f"{folder}/key.pem", f"{folder}/certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench"
    command = [*request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    files = ("--tls-key-file", key, "--tls-cert-file", certificate)
    return ("--tls-port", str(port), "--tls-auth-clients", "no", *files)


@contextlib.contextmanager
def hosted(setup: Setup, contender: Contender, flags: tuple[str, ...], kind: str) -> Iterator[Host]:
    """`kind` is a workload's `server`."""
    with contextlib.ExitStack() as stack:
        if contender.name == "holdfast":
            flags += ("--lock-without-log", "yes")
        tls_port = 0
        if kind == "tls":
            tls_port = free_ports(1)[0]
            flags += _tls_flags(tls_port, stack.enter_context(tempfile.TemporaryDirectory()))
        elif kind == "cluster":
            # Holdfast's cluster needs a log.
            flags += ("--cluster-enabled", "yes", *(() if "always" in flags else EVERY_SECOND))
        elif kind == "lfu":
            flags += ("--maxmemory-policy", "allkeys-lfu")
        server = stack.enter_context(running(contender, flags, setup.server_cores, setup.disk))
        link = stack.enter_context(Link(server.port))
        if kind == "cluster":
            if contender.name == "holdfast":
                command = [str(setup.build / "holdfast"), "cluster", "create", link.address]
                subprocess.run(command, check=True, capture_output=True)
            else:
                link.must("CLUSTER ADDSLOTSRANGE 0 16383")
            wait_for(lambda: "cluster_state:ok" in link.must("CLUSTER INFO"), "the cluster")
        yield Host(setup, server, link, tls_port or server.port)
