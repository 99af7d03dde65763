"""A subscriber hears of a write only once it can read it, and gets every message or is closed."""

import contextlib
import itertools
import threading
import time

import pytest

from harness import OK, is_error, wait_until
from harness.cluster import ask, map_of

ROUNDS = 200
PATIENCE_OF_NODES = 10


class Subscriber:
    def __init__(self, node, channel="news", command="SUBSCRIBE"):
        self.client = node.client(timeout=3 * PATIENCE_OF_NODES)
        self.client.must(command, channel)

    def next(self):
        """The next message, or None once the node has closed the connection."""
        try:
            return self.client.read()[-1]
        except ConnectionError:
            return None

    def take(self, count):
        return list(itertools.islice(iter(self.next, None), count))

    def until_closed(self):
        return list(iter(self.next, None))


def numbers(first, end):
    return [b"%d" % n for n in range(first, end)]


def publish(node, messages):
    with node.client() as client:
        replies = client.pipeline([["PUBLISH", "news", message] for message in messages])
    assert all(isinstance(reply, int) for reply in replies)


def follow(start_server, source):
    replica = start_server("--threads", 2, "--replicaof", f"127.0.0.1 {source.port}")
    return linked(replica)


def linked(node):
    with node.client() as client:
        wait_until(lambda: client.info("replication").get("master_link_status") == "up")
    return node


def settle():
    """Lets the nodes find that they are idle, which no client can see."""
    time.sleep(1)


@contextlib.contextmanager
def publishing(find_node):
    """Publishes 0, 1, 2... and repeats a number whose PUBLISH was not answered."""
    acknowledged, done = [], threading.Event()

    def run():
        while not done.is_set():
            with contextlib.suppress(OSError), find_node().client() as client:
                while not done.wait(0.001):
                    client.must("PUBLISH", "news", len(acknowledged))
                    acknowledged.append(b"%d" % len(acknowledged))

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield acknowledged
    finally:
        done.set()
        thread.join()


SCRIPT = "redis.call('PUBLISH', 'news', ARGV[1]) redis.call('SET', KEYS[1], 1)"
WAYS_TO_ANNOUNCE = {
    "pipeline": ("news", lambda key: [["SET", key, 1], ["PUBLISH", "news", key]]),
    "sharded": ("news", lambda key: [["SET", key, 1], ["SPUBLISH", "news", key]]),
    "multi": ("news", lambda key: [["MULTI"], ["PUBLISH", "news", key], ["SET", key, 1], ["EXEC"]]),
    "script": ("news", lambda key: [["EVAL", SCRIPT, 1, key, key]]),
    "event": ("__keyevent@0__:sadd", lambda key: [["SADD", key, 1]]),
}


def count_misses(writer, node, way, rounds):
    channel, commands = WAYS_TO_ANNOUNCE[way]
    subscriber = Subscriber(node, channel, "SSUBSCRIBE" if way == "sharded" else "SUBSCRIBE")
    reader, misses = node.client(), 0
    for n in range(rounds):
        requests = commands(key := f"{way}:{node.port}:{n}")
        for request in requests:
            writer.send(*request)
        assert subscriber.next() == key.encode()
        misses += reader.must("EXISTS", key) == 0
        for _ in requests:
            writer.read()
    subscriber.client.close()
    return misses


