"""A process that holds each packet of a TUN device for a while, and hands it back.

It stands in for netem, which many kernels lack. It is a process of its own, so that a busy moment
of the clients does not lengthen the delay. Each line of its input sets the delay and the jitter,
in seconds; it ends with its input.
"""

import fcntl
import os
import random
import select
import struct
import sys
import time
from collections import deque
from contextlib import suppress

DEVICE = "delay"

_TUNSETIFF, _IFF_TUN, _IFF_NO_PI = 0x400454CA, 0x1, 0x1000
_LARGEST_PACKET = 65536
# Beyond this it drops packets, as a router would.
_MOST_HELD = 50_000
_BURST = 64


def open_device() -> int:
    """Creates the device, which lasts for as long as the descriptor."""
    device = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(device, _TUNSETIFF, struct.pack("16sH22x", DEVICE.encode(), _IFF_TUN | _IFF_NO_PI))
    return device


def _relay(device: int, control: int) -> None:
    """Packets keep their order: TCP would take jitter that reorders them for loss."""
    held: deque[tuple[float, bytes]] = deque()
    delay = jitter = 0.0
    while True:
        wait = max(held[0][0] - time.monotonic(), 0) if held else None
        ready, _, _ = select.select([device, control], [], [], wait)
        if control in ready:
            if not (lines := os.read(control, 4096).splitlines()):
                return
            delay, jitter = map(float, lines[-1].split())
        now = time.monotonic()
        with suppress(BlockingIOError):
            for _ in range(_BURST if device in ready else 0):
                packet = os.read(device, _LARGEST_PACKET)
                if len(held) < _MOST_HELD:
                    held.append((now + delay + random.uniform(0, jitter), packet))
        while held and held[0][0] <= now:
            os.write(device, held.popleft()[1])


if __name__ == "__main__":
    # A real network does not slow down when the servers' machine is busy.
    with suppress(PermissionError):
        os.nice(-15)
    with suppress(KeyboardInterrupt):
        _relay(int(sys.argv[1]), sys.stdin.fileno())
