"""Readers and writers race, and no reader is served a version that had been invalidated."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

KEYS = 3
READERS = 6


def outdated_reads(server, fill):
    """Key i caches `versions[i]`, of which the odd ones stand for a missing row."""
    versions, invalidated = [0] * KEYS, [0] * KEYS
    clients = [server.client() for _ in range(READERS + 1)]

    def write():
        draw = random.Random(0)
        for step in range(150):
            key = draw.randrange(KEYS)
            versions[key] += 1
            clients[0].must("DEL", key)
            invalidated[key] = versions[key]
            if step % 40 == 0:
                clients[0]("BGSAVE")
            time.sleep(draw.random() / 200)

    def read(number):
        client, draw, outdated = clients[number], random.Random(number), 0
        while not writer.done():
            key = draw.randrange(KEYS)
            oldest = invalidated[key]
            state, value, token = client.must("CACHE.GET", key, "WAIT", 20, "LEASE", 10)
            outdated += value is not None and int(value) < oldest
            outdated += state == b"absent" and oldest == versions[key] and oldest % 2 == 0
            if token:
                version = versions[key]
                time.sleep(draw.random() / 100)
                client.must(*fill(key, token, version))
        return outdated

    with ThreadPoolExecutor(READERS + 1) as pool:
        writer = pool.submit(write)
        outdated = sum(pool.map(read, range(1, READERS + 1)))
        writer.result()
    return outdated


def fill_by_lease(key, token, version):
    if version % 2:
        return ["CACHE.ABSENT", key, token, "PX", 20]
    return ["CACHE.FILL", key, token, version, "PX", 2, "STALE", 1000]


def fill_by_set(key, _, version):
    return ["SET", key, version]


@pytest.mark.parametrize(("fill", "safe"), [(fill_by_lease, True), (fill_by_set, False)])
def test_only_a_lease_keeps_old_versions_out(server, fill, safe):
    assert (outdated_reads(server, fill) == 0) == safe
