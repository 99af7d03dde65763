"""A replica group on loopback."""

import contextlib
import ssl

from harness.client import Client
from harness.waiting import wait_until


class Group:
    """Makes one group of servers that have not started yet."""

    def __init__(self, nodes):
        self.nodes = nodes
        self.peers = ",".join(node.address for node in nodes)
        for node in nodes:
            node.flags += ["--peers", self.peers]

    def start(self):
        for node in self.nodes:
            node.start(wait=False)
        for node in self.nodes:
            node.wait_ready()
        self.primary()
        return self

    def primary(self, among=None):
        """Waits until exactly one of the running nodes says that it is the primary."""

        def sole_primary():
            found = [node for node in among or self.nodes if role_of(node) == b"master"]
            return found[0] if len(found) == 1 else None

        return wait_until(sole_primary, "one primary")

    def replicas(self):
        primary = self.primary()
        return [node for node in self.nodes if node is not primary and node.process is not None]


def try_ask(node, *command):
    """The reply, or None if the node closes its connections, as it does when its role changes."""
    with contextlib.suppress(ConnectionError, ssl.SSLError), node.client() as client:
        return client(*command)


def role_of(node):
    """The first word of ROLE, or None from a node that is down, paused or loading."""
    if node.process is None:
        return None
    try:
        with Client(node.port, timeout=1, tls=node.tls) as client:
            if node.password:
                client("AUTH", node.password)
            reply = client("ROLE")
    except OSError:
        return None
    return reply[0] if isinstance(reply, list) else None
