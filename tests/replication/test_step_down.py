"""A deposed primary undoes the writes that never committed, and keeps the rest of its memory.

HOLDFAST_REPAIR_SEEDS=1-50 runs more random histories. HOLDFAST_STEP_DOWN_KEYS=10000000 measures at
full size; add -s to see the figures.
"""

import contextlib
import os
import random
import re
import threading
import time
from pathlib import Path

import pytest

from differential.family import family_names, load_family
from differential.keyspace import DATABASES, keyspace_differences, read_keyspace
from differential.workload import Workload
from harness import OK, Group, Server, encode, is_error, wait_until
from harness.cluster import id_of, map_of, slot_of
from harness.group import role_of, try_ask
from harness.moves import Move

FIRST_SEED, _, LAST_SEED = os.environ.get("HOLDFAST_REPAIR_SEEDS", "1-2").partition("-")
KEYS = int(os.environ.get("HOLDFAST_STEP_DOWN_KEYS", "1500000"))
RELEASED = os.environ.get("HOLDFAST_RELEASED")
HOUR = 3_600_000
BRIEF_KEYS = [f"brief:{number}" for number in range(9)]
REPAIRED, RELOADED = "without a reload", "Reloading to undo"
# Time enough for a primary to run a long tail after it has lost the others.
PATIENT = "--failover-timeout", 1200


@pytest.fixture
def group(start_group):
    return start_group(*PATIENT)


def serves(node):
    return isinstance(try_ask(node, "EXISTS", "k"), int)


def execute_unanswered(node, commands):
    """Returns once the node has run them all, or has stopped leading."""
    writer, watcher = node.client(), node.client()
    with contextlib.suppress(OSError):
        writer.send_raw(b"".join(encode(*c) for c in [*commands, ["CLIENT", "SETNAME", "ran"]]))
        wait_until(lambda: b"name=ran" in watcher("CLIENT", "LIST"))


def depose(group, tail, lost=True, then=lambda: None):
    """Leaves the primary paused with `tail` uncommitted, and returns it and its successor.

    Members that were only paused find the tail in their sockets, and may commit it. `then` comes
    before the pause.
    """
    old, others = group.primary(), group.replicas()
    wait_until(lambda: old.client()("WAIT", len(others), 1000) == len(others))
    for node in others:
        node.kill() if lost else node.pause()
    execute_unanswered(old, tail)
    then()
    old.pause()
    for node in others:
        node.start(wait=False) if lost else node.resume()
    return old, group.primary(among=others)


def everything(node):
    """The keys, and what the hidden databases hold as far as commands show it."""
    contents = read_keyspace(node)
    with node.client(protocol=3) as client:
        locks = repr(client.must("LOCK.LIST", "COUNT", 1000))
        hidden = {
            "locks": re.sub(r"b'ttl'\W+\d+", "", locks),
            "functions": sorted(map(repr, client.must("FUNCTION", "LIST", "WITHCODE"))),
            "users": client.must("ACL", "LIST"),
        }
    return contents | {(-1, name.encode(), ""): (value, None) for name, value in hidden.items()}


def assert_same(group, node):
    def settled():
        with contextlib.suppress(OSError), group.primary().client() as client:
            for database in range(DATABASES):  # Deletes what has expired.
                client.pipeline([["SELECT", database], ["EXISTS", *BRIEF_KEYS]])
            wanted = len(group.nodes) - 1
            return client("WAIT", wanted, 1000) == wanted and all(map(serves, group.nodes))

    wait_until(settled, "every member to serve")
    primary = group.primary()
    witness = primary if node is not primary else group.replicas()[0]
    assert list(keyspace_differences(everything(witness), everything(node), exactly=True)) == []


def library(name, answer):
    return f"#!lua name={name}\nredis.register_function('{name}', function() return {answer} end)"


