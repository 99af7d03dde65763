"""The commands that describe and steer the server, and the tools that rely on them."""

import re
import subprocess

import pytest

from harness import NULL_ARRAY, OK, Error, encode, is_error, wait_until

CONVERSATION = [
    ["NOSUCH", "a", "b\r\nc"],
    ["CONFIG"],
    ["CONFIG", "NOSUCH"],
    ["CONFIG", "SET", "maxmemory", "1mb", "timeout"],
    ["SELECT", 16],
    ["SELECT", "x"],
    ["HELLO", 4],
    ["HELLO", 2, "SETNAME"],
    ["HELLO", 2, "SETNAME", "a b"],
    ["AUTH", "pw"],
    ["AUTH", "ann", "pw"],
    ["CLIENT", "GETNAME"],
    ["CLIENT", "SETNAME", "a\nb"],
    ["CLIENT", "SETNAME", "worker"],
    ["CLIENT", "GETNAME"],
    ["CLIENT", "SETINFO", "LIB-NAME", "a b"],
    ["CLIENT", "SETINFO", "other", "a"],
    ["CLIENT", "KILL", "1.2.3.4:5"],
    ["CLIENT", "KILL", "ID", 0],
    ["CLIENT", "KILL", "TYPE", "other"],
    ["CLIENT", "KILL", "USER", "nobody"],
    ["CLIENT", "LIST", "TYPE", "master"],
    ["CLIENT", "PAUSE", -1],
    ["CLIENT", "PAUSE", 1, "some"],
    ["CLIENT", "UNBLOCK", 999],
    ["CLIENT", "NO-EVICT", "maybe"],
    ["COMMAND", "GETKEYS", "MSET", "a", 1, "b", 2],
    ["COMMAND", "GETKEYS", "ZUNIONSTORE", "d", 2, "a", "b"],
    ["COMMAND", "GETKEYS", "EVAL", "s", 0],
    ["COMMAND", "GETKEYS", "XREAD", "COUNT", 1, "STREAMS", "a", "b", 0, 0],
    ["COMMAND", "GETKEYS", "PING"],
    ["COMMAND", "GETKEYS", "GET"],
    ["COMMAND", "INFO", "get", "nosuch"],
    ["EXEC"],
    ["DISCARD"],
    ["MULTI"],
    ["MULTI"],
    ["WATCH", "a"],
    ["SAVE"],
    ["EXEC"],
    ["MULTI"],
    ["EXEC", "now"],
    ["SLOWLOG", "GET", -2],
    ["LATENCY", "HISTORY", "nosuch"],
    ["MEMORY", "USAGE", "absent"],
    ["BGSAVE", "NOW"],
    ["SHUTDOWN", "SAVE", "NOSAVE"],
    ["SHUTDOWN", "ABORT"],
    ["EVAL", "return redis.pcall('CLUSTER', 'RESET')", 0],
]


def test_a_conversation_goes_as_with_redis(client, redis_server):
    redis = redis_server.client()
    for command in CONVERSATION:
        assert client(*command) == redis(*command), command


def test_info_counts_commands_errors_and_keys(client):
    client.must("CONFIG", "RESETSTAT")
    client.pipeline(
        [["SET", "a", "x", "EX", 1000], ["GET", "a"], ["GET", "b"], ["INCR", "a"], ["GET"]]
    )
    client.must("MSET", *range(200))
    info = client.info("everything")
    assert re.fullmatch(r"calls=2,.*,rejected_calls=1,failed_calls=0", info["cmdstat_get"])
    assert info["cmdstat_incr"].endswith("failed_calls=1")
    assert info["cmdstat_mset"].startswith("calls=1,")
    assert (info["errorstat_ERR"], info["keyspace_hits"], info["keyspace_misses"]) == (
        "count=2",
        "1",
        "1",
    )
    assert re.fullmatch(r"keys=101,expires=1,avg_ttl=(9\d{5}|1000000)", info["db0"])
    client.must("SWAPDB", 0, 3)
    assert list(client.info("keyspace")) == ["db3"]


def test_monitor_and_the_slow_log_show_commands_as_text(server, client):
    monitor = server.client()
    monitor.must("MONITOR")
    client.must("CONFIG", "SET", "slowlog-log-slower-than", 0)
    client.must("SET", "a\r\n+b", "x" * 200)
    assert monitor.read().text.endswith(f'] "SET" "a\\r\\n+b" "{"x" * 200}"')
    assert client("SLOWLOG", "GET", 1)[0][3] == [
        b"SET",
        b"a\r\n+b",
        b"x" * 128 + b"... (72 more bytes)",
    ]


def test_a_command_that_is_scattered_over_shards_enters_the_slow_log(client):
    client.must("CONFIG", "SET", "slowlog-log-slower-than", 0)
    client.must("MGET", *range(200))
    assert client("SLOWLOG", "GET", 1)[0][3][:3] == [b"MGET", b"0", b"1"]


def test_latency_spikes_are_recorded(client):
    client.must("CONFIG", "SET", "latency-monitor-threshold", 1)
    client.must("EVAL", "for i = 1, 3e6 do end", 0)
    assert b"command" in [event[0] for event in client("LATENCY", "LATEST")]
    assert b"#" * 60 in client("LATENCY", "GRAPH", "command")
    assert client("LATENCY", "RESET", "command") == 1
    name, (_, calls, _, (bound_us, count)) = client("LATENCY", "HISTOGRAM", "eval", "get")
    assert (name, calls, count) == (b"eval", 1, 1)
    assert bound_us >= 1024


