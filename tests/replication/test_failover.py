"""The options of FAILOVER."""

import contextlib
import select

import pytest

from harness import OK, is_error, wait_until


def state_of(client):
    return client.info("replication")["master_failover_state"]


@pytest.fixture
def lagging(group):
    """The primary, a client of it, and a member that hangs and lacks a write."""
    primary, target = group.primary(), group.replicas()[0]
    client = primary.client()
    wait_until(lambda: client("WAIT", 2, 100) == 2)
    target.pause()
    client.must("SET", "k", "v")
    return primary, client, target


def to(target):
    return "FAILOVER", "TO", "127.0.0.1", target.port


def test_writes_wait_and_reads_go_on_until_it_is_aborted(lagging):
    primary, client, target = lagging
    assert state_of(client) == "no-failover"
    assert client(*to(target), "TIMEOUT", 600_000) == OK
    writer = primary.client()
    writer.send("SET", "k", "later")
    assert not select.select([writer.socket], [], [], 1.5)[0]
    client.must("CLIENT", "UNPAUSE")
    assert state_of(client) == "waiting-for-sync"
    assert client("GET", "k") == b"v"
    assert is_error(client("FAILOVER"), "ERR FAILOVER already in progress.")

    assert client("FAILOVER", "ABORT") == OK
    assert state_of(client) == "no-failover"
    assert writer.read() == OK
    assert is_error(client("FAILOVER", "ABORT"), "ERR No failover in progress.")
    target.resume()
    assert client("WAIT", 2, 0) == 2
    assert client("ROLE")[0] == b"master"


def test_without_a_timeout_it_waits_for_the_target_and_writes_go_on(group, lagging):
    primary, client, target = lagging
    assert client(*to(target)) == OK
    assert client("SET", "k", "later") == OK
    assert state_of(client) == "waiting-for-sync"
    assert is_error(client("FAILOVER"), "ERR FAILOVER already in progress.")
    assert client("HOLDFAST", "SNAPSHOT") and client("HOLDFAST", "SNAPSHOT-PIECE")
    target.resume()
    wait_until(lambda: group.primary() is target)
    assert target.client()("GET", "k") == b"later"
    assert state_of(primary.client()) == "no-failover"


def test_without_a_timeout_it_can_be_aborted_later(lagging):
    _, client, target = lagging
    assert client(*to(target)) == OK
    assert client("SET", "k", "later") == OK
    assert client("FAILOVER", "ABORT") == OK
    assert state_of(client) == "no-failover"
    target.resume()
    assert client("WAIT", 2, 0) == 2
    assert client("ROLE")[0] == b"master"


def test_it_is_called_off_at_its_timeout(lagging):
    _, client, target = lagging
    assert client(*to(target), "TIMEOUT", 100) == OK
    assert client("SET", "k", "later") == OK
    assert state_of(client) == "no-failover"


def test_a_target_that_catches_up_in_time_takes_over(group, lagging):
    primary, client, target = lagging
    assert client(*to(target), "TIMEOUT", 600_000) == OK
    client.send("SET", "k", "never run")
    wait_until(lambda: primary.client().info("replication")["connected_slaves"] == "1")
    target.resume()
    wait_until(lambda: group.primary() is target)
    with contextlib.suppress(ConnectionError):
        assert is_error(client.read(), "READONLY")
    assert target.client()("GET", "k") == b"v"


def test_force_is_an_error_where_it_would_lose_a_write(group, lagging):
    _, client, target = lagging
    assert "would lose writes" in client(*to(target), "FORCE", "TIMEOUT", 100).text
    assert client("SET", "k", "later") == OK
    target.resume()
    assert client(*to(target), "FORCE", "TIMEOUT", 600_000) == OK
    wait_until(lambda: group.primary() is target)


def test_a_stop_does_not_wait_for_it(lagging):
    primary, client, target = lagging
    assert client(*to(target), "TIMEOUT", 600_000) == OK
    primary.stop()
    assert "called off" in primary.log()
