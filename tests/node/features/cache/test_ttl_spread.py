"""The setting ttl-spread-keys."""

import pytest

from harness import is_error

SECONDS = 100_000
MS = SECONDS * 1000
DEADLINE = 4_000_000_000_000


@pytest.fixture
def client(start_server):
    return start_server("--ttl-spread-keys", "page:*", "user:*").client()


def ttls_after(client, command, key="user:1", exists=True, read="PTTL"):
    """What 40 runs leave. A transaction stops the clock."""
    prepare = ["SET", key, 1] if exists else ["DEL", key]
    steps = [prepare, [key if word == "K" else word for word in command], [read, key]] * 40
    return set(client.pipeline([["MULTI"], *steps, ["EXEC"]])[-1][2::3])


def test_every_relative_ttl_is_lengthened_by_up_to_a_tenth(client):
    client.must("SET", "source", 1)
    fill = (
        "redis.call('CACHE.FILL', KEYS[1], redis.call('CACHE.GET', KEYS[1])[3], 1, 'PX', ARGV[1])"
    )
    for command in [
        ["SET", "K", 1, "EX", SECONDS],
        ["SET", "K", 1, "PX", MS, "XX"],
        ["SETEX", "K", SECONDS, 1],
        ["PSETEX", "K", MS, 1],
        ["MSETEX", 2, "other", 1, "K", 1, "PX", MS],
        ["GETEX", "K", "EX", SECONDS],
        ["INCREX", "K", "PX", MS],
        ["EXPIRE", "K", SECONDS],
        ["PEXPIRE", "K", MS, "NX"],
        ["RESTORE", "K", MS, client("DUMP", "source"), "REPLACE"],
        ["EVAL", fill, 1, "K", MS],
    ]:
        exists = command[0] != "EVAL"
        ttls = ttls_after(client, command, exists=exists)
        assert len(ttls) > 30 and min(ttls) >= MS and max(ttls) <= MS * 1.1, command
        assert ttls_after(client, command, key="lock:1", exists=exists) == {MS}, command


def test_locks_deadlines_and_deletions_are_left_alone(client):
    assert ttls_after(client, ["SET", "K", 1, "NX", "PX", MS], exists=False) == {MS}
    for command in (["SET", "K", 1, "PXAT", DEADLINE], ["PEXPIREAT", "K", DEADLINE]):
        assert ttls_after(client, command, read="PEXPIRETIME") == {DEADLINE}
    assert ttls_after(client, ["EXPIRE", "K", 0]) == {-2}
    assert ttls_after(client, ["SET", "K", 1]) == {-1}
    assert min(ttls_after(client, ["PEXPIRE", "K", 9 * 10**18])) >= 9 * 10**18


def test_it_is_off_by_default_and_changes_live(server):
    client, command = server.client(), ["PEXPIRE", "K", MS]
    assert ttls_after(client, command) == {MS}
    client.must("CONFIG", "SET", "ttl-spread-keys", "a* user:?", "ttl-spread-percent", 100)
    assert client("CONFIG", "GET", "ttl-spread-keys")[1] == b"a* user:?"
    assert 1.5 * MS < max(ttls_after(client, command)) <= 2 * MS
    assert is_error(client("CONFIG", "SET", "ttl-spread-percent", 101), "ERR")
    client.must("CONFIG", "SET", "ttl-spread-keys", "")
    assert ttls_after(client, command) == {MS}
