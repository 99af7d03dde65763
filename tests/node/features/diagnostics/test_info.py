"""The figures that monitors read from INFO, CLIENT LIST and MONITOR."""

import re

import pytest

from harness import OK, is_error, slot_of, wait_until


def figures(client, *names):
    info = client.info("everything")
    return [int(info[name]) for name in names]


def await_figures(client, **expected):
    wait_until(lambda: figures(client, *expected) == list(expected.values()), expected)


def percentiles(client, command):
    line = client.info("latencystats").get(f"latency_percentiles_usec_{command}", "")
    return {name: float(us) for name, us in re.findall(r"p([\d.]+)=(\d+\.\d{3})", line)}


def client_field(client, client_id, name):
    return int(re.search(rf" {name}=(\d+)", client("CLIENT", "LIST", "ID", client_id).decode())[1])


def test_percentiles_agree_with_the_slow_log(client):
    client.must("CONFIG", "SET", "slowlog-log-slower-than", 0)
    client.must("CONFIG", "SET", "latency-tracking-info-percentiles", "0.0 50 80 99.9")
    for loops in (0, 1e3, 1e4, 1e5, 3e6):
        client.must("EVAL", "for i = 1, tonumber(ARGV[1]) do end", 0, loops)
    took = sorted(entry[2] for entry in client("SLOWLOG", "GET", -1) if entry[3][0] == b"EVAL")
    found = percentiles(client, "eval")
    assert list(found) == ["0", "50", "80", "99.9"]
    for reported, us in zip(found.values(), [took[0], *took[2:]], strict=True):
        assert us <= reported <= (us + 1) * 17 / 16


def test_a_quick_command_has_percentiles_from_its_first_call(client):
    client.must("GET", "k")
    assert list(percentiles(client, "get")) == ["50", "99", "99.9"]
    assert "latency_percentiles_usec_get" not in client.info()
    client.must("CONFIG", "RESETSTAT")
    assert percentiles(client, "get") == {}


def test_sampled_calls_stand_for_the_others(start_server):
    client = start_server("--threads", 1).client()
    client.pipeline([["GET", "k"]] * 1000)
    _, (_, calls, _, buckets) = client("LATENCY", "HISTOGRAM", "get")
    assert 1000 - 64 < calls == buckets[-1] <= 1000


def test_latency_tracking_can_be_turned_off(start_server):
    client = start_server("--latency-tracking", "no").client()
    client.must("SET", "k", 1)
    assert client("LATENCY", "HISTOGRAM") == []
    client.must("CONFIG", "SET", "latency-tracking", "yes")
    assert percentiles(client, "set") == {}
    client.must("SET", "k", 1)
    assert percentiles(client, "set")


@pytest.mark.parametrize("value", ["", "1.50 100", "50 x", "101", "-1", "nan"])
def test_percentiles_are_set_as_in_redis(client, redis_server, value):
    redis, name = redis_server.client(), "latency-tracking-info-percentiles"
    assert client("CONFIG", "SET", name, value) == redis("CONFIG", "SET", name, value)
    assert client("CONFIG", "GET", name) == redis("CONFIG", "GET", name)


def test_refusals_are_counted_by_their_reason(server, client):
    client.must("CONFIG", "SET", "acllog-max-len", 0)
    client.must("ACL", "SETUSER", "ann", "on", ">pw", "+get", "+publish", "~a", "&news")
    ann = server.client()
    assert is_error(ann("AUTH", "ann", "wrong"))
    ann.must("AUTH", "ann", "pw")
    ann.pipeline([["GET", "a"]] + [["DEL", "a"]] * 2 + [["GET", "b"]] * 3 + [["PUBLISH", 1, 1]] * 4)
    client.must("ACL", "DRYRUN", "ann", "GET", "b")
    client.must("ACL", "LOG", "RESET")
    names = [f"acl_access_denied_{reason}" for reason in ("auth", "cmd", "key", "channel")]
    assert figures(client, *names) == [1, 2, 3, 4]
    client.must("CONFIG", "RESETSTAT")
    assert figures(client, *names) == [0, 0, 0, 0]


