"""Every command that touches data has a workload, and every workload runs."""

import os
import re
import subprocess
import sys

import pytest

from benchmark.suite import ratios
from benchmark.suite.scripts import SCRIPTS
from benchmark.suite.workloads import WORKLOADS
from harness import BUILD_DIR, ROOT

# They take data to or from another server. The rows `move` and `restart` time that work.
BETWEEN_SERVERS = {"migrate", "holdfast|import"}


def used_commands(workloads):
    used = set()
    for workload in workloads:
        for request in " ; ".join(workload.sequences).lower().split(" ; "):
            words = request.split()
            used |= {words[0], "|".join(words[:2])}
            if words[0] == "evalsha":
                used |= set(re.findall(r"call\('([\w.]+)'", SCRIPTS[words[1]].lower()))
    return used


def data_commands(client):
    names = {name.decode() for kind in ("read", "write") for name in client("ACL", "CAT", kind)}
    names |= {row[0].decode() for row in client("COMMAND") if row[3] or b"movablekeys" in row[2]}
    names -= {"ssubscribe", "sunsubscribe"}
    return {name for name in names if not name.startswith("function|")} - BETWEEN_SERVERS


def test_every_command_that_touches_data_has_a_workload(client):
    assert data_commands(client) - used_commands(WORKLOADS) == set()
    others = [workload for workload in WORKLOADS if "ZREVRANK" not in " ".join(workload.sequences)]
    assert data_commands(client) - used_commands(others) == {"zrevrank"}


def test_no_two_workloads_have_one_name():
    assert len({workload.name for workload in WORKLOADS}) == len(WORKLOADS)


def bench(folder, *flags):
    flags += ("--rounds=1", "--seconds=0.001", "--keys=1000", f"--disk={folder}")
    environment = os.environ | {"HOLDFAST_BUILD_DIR": str(BUILD_DIR)}
    command = [sys.executable, "-m", "benchmark", *flags]
    done = subprocess.run(
        command, cwd=ROOT / "tools", env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-1000:]
    return done


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the benchmark needs two cores")
def test_the_workloads_run(tmp_path):
    done = bench(tmp_path, "--workloads=^(?!large)", "--modes=pipelined", "--servers=holdfast")
    expected = [each.name for each in WORKLOADS if not each.name.startswith("large")]
    assert [line.partition(": pipelined/1")[0] for line in done.stderr.splitlines()] == expected


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the benchmark needs two cores")
def test_a_workload_has_a_ratio_in_each_mode_unless_no_peer_has_its_command(tmp_path):
    saved = tmp_path / "ratios.tsv"
    chosen = "--workloads=large lists: RPOPLPUSH|small strings: CACHE.GET"
    bench(tmp_path, chosen, f"--ratios={saved}", "--servers", "holdfast", "redis")
    results = ratios.read(saved.read_text().splitlines())
    assert {name: len(own) for name, own in results.items()} == {
        "large lists: RPOPLPUSH key key": 8
    }


def test_the_summary_has_geometric_means_and_the_worst_first():
    results = {"a": {"pipelined/1": 8, "pipelined/4": 0.9}, "b": {"pipelined/1": 0.5}}
    lines = ratios.summary(results).splitlines()
    assert lines[2] == "| pipelined | 1 | 2 | 2.00 | 1 | 0.50 |"
    assert lines[-2:] == ["| `b` | pipelined | 1 | 0.50 |", "| `a` | pipelined | 4 | 0.90 |"]
