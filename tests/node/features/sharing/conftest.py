import pytest

from harness import OK, Group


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
def follow(make_server):
    """`follow(source, *flags)` gives a read replica."""

    def start(source, *flags):
        replica = make_server(*flags).start()
        assert replica.client()("REPLICAOF", "127.0.0.1", source.port) == OK
        return replica

    return start
