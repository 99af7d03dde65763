"""A cluster of replica groups on loopback."""

import binascii

from harness.client import Client
from harness.group import Group
from harness.resp import OK, is_error
from harness.waiting import wait_until

SLOTS = 16384


def slot_of(key):
    key = key if isinstance(key, bytes) else str(key).encode()
    tag, closed, _ = key.partition(b"{")[2].partition(b"}")
    return binascii.crc_hqx(tag if closed and tag else key, 0) % SLOTS


def fields(reply):
    """A RESP2 array of names and values, as a dict with text for its names."""
    return {name.decode(): value for name, value in zip(reply[::2], reply[1::2], strict=True)}


def slots_in(ranges):
    """The slots of text such as b"0-99,200-200"."""
    ends = [part.split(b"-") for part in ranges.split(b",") if part]
    return {slot for first, last in ends for slot in range(int(first), int(last) + 1)}


def ask(node, *command):
    """One command on a connection of its own."""
    with Client(node.port, password=node.password, tls=node.tls) as client:
        return client(*command)


def map_of(node):
    """HOLDFAST CLUSTER-MAP, with `groups` as a dict by ID."""
    found = fields(ask(node, "HOLDFAST", "CLUSTER-MAP"))
    return found | {"groups": {group["id"]: group for group in map(fields, found["groups"])}}


def id_of(group):
    return map_of(group.primary())["group"]


class Cluster:
    """`make_node()` gives a server that has not started. `groups` are those in the cluster."""

    def __init__(self, make_node, size=1):
        self.make_node, self.size = make_node, size
        self.groups = []

    @property
    def nodes(self):
        return [node for group in self.groups for node in group.nodes]

    def start_group(self, *flags):
        """A group that runs in Cluster mode, and is in no cluster yet."""
        nodes = [self.make_node() for _ in range(self.size)]
        for node in nodes:
            node.flags += ["--cluster-enabled", "yes", *flags]
        return Group(nodes).start()

    def found(self, groups, ranges=None):
        """`ranges` has a text such as "0-99,200-299" for each group, or else they share evenly."""
        starts = [round(share * SLOTS / len(groups)) for share in range(len(groups) + 1)]
        ranges = ranges or [f"{starts[i]}-{starts[i + 1] - 1}" for i in range(len(groups))]
        plan = []
        for group, slots in zip(groups, ranges, strict=True):
            plan += [id_of(group), group.nodes[0].address, slots]
        for group in groups:
            assert ask(group.primary(), "HOLDFAST", "CLUSTER-FOUND", *plan) == OK
        self.groups = list(groups)
        return self.settle()

    def add_group(self, *flags):
        """Starts a group and has it join, without slots."""
        group = self.start_group(*flags)
        seed = self.groups[0].primary().address
        assert ask(group.primary(), "HOLDFAST", "CLUSTER-JOIN", seed) == OK
        self.groups.append(group)
        self.settle()
        return group

    def settle(self):
        """Waits until the running nodes agree on the map, and it names the real primaries."""

        def agreed():
            running = [group for group in self.groups if any(n.process for n in group.nodes)]
            primaries = {group.primary().address.encode() for group in running}
            maps = [map_of(node) for node in self.nodes if node.process is not None]
            groups = maps[0]["groups"].values()
            return (
                all(m[part] == maps[0][part] for m in maps for part in ("groups", "claims"))
                and primaries <= {group["primary"] for group in groups if group["term"] > 0}
                and all(len(group["members"]) == self.size for group in groups)
            )

        wait_until(agreed, "the nodes to agree on the map")
        return self

    def owned(self, group):
        """The slots that the group's own log gives it."""
        return slots_in(map_of(group.primary())["owned"])

    def owner(self, key):
        (group,) = [group for group in self.groups if slot_of(key) in self.owned(group)]
        return group

    def key_in(self, group, prefix="key"):
        """A key that the group owns."""
        owned = self.owned(group)
        assert owned, "the group has no slots"
        return next(key for n in range(10**6) if slot_of(key := f"{prefix}{n}") in owned)

    def client(self):
        return ClusterClient(self)


class ClusterClient:
    """Follows MOVED, and tries other nodes while a slot is down. It may so repeat a write."""

    def __init__(self, cluster):
        self._cluster = cluster
        self._node = cluster.nodes[0]
        self._clients = {}

    def __call__(self, *command):
        return wait_until(lambda: self._attempt(command), f"a node to serve {command[:2]}")[0]

    def _attempt(self, command):
        nodes = self._cluster.nodes
        for _ in range(3):
            node = self._node
            try:
                if node not in self._clients:
                    self._clients[node] = node.client()
                reply = self._clients[node](*command)
            except OSError:
                self._clients.pop(node, None)
                break
            if is_error(reply, "MOVED"):
                port = int(reply.text.rsplit(":", 1)[1])
                self._node = next(node for node in nodes if node.port == port)
            elif any(is_error(reply, code) for code in ("CLUSTERDOWN", "TRYAGAIN", "LOADING")):
                break
            else:
                return [reply]
        self._node = nodes[(nodes.index(self._node) + 1) % len(nodes)]
        return None
