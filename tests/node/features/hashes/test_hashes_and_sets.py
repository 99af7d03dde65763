"""What comparing with Redis cannot show: random replies, scans under change, and time passing."""

import time
from collections import Counter

import pytest

from harness import is_error, wait_until

# Between them, every way in which members are stored.
POPULATIONS = {
    "integers": [b"%d" % i for i in range(50)],
    "few": [b"m%d" % i for i in range(50)],
    "hundreds": [b"m%d" % i for i in range(300)],
    "thousands": [b"m%d" % i for i in range(1500)],
}


def fill(client, kind, key, members):
    if kind == "S":
        return client.must("SADD", key, *members)
    return client.must("HSET", key, *(word for member in members for word in (member, member)))


@pytest.mark.parametrize("command", ["SRANDMEMBER", "HRANDFIELD"])
def test_random_picks_are_even_and_repeat_only_on_request(client, command):
    for key, members in POPULATIONS.items():
        fill(client, command[0], key, members)
        counts = Counter(client(command, key, -50 * len(members)))
        assert set(counts) == set(members)
        assert sum((count - 50) ** 2 / 50 for count in counts.values()) < 1.5 * len(members) + 80

        for count in (2, len(members) // 2, len(members), 10**15):
            picked = client(command, key, count)
            assert len(picked) == len(set(picked) & set(members)) == min(count, len(members))
        samples = client.pipeline([[command, key, len(members) // 2]] * 40)
        assert {member for sample in samples for member in sample} == set(members)


@pytest.mark.parametrize("command", ["SRANDMEMBER", "HRANDFIELD"])
def test_an_absurd_count_is_refused_and_the_connection_lives(client, command):
    fill(client, command[0], "k", [b"a"])
    assert is_error(client(command, "k", -(2**62)), "ERR")
    assert client(command, "k") == b"a"


def test_what_spop_removed_stays_removed_after_a_crash(server, client):
    left = {}
    for key, members in POPULATIONS.items():
        fill(client, "S", key, members)
        popped = [client("SPOP", key), *client("SPOP", key, len(members) // 2)]
        left[key] = set(members) - set(popped)
        assert len(left[key]) == len(members) - len(popped)
    client = server.restart().client()
    assert {key: set(client("SMEMBERS", key)) for key in left} == left


@pytest.mark.parametrize(("scan", "remove"), [("SSCAN", "SREM"), ("HSCAN", "HDEL")])
def test_a_scan_finds_every_lasting_member_while_the_key_grows_and_shrinks(client, scan, remove):
    lasting = POPULATIONS["hundreds"] + [b"x" * 100]
    passing = [b"p%d" % i for i in range(3000)]
    fill(client, scan[0], "k", lasting)
    seen, cursor, calls = set(), 0, 0
    while cursor != b"0":
        cursor, found = client(scan, "k", cursor, "COUNT", 40)
        seen.update(found)
        calls += 1
        fill(client, scan[0], "k", passing) if calls % 2 else client.must(remove, "k", *passing)
    assert calls > 3
    assert set(lasting) <= seen <= set(lasting + passing)


def test_encodings_are_named_as_in_redis(client, redis_server):
    sides = client, redis_server.client()
    for kind in "SH":
        for size in (1, 128, 129, 512, 513):
            for pattern in (b"%d", b"m%d", b"%064d", b"%065d"):
                for side in sides:
                    side.must("DEL", "k")
                    fill(side, kind, "k", [pattern % i for i in range(size)])
                ours, theirs = (side("OBJECT", "ENCODING", "k") for side in sides)
                assert ours == theirs, (kind, size, pattern)


def test_an_expired_field_is_never_seen(client):
    client.must("HSET", "k", "stays", 1, "goes", 2, "counter", 5)
    client.must("HPEXPIRE", "k", 1, "FIELDS", 2, "goes", "counter")
    time.sleep(0.01)
    assert client("HGETALL", "k") == [b"stays", b"1"]
    assert client("HINCRBY", "k", "counter", 1) == 1
    assert client("HTTL", "k", "FIELDS", 2, "goes", "counter") == [-2, -1]


def test_an_unknown_argument_is_quoted_up_to_a_zero_byte_as_in_redis(client):
    refusal = client("HEXPIRE", "k", 1, "FIELDS", 1, "f", "odd\0word")
    assert refusal.text == "ERR unknown argument: odd"


def test_fields_expire_unread_and_take_the_key_with_them(start_server):
    server = start_server("--notify-keyspace-events", "KA")
    client, listener = server.client(), server.client()
    fields = POPULATIONS["thousands"]
    fill(client, "H", "old", fields)
    listener.must("SUBSCRIBE", "__keyspace@0__:k")
    expire = ["HPEXPIRE", "old", 50, "FIELDS", len(fields), *fields]
    client.pipeline([["MULTI"], expire, ["RENAME", "old", "k"], ["EXEC"]])
    events = list(iter(lambda: listener.read()[2], b"del"))
    assert events[0] == b"rename_to" and set(events[1:]) == {b"hexpired"}
    assert client("DBSIZE") == 0


def test_fields_expire_after_a_restart(server, client):
    client.must("HSETEX", "k", "PX", 300, "FIELDS", 1, "f", "v")
    client = server.restart().client()
    wait_until(lambda: client("DBSIZE") == 0, "the hash to expire")
