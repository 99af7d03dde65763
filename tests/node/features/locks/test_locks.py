"""LOCK.* on one node."""

import time

import pytest

from harness import NULL_ARRAY, OK, is_error, wait_until
from harness.locks import HOUR, describe, guarded_set, holders, wait_in_line


def test_a_lock_has_one_owner_who_may_enter_again(client):
    before = time.time_ns() // 1000
    token = client("LOCK.ACQUIRE", "l", "a", HOUR)
    assert token >= before
    assert client("LOCK.ACQUIRE", "l", "b", HOUR) is None
    assert client("LOCK.ACQUIRE", "l", "b", HOUR, "SHARED") is None
    assert client("LOCK.ACQUIRE", "l", "b", HOUR, "WAIT", 0) is None
    assert client("LOCK.ACQUIRE", "l", "b", HOUR, "WAIT", 10) is None
    assert client("LOCK.ACQUIRE", "l", "a", 1, "SHARED") == token
    assert client("LOCK.RENEW", "l", "a", 1) == OK
    assert is_error(client("LOCK.RELEASE", "l", "b"), "NOTHELD")
    assert is_error(client("LOCK.RENEW", "l", "b", HOUR), "NOTHELD")
    lock = describe(client, "l")
    assert HOUR / 2 < lock["holders"][0].pop("ttl") <= HOUR
    holder = {"owner": b"a", "token": token, "holds": 2, "keepalive": 0}
    assert lock == {"name": b"l", "mode": b"exclusive", "waiters": 0, "holders": [holder]}
    assert [client("LOCK.RELEASE", "l", "a") for _ in range(2)] == [1, 0]
    assert is_error(client("LOCK.RELEASE", "l", "a"), "NOTHELD")
    assert client("LOCK.INFO", "l") is None
    assert client("LOCK.ACQUIRE", "l", "a", HOUR) > token


def test_a_lease_lapses_no_sooner_than_its_time_and_wakes_the_next(server, client):
    started = time.monotonic()
    first = client("LOCK.ACQUIRE", "l", "a", 300)
    assert server.client()("LOCK.ACQUIRE", "l", "b", HOUR, "WAIT", HOUR) > first
    assert time.monotonic() - started >= 0.3
    assert is_error(client("LOCK.RENEW", "l", "a", HOUR), "NOTHELD")
    client.must("LOCK.ACQUIRE", "unwatched", "a", 1)
    wait_until(lambda: client.info("locks")["lock_lapses"] == "2")
    counts = client.info("locks")
    assert [counts[name] for name in ("locks", "lock_holders", "lock_grants")] == ["1", "1", "3"]


def test_waiters_are_served_in_order_and_readers_do_not_pass_a_writer(server, client):
    tokens = [client("LOCK.ACQUIRE", "l", "r1", HOUR, "SHARED")]
    line = {
        owner: wait_in_line(server, "l", owner, *(["SHARED"] if owner[0] == "r" else []))
        for owner in ("w1", "r2", "r3", "w2", "r4")
    }
    assert client("LOCK.ACQUIRE", "l", "late", HOUR, "SHARED") is None
    assert client("LOCK.ACQUIRE", "l", "r1", HOUR, "SHARED") == tokens[0]
    assert is_error(client("LOCK.ACQUIRE", "l", "r1", HOUR, "WAIT", HOUR), "ERR this owner holds")
    assert client("LOCK.RELEASE", "l", "r1") == 1
    leaving = ["r1"]
    for turn in (["w1"], ["r2", "r3"], ["w2"], ["r4"]):
        assert [client("LOCK.RELEASE", "l", owner) for owner in leaving] == [0] * len(leaving)
        assert holders(client, "l") == turn
        tokens += [line[owner].read() for owner in turn]
        leaving = turn
    assert tokens == sorted(set(tokens))


