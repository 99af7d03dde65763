"""maxmemory and the eviction policies."""

import time
from concurrent.futures import ThreadPoolExecutor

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


def test_the_cold_keys_of_other_shards_make_room_for_the_writes_to_one(limited):
    _, client = limited("allkeys-lru")
    fill(client, "{one}hot", 200)
    fill(client, "hot", 200)
    fill(client, "cold", 1400)
    time.sleep(0.3)
    client.must("TOUCH", *(f"{prefix}{n}" for prefix in ("hot", "{one}hot") for n in range(200)))
    # One at a time, so that each finds room that was made ahead of it.
    for n in range(800):
        client.must("SET", f"{{one}}new{n}", VALUE)
    assert present(client, "cold", 1400) < 0.65
    assert present(client, "hot", 200) > 0.95
    assert present(client, "{one}hot", 200) > 0.95
    assert present(client, "{one}new", 800) > 0.95


def test_nothing_is_evicted_ahead_of_need_until_the_limit_has_been_reached(limited):
    _, client = limited("allkeys-lru")
    fill(client, "key", 1000)
    client.must("CONFIG", "SET", "maxmemory", used(client) + 1)
    time.sleep(0.3)  # A few ticks.
    client.must("SET", "key0", VALUE)
    assert client("DBSIZE") == 1000
    fill(client, "more", 10)
    wait_until(lambda: used(client) < int(client("CONFIG", "GET", "maxmemory")[1]) * 0.997)


def fill_small(client, count):
    for start in range(0, count, 5000):
        client.must("MSET", *(word for n in range(start, start + 5000) for word in (n, "v" * 40)))


@pytest.mark.parametrize("threads", [1, 4])
def test_commands_run_while_a_restart_with_a_lower_limit_evicts(start_server, threads):
    server = start_server("--threads", threads, "--appendfsync", "everysec")
    fill_small(server.client(), 300_000)
    limit = used(server.client()) // 4
    client = server.restart("--maxmemory", limit, "--maxmemory-policy", "noeviction").client()
    change = ["CONFIG", "SET", "maxmemory-policy", "allkeys-lru"]
    *_, written, keys = client.pipeline([change, ["SET", "new", 1], ["DBSIZE"]])
    assert written == OK and keys > 100_000
    wait_until(lambda: used(client) <= limit)
    assert used(client) > 0.95 * limit


@pytest.mark.parametrize("threads", [1, 4])
def test_a_huge_value_is_made_room_for_in_slices_and_the_next_waits(start_server, threads):
    flags = "--threads", threads, "--appendonly", "no", "--maxmemory-policy", "allkeys-lru"
    client = start_server(*flags).client()
    fill_small(client, 400_000)
    limit, size = used(client), 6_000_000
    client.must("CONFIG", "SET", "maxmemory", limit)
    _, small, keys = client.pipeline([["SETRANGE", "first", size, "x"], ["SET", 1, 1], ["DBSIZE"]])
    assert small == OK and 380_000 < keys < 400_000
    for n in range(3):
        client.must("SET", f"huge{n}", bytes(size))
        assert used(client) < limit + 1.3 * size
    wait_until(lambda: used(client) <= limit)


def test_huge_writes_of_several_clients_all_get_their_turn(start_server):
    server = start_server("--maxmemory", "20mb", "--maxmemory-policy", "allkeys-lru")
    fill_small(server.client(), 400_000)

    def write(name):
        return server.client().pipeline(
            [["SET", name + str(n), bytes(1_500_000)] for n in range(5)]
        )

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(write, "abcd")) == [[OK] * 5] * 4
    wait_until(lambda: used(server.client()) <= 20 << 20)


def test_a_huge_write_with_nothing_to_evict_is_followed_by_refusals(limited):
    _, client = limited("volatile-lru")
    fill(client, "timed", 1000, "EX", 1000)
    client.must("SET", "huge", bytes(3_000_000))
    assert is_error(client("SET", "another", bytes(3_000_000)), "OOM")
    assert is_error(client("SET", "small", 1), "OOM")
    assert client("KEYS", "*") == [b"huge"]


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
