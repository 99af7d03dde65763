"""The servers that are compared, each as a process on its own cores."""

import contextlib
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmark.link import Link
from testbed.dependencies import TOOLS_DIR
from testbed.process import DIES_WITH_PARENT, ServerProcess

START_SECONDS = 60


@dataclass(frozen=True)
class Contender:
    name: str
    program: str
    threads_flag: str

    def version(self) -> str:
        text = subprocess.check_output([self.program, "--version"], text=True)
        return str(re.findall(r"\d+\.\d+\.\d+", text)[0])


def find_contender(name: str, build: Path) -> Contender | None:
    """For a peer, the newest of what tools/setup installed and what is on PATH."""
    if name == "holdfast":
        ours = shutil.which(build / "holdfast-server")
        return Contender(name, str(ours), "--threads") if ours else None
    file = name if name == "etcd" else f"{name}-server"
    programs = shutil.which(TOOLS_DIR / name / "bin" / file), shutil.which(file)
    found = [Contender(name, str(program), "--io-threads") for program in programs if program]
    found.sort(key=lambda peer: [int(number) for number in peer.version().split(".")])
    return found[-1] if found else None


def pinned(cores: Sequence[int]) -> list[str]:
    """The start of a command that runs on `cores` and does not outlive this process."""
    return [*DIES_WITH_PARENT, *_on(cores)]


def _on(cores: Sequence[int]) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cores))]


@dataclass(frozen=True)
class Running:
    """A server, or a group with the port of its primary."""

    pids: list[int]
    port: int

    def cpu_seconds(self) -> float:
        """Of all threads, and of the children that have been reaped."""
        stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2] for pid in self.pids)
        ticks = sum(int(field) for stat in stats for field in stat.split()[11:15])
        return ticks / os.sysconf("SC_CLK_TCK")

    def resident_bytes(self) -> int:
        pages = (Path(f"/proc/{pid}/statm").read_text().split()[1] for pid in self.pids)
        return sum(map(int, pages)) * os.sysconf("SC_PAGE_SIZE")

    def peak_resident_bytes(self) -> int:
        texts = (Path(f"/proc/{pid}/status").read_text() for pid in self.pids)
        return 1024 * sum(int(re.findall(r"VmHWM:\s*(\d+)", text)[0]) for text in texts)

    def forget_peak(self) -> None:
        for pid in self.pids:
            Path(f"/proc/{pid}/clear_refs").write_text("5")


@dataclass(frozen=True)
class Launched:
    name: str
    process: ServerProcess

    def wait_until(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{self.name} did not start:\n{self.process.printed()}")
            time.sleep(0.02)


@contextlib.contextmanager
def launched(
    contender: Contender, flags: Sequence[str], cores: Sequence[int]
) -> Iterator[Launched]:
    with tempfile.NamedTemporaryFile() as log:
        command = [*_on(cores), contender.program, *flags]
        process = ServerProcess(command, Path(log.name), start_new_session=True)
        try:
            yield Launched(contender.name, process)
        finally:
            # The whole group, since Redis may have forked to rewrite its log.
            process.signal_group(signal.SIGKILL)
            process.wait()


@contextlib.contextmanager
def running(
    contender: Contender, flags: Sequence[str], cores: Sequence[int], disk: Path, nodes: int = 1
) -> Iterator[Running]:
    """Fresh servers, which share the cores and the disk. The peers' replicas follow the first."""
    ports = free_ports(nodes)
    with contextlib.ExitStack() as stack:
        servers = []
        for port in ports:
            folder = stack.enter_context(tempfile.TemporaryDirectory("", "bench-", disk))
            own = node_flags(contender, port, Path(folder), cores)
            own += _group_flags(contender, port, ports)
            servers.append(stack.enter_context(launched(contender, [*own, *flags], cores)))
        servers[0].wait_until(lambda: any(map(takes_writes, ports)))
        port = next(filter(takes_writes, ports))
        with Link(port) as link:
            servers[0].wait_until(lambda: _replicas_online(link) == nodes - 1)
        yield Running([server.process.pid for server in servers], port)


def _replicas_online(link: Link) -> int:
    return str(link.must("INFO")).count("state=online")


def node_flags(contender: Contender, port: int, folder: Path, cores: Sequence[int]) -> list[str]:
    place = ["--bind", "127.0.0.1", "--port", str(port), "--dir", str(folder)]
    return [*place, contender.threads_flag, str(len(cores))]


def _group_flags(contender: Contender, port: int, ports: list[int]) -> list[str]:
    if len(ports) == 1:
        return []
    if contender.name == "holdfast":
        return ["--peers", ",".join(f"127.0.0.1:{each}" for each in ports), "--sentinel-port", "0"]
    if port == ports[0]:
        return ["--repl-diskless-sync-delay", "0"]
    return ["--replicaof", "127.0.0.1", str(ports[0])]


def free_ports(count: int) -> list[int]:
    found = []
    for port in random.sample(range(13_000, 20_000), 100):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            found.append(port)
        if len(found) == count:
            return found
    raise SystemExit("no free port")


def takes_writes(port: int) -> bool:
    """Or would, as a node that waits for the rest of its cluster."""
    with contextlib.suppress(OSError), Link(port) as link:
        reply = link.ask("DEL absent")
        return reply == 0 or str(reply).startswith("CLUSTERDOWN")
    return False
