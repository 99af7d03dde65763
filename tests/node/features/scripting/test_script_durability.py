"""Scripts are atomic, and their effects and libraries outlive the process."""

import contextlib
import random
import threading

from harness import OK, Error, is_error, wait_until

ACCOUNTS = [f"account:{number}" for number in range(16)]
# The accounts are not declared as keys, and lie on every shard.
TRANSFER = """
redis.call('DECRBY', ARGV[1], ARGV[3])
redis.call('INCRBY', ARGV[2], ARGV[3])
return redis.call('INCR', 'transfers')
"""


def library(name, function, result):
    return (
        f"#!lua name={name}\nredis.register_function('{function}', function() return {result} end)"
    )


def balance(client):
    return sum(int(amount or 0) for amount in client("MGET", *ACCOUNTS))


def transfer_until_closed(client, seed, acknowledged):
    draw = random.Random(seed)
    with contextlib.suppress(ConnectionError):
        while True:
            batch = [["EVAL", TRANSFER, 0, *draw.sample(ACCOUNTS, 2), 7] for _ in range(10)]
            acknowledged.extend(client.pipeline(batch))


def test_nobody_sees_half_a_script_even_after_a_crash(server):
    for round_number in range(3):
        acknowledged = []
        writers = [
            threading.Thread(
                target=transfer_until_closed,
                args=(server.client(), round_number * 10 + number, acknowledged),
            )
            for number in range(3)
        ]
        for writer in writers:
            writer.start()
        try:
            reader = server.client()
            while len(acknowledged) < 600:
                assert balance(reader) == 0
        finally:
            server.kill()
            for writer in writers:
                writer.join()
        assert len(set(acknowledged)) == len(acknowledged)
        client = server.start().client()
        assert balance(client) == 0
        assert int(client("GET", "transfers")) >= max(acknowledged)


def test_the_log_holds_what_a_random_script_did(server, client):
    script = "redis.call('SET', 'k', math.random()) return redis.call('GET', 'k')"
    written = client("EVAL", script, 0)
    assert server.restart().client()("GET", "k") == written


def test_libraries_survive_flushall_snapshots_and_restarts(server, client):
    for name in "abc":
        client.must("FUNCTION", "LOAD", library(name, name, 1))
    client.must("SAVE")
    client.must("FUNCTION", "LOAD", "REPLACE", library("b", "b", 2))
    client.must("FUNCTION", "DELETE", "c")
    client.must("FLUSHALL")
    client = server.restart("--threads", 3).client()
    missing = Error("ERR Function not found")
    assert [client("FCALL", name, 0) for name in "abc"] == [1, 2, missing]
    assert client.pipeline([["DBSIZE"], ["KEYS", "*"]]) == [0, []]
    client.must("FUNCTION", "FLUSH")
    assert server.restart().client()("FUNCTION", "LIST") == []


def test_a_restore_adds_all_libraries_or_none(client):
    client.must("FUNCTION", "LOAD", library("a", "f", 1))
    client.must("FUNCTION", "LOAD", library("b", "g", 2))
    payload = client("FUNCTION", "DUMP")
    client.must("FUNCTION", "FLUSH")
    client.must("FUNCTION", "LOAD", library("other", "G", 3))
    for policy in ("APPEND", "REPLACE"):
        assert client("FUNCTION", "RESTORE", payload, policy) == Error(
            "ERR Function g already exists"
        )
        assert is_error(client("FCALL", "f", 0))
    assert client("FUNCTION", "RESTORE", payload, "FLUSH") == OK
    assert is_error(client("FUNCTION", "RESTORE", payload), "ERR Library 'a' already exists")
    assert client("FUNCTION", "RESTORE", payload, "REPLACE") == OK
    assert [client("FCALL", name, 0) for name in "fg"] == [1, 2]


def test_libraries_move_to_and_from_redis(client, redis_server):
    redis = redis_server.client()
    redis.must("FUNCTION", "LOAD", library("compressed", "f", f"#'{'x' * 500}'"))
    client.must("FUNCTION", "RESTORE", redis("FUNCTION", "DUMP"))
    client.must("FUNCTION", "LOAD", library("ours", "g", 2))
    redis.must("FUNCTION", "RESTORE", client("FUNCTION", "DUMP"), "FLUSH")
    for side in (client, redis):
        assert [side("FCALL", name, 0) for name in "fg"] == [500, 2]


def test_replicas_get_effects_and_libraries_and_refuse_writes(group):
    primary = group.primary()
    client, replica = primary.client(), group.replicas()[0].client()
    for result in (1, 2):
        source = (
            "#!lua name=l\nredis.register_function{function_name = 'f', flags = {'no-writes'},"
            f"callback = function() return {result} end}}"
        )
        client.must("FUNCTION", "LOAD", "REPLACE", source)
        wait_until(lambda result=result: replica("FCALL_RO", "f", 0) == result)
    client.must("EVAL", TRANSFER, 0, *ACCOUNTS[:2], 7)
    wait_until(lambda: replica("EVAL", "return redis.call('GET', ARGV[1])", 0, ACCOUNTS[1]) == b"7")
    assert is_error(replica("EVAL", TRANSFER, 0, *ACCOUNTS[:2], 7), "READONLY")
    assert is_error(replica("EVAL", "#!lua\nreturn 1", 0), "READONLY")
    assert is_error(replica("FUNCTION", "FLUSH"), "READONLY")
    primary.kill()
    assert group.primary().client()("FCALL", "f", 0) == 2


def test_libraries_are_counted_after_a_restart_and_on_a_replica(server, start_server):
    def counts(node):
        info = node.client().info("memory")
        return info["number_of_libraries"], info["number_of_functions"]

    server.client().must("FUNCTION", "LOAD", library("a", "f", 1))
    server.restart()
    wait_until(lambda: counts(server) == ("1", "1"))
    stats = server.client()("FUNCTION", "STATS")
    assert stats[-1] == [b"LUA", [b"libraries_count", 1, b"functions_count", 1]]
    replica = start_server("--replicaof", "127.0.0.1", server.port)
    wait_until(lambda: counts(replica) == ("1", "1"))
    server.client().must("FUNCTION", "LOAD", library("b", "g", 1))
    wait_until(lambda: counts(replica) == ("2", "2"))
    server.client().must("FUNCTION", "FLUSH")
    wait_until(lambda: counts(replica) == ("0", "0"))
