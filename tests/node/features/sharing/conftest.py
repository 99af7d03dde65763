import re

import pytest

from harness import OK, Group, wait_until


@pytest.fixture
def start_with_files(make_server, tmp_path):
    """`start_with_files(text, users=None)` gives a group with files for each member."""

    def start(text="", users=None):
        nodes = []
        for number in range(3):
            config = tmp_path / f"{number}.conf"
            config.write_text(text)
            node = make_server("--threads", 2, "--peer-secret", "s3cret", config=config)
            if users is not None:
                node.users = tmp_path / f"{number}.acl"
                node.users.write_text(users)
                node.flags += ["--aclfile", node.users]
            nodes.append(node)
        return Group(nodes).start()

    return start


@pytest.fixture
def founded(make_server):
    """A group before its first election, which cannot do without its first node, the founder."""
    nodes = [make_server("--failover-timeout", 5000) for _ in range(3)]
    group = Group(sorted(nodes, key=lambda node: node.address))
    for node in group.nodes:
        node.start(wait=False)
    wait_until(lambda: all(re.search("Joined|Founded", node.log()) for node in group.nodes))
    return group


@pytest.fixture
def follow(make_server):
    """`follow(source, *flags)` gives a read replica."""

    def start(source, *flags):
        replica = make_server(*flags).start()
        assert replica.client()("REPLICAOF", "127.0.0.1", source.port) == OK
        return replica

    return start
