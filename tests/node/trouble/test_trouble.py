"""Hot keys, big keys, the expiry forecast, and slow and oversized requests."""

import random
import time

from harness import OK, is_error, wait_until
from harness.cluster import fields

EVERY_REQUEST = ("--hotkeys-sample-ratio", 1, "--hotkeys-window", 3600)
BIG = "x" * 10241


def listed(client, report):
    """The rows of HOLDFAST HOTKEYS or BIGKEYS by key name, in their order."""
    rows = map(fields, fields(client.must("HOLDFAST", report, -1))["keys"])
    return {row["key"]: row for row in rows}


def session(client):
    return fields(client.must("HOTKEYS", "GET")[0])


def test_a_sample_finds_the_hot_keys_among_many_cold_ones(start_server):
    client = start_server("--hotkeys-sample-ratio", 10, "--hotkeys-window", 3600).client()
    cold = random.Random(1)
    # A rhythm of ten requests, which a fixed stride of ten would always hit in the same place.
    for _ in range(30):
        client.pipeline(
            command
            for _ in range(100)
            for command in (
                ["GET", "read"],
                ["INCR", "written"],
                *(["GET", cold.random()] for _ in range(8)),
            )
        )
    first, second = listed(client, "HOTKEYS").values()
    assert {row["key"]: row["write-percent"] for row in (first, second)} == {
        b"read": 0,
        b"written": 100,
    }


def test_a_key_is_hot_from_its_threshold_and_cools_down(start_server):
    client = start_server("--hotkeys-sample-ratio", 1, "--hotkeys-window", 1).client()
    client.must("CONFIG", "SET", "hotkeys-requests-per-second", 50)

    def rate_after_a_burst():
        client.pipeline([["GET", "hot"]] * 100 + [["GET", "warm"]])
        rows = listed(client, "HOTKEYS")
        return rows if b"warm" in rows and rows.get(b"hot", {}).get("hot") else None

    rows = wait_until(rate_after_a_burst)
    assert rows[b"hot"]["requests-per-second"] >= 50
    assert not rows[b"warm"]["hot"]
    wait_until(lambda: not listed(client, "HOTKEYS"), "the keys to cool")


def test_every_way_to_reach_a_key_is_sampled_unless_sampling_is_off(start_server):
    client = start_server(*EVERY_REQUEST).client()
    many = [f"many:{i}" for i in range(40)]
    client.must("MGET", *many)
    client.pipeline([["MULTI"], ["GET", "queued"], ["EXEC"], ["SELECT", 3]])
    client.must("EVAL", "redis.call('GET', 'undeclared')", 1, "unused")
    client.must("CONFIG", "SET", "hotkeys-sample-ratio", 0)
    client.must("GET", "unseen")
    assert {key.decode(): row["db"] for key, row in listed(client, "HOTKEYS").items()} == {
        **dict.fromkeys(many, 0),
        "queued": 0,
        "undeclared": 3,
    }


def test_a_hotkeys_session_answers_as_redis_does(client, redis_server):
    start = "HOTKEYS START METRICS"
    script = ["HOTKEYS GET", "HOTKEYS STOP", "HOTKEYS RESET", "HOTKEYS START", "HOTKEYS GET x"]
    script += [
        f"{start} {words}" for words in ("1", "0", "3 cpu net x", "2 cpu", "2 net net", "1 x")
    ]
    script += [
        f"{start} 1 cpu {words}"
        for words in ("count 0", "count 65", "count", "duration 0", "sample x", "slots 1 1", "x 1")
    ]
    script += [f"{start} 2 net cpu count 2", f"{start} 1 cpu", "HOTKEYS RESET", "SET a 12345"]
    script += ["GET a", "GET a", "GET b", "GET b", "GET c", "HOTKEYS STOP", "HOTKEYS STOP", "GET c"]
    redis = redis_server.client()
    for line in script:
        assert client(*line.split()) == redis(*line.split()), line
    ours, theirs = session(client), session(redis)
    assert list(ours) == list(theirs)
    for name in ("tracking-active", "sample-ratio", "selected-slots", "by-net-bytes"):
        assert ours[name] == theirs[name]
    assert len(ours["by-cpu-time-us"]) == 4
    assert client("HOTKEYS", "RESET") == OK
    assert client("HOTKEYS", "GET") is None


def test_a_session_charges_time_and_ends_by_itself(client):
    client.must("SADD", "costly", *range(4000))
    client.must("HOTKEYS", "START", "METRICS", 1, "CPU")
    client.pipeline([["SORT", "costly"]] * 10 + [["MGET", *range(140)]])
    client.must("HOTKEYS", "STOP")
    assert session(client)["by-cpu-time-us"][0] == b"costly"
    assert len(session(client)["by-cpu-time-us"]) == 20
    client.must("HOTKEYS", "START", "METRICS", 1, "NET", "DURATION", 1)
    wait_until(lambda: session(client)["tracking-active"] == 0)
    assert session(client)["collection-duration-ms"] >= 1000
    assert session(client)["by-net-bytes"] == []


def test_the_list_of_big_keys_follows_every_change_at_once(client):
    def big():
        rows = listed(client, "BIGKEYS").items()
        return {(key.decode(), row["db"]): row["length"] for key, row in rows}

    client.must("SET", "string", BIG[1:])
    client.must("SADD", "set", *range(5000))
    assert big() == {}
    for command, expected in [
        (["APPEND", "string", "x"], {("string", 0): 10241}),
        (["SADD", "set", "more"], {("string", 0): 10241, ("set", 0): 5001}),
        (["RENAME", "string", "moved"], {("moved", 0): 10241, ("set", 0): 5001}),
        (["SPOP", "set"], {("moved", 0): 10241}),
        (["COPY", "moved", "copy", "DB", 2], {("moved", 0): 10241, ("copy", 2): 10241}),
        (["SET", "moved", "small"], {("copy", 2): 10241}),
        (["SWAPDB", 2, 0], {("copy", 0): 10241}),
        (["DEL", "copy"], {}),
        (["HSET", "heavy", "field", "x" * (11 << 20)], {("heavy", 0): 1}),
        (["FLUSHALL"], {}),
    ]:
        client.must(*command)
        assert big() == expected, command[:2]