@pytest.mark.parametrize("how", ["close", "unblock"])
def test_a_waiter_that_leaves_gets_nothing_and_makes_way(server, client, how):
    client.must("LOCK.ACQUIRE", "l", "r1", HOUR, "SHARED")
    writer = server.client()
    writer_id = writer("CLIENT", "ID")
    wait_in_line(server, "l", "w", client=writer)
    reader = wait_in_line(server, "l", "r2", "SHARED")
    if how == "close":
        writer.close()
    else:
        assert client("CLIENT", "UNBLOCK", writer_id) == 1
        assert writer.read() is None
    assert reader.read() > 0
    assert holders(client, "l") == ["r1", "r2"]
    assert client.info("locks")["lock_waiters"] == "0"


def test_a_request_counts_once(client):
    def acquire(request):
        return client("LOCK.ACQUIRE", "l", "a", HOUR, "REQUEST", request)

    def release(request):
        return client("LOCK.RELEASE", "l", "a", "REQUEST", request)

    (token,) = {acquire(request) for request in "1121"}
    assert [release(request) for request in "11221"] == [1, 1, 0, 0, 1]
    assert is_error(acquire("1"), "NOTHELD")
    assert client("LOCK.INFO", "l") is None
    assert acquire("3") > token
    assert release("2") == 0
    assert is_error(acquire("2"), "NOTHELD")
    assert describe(client, "l")["holders"][0]["holds"] == 1


def test_a_retry_does_not_wait_behind_others_for_what_it_was_granted(server, client):
    client.must("LOCK.ACQUIRE", "l", "a", HOUR)
    first = wait_in_line(server, "l", "b", "REQUEST", 1)
    other = wait_in_line(server, "l", "c")
    retry = wait_in_line(server, "l", "b", "REQUEST", 1)
    client.must("LOCK.RELEASE", "l", "a")
    token = first.read()
    assert retry.read() == token
    assert client("LOCK.RELEASE", "l", "b") == 0
    assert other.read() > token


def test_traffic_keeps_a_lock_alive_and_only_silence_ends_it(server, client):
    holder = server.client()
    holder.must("LOCK.ACQUIRE", "l", "a", 1500, "KEEPALIVE")
    holder.must("LOCK.ACQUIRE", "plain", "a", 1500)
    waiter = wait_in_line(server, "l", "b")
    until = time.monotonic() + 2
    while time.monotonic() < until:
        holder.must("PING")
        time.sleep(0.02)
    last_sent = time.monotonic()
    holder.must("PING")
    assert (holders(client, "l"), holders(client, "plain")) == (["a"], [])
    holder.close()
    assert waiter.read() > 0
    assert time.monotonic() - last_sent >= 1.5


@pytest.mark.parametrize(
    ("between", "runs"),
    [
        ([("LOCK.RENEW", "l", "a", 2 * HOUR)], True),
        ([("LOCK.ACQUIRE", "l", "a", HOUR), ("LOCK.RELEASE", "l", "a")], True),
        ([("SET", "l", "a key of that name"), ("FLUSHALL",)], True),
        ([("LOCK.RELEASE", "l", "a")], False),
        ([("LOCK.RELEASE", "l", "a"), ("LOCK.ACQUIRE", "l", "a", HOUR)], False),
        ([("LOCK.BREAK", "l")], False),
    ],
)
def test_a_guarded_transaction_runs_only_while_the_token_holds(server, client, between, runs):
    other = server.client()
    assert client("LOCK.GUARD", "l", client("LOCK.ACQUIRE", "l", "a", HOUR)) == OK
    for command in between:
        other.must(*command)
    keys = [word for number in range(8) for word in (f"k{number}", "v")]
    transaction = [("MULTI",), ("MSET", *keys), ("EXEC",)]
    assert client.pipeline(transaction)[-1] == ([OK] if runs else NULL_ARRAY)
    assert client("EXISTS", "k0") == runs
    assert client.pipeline(transaction)[-1] == [OK]


