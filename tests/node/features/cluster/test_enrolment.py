"""How groups come to be in a cluster, and out of it."""

import shutil

import pytest

from harness import OK, Cluster, Error, Group, is_error, slot_of, wait_until
from harness.cluster import SLOTS, ask, id_of, map_of, slots_in
from harness.group import try_ask
from harness.moves import Move

NOT_SERVED = Error("CLUSTERDOWN Hash slot not served")


@pytest.fixture
def cluster(make_server):
    return Cluster(lambda: make_server("--threads", 2))


def admin(group, name, *arguments):
    return ask(group.primary(), "HOLDFAST", f"CLUSTER-{name}", *arguments)


def plan(*shares):
    return [word for g, slots in shares for word in (id_of(g), g.nodes[0].address, slots)]


def wipe(node):
    node.kill()
    shutil.rmtree(node.dir)
    node.dir.mkdir()


def test_a_bad_plan_changes_nothing(cluster):
    a, b = cluster.start_group(), cluster.start_group()
    for shares, reason in [
        ([(a, "0-100"), (b, "100-16383")], "slots 100-100 are given to more than one"),
        ([(a, "0-100"), (b, "200-16383")], "slots 101-199 are given to no group"),
        ([(a, "0-100"), (a, "101-16383")], "named twice"),
        ([(a, "0-16384")], "ranges from 0 to 16383"),
        ([(b, "0-16383")], "does not name this node's group"),
    ]:
        assert reason in admin(a, "FOUND", *plan(*shares)).text
    good = plan((a, "0-100"), (b, "101-16383"))
    assert admin(a, "FOUND", "CHECK", *good) == OK
    assert "is in no cluster" in admin(a, "JOIN", b.nodes[0].address).text
    assert map_of(a.primary())["state"] == b"unassigned"
    assert ask(a.primary(), "GET", "k") == NOT_SERVED

    assert [admin(group, "FOUND", *good) for group in (a, a, b)] == [OK] * 3
    assert "another cluster" in admin(a, "FOUND", *plan((a, "0-16383"))).text
    assert cluster.owned(a) == set(range(101))


def test_the_check_of_a_plan_finds_founders_that_cannot_talk(cluster):
    a, b = (cluster.start_group("--peer-secret", secret) for secret in ("one", "another"))
    refusal = admin(a, "FOUND", "CHECK", *plan((a, "0-100"), (b, "101-16383")))
    assert "the peer secrets differ" in refusal.text


def test_the_target_of_a_move_is_not_forgotten(start_cluster):
    cluster = start_cluster()
    source, target = cluster.groups[0], cluster.add_group()
    move = Move(source, target, (0, 9)).reach("copying")
    for asked in (source, target):
        assert "is in a slot move" in admin(asked, "FORGET", id_of(target)).text
    move.finish()


def test_groups_join_and_leave(start_cluster):
    cluster = start_cluster()
    first, second = cluster.groups
    (stranger,) = start_cluster(groups=1).groups
    assert "another cluster" in admin(stranger, "JOIN", first.nodes[0].address).text
    assert "no group" in admin(first, "FORGET", id_of(stranger)).text
    assert "still owns 8192 slots" in admin(first, "FORGET", id_of(second)).text

    third = cluster.add_group()
    assert admin(third, "JOIN", second.nodes[0].address) == OK
    assert is_error(ask(third.primary(), "GET", "k"), "MOVED")

    def known(count):
        return all(len(map_of(group.primary())["groups"]) == count for group in (first, second))

    # Asked of another group, of itself, and once it is dead.
    for asked in (first, third, second):
        wait_until(lambda: known(3), "all to know the group")
        leaving = id_of(third)
        if asked is second:
            third.nodes[0].kill()
        assert admin(asked, "FORGET", leaving) == admin(asked, "FORGET", leaving) == OK
        wait_until(lambda: known(2), "all to forget it")
        if asked is second:
            third.nodes[0].start()
        wait_until(lambda: map_of(third.primary())["cluster"] == b"", "it to leave")
        assert id_of(third) != leaving
        assert admin(third, "JOIN", first.nodes[0].address) == OK


