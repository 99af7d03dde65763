"""CONFIG SET port."""

import socket

import pytest

from harness import OK, Client, is_error, wait_until
from harness.access import in_touch, setting
from harness.cli import succeeds
from harness.ports import ReservedPort

FAILED = "ERR CONFIG SET failed (possibly related to argument 'port') - "


@pytest.fixture
def spare_port():
    reserved = ReservedPort()
    yield reserved.number
    reserved.release()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_listener_moves_and_connections_stay(make_server, spare_port):
    node = make_server().start()
    client = node.client()
    for old, new in [(node.port, spare_port), (spare_port, node.port)] * 2:
        assert client("CONFIG", "SET", "port", new) == OK
        assert not listens(old)
        with Client(new) as other:
            assert other.info("server")["tcp_port"] == str(new)
    assert client("CONFIG", "SET", "port", 0) == OK
    assert not listens(node.port) and client("CONFIG", "GET", "port") == [b"port", b"0"]


def test_a_port_in_use_changes_nothing(make_server, spare_port):
    node = make_server().start()
    change = ["CONFIG", "SET", "maxmemory", "1gb", "port", spare_port, "timeout", 9]
    with socket.create_server(("127.0.0.1", spare_port)):
        refusal = node.client()(*change)
    assert refusal.text == FAILED + "Unable to listen on this port. Check server logs."
    kept = [setting(node, name) for name in ("maxmemory", "port", "timeout")]
    assert kept == ["0", str(node.port), "0"]
    assert f"cannot listen on 127.0.0.1:{spare_port}" in node.log()


def test_a_node_that_moved_grows_into_a_group_at_its_new_port(make_server, spare_port):
    node, newcomer = make_server().start(), make_server()
    assert node.client()("SET", "k", "v") == OK
    assert node.client()("CONFIG", "SET", "port", spare_port) == OK
    node.port = spare_port
    newcomer.start("--peers", f"127.0.0.1:{spare_port},{newcomer.address}")
    succeeds("member", "add", newcomer.address, node=node)
    client = in_touch(newcomer).client()
    assert client("GET", "k") == b"v" and client("ROLE")[2] == spare_port
    wait_until(lambda: listens(spare_port + 20_000), "the Sentinel port to open")


def test_a_member_keeps_its_port(group, spare_port):
    node = group.primary()
    refusal = node.client()("CONFIG", "SET", "port", spare_port)
    assert is_error(refusal, "ERR") and refusal.text.startswith(FAILED + "other nodes know")
    assert node.client()("CONFIG", "SET", "port", node.port) == OK
    assert not listens(spare_port)
