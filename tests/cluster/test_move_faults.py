"""Slot moves while primaries die or hang."""

import pytest

from harness import OK, is_error, wait_until
from harness.cluster import ask, id_of, slot_of
from harness.moves import Move, moves_of

PHASES = ["offering", "copying", "catching-up", "frozen", "sealed", "handing-over", "cleaning"]


def sizes(group):
    """DBSIZE, and the keys that KEYS finds, on each node. One that loads gives errors."""
    found = set()
    for node in group.nodes:
        keys = ask(node, "KEYS", "*")
        found |= {ask(node, "DBSIZE"), len(keys) if isinstance(keys, list) else keys}
    return found


def wait_for_sizes(group, size):
    wait_until(lambda: sizes(group) == {size}, f"{size} keys on each node")


def wait_for_no_import(group):
    wait_until(lambda: all(row["direction"] == "out" for row in moves_of(group.primary())))


def holder_and_other(cluster, key):
    holder = cluster.owner(key)
    return holder, next(group for group in cluster.groups if group is not holder)


@pytest.mark.parametrize("victim", ["source", "target"])
@pytest.mark.parametrize("size", [1, 3])
def test_a_move_ends_with_one_owner_whenever_a_primary_is_killed(start_cluster, size, victim):
    cluster = start_cluster(size=size)
    client = cluster.client()
    keys = [f"{{t}}{n}" for n in range(300)]
    assert client("MSET", *(word for key in keys for word in (key, "start"))) == OK
    token = 0
    # A lone node restarts, which is quicker than an election.
    for phase in PHASES if size == 1 else ["catching-up", "sealed", "handing-over"]:
        source, target = holder_and_other(cluster, "t")
        move = Move(source, target, "t").reach(phase if phase in PHASES[:2] else "catching-up")
        # A key that the target may have received is deleted, and must not come back.
        assert client("DEL", keys.pop()) == 1
        assert client("MSET", *(word for key in keys for word in (key, phase))) == OK
        former, token = token, client("LOCK.ACQUIRE", "{t}lock", phase, 10**6)
        assert token > former
        move.reach(phase)
        wait_for_sizes(source if phase in PHASES[-2:] else target, 0)

        killed = getattr(move, victim).primary()
        killed.kill()
        if size > 1:
            getattr(move, victim).primary()
        killed.start(wait=False)
        if victim == "target" and move.row()["phase"] == phase:
            move.start()
        end = move.end()["phase"]

        # Once it has sealed the import, the target's next primary keeps the promise.
        last_to_abort = "sealed" if victim == "source" else "frozen"
        if PHASES.index(phase) > PHASES.index(last_to_abort):
            assert end == "done"
        elif (victim, phase) != ("target", "offering"):
            assert end == "aborted"
        owner, other = (target, source) if end == "done" else (source, target)
        assert cluster.owner("t") is owner
        assert client("MGET", *keys) == [phase.encode()] * len(keys)
        assert client("LOCK.BREAK", "{t}lock") == 1
        killed.wait_ready()
        wait_for_no_import(target)
        wait_for_sizes(owner, len(keys))
        wait_for_sizes(other, 0)


def test_a_sealed_target_holds_clients_instead_of_sending_them_back(start_cluster):
    cluster = start_cluster()
    source, target = holder_and_other(cluster, "t")
    assert ask(source.primary(), "SET", "{t}", 1) == OK
    move = Move(source, target, "t").reach("sealed")
    node, there = source.primary(), target.primary().client()
    node.pause()
    # It cannot know whether the source has given the slot up. Its other slots go on.
    assert there("GET", "{t}").text == f"TRYAGAIN Slot {slot_of('t')} is changing its owner"
    assert is_error(there("FLUSHALL"), "TRYAGAIN")
    assert "TRYAGAIN" in there("EVAL", "return redis.call('FLUSHALL')", 0).text
    assert there("SET", cluster.key_in(target), 1) == OK
    there = target.primary().restart().client()
    assert is_error(there("FLUSHALL"), "TRYAGAIN")
    node.resume()
    move.finish()
    assert there("GET", "{t}") == b"1"


@pytest.mark.parametrize("lost", ["source", "target"])
def test_a_group_that_takes_over_from_its_lost_peer_ends_the_move_and_starts_empty(
    start_cluster, lost
):
    cluster = start_cluster()
    source, target = holder_and_other(cluster, "t")
    assert ask(source.primary(), "SET", "{t}old", 1) == OK
    move = Move(source, target, "t").reach("sealed")
    gone, left = (source, target) if lost == "source" else (target, source)
    gone_id, client = id_of(gone), left.primary().client()
    gone.primary().kill()
    if lost == "target":
        move.start().wait_for("handing-over")
    wait_until(lambda: client("HOLDFAST", "CLUSTER-TAKE-OVER", gone_id, "FORCE") == OK)
    assert cluster.client()("INCR", "{t}old") == 1
    assert client("KEYS", "*") == [b"{t}old"]
    assert client("FLUSHALL") == OK
    assert [row["phase"] for row in moves_of(left.primary())] == ["done"] * (lost == "target")


def test_a_freeze_that_cannot_finish_ends_and_writes_go_on(start_cluster):
    cluster = start_cluster()
    source, target = holder_and_other(cluster, "t")
    move = Move(source, target, "t").reach("frozen")
    node = target.primary()
    node.pause()
    move.start()
    assert ask(source.primary(), "INCR", "{t}") == 1
    assert move.end()["reason"] == "the target did not commit the last writes in time"
    node.resume()
    move.finish()
    assert ask(node, "GET", "{t}") == b"1"


def test_the_backlog_for_a_hung_target_is_bounded(start_cluster):
    cluster = start_cluster()
    source, target = holder_and_other(cluster, "t")
    move = Move(source, target, "t").reach("catching-up")
    node, here = target.primary(), source.primary().client()
    node.pause()
    for _ in range(18):
        assert here("SET", "{t}", "x" * 2**22) == OK
    # On a slow machine the target's silence comes first.
    assert move.end()["reason"] in ("writes outran the move", "the target did not answer")
    node.resume()
    move.finish()
    assert ask(node, "STRLEN", "{t}") == 2**22


def test_a_replica_sends_its_readers_on(start_cluster):
    cluster = start_cluster(size=3)
    source, target = holder_and_other(cluster, "t")
    reader, tracker = (source.replicas()[0].client(protocol=3) for _ in range(2))
    for client in (reader, tracker):
        client.must("READONLY")
    tracker.pipeline([["CLIENT", "TRACKING", "ON"], ["GET", "{t}"]])
    reader.send("XREAD", "BLOCK", 0, "STREAMS", "{t}stream", "$")
    wait_until(lambda: tracker.info("clients")["blocked_clients"] == "1", "the reader to block")
    assert is_error(ask(source.replicas()[0], "CLUSTER", "MOVES"), "READONLY")
    Move(source, target, "t").finish()
    assert reader.read().text == f"MOVED {slot_of('t')} {target.primary().address}"
    assert tracker.read().items == [b"invalidate", None]
