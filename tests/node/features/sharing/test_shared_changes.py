"""Commands that change users, settings and scripts hold for the whole group."""

import contextlib
import hashlib
import shutil
import threading

import pytest

from harness import OK, QUEUED, is_error, wait_until
from harness.access import in_touch, lets_in, setting
from harness.cli import succeeds

APP = ("on", "~*", "+@all")
SCRIPT = "return 7"
SHA = hashlib.sha1(SCRIPT.encode()).hexdigest()


def test_a_rotated_password_and_a_disabled_user_stay_so_after_a_failover(start_with_files):
    group = start_with_files("user app on >old ~* +@all\nuser intern on >pw ~* +@all\n")
    primary = group.primary()
    client = primary.client()
    assert client("ACL", "SETUSER", "app", ">new", "<old") == OK
    assert client("ACL", "SETUSER", "intern", "off") == OK
    primary.kill()
    survivors = [group.primary(), *group.replicas()]
    for node in [*survivors, primary.start()]:
        assert lets_in(node, "app", "new")
        assert not lets_in(node, "app", "old") and not lets_in(node, "intern", "pw")


def test_a_successor_keeps_the_keys_that_a_raised_limit_made_room_for(start_group):
    group = start_group("--maxmemory", "2mb", "--maxmemory-policy", "allkeys-lru")
    client = group.primary().client()
    assert client("CONFIG", "SET", "maxmemory", "64mb") == OK
    client.pipeline([["SET", f"key{n}", "v" * 500] for n in range(10_000)])
    succeeds("failover", node=group.primary())
    client = group.primary().client()
    assert client("SET", "one more", "v") == OK
    assert client("DBSIZE") == 10_001


def test_any_member_takes_a_change_and_all_have_it_when_it_answers(group):
    for round_, node in enumerate(group.nodes * 3):
        client = node.client()
        assert (
            client("CONFIG", "SET", "maxmemory-samples", round_ + 1, "timeout", 100 + round_) == OK
        )
        assert client("ACL", "SETUSER", "app", "resetpass", f">p{round_}", *APP) == OK
        for other in group.nodes:
            assert setting(other, "maxmemory-samples") == str(round_ + 1)
            assert (setting(other, "timeout") == str(100 + round_)) == (other is node)
            assert lets_in(other, "app", f"p{round_}") and not lets_in(
                other, "app", f"p{round_ - 1}"
            )


def test_deleting_a_user_closes_its_connections_everywhere_but_answers_first(group):
    assert group.primary().client()("ACL", "SETUSER", "app", ">pw", *APP) == OK
    clients = [node.client() for node in [*group.replicas(), group.primary()]]
    assert [client("AUTH", "app", "pw") for client in clients] == [OK] * 3
    assert clients[0]("ACL", "DELUSER", "app", "nobody") == 1
    assert all(client.is_closed() for client in clients)


def test_changes_through_different_members_at_once_all_count(group):
    def add_passwords(node):
        client = node.client()
        replies.extend(client("ACL", "SETUSER", "app", f">{node.port}-{n}") for n in range(10))

    replies = []
    threads = [threading.Thread(target=add_passwords, args=[node]) for node in group.nodes]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert replies == [OK] * 30
    assert len(group.primary().client()("ACL", "GETUSER", "app")[3]) == 30


def test_running_the_same_commands_on_each_member_in_turn_works(start_with_files):
    group = start_with_files("user app on >old ~* +@all\n")
    for node in group.nodes:
        client = node.client()
        assert client("ACL", "SETUSER", "app", ">new", "(~logs:* +get)") == OK
        assert client("ACL", "SETUSER", "app", "<old") == OK
        assert is_error(client("ACL", "SETUSER", "app", "<mistyped"), "ERR")
    for node in group.nodes:
        assert lets_in(node, "app", "new") and not lets_in(node, "app", "old")
        assert len(node.client()("ACL", "GETUSER", "app")[11]) == 1