@pytest.mark.parametrize("kind", ["server", "redis_server"])
def test_keys_that_are_waited_for_or_watched_count_once(request, kind):
    server = request.getfixturevalue(kind)
    client, first, second, reader = (server.client() for _ in range(4))
    client.must("XGROUP", "CREATE", "stream", "group", "$", "MKSTREAM")
    first.must("WATCH", "a", "b", "c")
    second.must("WATCH", "c", "d")
    first.send("BLPOP", "x", "y", 0)
    second.send("BLPOP", "y", "z", 1000)
    reader.send("XREADGROUP", "GROUP", "group", "me", "BLOCK", 0, "STREAMS", "stream", ">")
    await_figures(
        client,
        total_watched_keys=4,
        total_blocking_keys=4,
        total_blocking_keys_on_nokey=1,
        clients_in_timeout_table=1,
    )
    second.close()
    client.must("DEL", "stream")
    await_figures(
        client,
        total_watched_keys=3,
        total_blocking_keys=2,
        total_blocking_keys_on_nokey=0,
        clients_in_timeout_table=0,
    )


def test_what_is_freed_in_the_background_is_counted(start_server):
    client = start_server("--threads", 1).client()
    fill = "for i = 1, 20000 do redis.call('SADD', 'big', 'm' .. i) redis.call('SET', i, i) end"
    client.must("EVAL", fill, 0)
    client.must("UNLINK", "big", 1)
    await_figures(client, lazyfree_pending_objects=0, lazyfreed_objects=1)
    client.must("EVAL", fill, 0)
    client.must("CONFIG", "RESETSTAT")
    *_, (_, info) = client.pipeline([["MULTI"], ["FLUSHDB"], ["INFO", "memory"], ["EXEC"]])
    assert b"lazyfree_pending_objects:20001\r\n" in info
    await_figures(client, lazyfree_pending_objects=0, lazyfreed_objects=20001)


def test_snapshots_are_timed(start_server):
    server = start_server("--busy-reply-threshold", 60_000)
    client, scripter = server.client(), server.client()
    last = ["rdb_last_bgsave_time_sec", "aof_last_rewrite_time_sec"]
    current = ["rdb_current_bgsave_time_sec", "aof_current_rewrite_time_sec"]
    assert figures(client, *last, *current) == [-1] * 4
    # The snapshot needs the shards, which the script has.
    scripter.send("EVAL", "redis.call('TIME') while true do end", 0)
    wait_until(lambda: "cmdstat_time" in client.info("commandstats"))
    client.must("BGSAVE")
    wait_until(lambda: min(figures(client, *current)) >= 1)
    client.must("SCRIPT", "KILL")
    await_figures(client, rdb_saves=1, aof_rewrites=1, rdb_bgsave_in_progress=0)
    assert figures(client, *current) == [-1, -1]
    assert min(figures(client, *last)) >= 1


def test_a_read_replica_says_when_it_heard_and_since_when_it_has_not(make_server):
    source = make_server()
    replica = make_server("--replicaof", "127.0.0.1", source.port).start().client()
    await_figures(replica, master_last_io_seconds_ago=-1, master_link_down_since_seconds=-1)
    assert "master_last_io_seconds_ago" not in source.start().client().info()
    wait_until(lambda: replica.info()["master_last_io_seconds_ago"] == "0")
    source.pause()
    wait_until(lambda: int(replica.info()["master_last_io_seconds_ago"]) >= 1)
    source.kill()
    wait_until(lambda: int(replica.info().get("master_link_down_since_seconds", 0)) >= 1)
    assert replica.info()["master_last_io_seconds_ago"] == "-1"


def test_a_member_says_when_it_heard_from_its_primary(group):
    primary = group.primary()
    watched, other = group.replicas()
    replica = watched.client()
    wait_until(lambda: replica.info()["master_last_io_seconds_ago"] == "0")
    assert "master_link_down_since_seconds" not in replica.info()
    other.kill()
    primary.kill()
    wait_until(lambda: int(replica.info().get("master_link_down_since_seconds", 0)) >= 1)
    assert replica.info()["master_last_io_seconds_ago"] == "-1"


def test_the_largest_recent_buffers_are_reported(server, client):
    client.must("SET", "k", "v" * 30_000_000)
    reader, writer = server.client(), server.client()
    reader.send("GET", "k")
    writer.send_raw(b"*2\r\n$3\r\nGET\r\n$2000000\r\n" + b"k" * 1_000_000)
    names = ["client_recent_max_input_buffer", "client_recent_max_output_buffer"]
    wait_until(lambda: min(figures(client, *names)) >= 1_000_000)