def test_a_lapse_after_the_guard_stops_the_transaction(client):
    def guarded():
        return client("LOCK.GUARD", "l", client("LOCK.ACQUIRE", "l", "a", 100)) == OK

    wait_until(lambda: client("UNWATCH") and guarded())
    time.sleep(0.11)
    assert client.pipeline([("MULTI",), ("SET", "k", "v"), ("EXEC",)])[-1] == NULL_ARRAY


def test_a_guard_that_fails_for_any_reason_stops_the_transaction(client):
    token = client("LOCK.ACQUIRE", "l", "a", HOUR)
    for words, error in [([token + 1], "NOTHELD"), (["x"], "ERR a token"), ([], "ERR wrong")]:
        assert is_error(client("LOCK.GUARD", "l", *words), error)
        assert client.pipeline([("MULTI",), ("SET", "k", "v"), ("EXEC",)])[-1] == NULL_ARRAY
    assert guarded_set(client, "l", token, "k")
    client.must("ACL", "SETUSER", "default", "resetkeys", "~k")
    assert not guarded_set(client, "l", token, "k")


def test_transactions_and_scripts_use_locks_but_never_wait(server, client):
    script = "return redis.call('LOCK.ACQUIRE', KEYS[1], ARGV[1], 3600000, 'WAIT', 3600000)"
    token = client("EVAL", script, 1, "l", "a")
    assert describe(client, "l")["holders"][0]["token"] == token
    assert client("EVAL", script, 1, "l", "b") is None
    waiter = wait_in_line(server, "l", "b")
    again = ("LOCK.ACQUIRE", "l", "a", HOUR, "WAIT", HOUR)
    replies = client.pipeline([("MULTI",), ("LOCK.RELEASE", "l", "a"), again, ("EXEC",)])
    assert replies[-1] == [0, None]
    assert waiter.read() > token


def test_locks_are_apart_from_keys_databases_and_the_memory_limit(client):
    client.must("LOCK.ACQUIRE", "l", "a", HOUR)
    assert (client("KEYS", "*"), client("DBSIZE"), client("DEL", "l")) == ([], 0, 0)
    client.must("FLUSHALL")
    client.must("SELECT", 3)
    client.must("CONFIG", "SET", "maxmemory", 1, "maxmemory-policy", "allkeys-random")
    assert is_error(client("SET", "k", "v"), "OOM")
    assert client("LOCK.ACQUIRE", "l", "b", HOUR) is None
    assert client("LOCK.ACQUIRE", "other", "b", HOUR) > 0


def test_nothing_lapses_while_writes_are_paused(server, client):
    client.pipeline([("LOCK.ACQUIRE", "l", "a", 500), ("CLIENT", "PAUSE", HOUR, "WRITE")])
    wait_until(lambda: describe(client, "l")["holders"][0]["ttl"] == 0)
    time.sleep(0.15)
    assert holders(client, "l") == ["a"]
    client.must("CLIENT", "UNPAUSE")
    assert holders(client, "l") == []


def test_operators_list_and_break_the_locks_that_their_keys_cover(server, client):
    def names(who, *options):
        return [lock[1].decode() for lock in who.must("LOCK.LIST", *options)]

    everything = [f"{team}:{number}" for team in "ab" for number in range(5)]
    for name in reversed(everything):
        for owner in "xyz":
            client.must("LOCK.ACQUIRE", name, owner, HOUR, "SHARED")
    assert names(client) == everything
    assert names(client, "AFTER", "a:3", "COUNT", 3) == ["a:4", "b:0", "b:1"]
    assert names(client, "MATCH", "*:2") == ["a:2", "b:2"]

    client.must("ACL", "SETUSER", "u", "on", ">p", "~a:*", "%R~b:0", "+@lock", "-@dangerous")
    user = server.client()
    user.must("AUTH", "u", "p")
    assert names(user) == everything[:6]
    assert user("LOCK.ACQUIRE", "a:9", "u", HOUR) > 0
    for words in [("ACQUIRE", "b:0", "u", 1), ("RELEASE", "b:0", "x"), ("INFO", "b:1")]:
        assert is_error(user(f"LOCK.{words[0]}", *words[1:]), "NOPERM")
    assert is_error(user("LOCK.BREAK", "a:0"), "NOPERM")

    waiter = wait_in_line(server, "a:0", "w")
    assert [client("LOCK.BREAK", "a:0", "OWNER", "x") for _ in range(2)] == [1, 0]
    assert client("LOCK.BREAK", "a:0") == 2
    assert waiter.read() > 0


