"""BUSY, SCRIPT KILL and FUNCTION KILL."""

import time

import pytest

from harness import OK, Status, is_error, wait_until

SPIN = "function() while true do end end"
RUNAWAYS = [
    "while true do end",
    "while true do redis.pcall('GET', 'k') end",
    f"while true do pcall({SPIN}) end",
    f"while true do xpcall({SPIN}, {SPIN}) end",
    f"xpcall(error, {SPIN})",
    f"while true do coroutine.resume(coroutine.create({SPIN})) end",
    f"while true do pcall(coroutine.wrap({SPIN})) end",
    f"while true do pcall(load, {SPIN}) end",
    f"pcall({SPIN}) redis.call('SET', 'k', 'written after the kill')",
    "string.find(string.rep('a', 1000), string.rep('.-', 20) .. 'b')",
    # No coroutine of these runs more than a few instructions.
    "local function f(n) for i = 1, n > 0 and 9 or 0 do coroutine.wrap(f)(n - 1) end end f(40)",
]
WRITE_THEN_SPIN = "redis.call('SET', 'k', 'half') while true do end"


@pytest.fixture(params=[1, 4], ids=["1 thread", "4 threads"])
def server(start_server, request):
    return start_server("--threads", request.param, "--busy-reply-threshold", 20)


def run_until_busy(server, other, *command):
    runner = server.client()
    runner.send(*command)
    wait_until(lambda: is_error(other("PING"), "BUSY"), "BUSY")
    return runner


def test_no_script_can_dodge_a_kill(server, client):
    for script in RUNAWAYS:
        runner = run_until_busy(server, client, "EVAL", script, 0)
        assert client("SCRIPT", "KILL") == OK
        assert is_error(runner.read(), "ERR Script killed by user with SCRIPT KILL..."), script
        assert client("GET", "k") is None
        assert is_error(client("SCRIPT", "KILL"), "NOTBUSY")


def test_every_connection_gets_busy(server, client):
    old = [server.client() for _ in range(8)]
    runner = run_until_busy(server, client, "EVAL", "while true do end", 0)
    runner.send("PING")
    for other in old + [server.client() for _ in range(8)]:
        assert is_error(other("GET", "k"), "BUSY Redis is busy running a script")
    assert is_error(client("FUNCTION", "KILL"), "BUSY")
    assert client("SCRIPT", "KILL") == OK
    assert is_error(runner.read(), "ERR Script killed")
    assert runner.read() == Status("PONG")


def test_a_waiting_connection_is_told_busy_and_can_then_kill(server, client):
    client.must("CONFIG", "SET", "busy-reply-threshold", 300)
    keys = [f"key:{number}" for number in range(40)]
    runner = server.client()
    for request in (["GET", "k"], ["MGET", *keys], ["EVAL", "return 1", 0], ["DBSIZE"]):
        runner.send("EVAL", "while true do end", 1, "k")
        wait_until(lambda request=request: is_error(client(*request), "BUSY"), "BUSY")
        assert client("SCRIPT", "KILL") == OK
        assert is_error(runner.read(), "ERR Script killed")
        assert client("MGET", *keys) == [None] * len(keys)


def test_a_function_is_described_and_killed(server, client):
    client.must("FUNCTION", "LOAD", f"#!lua name=l\nredis.register_function('spin', {SPIN})")
    runner = run_until_busy(server, client, "FCALL", "spin", 1, "k")
    running = client("FUNCTION", "STATS")[1]
    assert running[:5] == [
        b"name",
        b"spin",
        b"command",
        [b"FCALL", b"spin", b"1", b"k"],
        b"duration_ms",
    ]
    assert "FUNCTION KILL" in client("SCRIPT", "KILL").text
    assert client("FUNCTION", "KILL") == OK
    assert is_error(runner.read(), "ERR Script killed")
    assert client("FUNCTION", "STATS")[1] is None


def test_a_library_that_never_finishes_loading_times_out(client):
    assert (
        "FUNCTION LOAD timeout" in client("FUNCTION", "LOAD", "#!lua name=l\nwhile 1 do end").text
    )
    assert client("FUNCTION", "LIST") == []


@pytest.mark.parametrize("ending", ["SHUTDOWN NOSAVE", "SIGTERM", "kill -9"])
def test_a_script_that_wrote_ends_only_with_the_server_and_leaves_nothing(server, client, ending):
    client.must("SET", "k", "before")
    run_until_busy(server, client, "EVAL", WRITE_THEN_SPIN, 0)
    assert is_error(client("SCRIPT", "KILL"), "UNKILLABLE")
    if ending == "SHUTDOWN NOSAVE":
        client.send(*ending.split())
        assert server.wait_exit() == 0
    elif ending == "SIGTERM":
        server.stop()
    assert server.restart().client()("GET", "k") == b"before"


def test_a_runaway_script_does_not_hold_up_a_shutdown(server, client):
    run_until_busy(server, client, "EVAL", "while true do end", 0)
    server.stop()
    assert server.process is None


def test_a_runaway_script_causes_no_failover(start_group):
    group = start_group("--busy-reply-threshold", 20)
    primary = group.primary()
    client = primary.client()
    term = client.info("replication")["holdfast_term"]
    runner = run_until_busy(primary, client, "EVAL", "while true do end", 0)
    time.sleep(2)  # Several election timeouts.
    assert client("SCRIPT", "KILL") == OK
    assert is_error(runner.read(), "ERR Script killed")
    assert client("INCR", "n") == 1
    assert client.info("replication")["holdfast_term"] == term


def test_the_thread_goes_on_after_turning_many_waiting_clients_away(start_server):
    server = start_server("--threads", 1, "--busy-reply-threshold", 1000)
    runner, *readers = (server.client() for _ in range(100))
    for reader in readers:
        reader.must("PING")
    server.pause()
    runner.send("EVAL", "while true do end", 0)
    server.resume()
    for reader in readers:
        reader.send("KEYS", "*")
    for reader in readers:
        wait_until(lambda r=reader: is_error(r.read(), "BUSY") or r.send("KEYS", "*"))
        reader.close()
    assert server.client()("SCRIPT", "KILL") == OK
    assert is_error(runner.read(), "ERR Script killed")
    assert runner("SET", "k", "v") == OK
