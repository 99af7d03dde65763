"""CACHE.*: who gets a token, what voids it, and how waiters are served."""

import resource
import select
import time

import pytest

from harness import OK, is_error, wait_until

HOUR = 3_600_000
MISS = [b"miss", None, None]
ABSENT = [b"absent", None, None]

# Each of these says that the key's old value is wrong, though GET finds no value.
INVALIDATIONS = [
    ["DEL", "k"],
    ["UNLINK", "other", "k", "another"],
    ["GETDEL", "k"],
    ["DELEX", "k"],
    ["DELEX", "k", "IFEQ", "old"],
    ["DELIFEQ", "k", "old"],
    ["EXPIRE", "k", 0],
    ["PEXPIREAT", "k", 1],
    ["GETEX", "k", "PXAT", 1],
    ["SET", "k", "v", "PXAT", 1],
    ["SET", "k", "v", "XX"],
    ["SET", "k", "v", "IFEQ", "old"],
    ["MSETEX", 1, "k", "v", "XX"],
    ["INCREX", "k", "PXAT", 1],
    ["SINTERSTORE", "k", "none"],
    ["ZUNIONSTORE", "k", 1, "none"],
    ["BITOP", "OR", "k", "none"],
    ["SORT", "none", "STORE", "k"],
    ["EVAL", "redis.call('SET', 'k', 1) redis.call('PEXPIRE', 'k', 0)", 0],
    ["EVAL", "redis.call('RPUSH', 'k', 1) redis.call('LPOP', 'k')", 0],
    [
        "EVAL",
        "redis.call('SET', 'a', 1) redis.call('RENAME', 'a', 'k') redis.call('MOVE', 'k', 9)",
        0,
    ],
    ["FLUSHDB"],
    ["FLUSHALL"],
    ["SWAPDB", 0, 1],
]


def lease(client, key="k", ms=HOUR):
    token = client.must("CACHE.GET", key, "LEASE", ms)[2]
    assert isinstance(token, int)
    return token


def make_stale(client, key="k", value="old", window=HOUR):
    assert client("CACHE.FILL", key, lease(client, key), value, "PX", 1, "STALE", window) == 1
    wait_until(lambda: client("GET", key) is None)


def make_absent(client, key="k"):
    assert client("CACHE.ABSENT", key, lease(client, key), "PX", HOUR) == 1


def has_reply(client):
    poll = select.poll()
    poll.register(client.socket, select.POLLIN)
    return bool(poll.poll(0))


def start_waiting(server, count=1):
    """Clients that wait for "k", in this order."""
    watcher = server.client()
    waiters = [server.client() for _ in range(count)]
    for blocked, waiter in enumerate(waiters, 1):
        waiter.send("CACHE.GET", "k", "WAIT", HOUR, "LEASE", HOUR)
        wait_until(lambda n=blocked: int(watcher.info("clients")["blocked_clients"]) == n)
    return waiters


@pytest.mark.parametrize("protocol", [2, 3])
def test_a_miss_is_filled_once(server, protocol):
    client = server.client(protocol)
    token = lease(client)
    assert server.client(protocol)("CACHE.GET", "k") == MISS
    assert client("CACHE.FILL", "k", token + 1, "wrong") == 0
    assert client("CACHE.FILL", "other", token, "wrong") == 0
    assert client("CACHE.FILL", "k", token, "v", "PX", HOUR) == 1
    assert client("CACHE.FILL", "k", token, "again") == 0
    assert client("CACHE.GET", "k") == [b"hit", b"v", None]
    assert client("GET", "k") == b"v"
    assert 0 < client("PTTL", "k") <= HOUR


def test_a_thousand_clients_cause_one_load(start_server):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    server = start_server()
    watcher = server.client()
    clients = [server.client() for _ in range(1000)]
    for client in clients:
        client.send("CACHE.GET", "k", "LEASE", HOUR, "WAIT", HOUR)
    wait_until(lambda: watcher.info("clients")["blocked_clients"] == "999")
    (loader,) = wait_until(lambda: [client for client in clients if has_reply(client)])
    assert loader("CACHE.FILL", "k", loader.read()[2], "v") == 1
    clients.remove(loader)
    assert [client.read() for client in clients] == [[b"hit", b"v", None]] * 999


def test_invalidations_void_leases_stale_values_and_absent_markers(client):
    for command in INVALIDATIONS:
        for prepare in (None, make_stale, make_absent):
            client.must("FLUSHALL")
            if prepare:
                prepare(client)
            token = client("CACHE.GET", "k", "LEASE", HOUR)[2]
            client.must(*command)
            if prepare is not make_absent:
                assert client("CACHE.FILL", "k", token, "late") == 0, command
            state, value, new_token = client("CACHE.GET", "k")
            assert (state, value) == (b"miss", None) and new_token, (command, prepare)