def test_big_keys_are_known_on_replicas_and_after_a_restart(group):
    client = group.primary().client()
    client.must("RPUSH", "list", *range(5001))
    client.must("SAVE")
    client.must("SET", "string", BIG)
    for node in group.nodes[:2]:
        reader = node.client()
        wait_until(lambda reader=reader: set(listed(reader, "BIGKEYS")) == {b"list", b"string"})
    reader = group.replicas()[0].restart().client()
    wait_until(lambda: reader("EXISTS", "string") == 1)
    assert set(listed(reader, "BIGKEYS")) == {b"list", b"string"}


def test_a_lower_threshold_finds_old_keys_and_the_list_stays_bounded(start_server):
    client = start_server("--threads", 1).client()
    client.pipeline(["SET", size, "x" * size] for size in range(1, 401))
    client.must("CONFIG", "SET", "bigkeys-string-bytes", 100)

    def sizes():
        return [row["length"] for row in listed(client, "BIGKEYS").values()]

    wait_until(lambda: sizes() == list(range(400, 272, -1)), "the 128 biggest")
    assert fields(client("HOLDFAST", "BIGKEYS"))["complete"] == 0
    client.must("DEL", *range(111, 401))
    wait_until(lambda: sizes() == list(range(110, 100, -1)), "those that were left out")
    wait_until(lambda: fields(client("HOLDFAST", "BIGKEYS"))["complete"] == 1)


def test_the_forecast_is_exact_for_few_keys_and_close_for_many(start_server):
    client = start_server("--threads", 1).client()

    def expire(names, hour):
        at = int(time.time()) + 3600 * hour + 1800
        client.pipeline(["SET", name, 1, "EXAT", at] for name in names)

    def forecast():
        return client.must("HOLDFAST", "EXPIRIES", 3600, 3)

    client.must("SET", "for-ever", 1)
    expire(range(7), 0)
    expire(range(7, 10), 2)
    wait_until(lambda: forecast() == [7, 0, 3])
    expire(range(9000), 1)
    expire(range(9000, 12000), 2)
    wait_until(lambda: abs(sum(forecast()) - 12000) <= 1)
    assert abs(forecast()[1] - 9000) < 500  # Seven standard deviations.
    client.must("FLUSHALL")
    wait_until(lambda: forecast() == [0, 0, 0])
    for words in ([0], [60, 10001], [1, 1, 1], ["x"]):
        assert is_error(client("HOLDFAST", "EXPIRIES", *words), "ERR")


def test_the_slow_log_has_the_biggest_key_and_keeps_its_format(client):
    client.must("SADD", "small", 1)
    client.must("SADD", "large", *range(300))
    client.must("CONFIG", "SET", "slowlog-log-slower-than", 0)
    client.pipeline([["SINTER", "small", "large"], ["GET", "absent"], ["PING"]])
    keyless, absent, both = map(fields, client("HOLDFAST", "SLOWLOG", 3))
    assert "key" not in keyless
    assert absent["key"] == b"absent" and "length" not in absent
    assert (both["command"], both["key"], both["length"]) == (b"sinter", b"large", 300)
    assert {len(entry) for entry in client("SLOWLOG", "GET")} == {6}


def test_oversized_requests_are_noted_however_they_run(client):
    client.must("MGET", *range(1000))
    assert client("HOLDFAST", "BATCHES") == []
    client.must("MGET", *range(1001))
    client.must("RPUSH", "list", *range(2000))
    client.pipeline([["MULTI"], *[["PING"]] * 1001, ["EXEC"]])
    sizes = {row["command"]: row["size"] for row in map(fields, client("HOLDFAST", "BATCHES"))}
    assert sizes == {b"mget": 1001, b"rpush": 2001, b"exec": 1001}
    client.must("CONFIG", "RESETSTAT")
    assert client("HOLDFAST", "BATCHES") == []


def test_reports_name_only_the_keys_that_the_user_may_read(start_server):
    server = start_server(*EVERY_REQUEST, "--slowlog-log-slower-than", 0)
    admin, tenant = server.client(), server.client()
    admin.must("ACL", "SETUSER", "tenant", "on", ">secret", "+@all", "~*:ours", "%W~*:theirs")
    tenant.must("AUTH", "tenant", "secret")
    admin.must("HOTKEYS", "START", "METRICS", 1, "NET")
    # What is kept of the long name looks as if it were the tenant's.
    for name in ("a:ours", "b:theirs", "c" * 507 + ":ours:theirs"):
        admin.must("SET", name, BIG)
    everything = {b"a:ours", b"b:theirs", b"c" * 507 + b":ours... (7 more bytes)"}
    for client, expected in [(admin, everything), (tenant, {b"a:ours"})]:
        slow = map(fields, client("HOLDFAST", "SLOWLOG", -1))
        assert {row["key"] for row in slow if "key" in row} == expected
        assert set(listed(client, "HOTKEYS")) == set(listed(client, "BIGKEYS")) == expected
        assert set(session(client)["by-net-bytes"][::2]) == expected
    admin.must("ACL", "SETUSER", "tenant", "-@admin")
    assert is_error(tenant("HOLDFAST", "BIGKEYS"), "NOPERM")
