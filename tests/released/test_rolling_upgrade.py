"""A released group, and a released cluster, upgrade one node at a time under writes.

It needs that release's programs: HOLDFAST_RELEASED=FOLDER tools/test -k rolling_upgrade
"""

import contextlib
import itertools
import os
import threading
import time
from pathlib import Path

import pytest

from harness import OK, Client, Cluster, Group, Server, wait_until
from harness.access import in_touch, lets_in, setting
from harness.cli import succeeds

RELEASED = os.environ.get("HOLDFAST_RELEASED")
RELEASED_LEASE_SECONDS = 0.63
pytestmark = pytest.mark.skipif(not RELEASED, reason="HOLDFAST_RELEASED names no earlier build")


class Upgradable(Server):
    upgraded = False

    def program(self):
        return super().program() if self.upgraded else Path(RELEASED) / "holdfast-server"

    def upgrade(self):
        self.stop()
        self.upgraded = True
        return in_touch(self.start())


@contextlib.contextmanager
def writing(nodes):
    """Gives the keys whose writes were acknowledged, as they grow."""
    written, done = [], threading.Event()
    numbers = itertools.count()

    def write(node):
        while not done.wait(0.002):
            with contextlib.suppress(OSError), Client(node.port, timeout=5) as client:
                if node.password:
                    client("AUTH", node.password)
                while not done.is_set() and client("SET", key := f"k{next(numbers)}", key) == OK:
                    written.append(key)

    threads = [threading.Thread(target=write, args=[node]) for node in nodes]
    for thread in threads:
        thread.start()
    try:
        yield written
    finally:
        done.set()
        for thread in threads:
            thread.join()


def await_more(written):
    before = len(written)
    wait_until(lambda: len(written) > before + 50, "writes to go on")


def rotate(nodes, password):
    for node in nodes:
        client = in_touch(node).client()
        assert client("ACL", "SETUSER", "app", "on", "resetpass", f">{password}") == OK
    for node in nodes:
        wait_until(lambda node=node: lets_in(node, "app", password))


@pytest.mark.parametrize(
    "flags", [[], ["--requirepass", "pw"], ["--peer-secret", "s", "--appendfsync", "everysec"]]
)
def test_a_group_loses_nothing_whichever_release_leads(make_server, flags):
    group = Group([make_server(*flags, kind=Upgradable) for _ in range(3)]).start()
    login = ["--password", "pw"] if "pw" in flags else []
    with writing(group.nodes) as written:
        for step, node in enumerate(group.nodes):
            await_more(written)
            node.upgrade()
            for turn, leader in enumerate(group.nodes):
                if leader is not group.primary():
                    succeeds("failover", in_touch(leader).address, *login, node=leader)
                await_more(written)
                rotate(group.nodes, f"{step}-{turn}")
    assert group.replicas()[0].client()("CONFIG", "SET", "maxmemory", "1gb") == OK
    group.primary().restart()
    for node in group.nodes:
        client = in_touch(node).client()
        wait_until(lambda client=client: client("MGET", *written) == [k.encode() for k in written])
        assert setting(node, "maxmemory") == str(1 << 30) and lets_in(node, "app", "2-2")


@pytest.mark.parametrize("leader_is_upgraded", [False, True])
def test_a_lease_holds_among_members_of_the_other_release(make_server, leader_is_upgraded):
    group = Group([make_server("--threads", 1, kind=Upgradable) for _ in range(3)])
    leader, *others = group.nodes
    for node in group.nodes:
        node.upgraded = (node is leader) == leader_is_upgraded
    if group.start().primary() is not leader:
        succeeds("failover", in_touch(leader).address, node=leader)
    for node in others:
        in_touch(node)
    reader = leader.client()
    began = time.monotonic()
    reader.must("SET", "k", "stale")
    leader.pause()
    assert group.primary(among=others).client()("SET", "k", "fresh") == OK
    assert time.monotonic() - began > RELEASED_LEASE_SECONDS
    reader.send("GET", "k")
    leader.resume()
    with contextlib.suppress(ConnectionError):
        assert reader.read() != b"stale"


def test_a_cluster_loses_nothing_and_then_shares_its_users(make_server):
    cluster = Cluster(lambda: make_server("--threads", 2, kind=Upgradable), 3)
    cluster.found([cluster.start_group() for _ in range(2)])
    with writing(cluster.nodes) as written:
        for step, node in enumerate(cluster.nodes):
            await_more(written)
            node.upgrade()
            cluster.settle()
            rotate(cluster.nodes, step)
    client = cluster.client()
    assert [client("GET", key) for key in written] == [key.encode() for key in written]
    assert cluster.nodes[0].client()("ACL", "SETUSER", "app", "off") == OK
    assert not any(lets_in(node, "app", 5) for node in cluster.nodes)
