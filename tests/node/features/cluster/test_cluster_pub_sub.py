"""Pub/sub across a cluster."""

from harness import Error, is_error, slot_of
from harness.cluster import ask
from harness.moves import Move


def listener(node, *command):
    client = node.client()
    assert client(*command)[0] == command[0].lower().encode()
    return client


def test_a_message_reaches_every_node_once_and_in_order(start_cluster):
    cluster = start_cluster("--notify-keyspace-events", "KA", size=3)
    low, high = cluster.groups
    listeners = [listener(node, "PSUBSCRIBE", "*") for node in cluster.nodes]
    # Larger than one frame between nodes.
    messages = [b"x" * 5_000_000, *(b"%d" % n for n in range(50))]
    for publisher in (low.primary(), high.replicas()[0]):
        publisher.client().pipeline([["PUBLISH", "news", message] for message in messages])
        for client in listeners:
            assert [client.read()[3] for _ in messages] == messages

    # Keyspace events and sharded channels stay in their group.
    sharded = listener(low.replicas()[0], "SSUBSCRIBE", "b")
    low.primary().client().pipeline([["SET", "b", 1], ["SPUBLISH", "b", 1], ["PUBLISH", "end", 1]])
    assert sharded.read() == [b"smessage", b"b", b"1"]
    assert [client.read()[2] for client in listeners] == [b"__keyspace@0__:b"] * 3 + [b"end"] * 3


def test_a_group_that_hangs_delays_no_other_s_messages(start_cluster):
    publisher, hanging, other = start_cluster(groups=3).nodes
    client = listener(other, "SUBSCRIBE", "news")
    hanging.pause()
    for n in range(100):
        assert ask(publisher, "PUBLISH", "news", n) == 0
        assert client.read()[2] == b"%d" % n


def test_the_first_message_after_a_restart_arrives(start_cluster):
    publisher, other = start_cluster().nodes
    for n in range(3):
        client = listener(other, "SUBSCRIBE", "news")
        assert ask(publisher, "PUBLISH", "news", n) == 0
        assert client.read()[2] == b"%d" % n
        other.restart()


def test_a_sharded_channel_follows_its_slot(start_cluster):
    cluster = start_cluster()
    low, high = cluster.nodes
    slot = slot_of("b")
    there = Error(f"MOVED {slot} {low.address}")
    assert ask(high, "SSUBSCRIBE", "b") == ask(high, "SPUBLISH", "b", 1) == there
    assert is_error(ask(low, "SSUBSCRIBE", "b", "c"), "CROSSSLOT")
    client = listener(low, "SSUBSCRIBE", "b")
    assert client("SSUBSCRIBE", "c") == [b"ssubscribe", b"c", 2]

    Move(*cluster.groups, "b").finish()
    assert client.read() == [b"sunsubscribe", b"b", 1]
    assert client("SSUBSCRIBE", "b") == Error(f"MOVED {slot} {high.address}")
    assert ask(high, "SPUBLISH", "b", 1) == 0
    assert ask(low, "SPUBLISH", "c", 1) == 1
