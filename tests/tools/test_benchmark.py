"""The benchmark counts only right replies. Nothing here asserts a speed."""

import json
import os
import subprocess
import sys

import pytest

from benchmark.measure import GENERATOR, OPERATIONS
from benchmark.report import table
from benchmark.rows import ROWS
from harness import BUILD_DIR, ROOT


def load(server, kind):
    flags = [f"--port={server.port}", f"--load={kind}", "--keys=1001", "--seconds=0.1"]
    return subprocess.run([BUILD_DIR / "holdfast-load", *flags], capture_output=True, text=True)


def test_the_generator_reports_the_operations_that_the_server_ran(any_redis):
    client = any_redis.client()
    assert json.loads(load(any_redis, "fill").stdout)["operations"] == client("DBSIZE") == 1001
    assert client("GET", "key:0000001000") == b"0000001000".ljust(64, b"v")
    reads = json.loads(load(any_redis, "get").stdout)["operations"]
    assert int(client.info("stats")["keyspace_hits"]) == reads + 1


def test_the_generator_fails_on_a_miss_a_wrong_value_or_an_error(any_redis):
    client = any_redis.client()
    assert load(any_redis, "get").stderr == "wrong reply: $-1\n"
    load(any_redis, "fill")
    client.pipeline(["SETRANGE", f"key:{number:010}", 0, "X"] for number in range(1001))
    assert load(any_redis, "get").stderr.startswith("wrong reply: X")
    client.must("CONFIG", "SET", "maxmemory", 1)
    refused = load(any_redis, "set")
    assert refused.returncode == 1 and refused.stderr.startswith("wrong reply: -OOM")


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
    flags = ["--servers", "holdfast", "--rounds=1", "--seconds=0.05", "--keys=999"]
    command = [sys.executable, "-m", "benchmark", *flags, f"--disk={tmp_path}"]
    environment = os.environ | {"HOLDFAST_BUILD_DIR": str(BUILD_DIR)}
    output = subprocess.check_output(command, cwd=ROOT / "tools", env=environment, text=True)
    assert output.count("| holdfast |") == len(ROWS)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the benchmark needs two cores")
def test_the_lock_rows_run(tmp_path):
    flags = ["--servers", "holdfast", "redis", "--rows", "lock", "lock-3", "--connections=4"]
    flags.append("--rounds=1")
    command = [sys.executable, "-m", "benchmark", *flags, "--seconds=0.1", f"--disk={tmp_path}"]
    environment = os.environ | {"HOLDFAST_BUILD_DIR": str(BUILD_DIR)}
    output = subprocess.check_output(command, cwd=ROOT / "tools", env=environment, text=True)
    assert (output.count("| holdfast |"), output.count(" redis |")) == (2, 1)


def test_the_lock_generator_counts_grants_that_the_server_made(server, client):
    flags = [f"--port={server.port}", "--lock=quorum", "--connections=4", "--seconds=0.2"]
    report = json.loads(subprocess.check_output([BUILD_DIR / "holdfast-lock-load", *flags]))
    assert report["hand_offs"] <= report["grants"] < int(client.info("locks")["lock_grants"])
    assert client("LOCK.LIST") == []
