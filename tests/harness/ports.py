"""Free ports for servers, safe when several test runs share a machine."""

import random
import socket

# A node also listens on its port plus these.
OFFSETS = (0, 10_000, 20_000)
# All three stay below 32768, where Linux starts to pick ports for outgoing connections.
CANDIDATES = range(10_000, 12_768)


class ReservedPort:
    """No other test process takes `number` until release(), even while its server is down."""

    def __init__(self):
        for number in random.SystemRandom().sample(CANDIDATES, len(CANDIDATES)):
            # The kernel frees an abstract socket's name when its process ends, however it ends.
            self._claim = socket.socket(socket.AF_UNIX)
            try:
                self._claim.bind(f"\0holdfast-test-port-{number}")
                for offset in OFFSETS:
                    socket.create_server(("127.0.0.1", number + offset)).close()
            except OSError:
                self.release()
            else:
                self.number = number
                return
        raise OSError("no free port")

    def release(self):
        self._claim.close()
