"""What a slot move does to stale values, absent markers, leases and their waiters."""

from harness import is_error, wait_until
from harness.cluster import id_of, slot_of

HOUR = 3_600_000


def test_what_is_hidden_moves_and_leases_are_voided(start_cluster):
    cluster = start_cluster()
    slot, source = slot_of("{t}"), cluster.owner("{t}")
    (target,) = [group for group in cluster.groups if group is not source]
    old, new, waiter = (group.primary().client() for group in (source, target, source))

    def lease(key):
        return old.must("CACHE.GET", key, "LEASE", HOUR)[2]

    def move(client, to):
        assert client.must("CLUSTER", "MOVESLOTS", id_of(to), slot, slot) > 0
        wait_until(lambda: slot in cluster.owned(to))
        wait_until(lambda: b"done" in client("CLUSTER", "MOVES")[0])

    old.must("CACHE.FILL", "{t}stale", lease("{t}stale"), "v", "PX", 1, "STALE", HOUR)
    old.must("CACHE.ABSENT", "{t}absent", lease("{t}absent"), "PX", HOUR)
    token = lease("{t}raced")
    waiter.send("CACHE.GET", "{t}raced", "WAIT", HOUR)
    wait_until(lambda: old("GET", "{t}stale") is None)
    wait_until(lambda: old.info("clients")["blocked_clients"] == "1")

    move(old, target)
    assert is_error(waiter.read(), "MOVED")
    assert new("CACHE.GET", "{t}stale")[:2] == [b"stale", b"v"]
    assert new("CACHE.GET", "{t}absent")[0] == b"absent"
    assert new("CLUSTER", "COUNTKEYSINSLOT", slot) == 0
    assert new("CACHE.FILL", "{t}raced", token, "old") == 0
    new.must("DEL", "{t}raced", "{t}stale")

    move(new, source)
    assert old("CACHE.FILL", "{t}raced", token, "old") == 0
    assert [old("CACHE.GET", key)[0] for key in ("{t}stale", "{t}absent")] == [b"miss", b"absent"]