def test_bad_input_is_named_and_changes_nothing(client):
    for words, text in [
        (["l", "a", 0], "TTL"),
        (["l", "a", "soon"], "TTL"),
        (["l", "a", 2**31], "TTL"),
        (["l", "a", 1, "WAIT", -1], "WAIT"),
        (["l", "a", 1, "WAIT"], "syntax"),
        (["l", "a", 1, "SHARED", "SHARED"], "syntax"),
        (["l", "a", 1, "REQUEST", ""], "REQUEST"),
        (["l", "a", 1, "REQUEST", "x" * 129], "REQUEST"),
        (["", "a", 1], "name"),
        (["l" * 513, "a", 1], "lock-max-name-len"),
        (["l", "a" * 513, 1], "owner"),
    ]:
        assert text in client("LOCK.ACQUIRE", *words).text
    for words in [("RELEASE", "l", "a", "SHARED"), ("LIST", "COUNT", 0), ("BREAK", "l", "a")]:
        assert is_error(client(f"LOCK.{words[0]}", *words[1:]), "ERR")
    assert client.info("locks")["lock_grants"] == "0"


def test_limits_refuse_at_once(start_server):
    limits = {"max-holders": 3, "max-sharers": 2, "max-waiters": 1}
    limits |= {"remembered-requests": 2, "remembered-owners": 2}
    flags = [word for name, value in limits.items() for word in (f"--lock-{name}", value)]
    server = start_server("--threads", 1, *flags)
    client = server.client()
    for owner in "abc":
        client.must("LOCK.ACQUIRE", "l", owner, HOUR)
        client.must("LOCK.RELEASE", "l", owner, "REQUEST", 1)
    assert is_error(client("LOCK.RELEASE", "l", "a", "REQUEST", 1), "NOTHELD")
    assert client("LOCK.RELEASE", "l", "b", "REQUEST", 1) == 0

    for request in "12321":
        client.must("LOCK.ACQUIRE", "l", "a", HOUR, "SHARED", "REQUEST", request)
    assert describe(client, "l")["holders"][0]["holds"] == 4
    client.must("LOCK.ACQUIRE", "l", "b", HOUR, "SHARED")
    assert "lock-max-sharers" in client("LOCK.ACQUIRE", "l", "c", HOUR, "SHARED").text
    client.must("LOCK.ACQUIRE", "m", "a", HOUR)
    assert "lock-max-holders" in client("LOCK.ACQUIRE", "n", "a", HOUR).text
    waiter = wait_in_line(server, "m", "b")
    assert "lock-max-waiters" in client("LOCK.ACQUIRE", "l", "c", HOUR, "WAIT", HOUR).text
    client.must("LOCK.RELEASE", "m", "a")
    assert waiter.read() > 0


def test_a_node_without_a_log_grants_locks_only_if_told_to(start_server):
    server = start_server("--appendonly", "no")
    assert "appendonly yes" in server.client()("LOCK.ACQUIRE", "l", "a", HOUR).text
    server.client().must("CONFIG", "SET", "lock-without-log", "yes")
    token = server.client()("LOCK.ACQUIRE", "l", "a", HOUR)
    server.restart("--lock-without-log", "yes")
    assert server.client()("LOCK.ACQUIRE", "l", "b", HOUR) > token
