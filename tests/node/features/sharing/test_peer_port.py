"""Without a peer secret, the peer port is no way around the clients' passwords."""

import shutil
import time

import pytest

from harness import OK, is_error, wait_until
from harness.access import in_touch, lets_in

LOCKS = {
    "a password": [["ACL", "SETUSER", "default", "resetpass", ">boss"]],
    "off": [
        ["ACL", "SETUSER", "admin", "on", ">boss", "~*", "&*", "+@all"],
        ["ACL", "SETUSER", "default", "off"],
    ],
}
BUSY_FOR_300_MS = """
local function now() local time = redis.call('TIME') return time[1] * 1e6 + time[2] end
local finish = now() + 3e5
while now() < finish do end
"""


def as_operator(node, lock):
    client = node.client(password=None)
    assert client("AUTH", "admin" if lock == "off" else "default", "boss") == OK
    return client


@pytest.mark.parametrize("flags", [[], ["--requirepass", "revoked"]])
@pytest.mark.parametrize("lock", LOCKS)
def test_a_locked_group_takes_in_only_nodes_with_an_operators_password(start_group, lock, flags):
    group = start_group(*flags)
    primary, (replaced, away) = group.primary(), group.replicas()
    client = primary.client()
    assert client("SET", "k", "private") == OK
    wait_until(lambda: b"peer-key" in (away.dir / "holdfast-data/SETTINGS").read_bytes())
    away.kill()
    assert client.pipeline(LOCKS[lock]) == [OK] * len(LOCKS[lock])
    user = "admin" if lock == "off" else "default"
    in_touch(away.start(), user, "boss")

    replaced.kill()
    shutil.rmtree(replaced.dir)
    replaced.start()
    wait_until(lambda: "the peer secrets differ" in replaced.log())
    assert is_error(replaced.client()("GET", "k"), "MASTERDOWN")

    in_touch(replaced.restart("--requirepass", "boss", wait=False), user, "boss")
    assert as_operator(replaced, lock)("GET", "k") == b"private"


def test_a_password_that_was_set_and_revoked_does_not_open_the_peer_port(start_group):
    group = start_group("--requirepass", "boss")
    primary, (replaced, other) = group.primary(), group.replicas()
    wait_until(lambda: b"peer-key" in (other.dir / "holdfast-data/SETTINGS").read_bytes())
    clients = [primary.client(), other.client()]
    assert [client("CONFIG", "SET", "requirepass", "") for client in clients] == [OK, OK]
    assert clients[0]("ACL", "SETUSER", "default", "resetpass", ">boss") == OK

    replaced.kill()
    shutil.rmtree(replaced.dir)
    replaced.start("--requirepass", "")
    wait_until(lambda: "the peer secrets differ" in replaced.log())
    assert is_error(replaced.client()("GET", "k"), "MASTERDOWN")
    in_touch(replaced.restart("--requirepass", "boss"))


def test_a_group_without_a_key_answers_once_its_replica_has_the_new_password(founded):
    # The primary makes no key until it has seen every member.
    for node in founded.nodes:
        node.kill()
    for node in founded.nodes[:2]:
        node.start("--failover-timeout", 400)
    admin, (replica,) = founded.primary().client(), founded.replicas()
    busy = in_touch(replica).client()
    busy.must("PING")
    assert admin("CONFIG", "SET", "requirepass", "old") == OK
    time.sleep(2.2)  # Until the link for calls between the members has been given up.
    busy.send("EVAL_RO", BUSY_FOR_300_MS, 0)
    time.sleep(0.02)
    assert admin("CONFIG", "SET", "requirepass", "new") == OK
    assert not lets_in(replica, "default", "old")
    assert b"peer-key" not in (replica.dir / "holdfast-data/SETTINGS").read_bytes()


def test_a_read_replica_outlasts_its_password_but_not_its_user(server, make_server):
    client = server.client()
    assert client("ACL", "SETUSER", "copier", "on", ">pw", "+replconf", "+ping") == OK
    flags = (
        "--replicaof",
        "127.0.0.1",
        server.port,
        "--masteruser",
        "copier",
        "--masterauth",
        "pw",
    )
    replica = in_touch(make_server(*flags).start()).client()
    assert client("ACL", "SETUSER", "copier", "resetpass", ">other") == OK
    assert client("SET", "k", "v") == OK
    wait_until(lambda: replica("GET", "k") == b"v")
    assert client("ACL", "DELUSER", "copier") == 1
    wait_until(lambda: is_error(replica("GET", "k"), "MASTERDOWN"))
    assert client.info("replication")["connected_slaves"] == "0"
