"""The example and the cookbook, run as they are printed."""

import re
import subprocess
import sys
import types

import pytest

from harness import ROOT, wait_until


def test_the_example_shows_each_failure_and_its_cure(server, client):
    command = [sys.executable, ROOT / "docs/examples/cache_aside.py", f"redis://{server.address}"]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    rows = [
        (int(q), int(s)) for q, s in re.findall(r"queries: +(\d+) +stale entries: +(\d+)", output)
    ]
    plain, leased = rows[::2], rows[1::2]
    assert plain[0][0] > 1 and plain[1:] == [(200, 0), (100, 0), (20, 20)]
    assert leased[:2] == [(1, 0), (5, 0)] and leased[2][0] < 100 and leased[3] == (20, 0)
    assert client("DBSIZE") == 0


@pytest.fixture
def book(server):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/cookbook.md").read_text(), re.DOTALL)
    module = types.ModuleType("cookbook")
    exec("\n".join(blocks).replace("6379", str(server.port)), vars(module))
    yield module
    module.r.connection_pool.disconnect()


def fail():
    raise LookupError


def test_cache_aside_and_the_filter(book):
    with pytest.raises(LookupError):
        book.cached("k", fail)
    assert [book.cached("k", load) for load in (lambda: None, fail)] == [None, None]
    book.change("k", lambda: None)
    assert [book.cached("k", load) for load in (lambda: "v", fail)] == ["v", "v"]

    book.add_user(4)
    assert book.find_user(1, lambda: "ann") == "ann"
    book.build_filter(lambda: [1, 2])
    assert book.find_user(2, lambda: "bo") == "bo"
    assert book.find_user(3, fail) is None


def test_the_local_cache(book, client):
    client.must("SET", "page:1", "a")
    local = book.LocalCache("page:")
    assert [local.get("page:1") for _ in range(5)] == ["a"] * 5
    assert client.info("stats")["keyspace_hits"] == "1"
    client.must("SET", "page:1", "b")
    wait_until(lambda: local.get("page:1") == "b")
    client.must("FLUSHALL")
    wait_until(lambda: local.get("page:1") is None)
    client.must("CLIENT", "KILL", "TYPE", "pubsub")
    client.must("SET", "page:1", "c")
    wait_until(lambda: local.get("page:1") == "c")


def test_a_filter_that_is_being_built_turns_nobody_away(book):
    def all_ids():
        yield "whole"
        assert book.find_user(2, lambda: "bo") == "bo"
        book.add_user(3)
        yield 2

    book.build_filter(all_ids)
    assert [book.find_user(3, lambda: "cy"), book.find_user(4, fail)] == ["cy", None]


def test_the_local_cache_lets_go_when_its_server_falls_silent(book, server):
    local = book.LocalCache("page:", patience=0.3)
    local.get("page:1")
    server.pause()
    wait_until(lambda: not local.listening and not local.values)


def test_a_guarded_write(book, client):
    def lose_the_lock(_):
        client.must("LOCK.BREAK", "k")
        return "late"

    assert book.update("k", lambda old: f"after {old}")
    assert not book.update("k", lose_the_lock)
    assert client.pipeline([["GET", "k"], ["LOCK.INFO", "k"]]) == [b"after None", None]


def test_warm_up(book, client):
    def load_many(keys):
        assert keys == ["a", "changed", "none"]
        client.must("DEL", "changed")
        return {"a": "1", "changed": "old"}

    client.must("SET", "warm", "0")
    book.warm_up(["warm", "a", "changed", "none"], load_many)
    assert client("MGET", "warm", "a", "changed", "none") == [b"0", b"1", None, None]


def test_leaderboard_queue_and_rate_limit(book):
    for player, score in [("ann", 5), ("bo", 7), ("ann", 9), ("bo", 1), ("cy", 2)]:
        book.record(player, score)
    assert book.top(2) == [("ann", 9), ("bo", 7)]
    assert [book.place("cy"), book.place("di")] == [3, None]

    book.schedule("later", 1000)
    book.schedule("now", 0)
    assert [book.take(0), book.take(1000), book.take()] == ["now", "now", None]
    book.finish("now")
    assert book.r.zrange("jobs", 0, -1) == ["later"]

    assert [book.seconds_to_wait("ann") for _ in range(10)] == [0] * 10
    assert wait_until(lambda: book.seconds_to_wait("ann")) <= 2
