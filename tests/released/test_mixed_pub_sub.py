"""Pub/sub between nodes of this build and of the last release.

It needs that release's programs: HOLDFAST_RELEASED=FOLDER tools/test -k mixed_pub_sub
"""

import os
from pathlib import Path

import pytest

from harness import Cluster, Group, Server, wait_until
from harness.access import in_touch

RELEASED = os.environ.get("HOLDFAST_RELEASED")
pytestmark = pytest.mark.skipif(not RELEASED, reason="HOLDFAST_RELEASED names no earlier build")


class Released(Server):
    def program(self):
        return Path(RELEASED) / "holdfast-server"


def check_that_all_hear(publishers, nodes):
    subscribers = [in_touch(node).client() for node in nodes]
    for subscriber in subscribers:
        subscriber.must("SUBSCRIBE", "news")
    messages = [b"%d" % n for n in range(200)]
    for publisher in publishers:
        publisher.client().pipeline([["PUBLISH", "news", message] for message in messages])
        for subscriber in subscribers:
            assert [subscriber.read()[2] for _ in messages] == messages


@pytest.mark.parametrize("leads", [Server, Released])
def test_a_mixed_group_and_its_read_replicas_hear_every_message(make_server, start_server, leads):
    kinds = [Server, Released, Server if leads is Released else Released]
    nodes = [make_server("--replica-priority", 100 * (kind is leads), kind=kind) for kind in kinds]
    group = Group(nodes).start()
    wait_until(lambda: type(group.primary()) is leads)
    for kind in (Released, Server, Server, Released):
        nodes = [*nodes, start_server("--replicaof", f"127.0.0.1 {nodes[-1].port}", kind=kind)]
    nodes.append(start_server("--replicaof", f"127.0.0.1 {nodes[0].port}", kind=Released))
    check_that_all_hear([group.primary()], nodes)


def test_a_mixed_cluster_hears_every_message(make_server):
    kinds = iter([Server, Released, Released, Released, Server, Server])
    cluster = Cluster(lambda: make_server("--threads", 2, kind=next(kinds)), size=2)
    cluster.found([cluster.start_group() for _ in range(3)])
    check_that_all_hear(cluster.nodes, cluster.nodes)
