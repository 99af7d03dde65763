"""What one server keeps through crashes, power loss, damage and a full disk."""

import contextlib
import os
import random
import subprocess
import threading
from pathlib import Path

import pytest

from harness import OK, is_error, wait_until
from harness.group import try_ask


def files_of(server):
    return {path: path.read_bytes() for path in server.dir.rglob("*") if path.is_file()}


def largest(server, pattern):
    return max(server.dir.rglob(pattern), key=lambda path: path.stat().st_size)


class Counter(threading.Thread):
    """Sets two keys to 1, 2, 3 and so on until the server goes away."""

    def __init__(self, server, name):
        super().__init__()
        self.client = server.client()
        self.keys = [f"{name}:a", f"{name}:b"]
        self.acknowledged = self.first = int(self.client("GET", self.keys[0]) or 0)
        self.start()

    def run(self):
        with contextlib.suppress(OSError):
            while True:
                number = self.acknowledged + 1
                if self.client("MSET", self.keys[0], number, self.keys[1], number) != OK:
                    return
                self.acknowledged = number

    def stored(self, client):
        first, second = client("MGET", *self.keys)
        assert first == second
        return int(first or 0)


@pytest.fixture(scope="module")
def sync_recorder(tmp_path_factory):
    """The environment in which a server notes what it has synced."""
    library = tmp_path_factory.mktemp("preload") / "synced_length.so"
    source = Path(__file__).with_name("synced_length.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    try:
        os.setxattr(library, "user.synced", b"0")
    except OSError:
        pytest.skip("the temporary folder has no extended attributes")
    asan = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": asan}


def lose_power(server, keep=lambda unsynced: 0):
    server.kill()
    for path in server.dir.rglob("*"):
        if path.is_file():
            noted = "user.synced" in os.listxattr(path)
            synced = int(os.getxattr(path, "user.synced")) if noted else 0
            os.truncate(path, synced + keep(path.stat().st_size - synced))


def test_power_loss_takes_nothing_that_was_acknowledged(start_server, sync_recorder):
    draw = random.Random(1)
    server = start_server(env=sync_recorder)
    for round_number in range(5):
        counters = [Counter(server, name) for name in "wxyz"]
        wait_until(lambda all_=counters: all(c.acknowledged > c.first + 30 for c in all_))
        if round_number % 2:
            server.client().must("BGSAVE")
        lose_power(server, lambda unsynced: draw.choice([0, draw.randint(0, unsynced)]))
        for counter in counters:
            counter.join()
        client = server.start("--threads", 1 + round_number).client()
        for counter in counters:
            assert counter.stored(client) - counter.acknowledged in (0, 1)


def test_power_loss_does_take_the_tail_under_everysec(start_server, sync_recorder):
    server = start_server("--appendfsync", "everysec", env=sync_recorder)

    def loses_a_write():
        counter = Counter(server, "k")
        wait_until(lambda: counter.acknowledged > counter.first + 30)
        lose_power(server)
        counter.join()
        return counter.stored(server.start().client()) < counter.acknowledged

    wait_until(loses_a_write, "a power loss between two syncs")


def test_a_killed_process_loses_nothing_under_everysec(start_server):
    server = start_server("--appendfsync", "everysec")
    counter = Counter(server, "k")
    wait_until(lambda: counter.acknowledged > 100)
    server.kill()
    counter.join()
    assert counter.stored(server.start().client()) >= counter.acknowledged


def test_a_value_larger_than_an_entry_survives_in_log_and_snapshot(server):
    value = random.Random(1).randbytes(20 << 20)
    server.client().must("SET", "big", value)
    assert server.restart().client()("GET", "big") == value
    server.client().must("SAVE")
    assert server.restart().client()("GET", "big") == value


def test_switching_appendonly_loses_nothing_that_was_stored(server):
    server.client().must("SET", "a", "logged")
    client = server.restart("--appendonly", "no", "--save", "").client()
    assert client("GET", "a") == b"logged"
    client.must("SET", "a", "saved")
    client.must("SAVE")
    client.must("SET", "a", "only in memory")
    client = server.restart().client()
    assert client("GET", "a") == b"saved"
    client.must("SET", "b", "before the log")
    client.must("CONFIG", "SET", "appendonly", "yes")
    client.must("APPEND", "b", ", and after")
    client = server.restart("--appendonly", "yes").client()
    assert client("MGET", "a", "b") == [b"saved", b"before the log, and after"]


def test_a_torn_tail_is_dropped(server):
    client = server.client()
    client.must("SET", "whole", 1)
    server.stop()
    reach = {path: path.read_bytes() for path in server.dir.rglob("reach.*")}
    server.start().client().must("SET", "torn", "t" * 5000)
    server.kill()
    # As if the power had gone during that write, before anything recorded it as synced.
    for path, before in reach.items():
        path.write_bytes(before)
    log = largest(server, "*.log")
    os.truncate(log, log.read_bytes().index(b"t" * 1000) + 2500)
    assert server.start().client()("MGET", "whole", "torn") == [b"1", None]


@pytest.mark.parametrize("pattern", ["*.log", "*.sst", "MANIFEST-*", "CURRENT", "FORMAT"])
def test_damage_stops_the_start_and_changes_nothing(server, pattern):
    client, draw = server.client(), random.Random(1)
    client.must("SET", "saved", draw.randbytes(100_000))
    client.must("SAVE")
    for number in range(20):
        client.must("SET", number, draw.randbytes(100))
    server.kill()
    path = largest(server, pattern)
    sound = path.read_bytes()
    middle = len(sound.rstrip(b"\0")) // 2
    path.write_bytes(sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1 :])
    before = files_of(server)
    assert "is damaged" in server.start_fails()
    assert files_of(server) == before
    path.write_bytes(sound)
    assert server.start().client()("DBSIZE") == 21


