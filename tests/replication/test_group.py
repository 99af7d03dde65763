"""Groups and read replicas of real servers on loopback."""

import contextlib
import random
import shutil
import socket

import pytest

from harness import OK, Group, is_error, wait_until
from harness.group import try_ask

STALE_READS = ("--replica-serve-stale-data", "yes")


def write(group, *command):
    def done():
        reply = try_ask(group.primary(), *command)
        return reply is not None and not is_error(reply)

    wait_until(done, f"{command[:2]} to succeed")


def await_value(nodes, key, value):
    for node in nodes:
        wait_until(lambda n=node: try_ask(n, "GET", key) == value, f"{key} on {node.port}")


def await_voters(nodes):
    for node in nodes:
        wait_until(lambda n=node: b"holdfast_voter:1" in (try_ask(n, "INFO", "replication") or b""))


def wipe(node):
    node.kill()
    shutil.rmtree(node.dir)
    node.dir.mkdir()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_group_forms_only_once_all_are_there_and_ignores_proxies(make_server):
    proxy = f"http://{make_server().address}"
    env = {"http_proxy": proxy, "https_proxy": proxy, "grpc_proxy": proxy, "no_proxy": ""}
    nodes = [make_server("--threads", threads, env=env) for threads in (1, 2, 3)]
    group = Group(nodes)
    for node in nodes:
        node.flags += ["--peers", group.peers.replace("127.0.0.1", "localhost")]
    for node in nodes[:2]:
        node.start()
    wait_until(lambda: "Waiting for a group" in nodes[0].log())
    assert all(is_error(try_ask(node, "SET", "k", 1)) for node in nodes[:2])
    nodes[2].start()
    write(group, "SET", "k", "v")
    await_value(nodes, "k", b"v")
    assert is_error(try_ask(group.replicas()[0], "SET", "k", 2), "READONLY")


def test_acknowledged_writes_outlive_the_primary_and_then_everyone(group):
    first = group.primary()
    write(group, "SET", "a", 1)
    first.kill()
    write(group, "SET", "b", 2)
    await_value([first.start()], "b", b"2")
    assert "Receiving a snapshot" not in first.log()
    for node in group.nodes:
        node.kill()
    group.start()
    await_value(group.nodes, "a", b"1")
    await_value(group.nodes, "b", b"2")


def test_a_deposed_primary_takes_back_what_did_not_commit(start_group):
    group = start_group(*STALE_READS)
    first, others = group.primary(), group.replicas()
    client = first.client()
    client.must("SET", "k", "committed")
    for node in others:
        node.kill()
    client.send("SET", "k", "uncommitted")
    with contextlib.suppress(ConnectionError):
        assert is_error(client.read())
    await_value([first], "k", b"committed")
    first.pause()
    for node in others:
        node.start()
    wait_until(lambda: try_ask(group.primary(others), "SET", "later", 1) == OK)
    first.resume()
    await_value([first], "later", b"1")
    assert try_ask(first, "GET", "k") == b"committed"


def test_a_paused_primary_serves_no_stale_read_when_it_wakes(group):
    first, others = group.primary(), group.replicas()
    client = first.client()
    client.must("SET", "k", "old")
    first.pause()
    wait_until(lambda: try_ask(group.primary(others), "SET", "k", "new") == OK)
    client.send("GET", "k")
    first.resume()
    with contextlib.suppress(ConnectionError):
        assert client.read() != b"old"


def test_wiped_nodes_return_by_full_sync_and_vote_again(group):
    big = random.Random(1).randbytes(3 << 20)
    write(group, "SET", "saved", big)
    for node in group.nodes:
        await_value([node], "saved", big)
        wait_until(lambda n=node: try_ask(n, "SAVE") == OK, "a snapshot")
    write(group, "SET", "logged", 1)
    for node in group.nodes:
        wipe(node)
        await_value([node.start()], "logged", b"1")
        await_voters([node])
        await_value([node], "saved", big)
    assert any("Receiving a snapshot" in node.log() for node in group.nodes)
    wait_until(lambda: group.primary().client().info("replication")["connected_slaves"] == "2")


