"""Each command sends the keyspace notifications that it sends in Redis."""

import pytest

from differential.comparison import shown_command
from differential.family import load_family
from differential.workload import Workload, background, known_to

END = b"__keyevent:end"
FAMILIES = (
    *("strings", "keys", "bitmaps", "hyperloglogs", "hashes", "sets", "streams"),
    *("lists", "sorted_sets", "geo"),
)


class Watched:
    def __init__(self, server):
        self._client, self._listener = server.client(), server.client()
        self._client.must("CONFIG", "SET", "notify-keyspace-events", "EAn")
        self._listener.must("PSUBSCRIBE", "__keyevent*")

    def events_of(self, command):
        """The channels on which each key was announced, in order."""
        self._client(*command)
        self._client.must("PUBLISH", END, "")
        events = {}
        while (message := self._listener.read())[2] != END:
            events.setdefault(message[3], []).append(message[2])
        return events


@pytest.mark.parametrize("name", FAMILIES)
def test_notifications_match_redis(start_server, redis_server, name):
    server = start_server("--appendonly", "no", "--save", "")
    generators = known_to(redis_server.client(), load_family(name).generators)
    ours, theirs = Watched(server), Watched(redis_server)
    for batch in Workload(1, generators, background.generators).batches(600):
        for step in batch.steps:
            command = step.command
            assert ours.events_of(command) == theirs.events_of(command), shown_command(command)
