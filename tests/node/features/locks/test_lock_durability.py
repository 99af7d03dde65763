"""LOCK.* across crashes, failovers and a primary that is cut off."""

import contextlib
import time

import pytest

from harness import OK, is_error, wait_until
from harness.locks import HOUR, describe, guarded_set, holders


@pytest.mark.parametrize("snapshot", [False, True])
def test_holders_receipts_and_lapses_survive_a_crash(server, client, snapshot):
    tokens = {
        (f"l{number}", owner): client("LOCK.ACQUIRE", f"l{number}", owner, 60_000, "SHARED")
        for number in range(8)
        for owner in "ab"
    }
    client.must("LOCK.RENEW", "l0", "a", HOUR)
    client.must("LOCK.ACQUIRE", "released", "a", HOUR)
    client.must("LOCK.RELEASE", "released", "a", "REQUEST", 1)
    client.must("LOCK.ACQUIRE", "lapsed", "a", 1)
    wait_until(lambda: client("LOCK.INFO", "lapsed") is None)
    if snapshot:
        client.must("SAVE")
    server.restart("--threads", 3)
    client = server.client()
    assert client.info("locks")["locks"] == "8"
    assert client.info("locks")["lock_lapses"] == "0"
    assert describe(client, "l0")["holders"][0]["ttl"] > HOUR / 2
    assert client("LOCK.RELEASE", "released", "a", "REQUEST", 1) == 0
    for (name, owner), token in tokens.items():
        assert client("LOCK.ACQUIRE", name, owner, 1, "SHARED") == token


def test_a_lease_restarts_in_full(server, client):
    token = client("LOCK.ACQUIRE", "l", "a", 1000)
    server.kill()
    time.sleep(1)
    started = time.monotonic()
    assert server.start().client()("LOCK.ACQUIRE", "l", "b", HOUR, "WAIT", HOUR) > token
    assert time.monotonic() - started >= 1


def test_a_primary_that_returns_honours_what_its_successor_renewed(group):
    def hand_over(source, target):
        source.client().must("FAILOVER", "TO", "127.0.0.1", target.port)
        wait_until(lambda: group.primary() is target)

    first, second = group.primary(), group.replicas()[0]
    first.client().must("LOCK.ACQUIRE", "l", "a", HOUR)
    wait_until(lambda: describe(first.client(), "l")["holders"][0]["ttl"] < HOUR - 300)
    hand_over(first, second)
    sent = time.monotonic()
    assert second.client()("LOCK.RENEW", "l", "a", HOUR) == OK
    hand_over(second, first)
    left = describe(first.client(), "l")["holders"][0]["ttl"]
    assert left >= HOUR - (time.monotonic() - sent) * 1000 - 2


def test_retries_count_once_across_a_failover(group):
    requests = [
        ("LOCK.ACQUIRE", "l", "a", HOUR, "REQUEST", 1),
        ("LOCK.ACQUIRE", "l", "a", HOUR, "REQUEST", 2),
        ("LOCK.RELEASE", "l", "a", "REQUEST", 3),
    ]
    replies = group.primary().client().pipeline(requests)
    token = replies[0]
    replica = group.replicas()[0].client()
    wait_until(lambda: holders(replica, "l") == ["a"])
    assert is_error(replica("LOCK.ACQUIRE", "l", "a", HOUR), "READONLY")
    assert is_error(replica("LOCK.GUARD", "l", token), "READONLY")
    group.primary().kill()
    client = group.primary().client()
    assert client("LOCK.ACQUIRE", "l", "b", HOUR) is None
    assert client.pipeline(requests) == replies == [token, token, 1]
    assert guarded_set(client, "l", token, "k")
    assert client("LOCK.RELEASE", "l", "a") == 0
    assert client("LOCK.ACQUIRE", "l", "b", HOUR) > token
    assert not guarded_set(client, "l", token, "k")


def test_without_a_majority_nothing_is_granted_or_shown_even_with_appendfsync_no(start_group):
    group = start_group("--appendfsync", "no")
    primary, replicas = group.primary(), group.replicas()
    asker, observer = primary.client(), primary.client()
    for replica in replicas:
        replica.pause()
    with contextlib.suppress(ConnectionError):
        asker.send("LOCK.ACQUIRE", "l", "a", HOUR)
        wait_until(lambda: observer.info("locks")["lock_grants"] == "1")
        observer.send("LOCK.INFO", "l")
    assert asker.is_closed() and observer.is_closed()
    for replica in replicas:
        replica.resume()


def test_a_replaced_primary_confirms_no_renewal(group):
    primary, replicas = group.primary(), group.replicas()
    keeper, renewer = primary.client(), primary.client()
    keeper.must("LOCK.ACQUIRE", "l", "a", HOUR, "KEEPALIVE")
    primary.pause()
    group.primary(among=replicas)
    keeper.send("PING")
    renewer.send("LOCK.RENEW", "l", "a", HOUR)
    primary.resume()
    assert keeper.is_closed() and renewer.is_closed()
