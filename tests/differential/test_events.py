"""Commands send the keyspace notifications that they send in Redis, in the same order."""

import pytest

from differential.family import load_family
from differential.workload import Workload, known_to


def events_of(listener, client):
    """What was published since the last call."""
    client.must("PUBLISH", "__keyevent@0__:end", "")
    events = []
    while (event := listener.read()[2:]) != [b"__keyevent@0__:end", b""]:
        events.append(event)
    return events


@pytest.mark.parametrize("family", ["lists", "sorted_sets", "geo"])
def test_events_match_redis(server, redis_server, family):
    sides = []
    for each in (server, redis_server):
        listener, client = each.client(), each.client()
        client.must("CONFIG", "SET", "notify-keyspace-events", "EAn")
        listener.must("PSUBSCRIBE", "__keyevent@0__:*")
        sides.append((listener, client))
    generators = known_to(redis_server.client(), load_family(family).generators)
    total = 0
    for batch in Workload(1, generators).batches(800):
        for _, client in sides:
            batch.send(client)
        ours, theirs = (events_of(*side) for side in sides)
        assert ours == theirs, [step.command[:8] for step in batch.steps]
        total += len(ours)
    assert total > 50
