"""What several shards do for one client is seen in the order of its requests."""

import itertools
import select
import time

import pytest

from harness import slot_of, wait_until
from harness.shards import slow_batch

# One key on each of the four shards.
KEYS = [next(k for n in itertools.count() if slot_of(k := f"q{n}") % 4 == s) for s in range(4)]
# So many requests are not worth running on their connection's thread.
PADDING = [["GET", f"other{number}"] for number in range(100)]


def blocked(server, client, *command):
    waiter = server.client()
    number = waiter("CLIENT", "ID")
    waiter.send(*command)
    wait_until(lambda: b" flags=b " in client("CLIENT", "LIST", "ID", number))
    return waiter


@pytest.mark.parametrize("way", ["multi", "script", "pipeline"])
def test_the_urgent_job_is_taken_first(server, client, way):
    script = "redis.call('RPUSH', KEYS[1], 'x') redis.call('RPUSH', KEYS[2], 'x')"
    for urgent, bulk in itertools.permutations(KEYS, 2):
        waiter = blocked(server, client, "BLPOP", urgent, bulk, 0)
        client.pipeline(
            {
                "multi": [["MULTI"], ["RPUSH", bulk, "x"], ["RPUSH", urgent, "x"], ["EXEC"]],
                "script": [["EVAL", script, 2, bulk, urgent]],
                "pipeline": [["RPUSH", urgent, "x"], ["RPUSH", bulk, "x"], *PADDING],
            }[way]
        )
        assert waiter.read() == [urgent.encode(), b"x"]
        assert client("DEL", bulk) == 1


def test_a_pop_does_not_overtake_a_chain_of_moves(server, client):
    for first, second, third in itertools.permutations(KEYS, 3):
        hops = [(first, second), (second, third)]
        movers = [blocked(server, client, "BRPOPLPUSH", *hop, 0) for hop in hops]
        pops = [["LPOP", key] for key in (first, second, third)]
        replies = client.pipeline([["RPUSH", first, "x"], *pops, *PADDING])
        assert replies[:4] == [1, None, None, b"x"]
        assert [mover.read() for mover in movers] == [b"x", b"x"]


def test_a_deletion_does_not_overtake_a_reader_of_several_streams(server, client):
    for key in KEYS:
        reader = blocked(server, client, "XREAD", "BLOCK", 20_000, "STREAMS", *KEYS, *"$$$$")
        client.pipeline([["XADD", key, "1-1", "f", "v"], ["DEL", key]])
        assert reader.read() == [[key.encode(), [[b"1-1", [b"f", b"v"]]]]]


def test_a_write_to_another_key_borrows_nothing_for_a_blocked_client(start_server):
    server = start_server("--appendonly", "no")  # An entry of the log would wait for every shard.
    blocked(server, server.client(), "BLPOP", *KEYS, 0)
    by_thread = {}
    while len(by_thread) < 2:
        new = server.client()
        by_thread[new("CLIENT", "INFO").split(b" io-thread=")[1].split()[0]] = new
    (slow, slow_key), (writer, key) = ((c, f"{{{KEYS[int(t)]}}}") for t, c in by_thread.items())
    slow.send_raw(slow_batch(slow, slow_key))
    time.sleep(0.1)  # If that is too short, the test is only easier to pass.
    assert writer("RPUSH", key, "x") == 1
    assert not select.select([slow.socket], [], [], 0)[0]
    server.kill()


def test_keyspace_events_keep_their_order_across_shards(server, client):
    listener = server.client()
    listener.must("SUBSCRIBE", "__keyevent@0__:set")
    client.must("CONFIG", "SET", "notify-keyspace-events", "E$")
    keys = [b"key%d" % number for number in range(200)]
    client.pipeline([["SET", key, "v"] for key in keys])
    client.must("MSET", *(word for key in keys for word in (key, "v")))
    assert [listener.read()[2] for _ in keys * 2] == keys * 2
