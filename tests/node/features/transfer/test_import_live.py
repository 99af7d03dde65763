"""`holdfast import --from`, against live servers."""

import signal
import time

import pytest

from differential.peers import (
    AT_ONCE,
    FOLLOWING,
    DebianRedis,
    Redis88,
    assert_equal,
    contents,
    every_peer,
    fill,
    random_writes,
    refuse_writes,
    send,
    url,
)
from harness import suspend, wait_until
from harness.cli import fails
from harness.rdb import DEADLINE


@pytest.fixture
def source(start_server):
    return start_server(*AT_ONCE, kind=DebianRedis)


@every_peer
def test_an_import_under_write_load_ends_equal(request, start_server, server, in_background, peer):
    diskless = "no" if peer is DebianRedis else "yes"
    source = start_server(*AT_ONCE, "--repl-diskless-sync", diskless, kind=peer)
    fill(source)
    workload = random_writes(source, request.config.option.seeds)
    running = in_background("import", "--from", url(source), node=server)
    wait_until(lambda: send(source, workload, 50) or FOLLOWING in running.output())
    send(source, workload, request.config.option.steps)

    admin = source.client()
    assert admin("CLIENT", "KILL", "TYPE", "replica") == 1, running.output()
    send(source, workload, 200)
    running.wait_for("has resumed where it was")
    send(source, workload, request.config.option.steps)
    refuse_writes(source)
    running.interrupt()
    assert admin.info("stats")["sync_full"] == "1"
    assert_equal(contents(server), contents(source))


def test_it_is_safe_to_cut_over_only_once_nothing_but_expiry_goes_on(source, server, in_background):
    writer, reader = source.client(), server.client()
    writer.pipeline(["SET", f"lapsing:{n}", n, "PX", 100 * n] for n in range(1, 900))
    running = in_background("import", "--from", url(source), "--until-safe", node=server)
    running.wait_for(FOLLOWING)
    for _ in range(10):
        count = writer("INCR", "counter")
        assert writer("WAIT", 1, 0) == 1
        assert reader("GET", "counter") == b"%d" % count
        assert "Safe" not in running.output()
    refuse_writes(source)
    assert "Safe to cut over" in running.wait_exit()
    assert writer("DBSIZE") > 1


def test_a_key_that_the_source_extends_in_time_survives_lag_readers_and_a_failover(
    start_server, group, in_background
):
    source = start_server(*AT_ONCE, kind=Redis88)
    writer = source.client()
    running = in_background("import", "--from", url(source), node=group.primary())
    running.wait_for(FOLLOWING)
    soon = int(time.time() * 1000) + 1000
    writer.must("SET", "session", "v", "PXAT", soon)
    writer.must("HSETEX", "hash", "PXAT", soon, "FIELDS", 1, "field", "v")
    assert writer("WAIT", 1, 0) == 1
    suspend(running.process)
    extended = writer.pipeline(
        [["PEXPIREAT", "session", DEADLINE], ["HPERSIST", "hash", "FIELDS", 1, "field"]]
    )
    if extended != [1, [1]]:
        pytest.skip("this machine is too slow to extend the keys in time")
    group.primary().kill()
    primary = group.primary()
    wait_until(lambda: time.time() * 1000 > soon + 300)
    reader = primary.client()
    assert reader("GET", "session") is None
    assert reader.pipeline([["MGET", "session", "other"], ["HLEN", "hash"]]) == [[None, None], 0]
    assert reader("EVAL", "return redis.call('EXISTS', 'session')", 0) == 0
    assert reader("RANDOMKEY") is None
    assert b"session" not in reader("KEYS", "*") + reader("SCAN", 0)[1]
    running.process.send_signal(signal.SIGCONT)
    running.finish()
    assert_equal(contents(primary), contents(source))


def test_a_source_that_starts_over_is_copied_anew(source, server, in_background):
    source.client().must("SET", "old", 1)
    running = in_background("import", "--from", url(source), node=server)
    running.wait_for(FOLLOWING)
    source.restart().client().must("SET", "new", 1)
    running.wait_for(FOLLOWING, times=2)
    assert server.client()("KEYS", "*") == [b"new"]

    source.kill()
    assert "cannot tell whether the target has every write" in running.interrupt(code=1)


def test_passwords_work_and_are_never_printed(source, start_server, in_background):
    secret = "s3cr@t:/%"
    server = start_server("--requirepass", "targets-own")
    admin = source.client()
    admin.must("SET", "k", "v")
    admin.must("ACL", "SETUSER", "mover", "on", f">{secret}", "+psync", "+replconf", "+info")
    admin.must("ACL", "SETUSER", "default", "resetpass", ">other")
    env = {"REDISCLI_AUTH": "targets-own"}
    for words, cause in [
        (["--from", url(source)], "NOAUTH"),
        (["--from", f"redis://mover:s3cr-wrong@{source.address}"], "WRONGPASS"),
        ([f"redis://mover:s3cr@{source.address}/3"], "copies every database"),
        (["--from", f"redis://s3cr@{source.address}"], "names a user"),
        (["--from", "redis://mover:s3cr"], "must have the form"),
        (["--from", f"redis://:s3cr%@{source.address}"], "%25"),
    ]:
        printed = fails("import", *words, node=server, env=env)
        assert cause in printed
        assert "s3cr" not in printed
    for login, more in ("mover:s3cr%40t%3A%2F%25", {}), ("mover", {"HOLDFAST_SOURCE_AUTH": secret}):
        words = "import", "--from", f"redis://{login}@{source.address}", "--existing", "flush"
        running = in_background(*words, node=server, env=env | more)
        running.wait_for(FOLLOWING)
        assert "s3cr" not in running.finish()
        assert server.client()("GETDEL", "k") == b"v"


def test_a_write_that_the_target_lacks_ends_the_import(start_server, server, in_background):
    source = start_server(*AT_ONCE, kind=Redis88)
    running = in_background("import", "--from", url(source), node=server)
    running.wait_for(FOLLOWING)
    source.client().pipeline([["SET", "k", "v"], ["WAIT", 1, 0], ["ARSET", "array", 0, "x"]])
    assert 'the command ARSET, for "array"' in running.wait_exit(code=1)

    client = server.client()
    client.must("PEXPIRE", "k", 1)
    wait_until(lambda: client("DBSIZE") == 0, "expiry to resume")
    client.must("SET", "k", "v")
    assert "the target has 1 key and" in fails("import", "--from", url(source), node=server)