@pytest.mark.parametrize("appendfsync", ["always", "everysec", "no"])
def test_a_message_comes_after_the_writes_that_it_follows(start_group, start_server, appendfsync):
    group = start_group("--appendfsync", appendfsync, "--notify-keyspace-events", "Es")
    first, second = map(linked, group.replicas())
    near = follow(start_server, second)
    nodes = {"member": first, "read replica": near, "chained": follow(start_server, near)}
    writer = group.primary().client()
    misses = {
        (name, way): count_misses(writer, node, way, ROUNDS // 10)
        for name, node in nodes.items()
        for way in WAYS_TO_ANNOUNCE
    }
    assert sum(misses.values()) == 0, misses


def test_a_single_node_syncs_early_for_its_replica_s_subscribers(start_server):
    source = start_server("--appendfsync", "everysec")
    assert count_misses(source.client(), follow(start_server, source), "pipeline", ROUNDS) == 0


def test_an_invalidation_comes_after_its_write(group):
    writer, replica = group.primary().client(), linked(group.replicas()[0])
    tracker, reader = replica.client(protocol=3), replica.client()
    tracker.must("CLIENT", "TRACKING", "ON", "BCAST")
    for n in range(ROUNDS):
        writer.send("SET", "k", n)
        tracker.read()
        assert reader("GET", "k") == b"%d" % n
        assert writer.read() == OK


def test_replicas_that_stood_still_deliver_what_they_missed(group, start_server):
    stopped = [linked(group.replicas()[0]), follow(start_server, group.primary())]
    subscribers = [Subscriber(node) for node in (*stopped, follow(start_server, stopped[1]))]
    primary = group.primary()
    for node in stopped:
        node.pause()
    for n in range(40):
        publish(primary, numbers(10 * n, 10 * n + 10))
        time.sleep(0.1)
    for node in stopped:
        node.resume()
    time.sleep(1)
    publish(group.primary(), [b"end"])
    for subscriber in subscribers:
        assert list(iter(subscriber.next, b"end")) == numbers(0, 400)


def test_a_full_backlog_closes_the_subscribers_that_it_fails(group, start_server):
    primary = group.primary()
    lagging, other = map(linked, group.replicas())
    stopped = [lagging, follow(start_server, primary)]
    failed, spared = [Subscriber(node) for node in stopped], Subscriber(other)
    for node in stopped:
        node.pause()
    client = primary.client()
    for n in range(90):
        client.must("PUBLISH", "filler", b"x" * 2**20)
        client.must("PUBLISH", "news", n)
        assert spared.next() == b"%d" % n
    for node in stopped:
        node.resume()
    for subscriber in failed:
        heard = subscriber.until_closed()
        assert heard == numbers(0, len(heard))


def test_a_full_sync_loses_no_message(start_server):
    source = start_server()
    replica = follow(start_server, source)
    subscriber = Subscriber(replica)
    replica.pause()
    # The link breaks, and the log that the replica needs goes.
    source.stop()
    client = source.start().client()
    for n in range(20):
        client.pipeline([["SET", n, b"x" * 100_000], ["PUBLISH", "news", n]])
        client.must("SAVE")
    replica.resume()
    assert subscriber.take(20) == numbers(0, 20)
    assert ask(replica, "STRLEN", 19) == 100_000
    assert replica.log().count("Receiving a snapshot") == 2


def test_a_read_replica_that_changes_its_source_loses_no_message(start_group, start_server):
    # With one follower left, a slow primary would resign, and then publish to itself alone.
    group = start_group("--failover-timeout", 2000)
    source = linked(group.replicas()[0])
    primary = group.primary()
    subscriber = Subscriber(follow(start_server, source))
    with publishing(lambda: primary) as acknowledged:
        assert subscriber.take(50) == numbers(0, 50)
        source.kill()
        wait_until(lambda: len(acknowledged) > 300)
    assert subscriber.take(len(acknowledged) - 50) == acknowledged[50:]


def test_a_handover_loses_no_message(group):
    primary = group.primary()
    heir, bystander = map(linked, group.replicas())
    subscriber = Subscriber(bystander)
    for n, (former, target) in enumerate([(primary, heir), (heir, primary)]):
        publish(former, numbers(1000 * n, 1000 * n + 500))
        assert ask(former, "FAILOVER", "TO", "127.0.0.1", target.port) == OK
        wait_until(lambda target=target: group.primary() is target)
        publish(target, numbers(1000 * n + 500, 1000 * n + 1000))
    assert subscriber.take(2000) == numbers(0, 2000)


def test_a_primary_that_dies_while_publishing_closes_subscribers(group, start_server):
    replicas = [*map(linked, group.replicas()), follow(start_server, group.primary())]
    subscribers = [Subscriber(node) for node in replicas]
    with publishing(group.primary) as acknowledged:
        wait_until(lambda: len(acknowledged) > 100)
        group.primary().kill()
        for subscriber in subscribers:
            heard = subscriber.until_closed()
            assert heard == numbers(0, len(heard))


def test_a_successor_s_message_does_not_pass_a_silent_primary_s(group, start_server):
    former, replicas = group.primary(), group.replicas()
    subscribers = [Subscriber(follow(start_server, linked(node))) for node in replicas]
    settle()
    former.pause()
    successor = group.primary(among=replicas)
    settle()
    later = Subscriber(successor)
    assert ask(successor, "PUBLISH", "news", "next") == 1
    assert [subscriber.next() for subscriber in subscribers] == [None, None]
    assert later.next() == b"next"


def test_in_a_cluster_nor_does_it_on_the_successor_or_in_other_groups(start_cluster):
    cluster = start_cluster(size=3)
    low, high = cluster.groups
    former, replicas = low.primary(), low.replicas()
    subscribers = [Subscriber(node) for node in (*replicas, *high.nodes)]
    settle()
    former.pause()
    publish(low.primary(among=replicas), [b"next"])
    assert [subscriber.next() for subscriber in subscribers] == [None] * 5


def test_a_member_of_a_cluster_refuses_to_publish_while_it_is_cut_off(start_cluster):
    (group,) = start_cluster(groups=1, size=3).groups
    lone, *hung = *group.replicas(), group.primary()
    for node in hung:
        node.pause()
    wait_until(lambda: is_error(ask(lone, "PUBLISH", "news", 1), "CLUSTERDOWN"))
    for node in hung:
        node.resume()
    wait_until(lambda: ask(lone, "PUBLISH", "news", 1) == 0)


def test_a_source_that_restarts_with_messages_unsent_closes_subscribers(start_server):
    source = start_server()
    replica = follow(start_server, source)
    subscriber = Subscriber(replica)
    replica.pause()
    publish(source, [b"sent"])
    time.sleep(0.3)
    publish(source, [b"unsent"])
    source.restart()
    replica.resume()
    assert b"unsent" not in subscriber.until_closed()

    # One that came after the loss stays, through a restart with nothing unsent too.
    later = Subscriber(linked(replica))
    for n in range(2):
        publish(source, [n])
        assert later.next() == b"%d" % n
        settle()
        source.restart()


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_restarts_in_an_idle_group_close_no_subscriber(group, start_server, end):
    bystander = linked(group.replicas()[0])
    bystander.client().must("CONFIG", "SET", "replica-priority", 0)
    subscribers = [Subscriber(node) for node in (bystander, follow(start_server, bystander))]
    for n in range(3):
        publish(group.primary(), [n])
        assert [subscriber.next() for subscriber in subscribers] == [b"%d" % n] * 2
        settle()
        (other,) = set(group.replicas()) - {bystander}
        node = other if n == 0 else group.primary()
        getattr(node, end)()
        node.start()
        wait_until(lambda: all(map(linked, group.replicas())))
    settle()
    publish(group.primary(), ["end"])
    assert [subscriber.next() for subscriber in subscribers] == [b"end"] * 2


def test_a_node_that_stays_cut_off_closes_its_subscribers(group, start_server):
    source = start_server()
    lone, other = map(linked, group.replicas())
    subscribers = [Subscriber(node) for node in (lone, follow(start_server, source))]
    hung = [source, other, group.primary()]
    for node in hung:
        node.pause()
    assert [subscriber.until_closed() for subscriber in subscribers] == [[], []]
    for node in hung:
        node.resume()


def test_nodes_of_a_cluster_that_stood_still_deliver_what_they_missed(start_cluster):
    cluster = start_cluster(size=3)
    low, high = cluster.groups
    publisher = low.replicas()[0]
    stopped = [low.replicas()[1], *high.nodes]
    subscribers = [Subscriber(node) for node in (low.primary(), *stopped)]
    for node in stopped:
        node.pause()
    for n in range(40):
        publish(publisher, numbers(10 * n, 10 * n + 10))
        time.sleep(0.1)
    for node in stopped:
        node.resume()
    time.sleep(1)
    publish(publisher, [b"end"])
    for subscriber in subscribers:
        assert list(iter(subscriber.next, b"end")) == numbers(0, 400)


def test_a_replica_that_restarts_with_messages_unsent_closes_its_primary_s_subscribers(
    start_cluster,
):
    (group,) = start_cluster(groups=1, size=3).groups
    subscriber, (replica, lagging) = Subscriber(group.primary()), group.replicas()
    lagging.pause()
    publish(replica, numbers(0, 100))
    assert subscriber.take(100) == numbers(0, 100)
    replica.kill()
    lagging.resume()
    replica.start()
    assert subscriber.until_closed() == []


def test_a_group_that_restarts_closes_subscribers_only_with_messages_unsent(start_cluster):
    cluster = start_cluster()
    publisher, other = cluster.nodes
    subscriber = Subscriber(other)
    sharded = Subscriber(other, channel := cluster.key_in(cluster.groups[1]), "SSUBSCRIBE")
    for n in range(2):
        publish(publisher, [n])
        assert subscriber.next() == b"%d" % n
        settle()
        publisher.restart()

    other.pause()
    publish(publisher, [b"unsent"])
    publisher.restart()
    other.resume()
    assert subscriber.until_closed() == []
    assert ask(other, "SPUBLISH", channel, "still") == 1
    assert sharded.next() == b"still"


def test_a_group_that_stays_down_closes_the_others_subscribers(start_cluster):
    hung, other = start_cluster().nodes
    subscriber = Subscriber(other)
    hung.pause()
    wait_until(lambda: any(group["down"] for group in map_of(other)["groups"].values()), timeout=60)
    assert subscriber.until_closed() == []

    later = Subscriber(other)
    publish(other, [b"still"])
    assert later.next() == b"still"
