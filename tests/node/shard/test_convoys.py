"""Pipelines of several clients that are scattered together do not affect each other."""

import select
import struct
import zipfile

import pytest

from harness import BUILD_DIR, OK, encode, slot_of
from harness.waiting import PATIENCE

# Too many words to take idle shards on the spot. Of 2 shards, each gets enough to run them on the
# connection's thread, and of 64 it does not.
PIPELINE = 70
SHARDS = [2, 64]


def keys_on_two_shards(name):
    by_parity = {slot_of(f"{name}:{n}") % 2: f"{name}:{n}" for n in range(50)}
    return [by_parity[0], by_parity[1]] * (PIPELINE // 2)


def neighbours(server, threads, protocols):
    """Clients of one thread, since connections are dealt to the threads in turn."""
    clients = []
    for protocol in protocols:
        clients.append(server.client(protocol))
        clients[-1].must("PING")
        for _ in range(threads - 1):
            server.client().must("PING")
    return clients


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
    clients = neighbours(server, threads, [2, 3, 2, 3])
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
    before, greedy, after = neighbours(server, threads, [2, 2, 2])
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
    shim = zipfile.ZipFile(BUILD_DIR / "holdfast-chaos").extract("chaos/shim.so", tmp_path)
    controls = tmp_path / "controls"
    controls.write_bytes(bytes(16))

    def stall_disk(stalled):
        with controls.open("r+b") as file:
            file.write(struct.pack("qq", 0, stalled))

    server = start_server(
        *("--threads", 2),
        env={
            "LD_PRELOAD": shim,
            "HOLDFAST_CHAOS_CONTROLS": str(controls),
            "ASAN_OPTIONS": "verify_asan_link_order=0",
        },
    )
    # A few, since a clean key may share its hash with a written one.
    writer, *readers = neighbours(server, 2, [2] * 4)
    writes = [["SET", key, 1] for key in keys_on_two_shards("written")]
    reads = [[["GET", key] for key in keys_on_two_shards(f"clean{n}")] for n in range(3)]
    stall_disk(True)
    try:
        send_together(server, [writer, *readers], [writes, *reads])
        assert select.select([reader.socket for reader in readers], [], [], PATIENCE)[0]
        assert not select.select([writer.socket], [], [], 0)[0]
    finally:
        stall_disk(False)
    assert [writer.read() for _ in writes] == [OK] * PIPELINE
    for reader in readers:
        assert [reader.read() for _ in writes] == [None] * PIPELINE
