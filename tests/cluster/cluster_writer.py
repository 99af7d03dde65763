"""As cluster_writer.cjs, through redis-py."""

import itertools
import sys
import time

from redis import RedisError
from redis.cluster import ClusterNode, RedisCluster

client = RedisCluster(startup_nodes=[ClusterNode("127.0.0.1", int(p)) for p in sys.argv[1:]])
for number in itertools.count():
    try:
        client.set(f"redis-py:{number}", number)
        print(number, flush=True)
    except RedisError as error:
        print(f"error: {error!r}", flush=True)
    time.sleep(0.005)
