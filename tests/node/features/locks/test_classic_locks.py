"""SET NX PX, with a release that checks the owner."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import OK, wait_until
from harness.locks import HOUR

SCRIPT = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0"
RELEASES = {
    "script": lambda client, owner: client("EVAL", SCRIPT, 1, "lock", owner),
    "delex": lambda client, owner: client("DELEX", "lock", "IFEQ", owner),
}


def take(client, owner, ttl=HOUR):
    return client("SET", "lock", owner, "NX", "PX", ttl) == OK


@pytest.mark.parametrize("how", RELEASES)
def test_the_lock_excludes_and_a_late_release_frees_nothing(server, client, how):
    release = RELEASES[how]

    def count(owner):
        own = server.client()
        for _ in range(20):
            while not take(own, owner):
                pass
            own.must("SET", "counter", int(own("GET", "counter") or 0) + 1)
            assert release(own, owner) == 1

    with ThreadPoolExecutor() as pool:
        list(pool.map(count, "abcd"))
    assert client("GET", "counter") == b"80"

    assert take(client, "slow", ttl=20)
    wait_until(lambda: take(client, "next"))
    assert release(client, "slow") == 0
    assert client("GET", "lock") == b"next"


def test_the_lock_outlives_its_primary(group):
    assert take(group.primary().client(), "a")
    group.primary().kill()
    client = group.primary().client()
    assert not take(client, "b")
    assert RELEASES["script"](client, "a") == 1
    assert take(client, "b")
