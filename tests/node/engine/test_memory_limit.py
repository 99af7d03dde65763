"""maxmemory and the eviction policies."""

import time

import pytest

from harness import OK, is_error, wait_until

LIMIT = 2_000_000
VALUE = "v" * 1000


@pytest.fixture
def limited(start_server):
    def start(policy):
        flags = ["--maxmemory", LIMIT, "--maxmemory-policy", policy, "--appendfsync", "everysec"]
        server = start_server(*flags)
        return server, server.client()

    return start


def fill(client, prefix, count, *options):
    replies = []
    for start in range(0, count, 100):
        keys = [f"{prefix}{n}" for n in range(start, min(start + 100, count))]
        replies += client.pipeline([["SET", key, VALUE, *options] for key in keys])
    return replies


def present(client, prefix, count):
    return len(client("KEYS", f"{prefix}*")) / count


def used(client):
    return int(client.info("memory")["used_memory"])


def test_noeviction_refuses_growth_but_serves_reads_and_deletes(limited):
    _, client = limited("noeviction")
    replies = fill(client, "key", 3000)
    assert is_error(replies[-1], "OOM")
    assert client("DBSIZE") == replies.count(OK)
    assert LIMIT < used(client) < LIMIT + 20_000
    assert client("GET", "key0") == VALUE.encode()
    assert is_error(client("MSET", *(word for n in range(70) for word in (f"new{n}", 1))), "OOM")
    assert client("KEYS", "new*") == []
    assert is_error(client.pipeline([["MULTI"], ["SET", "a", 1], ["EXEC"]])[-1], "EXECABORT")
    assert client("DEL", *(f"key{n}" for n in range(100))) == 100
    assert client("SET", "fits", 1) == OK


@pytest.mark.parametrize("policy", ["allkeys-lru", "allkeys-lfu", "allkeys-random"])
def test_eviction_holds_the_limit_and_is_logged(limited, policy):
    server, client = limited(policy)
    assert set(fill(client, "key", 5000)) == {OK}
    wait_until(lambda: used(client) <= LIMIT)
    assert used(client) > 0.95 * LIMIT
    keys = set(client("KEYS", "*"))
    assert int(client.info("stats")["evicted_keys"]) == 5000 - len(keys)
    assert set(server.restart("--maxmemory", 0).client()("KEYS", "*")) == keys


@pytest.mark.parametrize("kind", ["lru", "lfu", "random", "ttl"])
def test_volatile_policies_spare_keys_without_an_expiry(limited, kind):
    _, client = limited(f"volatile-{kind}")
    fill(client, "kept", 1000)
    assert set(fill(client, "timed", 3000, "EX", 1000)) == {OK}
    assert present(client, "kept", 1000) == 1
    assert is_error(fill(client, "more", 2000)[-1], "OOM")
    assert present(client, "kept", 1000) == 1
    assert present(client, "timed", 3000) == 0


def test_volatile_ttl_takes_the_keys_that_expire_first(limited):
    _, client = limited("volatile-ttl")
    fill(client, "late", 500, "EX", 100000)
    fill(client, "soon", 3000, "EX", 1000)
    assert present(client, "late", 500) > 0.9


@pytest.mark.parametrize("policy", ["allkeys-lru", "allkeys-lfu"])
def test_keys_in_use_outlive_the_others(limited, policy):
    _, client = limited(policy)
    fill(client, "hot", 300)
    fill(client, "cold", 1200)
    time.sleep(0.3)  # Recency is kept in steps of 128 ms.
    client.pipeline([["GET", f"hot{n}"] for n in range(300)])
    fill(client, "new", 700)
    assert present(client, "hot", 300) > 0.95
    assert present(client, "cold", 1200) < 0.9


def test_one_busy_shard_can_take_most_of_the_limit(limited):
    _, client = limited("allkeys-lru")
    fill(client, "spread", 2000)
    time.sleep(0.3)
    fill(client, "{one}", 4000)
    assert len(client("KEYS", "{one}*")) > 0.85 * client("DBSIZE")


def test_a_lowered_limit_is_reached_without_further_writes(limited):
    _, client = limited("allkeys-random")
    fill(client, "key", 1500)
    client.must("CONFIG", "SET", "maxmemory", 200_000)
    wait_until(lambda: used(client) <= 200_000)
    assert client("DBSIZE") > 100


def test_every_type_gives_its_memory_back(client):
    words = [f"member{n}" for n in range(3000)]
    pairs = [word for n, member in enumerate(words) for word in (n, member)]
    writes = [
        ["SET", "k", "x" * 100_000],
        ["RPUSH", "k", *words],
        ["SADD", "k", *words],
        ["HSET", "k", *pairs],
        ["ZADD", "k", *pairs],
        ["XADD", "k", "*", *pairs],
        ["BF.INSERT", "k", "CAPACITY", 100_000, "ITEMS", *words],
    ]
    client.pipeline([["SET", "k", 1], ["DEL", "k"]])
    empty = used(client)
    for write in writes:
        client.must(*write)
        assert used(client) - empty == client("MEMORY", "USAGE", "k") - 8 > 20_000
        client.must("DEL", "k")
        assert used(client) == empty


def test_a_big_write_that_passes_the_limit_is_followed_by_eviction_at_once(limited):
    _, client = limited("allkeys-lru")
    for n in range(20):
        client.must("SETRANGE", f"big{n}", 500_000, "x")
        # It needs every shard, so it comes after any eviction that the write has asked for.
        assert client("DBSIZE") <= 3


def test_eviction_begins_as_soon_as_the_limit_is_lowered(start_server):
    client = start_server("--threads", 1, "--maxmemory-policy", "allkeys-lru").client()
    fill(client, "key", 500)
    for _ in range(10):
        limit = used(client) - 20_000
        client.must("CONFIG", "SET", "maxmemory", limit)
        client.must("DBSIZE")
        assert used(client) <= limit


def test_buffers_evict_keys_only_without_a_limit_of_their_own(limited):
    server, client = limited("allkeys-lru")
    client.pipeline([["SET", f"key{n}", VALUE] for n in range(1000)])
    server.client().send_raw(b"*2\r\n$4\r\nECHO\r\n$2000000\r\n" + b"x" * 1_500_000)
    wait_until(lambda: int(client.info("memory")["mem_clients_normal"]) > 1_400_000)
    assert client("SET", "one more", VALUE) == OK and client("DBSIZE") == 1001
    client.must("CONFIG", "SET", "maxmemory-clients", 0)
    wait_until(lambda: client("DBSIZE") < 1000, "keys to make room")
