"""Clients that wait on lists and sorted sets. The server has four shards."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from harness import NULL_ARRAY, OK, is_error, wait_until

# Enough names to reach every shard.
KEYS = [f"queue{number}" for number in range(12)]

# A command that waits on "k", what feeds it "x", and its reply then. TIMEOUT is filled in.
FORMS = [
    ("BLPOP other k TIMEOUT", "RPUSH k x", [b"k", b"x"]),
    ("BRPOP k other TIMEOUT", "LPUSH k x", [b"k", b"x"]),
    ("BLMPOP TIMEOUT 2 other k LEFT COUNT 5", "RPUSH k x", [b"k", [b"x"]]),
    ("BLMOVE k other RIGHT LEFT TIMEOUT", "RPUSH k x", b"x"),
    ("BRPOPLPUSH k other TIMEOUT", "RPUSH k x", b"x"),
    ("BZPOPMIN other k TIMEOUT", "ZADD k 2 x", [b"k", b"x", b"2"]),
    ("BZPOPMAX k other TIMEOUT", "ZINCRBY k 2 x", [b"k", b"x", b"2"]),
    ("BZMPOP TIMEOUT 2 other k MAX COUNT 5", "ZADD k 2 x", [b"k", [[b"x", b"2"]]]),
]


def words(form, timeout):
    return form.replace("TIMEOUT", str(timeout)).split()


def blocked(client):
    return int(client.info("clients")["blocked_clients"])


def test_every_form_is_served_by_a_write(client, block):
    for form, feed, reply in FORMS:
        waiter = block(*words(form, 0))
        client.must(*feed.split())
        assert waiter.read() == reply, form
        assert client("EXISTS", "k") == 0
        assert client("DEL", "other") == (1 if reply == b"x" else 0)


def test_every_form_waits_out_a_fractional_timeout(client):
    for form, _, _ in FORMS:
        start = time.monotonic()
        assert client(*words(form, 0.06)) == NULL_ARRAY, form
        assert time.monotonic() - start > 0.055
    assert client("BLPOP", "k", 0.0001) == NULL_ARRAY
    assert blocked(client) == 0


def test_no_form_waits_inside_multi(client):
    for form, _, reply in FORMS:
        nothing = None if reply == b"x" else NULL_ARRAY
        assert client.pipeline([["MULTI"], words(form, 0), ["EXEC"]])[-1] == [nothing], form


def test_the_first_to_come_is_served_first_on_every_shard(client, block):
    for key in KEYS[:6]:
        forms = (["BLPOP", key, 0], ["BLPOP", *KEYS, 0], ["BLMOVE", key, "out", "LEFT", "LEFT", 0])
        waiters = [block(*form) for form in forms * 2]
        assert client("RPUSH", key, *range(7)) == 7
        replies = [waiter.read() for waiter in waiters]
        elements = [reply[1] if isinstance(reply, list) else reply for reply in replies]
        assert elements == [b"%d" % number for number in range(6)]
        assert client("LPOP", key, 5) == [b"6"]


def test_a_waiter_on_many_shards_takes_exactly_one_element(client, block):
    waiter = block("BLPOP", *KEYS, 0)
    client.pipeline([["MULTI"], *(["RPUSH", key, key] for key in KEYS), ["EXEC"]])
    key, element = waiter.read()
    assert key == element
    assert client("EXISTS", key) == 0
    assert client("EXISTS", *KEYS) == len(KEYS) - 1


def test_a_waiter_sees_only_the_end_of_a_transaction(client, block):
    waiter = block("BLPOP", "k", 0)
    client.pipeline([["MULTI"], ["RPUSH", "k", "gone"], ["DEL", "k"], ["EXEC"]])
    client.pipeline([["MULTI"], ["LPUSH", "k", "a"], ["LPUSH", "k", "b"], ["EXEC"]])
    assert waiter.read() == [b"k", b"b"]


def test_a_value_of_another_type_leaves_the_waiter_waiting(client, block):
    waiter = block("BZPOPMIN", "k", 0)
    client.must("RPUSH", "k", "element")
    client.must("ZADD", "source", 1, "member")
    assert client("ZUNIONSTORE", "k", 1, "source") == 1
    assert waiter.read() == [b"k", b"member", b"1"]


def test_a_rename_serves_a_waiter(client, block):
    for key in KEYS[:4]:
        waiter = block("BRPOP", key, 0)
        client.must("RPUSH", "staged", "x")
        assert client("RENAME", "staged", key) == OK
        assert waiter.read() == [key.encode(), b"x"]


def test_an_element_passes_along_a_chain_of_moves(client, block):
    waiters = [block("BRPOPLPUSH", KEYS[i], KEYS[i + 1], 0) for i in range(len(KEYS) - 1)]
    client.must("LPUSH", KEYS[0], "x")
    assert [waiter.read() for waiter in waiters] == [b"x"] * len(waiters)
    assert client("KEYS", "*") == [KEYS[-1].encode()]


def test_a_move_to_the_wrong_type_fails_and_leaves_the_element_to_the_next(client, block):
    mover, popper = block("BRPOPLPUSH", "k", "text", 0), block("BLPOP", "k", 0)
    client.must("SET", "text", "t")
    client.must("RPUSH", "k", "x")
    assert is_error(mover.read(), "WRONGTYPE")
    assert popper.read() == [b"k", b"x"]


def test_a_client_that_left_takes_nothing(client, block):
    for form, feed, _ in FORMS:
        block(*words(form, 0)).close()
        wait_until(lambda: blocked(client) == 0, "the server to notice")
        client.must(*feed.split())
        assert client("DEL", "k") == 1, form


def test_commands_behind_a_blocked_one_wait_their_turn(client, block):
    waiter = block("BLPOP", "k", 0)
    waiter.send("INCR", "after")
    assert client("GET", "after") is None
    client.must("RPUSH", "k", "x")
    assert [waiter.read(), waiter.read()] == [[b"k", b"x"], 1]


def test_a_delivered_element_stays_gone_after_kill_9(server, client, block):
    popper, mover = block("BLPOP", "k", 0), block("BLMOVE", "k", "out", "LEFT", "LEFT", 0)
    client.must("RPUSH", "k", "a", "b", "c")
    assert [popper.read(), mover.read()] == [[b"k", b"a"], b"b"]
    server.restart()
    lists = server.client().pipeline([["LRANGE", key, 0, -1] for key in ("k", "out")])
    assert lists == [[b"c"], [b"b"]]


@pytest.mark.parametrize("kind", ["list", "zset"])
def test_no_element_is_lost_or_delivered_twice_while_timeouts_race_pushes(server, client, kind):
    each, producers = 250, 3
    finished = Event()

    def produce(producer):
        with server.client() as own:
            for number in range(producer * each, (producer + 1) * each):
                key = KEYS[number * 7 % len(KEYS)]
                own.must(*(["RPUSH", key] if kind == "list" else ["ZADD", key, 0]), number)

    def consume(consumer):
        taken = []
        keys = KEYS[consumer:] + KEYS[:consumer]
        with server.client() as own:
            while True:
                last_round = finished.is_set()
                if kind == "list" and consumer % 3 == 0:
                    own.must("BLMOVE", keys[0], keys[5], "LEFT", "RIGHT", 0.002)
                reply = own.must("BLPOP" if kind == "list" else "BZPOPMIN", *keys, 0.002)
                if reply != NULL_ARRAY:
                    taken.append(int(reply[1]))
                elif last_round:
                    return taken

    with ThreadPoolExecutor(producers + 6) as pool:
        consumers = [pool.submit(consume, number) for number in range(6)]
        try:
            list(pool.map(produce, range(producers)))
        finally:
            finished.set()
        taken = [number for consumer in consumers for number in consumer.result()]
    assert sorted(taken) == list(range(each * producers))
    assert client("DBSIZE") == 0
    assert blocked(client) == 0