def test_a_directory_in_use_or_of_a_newer_format_stops_the_start(server, make_server):
    assert "in use" in make_server("--dir", server.dir).start_fails()
    server.stop()
    largest(server, "FORMAT").write_text("holdfast 2\n")
    before = files_of(server)
    assert "newer format version 2" in server.start_fails()
    assert files_of(server) == before


@pytest.fixture
def small_disk(tmp_path):
    """A folder on a file system of 64 MB, and the wrapper with which a server can see it."""
    script = 'mount -t tmpfs -o size=64m tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("no mount namespace is available")
        enter = ["nsenter", "--target", holder.pid, "--user", "--mount", "--preserve-credentials"]
        yield Path(f"/proc/{holder.pid}/root{tmp_path}"), tmp_path, enter


def test_a_full_disk_refuses_writes_serves_reads_and_recovers(small_disk, start_server):
    outside, inside, wrapper = small_disk
    server = start_server("--dir", inside, wrapper=wrapper)
    client = server.client()
    client.must("SET", "k", "kept")
    with contextlib.suppress(OSError):
        (outside / "filler").write_bytes(bytes(64 << 20))
    wait_until(lambda: is_error(client("SET", "other", 1), "MISCONF"), "a refusal")
    assert client("GET", "k") == b"kept"
    assert is_error(client("SAVE"), "ERR")

    server.kill()
    with contextlib.suppress(OSError):
        (outside / "more").write_bytes(bytes(64 << 20))
    client = server.start().client()
    assert client("GET", "k") == b"kept"
    assert is_error(client("SET", "k", "refused"), "MISCONF")

    (outside / "filler").unlink()
    wait_until(lambda: client("APPEND", "k", " and more") == 13, "writes to be accepted")
    assert server.restart().client()("GET", "k") == b"kept and more"


@pytest.mark.parametrize("leftover", ["log/00000099.spare", "incoming/9-0.sst"])
def test_a_start_frees_a_disk_that_its_own_leftovers_fill(small_disk, start_server, leftover):
    outside, inside, wrapper = small_disk
    server = start_server("--dir", inside, wrapper=wrapper)
    server.kill()
    with pytest.raises(OSError, match="No space"):
        (outside / "holdfast-data" / leftover).write_bytes(bytes(64 << 20))
    assert server.start().client()("SET", "k", "v") == OK


@pytest.mark.parametrize("size", [200_000, 2_000_000])
def test_endless_writes_fit_on_a_small_disk(small_disk, start_server, size):
    _, inside, wrapper = small_disk
    server = start_server("--dir", inside, wrapper=wrapper)
    value = random.Random(1).randbytes(size)
    keys = 2_000_000 // size

    def stored(number):
        return try_ask(server, "SET", number % keys, value) == OK

    for number in range(200_000_000 // size):
        wait_until(lambda n=number: stored(n), "room for a write")
    assert server.restart().client()("DBSIZE") == keys
