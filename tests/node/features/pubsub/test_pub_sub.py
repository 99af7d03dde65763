"""Channels and patterns."""

import pytest

from harness import wait_until

CONVERSATION = [
    ["UNSUBSCRIBE"],
    ["SUBSCRIBE", "a"],
    ["SUBSCRIBE", "a"],
    ["PSUBSCRIBE", "b*"],
    ["SSUBSCRIBE", "c"],
    ["PING"],
    ["PING", "text"],
    ["GET", "k"],
    ["UNSUBSCRIBE", "never"],
    ["UNSUBSCRIBE"],
    ["SUNSUBSCRIBE"],
    ["PUNSUBSCRIBE"],
    ["PUBLISH", "a", "m"],
    ["PUBSUB", "NUMSUB", "a", "b"],
    ["PUBSUB", "CHANNELS", "a", "b"],
    ["CLIENT", "TRACKINGINFO"],
    ["CLIENT", "CACHING", "yes"],
    ["CLIENT", "TRACKING", "on", "PREFIX", "a"],
    ["CLIENT", "TRACKING", "on", "REDIRECT", 999],
    ["CLIENT", "TRACKING", "on", "BCAST", "PREFIX", "a", "PREFIX", "ab"],
    ["CLIENT", "TRACKING", "on", "BCAST", "PREFIX", "a", "NOLOOP"],
    ["CLIENT", "TRACKING", "on", "BCAST", "PREFIX", "ab"],
    ["CLIENT", "TRACKING", "on"],
    ["CLIENT", "TRACKINGINFO"],
    ["CLIENT", "TRACKING", "off"],
    ["CLIENT", "TRACKING", "on", "OPTIN"],
    ["CLIENT", "TRACKING", "on", "OPTOUT"],
    ["CLIENT", "CACHING", "no"],
    ["CLIENT", "CACHING", "yes"],
    ["CLIENT", "TRACKINGINFO"],
    ["CLIENT", "GETREDIR"],
    ["SUBSCRIBE", "a"],
    ["RESET"],
]


@pytest.mark.parametrize("protocol", [2, 3])
def test_a_conversation_goes_as_with_redis(server, redis_server, protocol):
    ours, theirs = server.client(protocol), redis_server.client(protocol)
    for command in CONVERSATION:
        assert ours(*command) == theirs(*command), command


def test_subscribers_on_every_thread_get_messages_in_order(server, client):
    subscribers = [server.client() for _ in range(5)]
    for subscriber in subscribers:
        subscriber.pipeline([["SUBSCRIBE", "news"], ["PSUBSCRIBE", "n*"], ["SSUBSCRIBE", "news"]])
    messages = [b"%d" % n for n in range(200)] + [b"long" * 5000]
    commands = [c for m in messages for c in (["SET", m[:9], 1], ["PUBLISH", "news", m])]
    assert client.pipeline(commands)[1::2] == [10] * len(messages)
    assert client("SPUBLISH", "news", "sharded") == 5
    for subscriber in subscribers:
        for message in messages:
            assert subscriber.read() == [b"message", b"news", message]
            assert subscriber.read() == [b"pmessage", b"n*", b"news", message]
        assert subscriber.read() == [b"smessage", b"news", b"sharded"]
        subscriber.close()
    wait_until(lambda: client("PUBSUB", "CHANNELS") == [])


def test_publishers_that_take_turns_on_every_thread_are_heard_in_that_order(server):
    subscribers = [server.client() for _ in range(5)]
    publishers = [server.client() for _ in range(5)]
    for subscriber in subscribers:
        subscriber("SUBSCRIBE", "news")
    for number in range(300):
        assert publishers[number % 5]("PUBLISH", "news", number) == 5
    for subscriber in subscribers:
        assert [int(subscriber.read()[2]) for _ in range(300)] == list(range(300))


def test_a_subscriber_that_does_not_read_is_closed(server, client):
    client.must("CONFIG", "SET", "client-output-buffer-limit", "pubsub 1mb 0 0")
    server.client()("SUBSCRIBE", "news")
    wait_until(lambda: client("PUBLISH", "news", "x" * 500_000) == 0)


def test_subscribers_on_replicas_get_messages_and_events(start_group):
    group = start_group("--notify-keyspace-events", "KEA")
    subscriber = group.replicas()[0].client()
    subscriber.pipeline([["SUBSCRIBE", "news"], ["SUBSCRIBE", "__keyevent@0__:set"]])
    primary = group.primary().client()
    wait_until(lambda: primary("WAIT", 2, 100) == 2)
    primary.pipeline([["SET", "k", 1], ["PUBLISH", "news", "m"]])
    assert subscriber.read() == [b"message", b"__keyevent@0__:set", b"k"]
    assert subscriber.read() == [b"message", b"news", b"m"]
