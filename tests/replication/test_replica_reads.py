"""A read on a replica waits for the writes of its keys that the replica has received.

Add -s to see how many reads were stale without WAIT.
"""

import select
import threading

import pytest

from harness import is_error, wait_until

ROUNDS = 2000


def serving(node):
    client = node.client()
    wait_until(lambda: not is_error(client("EXISTS", "k")), "the replica to serve")
    return client


def stale_reads(writer, readers, wait):
    stale = 0
    for number in range(ROUNDS):
        writer.must("SET", "k", number)
        if wait:
            assert writer("WAIT", len(readers), 0) == len(readers)
        stale += readers[number % len(readers)].must("GET", "k") != b"%d" % number
    return stale


@pytest.mark.parametrize("appendfsync", ["always", "everysec"])
def test_no_read_is_stale_after_wait(start_group, start_server, appendfsync):
    group = start_group("--appendfsync", appendfsync)
    writer = group.primary().client()
    readers = [serving(node) for node in group.replicas()]
    print(f"stale without WAIT: {stale_reads(writer, readers, wait=False)} of {ROUNDS}")
    readers.append(serving(start_server("--replicaof", f"127.0.0.1 {group.primary().port}")))
    assert stale_reads(writer, readers, wait=True) == 0


def test_the_only_replica_is_never_stale_since_every_commit_needs_it(start_group):
    group = start_group(size=2)
    assert stale_reads(group.primary().client(), [serving(group.replicas()[0])], wait=False) == 0


def test_every_way_to_read_is_fresh(start_group):
    group = start_group(size=2)
    writer, reader = group.primary().client(), serving(group.replicas()[0])
    for number in range(1, 60):
        value = b"%d" % number
        writer.must("MSET", "a", value, f"new:{number}", "")
        assert reader("MGET", "other", "a") == [None, value]
        writer.must("SET", "a", -number)
        assert reader.pipeline([["MULTI"], ["GET", "a"], ["EXEC"]])[-1] == [b"-" + value]
        writer.must("SET", "a", value)
        assert reader("EVAL_RO", "return redis.call('GET', 'a')", 0) == value
        writer.must("DEL", "a")
        assert reader("DBSIZE") == number
        # In several entries, and at times too many to look into.
        writer.must("SET", "long", value.ljust(9_000_000 if number % 20 == 0 else 1_100_000))
        assert reader("GETRANGE", "long", 0, len(value) - 1) == value
        writer.must("RENAME", "long", "moved")
        assert reader("GETRANGE", "moved", 0, len(value) - 1) == value
        writer.must("SWAPDB", 0, 1)
        assert reader("EXISTS", "moved") == 0
        writer.must("SWAPDB", 0, 1)
        writer.must("DEL", "moved")


def test_a_key_that_changes_all_the_time_can_be_read(group):
    writer, done = group.primary().client(), threading.Event()

    def write():
        while not done.is_set():
            for _ in range(50):
                writer.send("INCR", "k")
            for _ in range(50):
                writer.read()

    reader = serving(group.replicas()[0])
    writer.must("SET", "k", 0)
    wait_until(lambda: reader("GET", "k") == b"0")
    thread = threading.Thread(target=write)
    thread.start()
    try:
        seen = [int(value) for _ in range(20) for value in reader.pipeline([["GET", "k"]] * 1000)]
    finally:
        done.set()
        thread.join()
    assert seen == sorted(seen)


@pytest.mark.parametrize("serve_stale", ["no", "yes"])
def test_only_reads_of_the_key_wait_and_not_beyond_the_link(start_group, serve_stale):
    group = start_group(
        "--replica-serve-stale-data", serve_stale, "--failover-timeout", 1200, size=4
    )
    primary, (replica, *others) = group.primary(), group.replicas()
    writer, waiter, passer = primary.client(), serving(replica), serving(replica)
    writer.must("MSET", "k", "old", "other", "old")
    assert writer("WAIT", 3, 0) == 3
    assert passer("GET", "k") == b"old"
    for node in others:
        node.kill()

    # Two of four have it, so it never commits.
    writer.send("SET", "k", "new")
    while True:
        waiter.send("GET", "k")
        if not select.select([waiter.socket], [], [], 0.05)[0]:
            break
        assert waiter.read() == b"old"
    assert passer("GET", "other") == b"old"
    assert not select.select([waiter.socket], [], [], 0)[0]
    reply = waiter.read()
    assert reply == b"old" if serve_stale == "yes" else is_error(reply, "MASTERDOWN")