def test_an_error_in_a_script_counts_once(client):
    client.must("CONFIG", "RESETSTAT")
    assert is_error(client("EVAL_RO", "return redis.call('SET', 'k', 1)", 0))
    info = client.info("everything")
    assert info["total_error_replies"] == "1"
    assert info["cmdstat_set"].endswith("rejected_calls=1,failed_calls=0")


def test_memory_doctor_warns_of_a_limit_that_is_near(client):
    client.must("SET", "k", "v" * 100_000)
    assert b"maxmemory" not in client("MEMORY", "DOCTOR")
    client.must("CONFIG", "SET", "maxmemory", 100_000)
    assert b"writes will be refused" in client("MEMORY", "DOCTOR")
    assert client("MEMORY", "PURGE") == OK
    assert client("MEMORY", "MALLOC-STATS")


def test_replies_can_be_skipped(client):
    client.send_raw(b"CLIENT REPLY SKIP\r\nINCR n\r\nINCR n\r\nCLIENT REPLY OFF\r\nINCR n\r\n")
    client.send_raw(b"CLIENT REPLY ON\r\nGET n\r\n")
    assert [client.read() for _ in range(3)] == [2, OK, b"3"]


def test_pushes_come_though_replies_are_off(server):
    client = server.client(3)
    client.send_raw(b"CLIENT REPLY OFF\r\nPING\r\nSUBSCRIBE news\r\n")
    assert client.read().items == [b"subscribe", b"news", 1]


def test_a_pause_holds_writes_and_lets_reads_pass(server, client):
    writer = server.client()
    client.must("CLIENT", "PAUSE", 600_000, "WRITE")
    writer.send("SET", "k", 1)
    wait_until(lambda: client.info("clients")["blocked_clients"] == "1")
    assert client("GET", "k") is None
    client.must("CLIENT", "UNPAUSE")
    assert writer.read() == OK


@pytest.mark.parametrize(
    ("how", "reply"),
    [("TIMEOUT", NULL_ARRAY), ("ERROR", Error("UNBLOCKED client unblocked via CLIENT UNBLOCK"))],
)
def test_a_client_can_be_unblocked_and_killed(server, client, how, reply):
    other = server.client()
    other_id = other("CLIENT", "ID")
    other.send("BLPOP", "a", "b", 0)
    wait_until(lambda: client("CLIENT", "UNBLOCK", other_id, how))
    assert other.read() == reply
    assert client("CLIENT", "KILL", "ID", other_id) == 1
    assert other.is_closed()


@pytest.mark.parametrize(("how", "kept"), [([], b"1"), (["NOSAVE"], None)])
def test_shutdown_takes_a_snapshot_when_there_is_no_log(start_server, how, kept):
    server = start_server("--appendonly", "no")
    client = server.client()
    client.must("SET", "k", 1)
    client.send("SHUTDOWN", *how)
    assert server.wait_exit() == 0
    assert server.start().client()("GET", "k") == kept


def test_a_save_rule_takes_snapshots(start_server):
    server = start_server("--appendonly", "no", "--save", "1 2")
    client = server.client()
    client.must("MSET", "a", 1, "b", 2)
    wait_until(lambda: client.info("persistence")["rdb_saves"] == "1")
    assert server.restart().client()("DBSIZE") == 2


def redis_cli(server, *arguments, **options):
    command = ["redis-cli", "-p", str(server.port), *arguments]
    return subprocess.run(command, capture_output=True, check=True, timeout=60, **options).stdout


def test_the_modes_of_redis_cli_work(start_server):
    server = start_server("--maxmemory-policy", "allkeys-lfu")
    load = b"".join(encode("SET", f"key:{n}", n) for n in range(500))
    load += encode("RPUSH", "queue", *range(1000)) + encode("GET", "key:7") * 1000
    assert b"errors: 0, replies: 1501" in redis_cli(server, "--pipe", input=load)
    assert len(set(redis_cli(server, "--scan").split())) == 501
    assert re.search(
        rb"Biggest +list found .*queue.* has 1000 items", redis_cli(server, "--bigkeys")
    )
    assert re.search(rb"Biggest +list found .*queue.* bytes", redis_cli(server, "--memkeys"))
    assert b"key:7" in redis_cli(server, "--hotkeys").split(b"hot key found")[1]
    command = ["stdbuf", "-oL", "redis-cli", "-p", str(server.port), "--stat"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as stat:
        lines = [stat.stdout.readline() for _ in range(3)]
        stat.kill()
    assert lines[2].split()[0] == b"501"


def test_redis_benchmark_runs_without_errors(server, client):
    client.must("CONFIG", "RESETSTAT")
    command = [
        "redis-benchmark",
        "-p",
        str(server.port),
        "-n",
        "200",
        "-c",
        "4",
        "-P",
        "8",
        "--csv",
    ]
    run = subprocess.run(command, capture_output=True, check=True, timeout=120)
    assert run.stderr == b""
    assert client.info("stats")["total_error_replies"] == "0"
    assert not is_error(client("LLEN", "mylist"))
