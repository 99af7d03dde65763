"""A node whose log has lost its end: alone, in a group, and as a read replica."""

import json
import os
import re
import resource
import shutil
import time

import pytest

from harness import OK, wait_until
from harness.cli import fails, succeeds
from harness.group import role_of, try_ask
from harness.http import fetch
from replication.test_group import await_value, await_voters, wipe, write
from replication.test_persistence import files_of

KEYS = 2000
# Several times what an election takes.
ELECTIONS_S = 2


def fill(node, first=0):
    with node.client() as client:
        for start in range(first, first + KEYS, 100):
            batch = [["SET", number, "v" * 100] for number in range(start, start + 100)]
            assert client.pipeline(batch) == [OK] * 100


def newest_log(node):
    return max(node.dir.glob("holdfast-data/log/*.log"))


def cut(path):
    os.truncate(path, len(path.read_bytes().rstrip(b"\0")) // 2)


def zero(path):
    path.write_bytes(bytes(path.stat().st_size))


def await_keys(nodes, count=KEYS):
    for node in nodes:
        wait_until(lambda n=node: try_ask(n, "DBSIZE") == count, f"{count} keys on {node.port}")


def assert_no_primary(nodes):
    deadline = time.monotonic() + ELECTIONS_S
    while time.monotonic() < deadline:
        assert b"master" not in map(role_of, nodes)
        time.sleep(0.05)


def accept_loss(server):
    """Expects a refusal that changes nothing, and runs the command that it names."""
    before = files_of(server)
    refusal = server.start_fails()
    assert "is damaged" in refusal
    command = re.search(r"`holdfast (recover [^`]+)`", refusal)[1].split()
    assert "nothing was changed" in fails(*command, typed="no\n")
    assert files_of(server) == before
    assert "are lost" in succeeds(*command, typed="recover\n")
    return server.start().client()


@pytest.mark.parametrize("harm", ["cut", "deleted", "zeroed", "older copy", "no folder"])
def test_a_single_node_with_less_starts_only_once_the_loss_is_accepted(server, harm):
    server.client().must("SET", "saved", 1)
    server.client().must("SAVE")
    fill(server)
    older = newest_log(server).read_bytes()
    fill(server, KEYS)
    server.stop()
    {
        "cut": cut,
        "deleted": os.unlink,
        "zeroed": zero,
        "older copy": lambda path: path.write_bytes(older),
        "no folder": lambda path: shutil.rmtree(path.parent),
    }[harm](newest_log(server))
    client = accept_loss(server)
    left = client("DBSIZE") - 1
    assert client("EXISTS", "saved", *range(left)) == left + 1
    assert KEYS // 2 < left < 2 * KEYS if harm in ("cut", "older copy") else left == 0
    client.must("SET", "later", 1)
    assert server.restart().client()("DBSIZE") == left + 2
    server.stop()
    assert "needs no recovery" in fails("recover", "--dir", server.dir, "--yes")


@pytest.mark.parametrize("appendfsync", ["always", "everysec"])
def test_the_reach_is_recorded_while_the_node_runs(start_server, appendfsync):
    server = start_server("--appendfsync", appendfsync)

    def records():
        return [path.read_bytes() for path in sorted(server.dir.rglob("reach.*"))]

    server.client().must("SET", "k", "v" * 100_000)
    # The second record from now on was begun after the first write was synced.
    for _ in range(2):
        server.client().must("WAITAOF", 1, 0, 0)
        before = records()
        server.client().must("INCR", "n")
        wait_until(lambda b=before: records() != b, "a new record")
    server.kill()
    cut(newest_log(server))
    assert accept_loss(server)("GET", "k") is None


def test_a_node_without_a_log_loses_no_snapshot_with_its_file(start_server):
    server = start_server("--appendonly", "no")
    fill(server)
    server.client().must("SAVE")
    server.stop()
    assert server.start().client()("DBSIZE") == KEYS
    server.stop()
    newest_log(server).unlink()
    assert accept_loss(server)("DBSIZE") == KEYS


def test_recover_takes_only_the_data_of_a_stopped_node(server, tmp_path):
    assert "in use" in fails("recover", "--dir", server.dir, "--yes")
    assert "cannot find" in fails("recover", "--dir", tmp_path, "--yes")
    assert not list(tmp_path.iterdir())


def with_one_stale(group):
    """Stops all, with the writes on two members. Returns those and the third."""
    whole, (other, stale) = group.primary(), group.replicas()
    write(group, "SET", 0, "early")
    await_value(group.nodes, 0, b"early")
    stale.stop()
    fill(whole)
    other.stop()
    whole.stop()
    return whole, other, stale


@pytest.mark.parametrize("harm", [cut, os.unlink])
def test_a_member_with_less_does_not_vote_until_it_has_caught_up(group, harm):
    whole, damaged, stale = with_one_stale(group)
    harm(newest_log(damaged))
    assert "casts no vote" in damaged.start().log()
    stale.start()
    damaged.restart()
    assert_no_primary([damaged, stale])
    assert damaged.client().info("replication")["holdfast_voter"] == "0"
    members = json.loads(fetch(damaged, "/api/status").text)["group"]["members"]
    assert [member["kind"] for member in members if member["self"]] == ["damaged"]
    whole.start()
    await_keys(group.nodes)
    await_voters(group.nodes)
    whole.kill()
    write(group, "SET", "later", 1)
    await_keys([damaged, stale], KEYS + 1)


def test_a_primary_repairs_a_member_whose_lost_entries_it_had_counted(group):
    primary, damaged = group.primary(), group.replicas()[0]
    fill(primary)
    assert primary.client()("WAIT", 2, 0) == 2
    damaged.stop()
    cut(newest_log(damaged))
    await_keys([damaged.start()])
    await_voters([damaged])
    wait_until(lambda: "whole again" in damaged.log())


def test_a_member_keeps_files_that_go_on_after_the_damage(group):
    member = group.replicas()[0]
    fill(group.primary())
    await_keys([member])
    member.stop()
    with newest_log(member).open("r+b") as log:
        log.write(bytes(100))
    before = files_of(member)
    assert "start this one with an empty --dir" in member.start_fails()
    assert files_of(member) == before


@pytest.mark.parametrize("harm", [cut, os.unlink])
def test_a_group_whose_majority_is_damaged_goes_on_from_the_best_log(group, harm):
    fill(group.primary())
    await_keys(group.nodes)
    whole, *damaged = group.nodes
    for node in group.nodes:
        node.stop()
    for node in damaged:
        harm(newest_log(node))
    for node in group.nodes:
        node.start()
    assert_no_primary(group.nodes)
    assert fails("status", node=whole).count("damaged") == 2
    refusal = "has a newer log" if harm is cut else "no data to recover"
    assert refusal in fails("recover", "--yes", node=damaged[0])
    assert "casts no vote" in succeeds("recover", "--yes", node=whole)
    for node in damaged:
        wipe(node)
        node.start()
    await_keys(group.nodes)
    await_voters(group.nodes)


def test_a_node_that_the_group_contradicts_keeps_its_files_and_says_how_to_save_them(
    group, start_server, tmp_path
):
    restored = group.replicas()[0]
    write(group, "SET", 0, "early")
    await_value(group.nodes, 0, b"early")
    restored.stop()
    shutil.copytree(restored.dir, tmp_path / "older")
    whole, (stale,) = group.primary(), group.replicas()
    await_voters([restored.start()])
    stale.stop()
    fill(whole)
    for node in restored, whole:
        node.stop()
    # Nothing in a directory that is older as a whole tells that it is.
    shutil.rmtree(restored.dir)
    shutil.copytree(tmp_path / "older", restored.dir)
    for node in restored, stale:
        node.start()
    write(group, "SET", "later", 1)
    write(group, "SAVE")

    for _ in range(2):
        refusal = whole.start_fails()
        assert "holdfast recover --dir ASIDE" in refusal
        assert "invariant" not in refusal
    aside = whole.dir.rename(tmp_path / "aside")
    succeeds("recover", "--dir", aside, "--yes")
    saved = start_server("--dir", aside)
    assert saved.client()("EXISTS", *range(KEYS)) == KEYS
    succeeds("backup", tmp_path / "backup", node=saved)
    await_value([whole.start()], "later", b"1")


def test_a_read_replica_with_less_copies_the_rest_again(server, start_server):
    replica = start_server("--replicaof", f"127.0.0.1 {server.port}")
    server.client().must("SET", 0, "early")
    await_keys([replica], 1)
    fill(server)
    await_keys([replica])
    replica.stop()
    cut(newest_log(replica))
    assert "is damaged" in replica.start_fails("--replicaof", "no one")
    await_keys([replica.start()])
    wait_until(lambda: "whole again" in replica.log())
    replica.stop()
    await_keys([replica.start("--replicaof", "no one")])


@pytest.mark.parametrize("number", [2**63, 2**64 - 2, 2**64 - 1])
def test_a_log_file_whose_number_could_wrap_around_is_refused(server, number):
    server.client().must("SET", "k", "v")
    server.stop()
    stray = newest_log(server).with_name(f"{number}.log")
    stray.touch()
    assert "no sound numbers" in server.start_fails()
    stray.unlink()
    assert server.start().client()("GET", "k") == b"v"


def test_a_node_without_descriptors_goes_on_logging_and_later_takes_snapshots(server):
    client = server.client()
    client.must("SET", "k", "v")
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    for number in range(12):
        client.must("SET", number, bytes(1 << 20))
    assert client("SAVE") != OK
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limits)
    assert client("SAVE") == OK
    assert server.restart().client()("DBSIZE") == 13


def test_a_node_of_a_cluster_keeps_its_slots_when_a_loss_is_accepted(start_cluster, tmp_path):
    (node,) = start_cluster(groups=1).nodes
    node.client().must("SET", "kept", 1)
    fill(node)
    node.stop()
    cut(newest_log(node))
    accept_loss(node)
    await_value([node], "kept", b"1")
    succeeds("backup", tmp_path / "backup", node=node)
