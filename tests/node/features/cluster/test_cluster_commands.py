"""The CLUSTER commands, beside those of a real Redis node in Cluster mode."""

import re

from harness import OK, Error, Redis, is_error, slot_of, wait_until
from harness.cluster import ask, fields

HOSTNAME = ["--cluster-announce-hostname", "one.example", "--cluster-announce-port", 7000]
ANNOUNCED = [*HOSTNAME, "--cluster-announce-ip", "192.0.2.1"]

COMPARED = """
    MSET {b}1 x {b}2 y; MGET a b; RENAME a b; SELECT 0; SELECT 1; SELECT x; SWAPDB 0 1; MOVE {b}1 1
    COPY {b}1 {b}3 DB 1; COPY {b}1 {b}3 DB 0; RPUSH {b}l 2 1; SORT {b}l BY w*
    SORT {b}l BY {b}* ALPHA; SORT {b}l BY {*}; SORT {b}l BY nosort; SORT {b}l GET {a}*
    SORT {b}l GET # GET {b}*; SORT {b}l STORE a; CLUSTER REPLICAS x
    REPLICAOF NO ONE; FAILOVER; ASKING; READONLY; READWRITE; SSUBSCRIBE a b; SPUBLISH a 1
    CLUSTER SLOTS; CLUSTER SHARDS; CLUSTER NODES; CLUSTER MYID; CLUSTER MYSHARDID
    CLUSTER KEYSLOT a{b}c; CLUSTER FAILOVER; CLUSTER FAILOVER x; CLUSTER COUNTKEYSINSLOT 3300
    CLUSTER COUNTKEYSINSLOT 16384; CLUSTER COUNTKEYSINSLOT x; CLUSTER GETKEYSINSLOT 1 5
    CLUSTER GETKEYSINSLOT 3300 0; CLUSTER GETKEYSINSLOT 1 -1; CLUSTER GETKEYSINSLOT 16384 1
    CLUSTER SLOT-STATS SLOTSRANGE 3299 3300; CLUSTER SLOT-STATS SLOTSRANGE 5 1
    CLUSTER SLOT-STATS SLOTSRANGE 5 x; CLUSTER SLOT-STATS SLOTSRANGE 5 6 7; CLUSTER SLOT-STATS x y
    CLUSTER SLOT-STATS ORDERBY key-count LIMIT 2; CLUSTER SLOT-STATS ORDERBY key-count ASC LIMIT 2
    CLUSTER SLOT-STATS ORDERBY x; CLUSTER SLOT-STATS ORDERBY key-count LIMIT 0
    CLUSTER SLOT-STATS ORDERBY key-count LIMIT; CLUSTER SLOT-STATS ORDERBY key-count ASC DESC
    CONFIG SET cluster-preferred-endpoint-type hostname; CLUSTER SLOTS; CLUSTER SHARDS
    CONFIG SET cluster-preferred-endpoint-type unknown-endpoint; CLUSTER SLOTS; CLUSTER SHARDS
"""


def without_what_varies(reply):
    text = re.sub(r"[0-9a-f]{40}|@\d+|\d+ connected", "?", repr(reply))
    return re.sub(r"(offset|bytes|usec|bytes-in|bytes-out)', \d+", r"\1", text)


def test_replies_are_those_of_redis(start_cluster, start_server, redis_server):
    stats = ["--cluster-slot-stats-enabled", "yes"]
    redis = start_server("--cluster-enabled", "yes", *stats, *ANNOUNCED, kind=Redis)
    assert ask(redis, "CLUSTER", "ADDSLOTSRANGE", 0, 16383) == OK
    (node,) = start_cluster(*ANNOUNCED, groups=1).nodes
    wait_until(lambda: b"state:ok" in ask(redis, "CLUSTER", "INFO"), "Redis's cluster")
    ours, theirs = node.client(protocol=3), redis.client(protocol=3)
    for command in map(str.split, re.split(r"[;\n]", COMPARED.strip())):
        assert without_what_varies(ours(*command)) == without_what_varies(theirs(*command)), command
    assert ours.info()["redis_mode"] == "cluster"
    assert ours.info()["cluster_enabled"] == "1"
    assert fields(ask(node, "HELLO"))["mode"] == b"cluster"
    info = ask(node, "CLUSTER", "INFO").split()
    assert info[:7] == ask(redis, "CLUSTER", "INFO").split()[:7]
    for name in ("spublish", "ssubscribe"):
        assert ours("COMMAND", "INFO", name)[0][3:6] == theirs("COMMAND", "INFO", name)[0][3:6]


