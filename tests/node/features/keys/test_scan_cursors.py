"""A scan misses nothing, whichever processes its cursor is taken to."""

import itertools

import pytest

from harness import wait_until
from harness.moves import Move

NAMES = {b"{tag}%d" % number for number in range(2000)}
SCANS = [["SCAN"], ["HSCAN", "{tag}hash"], ["SSCAN", "{tag}set"], ["ZSCAN", "{tag}zset"]]


def fill(client):
    client.must("MSET", *(word for name in NAMES for word in (name, 1)))
    client.must("HSET", "{tag}hash", *(word for name in NAMES for word in (name, 1)))
    client.must("SADD", "{tag}set", *NAMES)
    client.must("ZADD", "{tag}zset", *(word for name in NAMES for word in (1, name)))


class Scan:
    def __init__(self, words, cursor=0):
        self.words, self.cursor, self.found = words, cursor, []

    def step(self, client, count=50):
        """Returns whether there is more. The cursor passes through a double, as in JavaScript."""
        cursor, page = client.must(*self.words, self.cursor, "COUNT", count)
        self.cursor = int(float(cursor))
        assert self.cursor == int(cursor) < 2**53
        self.found += [name for name in page if name in NAMES]
        return self.cursor != 0

    def finish(self, *clients):
        """Calls the clients in turn, and returns what the whole scan has found."""
        turns = itertools.islice(itertools.cycle(clients), 1000)
        assert not all(map(self.step, turns)), "the scan does not end"
        return sorted(self.found)


def half_done(client, kinds=SCANS):
    scans = [Scan(words) for words in kinds]
    assert all(scan.step(client, 1000) for scan in scans)
    return scans


def test_across_a_restart(server, client):
    fill(client)
    scans = half_done(client)
    client = server.restart("--threads", 3).client()
    assert all(set(scan.finish(client)) == NAMES for scan in scans)


def test_across_a_failover(group):
    former = group.primary()
    fill(former.client())
    scans = half_done(former.client())
    former.kill()
    client = group.primary().client()
    assert all(set(scan.finish(client)) == NAMES for scan in scans)


def test_across_a_slot_move(start_cluster):
    source, target = start_cluster().groups
    if source.primary().client()("GET", "{tag}") is not None:
        source, target = target, source
    fill(source.primary().client())
    scans = half_done(source.primary().client(), SCANS[1:])
    Move(source, target, "tag").finish()
    client = target.primary().client()
    assert all(set(scan.finish(client)) == NAMES for scan in scans)


def test_calls_that_go_to_each_member_in_turn_find_everything_once(group):
    fill(group.primary().client())
    clients = [node.client() for node in group.nodes]
    wait_until(lambda: all(client("ZCARD", "{tag}zset") == len(NAMES) for client in clients))
    assert all(Scan(words).finish(*clients) == sorted(NAMES) for words in SCANS)


@pytest.mark.parametrize("cursor", [7, 2**47 + 2**35, 2**64 - 1])
def test_a_bare_position_as_earlier_releases_gave_starts_again(client, cursor):
    fill(client)
    assert all(Scan(words, cursor).finish(client) == sorted(NAMES) for words in SCANS)
