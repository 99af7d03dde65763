"""For tests that choose a key's shard or a client's thread."""

import itertools

from harness.cluster import slot_of
from testbed.resp import encode


def key_on(shard, shards, name):
    return next(key for n in itertools.count() if slot_of(key := f"{name}:{n}") % shards == shard)


def client_of(server, thread, protocol=2):
    while f" io-thread={thread} " not in repr(
        (client := server.client(protocol))("CLIENT", "INFO")
    ):
        client.close()
    return client


def slow_batch(client, key, elements=200_000):
    """Fills the key. Gives 30 reads of it, which take about a second unless `elements` is less."""
    client.must("RPUSH", key, *(n * 7919 % elements for n in range(elements)))
    return encode("SORT", key, "ALPHA", "LIMIT", elements - 1, 1) * 30
