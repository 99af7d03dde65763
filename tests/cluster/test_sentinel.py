"""The Sentinel port of a real group. tests/clients has stock clients that use it."""

import subprocess
import time

import pytest

from clients.redis_sentinels import WatchedRedis, record
from harness import OK, Client, Group, Map, Status, is_error, wait_until
from harness.dependencies import skip_without


def sentinel_port(node):
    return node.port + 20000


def sentinel(node, protocol=2):
    return Client(sentinel_port(node), protocol, password=node.password)


def named_port(client, name="mymaster"):
    reply = client("SENTINEL", "GET-MASTER-ADDR-BY-NAME", name)
    return int(reply[1]) if isinstance(reply, list) and reply else None


def live_sentinels(client):
    found = map(record, client.must("SENTINEL", "SENTINELS", "mymaster"))
    return {int(other["port"]) for other in found if other["flags"] == "sentinel"}


def test_every_member_describes_the_same_group(group):
    primary = group.primary()
    for node in group.nodes:
        with sentinel(node) as client:
            others = {sentinel_port(other) for other in group.nodes if other is not node}
            wait_until(lambda c=client, o=others: live_sentinels(c) == o and named_port(c))
            assert named_port(client) == primary.port

            master = record(client.must("SENTINEL", "MASTER", "mymaster"))
            assert (master["ip"], master["port"]) == ("127.0.0.1", str(primary.port))
            assert (master["flags"], master["quorum"]) == ("master", "2")
            assert (master["num-slaves"], master["num-other-sentinels"]) == ("2", "2")
            assert record(client.must("SENTINEL", "MASTERS")[0])["name"] == "mymaster"

            replicas = [record(each) for each in client.must("SENTINEL", "REPLICAS", "mymaster")]
            assert {each["name"] for each in replicas} == {n.address for n in group.replicas()}
            for each in replicas:
                assert (each["flags"], each["master-link-status"]) == ("slave", "ok")
                assert each["master-port"] == str(primary.port)

            assert client("SENTINEL", "CKQUORUM", "mymaster").text.startswith("OK 3 usable")
            assert client("ROLE") == [b"sentinel", [b"mymaster"]]
            assert f"address={primary.address}," in client.info("sentinel")["master0"]

    with sentinel(primary, protocol=3) as client:
        assert isinstance(client("SENTINEL", "MASTER", "mymaster"), Map)
        assert client("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "other") is None
        assert is_error(client("SENTINEL", "MASTER", "other"), "ERR No such master")
        assert is_error(client("GET", "k"), "ERR unknown command")
    assert is_error(primary.client()("SENTINEL", "MASTERS"), "ERR unknown command")


def test_a_failover_is_published_and_data_clients_cannot_forge_one(group):
    old = group.primary()
    watcher = group.replicas()[0]
    with sentinel(watcher) as events, sentinel(watcher) as control:
        wait_until(lambda: named_port(control) and len(live_sentinels(control)) == 2)
        events.must("SUBSCRIBE", "+switch-master")
        watcher.client().must("PUBLISH", "+switch-master", "forged")

        assert control("SENTINEL", "FAILOVER", "mymaster") == OK
        message = events.read()
        new = group.primary()
        assert new is not old
        assert message[2] == f"mymaster 127.0.0.1 {old.port} 127.0.0.1 {new.port}".encode()
        assert named_port(control) == new.port


def test_a_member_without_a_majority_names_no_primary(group):
    primary = group.primary()
    survivor, other = group.replicas()
    with sentinel(survivor) as events, sentinel(survivor) as client:
        wait_until(lambda: named_port(client))
        events.must("SUBSCRIBE", "+odown")
        other.kill()
        primary.kill()
        assert events.read()[2] == f"master mymaster 127.0.0.1 {primary.port}".encode()

        def has_given_up():
            reply = client("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster")
            assert is_error(reply, "MASTERDOWN") or reply == [b"127.0.0.1", b"%d" % primary.port]
            return is_error(reply)

        wait_until(has_given_up)
        assert is_error(client("SENTINEL", "MASTER", "mymaster"), "MASTERDOWN")
        last = record(client.must("SENTINEL", "MASTERS")[0])
        assert last["flags"].startswith("s_down,o_down,master")
        assert last["port"] == str(primary.port)
        wait_until(lambda: is_error(client("SENTINEL", "CKQUORUM", "mymaster"), "NOQUORUM 1"))
        assert is_error(client("SENTINEL", "FAILOVER", "mymaster"))


def test_the_port_wants_the_password_and_goes_by_the_group_name(start_group):
    group = start_group("--requirepass", "sesame", "--group-name", "cache")
    primary = group.primary()
    with Client(sentinel_port(primary)) as client:
        assert is_error(client("SENTINEL", "MASTERS"), "NOAUTH")
        assert is_error(client("SUBSCRIBE", "+switch-master"), "NOAUTH")
        client.must("AUTH", "sesame")
        assert named_port(client, "cache") == primary.port
        assert named_port(client, "mymaster") is None


def test_a_question_during_an_election_is_answered_with_the_winner(group):
    old = group.primary()
    watcher = group.replicas()[0]
    with sentinel(watcher) as events, sentinel(watcher) as client:
        wait_until(lambda: named_port(client) and len(live_sentinels(client)) == 2)
        # A quick election may be over before the loss is published.
        for channel in ("+odown", "+switch-master"):
            events.must("SUBSCRIBE", channel)
        old.kill()
        events.read()
        address, masters, pong = client.pipeline(
            [["SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster"], ["SENTINEL", "MASTERS"], ["PING"]]
        )
    assert address == [b"127.0.0.1", b"%d" % group.primary().port]
    assert record(masters[0])["flags"] == "master"
    assert pong == Status("PONG")


def test_the_primary_lets_the_others_answer_go_redis_first(group):
    primary = group.primary()
    with sentinel(primary) as client, sentinel(primary) as impatient:
        for each in (client, impatient):
            each.must("CLIENT", "SETINFO", "LIB-NAME", "go-redis(,go1.24)")
        impatient.send("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster")
        impatient.close()
        asked = time.monotonic()
        assert named_port(client) == primary.port
        assert time.monotonic() - asked > 0.025
        assert named_port(client) == primary.port


def test_a_node_whose_group_has_not_formed_gives_an_error_and_no_null(make_server):
    node = Group([make_server() for _ in range(3)]).nodes[0].start()
    with sentinel(node) as client:
        assert is_error(client("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster"), "MASTERDOWN")


def shapes(client):
    """For each set of flags, the fields of its records and which of them are numbers."""
    questions = [["MASTERS"], ["REPLICAS", "mymaster"], ["SENTINELS", "mymaster"]]
    records = [record(each) for words in questions for each in client.must("SENTINEL", *words)]
    return {
        each["flags"]: [(name, name != "runid" and text.isdigit()) for name, text in each.items()]
        for each in records
    }


def test_records_have_the_fields_of_redis_in_its_order(redis_server, make_server, group):
    watched = WatchedRedis(make_server, down_after_ms=2000)
    ours = group.primary()
    wanted = {"master", "slave", "sentinel"}
    wanted |= {"s_down,slave,disconnected", "s_down,sentinel,disconnected"}
    with sentinel(ours) as client, watched.sentinels[0].client() as reference:
        wait_until(lambda: len(live_sentinels(client)) == 2)
        for lost in (group.replicas()[0], watched.nodes[-1], watched.sentinels[-1]):
            lost.kill()
        found, expected = (
            wait_until(lambda c=c: set(all_shapes := shapes(c)) == wanted and all_shapes)
            for c in (client, reference)
        )
    assert found == expected
    assert found["slave"][15][0] == "master-link-status", "Predis reads it at index 31"


def test_any_user_who_may_log_in_finds_the_primary_and_does_no_more(start_group):
    user = ["--user", "app", "on", ">secret", "-@all", "resetchannels"]
    group = start_group("--peer-secret", "between the members", *user)
    primary = group.primary()
    with sentinel(primary) as client, sentinel(primary) as events:
        for each in (client, events):
            each.must("AUTH", "app", "secret")
        wait_until(lambda: len(live_sentinels(client)) == 2)
        assert named_port(client) == primary.port
        for words in (["MASTERS"], ["MASTER", "mymaster"], ["SLAVES", "mymaster"]):
            client.must("SENTINEL", *words)
        assert client("CLIENT", "SETNAME", "app") == OK
        assert client("PING") == Status("PONG")
        for words in (["SENTINEL", "FAILOVER", "mymaster"], ["CLIENT", "LIST"], ["INFO"]):
            assert is_error(client(*words), "NOPERM")

        events.must("SUBSCRIBE", "+switch-master")
        operator = primary.client()
        operator.must("ACL", "SETUSER", "app", "+get")
        operator.must("FAILOVER")
        assert events.read()[1] == b"+switch-master"
    data = group.primary().client()
    data.must("AUTH", "app", "secret")
    assert is_error(data("SUBSCRIBE", "+switch-master"), "NOPERM")
    assert is_error(data("PING"), "NOPERM")


@pytest.mark.parametrize("mode", ["sentinel", "cluster"])
def test_a_promoted_replica_closes_its_clients_outside_cluster_mode(start_group, mode):
    group = start_group("--cluster-enabled", "yes" if mode == "cluster" else "no")
    old = group.primary()
    clients = {node: (node.client(), node.client()) for node in group.replicas()}
    for plain, subscriber in clients.values():
        wait_until(lambda c=plain: c.info("replication")["master_link_status"] == "up")
        subscriber.must("SUBSCRIBE", "news")
    old.kill()
    if mode == "sentinel":
        assert all(client.is_closed() for client in clients.pop(group.primary()))
    group.primary()
    for plain, subscriber in clients.values():
        assert plain("PING") == Status("PONG")
        assert subscriber("PING") == [b"pong", b""]


def test_a_member_that_is_gone_with_its_name_is_not_listed(make_server, tmp_path):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0:
        skip_without("a mount namespace")
    hosts, sources = tmp_path / "hosts", tmp_path / "nsswitch.conf"
    hosts.write_text("127.0.0.1 node0 node1 node2\n")
    sources.write_text("hosts: files\n")
    mounts = f"mount --bind {hosts} /etc/hosts && mount --bind {sources} /etc/nsswitch.conf"
    wrapper = ["unshare", "-rm", "sh", "-c", f'{mounts} && exec "$@"', "sh"]
    nodes = [make_server("--threads", 2, wrapper=wrapper) for _ in range(3)]
    names = {node: f"node{number}" for number, node in enumerate(nodes)}
    for node, name in names.items():
        node.address = f"{name}:{node.port}"
    group = Group(nodes).start()
    primary, (gone, other) = group.primary(), group.replicas()

    with sentinel(primary) as client:

        def lists(wanted):
            def down(kind):
                found = map(record, client.must("SENTINEL", kind, "mymaster"))
                return {each["ip"]: "s_down" in each["flags"] for each in found}

            return down("REPLICAS") == down("SENTINELS") == wanted

        wait_until(lambda: lists({names[gone]: False, names[other]: False}))
        gone.kill()
        wait_until(lambda: lists({names[gone]: True, names[other]: False}))
        hosts.write_text(f"127.0.0.1 {names[primary]} {names[other]}\n")
        wait_until(lambda: lists({names[other]: False}))
        master = record(client.must("SENTINEL", "MASTER", "mymaster"))
        assert (master["num-slaves"], master["num-other-sentinels"]) == ("1", "1")
        hosts.write_text("127.0.0.1 node0 node1 node2\n")
        wait_until(lambda: lists({names[gone]: True, names[other]: False}))
