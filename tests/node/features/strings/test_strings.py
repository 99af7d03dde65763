"""Limits, bad input, and what Redis cannot be asked about."""

import random

from harness import NULL_ARRAY, Error, is_error

MEGABYTE = 1024 * 1024


def test_delifeq_deletes_only_the_given_string(client):
    client.must("SET", "lock", "mine")
    client.must("RPUSH", "list", "mine")
    assert client("DELIFEQ", "lock", "yours") == 0
    assert is_error(client("DELIFEQ", "list", "mine"), "WRONGTYPE")
    assert client("DELIFEQ", "lock", "mine") == 1
    assert client("DELIFEQ", "lock", "mine") == 0
    assert client("KEYS", "*") == [b"list"]


def test_object_encoding_names_strings_as_redis_does(client):
    for value, name in [
        ("-12", b"int"),
        ("012", b"embstr"),
        ("x" * 45, b"raw"),
        ("x" * 9000, b"raw"),
    ]:
        client.must("SET", "k", value)
        assert client("OBJECT", "ENCODING", "k") == name


def test_a_malformed_digest_gets_one_reply_even_with_get(client):
    client.must("SET", "k", "old")
    assert client.pipeline([["SET", "k", "new", "IFDEQ", "abc", "GET"], ["GET", "k"]]) == [
        Error("ERR must be exactly 16 hexadecimal characters"),
        b"old",
    ]


def test_no_command_grows_a_string_past_the_limit(start_server):
    client = start_server("--proto-max-bulk-len", "1mb").client()
    assert client("SETBIT", "k", 8 * MEGABYTE - 1, 1) == 0
    for command in [
        ["APPEND", "k", "x"],
        ["SETRANGE", "k", MEGABYTE - 1, "xy"],
        ["SETBIT", "k", 8 * MEGABYTE, 1],
        ["BITFIELD", "k", "SET", "u8", 0, 1, "SET", "u8", 8 * MEGABYTE - 1, 1],
        ["BITFIELD", "k", "SET", "i64", f"#{2**62}", 1],
    ]:
        assert is_error(client(*command), "ERR"), command
    assert client("GET", "k") == bytes(MEGABYTE - 1) + b"\1"


def test_lcs_refuses_strings_that_would_take_too_long(client):
    client.must("MSET", "a", "a" * 20_000, "b", "b" * 20_000, "short", "bab")
    assert is_error(client("LCS", "a", "b"), "ERR Insufficient memory")
    assert client("LCS", "a", "short") == b"a"


def test_lcs_picks_what_redis_picks_in_strings_of_several_machine_words(client, redis_server):
    redis, draw = redis_server.client(), random.Random(1)
    for _ in range(200):
        alphabet = draw.choice([b"ab", b"abcdefgh", bytes(range(256))])
        a, b = (bytes(draw.choices(alphabet, k=draw.choice([1, 63, 64, 65, 300]))) for _ in "ab")
        commands = [["MSET", "a", a, "b", b], ["LCS", "a", "b", "IDX"]]
        assert client.pipeline(commands) == redis.pipeline(commands)


def test_bitfield_saturates_the_lowest_value_downwards(client):
    steps = ["OVERFLOW", "SAT", "SET", "i8", 0, -(2**63), "GET", "i8", 0]
    assert client("BITFIELD", "k", *steps) == [0, -128]


def test_a_hyperloglog_has_the_bytes_and_counts_of_redis_at_every_size(client, redis_server):
    redis = redis_server.client()
    added = 0
    for size in (1, 10, 100, 1000, 1600, 1700, 2000, 50_000):
        for side in (client, redis):
            side.must("PFADD", "sketch", *range(added, size))
        added = size
        assert client("GET", "sketch") == redis("GET", "sketch")
        # Naming the key twice keeps Redis from saving the estimate in the string.
        assert client("PFCOUNT", "sketch") == redis("PFCOUNT", "sketch", "sketch")
        assert abs(client("PFCOUNT", "sketch") - size) <= 0.03 * size


