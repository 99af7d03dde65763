"""A hot read is answered from a copy, which no client can tell from the key."""

import time

import pytest

from harness import OK, Push, encode, is_error, wait_until
from harness.shards import client_of, key_on, slow_batch

BURST = 250


def copied(client):
    return int(client.info("stats")["hot_reads"])


def heat(client, *read):
    """Until a copy answers it. Gives that answer."""

    def answered():
        before = copied(client)
        client.pipeline([read] * BURST * 2)
        return copied(client) > before

    wait_until(answered)
    return client(*read)


@pytest.fixture
def server(start_server):
    return start_server("--threads", 2)


@pytest.mark.parametrize(
    ("change", "after"),
    [
        (["SET", "k", "new"], b"new"),
        (["SETRANGE", "k", 0, "c"], b"cld"),
        (["MSET", "a", 1, "b", 1, "k", "new"], b"new"),
        (["DEL", "k"], None),
        (["RENAME", "k", "other"], None),
        (["MOVE", "k", 1], None),
        (["PEXPIREAT", "k", 1], None),
        (["FLUSHALL"], None),
        (["SWAPDB", 0, 1], None),
        (["EVAL", "return redis.call('SET', 'k', 'new')", 0], b"new"),
    ],
)
def test_the_next_read_sees_any_change(server, client, change, after):
    writer = server.client()
    for _ in range(3):
        writer.must("FLUSHALL")
        writer.must("SET", "k", "old")
        assert heat(client, "GET", "k") == b"old"
        writer.must(*change)
        assert client("GET", "k") == after


@pytest.mark.parametrize(
    ("write", "read"),
    [
        (["SET", "k", "v", "PXAT", "TIME"], ["GET", "k"]),
        (["HSETEX", "k", "PXAT", "TIME", "FIELDS", 1, "f", "v"], ["HGET", "k", "f"]),
    ],
)
def test_a_copy_expires_with_its_value(client, write, read):
    expiry = int(time.time() * 1000) + 300
    client.must(*(expiry if word == "TIME" else word for word in write))
    while time.time() * 1000 < expiry + 2:
        client.pipeline([read] * BURST)
    assert client(*read) is None


def test_a_copy_answers_only_the_same_request_in_its_database_and_protocol(server, client):
    client.must("HSET", "h", "a", 1, "b", 2)
    assert heat(client, "HGET", "h", "a") == b"1"
    assert client("HGET", "h", "b") == b"2"
    heat(client, "HGETALL", "h")
    client.must("HELLO", 3)
    assert client("HGETALL", "h") == server.client(3)("HGETALL", "h") != [b"a", b"1", b"b", b"2"]
    heat(client, "HGETALL", "h")
    client.must("SELECT", 1)
    assert client("HGETALL", "h") == server.client(3)("HGETALL", "missing")


def test_copied_reads_are_counted_checked_and_tracked(server):
    client, admin = server.client(3), server.client()
    client.must("SET", "k", "v")
    heat(client, "GET", "k")
    client.must("CONFIG", "RESETSTAT")
    client.pipeline([["GET", "k"]] * 2000)
    assert client.info("stats")["keyspace_hits"] == "2000"
    assert client.info("commandstats")["cmdstat_get"].startswith("calls=2000,")

    heat(client, "GET", "k")
    assert client.pipeline([["CLIENT", "TRACKING", "ON"], ["GET", "k"]]) == [OK, b"v"]
    admin.must("SET", "k", "w")
    assert client.read() == Push([b"invalidate", [b"k"]])
    client.must("CLIENT", "TRACKING", "OFF")

    heat(client, "GET", "k")
    admin.must("ACL", "SETUSER", "default", "resetkeys", "~other")
    assert is_error(client("GET", "k"), "NOPERM")


def test_a_write_of_two_shards_is_never_seen_in_half(start_server):
    server = start_server("--threads", 2, "--appendonly", "no")
    cold, hot, filler = key_on(0, 2, "cold"), key_on(1, 2, "hot"), key_on(1, 2, "filler")
    writer, reader = client_of(server, 0), client_of(server, 0)
    writer.must("MSET", cold, 0, hot, 0)
    # The hot key's shard is slow to come to its half.
    delay = slow_batch(writer, filler, 5000)
    for count in (b"1", b"2", b"3", b"4", b"5"):
        heat(reader, "GET", hot)
        writer.send_raw(delay + encode("MSET", cold, count, hot, count))
        while reader("GET", cold) != count:
            pass
        assert reader("GET", hot) == count
        assert [writer.read() for _ in range(31)][-1] == OK


def test_a_message_from_a_transaction_does_not_overtake_its_write(start_server):
    server = start_server("--threads", 2, "--appendonly", "no")
    writer, reader = client_of(server, 1), client_of(server, 0, protocol=3)
    script = """
        redis.call('PUBLISH', 'news', ARGV[1])
        for _ = 1, 2e6 do end
        redis.call('SET', KEYS[1], ARGV[1])"""
    writer.must("SET", "k", 0)
    reader("SUBSCRIBE", "news")
    for count in range(1, 6):
        heat(reader, "GET", "k")
        writer.send("EVAL", script, 1, "k", count)
        assert reader.read() == Push([b"message", b"news", b"%d" % count])
        assert reader("GET", "k") == b"%d" % count
        assert writer.read() is None


def test_a_replica_keeps_copies_and_drops_them_on_replay(start_group):
    group = start_group("--threads", 2)
    primary, replica = group.primary().client(), group.replicas()[0].client()
    for value in (b"1", b"2", b"3"):
        assert primary.pipeline([["SET", "k", value], ["WAIT", 2, 0]]) == [OK, 2]
        assert replica("GET", "k") == heat(replica, "GET", "k") == value
