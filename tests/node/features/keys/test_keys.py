"""What comparing replies with Redis cannot show: time, chance, shards and restarts."""

import itertools
import random

import pytest

from harness import OK, is_error, wait_until


def fill(client, keys, *options):
    assert set(client.pipeline([["SET", key, "v", *options] for key in keys])) == {OK}


def names(prefix, count):
    return {f"{prefix}:{i}".encode() for i in range(count)}


def now_ms(client):
    seconds, microseconds = client.must("TIME")
    return int(seconds) * 1000 + int(microseconds) // 1000


def test_a_key_is_gone_from_the_moment_that_it_expires(client):
    for command, reply in [
        (["GET", "k"], None),
        (["TTL", "k"], -2),
        (["PERSIST", "k"], 0),
        (["DEL", "k"], 0),
        (["APPEND", "k", "ab"], 2),
        (["INCR", "k"], 1),
        (["SETNX", "k", "v"], 1),
        (["COPY", "k", "other"], 0),
        (["KEYS", "*"], []),
        (["RANDOMKEY"], None),
    ]:
        deadline = now_ms(client) + 20
        client.must("SET", "k", "41", "PXAT", deadline)
        wait_until(lambda deadline=deadline: now_ms(client) > deadline)
        assert client(*command) == reply, command
        assert client("PTTL", "k") < 0


def test_keys_that_nobody_reads_expire_and_others_stay(client):
    fill(client, names("short", 3000), "PX", 50)
    fill(client, names("long", 100), "EX", 10_000)
    fill(client, names("lasting", 100))
    wait_until(lambda: client("DBSIZE") == 200, "active expiry")
    assert set(client("KEYS", "*")) == names("long", 100) | names("lasting", 100)


def test_an_expiry_that_was_taken_away_or_put_off_does_not_fire(client):
    changes = [["PERSIST", "a"], ["EXPIRE", "b", 10_000], ["SET", "c", "v"], ["RENAME", "e", "d"]]
    writes = [["SET", key, "v", "PX", 30] for key in ("a", "b", "c", "d", "witness")]
    client.pipeline([["MULTI"], ["SET", "e", "v"], *writes, *changes, ["EXEC"]])
    wait_until(lambda: client("EXISTS", "witness") == 0)
    assert client("EXISTS", "a", "b", "c", "d") == 4


@pytest.mark.parametrize("change", ["grows", "shrinks"])
def test_scan_returns_every_lasting_key_while_the_keyspace_changes(client, change):
    lasting, passing = names("lasting", 500), sorted(names("passing", 20_000))
    fill(client, lasting)
    if change == "shrinks":
        fill(client, passing)
    seen, cursor = set(), 0
    while cursor != b"0":
        cursor, keys = client.must("SCAN", cursor, "COUNT", 20)
        seen.update(keys)
        batch, passing = passing[:1000], passing[1000:]
        if batch:
            fill(client, batch) if change == "grows" else client.must("DEL", *batch)
    assert not passing, "the scan ended before the keyspace had changed"
    assert lasting <= seen


def test_scan_ends_from_any_cursor(client):
    keys = names("k", 200)
    fill(client, keys)
    for cursor in (1, 12345, 2**32, 2**63, 2**64 - 1):
        for _ in range(200):
            cursor, found = client.must("SCAN", cursor, "COUNT", 50)
            assert set(found) <= keys
            if cursor == b"0":
                break
        assert cursor == b"0"


def test_randomkey_reaches_every_key_of_its_database_alone(client):
    keys = names("k", 20)
    fill(client, keys)
    client.must("SELECT", 1)
    client.must("SET", "lonely", "v")
    assert set(client.pipeline([["RANDOMKEY"]] * 50)) == {b"lonely"}
    client.must("SELECT", 0)
    assert set(client.pipeline([["RANDOMKEY"]] * 5000)) == keys


def test_a_pattern_of_many_stars_is_answered(client):
    client.must("SET", "a" * 5000, "v")
    assert client("KEYS", "a*" * 200 + "b") == []
    assert client("KEYS", "*" * 100_000 + "a") == [b"a" * 5000]


MEMBERS = [f"member:{i}" for i in range(3000)]
SCORED = [word for pair in enumerate(MEMBERS) for word in pair]
# How to make a big value, how to change it, and how to read it.
BIG_VALUES = {
    "string": (["SET", random.Random(1).randbytes(300_000)], ["SETRANGE", 5, "new"], ["GET"]),
    "list": (["RPUSH", *MEMBERS], ["LSET", 1500, "new"], ["LRANGE", 0, -1]),
    "set": (["SADD", *MEMBERS], ["SADD", "new"], ["SORT", "ALPHA"]),
    "hash": (["HSET", *SCORED], ["HSET", 7, "new"], ["HMGET", *range(3000)]),
    "zset": (["ZADD", *SCORED], ["ZADD", 7.5, "new"], ["ZRANGE", 0, -1, "WITHSCORES"]),
}


@pytest.mark.parametrize("kind", BIG_VALUES)
def test_big_values_travel_between_shards_and_databases_and_survive_a_restart(server, kind):
    make, change, read = BIG_VALUES[kind]
    deadline = 4_102_444_800_123
    client = server.client()

    def run(command, key):
        return client.must(command[0], key, *command[1:])

    run(make, "k0")
    client.must("PEXPIREAT", "k0", deadline)
    original = run(read, "k0")
    for source, destination in itertools.pairwise(f"k{i}" for i in range(9)):
        client.must("RENAME", source, destination)
    assert client("COPY", "k8", "copy") == client("COPY", "k8", "far", "DB", 2) == 1
    run(change, "k8")
    changed = run(read, "k8")
    assert changed != original
    assert client("MOVE", "k8", 1) == 1
    client.must("SWAPDB", 1, 2)

    def check():
        for database, key, value in [
            (0, "copy", original),
            (1, "far", original),
            (2, "k8", changed),
        ]:
            client.must("SELECT", database)
            assert client("KEYS", "*") == [key.encode()]
            assert run(read, key) == value
            assert client("PEXPIRETIME", key) == deadline

    check()
    client = server.restart("--threads", 3).client()
    check()


def test_sort_refuses_to_store_more_than_the_memory_limit(start_server):
    client = start_server("--maxmemory", "50mb").client()
    client.must("SET", "value:1", bytes(1_000_000))
    client.must("RPUSH", "ones", *[1] * 1000)
    assert is_error(client("SORT", "ones", "GET", "value:*", "STORE", "out"), "OOM")
    assert client("EXISTS", "out") == 0