def test_a_transaction_sees_its_change_and_answers_once_the_group_has_it(group):
    client = group.replicas()[0].client()
    replies = client.pipeline(
        [
            ["MULTI"],
            ["CONFIG", "SET", "lfu-log-factor", 3],
            ["CONFIG", "GET", "lfu-log-factor"],
            ["ACL", "SETUSER", "app", ">pw", *APP],
            ["EXEC"],
            ["PING"],
        ]
    )
    assert replies[:5] == [OK, *[QUEUED] * 3, [OK, [b"lfu-log-factor", b"3"], OK]]
    for node in group.nodes:
        assert setting(node, "lfu-log-factor") == "3" and lets_in(node, "app", "pw")


def test_a_transaction_that_another_members_change_undoes_is_not_acknowledged(group):
    nodes = group.replicas()
    for round_ in range(5):
        user = f"app{round_}"
        clients = [node.client() for node in nodes]
        for number, client in enumerate(clients):
            assert client("MULTI") == OK
            assert client("ACL", "SETUSER", user, f">{number}", *APP) == QUEUED
        for client in clients:
            client.send("EXEC")
        for number, client in enumerate(clients):
            with contextlib.suppress(ConnectionError):
                assert client.read() == [OK]
                assert lets_in(group.primary(), user, str(number))


def test_a_setting_of_the_node_that_fails_leaves_the_shared_ones_alone(group):
    node = group.primary()
    refusal = node.client()("CONFIG", "SET", "lfu-log-factor", 3, "maxclients", 2_000_000_000)
    assert is_error(refusal, "ERR") and setting(node, "lfu-log-factor") == "10"


def test_requirepass_is_stored_and_sent_as_a_hash(start_with_files):
    group = start_with_files()
    origin, other = group.replicas()
    clients = {node: node.client() for node in (origin, other)}
    clients[other].must("PING")  # It is logged in only once the member has accepted it.
    assert clients[origin]("CONFIG", "SET", "requirepass", "open-sesame") == OK
    assert clients[origin]("ACL", "SETUSER", "app", ">abracadabra", *APP) == OK
    assert clients[origin]("CONFIG", "GET", "requirepass")[1] == b"open-sesame"
    digest = hashlib.sha256(b"open-sesame").hexdigest().encode()
    assert clients[other]("CONFIG", "GET", "requirepass")[1] == b"#" + digest
    for node in group.nodes:
        assert is_error(node.client()("PING"), "NOAUTH") and lets_in(node, "default", "open-sesame")
    for node in group.nodes:
        node.kill()
        stored = b"".join(path.read_bytes() for path in node.dir.rglob("*") if path.is_file())
        assert digest in stored and b"open-sesame" not in stored and b"abracadabra" not in stored


def test_acl_load_replaces_the_users_of_every_member(start_with_files):
    group = start_with_files(users="user app on >old ~* +@all\nuser intern on >pw\n")
    first, second, third = group.nodes
    second.users.write_text(second.users.read_text() + "user stray on >pw\n")
    in_touch(second.restart())
    assert lets_in(second, "stray", "pw")
    first.users.write_text("user app on >new ~* +@all\n")
    assert first.client()("ACL", "LOAD") == OK
    for node in group.nodes:
        assert node.client()("ACL", "USERS") == [b"app", b"default"] and lets_in(node, "app", "new")

    # The loaded file reaches another member's disk only after a later change.
    assert first.client()("ACL", "SETUSER", "app", "off") == OK
    shutil.copy(first.users, third.users)
    for node in group.nodes:
        assert not lets_in(in_touch(node.restart()), "app", "new")


def test_scripts_reach_the_members_and_outlast_a_restart_until_they_are_flushed(group):
    replica = group.replicas()[0]
    assert replica.client()("SCRIPT", "LOAD", SCRIPT) == SHA.encode()
    assert [node.client()("EVALSHA", SHA, 0) for node in group.nodes] == [7] * 3
    assert group.primary().client()("SAVE") == OK
    for node in group.nodes:
        node.kill()
    for node in group.nodes:
        node.start(wait=False)
    assert [in_touch(node).client()("EVALSHA", SHA, 0) for node in group.nodes] == [7] * 3
    assert group.replicas()[0].client()("SCRIPT", "FLUSH") == OK
    assert [node.client()("SCRIPT", "EXISTS", SHA) for node in group.nodes] == [[0]] * 3


