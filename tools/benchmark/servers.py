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
from typing import IO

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
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "holdfast"
    file = name if name == "etcd" else f"{name}-server"
    programs = shutil.which(cache / name / "bin" / file), shutil.which(file)
    found = [Contender(name, str(program), "--io-threads") for program in programs if program]
    found.sort(key=lambda peer: [int(number) for number in peer.version().split(".")])
    return found[-1] if found else None


def pinned(cores: Sequence[int]) -> list[str]:
    """The start of a command that runs on `cores` and does not outlive this process."""
    return ["setpriv", "--pdeathsig", "KILL", "taskset", "-c", ",".join(map(str, cores))]


@dataclass(frozen=True)
class Running:
    pid: int
    port: int

    def cpu_seconds(self) -> float:
        """Of all its threads, and of the children that it has reaped."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def resident_bytes(self) -> int:
        pages = Path(f"/proc/{self.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")


@dataclass(frozen=True)
class Launched:
    name: str
    process: "subprocess.Popen[bytes]"
    log: IO[str]

    def wait_until(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.log.seek(0)
                raise SystemExit(f"{self.name} did not start:\n{self.log.read()}")
            time.sleep(0.02)


@contextlib.contextmanager
def launched(
    contender: Contender, flags: Sequence[str], cores: Sequence[int]
) -> Iterator[Launched]:
    with tempfile.TemporaryFile("w+") as log:
        command = [*pinned(cores), contender.program, *flags]
        process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        try:
            yield Launched(contender.name, process, log)
        finally:
            # The whole group, since Redis may have forked to rewrite its log.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextlib.contextmanager
def running(
    contender: Contender, flags: Sequence[str], cores: Sequence[int], disk: Path
) -> Iterator[Running]:
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory(prefix="bench-", dir=disk) as folder:
        own = ["--bind", "127.0.0.1", "--port", str(port), "--dir", folder]
        own += [contender.threads_flag, str(len(cores))]
        with launched(contender, [*own, *flags], cores) as server:
            server.wait_until(lambda: _answers(port))
            yield Running(server.process.pid, port)


def free_ports(count: int) -> list[int]:
    found = []
    for port in random.sample(range(13_000, 20_000), 100):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            found.append(port)
        if len(found) == count:
            return found
    raise SystemExit("no free port")


def _answers(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 5) as link:
        link.sendall(b"DBSIZE\r\n")
        return link.recv(100) == b":0\r\n"
    return False
