"""The invalidations of client-side caching."""

import pytest

from harness import OK, Push, Status, is_error, wait_until


def invalidated(client):
    """The keys of the invalidations that have been sent so far."""
    keys = []
    reply = client("PING")
    while reply != Status("PONG"):
        assert isinstance(reply, Push)
        kind, names = reply.items
        assert kind == b"invalidate"
        keys += names or [None]
        reply = client.read()
    return keys


@pytest.mark.parametrize(
    ("options", "reads", "expected"),
    [
        ([], [["GET", "a"], ["MGET", "b", "x", "y"]], [b"a", b"b"]),
        ([], [["EVAL", "return redis.call('GET', 'c')", 0]], [b"c"]),
        (
            ["OPTIN"],
            [["GET", "a"], ["CLIENT", "CACHING", "yes"], ["GET", "b"], ["GET", "c"]],
            [b"b"],
        ),
        (["OPTOUT"], [["GET", "a"], ["CLIENT", "CACHING", "no"], ["GET", "b"]], [b"a"]),
        (["BCAST", "PREFIX", "b"], [], [b"b", b"b"]),
    ],
)
def test_a_tracker_hears_once_of_what_it_read(server, client, options, reads, expected):
    tracker = server.client(3)
    tracker.must("CLIENT", "TRACKING", "on", *options)
    tracker.pipeline(reads)
    for key in "abcabc":
        client.must("SET", key, 1)
    assert invalidated(tracker) == expected
    client.must("FLUSHALL")
    assert invalidated(tracker) == [None]


def test_noloop_skips_own_writes_but_not_expiry(server):
    tracker = server.client(3)
    tracker.must("CLIENT", "TRACKING", "on", "NOLOOP")
    tracker.pipeline([["GET", "a"], ["SET", "a", 1]])
    assert invalidated(tracker) == []
    tracker.pipeline([["MULTI"], ["SET", "a", 1, "PX", 1], ["GET", "a"], ["EXEC"]])
    assert tracker.read() == Push([b"invalidate", [b"a"]])


def test_invalidations_can_be_redirected_to_a_resp2_subscriber(server, client):
    listener = server.client()
    listener_id = listener("CLIENT", "ID")
    listener("SUBSCRIBE", "__redis__:invalidate")
    assert client("CLIENT", "TRACKING", "on", "REDIRECT", listener_id) == OK
    client.pipeline([["GET", "a"], ["SET", "a", 1]])
    assert listener.read() == [b"message", b"__redis__:invalidate", [b"a"]]
    assert is_error(listener("GET", "a"), "ERR Can't execute")


def test_a_broadcast_has_all_the_keys_of_a_prefix_once(server, client):
    tracker = server.client(3)
    tracker.must("CLIENT", "TRACKING", "on", "BCAST", "PREFIX", "a", "PREFIX", "b")
    client.must("MSET", "b{t}", 1, "a2{t}", 1, "a1{t}", 1, "c{t}", 1, "a2{t}", 2)
    assert tracker.read() == Push([b"invalidate", [b"a1{t}", b"a2{t}"]])
    assert tracker.read() == Push([b"invalidate", [b"b{t}"]])
    assert invalidated(tracker) == []


@pytest.mark.parametrize("options", [[], ["BCAST"]])
def test_noloop_hears_of_an_expiry_that_its_own_read_finds(server, options):
    tracker = server.client(3)
    tracker.must("CLIENT", "TRACKING", "on", "NOLOOP", *options)
    fill = """redis.call('SET', 'a', 1, 'PX', 1) redis.call('GET', 'a')
        redis.call('HSET', 'h', 'f', 1, 'g', 1) redis.call('HPEXPIRE', 'h', 1, 'FIELDS', 1, 'f')
        redis.call('HGET', 'h', 'f') for i = 1, 1e5 do end"""
    read = "return redis.call('EXISTS', 'a') + redis.call('HEXISTS', 'h', 'f')"
    # Several times, since a sweep may come before the read.
    for _ in range(10):
        tracker.must("EVAL", fill, 0)
        tracker.send("EVAL", read, 0)
        heard = set()
        while (reply := tracker.read()) != 0:
            if isinstance(reply, Push):
                heard.update(reply.items[1])
            else:
                tracker.send("EVAL", read, 0)
        assert heard.union(invalidated(tracker)) == {b"a", b"h"}