def test_without_a_majority_only_scripts_and_own_settings_change(group):
    survivor, other = group.replicas()
    lost = [group.primary(), other]
    for node in lost:
        node.kill()
    changes = [["CONFIG", "SET", "timeout", 9, "maxmemory", "1gb"], ["ACL", "SETUSER", "app", "on"]]
    clients = [survivor.client() for _ in changes]
    for client, change in zip(clients, changes, strict=True):
        client.send(*change)
    for client in clients:
        refusal = client.read()
        assert is_error(refusal, "MASTERDOWN") and "Nothing was changed" in refusal.text
    assert (setting(survivor, "maxmemory"), setting(survivor, "timeout")) == ("0", "0")
    assert client("ACL", "USERS") == [b"default"]
    assert client("CONFIG", "SET", "timeout", 9, "replica-serve-stale-data", "yes") == OK
    assert client("SCRIPT", "LOAD", SCRIPT) == SHA.encode()
    assert is_error(client("SCRIPT", "FLUSH"), "MASTERDOWN")
    assert client("EVALSHA", SHA, 0) == 7

    client = in_touch(other.start()).client()
    wait_until(lambda: client("SCRIPT", "EXISTS", SHA) == [1], "the script to follow")


def test_members_that_come_later_get_all_of_it(group, make_server):
    client = group.primary().client()
    assert client("CONFIG", "SET", "maxmemory", "1gb") == OK
    assert client("ACL", "SETUSER", "app", ">pw", *APP) == OK
    assert client("SCRIPT", "LOAD", SCRIPT) == SHA.encode()
    assert client("SAVE") == OK
    newcomer = make_server("--maxmemory", "10mb")
    newcomer.start("--peers", f"{group.peers},{newcomer.address}")
    succeeds("member", "add", newcomer.address, node=group.primary())
    in_touch(newcomer)
    assert setting(newcomer, "maxmemory") == str(1 << 30) and lets_in(newcomer, "app", "pw")
    assert newcomer.client()("EVALSHA", SHA, 0) == 7


@pytest.mark.parametrize("grouped", [False, True])
def test_read_replicas_get_it_and_cannot_change_it(grouped, start_group, start_server, follow):
    source = start_group().primary() if grouped else start_server()
    client = source.client()
    assert client("ACL", "SETUSER", "app", ">pw", *APP) == OK
    assert client("SCRIPT", "LOAD", SCRIPT) == SHA.encode()
    replica = follow(source)
    own = in_touch(replica).client()
    wait_until(lambda: lets_in(replica, "app", "pw") and own("SCRIPT", "EXISTS", SHA) == [1])
    assert own("CONFIG", "SET", "maxmemory", "1gb") == OK
    assert own("ACL", "SETUSER", "local", ">pw", *APP) == OK
    assert client("ACL", "SETUSER", "app", "off") == OK
    wait_until(lambda: not lets_in(replica, "app", "pw"))
    assert setting(replica, "maxmemory") == str(1 << 30) and setting(source, "maxmemory") == "0"
    assert not lets_in(source, "local", "pw")
    assert client("CONFIG", "SET", "maxmemory", "2gb") == OK
    wait_until(lambda: setting(replica, "maxmemory") == str(2 << 30))


def test_a_single_node_returns_to_its_files_and_takes_its_read_replica_along(server, follow):
    replica = in_touch(follow(server))
    client = server.client()
    assert client("CONFIG", "SET", "maxmemory", "1gb") == OK
    assert client("SCRIPT", "LOAD", SCRIPT) == SHA.encode()
    wait_until(lambda: setting(replica, "maxmemory") != "0")
    server.restart()
    assert setting(server, "maxmemory") == "0"
    assert server.client()("SCRIPT", "EXISTS", SHA) == [0]
    wait_until(lambda: setting(replica, "maxmemory") == "0")