def test_lost_writes_of_every_kind_are_undone_without_a_reload(group):
    client = group.primary().client()
    fields = [word for number in range(20_000) for word in (f"field:{number}", number)]
    for command in (
        ["MSET", "changed", "old", "deleted", "old", "untouched", "old"],
        ["HSET", "big", *fields],
        ["SET", "long", "x" * 3_000_000],
        ["COPY", "big", "renamed"],
        ["LOCK.ACQUIRE", "released", "a", HOUR],
        ["FUNCTION", "LOAD", library("kept", 1)],
    ):
        client.must(*command)
    _, _, token = client.must("CACHE.GET", "absent")
    client.must("CACHE.ABSENT", "absent", token, "PX", HOUR)
    tail = [
        ["SET", "changed", "lost"],
        ["DEL", "deleted"],
        ["SET", "created", "lost"],
        ["SET", "absent", "lost"],
        ["HSET", "big", "field:1", "lost"],
        ["SETRANGE", "long", 5, "lost"],
        ["RENAME", "renamed", "elsewhere"],
        ["LOCK.RELEASE", "released", "a"],
        ["LOCK.ACQUIRE", "taken", "b", HOUR],
        ["FUNCTION", "LOAD", "REPLACE", library("kept", 2)],
    ]
    old, new = depose(group, tail)
    # The log goes on from values that the deposed primary does not have.
    for command in (["APPEND", "changed", "+"], ["COPY", "big", "copy"], ["SWAPDB", 0, 1]):
        new.client().must(*command)
    old.resume()
    assert_same(group, old)
    assert REPAIRED in old.log() and RELOADED not in old.log()

    group.primary().client().must("FAILOVER", "TO", "127.0.0.1", old.port)
    wait_until(lambda: group.primary() is old)
    client = old.client()
    client.must("SELECT", 1)
    assert client("MGET", "changed", "deleted", "created") == [b"old+", b"old", None]
    assert client("HGET", "copy", "field:1") == b"1"
    assert "absent" in repr(client("CACHE.GET", "absent")[0])
    assert client("FCALL", "kept", 0) == 1
    assert client("LOCK.ACQUIRE", "released", "c", HOUR) is None
    assert client("LOCK.ACQUIRE", "taken", "c", HOUR) is not None


def test_it_has_the_groups_users_after_a_change_that_did_not_commit(group):
    old = group.primary()
    old.client().must("ACL", "SETUSER", "kept", "on", "nopass")
    others = group.replicas()
    for node in others:
        node.kill()
    old.client().send("ACL", "SETUSER", "lost", "on", "nopass")
    wait_until(lambda: role_of(old) != b"master")
    old.pause()
    for node in others:
        node.start(wait=False)
    group.primary(among=others).client().must("ACL", "SETUSER", "later", "on", "nopass")
    old.resume()
    wait_until(lambda: serves(old))
    users = old.client(), group.primary().client()
    wait_until(lambda: users[0]("ACL", "LIST") == users[1]("ACL", "LIST"))
    # It may have passed its own change on to its successor.
    assert {b"kept", b"later"} <= set(old.client()("ACL", "USERS"))
    assert RELOADED not in old.log()


def test_keys_that_were_evicted_in_the_tail_come_back(start_group):
    group = start_group(*PATIENT, "--maxmemory", "8mb", "--maxmemory-policy", "allkeys-random")
    client = group.primary().client()
    client.pipeline([["SET", number, "v" * 1000] for number in range(4000)])
    old, _ = depose(group, [["SET", f"lost:{n}", "v" * 100_000] for n in range(60)])
    old.resume()
    wait_until(lambda: serves(old))
    assert old.client()("EXISTS", *range(4000)) == old.client()("DBSIZE") == 4000
    assert int(old.client().info("stats")["evicted_keys"]) > 0
    assert RELOADED not in old.log()


def test_more_keys_than_one_request_takes(start_group):
    # Under a sanitizer, so long a tail can take more time than PATIENT leaves a lone primary.
    group = start_group("--failover-timeout", 3000)
    values = [word for number in range(40_000) for word in (number, "old" * 200)]
    group.primary().client().must("MSET", *values)
    old, _ = depose(group, [["DEL", *range(40_000)]])
    old.resume()
    wait_until(lambda: serves(old))
    assert "waits to learn" in old.log(), "it stepped down before it ran the tail"
    assert old.client()("MGET", *range(40_000)) == [b"old" * 200] * 40_000
    assert REPAIRED in old.log() and RELOADED not in old.log()