def test_a_woken_writer_gets_its_reply_before_its_own_invalidation(server, client):
    tracker = server.client(3)
    tracker.must("CLIENT", "TRACKING", "on")
    tracker.must("LLEN", "to")
    tracker.send("BLMOVE", "from", "to", "LEFT", "LEFT", 0)
    wait_until(lambda: client.info("clients")["blocked_clients"] == "1")
    client.must("RPUSH", "from", "job")
    assert [tracker.read(), tracker.read()] == [b"job", Push([b"invalidate", [b"to"]])]


def tracking_totals(client):
    info = client.info("stats")
    return [int(info[f"tracking_total_{what}"]) for what in ("keys", "items", "prefixes")]


def test_info_counts_tracked_keys_their_readers_and_prefixes(server, client):
    trackers = [server.client(3) for _ in range(4)]
    for tracker, keys in zip(trackers, ["ab", "bcd"], strict=False):
        tracker.must("CLIENT", "TRACKING", "on")
        tracker.must("MGET", *keys)
    for tracker, prefix in zip(trackers[2:], "xy", strict=True):
        tracker.must("CLIENT", "TRACKING", "on", "BCAST", "PREFIX", prefix, "PREFIX", "z")
    assert tracking_totals(client) == [4, 5, 3]
    client.must("SET", "b", 1)
    assert tracking_totals(client) == [3, 3, 3]
    client.must("FLUSHALL")
    assert tracking_totals(client) == [0, 0, 3]


@pytest.mark.parametrize("tag", ["", "{one shard}"])
def test_the_tracking_table_keeps_to_the_limit_of_the_node(start_server, tag):
    server = start_server("--tracking-table-max-keys", 40)
    client, tracker = server.client(), server.client(3)
    tracker.must("CLIENT", "TRACKING", "on")
    assert tracker("EXISTS", *(f"{tag}{n}" for n in range(1000))) == 0
    assert len({tracker.read().items[1][0] for _ in range(960)}) == 960
    assert (invalidated(tracker), tracking_totals(client)[0]) == ([], 40)
    client.must("CONFIG", "SET", "tracking-table-max-keys", 1)
    assert len({tracker.read().items[1][0] for _ in range(39)}) == 39
    assert (invalidated(tracker), tracking_totals(client)[0]) == ([], 1)


def test_a_full_tracking_table_gives_up_old_keys_for_new_ones(start_server):
    tracker = start_server("--threads", 1, "--tracking-table-max-keys", 100).client(3)
    tracker.must("CLIENT", "TRACKING", "on")
    tracker.must("EXISTS", *(f"old{n}" for n in range(100)))
    tracker.must("EXISTS", *(f"new{n}" for n in range(100)))
    assert sum(key.startswith(b"old") for key in invalidated(tracker)) > 50


def test_a_full_sync_reaches_trackers_and_blocked_readers(start_server):
    source, other = start_server(), start_server()
    replica = start_server("--replicaof", "127.0.0.1", source.port)
    source.client().must("XADD", "stream", "1-1", "field", "value")
    wait_until(lambda: replica.client()("XLEN", "stream") == 1)
    other.client().must("XADD", "stream", "2-1", "field", "value")
    tracker, reader = replica.client(3), replica.client()
    tracker.must("CLIENT", "TRACKING", "on")
    tracker.must("XLEN", "stream")
    reader.send("XREAD", "BLOCK", 0, "STREAMS", "stream", "1-1")
    control = replica.client()
    wait_until(lambda: control.info("clients")["blocked_clients"] == "1")
    control.must("REPLICAOF", "127.0.0.1", other.port)
    assert tracker.read() == Push([b"invalidate", None])
    assert reader.read() == [[b"stream", [[b"2-1", [b"field", b"value"]]]]]
