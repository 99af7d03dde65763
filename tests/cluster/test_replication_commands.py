"""ROLE, INFO replication, WAIT, WAITAOF, FAILOVER and REPLICAOF."""

import contextlib
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import OK, Status, is_error, wait_until


def connected_primary(group):
    client = group.primary().client()
    wait_until(lambda: client.info("replication")["connected_slaves"] == "2")
    return client


def test_a_single_node_is_a_primary_without_replicas(client):
    role, _, replicas = client("ROLE")
    assert (role, replicas) == (b"master", [])
    assert client.pipeline([["SET", "k", 1], ["WAIT", 0, 0], ["WAITAOF", 1, 0, 0]]) == [
        OK,
        0,
        [1, 0],
    ]
    assert client("WAIT", 1, 20) == 0
    assert client.pipeline([["MULTI"], ["WAIT", 1, 0], ["EXEC"]])[-1] == [0]
    assert client("REPLICAOF", "no", "one") == OK
    assert is_error(client("REPLICAOF", "a\r\nrole:master", 1), "ERR")
    assert is_error(client("HOLDFAST", "ADD-MEMBER", "nowhere"), "ERR")
    assert client("ROLE")[0] == b"master"


def test_bad_arguments_get_the_errors_of_redis(start_server, redis_server):
    ours, theirs = start_server("--appendonly", "no").client(), redis_server.client()
    for command in [
        "WAIT x 0",
        "WAIT -1 0",
        "WAIT 1 -1",
        "WAIT 1 x",
        "WAIT 1 9223372036854775807",
        "WAITAOF 0 0 0",
        "WAITAOF 1 0 0",
        "WAITAOF 2 0 0",
        "WAITAOF 0 -1 0",
        "FAILOVER",
        "FAILOVER ABORT",
        "FAILOVER ABORT TIMEOUT 1",
        "FAILOVER TIMEOUT 0",
        "FAILOVER TO 127.0.0.1",
        "FAILOVER FORCE FORCE",
        "REPLICAOF 127.0.0.1 x",
        "REPLICAOF 127.0.0.1 70000",
    ]:
        assert ours(*command.split()) == theirs(*command.split()), command


def test_role_and_info_show_who_follows_whom(group):
    primary, client = group.primary(), connected_primary(group)
    assert {int(port) for _, port, _ in client("ROLE")[2]} == {n.port for n in group.replicas()}
    for node in group.replicas():
        replica = node.client()
        wait_until(lambda r=replica: r.info("replication")["master_port"] == str(primary.port))
        assert replica("ROLE")[:4] == [b"slave", b"127.0.0.1", primary.port, b"connected"]
        info = replica.info("replication")
        assert (info["role"], info["master_link_status"]) == ("slave", "up")
        assert info["master_replid"] == client.info("replication")["master_replid"]
        for command in (["WAIT", 0, 0], ["WAITAOF", 0, 0, 0], ["FAILOVER"]):
            assert "replica" in replica(*command).text
        assert is_error(replica("REPLICAOF", "NO", "ONE"), "ERR")


@pytest.mark.parametrize("appendfsync", ["always", "everysec"])
def test_wait_counts_only_replicas_that_have_the_write(start_group, appendfsync):
    group = start_group("--appendfsync", appendfsync)
    client = connected_primary(group)
    assert client.pipeline([["SET", "k", 1], ["WAIT", 2, 0]]) == [OK, 2]
    assert client.pipeline([["SET", "k", 2], ["WAITAOF", 1, 2, 0]]) == [OK, [1, 2]]

    paused = group.replicas()[0]
    paused.pause()
    replies = client.pipeline([["SET", "k", 3], ["WAIT", 1, 0], ["WAIT", 2, 100]])
    assert replies == [OK, 1, 1]
    client.send("WAIT", 2, 0)
    paused.resume()
    assert client.read() == 2


def test_failover_hands_over_to_the_named_member(group, make_server):
    client = connected_primary(group)
    target = group.replicas()[1]
    client.must("SET", "k", "kept")
    assert is_error(client("FAILOVER", "TO", "127.0.0.1", make_server().port), "ERR")
    assert client("FAILOVER", "TO", "127.0.0.1", target.port, "TIMEOUT", 5000) == OK
    wait_until(lambda: group.primary() is target)
    assert target.client()("GET", "k") == b"kept"


