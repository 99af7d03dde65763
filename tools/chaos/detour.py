"""Delays the packets between sites, by routing them through the delay line."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from . import delay_line
from .delay_line import DEVICE
from .plan import Latency, SetupError
from .programs import run_program

_TABLE = 77


class Detour:
    """Costs nothing, and needs no TUN device, until it first has to delay."""

    def __init__(self, subnets: Sequence[str]) -> None:
        self._subnets = subnets
        self._control: IO[bytes] | None = None

    async def set(self, latency: Latency) -> None:
        if self._control is None:
            if not latency:
                return
            self._control = await self._open()
        self._control.write(f"{latency.delay / 2000} {latency.jitter / 2000}\n".encode())
        # The rules send packets to a table. While that is empty, they go on to the usual ones.
        change = f"replace default dev {DEVICE}" if latency else "flush"
        await run_program("ip", "route", *change.split(), "table", str(_TABLE))

    async def _open(self) -> IO[bytes]:
        try:
            device = delay_line.open_device()
        except OSError as error:
            raise SetupError(f"delaying packets needs a TUN device: {error}") from error
        command = [sys.executable, "-P", "-m", delay_line.__name__, str(device)]
        self._line = subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, pass_fds=[device])
        os.close(device)
        # Packets come back on another link than their source's, and the clients' have our address.
        for setting, value in ("accept_local", "1"), ("rp_filter", "0"):
            for link in DEVICE, "all":
                Path("/proc/sys/net/ipv4/conf", link, setting).write_text(value)
        # Or else the kernel ties a packet to its client's socket, and then refuses to forward it.
        Path("/proc/sys/net/ipv4/ip_early_demux").write_text("0")
        lines = [
            f"link set {DEVICE} txqueuelen 10000 up",
            # Packets for the clients are local, so that table has to come after ours.
            "rule add pref 30 lookup local",
            "rule delete pref 0",
            f"rule add pref 10 iif {DEVICE} goto 30",
            *(
                f"rule add pref 20 from {source} to {target} lookup {_TABLE}"
                for source in self._subnets
                for target in self._subnets
                if source != target
            ),
        ]
        await run_program("ip", "-batch", "-", stdin="\n".join(lines) + "\n")
        assert self._line.stdin is not None
        return self._line.stdin