def test_two_wiped_nodes_neither_form_a_group_nor_wipe_the_third(start_group):
    group = start_group(*STALE_READS)
    write(group, "SET", "k", "v")
    await_value(group.nodes, "k", b"v")
    survivor, *others = group.nodes
    for node in others:
        wipe(node)
    wait_until(lambda: b"role:slave" in (try_ask(survivor, "INFO", "replication") or b""))
    for node in others:
        node.start()
    wait_until(lambda: all("is in a group already" in node.log() for node in others))
    wait_until(lambda: all(is_error(try_ask(node, "SET", "k", "w")) for node in group.nodes))
    await_value([survivor], "k", b"v")
    wait_until(lambda: try_ask(survivor, "HOLDFAST", "RECOVER") == OK)
    await_value(others, "k", b"v")
    await_voters(others)


def test_sigterm_hands_over_before_the_primary_exits(group):
    first = group.primary()
    write(group, "SET", "k", "v")
    wait_until(lambda: try_ask(first, "WAIT", 2, 0) == 2)
    first.stop()
    assert "Handing over" in first.log()
    assert try_ask(group.primary(), "GET", "k") == b"v"


def test_a_priority_of_zero_gives_the_lead_away(group):
    first = group.primary()
    assert try_ask(first, "CONFIG", "SET", "replica-priority", 0) == OK
    wait_until(lambda: group.primary() is not first)


def test_a_restarted_single_node_grows_into_a_group_with_its_data(start_server, make_server):
    single, unused = start_server(), start_server()
    single.client().must("SET", "k", "v")
    assert not listens(single.port + 10000)
    single.stop()
    unused.stop()
    group = Group([make_server(), unused, single]).start()
    await_value(group.nodes, "k", b"v")
    await_voters(group.nodes)
    single.kill()
    write(group, "SETRANGE", "k", 1, "!")
    await_value(group.nodes[:2], "k", b"v!")


def test_a_node_with_another_secret_gets_nothing(start_group):
    group = start_group("--peer-secret", "right")
    stranger = group.replicas()[0]
    wipe(stranger)
    stranger.start("--peer-secret", "wrong")
    write(group, "SET", "k", "v")
    wait_until(lambda: "the peer secrets differ" in stranger.log())
    assert try_ask(stranger, "GET", "k") != b"v"
    await_value([stranger.restart("--peer-secret", "right")], "k", b"v")


def test_unsafe_or_impossible_settings_stop_the_start(make_server):
    node, other = make_server(), make_server()
    peers = f"{node.address},{other.address}"
    assert "secret" in node.start_fails("--peers", peers, "--bind", "0.0.0.0")
    assert "appendonly" in node.start_fails("--peers", peers, "--appendonly", "no")
    assert "--announce" in node.start_fails("--peers", other.address)
    assert "55535" in node.start_fails("--peers", f"{node.address},127.0.0.1:60000")
    with socket.create_server(("127.0.0.1", node.port + 10000)):
        assert "in use" in node.start_fails("--peers", peers)


def test_read_replicas_chain_and_follow_across_a_failover(group, start_server):
    first = group.primary()
    write(group, "SET", "k", 1)
    near = start_server("--replicaof", f"127.0.0.1 {first.port}")
    far = start_server()
    far.client().must("SET", "own", 1)
    assert try_ask(far, "REPLICAOF", "127.0.0.1", near.port) == OK
    await_value([near, far], "k", b"1")
    assert try_ask(far, "GET", "own") is None

    subscribers = [node.client() for node in (group.replicas()[0], near, far)]
    for subscriber in subscribers:
        subscriber.must("SUBSCRIBE", "news")
    news = b"n" * (3 << 20)
    write(group, "PUBLISH", "news", news)
    assert all(subscriber.read() == [b"message", b"news", news] for subscriber in subscribers)

    first.kill()
    near.restart()
    write(group, "SET", "k", 2)
    await_value([near, far], "k", b"2")
    assert near.log().count("Receiving a snapshot") == 1