def test_reads_and_writes_of_sockets_are_counted(client):
    # The end of the connection that saw the server start is a read too.
    wait_until(lambda: figures(client, "connected_clients") == [1])
    names = ["total_reads_processed", "total_writes_processed"]
    reads, writes = figures(client, *names)
    for _ in range(10):
        client.must("PING")
    assert figures(client, *names) == [reads + 11, writes + 11]


def test_a_command_counts_for_its_client_once_it_is_answered(server, client):
    other = server.client()
    other_id = other("CLIENT", "ID")
    other.must("EVAL", "redis.call('PING')", 0)
    other.send("BLPOP", "list", 0)
    await_figures(client, blocked_clients=1)
    assert client_field(client, other_id, "tot-cmds") == 3
    client.must("CLIENT", "UNBLOCK", other_id, "ERROR")
    assert is_error(other.read(), "UNBLOCKED")
    assert client_field(client, other_id, "tot-cmds") == 4
    assert client.info("commandstats")["cmdstat_blpop"].endswith("failed_calls=1")


def test_monitor_shows_exec_after_its_commands(server, client):
    monitor = server.client()
    monitor.must("MONITOR")
    client.pipeline([["MULTI"], ["EVAL", "redis.call('PING')", 0], ["SET", "k", 1], ["EXEC"]])
    shown = [monitor.read().text.split('"')[1] for _ in range(5)]
    assert shown == ["MULTI", "EVAL", "PING", "SET", "EXEC"]


def test_a_whole_request_over_the_input_limit_closes_its_client(server, client):
    client.must("CONFIG", "SET", "client-query-buffer-limit", "1mb")
    other = server.client()
    other.send("SET", "k", "v" * 2**20)
    assert other.is_closed()
    assert figures(client, "client_query_buffer_limit_disconnections") == [1]


def test_a_tiny_output_limit_lets_short_replies_pass(server, client):
    client.must("SET", "k", "v" * 100_000)
    client.must("CONFIG", "SET", "client-output-buffer-limit", "normal 10 0 0")
    other = server.client()
    other.send("GET", "k")
    assert other.is_closed()
    assert client.info("stats")["client_output_buffer_limit_disconnections"] == "1"


def test_flushall_under_save_rules_survives_a_crash(start_server):
    server = start_server("--appendonly", "no")
    client = server.client()
    client.must("SET", "old", 1)
    client.must("SAVE")
    assert client.pipeline([["SET", "k", 1], ["FLUSHALL"], ["DBSIZE"]]) == [OK, OK, 0]
    assert figures(client, "rdb_changes_since_last_save") == [0]
    assert server.restart().client()("DBSIZE") == 0


def test_resetstat_zeroes_the_load_of_slots(start_cluster):
    client = start_cluster(groups=1).nodes[0].client()
    client.must("SET", "k", 1)

    def bytes_in():
        ((_, stats),) = client("CLUSTER", "SLOT-STATS", "SLOTSRANGE", slot_of("k"), slot_of("k"))
        return stats[stats.index(b"network-bytes-in") + 1]

    assert bytes_in() > 0
    client.must("CONFIG", "RESETSTAT")
    assert bytes_in() == 0


@pytest.mark.parametrize("name", ["blpop", "bzpopmin"])
def test_a_blocked_command_counts_when_it_answers(server, name):
    client, waiter = server.client(), server.client()
    fill = ("RPUSH", "k", "a") if name == "blpop" else ("ZADD", "k", 1, "a")
    client.must("ACL", "SETUSER", "app", "on", "nopass", "~*", "+@all")
    waiter.must("AUTH", "app", "any")
    waiter.must(name, "k", 0.01)
    for revoked in (False, True):
        waiter.send(name, "k", 0)
        await_figures(client, blocked_clients=1)
        assert client.info("commandstats")[f"cmdstat_{name}"].startswith(f"calls={1 + revoked},")
        if revoked:
            client.must("ACL", "SETUSER", "app", "resetkeys")
        client.must(*fill)
        assert is_error(waiter.read(), "NOPERM") == revoked
    line = client.info("commandstats")[f"cmdstat_{name}"]
    assert re.fullmatch(r"calls=2,.*,rejected_calls=1,failed_calls=0", line)