def test_reads_and_other_keys_void_nothing(client):
    make_stale(client)
    token = lease(client)
    for command in (["EXPIRE", "k", 100], ["PERSIST", "k"], ["GETEX", "k"], ["DEL", "j"]):
        client.must(*command)
    client.pipeline([["SELECT", 1], ["DEL", "k"], ["FLUSHDB"], ["SWAPDB", 1, 2]])
    assert client("CACHE.FILL", "k", token, "v") == 0
    client.must("SELECT", 0)
    assert client("CACHE.GET", "k") == [b"stale", b"old", None]
    assert client("CACHE.FILL", "k", token, "v") == 1


def test_a_write_beats_a_slow_fill_and_serves_the_waiters(server, client):
    token = lease(client)
    (waiter,) = start_waiting(server)
    client.must("SET", "k", "new")
    assert waiter.read() == [b"hit", b"new", None]
    assert client("CACHE.FILL", "k", token, "old") == 0


def test_the_lease_passes_on_in_order(server, client):
    token = lease(client)
    waiters = start_waiting(server, 6)
    assert client("CACHE.ABANDON", "k", token) == 1
    assert client("CACHE.ABANDON", "k", token) == 0
    of_the_dead = waiters[0].read()[2]
    waiters[0].close()
    assert waiters[1].read()[2]
    assert client("CACHE.FILL", "k", of_the_dead, "v") == 0
    client.must("DEL", "k")
    assert waiters[2].read()[2]
    client.must("FLUSHALL")
    assert client("CACHE.ABSENT", "k", waiters[3].read()[2], "PX", HOUR) == 1
    assert [waiter.read() for waiter in waiters[4:]] == [ABSENT, ABSENT]


def test_a_lapsed_lease_passes_on(server, client):
    token = lease(client, ms=100)
    state, _, next_token = server.client()("CACHE.GET", "k", "WAIT", HOUR)
    assert state == b"miss" and next_token
    assert client("CACHE.FILL", "k", token, "v") == 0
    unwanted = lease(client, "j", ms=1)
    time.sleep(0.01)
    assert client("CACHE.FILL", "j", unwanted, "v") == 0


def test_a_token_outlives_its_connection_until_someone_asks(server, client):
    with server.client() as pooled:
        token = lease(pooled)
    wait_until(lambda: client.info("clients")["connected_clients"] == "1")
    assert client("CACHE.FILL", "k", token, "v") == 1


def test_a_wait_ends_in_a_miss_and_keeps_a_pipeline_in_order(server, client):
    lease(server.client())
    get = ["CACHE.GET", "a", "WAIT", 5]
    replies = client.pipeline(
        [["SET", "a", 1], get, ["CACHE.GET", "k", "WAIT", 30], ["INCR", "a"], get]
    )
    assert replies == [OK, [b"hit", b"1", None], MISS, 2, [b"hit", b"2", None]]


