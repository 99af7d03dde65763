"""Big keys, the expiry forecast, and slow and oversized requests."""

import time

from harness import is_error, wait_until
from harness.cluster import fields

BIG = "x" * 10241


def big_keys(client):
    """The rows of HOLDFAST BIGKEYS by key name, in their order."""
    rows = map(fields, fields(client.must("HOLDFAST", "BIGKEYS", -1))["keys"])
    return {row["key"]: row for row in rows}


def test_the_list_of_big_keys_follows_every_change_at_once(client):
    def big():
        rows = big_keys(client).items()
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
        wait_until(lambda reader=reader: set(big_keys(reader)) == {b"list", b"string"})
    reader = group.replicas()[0].restart().client()
    wait_until(lambda: reader("EXISTS", "string") == 1)
    assert set(big_keys(reader)) == {b"list", b"string"}


def test_a_lower_threshold_finds_old_keys_and_the_list_stays_bounded(start_server):
    client = start_server("--threads", 1).client()
    client.pipeline(["SET", size, "x" * size] for size in range(1, 401))
    client.must("CONFIG", "SET", "bigkeys-string-bytes", 100)

    def sizes():
        return [row["length"] for row in big_keys(client).values()]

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
    server = start_server("--slowlog-log-slower-than", 0)
    admin, tenant = server.client(), server.client()
    admin.must("ACL", "SETUSER", "tenant", "on", ">secret", "+@all", "~*:ours", "%W~*:theirs")
    tenant.must("AUTH", "tenant", "secret")
    # What is kept of the long name looks as if it were the tenant's.
    for name in ("a:ours", "b:theirs", "c" * 507 + ":ours:theirs"):
        admin.must("SET", name, BIG)
    everything = {b"a:ours", b"b:theirs", b"c" * 507 + b":ours... (7 more bytes)"}
    for client, expected in [(admin, everything), (tenant, {b"a:ours"})]:
        slow = map(fields, client("HOLDFAST", "SLOWLOG", -1))
        assert {row["key"] for row in slow if "key" in row} == expected
        assert set(big_keys(client)) == expected
    admin.must("ACL", "SETUSER", "tenant", "-@admin")
    assert is_error(tenant("HOLDFAST", "BIGKEYS"), "NOPERM")
