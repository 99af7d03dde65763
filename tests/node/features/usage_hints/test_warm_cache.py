"""The keys that were in use outlive the others after a failover, a restart or a slot move.

HOLDFAST_HOT_KEYS=50000 runs it at another size, and then each event follows the last read at once.
"""

import itertools
import os
import random
import shutil
import time

import pytest

from harness import OK, wait_until
from harness.access import in_touch
from harness.moves import Move

REAL_SIZE = "HOLDFAST_HOT_KEYS" in os.environ
HOT = int(os.environ.get("HOLDFAST_HOT_KEYS", 2000))
# The cache holds about seven times the hot keys, and then gets four times as many new ones.
LIMIT = HOT * 7 * 140
VALUE = "v" * 90
CHUNK = 500
POLICIES = ["allkeys-lru", "allkeys-lfu", "volatile-lru", "volatile-lfu"]
each_policy = pytest.mark.parametrize("policy", POLICIES)
each_kind = pytest.mark.parametrize("policy", POLICIES if REAL_SIZE else POLICIES[:2])


def flags(policy):
    return "--maxmemory", LIMIT, "--maxmemory-policy", policy, "--appendfsync", "everysec"


def chunks(prefix, count):
    """Each has one of a few hash tags, so that a cluster takes it as one command."""
    for first in range(0, count, CHUNK):
        tag = first // CHUNK % 16
        yield [f"{prefix}:{{{tag}}}:{n}" for n in range(first, min(first + CHUNK, count))]


def write(client, keys):
    client.must("MSETEX", len(keys), *(w for key in keys for w in (key, VALUE)), "EX", 100_000)


def fill(node, share=0.95):
    """The hot keys are the oldest."""
    client = node.client()
    for keys in itertools.chain(chunks("hot", HOT), chunks("cold", 100 * HOT)):
        write(client, keys)
        if int(client.info("memory")["used_memory"]) > share * LIMIT:
            break
    time.sleep(0.3)  # Recency is kept in steps of 128 ms.


def counter(node, name):
    with node.client() as client:
        return int(client.info("stats")[f"usage_hints_{name}"])


