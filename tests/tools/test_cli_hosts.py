"""`--host` with several members, of which the first is down or of no use."""

import pytest

from harness import Group
from harness.cli import fails, succeeds


def test_commands_work_while_the_first_member_is_down(group, start_server, make_server, tmp_path):
    dead = group.primary()
    dead.client().must("SET", "k", "v")
    others = group.replicas()
    forming = Group([make_server() for _ in range(3)]).nodes[0].start()
    dead.kill()
    primary = group.primary()
    hosts = ",".join(node.address for node in (dead, forming, *others))

    assert primary.address in succeeds("status", "--host", hosts)
    assert succeeds("lock", "--host", hosts, "name", "--", "echo", "held") == "held\n"
    succeeds("export", tmp_path / "dump.rdb", "--host", hosts)
    succeeds("backup", tmp_path / "saved", "--host", hosts)
    assert "The primary is now" in succeeds("failover", "--host", hosts)

    # A host without a port takes that of --port.
    empty = start_server()
    succeeds("import", tmp_path / "dump.rdb", "--host", f"{dead.address},127.0.0.1", node=empty)
    assert empty.client()("GET", "k") == b"v"


def test_a_lock_finds_the_primary_for_a_user_who_cannot_ask_for_the_status(start_group):
    user = ["--user", "app", "on", ">secret", "~*", "+@all", "-@dangerous"]
    group = start_group("--peer-secret", "between the members", *user)
    hosts = ",".join(node.address for node in (*group.replicas(), group.primary()))
    login = ["--user", "app", "--password", "secret"]
    assert succeeds("lock", "--host", hosts, *login, "name", "--", "echo", "held") == "held\n"


def test_each_node_that_fails_is_named_with_its_cause(make_server, start_server):
    absent, closed = make_server(), start_server("--requirepass", "sesame")
    hosts = f"{absent.address},[::1]:{absent.port},{closed.address}"
    lines = fails("status", "--host", hosts, "--password", "wrong").splitlines()
    assert [line.split(": ")[0].strip() for line in lines[1:]] == hosts.split(",")
    assert "WRONGPASS" in lines[-1]


@pytest.mark.parametrize("words", [["recover"], ["doctor"], ["backup", "--this-node"]])
def test_a_command_for_one_node_takes_no_list(server, tmp_path, words):
    file = [tmp_path / "saved"] if "backup" in words else []
    assert "one node" in fails(*words, *file, "--host", f"{server.address},{server.address}")


@pytest.mark.parametrize("entry", ["", "127.0.0.1:", "127.0.0.1:65536", "[::1"])
def test_a_bad_entry_is_refused(server, entry):
    assert "is not of the form" in fails("status", "--host", f"{server.address},{entry}")
