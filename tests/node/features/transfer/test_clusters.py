"""Import, export, backup and restore, where a cluster is one of the two ends."""

import itertools

from differential.peers import (
    AT_ONCE,
    FOLLOWING,
    LIBRARY,
    DebianRedis,
    assert_equal,
    contents,
    refuse_writes,
    saved,
    url,
)
from harness import Cluster, Group, encode, wait_until
from harness.cli import fails, succeeds
from harness.moves import ENDS, Move
from harness.rdb import DEADLINE


def contents_of(cluster):
    merged = {}
    for group in cluster.groups:
        merged |= contents(group.primary(), databases=1)
    return merged


def test_data_goes_through_a_cluster_and_its_backup(
    start_server, make_server, start_cluster, tmp_path
):
    source = start_server(kind=DebianRedis)
    writer = source.client()
    writer.must("FUNCTION", "LOAD", LIBRARY)
    writer.pipeline(["SET", f"string:{n}", n, "PXAT", DEADLINE + n] for n in range(40))
    writer.pipeline(["ZADD", f"zset:{n}", n, "member"] for n in range(40))
    expected = contents(source)
    writer.pipeline([["SELECT", 1], ["SET", "other", "v"]])

    cluster = start_cluster()
    node = cluster.nodes[0]
    assert "a cluster has only 0" in fails("import", saved(source), node=node)
    succeeds("import", saved(source), "--skip-unsupported", node=node)
    assert_equal(contents_of(cluster), expected)
    assert all(n.client()("FCALL", "greet", 0) == b"hello" for n in cluster.nodes)
    assert "keys: 80" in fails("import", saved(source), "--skip-unsupported", node=node)

    back = make_server(kind=DebianRedis)
    succeeds("export", back.dir / "dump.rdb", node=node)
    assert_equal(contents(back.start()), expected)

    path = tmp_path / "backup"
    assert "only the slots 0-8191" in succeeds("backup", path, "--this-node", node=node)
    succeeds("backup", path, node=node)
    single = make_server()
    succeeds("restore", path, "--dir", single.dir)
    assert_equal(contents(single.start()), expected)

    ranges, groups = ["0-4999", "5000-16383"], []
    for slots in ranges:
        member = make_server("--cluster-enabled", "yes")
        succeeds("restore", path, "--dir", member.dir, "--slots", slots)
        groups.append(Group([member]).start())
    assert_equal(contents_of(Cluster(None).found(groups, ranges)), expected)


def test_writes_to_several_slots_are_split_or_named(start_cluster, tmp_path):
    cluster, path = start_cluster(), tmp_path / "log"
    writes = ["SET", "a", 0], ["FLUSHALL"], ["MSET", "b", 1, "c", 2, "d", 3], ["DEL", "b", "d"]
    path.write_bytes(b"".join(encode(*write) for write in [*writes, ["RENAME", "c", "a"]]))
    assert "RENAME on keys of different slots" in fails("import", path, node=cluster.nodes[0])
    succeeds("import", path, "--skip-unsupported", node=cluster.nodes[0])
    client = cluster.client()
    assert [client("GET", key) for key in "abcd"] == [None, None, b"2", None]


def test_a_live_import_follows_slots_that_move(start_server, start_cluster, in_background):
    source = start_server("--repl-diskless-sync-delay", 0, kind=DebianRedis)
    cluster, writer = start_cluster(), source.client()
    running = in_background("import", "--from", f"redis://{source.address}", node=cluster.nodes[0])
    running.wait_for("Following")
    numbers = itertools.count()

    def write():
        writer.pipeline(["RPUSH", f"list:{n}", next(numbers)] for n in range(50))

    first, second = cluster.groups
    for move in Move(first, second, (0, 5000)), Move(second, first, (8192, 12000)):
        move.start("LINGER", "frozen", 200)
        wait_until(lambda move=move: write() or move.row()["phase"] in ENDS)
        move.finish()
        write()
    running.finish()
    assert_equal(contents_of(cluster), contents(source))


def test_a_live_import_fails_if_a_group_joins(start_server, start_cluster, in_background):
    source, cluster = start_server(*AT_ONCE, kind=DebianRedis), start_cluster()
    running = in_background("import", "--from", url(source), node=cluster.nodes[0])
    running.wait_for(FOLLOWING)
    cluster.add_group()
    refuse_writes(source)
    running.process.terminate()
    assert "a group has joined or left" in running.wait_exit(code=1)
