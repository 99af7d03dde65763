"""Free ports for servers, safe when several test runs share a machine."""

import random
import socket

# A node also listens on its port plus these.
HTTP_OFFSET = 3_000
OFFSETS = (0, HTTP_OFFSET, 10_000, 20_000)
# All stay below 32768, where Linux starts to pick ports for outgoing connections.
CANDIDATES = range(10_000, 12_768)


class ReservedPort:
    """`count` ports from `number` on, which no other test takes until release()."""

    def __init__(self, count=1):
        self._claims = []
        firsts = CANDIDATES[: len(CANDIDATES) - count + 1]
        for first in random.SystemRandom().sample(firsts, len(firsts)):
            try:
                for number in range(first, first + count):
                    self._claim(number)
            except OSError:
                self.release()
            else:
                self.number = first
                return
        raise OSError("no free port")

    def release(self):
        while self._claims:
            self._claims.pop().close()

    def _claim(self, number):
        # The kernel frees an abstract socket's name when its process ends, however it ends.
        self._claims.append(socket.socket(socket.AF_UNIX))
        self._claims[-1].bind(f"\0holdfast-test-port-{number}")
        for offset in OFFSETS:
            socket.create_server(("127.0.0.1", number + offset)).close()