def test_a_read_replica_keeps_its_copy_when_the_source_comes_back_wiped(start_server):
    source = start_server()
    source.client().must("SET", "k", "v")
    replica = start_server("--replicaof", f"127.0.0.1 {source.port}", *STALE_READS)
    await_value([replica], "k", b"v")
    wipe(source)
    source.start().client().must("SET", "k", "new")
    wait_until(lambda: "has lost the data" in replica.log())
    assert try_ask(replica, "GET", "k") == b"v"
    assert not is_error(try_ask(replica, "REPLICAOF", "127.0.0.1", source.port))
    await_value([replica], "k", b"new")


def test_a_source_needs_its_password_and_a_log_but_no_particular_port(start_server):
    source = start_server("--requirepass", "pass", "--appendonly", "no")
    source.client().must("SET", "k", "v")
    with socket.create_server(("127.0.0.1", source.port + 10000)):
        replica = start_server("--replicaof", f"127.0.0.1 {source.port}")
        wait_until(lambda: "NOAUTH" in replica.log())
        replica.client().must("CONFIG", "SET", "masterauth", "pass")
        wait_until(lambda: "needs appendonly yes" in replica.log())
        source.client().must("CONFIG", "SET", "appendonly", "yes")
        await_value([replica], "k", b"v")
    assert is_error(source.client()("CONFIG", "SET", "appendonly", "no"))


@pytest.mark.parametrize("replica_is_away", [False, True])
def test_a_read_replica_copies_a_restored_source_anew(start_server, tmp_path, replica_is_away):
    source = start_server()
    source.stop()
    shutil.copytree(source.dir, tmp_path / "backup")
    replica = start_server("--replicaof", f"127.0.0.1 {source.start().port}")
    for number in range(5):
        source.client().must("SET", f"old{number}", 1)
    await_value([replica], "old4", b"1")
    if replica_is_away:
        replica.kill()
    wipe(source)
    shutil.copytree(tmp_path / "backup", source.dir, dirs_exist_ok=True)
    client = source.start().client()
    keys = [b"new%d" % number for number in range(8 if replica_is_away else 1)]
    for key in keys:
        client.must("SET", key, 1)
    if replica_is_away:
        replica.start()
    assert client("WAIT", 1, 0) == 1
    await_value([replica], keys[-1], b"1")
    assert sorted(try_ask(replica, "KEYS", "*")) == keys


def test_two_single_nodes_with_data_do_not_both_take_writes_as_peers(start_server, make_server):
    kept, other = start_server(), start_server()
    for node in (kept, other):
        node.client().must("SET", "owner", node.port)
    group = Group([kept, other, make_server()])
    for node in (kept, other):
        node.restart()
    for node in (kept, other):
        wait_until(lambda n=node: is_error(try_ask(n, "SET", "k", 1), "MISCONF"), "a refusal")
    wipe(other)
    await_value([other.start()], "owner", b"%d" % kept.port)
    write(group, "SET", "k", 2)


def test_the_peer_port_is_no_way_around_acl_users(make_server, start_server, tmp_path):
    users = tmp_path / "users.acl"
    users.write_text("user default off\nuser copier on >pass ~* +@all\n")
    node = make_server("--aclfile", users)
    assert "--peer-secret" in node.start_fails("--peers", f"{node.address},{make_server().address}")

    source = start_server()
    client = source.client()
    client.must("SET", "k", "v")
    client.must("ACL", "SETUSER", "copier", "on", ">pass", "~*", "+@all")
    client.must("ACL", "SETUSER", "default", "resetpass", ">other")
    login = ("--masteruser", "copier", "--masterauth", "pass")
    replica = start_server(
        "--requirepass", "other", "--replicaof", f"127.0.0.1 {source.port}", *login
    )
    await_value([replica], "k", b"v")
    stranger = make_server()
    stranger.start("--peers", f"{source.address},{stranger.address}")
    wait_until(lambda: "the peer secrets differ" in stranger.log())