def test_a_long_pipeline_gets_one_token_for_each_key(client):
    replies = client.pipeline([["CACHE.GET", i % 200, "LEASE", HOUR] for i in range(400)])
    assert all(reply[2] for reply in replies[:200]) and replies[200:] == [MISS] * 200
    replies = client.pipeline([["CACHE.GET", 200 + i // 2] for i in range(400)])
    assert all(reply[2] for reply in replies[::2]) and replies[1::2] == [MISS] * 200


def test_transactions_and_scripts_never_wait(client):
    lease(client)
    assert client.pipeline([["MULTI"], ["CACHE.GET", "k", "WAIT", HOUR], ["EXEC"]])[2] == [MISS]
    script = "return redis.call('CACHE.FILL', 'j', redis.call('CACHE.GET', 'j')[3], 'v')"
    assert client("EVAL", script, 0) == 1


@pytest.mark.parametrize("value", [b"", b"old", b"x" * 100_000], ids=len)
def test_a_stale_value_is_served_while_one_caller_refreshes(client, value):
    make_stale(client, value=value)
    state, served, token = client("CACHE.GET", "k", "LEASE", HOUR)
    assert (state, served) == (b"stale", value)
    assert client("CACHE.GET", "k", "WAIT", HOUR) == [b"stale", value, None]
    assert client("CACHE.FILL", "k", token, "new", "PX", 1) == 1
    wait_until(lambda: client("GET", "k") is None)
    assert client("CACHE.GET", "k")[:2] == [b"miss", None]


def test_stale_values_and_absent_markers_end(client):
    make_stale(client, window=50)
    client.must("CACHE.ABSENT", "j", lease(client, "j"), "PX", 50)
    for key in "kj":
        wait_until(lambda key=key: client("CACHE.GET", key)[0] == b"miss")


def test_a_write_to_a_live_key_ends_its_stale_window(client):
    client.must("CACHE.FILL", "k", lease(client), "v", "PX", HOUR, "STALE", HOUR)
    assert client("PEXPIRE", "k", 1) == 1
    wait_until(lambda: client("GET", "k") is None)
    assert client("CACHE.GET", "k")[0] == b"miss"


def test_other_commands_see_no_key(client):
    make_stale(client, "s")
    make_absent(client, "a")
    for key in "sa":
        assert client.pipeline([[name, key] for name in ("GET", "EXISTS", "TTL")]) == [None, 0, -2]
        assert is_error(client("RENAME", key, "b"), "ERR no such key")
    assert client.pipeline([["DBSIZE"], ["KEYS", "*"], ["RANDOMKEY"]]) == [0, [], None]
    assert client("SCAN", 0, "COUNT", 100) == [b"0", []]
    assert "db0" not in client.info("keyspace")
    client.pipeline([["SWAPDB", 0, 3], ["SELECT", 3]])
    assert [client("CACHE.GET", key)[0] for key in "sa"] == [b"stale", b"absent"]
    assert client.pipeline([["DEL", "s"], ["SETNX", "a", 1]]) == [0, 1]


def test_tracking_watch_and_events(server, client):
    client.must("CONFIG", "SET", "notify-keyspace-events", "KA")
    listener, tracker = server.client(), server.client(3)
    listener.must("PSUBSCRIBE", "__keyspace@*")
    make_absent(client)
    tracker.must("CLIENT", "TRACKING", "ON")
    assert tracker("CACHE.GET", "k") == ABSENT
    client.must("WATCH", "k")
    client.must("DEL", "k")
    assert list(tracker.read().items) == [b"invalidate", [b"k"]]
    assert client.pipeline([["MULTI"], ["EXEC"]])[1] == []
    make_stale(client)
    client.must("SET", "k", "v")
    assert [listener.read()[3] for _ in range(4)] == [b"set", b"expire", b"expired", b"set"]


def test_jitter_only_adds(client):
    tokens = [lease(client, i) for i in range(50)]
    fills = [["CACHE.FILL", i, t, "v", "PX", HOUR, "JITTER", HOUR] for i, t in enumerate(tokens)]
    reads = [["PTTL", i] for i in range(50)]
    ttls = client.pipeline([["MULTI"], *fills, *reads, ["EXEC"]])[-1][50:]
    assert HOUR <= min(ttls) < 1.4 * HOUR and 1.6 * HOUR < max(ttls) <= 2 * HOUR


def test_bad_input_changes_nothing(client):
    token = lease(client)
    fill = ["CACHE.FILL", "k", token, "v"]
    client.must("RPUSH", "list", 1)
    for command, error in [
        (["CACHE.GET", "list"], "WRONGTYPE"),
        (["CACHE.GET", "j", "LEASE", 0], "ERR invalid lease time"),
        (["CACHE.GET", "j", "WAIT", -1], "ERR invalid wait time"),
        (["CACHE.GET", "j", "WAIT"], "ERR syntax"),
        (["CACHE.FILL", "k", "nonsense", "v"], "ERR invalid token"),
        (["CACHE.ABANDON", "k", ""], "ERR invalid token"),
        ([*fill, "PX", 0], "ERR invalid expire time"),
        ([*fill, "PX", 2**63 - 1], "ERR invalid expire time"),
        ([*fill, "PX", 1, "STALE", "x"], "ERR invalid stale time"),
        ([*fill, "PX", 1, "PX", 1], "ERR syntax"),
        ([*fill, "STALE", 1], "ERR STALE and JITTER need PX"),
        (["CACHE.ABSENT", "k", token, "JITTER", 1], "ERR CACHE.ABSENT needs PX"),
    ]:
        assert is_error(client(*command), error), command
    assert lease(client, "j")
    assert client(*fill) == 1


def test_leases_are_limited_in_number_and_size(start_server):
    client = start_server("--cache-max-leases", 20, "--cache-max-lease-memory", "64kb").client()
    make_stale(client)
    assert "cache-max-lease-memory" in client("CACHE.GET", "x" * 70_000).text
    tokens = [lease(client, i) for i in range(20)]
    assert client.info("stats")["fill_leases"] == "20"
    assert "cache-max-leases" in client("CACHE.GET", "more").text
    assert client("CACHE.GET", "k") == [b"stale", b"old", None]
    client.must("CACHE.ABANDON", 0, tokens[0])
    lease(client, "brief", ms=20)
    wait_until(lambda: isinstance(client("CACHE.GET", "more"), list), "a lapsed lease to go")


def test_only_a_user_who_may_fill_gets_a_token(server, client):
    client.must("ACL", "SETUSER", "reader", "on", "nopass", "+@cache", "%R~k")
    reader = server.client()
    reader.must("AUTH", "reader", "any")
    assert reader("CACHE.GET", "k") == MISS
    assert is_error(reader("CACHE.GET", "j"), "NOPERM")
    assert is_error(reader("CACHE.FILL", "k", lease(client), "v"), "NOPERM")


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-ttl"])
def test_what_is_hidden_counts_as_memory_and_is_evicted(start_server, policy):
    client = start_server("--maxmemory", "1mb", "--maxmemory-policy", policy).client()
    for batch in range(15):
        keys = [f"{batch}:{i}:" + "k" * 1000 for i in range(90)]
        tokens = [reply[2] for reply in client.pipeline([["CACHE.GET", key] for key in keys])]
        answers = [
            ["CACHE.FILL", key, token, "v" * 1000, "PX", 1 if i % 3 else HOUR, "STALE", HOUR]
            if i % 2
            else ["CACHE.ABSENT", key, token, "PX", HOUR]
            for i, (key, token) in enumerate(zip(keys, tokens, strict=True))
        ]
        assert client.pipeline(answers) == [1] * 90
    assert int(client.info("stats")["evicted_keys"]) > 300


def test_a_restart_keeps_what_is_hidden_and_voids_tokens(server):
    def prepare(client, prefix):
        make_stale(client, prefix + "stale")
        make_absent(client, prefix + "absent")
        make_stale(client, prefix + "deleted")
        client.must("DEL", prefix + "deleted")
        key = prefix + "live"
        client.must("CACHE.FILL", key, lease(client, key), "v", "PX", 700, "STALE", HOUR)

    client = server.client()
    client.must("SELECT", 5)
    prepare(client, "snapshot:")
    client.must("SAVE")
    prepare(client, "log:")
    token = lease(client)
    client = server.restart("--threads", 3).client()
    client.must("SELECT", 5)
    lease(client)
    assert client("CACHE.FILL", "k", token, "v") == 0
    wait_until(lambda: client("GET", "log:live") is None)
    for prefix in ("snapshot:", "log:"):
        names = ("stale", "absent", "deleted", "live")
        assert [client("CACHE.GET", prefix + name)[:2] for name in names] == [
            [b"stale", b"old"],
            [b"absent", None],
            [b"miss", None],
            [b"stale", b"v"],
        ]


def test_replicas_agree_and_a_failover_voids_tokens(group):
    old = group.primary()
    client = old.client()
    make_stale(client, "stale")
    make_stale(client, "deleted")
    make_absent(client, "absent")
    raced, unraced = lease(client, "raced"), lease(client, "unraced")
    client.must("DEL", "raced", "deleted")
    client.must("SET", "done", 1)
    expected = [[b"stale", b"old", None], MISS, ABSENT]
    reads = [["CACHE.GET", key, "WAIT", HOUR] for key in ("stale", "deleted", "absent")]
    for node in group.replicas():
        replica = node.client()
        wait_until(lambda replica=replica: replica("GET", "done") == b"1")
        assert replica.pipeline(reads) == expected
        assert is_error(replica("CACHE.FILL", "unraced", unraced, "v"), "READONLY")

    old.kill()
    client = group.primary().client()
    wait_until(lambda: client("SET", "done", 2) == OK)
    assert [reply[:2] for reply in client.pipeline(reads)] == [reply[:2] for reply in expected]
    for key, token in (("raced", raced), ("unraced", unraced)):
        assert client("CACHE.FILL", key, token, "old") == 0
        lease(client, key)
        assert client("CACHE.FILL", key, token, "old") == 0


def test_a_primary_that_returns_has_forgotten_its_leases(group):
    def hand_over(source, target):
        source.client().must("FAILOVER", "TO", "127.0.0.1", target.port)
        wait_until(lambda: group.primary() is target)
        client = target.client()
        wait_until(lambda: client("SET", "done", 1) == OK)
        return client

    first, second = group.primary(), group.replicas()[0]
    token = lease(first.client())
    assert hand_over(first, second)("DEL", "k") == 0  # Which leaves nothing in the log.
    assert hand_over(second, first)("CACHE.FILL", "k", token, "old") == 0
