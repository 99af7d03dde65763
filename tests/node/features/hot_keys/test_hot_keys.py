"""The sampled hot keys, and the sessions of HOTKEYS."""

import random

from harness import OK, is_error, wait_until
from harness.cluster import fields

EVERY_REQUEST = ("--hotkeys-sample-ratio", 1, "--hotkeys-window", 3600)


def hot_keys(client):
    """The rows of HOLDFAST HOTKEYS by key name, in their order."""
    rows = map(fields, fields(client.must("HOLDFAST", "HOTKEYS", -1))["keys"])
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
    first, second = hot_keys(client).values()
    assert {row["key"]: row["write-percent"] for row in (first, second)} == {
        b"read": 0,
        b"written": 100,
    }


def test_a_key_is_hot_from_its_threshold_and_cools_down(start_server):
    client = start_server("--hotkeys-sample-ratio", 1, "--hotkeys-window", 1).client()
    client.must("CONFIG", "SET", "hotkeys-requests-per-second", 50)

    def rate_after_a_burst():
        client.pipeline([["GET", "hot"]] * 100 + [["GET", "warm"]])
        rows = hot_keys(client)
        return rows if b"warm" in rows and rows.get(b"hot", {}).get("hot") else None

    rows = wait_until(rate_after_a_burst)
    assert rows[b"hot"]["requests-per-second"] >= 50
    assert not rows[b"warm"]["hot"]
    wait_until(lambda: not hot_keys(client), "the keys to cool")


def test_every_way_to_reach_a_key_is_sampled_unless_sampling_is_off(start_server):
    client = start_server(*EVERY_REQUEST).client()
    many = [f"many:{i}" for i in range(40)]
    client.must("MGET", *many)
    client.pipeline([["MULTI"], ["GET", "queued"], ["EXEC"], ["SELECT", 3]])
    client.must("EVAL", "redis.call('GET', 'undeclared')", 1, "unused")
    client.must("CONFIG", "SET", "hotkeys-sample-ratio", 0)
    client.must("GET", "unseen")
    assert {key.decode(): row["db"] for key, row in hot_keys(client).items()} == {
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


def test_hot_keys_name_only_the_keys_that_the_user_may_read(start_server):
    server = start_server(*EVERY_REQUEST)
    admin, tenant = server.client(), server.client()
    admin.must("ACL", "SETUSER", "tenant", "on", ">secret", "+@all", "~*:ours", "%W~*:theirs")
    tenant.must("AUTH", "tenant", "secret")
    admin.must("HOTKEYS", "START", "METRICS", 1, "NET")
    # What is kept of the long name looks as if it were the tenant's.
    for name in ("a:ours", "b:theirs", "c" * 507 + ":ours:theirs"):
        admin.must("SET", name, "x")
    everything = {b"a:ours", b"b:theirs", b"c" * 507 + b":ours... (7 more bytes)"}
    for client, expected in [(admin, everything), (tenant, {b"a:ours"})]:
        assert set(hot_keys(client)) == expected
        assert set(session(client)["by-net-bytes"][::2]) == expected
    admin.must("ACL", "SETUSER", "tenant", "-@admin")
    assert is_error(tenant("HOLDFAST", "HOTKEYS"), "NOPERM")
