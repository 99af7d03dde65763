"""Which node of a cluster serves a request, and what the others answer."""

import contextlib

from harness import OK, QUEUED, Error, Status, is_error, slot_of, wait_until
from harness.cluster import ask, id_of, map_of
from harness.moves import Move

# Of two even shares, the first has the slots of LOW and ALSO_LOW, and the second that of HIGH.
LOW, ALSO_LOW, HIGH = "b", "c", "a"
CROSSSLOT = Error("CROSSSLOT Keys in request don't hash to the same slot")


def moved(key, node):
    return Error(f"MOVED {slot_of(key)} {node.address}")


def test_each_request_of_a_pipeline_is_served_or_redirected_by_itself(start_cluster):
    cluster = start_cluster("--threads", 4)
    low, high = cluster.nodes
    keys = [f"key{n}" for n in range(300)]
    here = [slot_of(key) < 8192 for key in keys]
    client = low.client()
    commands = [c for key in keys for c in (["SET", key, key], ["MSET", LOW, 1, key, 2])]
    replies = client.pipeline(commands)
    assert replies[::2] == [OK if slot_of(key) < 8192 else moved(key, high) for key in keys]
    assert set(replies[1::2]) == {CROSSSLOT}
    assert client("DBSIZE") == sum(here)
    assert client("GET", LOW) is None
    assert client.pipeline([["MSET", "{b}1", 1, "{b}2", 2], ["MGET", "{a}1", "{a}2"]]) == [
        OK,
        moved(HIGH, high),
    ]
    assert client("BLPOP", HIGH, 0) == client("WATCH", HIGH) == moved(HIGH, high)
    assert client("LOCK.INFO", HIGH) == moved(HIGH, high)


def test_a_transaction_has_one_slot(start_cluster):
    low, high = start_cluster().nodes
    client = low.client()

    def transaction(*keys):
        return client.pipeline([["MULTI"], *(["INCR", key] for key in keys), ["EXEC"]])[1:]

    assert transaction(LOW, ALSO_LOW) == [QUEUED, QUEUED, CROSSSLOT]
    queued, redirected, result = transaction(LOW, HIGH)
    assert (queued, redirected) == (QUEUED, moved(HIGH, high))
    assert is_error(result, "EXECABORT")
    assert transaction(LOW, "{b}2") == [QUEUED, QUEUED, [1, 1]]


def test_replicas_redirect_and_follow_a_failover(start_cluster):
    cluster = start_cluster(size=3)
    group, other = cluster.groups
    primary, replica = group.primary(), group.replicas()[0]
    assert ask(primary, "SET", LOW, 1) == OK
    client = replica.client()
    wait_until(lambda: client("GET", LOW) == moved(LOW, primary), "the replica to redirect")
    assert client("READONLY") == OK
    wait_until(lambda: client("GET", LOW) == b"1", "the write to arrive")
    assert client("SET", LOW, 2) == client("BLPOP", LOW, 0) == moved(LOW, primary)
    assert client("GET", HIGH) == moved(HIGH, other.primary())
    assert client.pipeline([["MULTI"], ["GET", LOW], ["EXEC"]])[-1] == [b"1"]
    assert is_error(client("FLUSHALL"), "READONLY")
    assert client.pipeline([["READWRITE"], ["GET", LOW]]) == [OK, moved(LOW, primary)]
    assert client.pipeline([["READONLY"], ["RESET"], ["GET", LOW]]) == [
        OK,
        Status("RESET"),
        moved(LOW, primary),
    ]

    assert is_error(ask(primary, "CLUSTER", "FAILOVER"), "ERR")
    assert client("CLUSTER", "FAILOVER") == OK
    wait_until(lambda: group.primary() is replica, "the replica to lead")
    cluster.settle()
    for node in cluster.nodes:
        if node is not replica:
            wait_until(lambda n=node: ask(n, "GET", LOW) == moved(LOW, replica), "a redirect")

    replica.kill()
    cluster.settle()
    assert ask(other.replicas()[0], "GET", LOW) == moved(LOW, group.primary())
    assert cluster.client()("GET", LOW) == b"1"

    # Without its majority the group takes its own slots down, and no others.
    group.primary().kill()
    (survivor,) = [node for node in group.nodes if node.process]
    wait_until(lambda: is_error(ask(survivor, "GET", LOW), "CLUSTERDOWN"), "the slot to be down")
    assert ask(survivor, "SET", HIGH, 1) == moved(HIGH, other.primary())
    assert ask(other.primary(), "SET", HIGH, 1) == OK

    def info():
        return ask(other.replicas()[0], "CLUSTER", "INFO").decode()

    wait_until(lambda: "cluster_slots_fail:8192" in info(), "the others to notice")
    assert "cluster_state:ok" in info()
    replica.start()
    wait_until(lambda: "cluster_slots_fail:0" in info(), "the group to be back")


def test_nobody_hears_of_a_give_up_that_has_not_committed(start_cluster):
    cluster = start_cluster("--appendfsync", "no", groups=1, size=3)
    (source,) = cluster.groups
    primary, replicas = source.primary(), source.replicas()
    cluster.size = 1
    target = cluster.start_group()
    assert ask(target.primary(), "HOLDFAST", "CLUSTER-JOIN", primary.address) == OK
    slot, target_id, claims = slot_of(LOW), id_of(target), map_of(primary)["claims"]
    Move(source, target, LOW).reach("sealed")
    client, operator = primary.client(), primary.client()
    for replica in replicas:
        replica.pause()
    operator.send("CLUSTER", "MOVESLOTS", target_id, slot, slot)
    # Until the primary steps down.
    with contextlib.suppress(ConnectionError):
        while not is_error(reply := client("GET", LOW), "CLUSTERDOWN"):
            assert not is_error(reply, "MOVED")
    assert map_of(primary)["claims"] == map_of(target.primary())["claims"] == claims
    for replica in replicas:
        replica.resume()
