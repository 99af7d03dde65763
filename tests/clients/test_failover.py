"""Stock Sentinel clients, on default options, through a crash and a handover."""

import contextlib

from clients.outages import Outage, cell, longest_gap
from clients.sentinel_writers import LIBRARIES, Writer, writer_command
from harness import OK, wait_until

# These send a command again until there is a primary. The others report an error first.
RETRYING = ("ioredis", "node-redis", "Predis")


def test_each_client_goes_on_and_loses_nothing(group, tmp_path):
    crashed = group.primary()
    # Its Sentinel port goes with it, so the clients must also find another.
    ports = [node.port + 20000 for node in (crashed, *group.replicas())]
    with contextlib.ExitStack() as cleanup:
        writers = [
            Writer(library, writer_command(library, tmp_path), ports, tmp_path, cleanup)
            for library in LIBRARIES
        ]

        def all_reach_the_primary():
            for writer in writers:
                writer.await_writes_on(group.primary())

        all_reach_the_primary()
        crashed.kill()
        all_reach_the_primary()

        crashed.start()
        retiring = group.primary()
        assert retiring.client()("FAILOVER") == OK
        wait_until(lambda: group.primary() is not retiring)
        all_reach_the_primary()

    primary = group.primary()
    for writer in writers:
        assert len(writer.acknowledged()) >= 50, writer.library
        assert not writer.lost(primary), writer.library
        assert writer.library not in RETRYING or not writer.errors(), writer.library
        # That is go-redis's "no such key".
        assert not any("redis: nil" in error for error in writer.errors())
        primary.client().must("SREM", writer.library, first := min(writer.acknowledged()))
        assert writer.lost(primary) == {first}, "the check would miss a lost write"


def test_an_outage_is_the_longest_gap_that_ends_after_the_fault():
    assert longest_gap([0, 5, 6, 9, 10], since=6.5) == 3
    rounds = [Outage(0.5, 0, 0), Outage(2, 3, 0), Outage(0.25, 1, 1000)]
    assert cell(rounds) == "0.50 (2.00), 3 errors, 1,000 lost"