def test_a_successors_snapshot_leaves_the_log_that_its_predecessor_needs(group):
    group.primary().client().must("SET", "k", "old")
    for node in group.nodes:
        wait_until(lambda n=node: try_ask(n, "GET", "k") == b"old" and try_ask(n, "SAVE") == OK)
    old, new = depose(group, [["SET", "k", "lost"]])
    new.client().must("APPEND", "k", "+")
    new.client().must("SAVE")
    old.resume()
    wait_until(lambda: try_ask(old, "GET", "k") == b"old+")
    assert REPAIRED in old.log() and "Receiving a snapshot" not in old.log()


@pytest.mark.parametrize("side", ["source", "target"])
def test_in_a_cluster_it_undoes_its_part_of_a_move(start_cluster, side):
    """The source loses a give-up of frozen slots, and the target writes to hidden ones."""
    cluster = start_cluster(*PATIENT, size=3)
    source = cluster.owner("t")
    (target,) = [group for group in cluster.groups if group is not source]
    group = source if side == "source" else target
    client, slot = cluster.client(), slot_of("t")
    moving, staying = [f"{{t}}{n}" for n in range(100)], cluster.key_in(group)
    assert client("MSET", *(word for key in moving for word in (key, "old"))) == OK
    assert client("SET", staying, "old") == OK
    phase = "sealed" if side == "source" else "catching-up"
    move = Move(source, target, "t").reach(phase)
    old, there, target_id = group.primary(), source.primary().client(), id_of(target)

    def go_on():
        if side == "source":
            there.send("CLUSTER", "MOVESLOTS", target_id, slot, slot)
        else:
            there.must("SET", moving[0], "old")
        wait_until(lambda: "waits to learn" in old.log())

    tail = [["DEL", staying], ["SET", f"{{{staying}}}:new", "lost"]]
    _, new = depose(group, tail, then=go_on)
    old.resume()
    if side == "target" and move.row()["phase"] == phase:
        move.start()
    assert move.end()["phase"] == "aborted"
    kept = len(moving) if side == "source" else 0
    wait_until(lambda: try_ask(old, "DBSIZE") == kept + 1)
    assert REPAIRED in old.log() and RELOADED not in old.log()
    assert map_of(old)["owned"] == map_of(new)["owned"]
    assert old.client()("CLUSTER", "COUNTKEYSINSLOT", slot) == kept
    assert old.client()("CLUSTER", "GETKEYSINSLOT", slot_of(staying), 9) == [staying.encode()]

    wait_until(lambda: try_ask(old, "CLUSTER", "FAILOVER") in (OK, None))
    wait_until(lambda: group.primary() is old)
    cluster.settle()
    assert client("APPEND", moving[0], "+") == 4
    wait_until(lambda: isinstance(move.send(), int) and move.end()["phase"] == "done")
    assert client("MGET", *moving) == [b"old+"] + [b"old"] * 99
    wait_until(lambda: try_ask(old, "DBSIZE") == len(moving) - kept + 1)


def test_a_lost_flush_takes_a_reload(group):
    group.primary().client().must("SET", "k", "v")
    old, _ = depose(group, [["FLUSHALL"]])
    old.resume()
    assert_same(group, old)
    assert old.client()("GET", "k") == b"v"
    assert RELOADED in old.log()


def test_cut_off_it_shows_nothing_and_elected_again_it_keeps_its_tail(group):
    old, others = group.primary(), group.replicas()
    for node in others:
        node.kill()
    execute_unanswered(old, [["FLUSHALL"], ["SET", "k", "in doubt"]])
    wait_until(lambda: "waits to learn" in old.log())
    client = old.client()
    wait_until(lambda: is_error(client("GET", "k"), "MASTERDOWN"))
    assert client("PING").text == "PONG"
    assert client.info("persistence")["loading"] == "0"
    assert client.info("keyspace") == {}

    others[0].start()
    wait_until(lambda: serves(old))
    assert old.client()("GET", "k") == b"in doubt"
    assert RELOADED not in old.log()


