"""One machine of the group: its processes, its disk and its clock."""

import asyncio
import errno
import os
import shutil
import signal
from collections.abc import Sequence
from datetime import datetime
from importlib import resources
from pathlib import Path

from testbed.process import ServerProcess

from .network import Site
from .programs import run_program
from .shim import Shim

_ROOMY = "size=50%"  # Of the machine's memory.


class Node:
    def __init__(self, site: Site, run_directory: Path, shimmed: bool) -> None:
        self.site = site
        self.name = site.name
        self.directory = run_directory / site.name
        self.data = self.directory / "data"
        self.log = run_directory / f"{site.name}.log"
        self.data.mkdir(parents=True)
        library = resources.files(__package__).joinpath("shim.so").read_bytes()
        self.shim = Shim(Path("/run", site.name), library)
        self._environment = os.environ | (self.shim.environment() if shimmed else {})
        self._processes: list[ServerProcess] = []
        self.may_refuse_to_start = False  # Its files were damaged on purpose.

    @property
    def pids(self) -> list[int]:
        return [process.pid for process in self._processes]

    def note(self, text: str) -> None:
        """Adds a line of ours to the servers' log."""
        with self.log.open("a") as log:
            log.write(f"=== {datetime.now().astimezone():%H:%M:%S.%f} chaos: {text}\n")

    def start(self, commands: Sequence[Sequence[str]]) -> None:
        self.note(f"starting on {self.site.node_ip}")
        self._processes = [
            ServerProcess(
                [*self.site.enter(), *command], self.log, env=self._environment, process_group=0
            )
            for command in commands
        ]

    def send_signal(self, number: signal.Signals) -> None:
        for process in self._processes:
            process.signal_group(number)

    async def stop(self, number: signal.Signals = signal.SIGKILL, patience: float = 30) -> None:
        """Sends the signal and waits for the end. After `patience` seconds it kills."""
        self.send_signal(number)
        ending, self._processes = self._processes, []
        for process in ending:
            await asyncio.to_thread(process.wait_or_kill, patience)

    def exit_status(self) -> int | None:
        """The status of a process that ended without being told to."""
        return next((p.returncode for p in self._processes if p.poll() is not None), None)

    def refused_damaged_files(self) -> bool:
        """Whether it ended as the docs say that a member may, if its files are damaged."""
        said_so = any("is damaged" in process.printed() for process in self._processes)
        return self.may_refuse_to_start and self.exit_status() == 1 and said_so

    async def wipe(self) -> None:
        self.may_refuse_to_start = False
        await asyncio.to_thread(self._delete_data)

    def _delete_data(self) -> None:
        for path in self.data.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()

    async def mount_resizable_disk(self) -> None:
        await run_program("mount", "-t", "tmpfs", "-o", _ROOMY, "tmpfs", self.data)

    async def fill_disk(self) -> None:
        await self._resize_disk(f"size={shutil.disk_usage(self.data).used + (32 << 20)}")
        await asyncio.to_thread(self._write_ballast)

    async def free_disk(self) -> None:
        await self._resize_disk(_ROOMY)
        (self.data / "ballast").unlink(missing_ok=True)

    async def _resize_disk(self, size: str) -> None:
        await run_program("mount", "--options-mode=ignore", "-o", f"remount,{size}", self.data)

    def _write_ballast(self) -> None:
        try:
            with (self.data / "ballast").open("wb", buffering=0) as ballast:
                while True:
                    ballast.write(bytes(1 << 20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