def test_replicaof_follows_a_node_until_told_to_stop(start_server):
    source, follower = start_server(), start_server()
    source.client().must("SET", "k", "copied")
    assert follower.client()("REPLICAOF", "127.0.0.1", source.port) == OK

    def on_follower(*command):
        """It closes its connections when its role changes."""
        try:
            with follower.client() as client:
                return client(*command)
        except ConnectionError:
            return None

    wait_until(lambda: on_follower("GET", "k") == b"copied")
    assert is_error(on_follower("SET", "k", 1), "READONLY")
    assert on_follower("ROLE")[:3] == [b"slave", b"127.0.0.1", source.port]
    again = on_follower("SLAVEOF", "127.0.0.1", source.port)
    assert again == Status("OK Already connected to specified master")

    assert on_follower("REPLICAOF", "NO", "ONE") == OK
    wait_until(lambda: on_follower("APPEND", "k", "!") == 7)
    assert source.client()("GET", "k") == b"copied"


def test_replicaof_answers_once_the_node_has_stepped_down(start_server):
    source, follower = start_server(), start_server()
    client = follower.client()
    follow = ["REPLICAOF", "127.0.0.1", source.port]
    written, followed, role = client.pipeline([["SET", "k", "v"], follow, ["ROLE"]])
    assert (written, followed, role[0]) == (OK, OK, b"slave")
    later = follower.client()
    wait_until(lambda: later.info("replication")["master_link_status"] == "up")
    assert client("GET", "k") is None


def test_a_handover_ends_busy_connections_without_an_error_reply(group):
    """Client libraries send a command again after a close, but give it up on an error."""
    control = connected_primary(group)
    writers = [group.primary().client() for _ in range(4)]

    def count_until_closed(client):
        acknowledged = 0
        with contextlib.suppress(ConnectionError):
            while client.must("INCR", "n"):
                acknowledged += 1
        return acknowledged

    with ThreadPoolExecutor(len(writers)) as pool:
        counts = pool.map(count_until_closed, writers)
        wait_until(lambda: control("GET", "n"))
        assert control("FAILOVER") == OK
    assert int(group.primary().client()("GET", "n")) == sum(counts)


def test_pipelined_replicaof_commands_take_effect_in_order(start_server):
    first, second, node = start_server(), start_server(), start_server()

    def pipeline(*commands):
        """Nothing if the node closed the connection, as it does when its role changes."""
        with contextlib.suppress(ConnectionError), node.client() as client:
            return client.pipeline(commands)
        return None

    def follow(source):
        return ["REPLICAOF", "127.0.0.1", source.port]

    def follows(source):
        replies = pipeline(["ROLE"])
        return replies and replies[0][2:4] == [source.port, b"connected"]

    stop = ["REPLICAOF", "NO", "ONE"]
    for _ in range(5):
        if pipeline(follow(first), stop) != [OK, OK]:
            wait_until(lambda: pipeline(stop) == [OK])
        wait_until(lambda: pipeline(["SET", "k", 1]) == [OK], "the node to take writes")
        assert pipeline(["WAIT", 0, 0], ["GET", "k"]) == [0, b"1"]

    assert pipeline(follow(first)) == [OK]
    wait_until(lambda: follows(first))
    assert pipeline(follow(second), follow(first)) == [OK, OK]
    wait_until(lambda: follows(first))


def test_a_member_restored_from_an_older_copy_stops_and_says_why(group, tmp_path):
    client, member = connected_primary(group), group.replicas()[0]
    member.stop()
    shutil.copytree(member.dir, tmp_path / "copy")
    member.start()
    assert client.pipeline([["SET", "k", 1], ["WAIT", 2, 0]]) == [OK, 2]
    member.stop()
    shutil.rmtree(member.dir)
    shutil.copytree(tmp_path / "copy", member.dir)
    assert "older than what the node has acknowledged" in member.start_fails()
    assert client("INCR", "k") == 2
