"""DUMP and RESTORE, against a real Redis in both directions."""

import random
import struct

import pytest

from harness import OK, is_error

DEADLINE = 4_102_444_800_000
INTEGERS = [sign * 2**bits + step for bits in range(63) for sign in (1, -1) for step in (-1, 0)]
# Around each size at which a length takes another byte.
SIZES = (0, 1, 63, 64, 125, 126, 127, 4095, 4096, 16377, 16378, 16379, 16383, 16384, 70_000)
STRINGS = [random.Random(size).randbytes(size) for size in SIZES]


def pairs(items):
    return [word for number, item in enumerate(items) for word in (number, item)]


def expiring(*fields):
    return [["HPEXPIREAT", DEADLINE + i, "FIELDS", 1, field] for i, field in enumerate(fields)]


# Between them, these get every encoding out of Redis 8.8.
VALUES = {
    **{f"integer {n}": [["SET", n]] for n in (0, -128, 128, -32769, 2**31 - 1, 2**31, "007")},
    **{f"string {len(text)}": [["SET", text]] for text in STRINGS},
    "compressed string": [["SET", bytes(1_000_000)]],
    "list of integers": [["RPUSH", *INTEGERS]],
    "list of strings": [["RPUSH", *STRINGS]],
    "long list": [["RPUSH", *(f"element {i}" for i in range(5000))]],
    **{f"intset {bits}": [["SADD", -5, 1, 2**bits]] for bits in (3, 20, 40)},
    "small set": [["SADD", "a", 1, ""]],
    "big set": [["SADD", *STRINGS, *INTEGERS]],
    "small sorted set": [["ZADD", "-inf", "a", 0.1, "b", 3, 4, 1e300, "c", "inf", "d"]],
    "big sorted set": [["ZADD", *pairs(STRINGS), "-inf", "low", 0.1, "tenth"]],
    "small hash": [["HSET", "a", 1, 2, ""]],
    "big hash": [["HSET", *pairs(STRINGS + INTEGERS)]],
    "small hash with expiry": [["HSET", *pairs("abc")], *expiring(2, 0)],
    "big hash with expiry": [["HSET", *pairs(STRINGS)], *expiring(5, 3, 9)],
}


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


def sealed(body, version=9):
    checked, crc = body + struct.pack("<H", version), 0
    for byte in checked:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x95AC9329AC4BC9B5 if crc & 1 else 0)
    return checked + struct.pack("<Q", crc)


def string(data):
    return b"\x80" + struct.pack(">I", len(data)) + data


def ziplist_element(item):
    if isinstance(item, bytes):
        if len(item) < 64:
            return bytes([len(item)]) + item
        return struct.pack(">H", 0x4000 | len(item)) + item if len(item) < 16384 else string(item)
    if 0 <= item <= 12:
        return bytes([0xF1 + item])
    forms = ((1, 0xFE), (2, 0xC0), (3, 0xF0), (4, 0xD0), (8, 0xE0))
    size, tag = next(form for form in forms if abs(item) < 2 ** (8 * form[0] - 1))
    return bytes([tag]) + item.to_bytes(size, "little", signed=True)


def ziplist(items):
    """What Redis 6 packs small collections in."""
    body, last = b"", b""
    for item in items:
        before = bytes([len(last)]) if len(last) < 254 else b"\xfe" + struct.pack("<I", len(last))
        last = before + ziplist_element(item)
        body += last
    header = struct.pack("<IIH", len(body) + 11, len(body) + 10 - len(last), len(items))
    return string(header + body + b"\xff")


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