def traffic(nodes):
    """With the few bytes of a call that brings nothing rounded away."""
    return [counter(n, name) // 1000 for n in nodes for name in ("saved_bytes", "received_bytes")]


def settle(*nodes):
    def is_steady():
        before = traffic(nodes)
        time.sleep(0.5)
        return traffic(nodes) == before

    if not REAL_SIZE:
        wait_until(is_steady, "the hints to stop")


def read_hot(node):
    client, began = node.client(), time.monotonic()
    for rounds in itertools.count():
        if rounds >= 3 and time.monotonic() - began > (3 if REAL_SIZE else 0):
            return
        for keys in chunks("hot", HOT):
            assert client("TOUCH", *keys) == len(keys)


def hot_share_after_writes(node):
    # A node calls itself the primary a moment before it takes writes.
    wait_until(lambda: node.client()("DEL", "{0}") == 0, "the node to take writes")
    client = node.client()
    for keys in chunks("new", 4 * HOT):
        write(client, keys)
    assert int(client.info("stats")["evicted_keys"]) > 3 * HOT
    share = sum(client("EXISTS", *keys) for keys in chunks("hot", HOT)) / HOT
    print(f" {share:.1%} left")
    return share


def complete(node):
    wait_until(lambda: counter(in_touch(node), "complete"), "a member to have every hint")
    return node


def hand_over(group, successor):
    assert group.primary().client()("FAILOVER", "TO", "127.0.0.1", successor.port) == OK
    return group.primary(among=[successor])


@pytest.fixture
def warm_group(start_group, policy):
    group = start_group(*flags(policy))
    for node, threads in zip(group.replicas(), (1, 3), strict=True):
        complete(node.restart("--threads", threads))
    fill(group.primary())
    return group


@pytest.fixture
def warm_server(start_server, policy):
    server = start_server("--threads", 2, *flags(policy))
    fill(server)
    return server


@each_kind
def test_without_an_event(warm_server):
    read_hot(warm_server)
    assert hot_share_after_writes(warm_server) > 0.95


@each_policy
def test_a_failover(warm_group):
    primary = warm_group.primary()
    read_hot(primary)
    settle(*warm_group.nodes)
    primary.kill()
    assert hot_share_after_writes(warm_group.primary()) > 0.95


@each_kind
def test_a_failover_under_skewed_reads(warm_group):
    primary = warm_group.primary()
    client = primary.client()
    keys = [key for chunk in (*chunks("hot", HOT), *chunks("cold", 4 * HOT)) for key in chunk]
    zipf = list(itertools.accumulate(1 / rank for rank in range(1, len(keys) + 1)))
    reads = random.Random(1).choices(keys, cum_weights=zipf, k=4 * HOT)
    for first in range(0, len(reads), CHUNK):
        client.must("TOUCH", *reads[first : first + CHUNK])
    # The replicas have no way to know of the last moment's reads.
    time.sleep(1 if REAL_SIZE else 0)
    settle(*warm_group.nodes)
    primary.kill()
    successor = warm_group.primary()
    hot_share_after_writes(successor)
    read = set(reads)
    left = successor.client()("EXISTS", *read) / len(read)
    print(f" {left:.1%} of the keys that were read left")
    assert left > 0.95


@each_kind
def test_a_primary_that_stops_right_after_the_reads(warm_group):
    primary = warm_group.primary()
    read_hot(primary)
    primary.stop()
    assert hot_share_after_writes(warm_group.primary()) > 0.95


@each_kind
def test_keys_that_are_read_on_another_replica(warm_group):
    reader, successor = warm_group.replicas()
    wait_until(lambda: reader.client()("DBSIZE") == warm_group.primary().client()("DBSIZE"))
    time.sleep(0.3)
    read_hot(reader)
    settle(*warm_group.nodes)
    assert hot_share_after_writes(hand_over(warm_group, successor)) > 0.95


@each_kind
@pytest.mark.parametrize("wiped", [False, True])
def test_a_member_that_was_away_during_the_reads(warm_group, wiped):
    primary, away = warm_group.primary(), warm_group.replicas()[0]
    away.kill()
    if wiped:
        shutil.rmtree(away.dir)
        primary.client().must("SAVE")
    read_hot(primary)
    complete(away.start())
    wait_until(lambda: primary.client()("FAILOVER", "TO", "127.0.0.1", away.port) == OK)
    assert hot_share_after_writes(warm_group.primary(among=[away])) > 0.95


@each_kind
def test_a_whole_group_that_crashes_and_is_led_by_a_former_replica(warm_group):
    primary, replicas = warm_group.primary(), warm_group.replicas()
    read_hot(primary)
    settle(*warm_group.nodes)
    for node in (primary, *replicas):
        node.kill()
    for node in replicas:
        node.start(wait=False)
    assert hot_share_after_writes(in_touch(warm_group.primary())) > 0.95


@each_kind
def test_a_whole_group_that_crashes_and_is_led_by_a_member_without_a_file(warm_group):
    primary, (behind, other) = warm_group.primary(), warm_group.replicas()
    read_hot(primary)
    settle(*warm_group.nodes)
    behind.kill()
    primary.client().must("SET", "only the primary can be elected", 1)
    primary.client().must("SAVE")
    for node in primary, other:
        node.kill()
    for file in list(primary.dir.glob("holdfast-data/USAGE*")):
        file.unlink()
    for node in primary, behind:
        node.start(wait=False)
    assert hot_share_after_writes(complete(warm_group.primary())) > 0.95


@each_kind
def test_a_clean_restart_right_after_the_reads(warm_server):
    read_hot(warm_server)
    warm_server.stop()
    assert hot_share_after_writes(warm_server.start("--threads", 3)) > 0.95


@each_policy
@pytest.mark.parametrize("snapshot", [False, True])
def test_a_crash(warm_server, snapshot):
    if snapshot:
        warm_server.client().must("SAVE")
    read_hot(warm_server)
    settle(warm_server)
    assert hot_share_after_writes(warm_server.restart("--threads", 3)) > 0.95


@pytest.mark.parametrize("policy", ["allkeys-lru"])
def test_two_crashes_with_a_torn_file_between(warm_server):
    settle(warm_server)
    warm_server.kill()
    with (warm_server.dir / "holdfast-data/USAGE").open("ab") as file:
        file.write(random.Random(1).randbytes(37))
    warm_server.start()
    time.sleep(0.3)
    read_hot(warm_server)
    settle(warm_server)
    assert hot_share_after_writes(warm_server.restart().restart()) > 0.95


@pytest.mark.parametrize("policy", ["allkeys-lru"])
def test_a_ruined_file_loses_the_hints_and_nothing_else(warm_server):
    """It also shows that the other tests can fail."""
    read_hot(warm_server)
    keys = warm_server.client()("DBSIZE")
    warm_server.stop()
    (warm_server.dir / "holdfast-data/USAGE").write_bytes(random.Random(1).randbytes(5000))
    assert warm_server.start().client()("DBSIZE") == keys
    time.sleep(0.3)
    assert hot_share_after_writes(warm_server) < 0.7


@each_kind
def test_a_slot_move_and_then_a_failover_of_its_target(start_cluster, policy):
    cluster = start_cluster(*flags(policy), groups=1, size=1 if REAL_SIZE else 3)
    source, target = cluster.groups[0], cluster.add_group()
    fill(source.primary(), share=0.9)
    read_hot(source.primary())
    Move(source, target, *map(str, range(16))).finish()
    wait_until(lambda: counter(source.primary(), "sent_bytes"))
    settle(*target.nodes)
    if not REAL_SIZE:
        target.primary().kill()
    assert hot_share_after_writes(target.primary()) > 0.95


def test_a_policy_that_is_chosen_later(start_group):
    group = start_group(*flags("noeviction"))
    primary = group.primary()
    fill(primary)
    read_hot(primary)
    primary.client().must("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    assert hot_share_after_writes(hand_over(group, complete(group.replicas()[0]))) > 0.95


@pytest.mark.parametrize("policy", ["noeviction", "allkeys-random", "volatile-ttl"])
def test_other_policies_send_and_save_nothing(start_group, policy):
    group = start_group(*flags(policy))
    fill(group.primary())
    read_hot(group.primary())
    time.sleep(0.5)
    for node in group.nodes:
        assert [counter(node, f"{way}_bytes") for way in ("sent", "received", "saved")] == [0] * 3
        assert not list(node.dir.glob("holdfast-data/USAGE*"))


@pytest.mark.parametrize("policy", ["allkeys-lru"])
def test_an_idle_node_saves_nothing_and_reads_log_nothing(warm_server):
    client, file = warm_server.client(), warm_server.dir / "holdfast-data/USAGE"
    logged = client.info("replication")["master_repl_offset"]
    time.sleep(1)  # Passes are at least this far apart.
    read_hot(warm_server)
    settle(warm_server)
    saved = file.stat().st_mtime_ns
    time.sleep(1.5)
    assert file.stat().st_mtime_ns == saved
    assert client.info("replication")["master_repl_offset"] == logged
    client.must("CONFIG", "SET", "maxmemory-policy", "noeviction")
    wait_until(lambda: not file.exists(), "the file to go")
