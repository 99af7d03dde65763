"""`holdfast import` of RDB and AOF files, and a server that finds such files in its directory."""

import os
import random
import shlex
import signal
import struct
import subprocess
import sys

import pytest

from differential.peers import (
    LIBRARY,
    DebianRedis,
    Redis88,
    assert_equal,
    contents,
    every_peer,
    fill,
    random_writes,
    saved,
    send,
)
from harness import encode, is_error, suspend, wait_until
from harness.cli import command_line, fails, succeeds
from harness.rdb import DEADLINE, rdb, sealed, string, ziplist

# A process starts with its parent's peak as its own, so the parent has to be a small one.
PEAK_OF = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""


def record(key, value=b"v"):
    return b"\x00" + string(key) + string(value)


def log(*commands):
    return b"".join(encode(*command) for command in commands)


def write_many_keys(path, count):
    """Without a checksum, which a zero stands for."""
    with path.open("wb") as file:
        file.write(b"REDIS0009")
        file.writelines(b"\x00\x0ekey:%010d\x10%016d" % (n, n) for n in range(count))
        file.write(b"\xff" + bytes(8))
    return path


@pytest.fixture
def file_of(tmp_path):
    def write(data, name="input"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


def test_a_file_of_redis_6_loads_as_it_does_in_redis(server, make_server):
    entries = [1, 0, 1, b"f", 0, 2, 0, 0, b"v", 4]
    packed = b"".join(bytes([n, 1]) if isinstance(n, int) else b"\x81%b\x02" % n for n in entries)
    listpack = struct.pack("<IH", len(packed) + 7, len(entries)) + packed + b"\xff"
    entry, seen = struct.pack(">QQ", 5, 1), struct.pack("<q", 1_600_000_000_000)
    group = string(b"g") + b"\x05\x01\x01" + entry + seen + b"\x02\x01\x03ann" + seen + b"\x01"
    stream = b"\x01" + string(entry) + string(listpack) + b"\x01\x05\x01\x01" + group + entry
    data = rdb(
        b"\xfa\x09redis-ver\x056.2.7\xfa\x03lua\x08return 1\xfe\x00\xfb\x08\x02",
        b"\x0e\x04list\x02" + ziplist([1, b"a"]) + ziplist([b"b", -300]),
        b"\x0c\x04zset" + ziplist([b"a", b"-inf", 7, b"0.10000000000000001"]),
        b"\xf8\x05\x0d\x04hash" + ziplist([b"field", b"value", 1, 2]),
        b"\xf9\x05\x0f\x06stream" + stream,
        b"\x02\x05empty\x00",
        b"\xfd" + struct.pack("<i", 2**31 - 1) + record(b"in seconds"),
        b"\xfc" + struct.pack("<q", 1000) + record(b"expired"),
        b"\xfe\x03\xfc" + struct.pack("<q", DEADLINE) + record(b"elsewhere"),
    )
    redis = make_server(kind=DebianRedis)
    (redis.dir / "dump.rdb").write_bytes(data)
    printed = succeeds("import", redis.dir / "dump.rdb", node=server)
    assert "Imported 6 keys" in printed
    assert "1 more key had expired" in printed
    assert_equal(contents(server), contents(redis.start()))


def test_a_damaged_file_is_named_and_nothing_is_loaded(server, client, file_of, tmp_path):
    good = rdb(record(b"first"), record(b"sec\x1bond", b"x" * 100))
    for data, cause in [
        (good[:-50], r'truncated: it ends at byte 103, in the key "sec\x1bond"'),
        (good[:-3], "truncated"),
        (good[:-9], "truncated"),
        (good[:7], "truncated"),
        (good.replace(b"xx", b"xy", 1), "checksum is wrong"),
        (good + b"more", "no command starts there"),
        (rdb(record(b"first"), magic=b"REDIS0015"), "REDIS0015 is unknown"),
        (rdb(record(b"first"), magic=b"VALKEY081"), "VALKEY081 is unknown"),
        (rdb(record(b"first"), b"\x63\x01k\x00"), "type 99 is not supported"),
        (rdb(record(b"first"), b"\x02\x01s\x02\x01a\x01a"), "repeats a member"),
        (b"", "it is empty"),
        (b"PK\x03\x04", "neither an RDB file nor an AOF file"),
        (log(["SET", "a", 1]) + b"*1\r\n?" + log(["SET", "b", 1]), "unreadable at byte 27"),
        (log(["SET", "a", 1], ["EXEC"]), "MULTI and EXEC do not pair up"),
        (log(["SET", "a", 1], ["CONFIG", "SET", "maxmemory", 1]), "the command CONFIG"),
    ]:
        printed = fails("import", file_of(data), "--existing", "flush", node=server)
        assert cause in printed
        assert "Nothing was loaded" in printed
    assert "No such file" in fails("import", tmp_path / "absent", node=server)
    assert "no AOF manifest" in fails("import", tmp_path, node=server)
    assert "is sound" in succeeds("import", file_of(good), "--check", node=server)
    assert client("DBSIZE") == 0


def test_what_the_target_lacks_is_named_and_skipped_only_on_request(start_server):
    redis = start_server("--databases", 32, kind=Redis88)
    source = redis.client()
    source.must("ARSET", "array", 7, "short", 12, 1.5, "a longer string")
    source.must("ARINSERT", "with cursor", "x")
    source.must("VADD", "vectors", "VALUES", 2, 1, 1, "element")
    source.must("SET", "plain", "v")
    source.pipeline([["SELECT", 20], ["SET", "far", "v"]])
    server = start_server()
    refusal = fails("import", saved(redis), node=server)
    assert server.client()("DBSIZE") == 0
    for printed in refusal, succeeds("import", saved(redis), "--skip-unsupported", node=server):
        assert "keys of the type array: 2" in printed
        assert 'keys of the module type vectorset: 1 ("vectors")' in printed
        assert 'keys in database 20, as `databases` is 16: 1 ("far")' in printed
    assert server.client()("KEYS", "*") == [b"plain"]


def test_keys_that_the_target_has_are_touched_only_on_request(server, client, file_of):
    library = b"\xf5" + string(LIBRARY.encode())
    path = file_of(rdb(library, record(b"both", b"new"), record(b"theirs"), magic=b"REDIS0010"))

    def after(*words):
        client.must("FLUSHALL")
        client.must("MSET", "both", "old", "ours", "v")
        client.must("FUNCTION", "LOAD", "REPLACE", LIBRARY.replace("hello", "old"))
        (succeeds if words else fails)("import", path, *words, node=server)
        return *client("MGET", "both", "ours", "theirs"), client("FCALL", "greet", 0)

    assert after() == (b"old", b"v", None, b"old")
    printed = fails("import", path, node=server)
    assert 'keys: 1 ("both")' in printed
    assert 'function libraries: 1 ("greetings")' in printed
    assert after("--existing", "keep") == (b"old", b"v", b"v", b"old")
    assert after("--existing", "replace") == (b"new", b"v", b"v", b"hello")
    assert after("--existing", "flush") == (b"new", None, b"v", b"hello")
    succeeds("import", file_of(rdb(record(b"other"))), node=server)

    wiping = file_of(log(["SET", "k", "v"], ["FLUSHALL"]))
    assert "the target has 3 keys" in fails("import", wiping, node=server)
    assert "FLUSHALL" in fails("import", wiping, "--existing", "replace", node=server)
    assert client("DBSIZE") == 3


def libraries(*sources):
    return b"".join(b"\xf5" + string(source.encode()) for source in sources)


def test_the_first_pass_finds_a_write_that_would_fail(start_server, file_of):
    server = start_server("--proto-max-bulk-len", "1mb")
    client = server.client()
    client.must("SET", "ours", "v")
    good, broken = sealed(libraries(LIBRARY), 10), "#!lua name=broken\nnot Lua"
    for writes, cause in [
        ([["FUNCTION", "RESTORE", "rubbish"]], "FUNCTION RESTORE (ERR DUMP payload"),
        ([["FUNCTION", "RESTORE", sealed(libraries(broken), 10)]], "Error compiling"),
        ([["FUNCTION", "RESTORE", good, "SOMEHOW"]], "Wrong restore policy"),
        ([["FUNCTION", "LOAD", LIBRARY], ["FUNCTION", "RESTORE", good]], "already exists"),
        ([["FUNCTION", "DELETE", "absent"]], "Library not found"),
        ([["RESTORE", "array", 0, sealed(b"\x1c\x00\x00", 14)]], 'not supported): 1 ("array")'),
        ([["SET", "big", bytes(2_000_000)]], "longer than proto-max-bulk-len"),
        ([["SET", "k", "v", "SOMEHOW"]], "SET (ERR syntax error)"),
        ([["MOVE", "first", 16]], "MOVE (ERR DB index"),
        ([["EVALSHA", "0" * 40, 0]], "NOSCRIPT"),
        ([["LPUSH", "in preamble", "x"]], "LPUSH (WRONGTYPE"),
    ]:
        path = file_of(rdb(record(b"in preamble")) + log(["SET", "first", 1], *writes))
        printed = fails("import", path, "--existing", "flush", node=server)
        assert cause in printed
        assert "Nothing was loaded" in printed
    assert "WRONGTYPE" in fails("import", path, "--existing", "flush", "--check", node=server)
    assert client("KEYS", "*") == [b"ours"]

    path = file_of(log(["FUNCTION", "RESTORE", good], ["SET", "first", 1]))
    assert "Not all" not in succeeds("import", path, "--existing", "flush", node=server)
    assert client("FCALL", "greet", 0) == b"hello"


def test_the_first_pass_finds_a_library_that_would_not_load(server, client, file_of):
    client.must("FUNCTION", "LOAD", LIBRARY)
    for source, cause in [
        ("#!lua name=broken\nnot Lua", "Error compiling"),
        (LIBRARY.replace("greetings", "rival"), "greetings has a function greet too"),
    ]:
        path = file_of(rdb(record(b"first"), libraries(source), magic=b"REDIS0010"))
        assert cause in fails("import", path, node=server)
        assert client("DBSIZE") == 0
    succeeds("import", path, "--existing", "flush", node=server)

    wiping = log(["FUNCTION", "RESTORE", sealed(b"", 10), "FLUSH"])
    printed = fails("import", file_of(wiping), "--existing", "replace", node=server)
    assert "FUNCTION RESTORE under `--existing replace`" in printed


def test_the_first_pass_blames_no_write_for_keys_that_it_lacks(start_server, file_of, tmp_path):
    server = start_server("--maxmemory", "1mb", "--maxmemory-policy", "allkeys-lru")
    server.client().must("SET", "ours", "v")
    scratch = tmp_path / ("a long name " * 10)
    scratch.mkdir()
    options = {"node": server, "env": {"TMPDIR": str(scratch)}}
    path = file_of(log(["RENAME", "ours", "renamed"]))
    assert "may depend on keys" in succeeds("import", path, "--existing", "replace", **options)
    assert server.client()("KEYS", "*") == [b"renamed"]

    writes = [["SET", n, bytes(10_000)] for n in range(300)]
    writes += [["RENAME", n, f"new {n}"] for n in range(300)]
    words = "--existing", "flush", "--check"
    assert "did not fit" in succeeds("import", file_of(log(*writes)), *words, **options)
    path = file_of(log(*writes, ["FUNCTION", "RESTORE", "rubbish"]))
    assert "FUNCTION RESTORE" in fails("import", path, *words, **options)
    assert not any(scratch.iterdir())


def test_a_value_may_be_larger_than_an_argument(start_server):
    redis = start_server(kind=DebianRedis)
    members = [random.Random(n).randbytes(100_000) for n in range(35)]
    redis.client().must("RPUSH", "list", *members)
    server = start_server("--proto-max-bulk-len", "1mb", "--client-query-buffer-limit", "2mb")
    succeeds("import", saved(redis), node=server)
    assert server.client()("LRANGE", "list", 0, -1) == members

    redis.client().must("SET", "string", bytes(2_000_000))
    printed = fails("import", saved(redis), "--existing", "flush", node=server)
    assert '"string": a string is longer than proto-max-bulk-len' in printed


def test_a_full_target_ends_the_import_or_is_said_to_evict(start_server, tmp_path):
    server = start_server("--maxmemory", "1mb", "--maxmemory-policy", "noeviction")
    path = write_many_keys(tmp_path / "dump.rdb", 40_000)
    printed = fails("import", path, "--skip-unsupported", node=server)
    assert "OOM" in printed
    assert "has a part of the data" in printed
    server.client().must("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    assert "and evicted" in succeeds("import", path, "--existing", "flush", node=server)


@every_peer
def test_an_aof_directory_loads_as_it_does_in_its_server(start_server, server, peer):
    preamble = "no" if peer is DebianRedis else "yes"
    flags = "--aof-use-rdb-preamble", preamble, "--aof-timestamp-enabled", "yes"
    source = start_server("--appendonly", "yes", *flags, kind=peer)
    fill(source)
    admin = source.client()
    admin.must("BGREWRITEAOF")
    wait_until(lambda: admin.info("persistence")["aof_rewrite_in_progress"] == "0")
    send(source, random_writes(source, "aof"), 2000)
    source.stop()
    succeeds("import", source.dir / "appendonlydir", node=server)
    assert_equal(contents(server), contents(source.start()))


def test_a_log_may_extend_what_has_long_expired(server, client, file_of):
    past = b"\xfc" + struct.pack("<q", 1000)
    writes = log(
        ["PERSIST", "in preamble"],
        ["SET", "session", 1, "PXAT", 2000],
        ["INCR", "session"],
        ["PEXPIREAT", "session", 3000],
        ["PEXPIREAT", "session", DEADLINE],
        ["HSETEX", "hash", "PXAT", 2000, "FIELDS", 2, "kept", 1, "lapsed", 2],
        ["HPERSIST", "hash", "FIELDS", 1, "kept"],
        ["APPEND", "gone", "more"],
    )
    preamble = rdb(past + record(b"in preamble"), past + record(b"gone"))
    succeeds("import", file_of(preamble + writes), node=server)
    wait_until(lambda: client("DBSIZE") == 3, "expiry to resume")
    assert client("MGET", "in preamble", "session") == [b"v", b"2"]
    assert client("HGETALL", "hash") == [b"kept", b"1"]


def test_a_torn_tail_is_left_out_but_only_at_the_very_end(server, client, file_of):
    whole = log(["SELECT", 0], ["MULTI"], ["INCR", "n"], ["INCR", "n"], ["EXEC"])
    for tail in encode("INCR", "n")[:-1], b"*", log(["MULTI"], ["INCR", "n"]), b"#TS:1":
        printed = succeeds("import", file_of(whole + tail), "--existing", "flush", node=server)
        assert f"unfinished command or transaction of {len(tail)} byte" in printed
        assert client("GET", "n") == b"2"

    file_of(whole + b"*2\r\n", "a b.aof")
    file_of(whole, "last.aof")
    for lines, cause in [
        ('file "a b.aof" seq 1 type i\nfile last.aof seq 2 type i\n', "a b.aof: it is truncated"),
        ("file missing.aof seq 1 type b\nfile last.aof seq 2 type i\n", "missing.aof: No such"),
        ("file ../last.aof seq 1 type i\n", "line 1: its file has no plain name"),
    ]:
        folder = file_of(lines.encode(), "x.manifest").parent
        assert cause in fails("import", folder, "--existing", "flush", node=server)
    assert client("GET", "n") == b"2"


def test_each_write_counts_once_through_failovers(group, in_background, file_of):
    count = 150_000
    path = file_of(encode("INCRBY", "counter", 1) * count)
    running = in_background("import", path, node=group.replicas()[0])
    first = group.primary()
    reader = first.client()
    while not reader("GET", "counter"):
        assert running.process.poll() is None or reader("GET", "counter"), running.output()
    # Stopped, it cannot finish before the primary is gone.
    suspend(running.process)
    first.kill()
    running.process.send_signal(signal.SIGCONT)
    second = group.primary()
    first.start()
    succeeds("failover", node=second)
    running.wait_exit()
    assert group.primary().client()("GET", "counter") == b"%d" % count


def test_a_batch_runs_once_and_only_in_its_turn(start_server):
    server = start_server()
    client = server.client()
    increment = b"\x00\x00\x02\x04INCR\x01n"
    answer = client.must("HOLDFAST", "IMPORT", "name", 1, "LOAD", increment)
    client = server.restart().client()
    assert client("HOLDFAST", "IMPORT", "name", 1, "LOAD", increment) == answer
    assert "lost" in client("HOLDFAST", "IMPORT", "name", 3, "LOAD", increment).text
    assert is_error(client("HOLDFAST", "IMPORT", "name", 2, "LOAD", increment + b"\x00"), "ERR")
    assert b"cannot run" in client("HOLDFAST", "IMPORT", "name", 2, "LOAD", b"\0\0\1\x08SHUTDOWN")
    client.must("ACL", "SETUSER", "default", "resetkeys", "~other")
    assert b"NOPERM" in client("HOLDFAST", "IMPORT", "name", 3, "LOAD", increment)
    client.must("ACL", "SETUSER", "default", "allkeys")
    assert client("GET", "n") == b"1"


def test_the_tools_memory_does_not_grow_with_the_keys(start_server, tmp_path):
    """HOLDFAST_IMPORT_KEYS=1000000 compares that many with ten times as many."""
    fewer = int(os.environ.get("HOLDFAST_IMPORT_KEYS", 25_000))
    server = start_server("--appendonly", "no", "--save", "")
    peaks = []
    for count in fewer, 10 * fewer:
        path = write_many_keys(tmp_path / "dump.rdb", count)
        command = command_line("import", path, "--existing", "flush", node=server)
        env = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=0"}
        printed = subprocess.check_output([sys.executable, "-Sc", PEAK_OF, *command], env=env)
        peak = int(printed.split()[-1])
        assert server.client()("DBSIZE") == count
        print(f"{count} keys: {peak} KB")
        peaks.append(peak)
    assert peaks[1] < peaks[0] + 5000


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--dbfilename", "my data"],
        ["--appendonly", "yes"],
        ["--appendonly", "yes", "--appenddirname", "logs"],
    ],
    ids=" ".join,
)
def test_a_server_among_redis_files_gives_the_command_to_run(start_server, make_server, flags):
    redis = start_server(*flags, kind=DebianRedis)
    redis.client().pipeline([["SET", "k", "saved"], ["SAVE"], ["SET", "k", "logged"]])
    redis.stop()
    before = sorted(redis.dir.rglob("*"))
    server = make_server(*flags)
    printed = server.start_fails("--dir", redis.dir)
    assert sorted(redis.dir.rglob("*")) == before

    command = next(line for line in printed.splitlines() if line.startswith("  holdfast import"))
    server.start()
    succeeds(*shlex.split(command)[1:])
    assert server.client()("GET", "k") == (b"logged" if "yes" in flags else b"saved")
    (server.dir / "dump.rdb").write_bytes(rdb())
    server.restart()
