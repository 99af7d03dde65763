"""Every type, opcode and version of the RDB format. Redis 8.8 loads the same bytes, to compare."""

import struct

import pytest

from differential.peers import LIBRARY, Redis88, assert_equal, contents
from harness import OK, is_error
from harness.cli import fails, succeeds
from harness.rdb import DEADLINE, intset, length, listpack, rdb, sealed, string, ziplist, zipmap

LONG = b"x" * 300
ITEMS = [b"a", 7, b"", -300, LONG, 2**40]
SCORED = [b"low", b"-inf", b"tiny", b"4.9406564584124654e-324", b"tenth", b"0.1", 7, 3]
# A field, its value and its expiry, in the order of expiry that Redis keeps.
EXPIRING = [b"gone", 1, 1000, b"soon", 2, DEADLINE, b"later", LONG, DEADLINE + 9, b"stays", 4, 0]


def int64(number):
    return struct.pack("<q", number)


def counted(items):
    return length(len(items)) + b"".join(items)


def expiring_fields(earliest):
    fields = [(b"later", DEADLINE + 9), (b"stays", 0), (b"gone", 1000), (b"soon", DEADLINE)]
    return counted(
        [length(at and at - earliest + 1) + string(name) + string(LONG) for name, at in fields]
    )


def stream(form):
    """Each of the five forms adds to the one before."""

    def since(first, part):
        return part if form >= first else b""

    first, third, seen = struct.pack(">QQ", 5, 1), struct.pack(">QQ", 6, 1), int64(DEADLINE // 3)
    usual, deleted = [2, 0, 0, b"v", 4], [3, 0, 1, b"w", 4]
    node = listpack([2, 1, 1, b"f", 0, *usual, *deleted, 0, 1, 0, 1, b"other", 9, 6])
    pending = [first + seen + b"\x02"] + ([third + int64(0) + b"\x01"] if form >= 5 else [])
    consumer = string(b"ann") + seen + since(3, int64(DEADLINE // 4)) + counted([first])
    group = string(b"g") + b"\x06\x01" + since(2, b"\x03") + counted(pending) + counted([consumer])
    return (
        counted([string(first) + node])
        + b"\x02\x06\x01"
        + since(2, b"\x05\x01\x05\x02\x03")
        + counted([group + since(5, counted([third]))])
        + since(4, b"\x32\x33\x00\x04\x05")
    )


# The type, and what follows it.
ENCODINGS = {
    "string": (0, b"\x01v"),
    "string with a size of 14 bits": (0, b"\x41\x2c" + LONG),
    "string with a size of 64 bits": (0, b"\x81" + struct.pack(">Q", 300) + LONG),
    "integer of 1 byte": (0, b"\xc0\x80"),
    "integer of 2 bytes": (0, b"\xc1\x00\x80"),
    "integer of 4 bytes": (0, b"\xc2\x00\x00\x00\x80"),
    "compressed string": (0, b"\xc3\x05\x1e\x00a\xe0\x14\x00"),
    "list": (1, counted([string(b"a"), b"\xc0\x07", string(b"")])),
    "set": (2, counted([string(b"a"), b"\xc0\x07"])),
    "text scores": (3, counted([b"\x01a\x030.1", b"\x01b\xfe", b"\x01c\xff"])),
    "hash": (4, counted([string(b"f") + string(LONG), b"\xc0\x01\xc0\x02"])),
    "binary scores": (5, counted([b"\x01a" + struct.pack("<d", 0.1)])),
    "zipmap": (9, zipmap({b"f": b"v", b"": b"", b"1": b"2"})),
    "zipmap with unused bytes": (9, zipmap({b"f": b"v", b"g": b"w"}, unused=3)),
    "zipmap with long strings": (9, zipmap({b"f" * n: b"v" * n for n in (253, 254, 255, 70_000)})),
    "zipmap without a count": (9, zipmap({b"%d" % n: b"v" for n in range(300)})),
    "list ziplist": (10, ziplist(ITEMS)),
    **{f"intset of {size}": (11, intset([-5, 1, 2 ** (8 * size - 2)], size)) for size in (2, 4, 8)},
    "sorted set ziplist": (12, ziplist(SCORED)),
    "hash ziplist": (13, ziplist(ITEMS)),
    "list of ziplists": (14, counted([ziplist(ITEMS), ziplist([]), ziplist([1])])),
    "hash listpack": (16, listpack(ITEMS)),
    "sorted set listpack": (17, listpack(SCORED)),
    "list of listpacks": (18, counted([b"\x02" + listpack(ITEMS), b"\x01" + string(LONG)])),
    "set listpack": (20, listpack(ITEMS)),
    "early hash with expiry": (22, expiring_fields(1)),
    "early hash listpack with expiry": (23, listpack(EXPIRING)),
    "hash with expiry": (24, int64(1000) + expiring_fields(1000)),
    "hash listpack with expiry": (25, int64(1000) + listpack(EXPIRING)),
    **{f"stream {n}": (kind, stream(n)) for n, kind in enumerate([15, 19, 21, 26, 27], 1)},
}
EMPTY = [
    *((kind, b"\x00") for kind in (1, 2, 3, 4, 5, 14, 18, 22)),
    *((kind, ziplist([])) for kind in (10, 12, 13)),
    *((kind, listpack([])) for kind in (16, 17, 20, 23)),
]
# What a module that is not loaded has attached to a key.
METADATA = b"\xf3" + counted([b"\x01\x02\x03\x04\x02\x05\x00"])


def key(name, kind=0, value=b"\x01v"):
    return bytes([kind]) + string(name.encode()) + value


def assert_loads_as_in_redis(data, server, redis):
    (redis.dir / "dump.rdb").write_bytes(data)
    succeeds("import", redis.dir / "dump.rdb", "--existing", "flush", node=server)
    assert_equal(
        contents(server, whole_streams=True), contents(redis.restart(), whole_streams=True)
    )


def test_a_file_may_have_every_type_and_opcode(server, make_server):
    assert {kind for kind, _ in ENCODINGS.values()} == set(range(28)) - {6, 7, 8}
    data = rdb(
        b"\xfa\x09redis-ver\x058.8.0\xfa\x03lua\x08return 1\xfa\x07unknown\xc0\x01",
        b"\xf5" + string(LIBRARY.encode()),
        b"\xfe\x00\xfb\x08\x02\xf4\x07\x01\x00",
        *(key(name, *encoding) for name, encoding in ENCODINGS.items()),
        *(b"\xfc" + int64(DEADLINE) + key(f"empty {kind}", kind, value) for kind, value in EMPTY),
        key("after the empty ones"),
        b"\xfd" + struct.pack("<i", 2**31 - 1) + key("seconds"),
        b"\xfc" + int64(DEADLINE) + b"\xf8\x05" + METADATA + key("idle"),
        b"\xfc" + int64(DEADLINE) + b"\xf9\x05" + key("frequent"),
        b"\xfc" + int64(-1) + key("expired"),
        b"\xfe\x03\x00\xc1\x39\x30\x01v",
        magic=b"REDIS0014",
    )
    assert_loads_as_in_redis(
        data, server, make_server("--sanitize-dump-payload", "yes", kind=Redis88)
    )
    assert server.client()("DBSIZE") == len(ENCODINGS) + 4


def test_a_file_may_have_every_version(server, make_server):
    redis = make_server(kind=Redis88)
    for version in range(1, 15):
        data = rdb(key(f"of {version}", *ENCODINGS["zipmap"]), magic=b"REDIS%04d" % version)
        assert_loads_as_in_redis(data if version >= 5 else data[:-8], server, redis)


def test_restore_takes_every_type(server, start_server):
    redis = start_server(kind=Redis88)
    payloads = {name: sealed(bytes([kind]) + body, 14) for name, (kind, body) in ENCODINGS.items()}
    payloads["with metadata"] = sealed(METADATA + b"\x00\x01v", 14)
    payloads["without a checksum"] = payloads["zipmap"][:-8] + bytes(8)
    for node in server, redis:
        replies = node.client().pipeline(["RESTORE", name, 0, p] for name, p in payloads.items())
        assert dict(zip(payloads, replies, strict=True)) == dict.fromkeys(payloads, OK)
    assert_equal(contents(server, whole_streams=True), contents(redis, whole_streams=True))


@pytest.fixture
def strict_redis(start_server):
    return start_server("--sanitize-dump-payload", "yes", kind=Redis88)


def test_what_redis_refuses_is_refused(server, client, strict_redis, tmp_path):
    theirs = strict_redis.client()
    for kind, body in [
        (9, string(b"\x00\xff")),
        (9, string(b"\x02\x01f\x01\x00v\xff")),
        (9, string(b"\x01\x01f\xff")),
        (9, string(b"\x01\x01f\x01\x09v\xff")),
        (9, string(b"\x01\x01f\xfe\xff\xff\xff\x7f\x00v\xff")),
        (9, string(b"\x01\x01f\x01\x00v\x00")),
        (9, string(b"\x02\x01f\x01\x00v\x01f\x01\x00w\xff")),
        (22, counted([b"\x00\x01f\x01v", b"\x00\x01f\x01w"])),
        (23, listpack([b"f", b"v"])),
        (23, listpack([b"f", b"v", b"never"])),
        *((kind, b"\x01\x01v") for kind in (6, 8, 29)),
    ]:
        payload = sealed(bytes([kind]) + body, 12)
        assert is_error(theirs("RESTORE", "k", 0, payload), "ERR"), body
        assert "Bad data format" in client("RESTORE", "k", 0, payload).text, body
    (tmp_path / "old").write_bytes(rdb(b"\xf6" + string(b"name"), magic=b"REDIS0010"))
    assert "release candidate of Redis 7.0" in fails("import", tmp_path / "old", node=server)