def test_cut_off_it_reloads_if_it_is_to_serve_stale_reads(start_group):
    group = start_group(*PATIENT, "--replica-serve-stale-data", "yes")
    old = group.primary()
    old.client().must("SET", "k", "committed")
    for node in group.replicas():
        node.kill()
    execute_unanswered(old, [["SET", "k", "in doubt"]])
    wait_until(lambda: "waits to learn" in old.log())
    wait_until(lambda: serves(old))
    assert old.client()("GET", "k") == b"committed"


@contextlib.contextmanager
def flooding(node):
    """Sends increments without waiting for replies, until the node closes the connection."""
    client, done = node.client(), threading.Event()

    def flood():
        with contextlib.suppress(OSError):
            while not done.wait(0.0005):
                client.send_raw(encode("INCR", "flood") * 20)

    thread = threading.Thread(target=flood)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_elected_again_after_writes_that_never_reached_its_log(group):
    old, others = group.primary(), group.replicas()
    for node in others:
        node.kill()
    with flooding(old):
        wait_until(lambda: "waits to learn" in old.log())
    others[0].start()
    wait_until(lambda: serves(old) and serves(others[0]))
    others[1].start()
    assert_same(group, old)
    assert RELOADED not in old.log()


@pytest.mark.skipif(not RELEASED, reason="HOLDFAST_RELEASED names no earlier build")
def test_a_successor_of_the_earlier_release_means_a_reload(make_server):
    class Released(Server):
        def program(self):
            return Path(RELEASED) / "holdfast-server"

    old = make_server("--replica-priority", 1)
    group = Group([old, make_server(kind=Released), make_server(kind=Released)]).start()
    if group.primary() is not old:
        group.primary().client().must("FAILOVER", "TO", "127.0.0.1", old.port)
        wait_until(lambda: group.primary() is old)
    old.client().must("SET", "k", "v")
    depose(group, [["SET", "k", "lost"]])
    old.resume()
    wait_until(lambda: serves(old))
    assert old.client()("GET", "k") == b"v"
    assert "earlier release" in old.log()


