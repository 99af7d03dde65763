"""LOCK.GUARD inside MULTI and scripts, where it needs no connection of its own."""

import itertools

import pytest
import redis

from harness import NULL_ARRAY, OK, is_error, wait_until
from harness.locks import HOUR

SCRIPT = "redis.call('LOCK.GUARD', KEYS[1], ARGV[1]) return redis.call('INCR', KEYS[2])"


def transact(client, *commands):
    return client.pipeline([["MULTI"], *commands, ["EXEC"]])[-1]


def test_guards_are_checked_before_anything_runs_wherever_they_stand(client):
    names = [f"lock{number}" for number in range(4)]
    guards = [["LOCK.GUARD", name, client("LOCK.ACQUIRE", name, "a", HOUR)] for name in names]
    assert transact(client, guards[0], ["INCR", "n"], *guards[1:]) == [OK, 1, OK, OK, OK]
    assert transact(client, ["LOCK.RELEASE", names[0], "a"], guards[0]) == [0, OK]
    for commands in itertools.permutations([guards[0], guards[1], ["INCR", "n"]]):
        assert transact(client, *commands) == NULL_ARRAY
    assert transact(client, ["INCR", "n"]) == [2]
    assert client.info("locks")["lock_guard_refusals"] == "6"


def test_a_guard_that_cannot_be_checked_discards_the_transaction(server, client):
    token = client("LOCK.ACQUIRE", "l", "a", HOUR)
    for words in (["l", "x"], ["l", 0], ["l"]):
        assert is_error(transact(client, ["INCR", "n"], ["LOCK.GUARD", *words]), "EXECABORT")
    client.pipeline([["MULTI"], ["INCR", "n"], ["LOCK.GUARD", "l", token]])
    server.client().must("ACL", "SETUSER", "default", "resetkeys", "~n")
    assert is_error(client("EXEC"), "EXECABORT")
    assert transact(client, ["INCR", "n"]) == [1]


def test_a_guard_ends_a_script_and_leaves_nothing_on_the_connection(client):
    token = client("LOCK.ACQUIRE", "l", "a", HOUR)
    assert client("EVAL", SCRIPT, 2, "l", "n", token) == 1
    client.must("LOCK.BREAK", "l")
    assert is_error(client("EVAL", SCRIPT, 2, "l", "n", token), "NOTHELD")
    assert is_error(transact(client, ["EVAL", SCRIPT, 2, "l", "n", token])[0], "NOTHELD")
    assert transact(client, ["INCR", "n"]) == [2]


def test_a_pooled_client_cannot_write_after_a_break(server, client):
    pool = redis.ConnectionPool(port=server.port)
    pooled = redis.Redis(connection_pool=pool)
    token = pooled.execute_command("LOCK.ACQUIRE", "l", "a", HOUR)

    def guarded_increment():
        pipe = pooled.pipeline()
        pipe.execute_command("LOCK.GUARD", "l", token)
        pool.get_connection("PING")  # Another thread takes the one that was last used.
        return pipe.incr("n").execute()[1]

    assert guarded_increment() == 1
    client.must("LOCK.BREAK", "l")
    with pytest.raises(redis.WatchError):
        guarded_increment()
    with pytest.raises(redis.ResponseError, match="NOTHELD"):
        pooled.register_script(SCRIPT)(["l", "n"], [token])
    assert client("GET", "n") == b"1"
    pool.disconnect()


def test_a_replica_vouches_for_no_token(group):
    token = group.primary().client()("LOCK.ACQUIRE", "l", "a", HOUR)
    replica = group.replicas()[0].client()
    wait_until(lambda: isinstance(replica("LOCK.INFO", "l"), list))
    assert "READONLY" in transact(replica, ["LOCK.GUARD", "l", token], ["GET", "n"]).text
    assert is_error(replica("EVAL", SCRIPT, 2, "l", "n", token), "READONLY")


def test_in_a_cluster_a_guard_is_routed_like_a_key(start_cluster):
    cluster = start_cluster()
    owner, other = (group.primary().client() for group in cluster.groups)
    name = cluster.key_in(cluster.groups[0])
    key = f"{{{name}}}n"
    guard = ["LOCK.GUARD", name, owner("LOCK.ACQUIRE", name, "a", HOUR)]
    assert transact(owner, ["INCR", key], guard) == [1, OK]
    assert owner("EVAL", SCRIPT, 2, name, key, guard[2]) == 2
    assert is_error(other.pipeline([["MULTI"], guard, ["EXEC"]])[1], "MOVED")
    owner.must("LOCK.BREAK", name)
    assert transact(owner, ["INCR", key], guard) == NULL_ARRAY
    assert is_error(owner("EVAL", SCRIPT, 2, name, key, guard[2]), "NOTHELD")
    assert owner("GET", key) == b"2"
