"""What clients are told of a member that answers but cannot serve."""

import resource

from clients.redis_sentinels import record
from harness import Client, Cluster, Group, is_error, wait_until
from harness.cluster import ask, fields

# So that a limit on the size of files makes writes fail, and does not end the process.
SURVIVES_LIMIT = ["env", "--ignore-signal=XFSZ"]


def fail_disk(node):
    """From its next write on."""
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (1, 1))


def ask_sentinel(node, *words):
    with Client(node.port + 20000) as client:
        return client("SENTINEL", *words, "mymaster")


def sentinel_flags(asked, subject):
    records = map(record, ask_sentinel(asked, "REPLICAS"))
    return next((each["flags"] for each in records if each["name"] == subject.address), None)


def replica_states(info):
    lines = (text for name, text in info.items() if name.removeprefix("slave").isdigit())
    rows = (dict(field.split("=") for field in line.split(",")) for line in lines)
    return {int(row["port"]): row["state"] for row in rows}


def test_a_member_with_a_failed_disk_is_down_and_names_the_primary(make_server):
    group = Group([make_server("--threads", 2, wrapper=SURVIVES_LIMIT) for _ in range(3)]).start()
    primary, (failed, sound) = group.primary(), group.replicas()
    client = primary.client()
    wait_until(lambda: client.info("replication")["connected_slaves"] == "2")
    with Client(sound.port + 20000) as events:
        wait_until(lambda: sentinel_flags(sound, failed) == "slave")
        events.must("SUBSCRIBE", "+sdown")
        fail_disk(failed)
        client.must("SET", "k", "v")
        assert events.read()[2].startswith(f"slave {failed.address} ".encode())

    for node in group.nodes:
        wait_until(lambda n=node: sentinel_flags(n, failed) == "s_down,slave")
    info = client.info("replication")
    assert replica_states(info) == {sound.port: "online", failed.port: "down"}
    assert info["connected_slaves"] == "1" and f"port={sound.port}," in info["slave0"]
    assert client("WAIT", 2, 100) == 1
    assert [int(row[1]) for row in client("ROLE")[2]] == [sound.port]

    client.must("FAILOVER")
    named = [b"127.0.0.1", b"%d" % sound.port]
    wait_until(lambda: ask_sentinel(failed, "GET-MASTER-ADDR-BY-NAME") == named)
    failed.kill()


def test_a_loading_member_is_down_and_names_the_primary(group):
    primary, (loading, _) = group.primary(), group.replicas()
    client = primary.client()
    fill = "for i = 1, 20000 do redis.call('ZADD', KEYS[1], i * 7919 % 20011, 'member:' .. i) end"

    def seen_while_loading():
        """Each try has more to load."""
        for _ in range(10):
            client.must("EVAL", fill, 1, f"set:{client('DBSIZE')}")
        client.must("WAIT", 2, 0)
        loading.restart(wait=False)
        seen = False
        while not seen:
            try:
                flags = sentinel_flags(primary, loading)
                state = replica_states(client.info("replication")).get(loading.port)
                named = ask_sentinel(loading, "GET-MASTER-ADDR-BY-NAME")
                if not is_error(ask(loading, "GET", "k"), "LOADING"):
                    break
            except ConnectionError:
                assert loading.process.poll() is None
                continue
            told = (flags, state, named)
            seen = told == ("s_down,slave", "down", [b"127.0.0.1", b"%d" % primary.port])
        return seen

    wait_until(seen_while_loading)
    wait_until(lambda: sentinel_flags(primary, loading) == "slave")
    wait_until(lambda: replica_states(client.info("replication"))[loading.port] == "online")


def cluster_says(asked, subject):
    """Whether CLUSTER NODES, SHARDS and SLOTS each offer the node."""
    lines = ask(asked, "CLUSTER", "NODES").decode().splitlines()
    (flags,) = (line.split()[2] for line in lines if f" {subject.address}@" in line)
    shards = map(fields, ask(asked, "CLUSTER", "SHARDS"))
    nodes = [fields(node) for shard in shards for node in shard["nodes"]]
    (health,) = (node["health"] for node in nodes if node["port"] == subject.port)
    ports = {node[1] for row in ask(asked, "CLUSTER", "SLOTS") for node in row[2:]}
    return ["fail" not in flags, health == b"online", subject.port in ports]


def test_every_group_of_a_cluster_shows_a_member_with_a_failed_disk_as_down(make_server):
    cluster = Cluster(lambda: make_server("--threads", 2, wrapper=SURVIVES_LIMIT), size=3)
    cluster.found([cluster.start_group() for _ in range(2)])
    group = cluster.groups[0]
    primary, (failed, sound) = group.primary(), group.replicas()
    for node in cluster.nodes:
        wait_until(lambda n=node: all(cluster_says(n, failed) + cluster_says(n, sound)))

    fail_disk(failed)
    primary.client().must("SET", cluster.key_in(group), "v")
    for node in cluster.nodes:
        wait_until(lambda n=node: not any(cluster_says(n, failed)) and all(cluster_says(n, sound)))

    # It logs nothing more, but its clients must still be sent to the right primary.
    assert not is_error(ask(sound, "CLUSTER", "FAILOVER"))
    wait_until(lambda: sound.port in [row[2][1] for row in ask(failed, "CLUSTER", "SLOTS")])
    failed.kill()
