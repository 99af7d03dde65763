"""LOCK.* and `holdfast lock` while a lock's slot moves to another group."""

import subprocess
import time

from harness import NULL_ARRAY, OK, is_error, wait_until
from harness.cli import command_line
from harness.cluster import fields, id_of, slot_of
from harness.locks import HOUR, describe, holders, wait_in_line


def start_move(name, source, target, *options):
    slot = slot_of(name)
    source.primary().client().must("CLUSTER", "MOVESLOTS", id_of(target), slot, slot, *options)


def phase(group):
    return fields(group.primary().client()("CLUSTER", "MOVES")[0])["phase"]


def test_a_lock_moves_with_its_slot_and_its_lease_restarts(start_cluster):
    cluster = start_cluster()
    source, target = cluster.groups
    name = cluster.key_in(source)
    client, keeper, guarded = (source.primary().client() for _ in range(3))
    client.must("LOCK.ACQUIRE", name, "former", HOUR)
    client.must("LOCK.RELEASE", name, "former", "REQUEST", 1)
    token = keeper("LOCK.ACQUIRE", name, "a", HOUR, "KEEPALIVE")
    assert guarded("LOCK.GUARD", name, token) == OK
    waiter = wait_in_line(source.primary(), name, "b")

    start_move(name, source, target, "LINGER", "catching-up", 500)
    moving = time.monotonic()
    assert is_error(waiter.read(), "MOVED")
    assert keeper.is_closed()
    wait_until(lambda: phase(source) == b"done")
    other_key = cluster.key_in(source)
    assert guarded.pipeline([("MULTI",), ("SET", other_key, 1), ("EXEC",)])[-1] == NULL_ARRAY
    assert client("LOCK.LIST") == [] and client.info("locks")["locks"] == "0"

    client = target.primary().client()
    (holder,) = describe(client, name)["holders"]
    assert holder["token"] == token
    assert holder["ttl"] >= HOUR - (time.monotonic() - moving) * 1000 + 400
    assert client("LOCK.RELEASE", name, "former", "REQUEST", 1) == 0
    assert client("LOCK.RELEASE", name, "a") == 0
    assert client("LOCK.ACQUIRE", name, "b", HOUR) > token


def test_the_cli_follows_redirects(start_cluster):
    cluster = start_cluster()
    source, target = cluster.groups
    name = cluster.key_in(source)
    words = command_line("lock", name, node=target.primary())
    words += ["--", "sh", "-c", "echo ready; read _"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        start_move(name, source, target)
        wait_until(lambda: phase(source) == b"done")
        client = target.primary().client()
        assert len(holders(client, name)) == 1
        process.communicate(b"\n")
    assert (process.returncode, holders(client, name)) == (0, [])
