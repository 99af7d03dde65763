"""Pipelines of several clients that are scattered together do not affect each other."""

import select
import time
import zipfile

import pytest

from chaos.shim import Shim
from harness import BUILD_DIR, OK, Cluster, Status, encode, is_error, wait_until
from harness.shards import client_of, key_on, slow_batch
from harness.waiting import PATIENCE

# Too many words to take idle shards on the spot. Two such pipelines give each of 2 shards enough to
# run on the connections' thread, and not each of 32.
PIPELINE = 70
SHARDS = [2, 32]


def keys_on_two_shards(name):
    return [key_on(shard, 2, name) for shard in (0, 1)] * (PIPELINE // 2)


def neighbours(server, protocols):
    return [client_of(server, 0, protocol) for protocol in protocols]


def send_together(server, clients, pipelines):
    for client in clients:
        # So that its buffer can take the whole pipeline in one read.
        client.must("EXISTS", "k" * 10_000)
    server.pause()
    for client, commands in zip(clients, pipelines, strict=True):
        client.send_raw(b"".join(encode(*command) for command in commands))
    server.resume()


@pytest.mark.parametrize("threads", SHARDS)
def test_each_client_gets_its_own_database_and_protocol(start_server, threads):
    server = start_server("--threads", threads)
    clients = neighbours(server, [2, 3, 2, 3])
    keys = [f"key:{n}" for n in range(PIPELINE)]
    for database, client in enumerate(clients):
        client.must("SELECT", database)
        client.must("MSET", *(word for key in keys for word in (key, f"{database} {key}")))
    reads = [*(["GET", key] for key in [*keys, "missing"]), ["MGET", "missing", *keys]]
    send_together(server, clients, [reads] * len(clients))
    for database, client in enumerate(clients):
        values = [f"{database} {key}".encode() for key in keys]
        assert [client.read() for _ in reads] == [*values, None, [None, *values]]


@pytest.mark.parametrize("threads", SHARDS)
def test_only_the_client_whose_replies_pass_the_limit_is_closed(start_server, threads):
    server = start_server("--threads", threads)
    before, greedy, after = neighbours(server, [2, 2, 2])
    before.must("SADD", "set", "m" * 100)
    before.must("CONFIG", "SET", "client-output-buffer-limit", "normal 1mb 0 0")
    modest = [["INCR", key] for key in keys_on_two_shards("count")]
    huge = [*(["EXISTS", key] for _, key in modest), ["SRANDMEMBER", "set", -50_000]]
    # Together these two pass the limit too.
    large = [*modest, ["SRANDMEMBER", "set", -6000]]
    send_together(server, [before, greedy, after], [large, huge, large])
    with pytest.raises(ConnectionError):
        for _ in huge:
            greedy.read()
    counts = []
    for client in before, after:
        *numbers, members = (client.read() for _ in large)
        assert members == [b"m" * 100] * 6000
        counts += numbers
    assert sorted(counts) == sorted([*range(1, PIPELINE + 1)] * 2)


def test_reads_of_clean_keys_do_not_wait_for_the_sync_of_a_neighbour(start_server, tmp_path):
    library = zipfile.Path(BUILD_DIR / "holdfast-chaos", "chaos/shim.so").read_bytes()
    shim = Shim(tmp_path / "server", library)
    server = start_server("--threads", 2, env=shim.environment())
    # A few, since a clean key may share its hash with a written one.
    writer, *readers = neighbours(server, [2] * 4)
    writes = [["SET", key, 1] for key in keys_on_two_shards("written")]
    reads = [[["GET", key] for key in keys_on_two_shards(f"clean{n}")] for n in range(3)]
    shim.stall_disk(True)
    try:
        send_together(server, [writer, *readers], [writes, *reads])
        assert select.select([reader.socket for reader in readers], [], [], PATIENCE)[0]
        assert not select.select([writer.socket], [], [], 0)[0]
    finally:
        shim.stall_disk(False)
    assert [writer.read() for _ in writes] == [OK] * PIPELINE
    for reader in readers:
        assert [reader.read() for _ in writes] == [None] * PIPELINE


def test_a_time_to_live_does_not_start_before_a_neighbours_slow_command(start_server):
    server = start_server("--threads", 2)
    clients = neighbours(server, [2, 2])
    long = key_on(0, 2, "long")
    clients[0].must("SET", long, "x" * 11_000)
    keys = [key_on(0, 2, name) for name in ("first", "second")]
    reads = [["GET", key] for key in keys_on_two_shards("read")]
    pipelines = [[["SET", key, 1, "EX", 1000], ["LCS", long, long], *reads] for key in keys]
    send_together(server, clients, pipelines)
    assert [client.read() for client in clients] == [OK, OK]
    first, second = (server.client()("PEXPIRETIME", key) for key in keys)
    assert first != second


class Jam:
    """A node of a cluster, where a script holds only its key's shard, with one stuck on shard 2."""

    def __init__(self, make_server):
        cluster = Cluster(lambda: make_server("--threads", 3, "--busy-reply-threshold", 600_000))
        (self.server,) = cluster.found([cluster.start_group()]).nodes
        self.keys = [key_on(shard, 3, "key") for shard in range(3)]
        self.neighbours = neighbours(self.server, [2, 2])
        self.stranger, self._scripted = (client_of(self.server, thread) for thread in (1, 2))
        self.slow_batch = slow_batch(self.stranger, self.keys[0])
        self._scripted.send("EVAL", "while true do end", 1, self.keys[2])
        # Here and below, a pause that proves too short only makes the test easier to pass.
        time.sleep(0.1)

    def reads(self, *shards):
        return [["EXISTS", self.keys[shard]] for shard in shards] * PIPELINE

    def end(self):
        wait_until(lambda: self.stranger("SCRIPT", "KILL") == OK, "the script to be killed")
        assert is_error(self._scripted.read())


def test_a_client_does_not_wait_for_a_shard_that_only_its_neighbour_needs(make_server):
    jam = Jam(make_server)
    free, stuck = jam.neighbours
    send_together(jam.server, [free, stuck], [jam.reads(0, 1), jam.reads(0, 2)])
    assert [free.read() for _ in range(2 * PIPELINE)] == [1, 0] * PIPELINE
    jam.end()
    assert [stuck.read() for _ in range(2 * PIPELINE)] == [1, 0] * PIPELINE


def test_a_shard_does_not_wait_for_a_thread_that_runs_a_slow_command(make_server):
    jam = Jam(make_server)
    reader, slow = jam.neighbours
    send_together(jam.server, [reader], [jam.reads(0, 2)])
    time.sleep(0.1)
    slow.send_raw(jam.slow_batch)
    time.sleep(0.1)
    jam.end()
    assert jam.stranger("EXISTS", jam.keys[2]) == 0
    assert not select.select([slow.socket], [], [], 0)[0]
    jam.server.kill()


def test_a_ping_that_renews_a_lock_waits_for_its_own_threads_shard(start_server):
    server = start_server("--threads", 2)
    holder, runner = client_of(server, 1), client_of(server, 0)
    holder.must("LOCK.ACQUIRE", "job", "me", 600_000, "KEEPALIVE")
    runner.send("EVAL", "while true do end", 1, key_on(1, 2, "k"))
    prober = server.client()
    wait_until(lambda: not answers_soon(holder, "PING"))
    prober.must("SCRIPT", "KILL")
    assert holder.read() == Status("PONG")


def answers_soon(client, *command):
    client.send(*command)
    return select.select([client.socket], [], [], 0.3)[0] and client.read()