def random_commands(draw, count, without=()):
    """Commands of every family, and ones that move big values about and take locks."""
    generators = [
        generator
        for name in family_names()
        if name not in ("transactions", "scripts")
        for generator in load_family(name).generators
        if generator.name not in without
    ]
    workload = Workload(draw.getrandbits(32), generators, settle=False, mangle=False)
    steps = [step.command for batch in workload.batches(count) for step in batch.steps]
    commands = [
        c for c in steps if not c[0].startswith((b"BL", b"BR", b"BZ")) and b"BLOCK" not in c
    ]

    def big():
        return f"big:{draw.randrange(6)}"

    for _ in range(count // 10):
        lock = f"lock:{draw.randrange(4)}", draw.choice("ab")
        extra = [
            ["RPUSH", big(), *(draw.randbytes(300) for _ in range(draw.choice([1, 100])))],
            ["RENAME", big(), big()],
            ["COPY", big(), big(), "REPLACE", "DB", draw.randrange(2)],
            ["LTRIM", big(), 1, 300],
            ["LOCK.ACQUIRE", *lock, HOUR],
            ["LOCK.RELEASE", *lock],
            ["SET", draw.choice(BRIEF_KEYS), "v", "PX", 1],
        ]
        commands.insert(draw.randrange(len(commands)), draw.choice(extra))
    return commands


@pytest.mark.parametrize("seed", range(int(FIRST_SEED), int(LAST_SEED or FIRST_SEED) + 1))
def test_after_random_histories_it_has_the_primarys_keyspace(make_server, seed):
    draw = random.Random(seed)
    group = Group([make_server("--threads", threads, *PATIENT) for threads in (1, 2, 3)]).start()
    flushes = ("FLUSHDB", "FLUSHALL")
    for _ in range(3):
        group.primary().client().pipeline(random_commands(draw, 400, flushes))
        tail = random_commands(draw, 300, (*flushes, "SWAPDB"))
        old, new = depose(group, tail, lost=draw.random() < 0.7)
        client = new.client()
        client.pipeline(random_commands(draw, 200))
        meanwhile = random_commands(draw, 400)
        old.resume()
        upset = draw.choice(["none", "snapshot", "failover", "kill"])
        if upset == "snapshot":
            old.client().send("BGSAVE")
        for at in range(0, draw.randrange(len(meanwhile)) if upset != "none" else 400, 20):
            client.pipeline(meanwhile[at : at + 20])
        if upset == "failover":
            client("FAILOVER")
            wait_until(lambda n=new: group.primary() is not n)
        elif upset == "kill":
            new.restart()
        assert_same(group, old)
        if upset == "snapshot":
            old.client()("SAVE")
            old.restart()
            assert_same(group, old)
    logs = "".join(node.log() for node in group.nodes)
    assert REPAIRED in logs and RELOADED not in logs


FILL = """
for i = tonumber(ARGV[1]), ARGV[1] + ARGV[2] - 1 do
  redis.call('SET', 'key:' .. i, ARGV[3])
end"""


@contextlib.contextmanager
def overwriting(node):
    """Keeps pipelines of writes going, until the node closes the connection."""
    client, done = node.client(), threading.Event()

    def overwrite():
        with contextlib.suppress(OSError):
            while not done.is_set():
                keys = random.sample(range(KEYS), 500)
                client.pipeline([["SET", f"key:{number}", "w" * 64] for number in keys])

    thread = threading.Thread(target=overwrite)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_no_way_back_holds_the_data_twice(make_server):
    limit = KEYS * 100
    flags = "--threads", 2, "--maxmemory", limit, "--maxmemory-policy", "allkeys-lru"
    group = Group([make_server(*flags, *PATIENT) for _ in range(3)]).start()
    client = group.primary().client()
    for first in range(0, KEYS, 10_000):
        client.must("EVAL", FILL, 0, first, 10_000, "v" * 64)

    def megabytes(node, field):
        status = Path(f"/proc/{node.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024 / 1e6

    def come_back(way, node, is_back=serves):
        before = megabytes(node, "VmRSS")
        Path(f"/proc/{node.process.pid}/clear_refs").write_text("5")
        began = time.monotonic()
        node.resume()
        wait_until(lambda: is_back(node) and role_of(node) == b"slave", way, 60 + KEYS / 50_000)
        took, peak = time.monotonic() - began, megabytes(node, "VmHWM")
        print(f"{way}: {took:.2f} s, {before:.0f} MB before, {peak:.0f} MB at the peak")
        if "sanitizer" not in node.client().info("memory")["mem_allocator"]:
            assert peak <= 1.2 * limit / 1e6 + 80

    def assert_whole(node):
        primary = group.primary()
        wait_until(lambda: try_ask(node, "DBSIZE") == try_ask(primary, "DBSIZE") > KEYS * 0.8)

    old, others = group.primary(), group.replicas()
    wait_until(lambda: client("WAIT", 2, 1000) == 2)
    with overwriting(old):
        time.sleep(0.2)
        old.pause()
        paused_at = time.monotonic()
        with overwriting(group.primary(among=others)):
            time.sleep(max(0.2, paused_at + 2 - time.monotonic()))
            come_back("stopped for 2 s under writes", old)
    assert_whole(old)
    assert RELOADED not in old.log() and "Receiving a snapshot" not in old.log()

    tail = [["SET", f"key:{number}", "lost"] for number in range(5000)]
    old, _ = depose(group, tail)
    wait_until(lambda: all(serves(node) for node in group.nodes if node is not old))
    come_back("repair", old)
    assert_whole(old)
    assert REPAIRED in old.log() and RELOADED not in old.log()

    old, new = depose(group, [["SWAPDB", 0, 1]])
    wait_until(lambda: all(serves(node) for node in group.nodes if node is not old))
    come_back("reload", old)
    assert_whole(old)
    assert RELOADED in old.log()

    # More log than is kept for a member that is away.
    old.pause()
    paused_at = time.monotonic()
    client = new.client()
    for _ in range(100):
        client.must("SET", "filler", "x" * 1_000_000)
    client.must("SET", "filler", "last")
    time.sleep(max(0, paused_at + 5.5 - time.monotonic()))
    assert client("SAVE") == OK
    come_back("full sync", old, lambda node: try_ask(node, "GET", "filler") == b"last")
    assert_whole(old)
    assert "Receiving a snapshot" in old.log()
