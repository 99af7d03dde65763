"""Read replicas in the status and the metrics, as they come, go and die."""

from harness import OK, is_error, wait_until
from harness.access import in_touch
from harness.cli import fails, succeeds
from harness.http import metrics
from harness.status import state_of, status


def follower_of(source, start_server):
    replica = in_touch(start_server("--threads", 1, "--replicaof", "127.0.0.1", source.port))
    wait_until(lambda: state_of(replica, source) == "ready")
    return replica


def role_shown(replica, asked):
    """In the table of `holdfast status`, or None."""
    rows = [line.split() for line in succeeds("status", node=asked).splitlines()]
    return next((row[1] for row in rows if row[0] == replica.address), None)


def counted(source):
    samples = metrics(source)
    return [samples[f'read_replicas{{state="{state}"}}'] for state in ("connected", "missing")]


def test_a_new_one_is_listed_under_its_own_id(server, start_server):
    replica = follower_of(server, start_server)
    assert status(server)["members"][replica.address]["id"] == status(replica)["id"]
    assert role_shown(replica, server) == "replica"
    assert counted(server) == [1, 0]


def test_a_dead_one_is_missing_until_it_returns(server, start_server):
    replica = follower_of(server, start_server)
    replica.kill()
    wait_until(lambda: counted(server) == [0, 1])
    assert role_shown(replica, server) == "missing"
    client = server.client()
    assert client.info("replication")["connected_slaves"] == "0"
    assert client.pipeline([["SET", "k", "v"], ["WAIT", 1, 50]]) == [OK, 0]
    in_touch(replica.start())
    assert counted(server) == [1, 0]


def test_one_that_is_told_to_stop_following_is_not_missed(server, start_server):
    replica = follower_of(server, start_server)
    assert replica.client()("REPLICAOF", "NO", "ONE") == OK
    wait_until(lambda: counted(server) == [0, 0])


def test_an_operator_has_it_forgotten_whichever_member_it_followed(group, start_server):
    primary, source = group.primary(), group.replicas()[0]
    replica = follower_of(source, start_server)
    assert role_shown(replica, primary) == "replica"
    assert "no such member" in fails("member", "remove", replica.address, node=primary)
    replica.kill()
    wait_until(lambda: role_shown(replica, primary) == "missing")
    assert "Forgot" in succeeds("member", "remove", replica.address, node=primary)
    assert role_shown(replica, primary) is None
    assert counted(source) == [0, 0]
    assert is_error(source.client()("HOLDFAST", "REMOVE-MEMBER", replica.address))