def test_a_single_node_that_grows_into_a_group_keeps_its_changes(server, make_server):
    assert server.client()("CONFIG", "SET", "maxmemory", "1gb") == OK
    second = make_server()
    second.start("--peers", f"{server.address},{second.address}")
    succeeds("member", "add", second.address, node=server)
    wait_until(lambda: setting(second, "maxmemory") == str(1 << 30))
    wait_until(lambda: "learner" not in succeeds("status", node=server))
    assert setting(in_touch(server.restart()), "maxmemory") == str(1 << 30)


def test_a_member_that_is_behind_drops_whom_it_let_in_too_late(start_with_files):
    group = start_with_files("user app on >old ~* +@all\n")
    late, other = group.replicas()
    primary = group.primary()
    early = primary.client()
    assert early("AUTH", "app", "old") == OK
    late.kill()
    assert primary.client()("ACL", "SETUSER", "app", "resetpass", ">new") == OK
    assert early("SET", "k", "v") == OK
    primary.kill()
    other.kill()

    late.start()
    intruder, listener = late.client(), late.client()
    assert intruder("AUTH", "app", "old") == listener("AUTH", "app", "old") == OK
    intruder.send("ACL", "SETUSER", "app", ">mine")
    other.start()
    assert listener.is_closed()
    assert intruder.is_closed() or is_error(intruder.read(), "MASTERDOWN")
    assert not lets_in(in_touch(late), "app", "mine") and not lets_in(other, "app", "mine")


def test_a_cluster_has_one_set_of_users_and_settings(start_cluster):
    cluster = start_cluster(groups=3)
    first, second, third = cluster.nodes
    assert second.client()("ACL", "SETUSER", "app", ">old", *APP) == OK
    assert third.client()("CONFIG", "SET", "maxmemory", "1gb") == OK
    for node in cluster.nodes:
        assert lets_in(node, "app", "old") and setting(node, "maxmemory") == str(1 << 30)

    third.kill()
    reply = first.client()("ACL", "SETUSER", "app", "resetpass", ">new")
    assert is_error(reply, "TRYAGAIN") and "has not confirmed" in reply.text
    assert not lets_in(second, "app", "old")
    third.start()
    (fourth,) = cluster.add_group().nodes
    wait_until(lambda: all(lets_in(node, "app", "new") for node in [third, fourth]))
    assert not lets_in(third, "app", "old") and setting(fourth, "maxmemory") == str(1 << 30)


def test_a_transaction_is_acknowledged_only_once_every_group_has_its_change(start_cluster):
    first, second = start_cluster().nodes

    def change(password):
        client = first.client()
        client.must("MULTI")
        client.must("ACL", "SETUSER", "app", "resetpass", f">{password}", *APP)
        client.send("EXEC")
        return client

    assert change("old").read() == [OK] and lets_in(second, "app", "old")
    second.kill()
    # The first to be stored takes the others' changes along, which must not pass for confirmed.
    for client in [change(number) for number in range(20)]:
        assert client.is_closed()


def test_changes_to_one_user_in_two_groups_at_once_all_count(start_cluster):
    cluster = start_cluster(size=3)
    nodes = [group.replicas()[0] for group in cluster.groups]
    clients = [node.client() for node in nodes]
    for round_ in range(5):
        for number, client in enumerate(clients):
            client.send("ACL", "SETUSER", "app", f">{round_}-{number}")
        assert [client.read() for client in clients] == [OK, OK]
    assert [len(node.client()("ACL", "GETUSER", "app")[3]) for node in cluster.nodes] == [10] * 6


def test_a_restored_backup_has_the_users_of_its_own_files(group, make_server, tmp_path):
    assert group.primary().client()("ACL", "SETUSER", "app", ">pw", *APP) == OK
    succeeds("backup", tmp_path / "backup", node=group.primary())
    restored = make_server()
    succeeds("restore", tmp_path / "backup", "--dir", restored.dir)
    assert not lets_in(in_touch(restored.start("--peers", restored.address)), "app", "pw")
