"""Groups, read replicas and clusters whose nodes speak TLS with each other."""

import shutil

import pytest
import redis

from harness import OK, Client, Cluster, Group, wait_until
from harness.cli import succeeds
from harness.cluster import fields
from harness.group import try_ask
from harness.tls import Authority, Pair
from harness.waiting import PATIENCE


def certificate_at(port, context):
    with Client(port, tls=context) as client:
        return client.socket.getpeercert()["subject"][0][0][1]


def test_a_group_without_plain_ports_fails_over(make_tls_server, authority, pair):
    group = Group([make_tls_server("--peer-secret", "s3cret") for _ in range(3)]).start()
    files = {"ssl_ca_certs": authority.root, "ssl_certfile": pair.cert, "ssl_keyfile": pair.key}
    options = {"ssl": True, "socket_timeout": PATIENCE, **files}
    addresses = [("127.0.0.1", node.port + 20000) for node in group.nodes]
    sentinels = redis.Sentinel(addresses, sentinel_kwargs=options, **options)

    def finds(primary):
        try:
            return sentinels.discover_master("mymaster") == ("127.0.0.1", primary.port)
        except redis.ConnectionError:
            return False

    first = group.primary()
    wait_until(lambda: finds(first))
    assert sentinels.master_for("mymaster").set("k", "x" * (3 << 20))
    first.kill()
    second = group.primary()
    wait_until(lambda: finds(second))
    assert sentinels.master_for("mymaster").strlen("k") == 3 << 20

    replica = first.start().client()
    wait_until(lambda: replica("ROLE")[:3] == [b"slave", b"127.0.0.1", second.port])
    assert replica.info("replication")["master_port"] == str(second.port)
    flags = ["--tls", "--cacert", authority.root, "--cert", pair.cert, "--key", pair.key]
    wait_until(lambda: replica("STRLEN", "k") == 3 << 20)
    succeeds("failover", *flags, node=first)
    assert group.primary() is not second


def test_a_group_moves_to_a_new_authority_without_a_restart(make_tls_server, tmp_path):
    old = Authority(tmp_path, "old")
    new = Authority(tmp_path, "intermediate", Authority(tmp_path, "new"))
    first, second = old.issue("first"), new.issue("second")
    live, roots = Pair(tmp_path / "crt", tmp_path / "key"), tmp_path / "roots"

    def install(certified, authority):
        shutil.copy(certified.cert, live.cert)
        shutil.copy(certified.key, live.key)
        shutil.copy(authority.root, roots)

    install(first, old)
    flags = ["--tls-ca-cert-file", roots]
    group = Group([make_tls_server(*flags, authority=old, pair=live) for _ in range(3)]).start()
    install(second, new)
    for node in group.nodes:
        node.tls = new.context(second)
        wait_until(lambda n=node: '"CN=second"' in n.log())
    peer_context = new.context(second)
    peer_context.set_alpn_protocols(["h2"])
    assert certificate_at(group.nodes[0].port + 10000, peer_context) == "second"

    # The restarted node needs new links in both directions.
    returning, other = group.replicas()
    returning.restart()
    other.kill()
    wait_until(lambda: try_ask(group.primary(), "SET", "k", "v") == OK)


@pytest.mark.parametrize("fault", ["foreign", "unsuitable", "distrustful", "plain"])
def test_a_peer_is_refused_with_the_cause(make_tls_server, authority, stranger, make_server, fault):
    node = make_tls_server()
    if fault == "foreign":
        other = make_tls_server(*stranger.issue("foreign").flags("--tls-client-"))
        cause, other_cause = "unable to get local issuer certificate", "it refuses this node"
    elif fault == "unsuitable":
        other = make_tls_server(pair=authority.issue("x", extension="extendedKeyUsage=serverAuth"))
        cause, other_cause = "unsuitable certificate purpose", "it refuses this node"
    elif fault == "distrustful":
        other = make_tls_server("--tls-ca-cert-file", stranger.root)
        cause, other_cause = "it refuses this node", "its certificate is not trusted"
    else:
        other = make_server()
        cause, other_cause = "does it have 'tls-replication yes'?", ""
    for each in Group([node, other]).nodes:
        each.start("--announce", each.address, wait=False)
    wait_until(lambda: cause in node.log() and other_cause in other.log(), "both to say why")
    assert "No TLS with the peer 127.0.0.1:" in node.log()
    assert node.client()("ROLE")[0] != b"master"