def test_a_corrupt_hyperloglog_is_refused_and_left_alone(client):
    client.must("PFADD", "good", *range(100))
    good = client("GET", "good")
    for corrupt, code in [
        (good[:15], "WRONGTYPE"),
        (b"X" + good[1:], "WRONGTYPE"),
        (good[:4] + b"\0" + good[5:], "WRONGTYPE"),
        (good[:4] + b"\2" + good[5:], "WRONGTYPE"),
        (good[:16], "INVALIDOBJ"),
        (good[:16] + b"\x7f", "INVALIDOBJ"),
        (good + b"\x83", "INVALIDOBJ"),
        (good[:16] + b"\x7f\xff" * 300_000, "INVALIDOBJ"),
    ]:
        client.must("SET", "bad", corrupt)
        for command in [
            ["PFADD", "bad", "x"],
            ["PFCOUNT", "bad"],
            ["PFCOUNT", "good", "bad"],
            ["PFMERGE", "good", "bad"],
            ["PFMERGE", "bad", "good"],
        ]:
            assert is_error(client(*command), code), command
        assert client("MGET", "good", "bad") == [good, corrupt]


def test_any_dense_registers_give_a_count(client):
    header = b"HYLL" + bytes(11) + b"\x80"
    for registers in (b"\xff" * 12288, random.Random(1).randbytes(12288)):
        client.must("SET", "sketch", header + registers)
        client.must("PFMERGE", "merged", "sketch")
        assert client("PFCOUNT", "sketch", "merged") > 0


def test_the_count_of_a_dense_hyperloglog_follows_every_change(client, redis_server):
    redis = redis_server.client()
    for command in [
        ["PFADD", "sketch", *range(3000)],
        *(["PFADD", "sketch", f"a{n}", f"b{n}"] for n in range(20)),
        ["COPY", "sketch", "copy"],
        ["PFADD", "other", *range(5000, 5500)],
        ["PFMERGE", "sketch", "other"],
        ["SETRANGE", "sketch", 100, bytes(300)],
        ["RENAME", "copy", "sketch"],
    ]:
        assert client(*command) == redis(*command)
        assert client("PFCOUNT", "sketch") == redis("PFCOUNT", "sketch", "sketch")
        assert client("GET", "sketch") == redis("GET", "sketch")
    client.must("APPEND", "sketch", "x")
    assert is_error(client("PFCOUNT", "sketch"), "WRONGTYPE")


def test_a_long_bitop_replaces_any_destination_as_in_redis_and_is_logged(server, redis_server):
    client, redis = server.client(), redis_server.client()
    draw = random.Random(1)
    keys = ["a", "b", "c", "d"]
    for _ in range(150):
        key = draw.choice(keys)
        size = draw.choice([10, 8192, 8193, 30_000, 30_000])
        before = [
            [["SET", key, draw.randbytes(size), "EX", 1000]],
            [["SET", key, bytes(size)]],
            [["DEL", key]],
            [["COPY", key, draw.choice(keys) + "2", "REPLACE"], ["COPY", "a", "b", "REPLACE"]],
        ]
        operation = draw.choice(["AND", "OR", "XOR", "NOT", "DIFF", "DIFF1", "ANDOR", "ONE"])
        sources = draw.choices(keys, k=1 if operation == "NOT" else draw.randint(2, 3))
        to = draw.choice(keys)
        commands = [*draw.choice(before), ["GET", to], ["BITOP", operation, to, *sources]]
        commands += [["TTL", to], ["MGET", *keys]]
        assert client.pipeline(commands) == redis.pipeline(commands)
    server.restart()
    assert server.client()("MGET", *keys) == redis("MGET", *keys)


def test_a_long_bitop_with_the_same_result_is_still_a_write(server, client):
    client.must("SETBIT", "source", 100_000, 1)
    client.must("RPUSH", "result", "x")
    client.must("BITOP", "NOT", "result", "source")
    client.must("WATCH", "result")
    server.client().must("BITOP", "NOT", "result", "source")
    assert client.pipeline([["MULTI"], ["EXEC"]])[1] == NULL_ARRAY
