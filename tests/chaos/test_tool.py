"""holdfast-chaos as a user runs it, and the library that it preloads into servers."""

import json
import re
import signal
import struct
import subprocess
import sys
import time
import zipfile

import pytest

from chaos.promises import Promise
from chaos.scenarios import SCENARIOS
from harness import BUILD_DIR, Redis, wait_until
from harness.dependencies import skip_under_a_sanitizer

PROGRAM = BUILD_DIR / "holdfast-chaos"


def chaos(*arguments):
    command = [PROGRAM, "--duration", "0", "--seed", "1", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_group_keeps_its_promises_through_each_fault(tmp_path):
    scenarios = [name for name, scenario in SCENARIOS.items() if scenario.fault]
    run = chaos(*scenarios, "--jobs", 4, "--rate", 150, "--out", tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count("PASS ") == len(scenarios)
    assert "failover: median" in run.stdout
    assert "handover: median" in run.stdout
    assert re.search(r"stale replica reads: 0 of [1-9]\d* after WAIT", run.stdout)
    assert re.search(r"messages heard, [1-9]\d* followed by a read", run.stdout)
    page = (tmp_path / "report.html").read_text()
    assert page.count("<svg") == len(scenarios)
    assert re.search(r"On \d{4}-.* tested <b>holdfast-server \d", page)
    assert "<code>holdfast-chaos --duration 0 --seed 1 kill-primary " in page


def test_a_full_cache_is_judged_too(tmp_path, client):
    skip_under_a_sanitizer(client)
    run = chaos("pause", "--cache-keys", 100_000, "--cache-rate", 4000, "--out", tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search(r"cache: \d+,\d{3} keys", run.stdout)
    assert "until a deposed primary is: median" in run.stdout
    for promise in Promise.MEMORY, Promise.USEFUL_AGAIN, Promise.WARM, Promise.LEDGER:
        assert f"ok      {promise.title}" in run.stdout


def test_jumps_of_the_wall_clock_leave_the_cache_warm(tmp_path):
    """The keys that are read during one jump are judged in the round after a later one."""
    cache = "--cache-keys", 100_000, "--cache-rate", 4000
    run = chaos("clock-jump", *cache, "--duration", 8, "--seed", 3, "--out", tmp_path)
    assert f"ok      {Promise.WARM.title}" in run.stdout, run.stdout + run.stderr


def test_a_group_on_distant_sites_survives_the_loss_of_one(tmp_path):
    run = chaos("isolate", "--delay", 80, "--jitter", 10, "--rate", 100, "--out", tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
    assert int(re.search(r"PING between two sites: median (\d+) ms", run.stdout)[1]) >= 80


def test_an_interrupted_run_is_not_headed_pass(tmp_path):
    scenarios = "handover", "storm"
    # A shell starts a job in the background with SIGINT ignored, and children inherit that.
    command = ["env", "--default-signal=INT", PROGRAM, *scenarios]
    command += ["--duration", "0", "--rate", "50", "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        assert any(line.startswith("PASS handover") for line in run.stdout)
        run.send_signal(signal.SIGINT)
        run.communicate()
    assert run.returncode == 130
    page = (tmp_path / "report.html").read_text()
    assert "<title>holdfast-chaos: INCOMPLETE" in page
    assert "Without a verdict: storm." in page


def test_everysec_keeps_them_too_through_a_partition_and_kills(tmp_path):
    flags = ("--server-args", "--appendfsync everysec")
    run = chaos("isolate", "kill-all", *flags, "--jobs", 2, "--rate", 150, "--out", tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr


def test_a_cluster_grows_and_shrinks_through_faults(tmp_path):
    run = chaos("cluster", "--rate", 100, "--out", tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "faults: 2," in run.stdout
    assert "ok      No slot has two owners" in run.stdout


def test_the_soak_serves_its_mix_and_samples_every_node(tmp_path):
    run = chaos("soak", "--out", tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "ok      The mix of commands is served" in run.stdout
    assert "growth is not judged" in run.stdout
    samples = list(map(json.loads, (tmp_path / "soak/usage.jsonl").read_text().splitlines()))
    assert {sample["node"] for sample in samples} == {"n1", "n2", "n3"}
    assert min(max(s[name] for s in samples) for name in ("memory", "disk", "descriptors")) > 10


def test_redis_with_sentinel_is_caught_breaking_promises(tmp_path, make_server):
    redis = make_server(kind=Redis).program()
    run = chaos("isolate", "--against", "redis", "--server", redis, "--out", tmp_path)
    assert run.returncode == 1, run.stdout + run.stderr
    assert "BROKEN  No acknowledged write lost" in run.stdout
    assert "BROKEN  Registers are linearizable" in run.stdout
    assert '<rect class="broken"' in (tmp_path / "report.html").read_text()
    assert (tmp_path / "isolate/operations.jsonl").stat().st_size > 0


def test_redis_passes_the_checks_of_replicas_and_subscribers_if_none_fails(tmp_path, make_server):
    redis = make_server(kind=Redis).program()
    run = chaos("delay", "--against", "redis", "--server", redis, "--out", tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search(r"stale replica reads: 0 of [1-9]\d* after WAIT", run.stdout)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["earthquake"], "there is no scenario 'earthquake'"),
        (["cluster", "--against", "redis"], "cluster runs on Holdfast only"),
        (["soak", "--cache-keys", 100_000], "and without --cache-keys"),
        (
            ["--cache-keys", 100_000, "--server-args", "--maxmemory-policy allkeys-lru"],
            "needs the policy volatile-lru or volatile-lfu",
        ),
        (["--rate", 0], "--rate: must be from 10"),
        (["--server", "./absent"], "there is no program ./absent"),
        (["--server", "false"], "ended by itself with status 1"),
    ],
)
def test_a_run_that_cannot_take_place_says_why(tmp_path, arguments, complaint):
    run = chaos(*arguments, "--out", tmp_path)
    assert run.returncode == 2
    assert complaint in run.stderr


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    run = chaos("--server", "false", "--out", tmp_path)
    assert (run.returncode, (tmp_path / "report.html").read_text()) == (2, "mine")


@pytest.fixture
def shimmed(tmp_path):
    """Starts Python code under the shim, with the given clock offset and disk state."""

    def start(code, offset=0, stalled=False):
        (tmp_path / "controls").write_bytes(struct.pack("qq", offset, stalled))
        library = zipfile.ZipFile(PROGRAM).extract("chaos/shim.so", tmp_path)
        environment = {"LD_PRELOAD": library, "HOLDFAST_CHAOS_CONTROLS": tmp_path / "controls"}
        command = [sys.executable, "-c", f"import os, time; {code}"]
        return subprocess.Popen(command, env=environment, cwd=tmp_path, stdout=subprocess.PIPE)

    return start


def test_the_shim_moves_the_wall_clock_and_no_other(shimmed):
    wall, monotonic = time.time(), time.monotonic()
    printed, _ = shimmed("print(time.time(), time.monotonic())", offset=-86400).communicate()
    its_wall, its_monotonic = map(float, printed.split())
    assert wall < its_wall + 86400 < time.time()
    assert monotonic < its_monotonic < time.monotonic()


@pytest.mark.parametrize("sync", ["fsync", "fdatasync"])
def test_the_shim_holds_a_sync_until_the_disk_is_let_go(shimmed, tmp_path, sync):
    process = shimmed(f"file = open('data', 'w'); os.{sync}(file)", stalled=True)
    wait_until((tmp_path / "data").exists)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.3)
    with (tmp_path / "controls").open("r+b") as controls:
        controls.write(bytes(16))
    process.communicate()
    assert process.returncode == 0