def test_a_standalone_node_says_that_it_is_one(client):
    for command in (["CLUSTER", "SLOTS"], ["CLUSTER", "KEYSLOT", "a"], ["READONLY"], ["ASKING"]):
        assert client(*command) == Error("ERR This instance has cluster support disabled")


def test_clients_are_given_what_each_node_announces(start_cluster):
    cluster = start_cluster(*HOSTNAME, size=3)
    node = cluster.groups[0].replicas()[0]
    client = node.client()

    def endpoints():
        return [entry[:2] for shard in client("CLUSTER", "SLOTS") for entry in shard[2:]]

    wait_until(lambda: endpoints() == [[b"127.0.0.1", 7000]] * 6, "every node's announcement")
    for kind, host in [("ip", "127.0.0.1"), ("hostname", "one.example"), ("unknown-endpoint", "")]:
        assert client("CONFIG", "SET", "cluster-preferred-endpoint-type", kind) == OK
        for key in "ab":
            assert client("GET", key) == Error(f"MOVED {slot_of(key)} {host}:7000")

    own, primary = client("CLUSTER", "MYID"), ask(cluster.groups[0].primary(), "CLUSTER", "MYID")
    lines = client("CLUSTER", "REPLICAS", primary)
    assert len(lines) == 2
    where = b"127.0.0.1:7000@%d,one.example" % (node.port + 10000)
    assert [own, where, b"myself,slave", primary] in [line.split()[:4] for line in lines]
    assert client("CLUSTER", "SLAVES", own) == Error("ERR The specified node is not a master")


def test_slots_are_counted_and_searched(start_cluster):
    client = start_cluster(groups=1).nodes[0].client()
    keys = {b"{b}%d" % n for n in range(100)}
    client.must("EVAL", "for n = 1, 20000 do redis.call('set', 'other' .. n, 1) end", 0)
    keys |= {key for n in range(1, 20001) if slot_of(key := b"other%d" % n) == 3300}
    client.pipeline([["SET", key, "x" * 1000] for key in keys])
    assert client("CLUSTER", "COUNTKEYSINSLOT", 3300) == len(keys)
    assert sorted(client("CLUSTER", "GETKEYSINSLOT", 3300, 1000)) == sorted(keys)
    assert len(set(client("CLUSTER", "GETKEYSINSLOT", 3300, 7)) & keys) == 7

    for metric in ("key-count", "memory-bytes", "cpu-usec", "network-bytes-in"):
        ((slot, stats),) = client("CLUSTER", "SLOT-STATS", "ORDERBY", metric, "LIMIT", 1)
        assert slot == 3300
    stats = fields(stats)
    assert stats["network-bytes-out"] == len(keys) * len(b"+OK\r\n")
    assert 1000 < stats["memory-bytes"] / len(keys) < 1200
    assert 1000 < stats["network-bytes-in"] / len(keys) < 1050


def test_redis_s_ways_of_resharding_name_ours(start_cluster):
    client = start_cluster(groups=1).nodes[0].client()
    for command in ("SETSLOT 1 STABLE", "ADDSLOTS 1", "DELSLOTS 1", "MEET 127.0.0.1 1", "RESET"):
        assert "holdfast cluster" in client("CLUSTER", *command.split()).text
    assert is_error(client("MIGRATE", "127.0.0.1", 1, "k", 0, 1), "ERR")
