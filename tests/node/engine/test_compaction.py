"""Memory that the data no longer needs goes back to the system, unasked."""

import pytest

from harness import wait_until
from harness.dependencies import skip_under_a_sanitizer

TEXT = "v" * 700
# What writes the value of a key, and what reads it.
KINDS = {
    "string": (lambda key: [["SET", key, key + TEXT, "EX", 9999]], ["GET"]),
    "long string": (lambda key: [["SET", key, key + 13 * TEXT]], ["GET"]),
    "packed hash": (lambda key: [["HSET", key, *words(key, 20, 60)]], ["HGETALL"]),
    "hash": (lambda key: [["HSET", key, *words(key, 6, 600)]], ["HGETALL"]),
    "expiring hash": (
        lambda key: [["HSETEX", key, "EX", 9999, "FIELDS", 5, *words(key, 10, 600)]],
        ["HGETALL"],
    ),
    "list": (lambda key: [["RPUSH", key, *words(key, 15, 600)]], ["LRANGE", 0, -1]),
    "set": (lambda key: [["SADD", key, *words(key, 25, 200)]], ["SMEMBERS"]),
    "sorted set": (lambda key: [["ZADD", key, 1, key + 2 * TEXT, 2, TEXT]], ["ZRANGE", 0, -1]),
    "stream": (
        lambda key: [
            ["XADD", key, "IDMP", TEXT, key, "*", "field", key + 2 * TEXT],
            ["XGROUP", "CREATE", key, TEXT, 0],
            ["XREADGROUP", "GROUP", TEXT, TEXT, "STREAMS", key, ">"],
        ],
        ["DUMP"],
    ),
    "Bloom filter": (
        lambda key: [["BF.INSERT", key, "CAPACITY", 4000, "ITEMS", key]],
        ["BF.SCANDUMP", 1],
    ),
}
# What adds some kilobytes to a key, with a text that is new to it.
ADDITIONS = {
    "hash": lambda key, text: ["HSET", key, *words(text, 40, 60)],
    "hash of long values": lambda key, text: ["HSET", key, text, 10 * TEXT],
    "list": lambda key, text: ["RPUSH", key, *words(text, 5, 600)],
    "sorted set": lambda key, text: ["ZADD", key, 1, text + 2 * TEXT],
    "stream": lambda key, text: ["XADD", key, "*", text, 4 * TEXT],
}


def words(key, count, size):
    return [f"{key}:{number}".ljust(size) for number in range(count)]


def resident(client):
    return int(client.info("memory")["used_memory_rss"])


@pytest.fixture
def client(start_server):
    return start_server("--appendonly", "no", "--save", "").client()


def fill(client, write):
    """Gives the keys, which take 100 MB."""
    keys = []
    while int(client.info("memory")["used_memory"]) < 100_000_000:
        more = [f"key{number}" for number in range(len(keys), len(keys) + 1000)]
        client.pipeline(command for key in more for command in write(key))
        keys += more
    return keys


@pytest.mark.parametrize("kind", KINDS)
def test_scattered_survivors_move_together_unchanged(client, kind):
    skip_under_a_sanitizer(client)
    write, (command, *rest) = KINDS[kind]
    keys = fill(client, write)
    full = resident(client)
    reads = [[command, key, *rest] for key in keys[::5]]
    values = client.pipeline(reads)
    for start in range(0, len(keys), 1000):
        client.must("DEL", *(keys[start + n] for n in range(1000) if n % 5 != 0))
    wait_until(lambda: resident(client) < full - 50_000_000)
    assert client.pipeline(reads) == values


@pytest.mark.parametrize("kind", ADDITIONS)
def test_a_big_value_that_grew_among_others_moves_together_unchanged(client, kind):
    skip_under_a_sanitizer(client)
    add = ADDITIONS[kind]
    kept, *others = keys = [f"{{one shard}}{number}" for number in range(5)]
    fill(client, lambda text: [add(key, text) for key in keys])
    full = resident(client)
    value = client("DUMP", kept)
    assert len(value) > 100_000
    client.must("DEL", *others)
    wait_until(lambda: resident(client) < full - 50_000_000)
    assert client("DUMP", kept) == value


def test_a_purge_gives_back_what_is_too_little_to_go_unasked(client):
    skip_under_a_sanitizer(client)
    keys = fill(client, KINDS["string"][0])
    full = resident(client)
    client.must("DEL", *keys[::6])
    client.must("MEMORY", "PURGE")
    wait_until(lambda: resident(client) < full - 5_000_000)
    assert client("DBSIZE") == len(keys) - len(keys[::6])


def test_a_flush_gives_its_memory_back(client):
    skip_under_a_sanitizer(client)
    fill(client, KINDS["string"][0])
    full = resident(client)
    client.must("FLUSHALL")
    wait_until(lambda: resident(client) < full - 70_000_000)


def test_a_wave_of_expiry_gives_its_memory_back(client):
    skip_under_a_sanitizer(client)
    keys = fill(client, KINDS["string"][0])
    full = resident(client)
    client.pipeline(["PEXPIRE", key, 300] for number, key in enumerate(keys) if number % 5 != 0)
    wait_until(lambda: resident(client) < full - 60_000_000)
    wait_until(lambda: client("DBSIZE") == len(keys[::5]))


@pytest.mark.parametrize("tuning", ["narenas:1", "percpu_arena:percpu", "tcache:false"])
def test_compaction_works_however_the_environment_tunes_the_allocator(start_server, tuning):
    server = start_server("--appendonly", "no", "--save", "", env={"MALLOC_CONF": tuning})
    test_scattered_survivors_move_together_unchanged(server.client(), "string")


def test_the_allocator_takes_every_option_that_the_server_gives_it(server):
    client = server.client()
    skip_under_a_sanitizer(client)
    assert b"opt.dirty_decay_ms: 500 " in client("MEMORY", "MALLOC-STATS")
    assert "<jemalloc>" not in server.log()