def test_a_restart_of_everything_needs_no_seed(start_cluster):
    cluster = start_cluster(groups=3)
    keys = [cluster.key_in(group) for group in cluster.groups]
    assert [cluster.client()("SET", key, key) for key in keys] == [OK] * 3
    for node in cluster.nodes:
        node.kill()
    alone = cluster.nodes[0].start("--threads", 3)
    assert ask(alone, "GET", keys[0]) == keys[0].encode()
    assert ask(alone, "GET", keys[2]).text.endswith(cluster.nodes[2].address)
    assert ask(alone, "CLUSTER", "COUNTKEYSINSLOT", slot_of(keys[0])) == 1


def test_switching_the_mode_never_hides_or_shares_keys(cluster, start_server):
    node = start_server("--threads", 2)
    node.client().pipeline([["SET", "a", 1], ["SELECT", 3], ["SET", "b", 1]])
    node.stop()
    assert "database 3 has keys" in node.start_fails("--cluster-enabled", "yes")
    node.start().client().pipeline([["SELECT", 3], ["FLUSHDB"]])
    node.restart("--cluster-enabled", "yes")
    old, new = Group([node]), cluster.start_group()
    assert ask(node, "GET", "a") == NOT_SERVED
    refusal = admin(old, "FOUND", *plan((old, "0-8191"), (new, "8192-16383")))
    assert f"keys or locks in slot {slot_of('a')}" in refusal.text
    cluster.found([old, new], ["0-16383", ""])
    assert ask(node, "GET", "a") == b"1"
    assert "needs its log" in ask(node, "CONFIG", "SET", "appendonly", "no").text
    node.stop()
    assert "needs cluster-enabled yes" in node.start_fails("--cluster-enabled", "no")
    assert ask(node.start(), "GET", "a") == b"1"


def test_a_node_without_cluster_mode_is_not_made_a_member(start_cluster, make_server):
    cluster = start_cluster(groups=1)
    (node,), newcomer = cluster.nodes, make_server("--threads", 1)
    newcomer.start("--peers", f"{node.address},{newcomer.address}", wait=False)

    def add():
        return ask(node, "HOLDFAST", "ADD-MEMBER", newcomer.address)

    wait_until(lambda: "start it with --cluster-enabled yes" in repr(add()), "the refusal")
    assert ask(node, "SET", "k", "v") == OK
    newcomer.restart("--cluster-enabled", "yes", wait=False)
    wait_until(lambda: add() == OK, "it to be taken in")
    wait_until(lambda: "now votes" in node.log(), "it to catch up")


def test_settings_that_cannot_work_are_refused(make_server):
    node = make_server("--cluster-enabled", "yes")
    for flags, reason in [
        (["--appendonly", "no"], "needs 'appendonly yes'"),
        (["--cluster-nodes", node.address], "do not make groups of 3"),
        (["--cluster-nodes", "127.0.0.1:1", "--cluster-group-size", 1], "none of 'cluster-nodes'"),
        (["--cluster-nodes", node.address, "--peers", node.address], "either"),
        (["--cluster-announce-hostname", "a,b"], "host name"),
    ]:
        assert reason in node.start_fails(*flags)


def listing(nodes, size=1):
    addresses = ",".join(node.address for node in nodes)
    return ["--cluster-enabled", "yes", "--cluster-nodes", addresses, "--cluster-group-size", size]


def await_groups(nodes, count):
    wait_until(lambda: all(len(map_of(n)["groups"]) == count for n in nodes), f"{count} groups")


def test_a_cluster_forms_from_settings_in_any_order(make_server):
    nodes = [make_server("--threads", 1) for _ in range(6)]
    nodes[4].start(*listing(nodes, size=3), wait=False)
    wait_until(lambda: "Listening" in nodes[4].log(), "the first node")
    # Not an empty map, which a client would believe.
    assert isinstance(ask(nodes[4], "CLUSTER", "SLOTS"), Error)
    for index in (0, 5, 2, 3, 1):
        nodes[index].start(*listing(nodes, size=3), wait=False)
    for node in nodes:
        node.wait_ready()
    await_groups(nodes, 2)
    assert [map_of(node)["owned"] for node in nodes] == [b"0-8191"] * 3 + [b"8192-16383"] * 3

    wipe(nodes[0])
    nodes[0].start()
    wait_until(lambda: map_of(nodes[0])["owned"] == b"0-8191", "the wiped node to be back")


