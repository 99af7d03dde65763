"""CLIENT PAUSE WRITE holds what it holds in Redis."""

import select
import time

from harness import OK, QUEUED, wait_until

HOUR = 3_600_000
LIBRARY = """#!lua name=both
redis.register_function('writes', function() return 1 end)
redis.register_function{function_name='reads', callback=function() return 1 end,
                        flags={'no-writes'}}"""
SCRIPTS = ["return 1", "#!lua\nreturn 1", "#!lua flags=no-writes\nreturn 1", "#!perl\n"]
# These would end the test, or take over the connection.
LEFT_OUT = {b"shutdown", b"failover", b"replicaof", b"slaveof", b"monitor", b"quit", b"save"}
LEFT_OUT |= {b"bgsave", b"bgrewriteaof", b"client|unpause", b"client|kill", b"replconf"}


def is_held(server, observer, *commands):
    """Whether the last command waits. All are sent on a new connection."""
    with server.client() as client:
        number = client("CLIENT", "ID")
        client.pipeline(commands[:-1])
        client.send(*commands[-1])
        return waits(observer, client, number)


def waits(observer, client, number):
    def outcome():
        if select.select([client.socket], [], [], 0)[0]:
            return "answered"
        return (
            b" flags=b " in observer("CLIENT", "LIST", "ID", number).replace(b"x", b"") and "held"
        )

    return wait_until(outcome) == "held"


def rows(client):
    listed = client("COMMAND")
    return {row[0]: row[1] for parent in listed for row in parent[9] or [parent]}


def test_every_command_is_held_or_not_as_in_redis(server, redis_server):
    ours, theirs = server.client(), redis_server.client()
    names = (rows(ours).keys() & rows(theirs).keys()) - LEFT_OUT
    requests = []
    for name, arity in rows(theirs).items():
        words = name.split(b"|")
        if name in names:
            requests.append(words + ["x"] * (abs(arity) - len(words)))

    def held(node, observer):
        observer.must("CLIENT", "PAUSE", HOUR, "WRITE")
        return {b" ".join(words[:1]) for words in requests if is_held(node, observer, words)}

    expected = held(redis_server, theirs)
    assert {b"set", b"publish", b"spublish", b"pfcount", b"eval"} <= expected
    assert held(server, ours) == expected


def test_scripts_and_transactions_are_held_as_in_redis(server, redis_server):
    def verdicts(node):
        observer = node.client()
        observer.must("FUNCTION", "LOAD", LIBRARY)
        shas = [observer.must("SCRIPT", "LOAD", script) for script in SCRIPTS[:3]] + ["0" * 40]
        forms = {"EVAL": SCRIPTS, "EVALSHA": shas, "FCALL": ["writes", "reads", "missing"]}
        requests = [
            (command + suffix, script, 0)
            for command, scripts in forms.items()
            for script in scripts
            for suffix in ("", "_RO")
        ]
        plain = [("GET", "k"), ("SET", "k", 1), ("PUBLISH", "c", "m"), ("PFCOUNT", "h"), ("PING",)]
        queued = {request: node.client() for request in requests + plain}
        numbers = {request: client("CLIENT", "ID") for request, client in queued.items()}
        for request, client in queued.items():
            assert client.pipeline([["MULTI"], request]) == [OK, QUEUED]

        observer.must("CLIENT", "PAUSE", HOUR, "WRITE")
        found = {request: is_held(node, observer, request) for request in requests}
        found |= {("queue", each): is_held(node, observer, ["MULTI"], each) for each in plain}
        for request, client in queued.items():
            client.send("EXEC")
            found["exec", request] = waits(observer, client, numbers[request])
        observer.must("CLIENT", "UNPAUSE")
        assert all(len(client.read()) == 1 for client in queued.values())
        return found

    assert verdicts(server) == verdicts(redis_server)


def test_keys_and_fields_look_expired_but_stay_until_the_pause_ends(client):
    pause = [["SET", "k", "v", "PX", 20], ["HSETEX", "h", "PX", 20, "FIELDS", 1, "f", "v"]]
    client.pipeline([["MULTI"], *pause, ["CLIENT", "PAUSE", HOUR, "WRITE"], ["EXEC"]])
    wait_until(lambda: client.pipeline([["GET", "k"], ["HGET", "h", "f"]]) == [None, None])
    assert client.pipeline([["KEYS", "*"], ["RANDOMKEY"], ["DBSIZE"]]) == [[], None, 2]
    assert client.info("stats")["expired_keys"] == "0"
    client.must("CLIENT", "UNPAUSE")
    wait_until(lambda: client("DBSIZE") == 0)


def test_nothing_is_evicted_until_the_pause_ends(client):
    client.pipeline([["SET", number, "v" * 10_000] for number in range(500)])
    client.must("CLIENT", "PAUSE", HOUR, "WRITE")
    client.must("CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", "2mb")
    assert client.pipeline([["MULTI"], ["DBSIZE"], ["EXEC"], ["DBSIZE"]])[2:] == [[500], 500]
    client.must("CLIENT", "UNPAUSE")
    wait_until(lambda: client("DBSIZE") < 500)


def test_a_blocked_reader_claims_nothing_until_the_pause_ends(server, client):
    client.must("XGROUP", "CREATE", "s", "g", "$", "MKSTREAM")
    client.must("XADD", "s", "1-1", "f", "v")
    client.must("XREADGROUP", "GROUP", "g", "first", "STREAMS", "s", ">")
    reader = server.client()
    number = reader("CLIENT", "ID")
    reader.send(
        "XREADGROUP", "GROUP", "g", "second", "BLOCK", 0, "CLAIM", HOUR, "STREAMS", "s", ">"
    )
    assert waits(client, reader, number)
    almost_idle = ["XCLAIM", "s", "g", "first", 0, "1-1", "IDLE", HOUR - 50]
    client.pipeline([["MULTI"], almost_idle, ["CLIENT", "PAUSE", HOUR, "WRITE"], ["EXEC"]])
    time.sleep(0.3)
    assert client("XPENDING", "s", "g")[3] == [[b"first", b"1"]]
    client.must("CLIENT", "UNPAUSE")
    assert reader.read()[0][1][0][0] == b"1-1"


def test_the_held_request_of_a_client_that_closes_never_runs(server, client):
    client.must("CLIENT", "PAUSE", HOUR, "WRITE")
    assert is_held(server, client, ["SET", "k", "v"])
    assert is_held(server, client, ["EVAL", "redis.call('SET', 'k', 'v')", 0])
    wait_until(lambda: client.info("clients")["connected_clients"] == "1", timeout=20)
    client.must("CLIENT", "UNPAUSE")
    assert client("GET", "k") is None
