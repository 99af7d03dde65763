"""Streams over time: waiting readers, the clock in IDs, and travel to and from Redis."""

import time

import pytest

from differential.families.streams import AHEAD, timeless
from harness import NULL_ARRAY, OK, is_error, wait_until

# Enough names to reach every shard.
KEYS = [f"stream{number}" for number in range(12)]
WAIT_AS = "XREADGROUP GROUP g {} COUNT 1 BLOCK 0 STREAMS k >"


def delivery(key, *ids):
    return [[key.encode(), [[entry.encode(), [b"f", b"v"]] for entry in ids]]]


def add(client, key, entry="*"):
    return client.must("XADD", key, entry, "f", "v")


@pytest.fixture
def grouped(client):
    client.must("XGROUP", "CREATE", "k", "g", "$", "MKSTREAM")


def test_automatic_ids_follow_the_clock_and_rise(client):
    before = time.time() * 1000
    replies = client.pipeline([["XADD", "k", "*", "f", "v"]] * 300)
    ids = [tuple(map(int, reply.split(b"-"))) for reply in replies]
    assert ids == sorted(set(ids))
    assert before - 1000 <= ids[0][0] <= ids[-1][0] <= time.time() * 1000 + 1000


def test_a_write_to_any_stream_wakes_all_its_readers_with_what_is_new(client, block):
    for key in KEYS[:4]:
        add(client, key, "1-0")
    for key in (KEYS[0], KEYS[-1]):
        waiters = [block("XREAD", "BLOCK", 0, "STREAMS", *KEYS, *["$"] * len(KEYS)) for _ in "ab"]
        client.pipeline([["MULTI"], *(["XADD", key, n, "f", "v"] for n in (2, 3)), ["EXEC"]])
        assert [waiter.read() for waiter in waiters] == [delivery(key, "2-0", "3-0")] * 2


def test_a_reader_waits_through_earlier_ids_deletion_and_other_types(client, block):
    waiter = block("XREAD", "BLOCK", 0, "STREAMS", "k", "5")
    add(client, "k", "4-0")
    for command in (["DEL", "k"], ["SET", "k", "text"], ["DEL", "k"]):
        client.must(*command)
    add(client, "k", "6-0")
    assert waiter.read() == delivery("k", "6-0")


def test_a_wait_ends_with_null_on_timeout_and_at_once_in_a_transaction(client, grouped):
    for read in (["XREAD"], ["XREADGROUP", "GROUP", "g", "c"]):
        source = ["STREAMS", "k", "$" if len(read) == 1 else ">"]
        assert client(*read, "BLOCK", 20, *source) == NULL_ARRAY
        replies = client.pipeline([["MULTI"], [*read, "BLOCK", 0, *source], ["EXEC"]])
        assert replies[-1] == [NULL_ARRAY]


def test_waiting_consumers_get_one_entry_each_in_order_of_arrival(client, block, grouped):
    waiters = [block(*WAIT_AS.format(name).split()) for name in "abc"]
    for number, waiter in enumerate(waiters, 1):
        add(client, "k", number)
        assert waiter.read() == delivery("k", f"{number}-0")
    assert client("XPENDING", "k", "g")[3] == [[b"a", b"1"], [b"b", b"1"], [b"c", b"1"]]


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("XGROUP DESTROY k g", "NOGROUP"),
        ("DEL k", "NOGROUP"),
        ("FLUSHALL", "NOGROUP"),
        ("SWAPDB 0 1", "NOGROUP"),
        ("PEXPIRE k 1", "NOGROUP"),
        ("SET k text", "WRONGTYPE"),
    ],
)
def test_a_waiting_consumer_is_told_when_its_group_goes(client, block, grouped, command, error):
    waiter = block(*WAIT_AS.format("c").split())
    client.must(*command.split())
    assert is_error(waiter.read(), error)


def test_a_waiting_claim_wakes_when_an_entry_has_been_idle_long_enough(client, grouped):
    add(client, "k", 1)
    client.must(*WAIT_AS.format("first").split())
    claim = ["XREADGROUP", "GROUP", "g", "second", "CLAIM"]
    assert client(*claim, 10**7, "BLOCK", 20, "STREAMS", "k", ">") == NULL_ARRAY
    [[_, [[entry, _, idle, deliveries]]]] = client(*claim, 300, "BLOCK", 0, "STREAMS", "k", ">")
    assert (entry, deliveries) == (b"1-0", 1) and idle >= 300


def test_a_waiting_claim_wakes_when_an_entry_is_released(client, block, grouped):
    add(client, "k", 1)
    client.must(*WAIT_AS.format("first").split())
    waiter = block("XREADGROUP", "GROUP", "g", "c", "CLAIM", 10**7, "BLOCK", 0, "STREAMS", "k", ">")
    client.must("XNACK", "k", "g", "FAIL", "IDS", 1, 1)
    assert waiter.read()[0][1][0][0] == b"1-0"


def test_a_repeat_is_recognised_across_a_crash_and_until_its_receipt_expires(server, client):
    send = ["XADD", "k", "IDMP", "producer", "token", "*", "f", "v"]
    first = client.must(*send)
    client = server.restart().client()
    assert client(*send) == first

    client.must("XCFGSET", "k", "IDMP-DURATION", 1)
    second = client.must(*send)
    wait_until(lambda: client.must(*send) != second, "the receipt to expire")
    assert client("XLEN", "k") == 3


def test_approximate_trimming_goes_by_the_configured_block(start_server):
    client = start_server("--stream-node-max-entries", 10).client()
    client.pipeline([["XADD", "k", "*", "f", "v"]] * 100)
    assert client("XTRIM", "k", "MAXLEN", "~", 55) == 40


def test_an_overlong_group_name_is_refused_and_makes_no_stream(client):
    assert is_error(client("XGROUP", "CREATE", "k", "g" * 1025, 0, "MKSTREAM"), "ERR a group's")
    assert client("EXISTS", "k") == 0
    assert client("XGROUP", "CREATE", "k", "g" * 1024, 0, "MKSTREAM") == OK


CONSUMED = [
    *(f"XADD k {AHEAD + i // 7}-* n {i}" + " other field" * (i % 3) for i in range(250)),
    "XGROUP CREATE k g 0",
    "XGROUP CREATE k late $",
    "XGROUP CREATECONSUMER k g spare",
    "XREADGROUP GROUP g ann COUNT 20 STREAMS k >",
    "XREADGROUP GROUP g bob COUNT 20 STREAMS k >",
    f"XDEL k {AHEAD}-0 {AHEAD}-3",
]


@pytest.mark.parametrize(
    "commands",
    [
        ["XADD k MAXLEN 0 5-5 f v"],
        CONSUMED,
        [*CONSUMED, f"XNACK k g FATAL IDS 2 {AHEAD}-5 {AHEAD}-1"],
        [*CONSUMED, "XCFGSET k IDMP-MAXSIZE 2", *(f"XADD k IDMP p {n} * f v" for n in "1233")],
    ],
    ids=["empty", "consumed", "released", "receipts"],
)
def test_a_stream_goes_from_redis_through_a_restart_and_back(server, redis_server, commands):
    def described(side, key):
        return timeless(side.must("XINFO", "STREAM", key, "FULL", "COUNT", 0))

    redis = redis_server.client()
    for command in commands:
        redis.must(*command.split())
    assert server.client()("RESTORE", "k", 0, redis("DUMP", "k")) == OK
    client = server.restart().client()
    assert described(client, "k") == described(redis, "k")
    assert redis("RESTORE", "back", 0, client("DUMP", "k")) == OK
    assert described(redis, "back") == described(redis, "k")
