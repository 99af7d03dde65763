"""The benchmark counts only right replies. Nothing here asserts a speed."""

import json
import os
import re
import subprocess
import sys

import pytest

from benchmark.measure import GENERATOR, OPERATIONS
from benchmark.report import table
from benchmark.rows import ROWS
from harness import BUILD_DIR, ROOT

SET = ["--request=SET key:{0} {0=}", "--reply=+OK"]
LOADS = {
    "fill": [*SET, "--order=each"],
    "set": SET,
    "get": ["--request=GET key:{0}", "--reply=$ {0=}"],
    "incr": ["--request=INCR key:{0}", "--reply=:", "--order=skewed"],
    "hset": ["--request=HSET key:{0/} field:{0%} {0}", "--reply=:", "--order=each"],
}


def load(server, kind):
    flags = [f"--port={server.port}", *LOADS[kind], "--items=1001", "--seconds=0.1", "--threads=3"]
    return subprocess.run([BUILD_DIR / "holdfast-load", *flags], capture_output=True, text=True)


def test_the_generator_reports_the_operations_that_the_server_ran(any_redis):
    client = any_redis.client()
    assert json.loads(load(any_redis, "fill").stdout)["operations"] == client("DBSIZE") == 1001
    assert re.fullmatch(b"0000001000[a-zA-Z]{54}", client("GET", "key:0000001000"))
    reads = json.loads(load(any_redis, "get").stdout)["operations"]
    assert int(client.info("stats")["keyspace_hits"]) == reads + 1


def test_the_generator_skews_its_items_and_splits_them_into_collections(any_redis):
    client = any_redis.client()
    operations = json.loads(load(any_redis, "incr").stdout)["operations"]
    counts = [int(n or 0) for n in client("MGET", *(f"key:{n:010}" for n in range(1001)))]
    assert sum(counts) == operations and sum(counts[:31]) > operations / 3
    assert load(any_redis, "hset").stderr.startswith("wrong reply: -WRONGTYPE")
    client("FLUSHALL")
    load(any_redis, "hset")
    assert (client("DBSIZE"), client("HGET", "key:0000000012", "field:3")) == (101, b"0000000123")


def test_the_generator_fails_on_a_miss_a_wrong_value_or_an_error(any_redis):
    client = any_redis.client()
    assert load(any_redis, "get").stderr == "wrong reply: $-1\n"
    load(any_redis, "fill")
    client.pipeline(["SETRANGE", f"key:{number:010}", 0, "X"] for number in range(1001))
    assert load(any_redis, "get").stderr.startswith("wrong reply: X")
    client.must("CONFIG", "SET", "maxmemory", 1)
    refused = load(any_redis, "set")
    assert refused.returncode == 1 and refused.stderr.startswith("wrong reply: -OOM")


def loosely(server, request, *flags):
    flags = [f"--port={server.port}", f"--request={request}", "--items=1000", *flags]
    command = [BUILD_DIR / "holdfast-load", *flags, "--seconds=0.05"]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("protocol", [2, 3])
def test_the_generator_counts_replies_of_any_shape_and_ends_its_sequences(any_redis, protocol):
    sequence = (
        "HSET k:{0/} a {0=} b 1 ; HGETALL k:{0/} ; RENAME k:{0/} to:{0/} ; DEL to:{0/} ; GET no"
    )
    flags = [f"--opening=HELLO {protocol}", "--pipeline=3", "--value-size=100000"]
    report = json.loads(loosely(any_redis, sequence, *flags).stdout)
    client = any_redis.client()
    assert report["operations"] == 5 * report["blanks"] > 0 == client("DBSIZE")
    assert client.info("commandstats")["cmdstat_del"].startswith(f"calls={report['blanks']},")


def test_the_generator_fails_on_an_error_inside_a_reply(server):
    failed = loosely(server, "MULTI ; SET k:{0/} text ; INCR k:{0/} ; EXEC")
    assert failed.stderr.startswith("wrong reply: -ERR value is not an integer")


def test_the_table_has_medians_ratios_and_a_warning_of_saturation():
    rounds = {
        "holdfast": [(900, 95), (300, 50), (100, 50)],
        "redis": [(200, 9)],
        "valkey": [(5, 9)],
    }
    text = table(
        ROWS[0],
        {name: [{OPERATIONS: n, GENERATOR: cpu} for n, cpu in own] for name, own in rounds.items()},
    )
    assert "|holdfast|300|100to900|1.50|50|" in text.replace(" ", "")
    assert text.count("The generator took") == 1 and "1 of 3 rounds of holdfast" in text


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the benchmark needs two cores")
def test_every_row_runs(tmp_path):
    flags = ["--servers", "holdfast", "--rounds=1", "--seconds=0.05", "--keys=1000"]
    rows = [row.name for row in ROWS] + ["restart", "stall", "bullmq", "move", "release"]
    rows += ["growth", "stall-hash", "connections", "big-value", "slow-readers", "churn", "lru"]
    rows += ["lone-set", "lone-group-set"]
    rows += ["evict-4", "stall-shrink", "stall-huge"]
    flags += ["--rows", *rows]
    command = [sys.executable, "-m", "benchmark", *flags, f"--disk={tmp_path}"]
    environment = os.environ | {"HOLDFAST_BUILD_DIR": str(BUILD_DIR)}
    output = subprocess.check_output(command, cwd=ROOT / "tools", env=environment, text=True)
    assert output.count(" holdfast |") == len(rows)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the benchmark needs two cores")
def test_the_lock_rows_run(tmp_path):
    flags = ["--servers", "holdfast", "redis", "--rows", "lock", "lock-3", "--connections=4"]
    flags.append("--rounds=1")
    command = [sys.executable, "-m", "benchmark", *flags, "--seconds=0.1", f"--disk={tmp_path}"]
    environment = os.environ | {"HOLDFAST_BUILD_DIR": str(BUILD_DIR)}
    output = subprocess.check_output(command, cwd=ROOT / "tools", env=environment, text=True)
    assert (output.count("| holdfast |"), output.count(" redis |")) == (2, 1)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the benchmark needs two cores")
def test_the_rows_with_a_load_in_the_process_run(tmp_path):
    flags = ["--rows", "shards-get", "hot-key", "crossings", "log"]
    flags += ["--connections=4", "--keys=10000"]
    flags += ["--servers", "holdfast", "--rounds=1", "--seconds=0.02", f"--disk={tmp_path}"]
    command = [sys.executable, "-m", "benchmark", *flags]
    environment = os.environ | {"HOLDFAST_BUILD_DIR": str(BUILD_DIR)}
    output = subprocess.check_output(command, cwd=ROOT / "tools", env=environment, text=True)
    for line in ("8 shards, spread keys", "threads: 2", "loan:", "1024-byte values"):
        assert line in output


def test_the_load_in_the_process_fails_on_a_wrong_reply(tmp_path):
    flags = ["--request=STRLEN key:{0}", "--reply=:63", "--items=100", "--seconds=0.5"]
    command = [BUILD_DIR / "holdfast-shard-load", *flags, "--", "--dir", tmp_path]
    result = subprocess.run([*command, "--threads", "2"], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, "wrong reply: :64\n")


def test_the_lock_generator_counts_grants_that_the_server_made(server, client):
    flags = [f"--port={server.port}", "--lock=quorum", "--connections=4", "--seconds=0.2"]
    report = json.loads(subprocess.check_output([BUILD_DIR / "holdfast-lock-load", *flags]))
    assert report["hand_offs"] <= report["grants"] < int(client.info("locks")["lock_grants"])
    assert client("LOCK.LIST") == []