def test_wiped_groups_found_no_second_cluster(make_server):
    first, second, third = nodes = [make_server("--threads", 1) for _ in range(3)]
    for node in (second, first):
        node.start(*listing(nodes[:2]))
    await_groups(nodes[:2], 2)
    before = map_of(first)
    third.start(*listing(nodes))
    await_groups(nodes, 3)
    assert map_of(third)["claims"] == before["claims"]

    def take_over(group, *force):
        return ask(first, "HOLDFAST", "CLUSTER-TAKE-OVER", group, *force)

    living = map_of(second)["group"]
    assert "still has the group's data" in take_over(living, "FORCE").text

    # The only node that knows of the cluster is down while the wiped ones come back.
    second.kill()
    assert "add FORCE" in take_over(living).text
    for node in (first, third):
        wipe(node)
    for node in (first, third):
        node.start(*listing(nodes))
    wait_until(lambda: f"cannot ask {second.address}" in first.log(), "its complaint")
    assert map_of(first)["cluster"] == map_of(third)["cluster"] == b""
    second.start()
    await_groups(nodes, 5)
    assert map_of(first)["claims"] == before["claims"]
    assert ask(first, "GET", "b") == NOT_SERVED

    assert f"CLUSTER-TAKE-OVER {before['group'].decode()}" in first.log()
    assert take_over(before["group"]) == take_over(before["group"]) == OK
    assert ask(first, "SET", "b", 1) == OK
    owned = [slots_in(map_of(node)["owned"]) for node in nodes]
    assert sorted(slot for slots in owned for slot in slots) == list(range(SLOTS))


def test_a_group_that_comes_back_after_a_take_over_lets_go(start_cluster):
    cluster = start_cluster()
    lost, heir = cluster.groups
    lost_id = id_of(lost)
    lost.nodes[0].kill()
    assert admin(heir, "TAKE-OVER", lost_id, "FORCE") == OK
    lost.nodes[0].start()
    wait_until(lambda: ask(lost.nodes[0], "GET", "b") == NOT_SERVED, "it to let go")
    assert cluster.owned(heir) == set(range(SLOTS))


def test_a_sealed_import_ends_when_a_third_group_takes_its_source_over(start_cluster):
    cluster = start_cluster(groups=3)
    lost, target, heir = cluster.groups
    lost_id = id_of(lost)
    assert ask(lost.primary(), "SET", "b", 1) == OK
    Move(lost, target, "b").reach("sealed")
    lost.nodes[0].kill()
    assert admin(heir, "TAKE-OVER", lost_id, "FORCE") == OK
    there = Error(f"MOVED {slot_of('b')} {heir.nodes[0].address}")
    wait_until(lambda: ask(target.primary(), "GET", "b") == there, "the target to let go")


def test_a_recovered_group_keeps_its_slots(start_cluster):
    cluster = start_cluster(groups=1, size=3)
    (group,) = cluster.groups
    cluster.size = 1
    watcher = cluster.start_group()
    assert admin(watcher, "JOIN", group.nodes[0].address) == OK
    survivor = group.primary()
    assert ask(survivor, "SET", "k", 1) == OK
    for node in group.replicas():
        node.kill()
    wait_until(lambda: try_ask(survivor, "HOLDFAST", "RECOVER") == OK, "the recovery")
    wait_until(lambda: try_ask(survivor, "GET", "k") == b"1", "it to serve")
    own = map_of(survivor)["group"]
    members = [survivor.address.encode()]
    wait_until(lambda: map_of(watcher.primary())["groups"][own]["members"] == members, "the news")


def test_a_standalone_server_s_keys_become_the_first_group_s(start_server, make_server):
    old, new = start_server("--threads", 1), make_server("--threads", 1)
    assert ask(old, "MSET", "a", 1, "b", 2) == OK
    old.restart(*listing([old, new]))
    new.start(*listing([old, new]))
    await_groups([old, new], 2)
    assert [ask(old, "GET", key) for key in "ab"] == [b"1", b"2"]


def test_groups_need_the_same_secret(cluster):
    group, stranger = (cluster.start_group("--peer-secret", secret) for secret in ("one", "two"))
    cluster.found([group])
    assert "peer secrets differ" in admin(stranger, "JOIN", group.nodes[0].address).text