def test_a_dialer_without_a_certificate_gets_no_challenge(make_tls_server, authority):
    node = make_tls_server("--cluster-enabled", "yes").start()
    context = authority.context()
    context.set_alpn_protocols(["h2"])
    headers = {
        ":method": "POST",
        ":scheme": "https",
        ":authority": "node",
        ":path": "/holdfast.peer.Peer/Link",
        "content-type": "application/grpc",
        "te": "trailers",
    }
    block = b"".join(
        bytes([0, len(name), *name.encode(), len(value), *value.encode()])
        for name, value in headers.items()
    )
    preface = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])
    with Client(node.port + 10000, tls=context) as link:
        link.send_raw(preface + bytes([0, 0, len(block), 1, 4, 0, 0, 0, 1]) + block)
        heard = b""
        while b"it refuses this node (it has no certificate)" not in heard:
            more = link.socket.recv(4096)
            assert more, heard
            heard += more
    assert "it has no certificate" in node.log()


def test_a_read_replica_reaches_its_source_through_tls(make_tls_server):
    source = make_tls_server("--requirepass", "pw").start()
    source.client().must("SET", "k", "v")
    replica = make_tls_server("--masterauth", "pw").start()
    replica.client().must("REPLICAOF", "127.0.0.1", source.port)
    wait_until(lambda: try_ask(replica, "GET", "k") == b"v")


def test_a_read_replica_keeps_its_password_from_an_untrusted_source(make_tls_server, stranger):
    source = make_tls_server(authority=stranger, pair=stranger.issue("foreign")).start()
    replica = make_tls_server("--masterauth", "pw", "--replicaof", "127.0.0.1", source.port).start()
    wait_until(lambda: "its certificate is not trusted" in replica.log())
    assert "cmdstat_auth" not in source.client().info("commandstats")


@pytest.mark.parametrize("ports", ["tls", "both"])
def test_a_cluster_names_the_port_that_the_client_can_use(make_tls_server, spare_ports, ports):
    plain_ports = iter(spare_ports if ports == "both" else [0, 0])
    cluster = Cluster(lambda: make_tls_server("--tls-cluster", "yes", "--port", next(plain_ports)))
    cluster.found([cluster.start_group(), cluster.start_group()])
    key, tls_ports = cluster.key_in(cluster.groups[1]), [node.port for node in cluster.nodes]

    def check(client, expected):
        assert client("GET", key).text.endswith(f" 127.0.0.1:{expected[1]}")
        assert [entry[2][1] for entry in client("CLUSTER", "SLOTS")] == expected
        assert all(f":{port}@".encode() in client("CLUSTER", "NODES") for port in expected)
        nodes = [fields(fields(shard)["nodes"][0]) for shard in client("CLUSTER", "SHARDS")]
        assert sorted(node["tls-port"] for node in nodes) == sorted(tls_ports)
        assert all(("port" in node) == (ports == "both") for node in nodes)

    check(cluster.nodes[0].client(), tls_ports)
    if ports == "both":
        with Client(spare_ports[0]) as plain:
            check(plain, spare_ports)


def test_a_cluster_of_plain_peers_gives_tls_clients_tls_ports(
    make_server, spare_ports, authority, pair
):
    tls_ports = iter(spare_ports)
    flags = [*pair.flags(), "--tls-auth-clients", "no", "--tls-port"]
    cluster = Cluster(lambda: make_server("--threads", 1, *flags, next(tls_ports)))
    cluster.found([cluster.start_group(), cluster.start_group()])
    key = cluster.key_in(cluster.groups[1])
    assert cluster.nodes[0].client()("GET", key).text.endswith(cluster.nodes[1].address)
    with Client(spare_ports[0], tls=authority.context()) as client:
        assert client("GET", key).text.endswith(f":{spare_ports[1]}")
