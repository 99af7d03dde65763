"""A node that has a member's address, and not the group's data."""

import shutil
import socket

import pytest

from harness import OK, Client, is_error, wait_until
from harness.group import try_ask

SENTINEL_OFFSET = 20_000


def named_primary(node):
    with Client(node.port + SENTINEL_OFFSET) as sentinel:
        return sentinel("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster")


def wipe(node):
    node.kill()
    shutil.rmtree(node.dir)
    node.dir.mkdir()


def start_alone(node):
    at = node.flags.index("--peers")
    del node.flags[at : at + 2]
    return node.start()


@pytest.fixture
def stray(group):
    """A member that was wiped and took a write as a single node. All nodes are down."""
    group.primary().client().must("SET", "k", "v")
    node = group.replicas()[0]
    for other in group.nodes:
        if other is not node:
            wait_until(lambda n=other: try_ask(n, "GET", "k") == b"v")
    wipe(node)
    for other in group.nodes:
        if other is not node:
            other.kill()
    start_alone(node).client().must("SET", "own", "data")
    node.stop()
    return node


def test_back_with_peers_it_answers_for_nothing_and_keeps_its_data(group, stray):
    stray.start("--peers", group.peers, "--replica-serve-stale-data", "yes")
    assert is_error(try_ask(stray, "GET", "k"), "MISCONF")
    assert not isinstance(named_primary(stray), list)

    others = [node.start() for node in group.nodes if node is not stray]
    wait_until(lambda: "in a group with other data" in stray.log())
    assert group.primary() in others
    assert is_error(try_ask(stray, "GET", "k"), "MISCONF")
    assert is_error(try_ask(stray, "SET", "k", "w"), "MISCONF")
    assert not isinstance(named_primary(stray), list)

    for node in group.nodes:
        node.kill()
    assert try_ask(start_alone(stray), "GET", "own") == b"data"


def test_it_can_be_recovered_if_its_peers_are_gone_for_good(group, stray):
    stray.start("--peers", group.peers)
    assert is_error(try_ask(stray, "GET", "own"), "MISCONF")
    assert try_ask(stray, "HOLDFAST", "RECOVER") in (OK, None)
    wait_until(lambda: try_ask(stray, "GET", "own") == b"data")
    assert try_ask(stray.restart(), "SET", "more", 1) == OK


@pytest.mark.parametrize(
    "flags",
    [[], ["--requirepass", "p"], ["--requirepass", "p", "--peer-secret", "s3cret"]],
    ids=["open", "password", "secret"],
)
def test_without_peers_it_learns_from_the_primary_that_it_is_listed(start_group, flags):
    group = start_group(*flags)
    group.primary().client().must("SET", "k", "v")
    node = group.replicas()[0]
    wipe(node)
    start_alone(node)
    wait_until(lambda: is_error(try_ask(node, "GET", "k"), "MISCONF"), timeout=20)
    assert "has a member at this node's address" in node.log()
    assert try_ask(node, "ROLE")[0] != b"master"

    node.restart("--peers", group.peers)
    wait_until(lambda: try_ask(node, "GET", "k") == b"v")


@pytest.mark.parametrize("lost", [["--peer-secret"], ["--peer-secret", "--requirepass"]], ids=len)
def test_it_learns_that_too_after_losing_the_groups_secrets(start_group, lost):
    node = start_group("--requirepass", "p", "--peer-secret", "s3cret").replicas()[0]
    wipe(node)
    for flag in lost:
        at = node.flags.index(flag)
        del node.flags[at : at + 2]
    start_alone(node)
    wait_until(lambda: is_error(try_ask(node, "GET", "k"), "MISCONF"), timeout=20)


def test_a_node_with_another_password_goes_on_but_the_group_sends_nobody_there(group):
    node = group.primary()
    wipe(node)
    node.flags += ["--requirepass", "a stranger's"]
    client = start_alone(node).client()
    others = [other for other in group.nodes if other is not node]
    primary = group.primary(among=others)
    wait_until(lambda: client.info("errorstats").get("errorstat_ERR"), "the primary to tell it")
    assert client("SET", "own", "data") == OK
    for other in others:
        wait_until(lambda n=other: named_primary(n) == [b"127.0.0.1", b"%d" % primary.port])
        with Client(other.port + SENTINEL_OFFSET) as sentinel:
            rows = sentinel("SENTINEL", "REPLICAS", "mymaster")
        (row,) = (row for row in rows if node.address.encode() in row)
        assert b"s_down,slave,disconnected" in row


def test_the_primary_tells_no_password_to_whatever_has_a_members_port(start_group):
    node = start_group("--requirepass", "open-sesame").replicas()[0]
    node.kill()
    with socket.create_server(("127.0.0.1", node.port)) as other_program:
        other_program.settimeout(60)
        with other_program.accept()[0] as connection:
            heard = connection.recv(4096)
    assert b"LISTED" in heard and b"open-sesame" not in heard


def test_saying_that_a_node_is_listed_takes_a_secret(start_server):
    server = start_server("--requirepass", "p")
    assert is_error(server.client(password=None)("HOLDFAST", "LISTED", "h", 1, "x" * 32), "ERR")
    assert server.client()("GET", "k") is None


def test_a_wiped_member_has_no_stale_data_to_serve(start_group):
    group = start_group("--replica-serve-stale-data", "yes")
    node = group.replicas()[0]
    for each in group.nodes:
        wipe(each) if each is node else each.kill()
    assert is_error(try_ask(node.start(), "GET", "k"), "MASTERDOWN")
