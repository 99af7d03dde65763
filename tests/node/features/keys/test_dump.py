"""DUMP and RESTORE, against a real Redis in both directions."""

import struct

import pytest

from harness import OK, is_error
from harness.rdb import DEADLINE, INTEGERS, STRINGS, VALUES, sealed, string, ziplist


def contents(client, key):
    kind = client.must("TYPE", key).text
    if kind == "hash":
        fields = sorted(client.must("HKEYS", key))
        expiries = client.must("HPEXPIRETIME", key, "FIELDS", len(fields), *fields)
        return kind, fields, client.must("HMGET", key, *fields), expiries
    if kind == "set":
        return kind, sorted(client.must("SMEMBERS", key))
    name, *rest = {"list": ["LRANGE", 0, -1], "zset": ["ZRANGE", 0, -1, "WITHSCORES"]}.get(
        kind, ["GET"]
    )
    return kind, client.must(name, key, *rest)


@pytest.fixture
def redis(redis_server):
    return redis_server.client()


def test_every_encoding_goes_from_redis_through_a_restart_and_back(server, redis):
    client = server.client()
    for key, commands in VALUES.items():
        for name, *arguments in commands:
            redis.must(name, key, *arguments)
        assert client("RESTORE", key, 0, redis("DUMP", key)) == OK, key
    client = server.restart().client()
    for key in VALUES:
        assert contents(client, key) == contents(redis, key), key
        assert redis("RESTORE", "back", 0, client("DUMP", key), "REPLACE") == OK, key
        assert contents(redis, "back") == contents(redis, key), key


def test_the_encodings_of_older_versions_read_as_they_do_in_redis(client, redis):
    for body in [
        b"\x0a" + ziplist([*INTEGERS, *STRINGS[:-6], b"x" * 16384, b"last"]),
        b"\x0e\x02" + ziplist([1, b"a"]) + ziplist([b"b", -300]),
        b"\x0c" + ziplist([b"a", b"-inf", 7, b"0.10000000000000001", b"c", 3]),
        b"\x0d" + ziplist([b"field", b"value", 1, 2]),
        b"\x03\x03\x01a\x031.5\x01b\xfe\x01c\xff",
    ]:
        for side in (client, redis):
            side.must("RESTORE", "k", 0, sealed(body), "REPLACE")
        assert contents(client, "k") == contents(redis, "k")


def valkey_hash(first_expiry, second_expiry):
    fields = b"\x01a\xc0\x01%b\x01b\x01x%b"
    expiries = struct.pack("<q", first_expiry), struct.pack("<q", second_expiry)
    return sealed(b"\x16\x02" + fields % expiries, version=80)


def test_a_hash_from_valkey_keeps_its_expiries_and_loses_expired_fields(client):
    client.must("RESTORE", "k", 0, valkey_hash(DEADLINE, -1))
    assert contents(client, "k") == ("hash", [b"a", b"b"], [b"1", b"x"], [DEADLINE, -1])
    client.must("RESTORE", "k", 0, valkey_hash(1000, -1), "REPLACE")
    assert contents(client, "k") == ("hash", [b"b"], [b"x"], [-1])
    client.must("RESTORE", "k", 0, valkey_hash(1000, 2000), "REPLACE")
    assert client("EXISTS", "k") == 0


def test_a_bad_payload_is_refused_with_its_cause_and_replaces_nothing(client):
    huge = b"\x81" + struct.pack(">Q", 2**60)
    good = sealed(b"\x00\x01a")
    client.must("SET", "k", "kept")
    for payload, cause in [
        (b"", "checksum"),
        (good[:-1] + b"?", "checksum"),
        (sealed(b"\x00\x01a", version=15), "version"),
        (sealed(b""), "ends early"),
        (sealed(b"\x00\x01ab"), "bytes follow"),
        (sealed(b"\x07\x00"), "type 7 is not supported"),
        (sealed(b"\x00" + huge), "too large"),
        (sealed(b"\x01" + huge), "ends early"),
        (sealed(b"\x00\xc3\x01\x80\x00\x10\x00\x00x"), "impossible sizes"),
        (sealed(b"\x00\xc3\x02\x05\x20\x00"), "damaged"),
        (sealed(b"\x01\x00"), "empty"),
        (sealed(b"\x02\x02\x011\xc0\x01"), "repeats a member"),
        (sealed(b"\x0d" + ziplist([b"a", 1, b"a", 2])), "repeats a field"),
        (sealed(b"\x0d" + ziplist([b"a", 1, b"b"])), "damaged"),
        (sealed(b"\x05\x01\x01a" + struct.pack("<d", float("nan"))), "not a number"),
        (sealed(b"\x0b" + string(struct.pack("<IIhh", 2, 2, 5, 4))), "damaged"),
        (valkey_hash(-2, -1), "negative expiry"),
    ]:
        reply = client("RESTORE", "k", 0, payload, "REPLACE")
        assert is_error(reply, "ERR"), cause
        assert cause in reply.text
    assert client("GET", "k") == b"kept"


def test_a_small_payload_cannot_unfold_past_the_memory_limit(start_server, redis):
    client = start_server("--maxmemory", "30mb").client()
    redis.must("RPUSH", "k", *[bytes(1_000_000)] * 40)
    payload = redis("DUMP", "k")
    assert len(payload) < 1_000_000
    assert "too large" in client("RESTORE", "k", 0, payload).text


def test_restore_sets_what_eviction_knows_of_a_key(client):
    payload = sealed(b"\x00\x01a")
    client.must("RESTORE", "idle", 0, payload, "IDLETIME", 5000)
    assert 4990 <= client("OBJECT", "IDLETIME", "idle") < 5300
    client.must("CONFIG", "SET", "maxmemory-policy", "allkeys-lfu", "lfu-decay-time", 0)
    client.must("RESTORE", "used", 0, payload, "FREQ", 100)
    assert client("OBJECT", "FREQ", "used") == 100
