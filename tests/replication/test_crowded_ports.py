"""Idle connections take neither the store's descriptors nor the place of a peer."""

import contextlib
import os
import re
import resource
import select
import socket
import ssl
from pathlib import Path

import pytest

from harness import OK, Group, is_error, wait_until
from harness.group import try_ask
from harness.ports import HTTP_OFFSET
from harness.tls import Authority, TlsServer

LIMIT = 1024
CROWD = 1100
PEER_OFFSET, SENTINEL_OFFSET = 10_000, 20_000
# HTTP/2's opening and an empty SETTINGS frame, after which gRPC waits for a stream.
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])
# How a link without gRPC begins.
OPENING = b"holdfast"


@pytest.fixture
def make_node(make_server, tmp_path):
    authority = Authority(tmp_path)

    def make(*flags, tls=False):
        options = {"wrapper": ["prlimit", f"--nofile={LIMIT}"]}
        if tls:
            options |= {"kind": TlsServer, "authority": authority, "pair": authority.issue("node")}
        return make_server("--threads", 2, *flags, **options)

    return make


@pytest.fixture
def connect():
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with contextlib.ExitStack() as held:

        def open_one(port, greeting=b"", tls=None):
            made = held.enter_context(socket.create_connection(("127.0.0.1", port), 30))
            # The node may have ended it already.
            with contextlib.suppress(ConnectionError, ssl.SSLError):
                if tls:
                    made = held.enter_context(tls.wrap_socket(made, server_hostname="127.0.0.1"))
                made.sendall(greeting)
            return made

        yield open_one


def has_ended(connection):
    poll = select.poll()
    poll.register(connection, select.POLLRDHUP)
    return bool(poll.poll(0))


def fill_two_log_files(client):
    for number in range(10):
        assert client("SET", f"k{number}", b"x" * (1 << 20)) == OK
    assert client("SAVE") == OK


def await_follower(node):
    wait_until(lambda: try_ask(node, "STRLEN", "k9") == 1 << 20, "the member to catch up")


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
@pytest.mark.parametrize(
    "greeting", [b"", PREFACE, OPENING], ids=["silent", "no stream", "no proof"]
)
def test_a_member_returns_through_a_crowded_peer_port(make_node, connect, tls, greeting):
    group = Group([make_node("--peer-secret", "s3cret", tls=tls) for _ in range(3)]).start()
    away = group.replicas()[0]
    away.kill()
    primary = group.primary()
    client = primary.client()
    context = primary.tls if greeting else None
    if context:
        context.set_alpn_protocols(["h2"])
    crowd = [connect(primary.port + PEER_OFFSET, greeting, context) for _ in range(CROWD)]
    if context:
        context.set_alpn_protocols([])
    wait_until(lambda: sum(not has_ended(each) for each in crowd) <= 32, timeout=5)
    fill_two_log_files(client)
    await_follower(away.start())


@pytest.mark.parametrize("listed", ["127.0.0.1", "[::1]"])
def test_only_connections_that_prove_nothing_are_timed_out(make_node, listed):
    host = listed.strip("[]")
    if ":" in host and not socket.has_dualstack_ipv6():
        pytest.skip("needs IPv6")
    nodes = [make_node("--bind", "127.0.0.1 -::1") for _ in range(2)]
    group = Group(nodes)
    for node in nodes:
        node.flags += ["--peers", group.peers.replace("127.0.0.1", listed)]
    primary = group.start().primary()
    assert primary.client()("WAIT", 1, 0) == 1
    seen = len(primary.log())
    address = (host, primary.port + PEER_OFFSET)
    with socket.create_connection(address) as silent, socket.create_connection(address) as idle:
        idle.sendall(PREFACE)
        wait_until(lambda: has_ended(silent) and has_ended(idle), timeout=8)
    assert primary.client()("SET", "k", "v") == OK
    assert "Cannot reach" not in primary.log()[seen:]


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
def test_the_store_has_descriptors_while_every_port_is_crowded(make_node, connect, tls):
    nodes = [make_node(tls=tls) for _ in range(3)]
    for node in nodes:
        node.flags += ["--http-port", node.port + HTTP_OFFSET]
    group = Group(nodes).start()
    away = group.replicas()[0]
    away.kill()
    primary = group.primary()
    client = primary.client()
    assert is_error(client("CONFIG", "SET", "maxclients", 10_000), "ERR CONFIG SET failed")
    for offset in (0, SENTINEL_OFFSET, HTTP_OFFSET, PEER_OFFSET):
        for _ in range(CROWD):
            connect(primary.port + offset)
    fill_two_log_files(client)
    await_follower(away.start())


def test_config_set_names_the_most_clients_that_fit(make_node):
    client = make_node().start().client()
    refusal = client("CONFIG", "SET", "maxclients", LIMIT)
    most = int(re.search(r"try with (\d+)", str(refusal))[1])
    assert is_error(client("CONFIG", "SET", "maxclients", most + 1))
    assert client("CONFIG", "SET", "maxclients", most) == OK


def test_listeners_neither_spin_nor_end_while_no_descriptor_is_left(make_node, connect):
    node = make_node()
    node.start("--peers", f"{node.address},{make_node().address}")
    wait_until(lambda: "Waiting for a group" in node.log())
    pid = node.process.pid

    def cpu_seconds():
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, LIMIT))
    client, peer = connect(node.port, b"PING\r\n"), connect(node.port + PEER_OFFSET, PREFACE)
    wait_until(lambda: node.log().count("Cannot accept a connection") >= 2)
    before = cpu_seconds()
    client.settimeout(1)
    with pytest.raises(TimeoutError):
        client.recv(1)
    assert cpu_seconds() - before < 0.3
    assert node.log().count("Cannot accept a connection") == 2

    resource.prlimit(pid, resource.RLIMIT_NOFILE, (LIMIT, LIMIT))
    client.settimeout(30)
    assert client.recv(1) and peer.recv(1)
